"""`mine`: logs, then graphs, then measures, then the model."""

import os
from dataclasses import dataclass
from typing import Any

from querykin import __version__
from querykin.api.model import Model
from querykin.api.plan import Plan
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.graphs import statistics
from querykin.graphs.clickgraph import Filtering, build_click_graph
from querykin.graphs.logsonomy import build_logsonomy
from querykin.graphs.structures import ClickGraph, Logsonomy
from querykin.logs.engine import open_engine
from querykin.logs.log import Log
from querykin.logs.reading import read_log
from querykin.measures.measurer import Measurer
from querykin.model.draft import drafting


@dataclass
class Graphs:
    log: Log
    clicks: ClickGraph | None = None
    filtering: Filtering | None = None
    logsonomy: Logsonomy | None = None


def mine(
    logs: Any, output: str | os.PathLike[str] | None = None, *, quiet: bool = False, **options: Any
) -> Model:
    """Learn from one or more logs: files, folders, globs, or pandas, polars or Arrow tables.

    The model is written to the folder `output`, or else kept in memory. `options` are the fields of
    `Settings`. Progress and warnings go to standard error unless `quiet`.
    """
    sources = list(logs) if isinstance(logs, list | tuple) else [logs]
    settings, progress = Settings.from_options(**options), Progress(quiet)
    plan, workers = Plan.of(settings), Workers(settings.threads, progress)
    with drafting(output) as draft:
        graphs = build_graphs(sources, settings, plan, progress)
        measurer = Measurer(graphs.clicks, graphs.logsonomy, None, settings, workers)
        methods, skipped = plan.feasible(measurer, progress)
        pair_counts = {}
        for method in methods:
            with progress.stage(method):
                lists = measurer.lists(method)
            with progress.stage("write"):
                draft.add(f"lists.{method}", lists)
            pair_counts[method] = len(lists.targets)
            del lists
        with progress.stage("statistics"):
            facts = workers.run(lambda: _describe(graphs, settings))
        with progress.stage("write"):
            draft.add("graph", graphs.clicks)
            draft.add("logsonomy", graphs.logsonomy)
        _warn_of_floor(graphs, settings, pair_counts, progress)
        facts |= {
            "methods": methods,
            "skipped": skipped,
            "pairs": pair_counts,
            "sources": [os.fspath(s) if isinstance(s, str | os.PathLike) else "LOG" for s in sources],
            "notes": progress.notes,
            "seconds": progress.seconds,
        }
        return Model(draft.finish(facts))


def build_graphs(sources: list[Any], settings: Settings, plan: Plan, progress: Progress) -> Graphs:
    """Only the levels that the plan's methods work on."""
    with open_engine(settings.threads) as engine:
        with progress.stage("read"):
            graphs = Graphs(read_log(engine, sources, settings, progress))
        if "queries" in plan.levels:
            with progress.stage("graph"):
                graphs.clicks, graphs.filtering = build_click_graph(engine, graphs.log, settings)
        if "terms" in plan.levels:
            with progress.stage("logsonomy"):
                graphs.logsonomy = build_logsonomy(engine, graphs.log, settings)
    return graphs


def _describe(graphs: Graphs, settings: Settings) -> dict[str, Any]:
    log, filtering = graphs.log, graphs.filtering
    return {
        **statistics.sizes(graphs.clicks, graphs.logsonomy),
        "rows": log.rows,
        "dropped": log.dropped | (filtering.dropped if filtering else {}),
        "before_filters": filtering.before if filtering else None,
        **(statistics.shape(graphs.clicks.clicks) if graphs.clicks else {}),
        "tagging": log.tagging,
        "roles": sorted(log.roles),
        "privacy_floor": settings.privacy_floor(log.tagging),
        "inputs": log.inputs,
        "settings": settings.as_dict(),
        "querykin_version": __version__,
    }


def _warn_of_floor(
    graphs: Graphs, settings: Settings, pair_counts: dict[str, int], progress: Progress
) -> None:
    floor = settings.privacy_floor(graphs.log.tagging)
    if settings.preset and floor == 1:
        progress.note(
            f"--preset {settings.preset} counts as its paper does and turns the privacy floor off: "
            "results can show what a single person typed. --min-users 3 turns it on."
        )
    if empty := [method for method, count in pair_counts.items() if not count]:
        cause = "nothing in the log links two of them"
        if floor > 1:
            cause = (
                f"nothing is linked to one that passes the privacy floor of {floor} users. "
                "Mine a longer log, or lower the floor with --min-users"
            )
        progress.note(f"No pairs of queries or terms were found by {', '.join(empty)}: {cause}.")
