"""Finds the pairs of a query and a result whose clicks are only what the result's position gets anyway.

A pair is kept or dropped whole, so that an edge still counts the people who clicked. All SQL here is common
to DuckDB and Spark.
"""

import numpy as np

from querykin.logs.engine import Engine

_LAST_POSITION = 100
"""Later positions count as this one."""
_FAR_BELOW, _FAR_ABOVE = 0.5, 1.5
"""Shares of the expected clicks. Good results differ by less than this from query to query."""
_DEVIATIONS = 3
"""How many standard deviations of a Poisson count rule out chance, among the many pairs of a log."""
_LEAST_QUERIES = 4
"""Among fewer queries, a result that most of them show may just as well be what they have in common."""


def find_position_clicks(engine: Engine, roles: frozenset[str]) -> bool:
    """Stores such pairs of `events` in the table `position_clicks`, and returns whether there are any.

    It needs impressions: a column of them, or a row for each result that was shown, clicked or not.
    """
    shown = "impressions" if "impressions" in roles else "1"
    placed = f"""(SELECT query, resource, least(clicks, {shown}) AS clicks, {shown} AS shown,
            CAST(greatest(0, least(round(position), {_LAST_POSITION})) AS INTEGER) AS place
        FROM events WHERE resource IS NOT NULL AND position IS NOT NULL AND {shown} > 0) AS placed"""
    if "impressions" not in roles and engine.ask("SELECT 1 FROM events WHERE clicks > 1 LIMIT 1"):
        return False
    totals = engine.ask(f"SELECT place, sum(clicks), sum(shown) FROM {placed} GROUP BY place ORDER BY place")
    places, clicks, impressions = np.array(totals, np.float64).reshape(-1, 3).T
    if len(places) < 2 or clicks.sum() in (0, impressions.sum()):
        return False
    from scipy.optimize import isotonic_regression

    # A lower position is never looked at more often than a higher one.
    rates = isotonic_regression(clicks / impressions, weights=impressions, increasing=False).x
    curve = ", ".join(f"({place:.0f}, {rate:.17e})" for place, rate in zip(places, rates, strict=True))
    engine.store(
        "expected_clicks",
        f"""SELECT query, resource, CAST(sum(clicks) AS DOUBLE) AS clicks, sum(shown * rate) AS expected,
            CAST(sum(shown * place) AS DOUBLE) / sum(shown) AS shown_place,
            CAST(sum(clicks * place) AS DOUBLE) / nullif(sum(clicks), 0) AS clicked_place
        FROM {placed} JOIN (VALUES {curve}) AS curve(place, rate) USING (place) GROUP BY query, resource""",
    )
    engine.store("due_clicks", _DUE)
    promoted = f" UNION {_promoted()}" if engine.ask(f"SELECT 1 FROM {_EVERYWHERE} AS wide LIMIT 1") else ""
    engine.store("position_clicks", _passed_over() + promoted)
    engine.drop("due_clicks")
    engine.drop("expected_clicks")
    return bool(engine.ask("SELECT 1 FROM position_clicks LIMIT 1"))


_PAIR = "query AS biased_query, resource AS biased_resource"
_DUE = """SELECT query, resource, clicks, expected * query_clicks / query_expected AS due
    FROM expected_clicks JOIN (
        SELECT query, sum(clicks) AS query_clicks, sum(expected) AS query_expected FROM expected_clicks
        GROUP BY query HAVING count(*) > 1 AND sum(expected) > 0
    ) AS totals USING (query)"""
"""Each query's clicks, shared out by position. A query's only result gets what it is due, and is left out."""
_EVERYWHERE = f"""(SELECT resource FROM expected_clicks GROUP BY resource
    HAVING count(*) >= {_LEAST_QUERIES}
    AND 2 * count(*) > (SELECT count(DISTINCT query) FROM expected_clicks))"""
"""The results that most queries show."""


def _passed_over() -> str:
    """SQL for the pairs that get far fewer clicks than their position does for that query.

    A pair that was shown too seldom to tell goes by all the pairs of its result.
    """

    def is_far_below(clicks: str, expected: str) -> str:
        return f"{clicks} < least({_FAR_BELOW} * {expected}, {expected} - {_DEVIATIONS} * sqrt({expected}))"

    return f"""SELECT {_PAIR} FROM (
            SELECT *, all_clicks + shortfall AS all_due FROM due_clicks
            JOIN (SELECT resource, sum(due - clicks) AS shortfall FROM due_clicks GROUP BY resource) AS missed
                USING (resource)
            JOIN (SELECT resource, sum(clicks) AS all_clicks FROM expected_clicks GROUP BY resource) AS got
                USING (resource)
        ) AS summed
        WHERE clicks > 0 AND (({is_far_below("clicks", "due")})
            OR (clicks < due AND {is_far_below("all_clicks", "all_due")}))"""


def _promoted() -> str:
    """SQL for the pairs of a promoted result, but for those that get far more clicks than their position.

    Such a result makes the rate of its own position, so it is known by being shown for most queries, most of
    which also have clicks on results that are not. A pair stays if it was clicked above the usual place.
    """
    return f"""SELECT {_PAIR} FROM expected_clicks JOIN (
            SELECT resource, median(shown_place) AS usual_place FROM expected_clicks LEFT JOIN (
                SELECT DISTINCT query, 1 AS has_own FROM expected_clicks
                WHERE clicks > 0 AND resource NOT IN {_EVERYWHERE}
            ) AS own USING (query)
            WHERE resource IN {_EVERYWHERE} GROUP BY resource HAVING 2 * count(has_own) > count(*)
        ) AS promoted USING (resource)
        WHERE clicks > 0 AND clicked_place > usual_place - 1 AND NOT (
            clicks > {_FAR_ABOVE} * expected AND clicks > expected + {_DEVIATIONS} * sqrt(expected)
        )"""
