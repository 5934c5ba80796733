"""The click graph: queries joined to the results that people clicked, behind Liu's filters."""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Csr, Texts, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.graphs.privacy import looks_personal, vocabulary_of
from querykin.graphs.structures import ClickGraph
from querykin.logs.engine import Engine
from querykin.logs.log import Log

_MERGED = {
    "position": "min(position)",
    "impressions": "sum(impressions)",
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
    _merge_pairs(engine, log, settings)
    filtering = _number_nodes(engine, log, settings)
    queries = engine.arrow(
        f"""SELECT query AS text, frequency, users, unclicked, {looks_personal("query")} AS personal
        FROM query_ids ORDER BY id"""
    )
    resources = Texts.of(engine.arrow("SELECT resource FROM resource_ids ORDER BY id")["resource"])
    edges = engine.arrays(
        """SELECT q.id AS query, r.id AS resource, CAST(clicks AS FLOAT) AS clicks,
            CAST(rate AS FLOAT) AS rate
        FROM pairs JOIN query_ids q USING (query) JOIN resource_ids r USING (resource)
        WHERE kept ORDER BY 1, 2"""
    )
    engine.run("DROP TABLE pairs; DROP TABLE resource_ids")
    if not len(edges["query"]):
        causes = "; ".join(f"{reason} ({rows:,} rows)" for reason, rows in filtering.dropped.items())
        raise QuerykinError(
            f"Nothing is left to mine in {', '.join(log.inputs)}: {causes or 'no search got a click'}."
        )
    indptr = offsets_of(np.bincount(edges["query"], minlength=len(queries)))
    graph = ClickGraph(
        vocabulary_of(queries, settings.privacy_floor(log.tagging)),
        resources,
        Csr(indptr, edges["resource"], edges["clicks"], len(resources)),
        np.array(queries["unclicked"], np.int64),
        None if np.ma.is_masked(edges["rate"]) else np.asarray(edges["rate"]),
    )
    return graph, filtering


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


def _merge_pairs(engine: Engine, log: Log, settings: Settings) -> None:
    """One row per query and resource; `fault` is the number of the first filter that it fails."""
    once_per_user = "user" in log.roles and not settings.counts_as_paper
    clicks = "count(DISTINCT CASE WHEN clicks > 0 THEN user_id END)" if once_per_user else "sum(clicks)"
    merged = "".join(f", {sql} AS {role}" for role, sql in _MERGED.items() if role in log.roles)
    shown = [f"nullif({role}, 0)" for role in ("impressions", "query_impressions") if role in log.roles]
    rate = f"least(1, clicks / coalesce({', '.join(shown)}))" if shown else "NULL"
    faults = " ".join(f"WHEN {sql} THEN {n}" for n, sql in enumerate(_filters(log, settings).values()))
    engine.run(
        f"""CREATE TABLE pairs AS
        SELECT query, resource, clicks, row_count, {rate} AS rate,
            CASE {faults} END AS fault, fault IS NULL AND resource IS NOT NULL AS kept
        FROM (
            SELECT query, resource, CAST({clicks} AS BIGINT) AS clicks, count(*) AS row_count {merged}
            FROM events GROUP BY query, resource
        )"""
    )


def _number_nodes(engine: Engine, log: Log, settings: Settings) -> Filtering:
    users, typists = "greatest(clicks, 1)", ""
    if "user" in log.roles:
        users = "users"
        typists = (
            "JOIN (SELECT query, count(DISTINCT user_id) AS users FROM events GROUP BY query) USING (query)"
        )
    engine.run(
        f"""CREATE TABLE query_totals AS
        SELECT query, CAST(sum(clicks) AS BIGINT) AS clicks,
            CAST(sum(CASE WHEN kept THEN clicks ELSE 0 END) AS BIGINT) AS frequency,
            CAST(sum(CASE WHEN resource IS NULL THEN row_count ELSE 0 END) AS BIGINT) AS unclicked
        FROM pairs GROUP BY query;

        CREATE TABLE query_ids AS
        SELECT query, CAST(row_number() OVER (ORDER BY query) - 1 AS INTEGER) AS id,
            frequency, unclicked, {users} AS users
        FROM query_totals {typists} {"WHERE frequency > 0" if settings.counts_as_paper else ""};

        CREATE TABLE resource_totals AS
        SELECT resource, bool_or(kept) AS kept FROM pairs WHERE resource IS NOT NULL GROUP BY resource;

        CREATE TABLE resource_ids AS
        SELECT resource, CAST(row_number() OVER (ORDER BY resource) - 1 AS INTEGER) AS id
        FROM resource_totals WHERE kept"""
    )
    before = engine.row(
        """SELECT (SELECT count(*) FROM query_totals), (SELECT count(*) FROM resource_totals),
            (SELECT count(resource) FROM pairs)"""
    )
    engine.run("DROP TABLE query_totals; DROP TABLE resource_totals")
    faults = engine.arrays(
        """SELECT fault, CAST(sum(row_count) AS BIGINT) AS row_count FROM pairs
        WHERE fault IS NOT NULL AND resource IS NOT NULL GROUP BY fault ORDER BY fault"""
    )
    reasons = list(_filters(log, settings))
    return Filtering(
        dict(zip(("queries", "resources", "edges"), before, strict=True)),
        {reasons[n]: int(rows) for n, rows in zip(faults["fault"], faults["row_count"], strict=True)},
    )
