"""Builds the click graph: clicks for each query and resource, Liu's filters, and reformulations."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from querykin.core.arrays import Csr, Floats, Longs, Texts, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.graphs.hashes import Tally, survey
from querykin.graphs.numbering import Numbered, fetch_columns, paired, side_by_side
from querykin.graphs.privacy import (
    count_people,
    counts_hours,
    people_from_clicks,
    personal_among,
    vocabulary_from,
)
from querykin.graphs.string_sort import number_texts
from querykin.graphs.structures import ClickGraph, Vocabulary
from querykin.logs.engine import Engine
from querykin.logs.reader import Log
from querykin.logs.sources import name_of

VISIT_GAP_MINUTES = 30
_PAIR = "query, resource"
_SIDES = ("query", "resource")
_MERGED = {
    "position": "min(position)",
    "impressions": "CAST(sum(impressions) AS BIGINT)",
    "query_impressions": "max(query_impressions)",
    "resource_impressions": "max(resource_impressions)",
}


def build_click_graph(engine: Engine, log: Log, settings: Settings, pairs: str = "pairs") -> ClickGraph:
    """Builds the graph from the view that `count_pairs` defines, or from a table of its rows."""
    numbers = fetch_columns(engine, f"FROM {engine.gathered(f'SELECT * FROM {pairs}')}")
    jobs = (partial(number_texts, numbers.pop(name)) for name in ("resource", "query"))
    resources, queries = (Numbered(*result) for result in side_by_side(jobs, engine.threads))
    (clicks, rates), (vocabulary, unclicked) = side_by_side(
        [partial(_edges, queries, resources, numbers), partial(_queries, queries, numbers, log, settings)],
        engine.threads,
    )
    return ClickGraph(vocabulary, resources.texts, clicks, unclicked, rates)


def _edges(queries: Numbered, resources: Numbered, numbers: dict[str, Any]) -> tuple[Csr, Floats | None]:
    """Returns the matrix of clicks, and each edge's click rate if all are known."""
    kept = numbers.get("kept", slice(None))
    sources = queries.ids[kept]
    order = np.argsort(paired(sources, resources.ids))
    indptr = offsets_of(np.bincount(sources, minlength=len(queries.texts)))
    weights = numbers["clicks"][kept].astype(np.float32)[order]
    rates = numbers["rate"][kept][order] if "rate" in numbers else None
    clicks = Csr(indptr, resources.ids[order], weights, len(resources.texts))
    return clicks, None if rates is None or np.isnan(rates).any() else rates


def _queries(
    queries: Numbered, numbers: dict[str, Any], log: Log, settings: Settings
) -> tuple[Vocabulary, Longs]:
    """Returns the queries, and each one's searches without a click."""
    count = len(queries.texts)

    def total(values: NDArray[np.int64]) -> Longs:
        return np.bincount(queries.ids, values, count).astype(np.int64)

    frequency = clicks = total(numbers["clicks"])
    unclicked = np.zeros(count, np.int64)
    if "kept" in numbers:
        frequency, unclicked = total(numbers["clicks"] * numbers["kept"]), total(numbers["unclicked"])
    users = people_from_clicks(clicks)
    if "users" in numbers:
        users[queries.ids] = numbers["users"]
    floor = settings.privacy_floor(log.tagging)
    return vocabulary_from(queries.texts, frequency, users, personal_among(queries.texts), floor), unclicked


@dataclass(frozen=True)
class Filtering:
    """What Liu's filters were given and what they dropped."""

    before: dict[str, int]
    """Queries, resources and edges before the filters."""
    dropped: dict[str, int]
    """Reason to rows of the log."""


def count_pairs(engine: Engine, log: Log, settings: Settings) -> Filtering | None:
    """Define the view `pairs`, and say what the filters dropped; None if they had nothing to drop.

    It has `query`, `resource` and `clicks`, and `rate` and `users` where the log tells. With filtering, a row
    that is not `kept` has no resource, and sums up the `clicks` and `unclicked` searches that made no edge.
    """
    filters = _filters(log, settings)
    # Adding up rows never makes a pair worse, so where no row fails a filter there is nothing to tally.
    failing = " OR ".join([*filters.values(), "resource IS NULL"])
    is_filtered = bool(engine.ask(f"SELECT 1 FROM events WHERE {failing} LIMIT 1"))
    is_filtered |= _once_per_user(log, settings) and settings.min_clicks > 1
    # Only rows that may repeat need grouping, and hashes find those far more cheaply.
    repeating = [_PAIR, *["query"] * log.all_named]
    known = survey(engine, log.rows, repeating, _SIDES if is_filtered else ()) if engine.is_local else {}
    repeats = {key: tally.may_repeat for key, tally in known.items()}
    merged = _merged(engine, log, settings, repeats.get(_PAIR), is_reused=is_filtered)
    faults = " ".join(f"WHEN {sql} THEN {n}" for n, sql in enumerate(filters.values()))
    judged = f"(SELECT *, CASE {faults} END AS fault FROM ({merged}))"
    rows = f"SELECT query, resource, clicks {_rate(log)} FROM {judged}"
    filtering = _tally(engine, log, judged, list(filters), known) if is_filtered else None
    if is_filtered:
        engine.store("edges", f"{rows} WHERE fault IS NULL AND resource IS NOT NULL")
        rows = _edges_and_rest(log, settings, judged)
    if "user" in log.roles or counts_hours(log):
        rows = f"""SELECT counted.*, CAST(coalesce(users, 1) AS INTEGER) AS users FROM ({rows}) AS counted
            LEFT JOIN (
                SELECT query, {count_people(log)} AS users FROM events
                WHERE {repeats.get("query") or "true"} GROUP BY query HAVING users > 1
            ) AS typists ON counted.query = typists.query"""
    engine.define("pairs", rows)
    return filtering


