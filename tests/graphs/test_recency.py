import random
from datetime import datetime, timedelta

import pytest

import querykin
from querykin.graphs.recency import HALF_LIFE_DAYS
from tests.support import log_of

LAST = datetime(2024, 6, 30, 12)


def ago(days):
    return (LAST - timedelta(days)).isoformat()


def recent_clicks(header, rows, **options):
    graph = querykin.mine(log_of(header, rows), methods="cosine", quiet=True, **options).store.graph
    if graph.recent_clicks is None:
        return None
    edges = zip(*graph.clicks.scipy().tocoo().coords, graph.recent_clicks, strict=True)
    return {(graph.queries.texts[query], graph.resources[item]): float(value) for query, item, value in edges}


def test_clicks_halve_with_each_half_life_and_never_reach_zero():
    ages = {"new": 0, "older": HALF_LIFE_DAYS, "oldest": 2 * HALF_LIFE_DAYS, "ancient": 20_000}
    rows = [("sofa", name, 8, ago(age)) for name, age in ages.items()]
    found = recent_clicks("query resource clicks time", rows)
    assert 0 < found.pop(("sofa", "ancient")) < 0.001
    assert found == {("sofa", "new"): 8, ("sofa", "older"): 4, ("sofa", "oldest"): 2}


def test_a_user_counts_once_by_their_strongest_action():
    rows = [("ann", "sofa", "p1", action) for action in ("click", "click", "add_to_cart", "purchase")]
    rows += [("bob", "sofa", "p2", "add_to_cart"), *[("eve", "sofa", "p3", "click")] * 9]
    found = recent_clicks("user query resource action", rows)
    assert found == {("sofa", "p1"): 4, ("sofa", "p2"): 2, ("sofa", "p3"): 1}


def test_a_stray_date_in_the_future_fades_nothing():
    rows = [("sofa", "p1", 5000, ago(0)), ("sofa", "p2", 1, ago(-900))]
    assert recent_clicks("query resource clicks time", rows) == {("sofa", "p1"): 5000, ("sofa", "p2"): 1}


def test_a_log_of_plain_clicks_without_times_has_none():
    assert recent_clicks("query resource action", [("sofa", "p1", "click")]) is None


@pytest.mark.parametrize("seed", range(3))
def test_random_logs_agree_with_a_plain_loop(seed):
    pick = random.Random(seed)
    rows = [(*(f"{side}{pick.randrange(7)}" for side in "uqp"), pick.randrange(60)) for _ in range(120)]
    rows.append(("u0", "q0", "p0", 0))
    ages = {}
    for user, query, item, age in sorted(rows, key=lambda row: -row[3]):
        ages.setdefault((query, item), {})[user] = age
    expected = {
        pair: sum(0.5 ** (age / HALF_LIFE_DAYS) for age in users.values())
        for pair, users in ages.items()
        if len(users) >= 2
    }
    found = recent_clicks("user query resource time", [(*row[:3], ago(row[3])) for row in rows], min_clicks=2)
    assert found == pytest.approx(expected, abs=1e-4)
