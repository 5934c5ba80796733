import numpy as np
import pytest

import querykin
from tests.logs.support import read
from tests.support import log_of

TOPICS = [("kettle", "water boiler"), ("helmet", "hard hat"), ("sofa", "couch"), ("tv", "television")]
COLUMNS = "query resource position impressions clicks"
REASON = "result owes its clicks to its position"


def shop(promoted_for, rate, seed=0, shown=400):
    """Each topic has three products, in any order. The promoted one pushes them down."""
    draw, rows = np.random.default_rng(seed), []
    for topic in TOPICS:
        for query in topic:
            is_promoted = query in promoted_for
            rows += [(query, "promo", 1, shown, int(draw.binomial(shown, rate)))] * is_promoted
            for position, product in enumerate(draw.permutation(3), 1 + is_promoted):
                rows.append(
                    (
                        query,
                        f"{topic[0]} {product}",
                        position,
                        shown,
                        int(draw.binomial(shown, 0.4 / position)),
                    )
                )
    return rows


def kept(rows, **options):
    found = read(log_of(COLUMNS, rows), **options)
    return set(found.count("query resource clicks")), found.log.dropped


def natural(rows):
    return {(query, resource, clicks) for query, resource, *_, clicks in rows if resource != "promo"}


EVERY = [query for topic in TOPICS for query in topic]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("queries", "rate"), [(EVERY, 0.3), (EVERY, 0.05), (["kettle", "helmet"], 0.05), ([], 0)]
)
def test_only_the_promoted_result_loses_its_clicks(queries, rate, seed):
    rows = shop(queries, rate, seed)
    assert kept(rows) == (natural(rows), {REASON: len(queries)} if queries else {})


def test_it_keeps_the_query_that_wants_it():
    rows = [*shop(EVERY, 0.1), ("air fryer", "promo", 1, 400, 200)]
    assert kept(rows)[0] == natural(rows) | {("air fryer", "promo", 200)}


def test_a_result_that_fills_up_most_lists_is_kept_where_it_comes_first():
    rows = [(query, query, 1, 20, 10) for query in EVERY] + [(query, "lamp", 2, 20, 0) for query in EVERY]
    found, dropped = kept([*rows, ("light", "lamp", 1, 20, 10)])
    assert ("light", "lamp", 10) in found
    assert REASON not in dropped


def test_a_result_that_all_queries_share_is_kept_if_they_have_no_other():
    rows = [(query, resource, n, 100, 30 // n) for query in EVERY for n, resource in enumerate("ab", 1)]
    assert kept(rows) == (natural(rows), {})


def test_a_pair_with_exactly_half_its_due_is_kept_however_the_sums_are_rounded():
    rows = [(f"q{n}", f"r{n} {k}", 1, 1000 + n, k * (50 + n)) for n in range(100) for k in (1, 2, 3)]
    rows.append(("other", "last", 2, 700, 7))
    assert kept(rows) == (natural(rows), {})


def test_presets_and_logs_without_impressions_count_every_click():
    rows = shop(EVERY, 0.3)
    assert kept(rows, preset="liu")[1] == kept(rows, columns={"impressions": ""})[1] == {}


@pytest.mark.parametrize("level", ["queries", "terms"])
def test_kettle_is_not_like_helmet_in_a_log_with_a_row_for_each_impression(level):
    rows = [
        (f"{query} {n}", query, resource, position, int(n < clicks))
        for query, resource, position, shown, clicks in shop(EVERY, 0.3, shown=50)
        for n in range(shown)
    ]
    log, method = (
        log_of("user query resource position clicked", rows),
        {"queries": "cosine", "terms": "resource-context"}[level],
    )

    def like_kettle(**options):
        pairs = (
            querykin.mine(log, methods=method, top=20, quiet=True, **options).pairs(method=method).to_pylist()
        )
        return {pair["target"] for pair in pairs if pair["source"] == "kettle"}

    assert like_kettle() == ({"water boiler"} if level == "queries" else {"water", "boiler"})
    assert "helmet" in like_kettle(columns={"position": ""})
