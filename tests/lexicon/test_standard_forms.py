"""Which of two spellings is the right one, and which rules are safe without a reviewer."""

import pyarrow as pa
import pytest

import querykin
from querykin.text.language import language_named
from tests.support import log_of, missing

GOODS = "kettle pillow ladder helmet blanket mirror candle wallet carpet basket hammer bucket"
BACKGROUND = [
    search for good in GOODS.split() for search in ((good, good, 12), (f"red {good}", f"red {good}", 6))
]


def mine(searches, titles=None, background=BACKGROUND, **options):
    rows = [
        (f"{query}{n}{result}", query, result)
        for query, result, users in [*background, *searches]
        for n in range(users)
    ]
    if titles:
        titles = {result: result for _, result, _ in background} | titles
        options["catalog"] = pa.table({"id": list(titles), "title": list(titles.values())})
    return querykin.mine(log_of("user query resource", rows), quiet=True, **options)


def rules_of(model, shipped=True):
    return {str(rule.link) for rule in model.review().rules() if rule.ships() == shipped}


@pytest.fixture(scope="module")
def tools():
    searches = [
        ("ridgid saw", "p1", 6),
        ("rigid saw", "p1", 30),
        ("rigid duct", "p2", 20),
        ("room fan", "p4", 20),
    ]
    titles = {
        "p1": "Ridgid Saw",
        "p2": "Rigid Duct",
        "p3": "Roomba",
        "p4": "Room Fan BA",
        "p5": "Plastic Tape",
        "p6": "Tile Type Guide",
    }
    return mine([*searches, ("plastic tape", "p5", 9), ("tile type", "p6", 9)], titles)


@pytest.mark.parametrize("text", ["ridgid saw", "roomba", "rigid duct"])
def test_what_the_catalogue_spells_so_is_never_corrected(tools, text):
    assert tools.rewrite(text).corrected == text


def test_the_other_words_choose_the_correction(tools):
    assert [tools.rewrite(text).corrected for text in ("plastic tzpe", "tile tzpe")] == [
        "plastic tape",
        "tile type",
    ]


def test_a_word_is_not_corrected_to_the_sign_that_stands_for_it():
    model = mine([("8' ladder", "p1", 30), ("8 foot ladder", "p1", 5)], {"p1": "8' Ladder"})
    assert model.rewrite("8 foot ladder").corrected == "8 foot ladder"


def test_two_words_run_together_do_not_lose_the_second():
    titles = {"p1": "Hampton Bay Fan", "p2": "Hampton Fan", "p3": "Hampton Lamp"}
    model = mine([("hampton fan", "p2", 40), ("hampton bay fan", "p1", 3)], titles)
    assert model.rewrite("hamptonbay fan").corrected == "hampton bay fan"


def test_an_apostrophe_does_not_part_a_word():
    model = mine([("mens wallet", "wallet", 12), ("men wallet", "wallet", 12), ("size s", "p1", 12)])
    assert model.rewrite("wallet/men's").corrected == "wallet mens"


def test_a_typo_is_corrected_to_the_word_and_never_to_another_typo():
    typos = [
        (f"acme {typo}", "d", users) for typo, users in (("dowload", 8), ("dowlaod", 3), ("donwload", 5))
    ]
    model = mine([("acme download", "d", 7), *typos])
    assert {model.rewrite(query).corrected for query, _, _ in typos} == {"acme download"}
    assert {rule.link.target for rule in model.review().rules()} == {"download"}


def test_one_person_does_not_make_a_word_by_typing_it_often():
    rows = [("loner", f"{good} zorblatt", good) for good in GOODS.split()]
    rows += [
        (f"u{n}", query, result)
        for query, result, _ in [*BACKGROUND, ("kettle zorblat", "kettle", 0)]
        for n in range(4)
    ]
    model = querykin.mine(log_of("user query resource", rows), min_users=1, quiet=True)
    assert "zorblatt" not in {rule.link.target for rule in model.review().rules()}


def test_no_rule_leads_to_a_half_typed_word():
    model = mine(
        [(query, "club", users) for query, users in (("belenenses", 60), ("belene", 20), ("belen", 30))]
    )
    assert {rule.link.target for rule in model.review().rules()} <= {"belenenses"}
    assert model.rewrite("belenenses").corrected == "belenenses"


def test_a_short_word_keeps_its_context_or_waits():
    titles = {
        f"g{n}": f"{name} II" for n, name in enumerate(("Galaxy Raiders", "Harbor Tycoon", "Deep Diver"))
    }
    searches = [
        (title.lower().replace("ii", number), game, 25)
        for game, title in titles.items()
        for number in ("2", "ii")
    ]
    model = mine(searches, titles)
    assert "tycoon 2 => tycoon ii" in rules_of(model)
    assert not {"2 => ii", "2 <=> ii"} & rules_of(model)
    assert {"2 => ii", "2 <=> ii"} & rules_of(model, shipped=False)
    assert not model.review().rules()[0].ships()


def test_a_handful_of_people_cannot_change_what_a_busy_word_finds():
    model = mine([("rocksmith", "game", 400), ("rocksmiths", "game", 4), ("mocksmith", "game", 4)])
    assert "mocksmith => rocksmith" in rules_of(model, shipped=False)
    assert not rules_of(model)


def test_two_words_that_only_share_a_stem_wait():
    pairs = (("angeles", "angels"), ("glass", "glasses"))
    model = mine([(f"blue {word}", pair[0], 30) for pair in pairs for word in pair])
    assert rules_of(model) == {"glass <=> glasses"}
    assert rules_of(model, shipped=False) == {"angeles <=> angels"}


def test_a_portuguese_log_gets_portuguese_plurals():
    words = "jogador treinador seleção campeonato equipa notícias resultados estádio calendário"
    searches = [(word, word, 30) for word in words.split()] + [("jogadores", "jogador", 20)]
    model = mine(searches, background=[])
    assert model.info()["language"] == "pt"
    assert (model.related("jogadores")[0].target, model.related("jogadores")[0].kind) == (
        "jogador",
        "inflection",
    )


def test_two_chinese_words_with_the_same_clicks_become_a_rule():
    if language_named("zh").lacks_segmenter:
        missing("needs the cjk extra")
    kinds = ("新鲜", "有机", "进口")
    searches = [(kind + word, kind + "potato", 30) for kind in kinds for word in ("土豆", "马铃薯")]
    background = [
        (kind + word, kind + word, 30) for kind in kinds for word in ("苹果", "香蕉", "白菜", "牛肉")
    ]
    model = mine(searches, background=background, language="zh")
    assert [set(rule.link.pair) for rule in model.review().rules()] == [{"土豆", "马铃薯"}]
    assert "有机马铃薯" in [each.text for each in model.rewrite("有机土豆").expansions]
