"""The stages of `mine` that run in the SQL engine: from the logs to the two graphs."""

from dataclasses import dataclass, replace
from typing import Any

from querykin.api.plan import Plan
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.graphs.clickgraph import Filtering, build_click_graph
from querykin.graphs.logsonomy import build_logsonomy
from querykin.graphs.structures import ClickGraph, Logsonomy
from querykin.graphs.visits import read_retypes
from querykin.logs.engine import open_engine
from querykin.logs.log import Log
from querykin.logs.reading import read_log


@dataclass
class Graphs:
    log: Log
    clicks: ClickGraph | None = None
    filtering: Filtering | None = None
    logsonomy: Logsonomy | None = None


def build_graphs(sources: list[Any], settings: Settings, plan: Plan, progress: Progress) -> Graphs:
    """Only what the plan's methods work on."""
    with open_engine(settings.threads) as engine:
        with progress.stage("read"):
            graphs = Graphs(read_log(engine, sources, settings, progress))
        if "queries" in plan.levels:
            with progress.stage("graph"):
                graphs.clicks, graphs.filtering = build_click_graph(engine, graphs.log, settings)
        if graphs.clicks and plan.needs("retypes"):
            with progress.stage("visits"):
                retypes = read_retypes(engine, graphs.log, graphs.clicks.clicks.height)
                graphs.clicks = replace(graphs.clicks, retypes=retypes)
        if "terms" in plan.levels:
            with progress.stage("logsonomy"):
                graphs.logsonomy = build_logsonomy(engine, graphs.log, settings)
    return graphs
