"""What `fused` and `vote` learn from a shop whose facts are known."""

import numpy as np
import pytest

import querykin
from querykin.lexicon import learn
from querykin.ranking import fused
from tests.lexicon import shop
from tests.lexicon.shop import relations
from tests.support import crowd, log_of


@pytest.mark.parametrize(
    ("query", "target", "expected"),
    [
        ("tolvek", "tolvik", "spelling"),
        ("pérlona", "perlona", "spelling"),
        ("quarzo 2", "quarzo ii", "spelling"),
        ("quarzo 2", "quarzo two", "spelling"),
        ("quarzo 2", "quarzo2", "spacing"),
        ("vindra hesk", "vindrahesk", "spacing"),
        ("tolvek", "tolveks", "inflection"),
        ("kdp", "kema druna polt", "abbreviation"),
        ("ruvo tolvek", "ruvo brasmun", "synonym"),
        ("vindra hesk", "mool stavi", "synonym"),
        ("tolvek", "tolvek pliz", "synonym"),
        ("tolvek", "ruvo tolvek", "narrower"),
        ("ruvo brasmun", "tolvek", "broader"),
        ("quarzo 2", "quarzo 3", "sibling"),
        ("quarzo ii", "quarzo iii", "sibling"),
        ("mens folka", "womens folka", "sibling"),
        ("wired sunto", "wireless sunto", "sibling"),
    ],
)
def test_queries_get_their_relation(planted, query, target, expected):
    assert relations(planted.similar(query))[target] == expected


def test_no_pair_is_wrongly_called_the_same(planted):
    def wish(query):
        words = query.split()
        name = " ".join(word for word in words if word not in (*shop.COLOURS, shop.FILLER))
        return [good for good, names in shop.GOODS.items() if name in names], set(words) & set(shop.COLOURS)

    same = [pair for pair in planted.pairs().to_pylist() if pair["relation"] == "same"]
    assert len(same) > 300
    assert [pair for pair in same if wish(pair["source"]) != wish(pair["target"])] == []
    assert all(0.5 < pair["score"] < 1 for pair in same)


def test_terms_include_phrases_and_name_their_variant(planted):
    assert relations(planted.related("kdp"))["kema druna polt"] == "abbreviation"
    assert relations(planted.related("mool stavi"))["vindra hesk"] == "synonym"
    assert relations(planted.related("2"))["3"] == "sibling"
    lexicon = planted.store.lexicon
    texts, swaps = lexicon.terms.texts, lexicon.swaps
    kept = {
        (texts[a], texts[b]): count
        for a, b, count in zip(swaps.variant, swaps.standard, swaps.kept, strict=True)
    }
    assert min(kept["tolvik", "tolvek"], kept["kdp", "kema druna polt"], kept["brasmun", "tolvek"]) >= 3
    assert not {("gast", "gasts"), ("gasts", "gast")} & kept.keys()
    assert [texts[term] for term in np.flatnonzero(lexicon.filler)] == [shop.FILLER]


def test_misspellings_past_the_most_frequent_terms_are_kept():
    model = querykin.mine(shop.log(shop.rows_of(0)), max_terms=5, quiet=True)
    assert model.store.find("terms", "tolvik") is None
    assert relations(model.related("tolvik"))["tolvek"] == "spelling"


def test_row_order_and_threads_change_nothing():
    rows = shop.rows_of(1, 3000)
    one, other = (querykin.mine(shop.log(r), threads=n, quiet=True) for r, n in ((rows, 1), (rows[::-1], 2)))
    for method in ("fused", "vote"):
        assert one.pairs(method, include_rare=True).equals(other.pairs(method, include_rare=True))


def test_queries_outside_the_teaching_sample_are_still_ranked(monkeypatch):
    monkeypatch.setattr(learn, "TEACHING_QUERIES", 100)
    monkeypatch.setattr(fused, "_DEEPLY_SEARCHED", 20)
    rows = [*shop.rows_of(0), ("loner", "ruvo vindra heskk", "vindra hesk/ruvo")]
    model = querykin.mine(shop.log(rows), quiet=True)
    assert model.answered_as("ruvo vindra heskk") is None
    assert relations(model.similar("ruvo vindra heskk"))["ruvo vindra hesk"] == "spelling"


def test_a_query_without_clicks_is_linked_by_what_people_retype():
    visit = ("frij", None, 10), ("fridge", "p1", 30)
    rows = [(f"u{n}", query, resource, f"2026-01-01 10:00:{second}")
            for n in range(6) for query, resource, second in visit]  # fmt: skip
    model = querykin.mine(log_of("user query resource time", rows), quiet=True)
    assert model.similar("frij")[0].target == "fridge"
    assert '6 people typed "fridge" right after "frij".' in model.explain("frij", "fridge").queries.reasons


def test_tags_are_whole_terms():
    rows = [(f"u{n}", tag, f"band{n + step}") for tag in ("hip hop", "hip-hop", "hiphop", "old hip hop")
            for n in range(6) for step in range(1 if tag.startswith("old") else 4)]  # fmt: skip
    model = querykin.mine(log_of("user tag resource", rows), quiet=True)
    found = relations(model.related("hiphop"))
    assert (found["hip hop"], found["hip-hop"]) == ("spacing", "spacing")
    assert model.store.lexicon.find("hop") is None


@pytest.mark.parametrize(
    "queries",
    [
        ["a"],
        ["!!!", "???"],
        ["1", "2"],
        ["沙发", "沙发床"],
        [" ".join(f"w{n}x" for n in range(150)), "w0x"],
        ["x" * 900],
    ],
)
def test_odd_logs_are_mined_and_nothing_in_them_is_the_same(queries):
    model = querykin.mine(shop.log([row for query in queries for row in crowd(query, "p")]), quiet=True)
    assert "same" not in model.pairs()["relation"].to_pylist()
    assert model.rewrite("b c").corrected == "b c"


def test_clicks_keep_apart_what_differs_only_in_accents_and_currencies_differ():
    rows = shop.rows_of(0) + crowd("bàn", "table", 40) + crowd("bán", "offers", 30)
    rows += crowd("card $50", "card") + crowd("card €50", "card")
    model = querykin.mine(shop.log(rows), quiet=True)
    for query in ("bàn", "bán", "card $50"):
        assert "same" not in {neighbor.relation for neighbor in model.similar(query)}
