"""What people typed next within a visit."""

import numpy as np

from querykin.core.arrays import Csr, offsets_of
from querykin.logs.engine import Engine
from querykin.logs.log import Log

VISIT_GAP_MINUTES = 30


def read_retypes(engine: Engine, log: Log, query_count: int) -> Csr | None:
    """Queries by queries: how many users followed the first with the second, clicked or not.

    Only times order a visit, never the rows, so the log needs them. Different queries with one time have no
    known order and break the chain. It reads the table `query_ids(query, id)`.
    """
    if log.tagging or not {"user", "time"} <= log.roles:
        return None
    visitor = "user_id, session" if "session" in log.roles else "user_id"
    pairs = engine.arrays(
        f"""WITH moments AS (
            SELECT {visitor}, time,
                CASE WHEN min(id) = max(id) AND count(id) = count(*) THEN min(id) END AS id
            FROM events LEFT JOIN query_ids USING (query)
            WHERE time IS NOT NULL AND user_id <> ''
            GROUP BY {visitor}, time
        ), steps AS (
            SELECT user_id, time, id, lag(id) OVER visit AS previous, lag(time) OVER visit AS previous_time
            FROM moments WINDOW visit AS (PARTITION BY {visitor} ORDER BY time)
        )
        SELECT previous, id, CAST(count(DISTINCT user_id) AS FLOAT) AS users FROM steps
        WHERE previous <> id AND time <= previous_time + INTERVAL {VISIT_GAP_MINUTES} MINUTE
        GROUP BY previous, id ORDER BY previous, id"""
    )
    indptr = offsets_of(np.bincount(pairs["previous"], minlength=query_count))
    return Csr(indptr, pairs["id"], pairs["users"], query_count)
