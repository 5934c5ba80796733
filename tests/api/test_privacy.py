import json

import numpy as np
import pytest

import querykin
from querykin.lookup.neighborhood import neighborhood
from querykin.model.store import Store
from querykin.rules.rule import Link
from querykin.rules.stored import Proposals, offered_searches
from tests.support import crowd, log_of

PERSONAL = [
    "jane.doe@example.com",
    "order for jane@example.co.uk",
    "555-867-5309",
    "(555) 867 5309",
    "5558675309",
    "+44 20 7946 0958",
    "020 7946 0958",
    "01 23 45 67 89",
    "4111 1111 1111 1111",
    "4111-1111-1111-1111",
    "3782 822463 10005",
]
HARMLESS = [
    "xbox 360",
    "1920 1080",
    "nba 2k12 2011",
    "3.5mm",
    "10 x 12 x 14",
    "2670133",
    "rock@home",
    "1/2 in.",
]


def mine(rows, header="user query resource", **options):
    return querykin.mine(log_of(header, rows), **{"methods": "all", "quiet": True} | options)


def everything_offered(model):
    tables = [model.pairs(method) for method in model.info()["methods"]]
    return {text for table in tables for side in ("source", "target") for text in table[side].to_pylist()}


def test_a_rare_query_feeds_the_graph_but_is_never_offered():
    rows = crowd("red sofa", "p1") + crowd("red couch", "p2")
    rows += crowd("sofa secret", "p1", users=2) * 9 + crowd("sofa secret", "p2", users=2)
    model = mine(rows)
    assert not any("secret" in text for text in everything_offered(model))
    assert [n.target for n in model.similar("red sofa", "simrank")] == ["red couch"]
    assert len(model.similar("sofa secret", "simrank")) == 2
    assert "secret" not in repr(model.explain("red sofa", "red couch")) + repr(model.explain("red", "sofa"))
    with pytest.raises(querykin.UnknownItemError) as unknown:
        model.similar("sofa secrets", "simrank")
    assert "sofa secret" not in unknown.value.nearest
    rare = model.pairs("simrank", include_rare=True)
    assert "sofa secret" in rare["source"].to_pylist()
    assert "sofa secret" not in rare["target"].to_pylist()


def test_the_floor_comes_before_the_cut():
    rows = crowd("sofa", "p1") + crowd("couch", "p1") + crowd("couch", "p2")
    rows += [("loner", f"rare {n}", "p1") for n in range(5)]
    model = mine(rows, top=1)
    for method in ("simrank", "w-simrank", "cosine"):
        assert [n.target for n in model.similar("sofa", method)] == ["couch"]


def people(header, rows):
    """The count that the floor is compared with, which must be the same for a query and for its word."""
    store = mine(
        [("x", "p1", *row) for row in rows], f"query resource {header}", methods="cosine,cooccurrence"
    ).store
    assert store.graph.queries.users.tolist() == store.logsonomy.terms.users.tolist()
    return store.graph.queries.users[0]


def at(hour, second=0):
    return f"2025-01-05 {hour:02}:00:{second:02}"


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("clicks", [(8,)], 2),
        ("clicks", [(9,)], 3),
        ("time", [(at(10, second),) for second in range(20)], 1),
        ("time", [(at(hour),) for hour in range(5)], 3),
        ("time", [(at(0),)] * 41, 3),
        ("time clicks", [(at(0), 9)], 3),
        ("session", [("a",), ("b",), ("c",)] * 5, 2),
        ("session", [(name,) for name in "abcde"], 3),
        ("user session", [("ann", name) for name in "abcdefgh"], 1),
        ("user session", [(None, "a"), ("ann", "a"), ("bo", "b")], 2),
        ("user session", [(None, "a"), ("ann", "b"), ("bo", "c")], 2),
        ("user session", [(None, "a"), ("ann", "b"), ("bo", "c"), ("cy", "d")], 3),
        ("user", [("0",)] * 12 + [("ann",)], 4),
    ],
)
def test_people_are_counted_or_else_visits_stand_in(header, rows, expected):
    assert people(header, rows) == expected


