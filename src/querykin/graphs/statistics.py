"""The sizes and the shape of the graphs, as `info` reports them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr
from querykin.graphs.structures import ClickGraph, Logsonomy


def sizes(graph: ClickGraph | None, logsonomy: Logsonomy | None) -> dict[str, int | None]:
    """Returns the counts by name. One is None if its level was not mined, or is `users` in a log without."""
    counts: dict[str, int | None] = dict.fromkeys(
        ("queries", "resources", "edges", "offered_queries", "unclicked_searches", "terms", "offered_terms")
    )
    counts |= {"users": None, "triples": None}
    if logsonomy:
        counts |= {
            "resources": logsonomy.posts.resource_count,
            "terms": logsonomy.posts.term_count,
            "offered_terms": int(logsonomy.terms.offered.sum()),
            "users": logsonomy.posts.user_count if logsonomy.has_users else None,
            "triples": len(logsonomy.posts.terms),
        }
    if graph:
        linked = graph.clicks.degrees() > 0
        counts |= {
            "queries": int(linked.sum()),
            "resources": graph.clicks.width,
            "edges": len(graph.clicks.indices),
            "offered_queries": int((graph.queries.offered & linked).sum()),
            "unclicked_searches": int(graph.unclicked.sum()),
        }
    return counts


def shape(clicks: Csr) -> dict[str, list[list[int]]]:
    """Returns both degree distributions and the component sizes in nodes, as [value, how many] pairs."""
    from scipy.sparse.csgraph import connected_components

    nodes = clicks.height + clicks.width
    indptr = np.r_[clicks.indptr, np.full(clicks.width, clicks.indptr[-1])]
    one_way = Csr(indptr, clicks.indices + np.int32(clicks.height), clicks.values, nodes)
    members = np.bincount(connected_components(one_way.scipy(), directed=False)[1])
    return {
        "query_degrees": _histogram(clicks.degrees()),
        "resource_degrees": _histogram(np.bincount(clicks.indices)),
        "component_sizes": _histogram(members[members > 1]),
    }


def _histogram(values: NDArray[np.integer[Any]]) -> list[list[int]]:
    counts = np.bincount(values)
    return [[int(value), int(counts[value])] for value in np.flatnonzero(counts) if value]
