"""Each edge's recent clicks: its clicks faded with age, with carts and purchases counting for more."""

from datetime import date

import numpy as np

from querykin.core.arrays import Floats
from querykin.graphs.numbering import fetch_columns, paired, register_ids
from querykin.graphs.structures import ClickGraph
from querykin.logs.engine import Engine
from querykin.logs.reader import Log

HALF_LIFE_DAYS = 14
SEARCHES = "CAST(sum(CASE WHEN resource IS NULL THEN 1 ELSE clicks END) AS BIGINT)"
"""An SQL aggregate over rows of `events`: their clicks, and their searches without a click."""

Days = list[tuple[date, int]]
"""Each day of a log, in order, with its searches."""

_STRAY_SHARE = 0.001
"""Up to this share of rows may carry a wrong date after the log's real end."""
_UNITS_A_CLICK = 2**16
"""Weights are summed as whole numbers, so that their order does not matter. No click fades below one unit."""


def searches_by_day(engine: Engine, log: Log) -> Days:
    """Returns the log's days, or none if it has no times. Stray dates after its end are left out."""
    if "time" not in log.roles:
        return []
    by_day = f"SELECT CAST(time AS DATE) AS day, {SEARCHES} FROM events WHERE time IS NOT NULL GROUP BY 1"
    days: Days = sorted(row for row in engine.ask(by_day) if isinstance(row[0], date))
    running = np.cumsum([count for _, count in days])
    return days and days[: int(np.searchsorted(running, running[-1] * (1 - _STRAY_SHARE))) + 1]


def read_recent_clicks(engine: Engine, log: Log, graph: ClickGraph, pairs: str, days: Days) -> Floats | None:
    """Returns `ClickGraph.recent_clicks`, or None if the log has neither times nor carts and purchases.

    `pairs` is the table that `graph` was built from.
    """
    factors = ["coalesce(conversion, 1)"] * ("conversion" in log.roles)
    if days:
        factors.append(f"power(0.5, {_age(days[-1][0])} / {HALF_LIFE_DAYS})")
    if not factors:
        return None
    units = f"greatest(CAST(round({_UNITS_A_CLICK} * {' * '.join(factors)}) AS BIGINT), 1)"
    rows = f"SELECT query, resource, clicks * {units} AS units FROM events WHERE clicks > 0"
    if "user" in log.roles:  # a user counts once for a pair, by their strongest action
        rows = f"""{rows} AND user_id = '' UNION ALL SELECT query, resource, max({units}) FROM events
            WHERE clicks > 0 AND user_id <> '' GROUP BY query, resource, user_id"""
    if not engine.is_local:  # only one row for each edge leaves the cluster
        rows = f"""SELECT query, resource, sum(units) AS units FROM ({rows}) AS weighted
            SEMI JOIN {pairs} USING (query, resource) GROUP BY query, resource"""
    register_ids(engine, "recent_queries", graph.queries.texts)
    register_ids(engine, "recent_resources", graph.resources)
    found = fetch_columns(
        engine,
        f"""SELECT one.id AS query, other.id AS resource, CAST(units AS DOUBLE) AS units
        FROM {engine.gathered(rows)} JOIN recent_queries AS one ON one.text = query
        JOIN recent_resources AS other ON other.text = resource""",
    )
    clicks = graph.clicks
    edges = paired(np.repeat(np.arange(clicks.height, dtype=np.int32), clicks.degrees()), clicks.indices)
    keys = paired(found["query"], found["resource"])
    order = np.argsort(keys)  # sorted keys are found several times as fast
    keys = keys[order]
    places = np.minimum(np.searchsorted(edges, keys), len(edges) - 1)
    is_edge = edges[places] == keys  # Liu's filters drop some pairs
    totals = np.bincount(places, found["units"][order] * is_edge, len(edges))
    return (totals / _UNITS_A_CLICK).astype(np.float32)


def _age(last: date) -> str:
    """Returns SQL for a row's age in whole days. A row without a time is taken to be one half-life old."""
    # DuckDB subtracts dates to a number and Spark to an interval; both cast that to the days.
    days = f"CAST(DATE '{last}' - CAST(time AS DATE) AS INTEGER)"
    return f"CAST(greatest(coalesce({days}, {HALF_LIFE_DAYS}), 0) AS DOUBLE)"
