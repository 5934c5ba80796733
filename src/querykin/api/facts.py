"""What `mine` tells the user about a run, at once and later in `info`."""

from typing import Any

import numpy as np

from querykin import __version__
from querykin.api.graphs import Graphs
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.graphs import statistics
from querykin.measures.registry import method_named
from querykin.model.store import Store


def describe(graphs: Graphs, mined: Store, settings: Settings) -> dict[str, Any]:
    """Return the facts of a model: sizes, dropped rows and settings."""
    log, filtering = graphs.log, graphs.filtering
    sizes = statistics.sizes(graphs.clicks, graphs.logsonomy)
    unfiltered = {name: sizes[name] for name in ("queries", "resources", "edges")} if graphs.clicks else None
    return {
        **sizes,
        "pairs": {method: _offered_pairs(mined, method) for method in mined.facts["methods"]},
        "rows": log.rows,
        "dropped": log.dropped | (filtering.dropped if filtering else {}),
        "before_filters": filtering.before if filtering else unfiltered,
        **(statistics.shape(graphs.clicks.clicks) if graphs.clicks else {}),
        "tagging": log.tagging,
        "roles": sorted(log.roles),
        "privacy_floor": settings.privacy_floor(log.tagging),
        "inputs": log.inputs,
        "settings": settings.as_dict(),
        "querykin_version": __version__,
    }


def _offered_pairs(mined: Store, method: str) -> int:
    sources = mined.vocabulary(method_named(method).level, method).offered
    return int(np.diff(mined.lists(method).offsets).sum(where=sources))


def warn_of_rates(graphs: Graphs, progress: Progress) -> None:
    """Warn if the log has impressions, but too few for simrank++ to use."""
    if (
        graphs.clicks
        and graphs.clicks.rates is None
        and graphs.log.roles & {"impressions", "query_impressions"}
    ):
        progress.note(
            "Some pairs have no impressions, so simrank++ weighs all of them by their clicks alone."
        )


def warn_of_floor(
    graphs: Graphs, settings: Settings, pair_counts: dict[str, int], progress: Progress
) -> None:
    """Warn if the privacy floor is off, cannot count users, or leaves a method without pairs."""
    floor = settings.privacy_floor(graphs.log.tagging)
    if settings.preset and floor == 1:
        progress.note(
            f"--preset {settings.preset} counts as its paper does and turns the privacy floor off: "
            "results can show what a single person typed. --min-users 3 turns it on."
        )
    if floor > 1 and not graphs.log.all_named:
        progress.note(
            "Some or all rows name no user, so the privacy floor counts two visits as one person there. "
            "A column of users lets more queries pass it."
        )
    if empty := [method for method, count in pair_counts.items() if not count]:
        cause = "nothing in the log links two of them"
        if floor > 1:
            cause = (
                f"no two that are linked both pass the privacy floor of {floor} users. "
                "Mine a longer log, or lower the floor with --min-users"
            )
        progress.note(f"No pairs of queries or terms were found by {', '.join(empty)}: {cause}.")
