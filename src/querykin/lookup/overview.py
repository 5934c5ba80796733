"""The log at a glance, with nothing in it that is under the privacy floor."""

from itertools import pairwise
from typing import Any

import numpy as np

from querykin.core.grouping import top_k
from querykin.core.settings import Level
from querykin.graphs.structures import Trends
from querykin.model.store import Store

# Notes and settings are left out: they can quote rows of the log.
_PUBLIC_FACTS = (
    *("rows", "queries", "resources", "edges", "terms", "users", "triples", "unclicked_searches"),
    *("offered_queries", "offered_terms", "privacy_floor", "dropped", "pairs"),
    *("query_degrees", "resource_degrees", "component_sizes"),
)
_LEVELS: tuple[Level, ...] = ("queries", "terms")
_LISTED = 25
_BAND_ENDS = (10, 100, 1000, 10_000)


def overview(store: Store) -> dict[str, Any]:
    """Return the log's sizes and traffic, and its busiest, rising and often unclicked queries."""
    found: dict[str, Any] = {name: store.facts.get(name) for name in _PUBLIC_FACTS}
    found["busiest"] = {}
    for level in filter(store.methods, _LEVELS):
        items = store.vocabulary(level)
        busiest = top_k(items.frequency * items.offered, _LISTED)
        found["busiest"][level] = [items.texts[item] for item in busiest.tolist()]
    return found | {"unclicked": often_unclicked(store), "traffic": _traffic(store), "rising": _rising(store)}


def often_unclicked(store: Store) -> list[dict[str, Any]] | None:
    """Return the busiest queries that get no click at least one time in three, or None without a graph."""
    if not (graph := store.graph):
        return None
    items = graph.queries
    failures = np.where(2 * graph.unclicked >= items.frequency, graph.unclicked, 0)
    return [
        {
            "query": items.texts[item],
            "searches": int(graph.unclicked[item]),
            "clicks": int(items.frequency[item]),
        }
        for item in top_k(failures * items.offered, _LISTED).tolist()
    ]


def _traffic(store: Store) -> dict[str, Any] | None:
    """Return how the clicks and the searches without one are spread from the busiest query to the rarest."""
    if not (graph := store.graph):
        return None
    volumes = graph.queries.frequency + graph.unclicked
    running = np.r_[0, np.cumsum(np.sort(volumes[volumes > 0])[::-1])]
    queries, total = len(running) - 1, int(running[-1])
    ends = [0, *(end for end in _BAND_ENDS if end < queries), queries]
    return {
        "total": total,
        "unclicked": int(graph.unclicked.sum()),
        "once": int(np.count_nonzero(volumes == 1)),
        "once_per_person": "user" in store.facts.get("roles", ()) and not store.settings.counts_as_paper,
        "bands": [
            {"first": start + 1, "last": end, "share": round(int(running[end] - running[start]) / total, 5)}
            for start, end in pairwise(ends)
        ],
    }


def _rising(store: Store) -> dict[str, Any] | None:
    if not (store.graph and (trends := store.part("trends", Trends))):
        return None
    texts = store.graph.queries.texts
    rows = zip(trends.queries.tolist(), trends.recent.tolist(), trends.usual.tolist(), strict=True)
    return {
        "last_day": trends.last_day,
        "earlier_days": trends.earlier_days,
        "queries": [{"query": texts[item], "recent": recent, "usual": usual} for item, recent, usual in rows],
    }
