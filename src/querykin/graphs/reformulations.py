"""Counts how many users followed one query with another within a visit."""

import numpy as np

from querykin.core.arrays import Csr, Texts, offsets_of
from querykin.graphs.numbering import register_ids
from querykin.logs.engine import Engine
from querykin.logs.reader import Log

VISIT_GAP_MINUTES = 30


def read_reformulations(engine: Engine, log: Log, queries: Texts, pairs: str) -> Csr | None:
    """Returns `ClickGraph.reformulations` for `queries`, which are those of the table `pairs`.

    Only times order a visit, never the rows, so the log needs them. Different queries with one time have no
    known order and break the chain.
    """
    if log.tagging or not {"user", "time"} <= log.roles:
        return None
    register_ids(engine, "query_ids", queries)
    if engine.is_local:  # numbers sort faster, and here they are at hand
        joined = "events LEFT JOIN query_ids ON query = text"
        numbered = f"(SELECT * REPLACE (coalesce(id, -1) AS query) FROM {joined})"
        steps = f"FROM ({_steps(log, numbered)}) WHERE least(previous, query) >= 0"
    else:
        texts = engine.gathered(f"""SELECT * FROM ({_steps(log, "events")})
            WHERE previous IN (SELECT query FROM {pairs}) AND query IN (SELECT query FROM {pairs})""")
        steps = f"""SELECT one.id AS previous, other.id AS query, users FROM {texts}
            JOIN query_ids AS one ON one.text = previous JOIN query_ids AS other ON other.text = query"""
    found = engine.arrays(f"FROM ({steps}) ORDER BY previous, query")
    indptr = offsets_of(np.bincount(found["previous"], minlength=len(queries)))
    return Csr(indptr, found["query"], found["users"], len(queries))


def _steps(log: Log, events: str) -> str:
    """Returns common SQL for each query, the one before it in a visit, and the users who took that step."""
    visitor = "user_id, session" if "session" in log.roles else "user_id"
    return f"""WITH steps AS (
            SELECT user_id, time, query,
                lag(query) OVER visit AS previous, lag(time) OVER visit AS previous_time
            FROM (
                SELECT {visitor}, time, CASE WHEN min(query) = max(query) THEN min(query) END AS query
                FROM {events} WHERE time IS NOT NULL AND user_id <> '' GROUP BY {visitor}, time
            ) WINDOW visit AS (PARTITION BY {visitor} ORDER BY time)
        )
        SELECT previous, query, CAST(count(DISTINCT user_id) AS FLOAT) AS users FROM steps
        WHERE previous <> query AND time <= previous_time + INTERVAL {VISIT_GAP_MINUTES} MINUTE
        GROUP BY previous, query"""