def test_a_word_of_several_rare_queries_stays_rare_without_users():
    rows = [(f"secret {word}", "p1", 4) for word in ("sofa", "couch", "bed")] + [("red sofa", "p1", 9)]
    terms = mine(rows, "query resource clicks", methods="cooccurrence").store.logsonomy.terms
    assert terms.texts.arrow().filter(terms.offered).to_pylist() == ["red", "sofa"]


def test_a_floor_of_one_offers_every_query_without_users():
    model = mine([("sofa", "p1"), ("couch", "p1")], "query resource", min_users=1)
    assert everything_offered(model) == {"sofa", "couch"}


def shown_results(model):
    pairs = [model.explain(*pair) for pair in (("red sofa", "red couch"), ("sofa", "couch"))]
    evidence = offered_searches(model.store).evidence([Link("sofa", "couch", "both")])
    return repr([pairs, evidence, neighborhood(model.store, ["red sofa", "red couch"], lambda _: False)])


def clicks_on(resource, users):
    return crowd("red sofa", resource, users) + crowd("red couch", resource, users)


def test_a_result_that_few_clicked_is_never_named():
    spread = [("a", "red sofa", "spread"), ("b", "red couch", "spread"), ("c", "red bed", "spread")]
    shown = shown_results(mine(clicks_on("usual", 3) + clicks_on("/order/secret", 2) * 9 + spread))
    assert shown.count("usual") == shown.count("spread") == 4
    assert "secret" not in shown


@pytest.mark.parametrize("url", ["/p?to=jane@example.org", "/p?to=jane%40example.org"])
def test_a_result_with_an_address_is_never_named(url):
    shown = shown_results(mine(clicks_on("/logo@2x.png", 3) + clicks_on(url, 3), min_users=1))
    assert "logo" in shown
    assert "jane" not in shown


def test_a_model_of_format_1_hides_rare_results_too():
    model = mine(clicks_on("usual", 3) + clicks_on("/order/secret", 1))
    leaves = {name: leaf for name, leaf in model.store.leaves.items() if "offered_resources" not in name}
    shown = shown_results(querykin.Model(Store(model.store.facts, leaves)))
    assert shown.count("usual") == 4
    assert "secret" not in shown
    stored = json.dumps([{"evidence": {"results": ["usual", "/order/secret", "A title"]}}])
    leaves["rules.encoded"] = np.frombuffer(stored.encode(), np.uint8)
    (rule,) = json.loads(Store(model.store.facts, leaves).part("rules", Proposals).encoded.tobytes())
    assert rule["evidence"]["results"] == ["usual", "A title"]


def test_addresses_and_numbers_are_never_offered_however_many_typed_them():
    rows = [row for query in PERSONAL + HARMLESS for row in crowd(query, "p1")]
    model = mine(rows, min_users=1, top=50, keep_bots=True)
    assert {n.target for n in model.similar("xbox 360", "cosine")} == set(HARMLESS[1:])
    assert not everything_offered(model) & {*PERSONAL, "5309", "4111", "7946"}
    assert not set(model.pairs("cosine", include_rare=True)["source"].to_pylist()) & set(PERSONAL)


def test_a_model_holds_no_user_ids(tmp_path):
    mine(crowd("red sofa", "p1") + crowd("red couch", "p1")).save(tmp_path / "m")
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"red sofa" in stored
    assert b"shopper" not in stored


def test_mine_says_when_the_floor_is_off_or_leaves_nothing():
    rows = [("a", "sofa", "p1"), ("b", "couch", "p1")] * 2
    assert any("floor off" in note for note in mine(rows, preset="liu").info()["notes"])
    assert any("--min-users" in note for note in mine(rows).info()["notes"])
