"""What people typed next within a visit."""

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Csr, Texts, offsets_of
from querykin.logs.engine import Engine
from querykin.logs.log import Log

VISIT_GAP_MINUTES = 30


def read_reformulations(engine: Engine, log: Log, queries: Texts) -> Csr | None:
    """Queries by queries: how many users followed the first with the second, clicked or not.

    Only times order a visit, never the rows, so the log needs them. Different queries with one time have no
    known order and break the chain.
    """
    if log.tagging or not {"user", "time"} <= log.roles:
        return None
    ids = pa.table({"text": queries.arrow(), "id": np.arange(len(queries), dtype=np.int32)})
    engine.connection.register("query_ids", ids)
    if engine.is_local:  # numbers sort faster, and here they are at hand
        joined = "events LEFT JOIN query_ids ON query = text"
        numbered = f"(SELECT * REPLACE (coalesce(id, -1) AS query) FROM {joined})"
        steps = f"FROM ({_steps(log, numbered)}) WHERE least(previous, query) >= 0"
    else:
        texts = engine.gathered(_steps(log, "events"))
        steps = f"""SELECT one.id AS previous, other.id AS query, users FROM {texts}
            JOIN query_ids AS one ON one.text = previous JOIN query_ids AS other ON other.text = query"""
    pairs = engine.arrays(f"FROM ({steps}) ORDER BY previous, query")
    indptr = offsets_of(np.bincount(pairs["previous"], minlength=len(queries)))
    return Csr(indptr, pairs["query"], pairs["users"], len(queries))


def _steps(log: Log, events: str) -> str:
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
