import pytest

import querykin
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


def test_clicks_stand_in_for_missing_users():
    model = mine([("sofa", "p1", 3), ("couch", "p1", 3), ("secret", "p1", 2)], "query resource clicks")
    assert everything_offered(model) == {"sofa", "couch"}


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
