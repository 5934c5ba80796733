"""The queries whose share of the traffic has grown most in the last week of a log."""

from datetime import timedelta

import numpy as np

from querykin.graphs.privacy import count_people
from querykin.graphs.recency import SEARCHES, Days
from querykin.graphs.structures import Trends, Vocabulary
from querykin.logs.engine import Engine
from querykin.logs.reader import Log

_WEEK = 7
"""A whole week is compared with whole weeks, so that no weekday counts twice."""
_EARLIER_WEEKS = 4
_CANDIDATES, _KEPT = 2000, 50
_LEAST_DEVIATIONS = 4
"""Among the candidates, chance alone seldom puts one so many Poisson deviations above its usual count."""


def read_trends(engine: Engine, log: Log, queries: Vocabulary, floor: int, days: Days) -> Trends | None:
    """Return the rising queries, or None unless the log has times that span two weeks.

    A query must pass the privacy floor within the last week alone, as the list tells when it was typed.
    """
    if not days:
        return None
    last = days[-1][0]
    weeks_before = min(((last - days[0][0]).days + 1) // _WEEK - 1, _EARLIER_WEEKS)
    if weeks_before < 1:
        return None
    first = last - timedelta(_WEEK - 1)
    spans = (first, last), (first - timedelta(weeks_before * _WEEK), first - timedelta(1))
    now, before = (sum(count for day, count in days if start <= day <= end) for start, end in spans)
    if not before:
        return None
    recent, earlier = (f"CAST(time AS DATE) BETWEEN DATE '{start}' AND DATE '{end}'" for start, end in spans)
    rows = engine.ask(f"""WITH busiest AS (
            SELECT query, {SEARCHES} AS recent FROM events WHERE {recent}
            GROUP BY query ORDER BY recent DESC, query LIMIT {_CANDIDATES}
        ), theirs AS (SELECT * FROM events WHERE query IN (SELECT query FROM busiest))
        SELECT query, recent, coalesce(earlier, 0) FROM busiest
        JOIN (SELECT query FROM theirs WHERE {recent} GROUP BY query HAVING {count_people(log)} >= {floor}
        ) AS popular USING (query)
        LEFT JOIN (SELECT query, {SEARCHES} AS earlier FROM theirs WHERE {earlier} GROUP BY query
        ) AS usual USING (query)""")
    rising = []
    for text, count, earlier_count in rows:
        item, usual = queries.texts.find(text), earlier_count * now / before
        stands_out = count - usual >= _LEAST_DEVIATIONS * max(usual, 1) ** 0.5
        if item is not None and queries.offered[item] and stands_out:
            rising.append((item, count, round(usual)))
    rising.sort(key=lambda row: (row[2] - row[1], row[0]))
    ids, counts, usuals = np.array(rising[:_KEPT], np.int64).reshape(-1, 3).T.copy()
    return Trends(last.isoformat(), weeks_before * _WEEK, ids, counts, usuals)
