from collections import defaultdict

import numpy as np
import pytest

import querykin
from tests.support import crowd, log_of

LIU = "Query Url ClickCount MinPositionRank QueryImpressionCount UrlImpressionCount QueryUrlImpressionCount"


def mine(log, **options):
    return querykin.mine(log, methods="cosine", quiet=True, **options)


def edges(model):
    graph = model.store.graph
    cells = graph.clicks.scipy().todok().items()
    return {(graph.queries.texts[q], graph.resources[r]): int(clicks) for (q, r), clicks in cells}


def test_a_user_counts_once_except_under_a_preset():
    log = log_of("user query resource", [("a", "sofa", "p1")] * 5 + [("b", "sofa", "p1")])
    assert edges(mine(log)) == {("sofa", "p1"): 2}
    assert edges(mine(log, preset="liu")) == {("sofa", "p1"): 6}


def test_liu_merges_duplicate_rows_and_then_filters_once():
    rows = [
        ("merged", "u1", 1, 3, 9, 9, 4),
        ("Merged", "u1", 1, 1, 9, 9, 4),
        ("one click", "u1", 1, 1, 9, 9, 4),
        ("rare query", "u2", 5, 1, 1, 9, 4),
        ("rare url", "u3", 5, 1, 9, 1, 4),
        ("low", "u1", 4, 8, 9, 9, 4),
    ]
    model = mine(log_of(LIU, rows), preset="liu")
    assert edges(model) == {("merged", "u1"): 2, ("low", "u1"): 4}
    assert model.store.graph.rates.tolist() == [1, 0.25]
    facts = model.info()
    assert facts["before_filters"] == {"queries": 5, "resources": 3, "edges": 5}
    assert (facts["queries"], facts["resources"], facts["edges"]) == (2, 1, 2)
    assert list(facts["dropped"].values()) == [1, 1, 1]
    assert edges(mine(log_of(LIU, rows), preset="liu", max_position=2)) == {("merged", "u1"): 2}


@pytest.mark.parametrize("shown", [None, 0])
def test_unknown_impressions_give_no_click_rates(shown):
    log = log_of("query resource clicks impressions", [("sofa", "p1", 1, 50), ("couch", "p1", 1, shown)])
    assert mine(log).store.graph.rates is None


def test_a_filter_that_takes_everything_is_named():
    with pytest.raises(querykin.QuerykinError, match="--min-clicks 9"):
        mine(log_of("user query resource", crowd("sofa", "p1")), min_clicks=9)


def test_searches_with_no_click_are_kept_but_are_no_nodes():
    model = mine(log_of("user query resource", crowd("sofa", "p1") + crowd("soffa", None, users=4)))
    graph = model.store.graph
    assert graph.unclicked[graph.queries.texts.find("soffa")] == 4
    assert (model.info()["queries"], model.info()["unclicked_searches"]) == (1, 4)
    assert model.similar("soffa") == []


def test_degrees_and_components():
    pairs = [("a", "1"), ("a", "2"), ("b", "2"), ("c", "2"), ("d", "3"), ("e", "4"), ("f", None)]
    facts = mine(log_of("query resource", pairs)).info()
    assert facts["query_degrees"] == [[1, 4], [2, 1]]
    assert facts["resource_degrees"] == [[1, 3], [3, 1]]
    assert facts["component_sizes"] == [[2, 2], [5, 1]]


@pytest.mark.parametrize("seed", range(3))
def test_random_logs_match_a_plain_count(seed):
    draws = np.random.default_rng(seed).zipf(1.4, (400, 3)) % 25
    rows = [(f"u{user}", f"q{query}", f"r{resource}") for user, query, resource in draws]
    users = defaultdict(set)
    for user, query, resource in rows:
        users[query, resource].add(user)
    model = mine(log_of("user query resource", rows), min_clicks=2)
    assert edges(model) == {pair: len(people) for pair, people in users.items() if len(people) >= 2}


def test_rows_without_a_user_count_by_their_clicks():
    log = log_of("user query resource", [(None, "sofa", "p1")] * 4 + [("a", "sofa", "p1")] * 2)
    assert edges(mine(log)) == {("sofa", "p1"): 5}
