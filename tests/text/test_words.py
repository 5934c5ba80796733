import numpy as np
import pytest

from querykin.core.arrays import Texts
from querykin.text.words import normalized_words, plain_words, positions_in, split_words


def spelled_out(words):
    return [[words.vocabulary[word] for word in ids] for ids in np.split(words.ids, words.offsets[1:-1])]


@pytest.mark.parametrize("seed", range(3))
def test_splitting_agrees_with_python(seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(["a", "b-c", "é", "10", "沙发"], rng.integers(4))) for _ in range(50)]
    words = split_words(Texts.of(texts))
    assert spelled_out(words) == [text.split() for text in texts]
    assert words.counts().scipy().sum(axis=1).tolist() == [len(text.split()) for text in texts]
    assert [texts[owner].count(" ") + 1 for owner in words.owners()] == np.repeat(
        np.diff(words.offsets), np.diff(words.offsets)
    ).tolist()


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("pokémon x-2", "pokemon x 2"),
        ("assassin's creed: revelations", "assassins creed revelations"),
        ("nba2k12", "nba 2 k 12"),
        ('1/2" 3.5mm 2.', "1/2 3.5 mm 2"),
        ("c++ c# #1", "c++ c# 1"),
        ("straße łódź", "strasse lodz"),
        ("沙发床ikea", "沙 发 床 ikea"),
        ("हिन्दी 한국어", "हिन्दी 한국어"),
        ("- !", ""),
    ],
)
def test_plain_words(text, plain):
    assert spelled_out(plain_words(split_words(Texts.of(["a", text, "b"])))) == [["a"], plain.split(), ["b"]]


def test_no_texts():
    assert plain_words(split_words(Texts.of([]))).offsets.tolist() == [0]


def test_positions():
    assert positions_in(Texts.of(["b", "x", "a"]), Texts.of(["b", "a"])).tolist() == [0, -1, 1]


@pytest.mark.parametrize("sought", [0, 1, 5, 200])
def test_positions_are_the_first_however_few_are_sought(sought):
    random = np.random.default_rng(sought)
    known, texts = (list(map(str, random.integers(60, size=count))) for count in (100, sought))
    expected = [known.index(text) if text in known else -1 for text in texts]
    assert positions_in(Texts.of(texts), Texts.of(known)).tolist() == expected


def test_compacting_keeps_the_texts_and_drops_unused_words():
    some = split_words(Texts.of(["a b c d e f g h", "h c h"])).take(np.array([1])).compacted()
    assert spelled_out(some) == [["h", "c", "h"]]
    assert len(some.vocabulary) == 2


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ('4" pipe', "4' pipe", False),
        ("$50", "50%", False),
        (".5 mm", "5 mm", False),
        ("s9+", "s9", False),
        ("c++", "c", False),
        ('4" pipe', "4 inch pipe", True),
        ("80's", "80s", True),
        ("r&b", "r and b", True),
    ],
)
def test_signs_that_carry_meaning_are_kept(one, other, equal):
    _, offsets, ids = normalized_words(split_words(Texts.of([one, other])))
    assert (ids[: offsets[1]].tolist() == ids[offsets[1] :].tolist()) == equal
