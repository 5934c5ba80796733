"""Counts the clicks of each query and resource, and applies Liu's filters. All its SQL is common SQL."""

from dataclasses import dataclass

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.graphs.hashes import KeyCount, count_keys
from querykin.graphs.privacy import count_people, counts_hours
from querykin.logs.engine import Engine
from querykin.logs.reader import Log
from querykin.logs.sources import name_of

_PAIR = "query, resource"
_SIDES = ("query", "resource")
_MERGED = {
    "position": "min(position)",
    "impressions": "CAST(sum(impressions) AS BIGINT)",
    "query_impressions": "max(query_impressions)",
    "resource_impressions": "max(resource_impressions)",
}


@dataclass(frozen=True)
class Filtering:
    """What Liu's filters were given and what they dropped."""

    before: dict[str, int]
    """Queries, resources and edges before the filters."""
    dropped: dict[str, int]
    """Reason to rows of the log."""


def count_pairs(engine: Engine, log: Log, settings: Settings, weight: str | None = None) -> Filtering | None:
    """Defines the view `pairs`, and returns what the filters dropped; None if they had nothing to drop.

    It has `query`, `resource` and `clicks`, and `rate` and `users` where the log tells. With filtering, a row
    that is not `kept` has no resource, and sums up the `clicks` and `unclicked` searches that made no edge.
    Given SQL for the `weight` of a click, it also has the weighted clicks as `recent`.
    """
    filters = _filters(log, settings)
    # Adding up rows never makes a pair worse, so where no row fails a filter there is nothing to tally.
    failing = " OR ".join([*filters.values(), "resource IS NULL"])
    is_filtered = bool(engine.ask(f"SELECT 1 FROM events WHERE {failing} LIMIT 1"))
    is_filtered |= _once_per_user(log, settings) and settings.min_clicks > 1
    # Only rows that may repeat need grouping, and hashes find those far more cheaply.
    repeating = [_PAIR, *["query"] * log.all_named]
    known = count_keys(engine, log.rows, repeating, _SIDES if is_filtered else ())
    repeats = {key: count.may_repeat for key, count in known.items()}
    merged = _merged(engine, log, settings, weight, repeats.get(_PAIR), is_reused=is_filtered)
    faults = " ".join(f"WHEN {sql} THEN {n}" for n, sql in enumerate(filters.values()))
    judged = f"(SELECT *, CASE {faults} END AS fault FROM ({merged}))"
    optional = [*_rate(log), *["CAST(recent AS FLOAT) AS recent"] * bool(weight)]
    rows = f"SELECT {', '.join([_PAIR, 'clicks', *optional])} FROM {judged}"
    filtering = _tally(engine, log, judged, list(filters), known) if is_filtered else None
    if is_filtered:
        engine.store("edges", f"{rows} WHERE fault IS NULL AND resource IS NOT NULL")
        rows = _edges_and_rest(settings, judged, len(optional))
    if "user" in log.roles or counts_hours(log):
        rows = f"""SELECT counted.*, CAST(coalesce(users, 1) AS INTEGER) AS users FROM ({rows}) AS counted
            LEFT JOIN (
                SELECT query, {count_people(log)} AS users FROM events
                WHERE {repeats.get("query") or "true"} GROUP BY query HAVING users > 1
            ) AS typists ON counted.query = typists.query"""
    engine.define("pairs", rows)
    return filtering


def _filters(log: Log, settings: Settings) -> dict[str, str]:
    """Returns each reason for dropping a pair, with its condition. Filters without a column are skipped."""
    filters = {"result was not clicked": "clicks < 1"}
    if (least := settings.min_clicks) > 1:
        filters[f"pair is under --min-clicks {least}"] = f"clicks < {least}"
    for side in ("query", "resource"):
        if (least := settings.min_impressions) and f"{side}_impressions" in log.roles:
            filters[f"{side} is under --min-impressions {least}"] = f"{side}_impressions < {least}"
    if (most := settings.max_position) and "position" in log.roles:
        filters[f"pair is past --max-position {most}"] = f"position > {most}"
    return filters


def _once_per_user(log: Log, settings: Settings) -> bool:
    return "user" in log.roles and not settings.counts_as_paper


