import random

import pytest

from querykin import QuerykinError
from querykin.text.language import EUROPEAN, detect_language, language_named, unsegment
from querykin.text.variants import Variant, variants_of
from tests.support import missing

ENGLISH = language_named("en")
CASES = {
    Variant.SPACING: ["night stand|nightstand", "mens|men's", "x-men|xmen", "fifa12|fifa 12"],
    Variant.ACCENTS: ["creme|crème", "straße|strasse"],
    Variant.NUMBER: ["3|iii", "three|3", "2012|12", "1980s|80's", "halo 3|halo three", "part i|part 1"],
    Variant.INFLECTION: [
        "battery|batteries",
        "tv|tvs",
        "batteries pack|battery pack",
        "floor lamps|floor lamp",
    ],
    Variant.TYPO: ["sofa|soffa", "cieling|ceiling", "холодильник|халодильник"],
    Variant.INITIALS: ["ac|air conditioner", "l4d|left 4 dead", "cod|call of duty"],
    Variant.CLIPPING: ["vac|vacuum", "light|lighting"],
    Variant.CONTRACTION: ["qt|quart", "bf3|battlefield 3", "北大|北京大学"],
    Variant.NONE: [
        *("1 2|12", "ii|iii", "viii|xiii", "2012|2013", "x200|x300", "mens|womens", "wired|wireless"),
        *("1900s|2000s", "1911|2011", "1900|00", "1|i", "one love|i love"),
        *("沙发|沙发床", "智能手机|智能手机壳"),
        *(
            "vacuum|vacuum cleaner",
            "!!!|???",
            "ufc|ufc trainer",
            "book case|bookcase sale",
            "halo|halo combat evolved",
        ),
    ],
}


@pytest.mark.parametrize(("pair", "variant"), [(pair, kind) for kind in CASES for pair in CASES[kind]])
def test_variants(pair, variant):
    assert variants_of([tuple(pair.split("|"))], ENGLISH) == [variant]


def test_a_vowel_mark_is_no_punctuation():
    assert Variant.SPACING not in variants_of([("काम", "कम"), ("ข้าว", "ขาว")], ENGLISH)


def test_a_pair_is_the_same_variant_either_way_round():
    rng = random.Random(0)
    texts = ["".join(rng.choices("aesé 12", k=rng.randrange(1, 6))) for _ in range(4000)]
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    found = variants_of(pairs, ENGLISH)
    assert found == variants_of([pair[::-1] for pair in pairs], ENGLISH)
    assert len(set(found)) >= 4


@pytest.mark.parametrize("code", EUROPEAN)
def test_every_european_language_has_stems_and_numbers(code):
    language = language_named(code)
    assert set(language.numerals.values()) == set(range(21))
    assert language.stem("x") == "x"


def test_inflection_follows_the_language():
    assert language_named("pt-BR").is_inflection("jogador", "jogadores")
    assert language_named("de").is_inflection("haus", "häuser")
    assert not language_named("pt").is_inflection("city", "cities")
    assert not ENGLISH.is_inflection("new", "news")
    with pytest.raises(QuerykinError, match="Choose from"):
        language_named("klingon")


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("ceiling fan with light", "en"),
        ("jogadores do benfica seleção", "pt"),
        ("kühlschrank mit gefrierfach", "de"),
        ("土豆 马铃薯", "zh"),
        ("ソファ 長椅子 ベッド", "ja"),
        ("tolvek brasmun", "en"),
    ],
)
def test_the_language_is_told_from_the_words(words, code):
    assert detect_language(words.split()).code == code


@pytest.mark.parametrize(
    ("code", "text", "word"), [("zh", "红色沙发", "沙发"), ("ja", "赤いソファ", "ソファ")]
)
def test_chinese_and_japanese_are_split_into_words(code, text, word):
    language = language_named(code)
    if language.lacks_segmenter:
        missing("needs the cjk extra")
    assert word in language.segment(text).split()
    assert unsegment(language.segment(f"usb {text}")) == f"usb {text}"
