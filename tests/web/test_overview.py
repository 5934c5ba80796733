from datetime import datetime, timedelta

import pytest

import querykin
from querykin.api.mine import DEMO_CATALOG
from tests.support import log_of


def daily(query, days, people, user="u", resource="r"):
    start = datetime(2026, 3, 1, 12)
    return [
        (f"{user}{day}-{n}", query, resource, start + timedelta(day)) for day in days for n in range(people)
    ]


def mined(rows):
    return querykin.mine(log_of("user query resource time", rows), quiet=True)


def test_rising_is_by_share_and_passes_the_floor_within_the_week(tmp_path):
    rows = daily("sofa", range(7), 100) + daily("sofa", range(7, 14), 180)  # it grows less than the traffic
    rows += daily("heater", range(7), 1) + daily("heater", range(7, 14), 20)
    rows += daily("hernia", [0], 3) + [("loner", *row[1:]) for row in daily("hernia", range(7, 14), 6)]
    rows += daily("sofa", [4000], 1)  # a wrong date
    model = mined(rows)
    assert model.overview()["rising"] == {
        "last_day": "2026-03-14",
        "earlier_days": 7,
        "queries": [{"query": "heater", "recent": 140, "usual": round(7 * 1442 / 710)}],
    }
    model.review(tmp_path / "d.jsonl").file.record(
        [querykin.Decision("block", querykin.Link.of("heater", "", "drop"))]
    )
    assert model.overview()["rising"]["queries"] == []


def test_a_short_log_has_traffic_but_nothing_rising():
    rows = [row for n in range(12) for row in daily(f"query {n}", [0], n + 1)]
    overview = mined(rows + daily("query 11", [9], 2, resource=None)).overview()
    assert overview["rising"] is None
    assert overview["traffic"] == {
        "total": 80,
        "unclicked": 2,
        "once": 1,
        "once_per_person": True,
        "bands": [{"first": 1, "last": 10, "share": 77 / 80}, {"first": 11, "last": 12, "share": 3 / 80}],
    }


@pytest.mark.long
def test_the_outlook_agrees_with_a_replay_and_follows_decisions(team, built, decisions):
    before = team.get("/api/outlook").json()
    assert [gain["rule"]["source"] for gain in before["best_waiting"]] == ["fridge"]
    fixes = {row["query"]: row["fix"] for row in before["replayed"]["still_failing"]}
    assert (fixes["fridge"]["target"], fixes["fridge"]["state"]) == ("refrigerator", "waiting")
    accept = {"verdict": "accept", "source": "fridge", "target": "refrigerator", "direction": "one-way"}
    team.post("/api/decisions", json={"decisions": [accept]}).raise_for_status()
    after = team.get("/api/outlook").json()
    assert after["replayed"]["with_exported"] == before["replayed"]["with_waiting"]
    replay = (
        querykin.load(built)
        .review(decisions)
        .replay(built.with_name("log.csv"), catalog=DEMO_CATALOG, quiet=True)
    )
    # A replay counts every click, and a model each person's once.
    assert after["replayed"]["with_exported"] == pytest.approx(vars(replay.with_rules), abs=0.01)
    assert before["replayed"]["with_waiting"]["no_result"] < before["replayed"]["with_exported"]["no_result"]
