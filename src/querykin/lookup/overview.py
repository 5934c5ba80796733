"""The log at a glance, with nothing in it that is under the privacy floor."""

from typing import Any

import numpy as np

from querykin.core.arrays import Longs
from querykin.core.settings import Level
from querykin.graphs.structures import Vocabulary
from querykin.model.store import Store

# Notes and settings are left out: they can quote rows of the log.
_PUBLIC_FACTS = (
    *("rows", "queries", "resources", "edges", "terms", "users", "triples", "unclicked_searches"),
    *("offered_queries", "offered_terms", "privacy_floor", "dropped", "pairs"),
    *("query_degrees", "resource_degrees", "component_sizes"),
)
_LEVELS: tuple[Level, ...] = ("queries", "terms")
_LISTED = 25


def overview(store: Store) -> dict[str, Any]:
    """Returns the log's sizes, its busiest queries and terms, and the queries that often get no click."""
    found: dict[str, Any] = {name: store.facts.get(name) for name in _PUBLIC_FACTS}
    found["busiest"], found["unclicked"] = {}, None
    for level in filter(store.methods, _LEVELS):
        items = store.vocabulary(level)
        found["busiest"][level] = [items.texts[item] for item in _busiest(items, items.frequency)]
    if store.graph:
        items = store.graph.queries
        # Every busy query goes unclicked now and then: these do at least one time in three.
        failures = np.where(2 * store.graph.unclicked >= items.frequency, store.graph.unclicked, 0)
        found["unclicked"] = [
            {
                "query": items.texts[item],
                "searches": int(store.graph.unclicked[item]),
                "clicks": int(items.frequency[item]),
            }
            for item in _busiest(items, failures)
        ]
    return found


def _busiest(items: Vocabulary, counts: Longs) -> list[int]:
    candidates = np.flatnonzero(items.offered & (counts > 0))
    if len(candidates) > _LISTED:
        candidates = candidates[counts[candidates] >= np.partition(counts[candidates], -_LISTED)[-_LISTED]]
    return [int(item) for item in candidates[np.argsort(-counts[candidates], kind="stable")[:_LISTED]]]
