"""Finds the pairs of a query and a result whose clicks are only what the result's position gets anyway.

A pair is kept or dropped whole, so that an edge still counts the people who clicked. All SQL here is common
to DuckDB and Spark. It groups by 64-bit hashes, which takes a third of the time that the texts would.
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


def find_position_clicks(engine: Engine, roles: frozenset[str]) -> str | None:
    """Returns a join of `events` that gives such pairs a `biased_query`, or None if there are none.

    It needs impressions: a column of them, or a row for each result that was shown, clicked or not.
    """
    if "impressions" not in roles and engine.ask("SELECT 1 FROM events WHERE clicks > 1 LIMIT 1"):
        return None
    shown = "impressions" if "impressions" in roles else "1"
    query_key, resource_key = engine.hashed("query"), engine.hashed("resource")
    placed = f"""(SELECT {query_key} AS query_key, {resource_key} AS resource_key,
            least(clicks, {shown}) AS clicks, {shown} AS shown,
            CAST(greatest(0, least(round(position), {_LAST_POSITION})) AS INTEGER) AS place
        FROM events WHERE resource IS NOT NULL AND position IS NOT NULL AND {shown} > 0) AS placed"""
    if not (curve := _click_curve(engine, placed)):
        return None
    tables = {
        "expected_clicks": f"""SELECT query_key, resource_key, CAST(clicks AS DOUBLE) AS clicks,
            shown * rate AS expected, shown, place FROM {placed} JOIN {curve} USING (place)""",
        "query_totals": _QUERY_TOTALS,
        "due_clicks": _DUE_CLICKS,
    }
    for name, sql in tables.items():
        engine.store(name, sql)
    promoted = f" UNION {_promoted()}" if _find_results_shown_everywhere(engine) else ""
    engine.store("position_clicks", _passed_over() + promoted)
    for name in (*tables, "everywhere"):
        engine.drop(name)
    if not engine.ask("SELECT 1 FROM position_clicks LIMIT 1"):
        return None
    return f"LEFT JOIN position_clicks ON {query_key} = biased_query AND {resource_key} = biased_resource"


def _click_curve(engine: Engine, placed: str) -> str | None:
    """SQL for the click rate of each position, or None if the log cannot tell them apart."""
    totals = engine.ask(f"SELECT place, sum(clicks), sum(shown) FROM {placed} GROUP BY place ORDER BY place")
    places, clicks, impressions = np.array(totals, np.float64).reshape(-1, 3).T
    if len(places) < 2 or clicks.sum() in (0, impressions.sum()):
        return None
    from scipy.optimize import isotonic_regression

    # A lower position is never looked at more often than a higher one.
    rates = isotonic_regression(clicks / impressions, weights=impressions, increasing=False).x
    rows = ", ".join(f"({place:.0f}, {rate:.17e})" for place, rate in zip(places, rates, strict=True))
    return f"(VALUES {rows}) AS curve(place, rate)"


_PAIR = "query_key AS biased_query, resource_key AS biased_resource"
_QUERY_TOTALS = """SELECT query_key, CASE WHEN min(resource_key) <> max(resource_key)
    THEN sum(clicks) / nullif(sum(expected), 0) END AS click_ratio FROM expected_clicks GROUP BY query_key"""
"""How many times the expected clicks each query gets. NULL if it has one result, which gets its due."""
_DUE_CLICKS = """SELECT query_key, resource_key, sum(clicks) AS clicks,
        round(sum(expected * click_ratio), 6) AS due
    FROM expected_clicks JOIN query_totals USING (query_key) WHERE click_ratio IS NOT NULL
    GROUP BY query_key, resource_key"""
"""Each query's clicks, shared out among its results by position.

It is rounded so that a tie with a threshold does not go by the order of the sums, which differs by engine.
"""


def _passed_over() -> str:
    """SQL for the pairs that get far fewer clicks than their position does for that query.

    A pair that was shown too seldom to tell goes by all the pairs of its result.
    """

    def is_far_below(clicks: str, expected: str) -> str:
        return f"{clicks} < least({_FAR_BELOW} * {expected}, {expected} - {_DEVIATIONS} * sqrt({expected}))"

    # No result can be far below with a shortfall of less than the square of the deviations.
    return f"""SELECT {_PAIR} FROM due_clicks LEFT JOIN (
            SELECT resource_key, 1 AS is_shunned FROM expected_clicks JOIN (
                SELECT resource_key, sum(due - clicks) AS shortfall FROM due_clicks GROUP BY resource_key
                HAVING sum(due - clicks) > {_DEVIATIONS**2}
            ) AS missed USING (resource_key)
            GROUP BY resource_key, shortfall HAVING {is_far_below("sum(clicks)", "(sum(clicks) + shortfall)")}
        ) AS shunned USING (resource_key)
        WHERE clicks > 0 AND clicks < due AND (is_shunned = 1 OR {is_far_below("clicks", "due")})"""


def _find_results_shown_everywhere(engine: Engine) -> bool:
    """Stores the results that most queries show in `everywhere`, and returns whether there are any."""
    ((queries,),) = engine.ask("SELECT count(*) FROM query_totals")
    least = max(_LEAST_QUERIES, queries // 2 + 1)
    # Rows are first counted in a few buckets of results, which is far quicker than counting distinct queries.
    bucket = f"resource_key % {2**16}"
    engine.store(
        "everywhere",
        f"""SELECT resource_key FROM expected_clicks WHERE {bucket} IN (
            SELECT {bucket} FROM expected_clicks GROUP BY 1 HAVING count(*) >= {least}
        ) GROUP BY resource_key HAVING count(DISTINCT query_key) >= {least}""",
    )
    return bool(engine.ask("SELECT 1 FROM everywhere LIMIT 1"))


def _promoted() -> str:
    """SQL for the pairs of a promoted result, but for those that get far more clicks than their position.

    Such a result makes the rate of its own position, so it is known by being shown for most queries, most of
    which also have clicks on results that are not. A pair stays if it was clicked above the usual place.
    """
    pairs = """(SELECT query_key, resource_key, sum(clicks) AS clicks, sum(expected) AS expected,
            CAST(sum(shown * place) AS DOUBLE) / sum(shown) AS shown_place,
            sum(clicks * place) / nullif(sum(clicks), 0) AS clicked_place
        FROM expected_clicks JOIN everywhere USING (resource_key)
        GROUP BY query_key, resource_key) AS pairs"""
    return f"""SELECT {_PAIR} FROM {pairs} JOIN (
            SELECT resource_key, median(shown_place) AS usual_place FROM {pairs} LEFT JOIN (
                SELECT DISTINCT query_key, 1 AS has_own FROM expected_clicks
                WHERE clicks > 0 AND resource_key NOT IN (SELECT resource_key FROM everywhere)
            ) AS own USING (query_key)
            GROUP BY resource_key HAVING 2 * count(has_own) > count(*)
        ) AS promoted USING (resource_key)
        WHERE clicks > 0 AND clicked_place > usual_place - 1 AND NOT (
            clicks > {_FAR_ABOVE} * expected AND clicks > expected + {_DEVIATIONS} * sqrt(expected)
        )"""