def _rate(log: Log) -> list[str]:
    """Returns SQL for the column `rate`, or nothing if the log has no impressions."""
    shown = [f"nullif({role}, 0)" for role in ("impressions", "query_impressions") if role in log.roles]
    # Not `least`, which would skip a NULL and give 1 where the impressions are unknown.
    ratio = f"clicks / coalesce({', '.join(shown)})"
    return [f"CAST(CASE WHEN {ratio} > 1 THEN 1 ELSE {ratio} END AS FLOAT) AS rate"] if shown else []


def _merged(
    engine: Engine, log: Log, settings: Settings, weight: str | None, is_repeat: str | None, is_reused: bool
) -> str:
    """Returns SQL with one row for each query and resource. It groups only the rows where `is_repeat`."""
    is_once = _once_per_user(log, settings)
    clicks = "(CASE WHEN user_id = '' THEN clicks ELSE least(clicks, 1) END)" if is_once else "clicks"
    counts = {"clicks": clicks} | ({"recent": f"{clicks} * {weight}"} if weight else {})
    roles = [role for role in _MERGED if role in log.roles]

    def rows(condition: str, *more: str) -> str:
        columns = [_PAIR, *(f"{sql} AS {name}" for name, sql in counts.items()), "1 AS row_count", *roles]
        return f"SELECT {', '.join([*columns, *more])} FROM events WHERE {condition}"

    def grouped(source: str, key: str, total: str) -> str:
        columns = [f"CAST({total.format(name)} AS BIGINT) AS {name}" for name in counts]
        columns += ["CAST(sum(row_count) AS BIGINT) AS row_count"]
        columns += [f"{_MERGED[role]} AS {role}" for role in roles]
        return f"SELECT {key}, {', '.join(columns)} FROM ({source}) GROUP BY {key}"

    repeats = rows(is_repeat or "true", *["user_id"] * is_once)
    if is_once:  # A user counts once for a pair, by their strongest action.
        total = "max({0})" if log.all_named else "CASE WHEN user_id = '' THEN sum({0}) ELSE max({0}) END"
        repeats = grouped(repeats, f"{_PAIR}, user_id", total)
    (engine.store if is_reused else engine.define)("merged", grouped(repeats, _PAIR, "sum({0})"))
    return "SELECT * FROM merged" + (f" UNION ALL {rows(f'NOT {is_repeat}')}" if is_repeat else "")


def _tally(
    engine: Engine, log: Log, judged: str, reasons: list[str], known: dict[str, KeyCount]
) -> Filtering:
    """Counts what each filter drops, and raises if they leave no edge."""
    faults = engine.ask(f"""SELECT fault, sum(row_count), count(*) FROM {judged} WHERE resource IS NOT NULL
        GROUP BY fault ORDER BY fault""")
    dropped = {reasons[fault]: rows for fault, rows, _ in faults if fault is not None}
    if len(dropped) == len(faults):
        causes = "; ".join(f"{reason} ({rows:,} rows)" for reason, rows in dropped.items())
        raise QuerykinError(f"Nothing is left to mine in {name_of(list(log.inputs))}: {causes}.")
    queries, resources = (known[side].distinct for side in _SIDES)
    edges = sum(pairs for *_, pairs in faults)
    return Filtering({"queries": queries, "resources": resources, "edges": edges}, dropped)


def _edges_and_rest(settings: Settings, judged: str, optional: int) -> str:
    """Returns SQL for the edges, and a row for the rest of each query. Presets drop queries with no edge.

    The edges have so many `optional` columns, which the other rows leave empty.
    """
    rest = "(fault IS NOT NULL OR resource IS NULL)"
    if settings.counts_as_paper:
        rest += " AND (clicks > 0 OR resource IS NULL) AND query IN (SELECT query FROM edges)"
    return f"""SELECT *, 0 AS unclicked, true AS kept FROM edges UNION ALL
        SELECT query, NULL, CAST(sum(clicks) AS BIGINT), {"NULL," * optional}
            CAST(sum(CASE WHEN resource IS NULL THEN row_count ELSE 0 END) AS BIGINT), false
        FROM {judged} WHERE {rest} GROUP BY query"""
