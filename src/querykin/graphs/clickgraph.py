"""The click graph: queries joined to the results that people clicked, behind Liu's filters."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Csr, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.graphs.columns import fetch_columns
from querykin.graphs.numbering import Numbered, paired, run_starts, side_by_side
from querykin.graphs.privacy import looks_personal, vocabulary_from
from querykin.graphs.structures import ClickGraph, Vocabulary
from querykin.graphs.textsort import number_texts
from querykin.logs.engine import Engine
from querykin.logs.log import Log

_MERGED = {
    "position": "min(position)",
    "impressions": "CAST(sum(impressions) AS BIGINT)",
    "query_impressions": "max(query_impressions)",
    "resource_impressions": "max(resource_impressions)",
}


@dataclass(frozen=True)
class Filtering:
    before: dict[str, int]
    """Queries, resources and edges before the filters."""
    dropped: dict[str, int]
    """Reason to rows of the log."""


def build_click_graph(engine: Engine, log: Log, settings: Settings) -> tuple[ClickGraph, Filtering]:
    """Also leaves the table `query_ids(query, id)` in the engine."""
    filters = _filters(log, settings)
    # Adding up rows never makes a pair worse, so where no row fails a filter there is nothing to tally.
    failing = " OR ".join([*filters.values(), "resource IS NULL"])
    is_filtered = bool(engine.rows(f"SELECT 1 FROM events WHERE {failing} LIMIT 1"))
    is_filtered |= _once_per_user(log, settings) and settings.min_clicks > 1
    kind = "TABLE" if is_filtered else "VIEW"
    engine.run(f"CREATE {kind} pairs AS {_pairs(engine, log, settings, filters if is_filtered else {})}")
    filtering = _tally(engine, log, list(filters)) if is_filtered else None
    numbers = fetch_columns(engine, _rows(log, settings, is_filtered))
    engine.run(f"DROP {kind} pairs")
    jobs = (partial(number_texts, numbers.pop(name)) for name in ("resource", "query"))
    resources, queries = (Numbered(*result) for result in side_by_side(jobs, engine.threads))
    (clicks, rates), (vocabulary, unclicked) = side_by_side(
        [partial(_edges, queries, resources, numbers), partial(_queries, queries, numbers, log, settings)],
        engine.threads,
    )
    ids = pa.array(np.arange(clicks.height, dtype=np.int32))
    engine.connection.register("query_ids", pa.table({"query": queries.texts.arrow(), "id": ids}))
    sizes = {"queries": clicks.height, "resources": clicks.width, "edges": len(clicks.indices)}
    return ClickGraph(vocabulary, resources.texts, clicks, unclicked, rates), filtering or Filtering(
        sizes, {}
    )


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


def _pairs(engine: Engine, log: Log, settings: Settings, filters: dict[str, str]) -> str:
    """One row per query and resource; `fault` is the number of the first filter that it fails."""
    shown = [f"nullif({role}, 0)" for role in ("impressions", "query_impressions") if role in log.roles]
    # Not `least`, which would skip a NULL and give 1 where the impressions are unknown.
    ratio = f"clicks / coalesce({', '.join(shown)})"
    rate = f", CAST(CASE WHEN {ratio} > 1 THEN 1 ELSE {ratio} END AS FLOAT) AS rate" if shown else ""
    faults = " ".join(f"WHEN {sql} THEN {n}" for n, sql in enumerate(filters.values()))
    fault = f", row_count, CASE {faults} END AS fault" if filters else ""
    return f"""SELECT query, resource, clicks {rate} {fault} FROM ({_merged(engine, log, settings)})"""


def _merged(engine: Engine, log: Log, settings: Settings) -> str:
    once = "count(DISTINCT CASE WHEN clicks > 0 THEN user_id END)"
    clicks = once if _once_per_user(log, settings) else "sum(clicks)"
    roles = [role for role in _MERGED if role in log.roles]
    merged = f"""SELECT query, resource, CAST({clicks} AS BIGINT) AS clicks, count(*) AS row_count
        {"".join(f", {_MERGED[role]} AS {role}" for role in roles)} FROM events"""
    if "user" in log.roles or "clicks" not in log.roles:
        return f"{merged} GROUP BY query, resource"
    # In a log of totals few pairs repeat. Hashes find those, and the other rows need no grouping.
    single = f"SELECT {', '.join(['query, resource, clicks, 1', *roles])} FROM events"
    hashes = fetch_columns(engine, "SELECT hash(query, resource) AS key FROM events")["key"]
    hashes.sort()
    engine.connection.register("repeats", pa.table({"key": hashes[~run_starts(hashes)]}))
    repeats = "hash(query, resource) IN (SELECT key FROM repeats)"
    return f"{merged} WHERE {repeats} GROUP BY query, resource UNION ALL {single} WHERE NOT {repeats}"


def _tally(engine: Engine, log: Log, reasons: list[str]) -> Filtering:
    faults = engine.rows("""SELECT fault, sum(row_count) FROM pairs WHERE resource IS NOT NULL
        GROUP BY fault ORDER BY fault""")
    dropped = {reasons[fault]: rows for fault, rows in faults if fault is not None}
    if len(dropped) == len(faults):
        causes = "; ".join(f"{reason} ({rows:,} rows)" for reason, rows in dropped.items())
        raise QuerykinError(f"Nothing is left to mine in {', '.join(log.inputs)}: {causes}.")
    before = engine.row("SELECT count(DISTINCT query), count(DISTINCT resource), count(resource) FROM pairs")
    return Filtering(dict(zip(("queries", "resources", "edges"), before, strict=True)), dropped)


def _rows(log: Log, settings: Settings, is_filtered: bool) -> str:
    """The pairs that the graph needs. One that is no edge tells only of its query, and has no resource."""
    columns = ["query", "clicks", f"{looks_personal('query')} AS personal"]
    columns += ["rate"] * bool(log.roles & {"impressions", "query_impressions"})
    source, condition = "pairs", "true"
    if "user" in log.roles:
        columns.append("CAST(coalesce(users, 1) AS INTEGER) AS users")
        source += """ LEFT JOIN (
            SELECT query, count(DISTINCT user_id) AS users FROM events GROUP BY query HAVING users > 1
        ) AS typists USING (query)"""
    if not is_filtered:
        return f"SELECT resource, {', '.join(columns)} FROM {source}"
    columns.append("CASE WHEN resource IS NULL THEN row_count ELSE 0 END AS unclicked")
    columns.append("fault IS NULL AND resource IS NOT NULL AS kept")
    if settings.counts_as_paper:
        condition = "query IN (SELECT query FROM pairs WHERE fault IS NULL AND resource IS NOT NULL)"
    return f"""SELECT CASE WHEN fault IS NULL THEN resource END AS resource, {", ".join(columns)}
        FROM {source} WHERE {condition}"""


def _edges(queries: Numbered, resources: Numbered, numbers: dict[str, Any]) -> tuple[Any, Any]:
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
) -> tuple[Vocabulary, Any]:
    count = len(queries.texts)

    def total(values: Any) -> Any:
        return np.bincount(queries.ids, values, count).astype(np.int64)

    frequency = clicks = total(numbers["clicks"])
    unclicked = np.zeros(count, np.int64)
    if "kept" in numbers:
        frequency, unclicked = total(numbers["clicks"] * numbers["kept"]), total(numbers["unclicked"])
    users, personal = np.maximum(clicks, 1), np.zeros(count, np.bool_)
    if "users" in numbers:
        users[queries.ids] = numbers["users"]
    personal[queries.ids[numbers["personal"]]] = True
    floor = settings.privacy_floor(log.tagging)
    return vocabulary_from(queries.texts, frequency, users, personal, floor), unclicked
