"""The weight of a click among recent clicks: it fades with age, and carts and purchases add to it."""

from datetime import date

import numpy as np

from querykin.logs.engine import Engine
from querykin.logs.reader import Log

HALF_LIFE_DAYS = 14
SEARCHES = "CAST(sum(CASE WHEN resource IS NULL THEN 1 ELSE clicks END) AS BIGINT)"
"""An SQL aggregate over rows of `events`: their clicks, and their searches without a click."""

Days = list[tuple[date, int]]
"""Each day of a log, in order, with its searches."""

_STRAY_SHARE = 0.001
"""Up to this share of rows may carry a wrong date after the log's real end."""
UNITS_A_CLICK = 2**16
"""Weights are summed as whole numbers, so that their order does not matter. No click fades below one unit."""


def searches_by_day(engine: Engine, log: Log) -> Days:
    """Returns the log's days, or none if it has no times. Stray dates after its end are left out."""
    if "time" not in log.roles:
        return []
    by_day = f"SELECT CAST(time AS DATE) AS day, {SEARCHES} FROM events WHERE time IS NOT NULL GROUP BY 1"
    days: Days = sorted(row for row in engine.ask(by_day) if isinstance(row[0], date))
    running = np.cumsum([count for _, count in days])
    return days and days[: int(np.searchsorted(running, running[-1] * (1 - _STRAY_SHARE))) + 1]


def click_weight(log: Log, days: Days) -> str | None:
    """Returns common SQL for the units of a row's click; None without times, carts and purchases."""
    factors = ["coalesce(conversion, 1)"] * ("conversion" in log.roles)
    if days:
        factors.append(f"power(0.5, {_age(days[-1][0])} / {HALF_LIFE_DAYS})")
    if not factors:
        return None
    return f"greatest(CAST(round({UNITS_A_CLICK} * {' * '.join(factors)}) AS BIGINT), 1)"


def _age(last: date) -> str:
    """Returns SQL for a row's age in whole days. A row without a time is taken to be one half-life old."""
    # DuckDB subtracts dates to a number and Spark to an interval; both cast that to the days.
    days = f"CAST(DATE '{last}' - CAST(time AS DATE) AS INTEGER)"
    return f"CAST(greatest(coalesce({days}, {HALF_LIFE_DAYS}), 0) AS DOUBLE)"