def _filters(log: Log, settings: Settings) -> dict[str, str]:
    """Each reason for dropping a pair, with its condition. A filter whose column is absent is skipped."""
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


def _rate(log: Log) -> str:
    shown = [f"nullif({role}, 0)" for role in ("impressions", "query_impressions") if role in log.roles]
    # Not `least`, which would skip a NULL and give 1 where the impressions are unknown.
    ratio = f"clicks / coalesce({', '.join(shown)})"
    return f", CAST(CASE WHEN {ratio} > 1 THEN 1 ELSE {ratio} END AS FLOAT) AS rate" if shown else ""


def _merged(engine: Engine, log: Log, settings: Settings, is_repeat: str | None, is_reused: bool) -> str:
    """One row for each query and resource. Only the rows that may be repeats need grouping."""
    once = "count(DISTINCT CASE WHEN clicks > 0 AND user_id <> '' THEN user_id END)"
    once += "" if log.all_named else " + sum(CASE WHEN user_id = '' THEN clicks ELSE 0 END)"
    clicks = once if _once_per_user(log, settings) else "sum(clicks)"
    roles = [role for role in _MERGED if role in log.roles]
    merged = f"""SELECT query, resource, CAST({clicks} AS BIGINT) AS clicks, count(*) AS row_count
        {"".join(f", {_MERGED[role]} AS {role}" for role in roles)} FROM events"""
    single = ""
    if is_repeat:
        merged += f" WHERE {is_repeat}"
        one = "CASE WHEN user_id = '' THEN clicks ELSE least(clicks, 1) END"
        columns = ", ".join([_PAIR, one if _once_per_user(log, settings) else "clicks", "1", *roles])
        single = f"UNION ALL SELECT {columns} FROM events WHERE NOT {is_repeat}"
    (engine.store if is_reused else engine.define)("merged", f"{merged} GROUP BY query, resource")
    return f"SELECT * FROM merged {single}"


def _tally(engine: Engine, log: Log, judged: str, reasons: list[str], known: dict[str, Tally]) -> Filtering:
    faults = engine.ask(f"""SELECT fault, sum(row_count), count(*) FROM {judged} WHERE resource IS NOT NULL
        GROUP BY fault ORDER BY fault""")
    dropped = {reasons[fault]: rows for fault, rows, _ in faults if fault is not None}
    if len(dropped) == len(faults):
        causes = "; ".join(f"{reason} ({rows:,} rows)" for reason, rows in dropped.items())
        raise QuerykinError(f"Nothing is left to mine in {name_of(list(log.inputs))}: {causes}.")
    queries, resources = (
        known[side].distinct if known else engine.ask(f"SELECT count(DISTINCT {side}) FROM events")[0][0]
        for side in _SIDES
    )
    edges = sum(pairs for *_, pairs in faults)
    return Filtering({"queries": queries, "resources": resources, "edges": edges}, dropped)


def _edges_and_rest(log: Log, settings: Settings, judged: str) -> str:
    """SQL for the edges, and one row for the rest of each query. A preset drops queries without an edge."""
    rest = "(fault IS NOT NULL OR resource IS NULL)"
    if settings.counts_as_paper:
        rest += " AND (clicks > 0 OR resource IS NULL) AND query IN (SELECT query FROM edges)"
    return f"""SELECT *, 0 AS unclicked, true AS kept FROM edges UNION ALL
        SELECT query, NULL, CAST(sum(clicks) AS BIGINT), {"NULL," * bool(_rate(log))}
            CAST(sum(CASE WHEN resource IS NULL THEN row_count ELSE 0 END) AS BIGINT), false
        FROM {judged} WHERE {rest} GROUP BY query"""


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


def resources_above_floor(engine: Engine, log: Log, floor: int) -> pa.ChunkedArray:
    """Returns the resources that at least `floor` people clicked, for whichever queries."""
    popular = f"""SELECT resource FROM events WHERE clicks > 0
        GROUP BY resource HAVING {count_people(log)} >= {floor}"""
    return engine.arrow(f"FROM {engine.gathered(popular)}")["resource"]
