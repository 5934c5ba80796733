"""The stages of `mine` that run in the SQL engine: from the logs to the two graphs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.api.run import Run
from querykin.graphs.click_graph import build_click_graph
from querykin.graphs.extent import generous_extent, measured_extent, text_bytes
from querykin.graphs.logsonomy import ShardedLogsonomy, clicks_of, shard_logsonomy
from querykin.graphs.pairs import Filtering, count_pairs
from querykin.graphs.privacy import resources_above_floor
from querykin.graphs.recency import Days, click_weight, searches_by_day
from querykin.graphs.reformulations import read_reformulations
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


@dataclass(frozen=True)
class _Inputs:
    """What the graphs are built from."""

    pairs: str
    """The name of the table or view of counted pairs."""
    clicks: str
    """Common SQL for the rows of `clicks_of`."""
    sharded: ShardedLogsonomy | None = None
    """The logsonomy, if a cluster has already made it of those rows."""


def build_graphs(sources: list[Any], run: Run) -> Graphs:
    """Reads the logs, and builds the graphs that the plan's methods work on."""
    levels, settings, stage = run.plan.levels, run.settings, run.stage
    with run.reading(sources) as (engine, log):
        graphs, inputs = Graphs(log), _Inputs("pairs", clicks_of(log))
        days: Days = []
        if "queries" in levels:
            with stage("graph"):
                if run.plan.reads_text or not settings.counts_as_paper:
                    days = searches_by_day(engine, log)
                weight = None if settings.counts_as_paper else click_weight(log, days)
                graphs.filtering = count_pairs(engine, log, settings, weight)
        if not (engine.is_local and _surely_fits(engine, log, run)):
            with stage("count"):
                inputs = _admitted(engine, log, run, inputs)
        if "queries" in levels:
            graphs.clicks, graphs.trends = _click_graph(engine, log, run, inputs.pairs, days)
        if "terms" in levels:
            with stage("logsonomy"):
                sharded = inputs.sharded or shard_logsonomy(engine, log, settings, inputs.clicks)
                graphs.logsonomy = sharded.gather(engine)
        if (floor := settings.privacy_floor(log.tagging)) > 1:
            with stage("graph" if graphs.clicks else "logsonomy"):
                popular = resources_above_floor(engine, log, floor)
                graphs.clicks = graphs.clicks and _offering(graphs.clicks, popular)
                graphs.logsonomy = graphs.logsonomy and _offering(graphs.logsonomy, popular)
    return graphs


def _click_graph(
    engine: Engine, log: Log, run: Run, pairs: str, days: Days
) -> tuple[ClickGraph, Trends | None]:
    """Builds the click graph, with as much of what times tell as the plan needs."""
    settings, trends = run.settings, None
    with run.stage("graph"):
        graph = build_click_graph(engine, log, settings, pairs)
        if run.plan.reads_text:
            trends = read_trends(engine, log, graph.queries, settings.privacy_floor(log.tagging), days)
    if run.plan.needs("reformulations"):
        with run.stage("visits"):
            graph = replace(
                graph, reformulations=read_reformulations(engine, log, graph.queries.texts, pairs)
            )
    return graph, trends


def _offering(graph: Graph, resources: pa.ChunkedArray) -> Graph:
    """Returns the graph with these resources marked as above the privacy floor."""
    return replace(graph, offered_resources=np.array(pc.is_in(graph.resources.arrow(), resources)))


def _surely_fits(engine: Engine, log: Log, run: Run) -> bool:
    """Whether the graphs would fit in memory even if no row were dropped or merged."""
    by_rows = run.budget.is_ample(generous_extent(log, run.plan.levels))
    return by_rows and run.budget.is_ample(generous_extent(log, run.plan.levels, text_bytes(engine)))


def _admitted(engine: Engine, log: Log, run: Run, inputs: _Inputs) -> _Inputs:
    """Stores what each graph is made of, and sees that it fits before any of it leaves the engine."""
    levels, pairs, clicks = run.plan.levels, None, None
    if "queries" in levels:
        engine.store(pairs := "graph_rows", f"SELECT * FROM {inputs.pairs}")
        inputs = replace(inputs, pairs=pairs)
    if "terms" in levels and engine.is_local:
        engine.store(clicks := "term_rows", clicks_of(log, merged=True))
        inputs = replace(inputs, clicks=f"SELECT * FROM {clicks}")
    extent = measured_extent(engine, log, pairs, clicks)
    if "terms" in levels and not engine.is_local:
        # Where a query stands in for the user, all its clicks go to one shard, so repeats are merged first.
        sharded = shard_logsonomy(engine, log, run.settings, clicks_of(log, merged=not log.all_named))
        inputs, extent = replace(inputs, sharded=sharded), sharded.add_to(engine, extent)
    engine.hold_to(run.budget.admit(extent))
    return inputs
