"""The stages of `mine` that run in the SQL engine: from the logs to the two graphs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.api.run import Run
from querykin.graphs.click_graph import (
    Filtering,
    build_click_graph,
    count_pairs,
    read_reformulations,
    resources_above_floor,
)
from querykin.graphs.logsonomy import build_logsonomy, clicks_of
from querykin.graphs.recency import read_recent_clicks
from querykin.graphs.statistics import generous_extent, measured_extent, text_bytes
from querykin.graphs.structures import ClickGraph, Graph, Logsonomy, Trends
from querykin.graphs.trends import read_trends
from querykin.logs.engine import Engine
from querykin.logs.reader import Log


@dataclass
class Graphs:
    """A log and what was built from it. A graph is None if no method needs it."""

    log: Log
    clicks: ClickGraph | None = None
    filtering: Filtering | None = None
    logsonomy: Logsonomy | None = None
    trends: Trends | None = None


def build_graphs(sources: list[Any], run: Run) -> Graphs:
    """Reads the logs, and builds the graphs that the plan's methods work on."""
    levels, settings, stage = run.plan.levels, run.settings, run.stage
    with run.reading(sources) as (engine, log):
        graphs, pairs, clicks = Graphs(log), None, None
        if "queries" in levels:
            with stage("graph"):
                graphs.filtering = count_pairs(engine, log, settings)
        if not (engine.is_local and _surely_fits(engine, log, run)):
            with stage("count"):
                pairs, clicks = _count_first(engine, log, run)
        if "queries" in levels:
            with stage("graph"):
                graphs.clicks = build_click_graph(engine, log, settings, pairs or "pairs")
                if not settings.counts_as_paper:
                    recent = read_recent_clicks(engine, log, graphs.clicks)
                    graphs.clicks = replace(graphs.clicks, recent_clicks=recent)
        if graphs.clicks and run.plan.needs("reformulations"):
            with stage("visits"):
                reformulations = read_reformulations(engine, log, graphs.clicks.queries.texts)
                graphs.clicks = replace(graphs.clicks, reformulations=reformulations)
        if graphs.clicks and run.plan.reads_text:
            with stage("graph"):
                floor = settings.privacy_floor(log.tagging)
                graphs.trends = read_trends(engine, log, graphs.clicks.queries, floor)
        if "terms" in levels:
            with stage("logsonomy"):
                graphs.logsonomy = build_logsonomy(engine, log, settings, clicks)
        if (floor := settings.privacy_floor(log.tagging)) > 1:
            with stage("graph" if graphs.clicks else "logsonomy"):
                popular = resources_above_floor(engine, log, floor)
                graphs.clicks = graphs.clicks and _offering(graphs.clicks, popular)
                graphs.logsonomy = graphs.logsonomy and _offering(graphs.logsonomy, popular)
    return graphs


def _offering(graph: Graph, resources: pa.ChunkedArray) -> Graph:
    """Returns the graph with these resources marked as above the privacy floor."""
    return replace(graph, offered_resources=np.array(pc.is_in(graph.resources.arrow(), resources)))


def _surely_fits(engine: Engine, log: Log, run: Run) -> bool:
    """Whether the graphs would fit in memory even if no row were dropped or merged."""
    by_rows = run.budget.is_ample(generous_extent(log, run.plan.levels))
    return by_rows and run.budget.is_ample(generous_extent(log, run.plan.levels, text_bytes(engine)))


def _count_first(engine: Engine, log: Log, run: Run) -> tuple[str | None, str | None]:
    """Store what each graph is made of, and see that it fits before any of it leaves the engine."""
    pairs = clicks = None
    if "queries" in run.plan.levels:
        engine.store(pairs := "graph_rows", "SELECT * FROM pairs")
    if "terms" in run.plan.levels:
        engine.store(clicks := "term_rows", clicks_of(log, merged=True))
    engine.hold_to(run.budget.admit(measured_extent(engine, log, pairs, clicks)))
    return pairs, clicks
