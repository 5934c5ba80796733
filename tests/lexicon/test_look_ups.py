"""Rewriting, unseen queries, showable lists and reasons."""

import json
import re

import pytest

import querykin
from tests.lexicon import shop
from tests.lexicon.shop import relations
from tests.support import crowd, run


@pytest.mark.parametrize(
    ("text", "corrected"),
    [
        ("Ruvo  TOLVIK", "ruvo tolvek"),
        ("zelat brasnum", "zelta brasmun"),
        ("brasmum", "brasmun"),
        ("ruvotolvek", "ruvo tolvek"),
        ("tol vek", "tolvek"),
        ("tólvek!", "tolvek"),
        ("quarzo4", "quarzo4"),
        ("quarzo two", "quarzo two"),
        ("cast", "cast"),
        ("", ""),
    ],
)
def test_corrections(planted, text, corrected):
    assert planted.rewrite(text).corrected == corrected


def test_expansions_make_one_change_each(planted):
    rewritten = planted.rewrite("kdp tolvik pliz")
    assert rewritten.without_filler == "kdp tolvek"
    assert {each.text: each.change.kind for each in rewritten.expansions} == {
        "kema druna polt tolvek pliz": "abbreviation",
        "kdp brasmun pliz": "synonym",
        "kdp tolveks pliz": "inflection",
    }


def test_an_unseen_query_borrows_the_list_of_its_correction(planted):
    assert planted.answered_as("ruvo brasmum") == "ruvo brasmun"
    assert planted.answered_as("ruvo brasmun") is None
    found = planted.similar("ruvo brasmum")
    assert (found[0].target, found[0].relation) == ("ruvo brasmun", "same")
    assert [each.rank for each in found] == list(range(1, len(found) + 1))
    assert relations(found)["ruvo tolvek"] == "synonym"


def test_an_unseen_query_with_a_new_word_is_never_the_same(planted):
    found = relations(planted.similar("ruvo tolvek 9000"))
    assert found["ruvo tolvek"] == "broader"
    assert set(found.values()) <= {"broader", "narrower", "related"}
    with pytest.raises(querykin.UnknownItemError):
        planted.similar("nothing like this")


def test_showable_lists_say_each_thing_once(planted):
    assert {each.target for each in planted.similar("tolvik", showable=True)} == {
        f"{colour} tolvek" for colour in shop.COLOURS
    }
    table = planted.pairs(showable=True).to_pylist()
    assert "same" not in {pair["relation"] for pair in table}
    listed = [pair["target"] for pair in table if pair["source"] == "quarzo ii"]
    assert listed == [each.target for each in planted.similar("quarzo ii", showable=True)]
    assert "quarzo 3" in listed
    with pytest.raises(querykin.QuerykinError, match="Only fused"):
        planted.pairs("vote", showable=True)


def test_half_typed_queries_are_not_shown():
    rows = shop.rows_of(0) + crowd("kema druna", "tolvek/ruvo") + crowd("tolv", "tolvek/ruvo")
    model = querykin.mine(shop.log(rows), top=60, quiet=True)
    assert {"kema druna", "tolv"} <= relations(model.similar("ruvo tolvek")).keys()
    assert not {"kema druna", "tolv"} & set(model.pairs(showable=True)["target"].to_pylist())


@pytest.mark.parametrize(
    ("a", "b", "reason"),
    [
        ("ruvo tolvik", "ruvo brasmun", '"tolvik" is another spelling of "tolvek"'),
        ("kdp", "kema druna polt pliz", '"kdp" stands for "kema druna polt"'),
        ("kdp", "kema druna polt pliz", "Filler in this log"),
        ("quarzo 2", "quarzo 3", "The numbers differ: 2 against 3."),
        ("wired sunto", "wireless sunto", "opposites"),
        ("tolvek", "ruvo tolvek", 'Only one has "ruvo". Leaving it out changes the clicks'),
    ],
)
def test_reasons(planted, a, b, reason):
    assert reason in " ".join(planted.explain(a, b).queries.reasons)


def test_nothing_under_the_floor_is_offered(tmp_path):
    """One person's many queries do not lift a word or a phrase over it, nor does a phone number's crowd."""
    secret = [
        ("loner", f"{colour} {name}", f"tolvek/{colour}")
        for colour in shop.COLOURS
        for name in ("tolvekk", "jonas prive", "jonasprive")
    ]
    querykin.mine(shop.log(shop.rows_of(0) + secret + crowd("jonas 555-123-4567", "p")), tmp_path, quiet=True)
    model = querykin.load(tmp_path, hide_rare=True)
    shown = [model.pairs(method).to_pylist() for method in ("fused", "vote")]
    shown += [model.pairs(showable=True).to_pylist(), model.explain("tolvek", "brasmun")]
    for text in ("tolvek", "ruvo tolvek jonaz", "ruvo tolvek jonasprivo", "ruvo tolvekkk"):
        shown += [model.similar(text), model.rewrite(text).expansions, model.answered_as(text)]
        assert model.rewrite(text).corrected in (text, "ruvo tolvek")
    assert not re.search(r"jonas\b|prive|tolvekk\b|555-", repr(shown))
    assert relations(model.similar("ruvo tolvekk")) == relations(model.similar("ruvo tolvekj"))


def test_the_commands(demo_folder):
    unseen = run("similar", demo_folder, "lether couch", "--json")
    assert 'as the query "leather couch"' in unseen.stderr
    assert set(json.loads(unseen.stdout)[0]) == {"target", "score", "rank", "relation"}
    rewritten = json.loads(run("rewrite", demo_folder, "oak tv stnad", "--json").stdout)
    assert rewritten["corrected"] == "oak tv stand"
    assert "oak media console" in [each["text"] for each in rewritten["expansions"]]
    assert "same" not in run("similar", demo_folder, "couch", "--showable").stdout
    assert ",same" not in run("export", demo_folder, "--to", "pairs", "--showable").stdout
    assert "--to pairs" in run("export", demo_folder, "--to", "solr", "--showable", status=2).stderr


UNSEEN_AND_LOGGED = [
    ("男士手表", "女士手表"),
    ("काम", "कम"),
    ("ข้าว", "ขาว"),
    ("xxxl", "xxl"),
    ("un55nu7100", "un55ru7100"),
    (".5 pipe", "5 pipe"),
    ("galaxy s10+", "galaxy s10"),
    ("c#", "c"),
    ("brass", "bras"),
    ("planes", "plan"),
]


def test_guessing_keeps_sizes_models_signs_and_real_words():
    rows = [row for _, logged in UNSEEN_AND_LOGGED for row in crowd(logged, logged)]
    model = querykin.mine(shop.log(rows), quiet=True)
    unseen = [text for text, _ in UNSEEN_AND_LOGGED]
    assert [model.rewrite(text).corrected for text in unseen] == unseen
    assert model.rewrite("plans").corrected == "plans"
    assert [each.text for each in model.rewrite("plans").expansions] == ["plan"]
