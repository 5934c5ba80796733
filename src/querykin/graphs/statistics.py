"""The sizes of the graphs: as estimated before they are built, and as `info` reports them afterwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr
from querykin.core.settings import Level
from querykin.graphs.structures import ClickGraph, Logsonomy
from querykin.logs.engine import Engine
from querykin.logs.reader import Log


def sizes(graph: ClickGraph | None, logsonomy: Logsonomy | None) -> dict[str, int | None]:
    """A count is None if its level was not mined, and `users` also if the log has none."""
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
    """Both degree distributions and the component sizes in nodes, each as [value, how many] pairs."""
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


_BYTES_A_WORD = 12
"""Of a query and its resource together."""
_TEXT = "sum(bit_length(query) + bit_length(coalesce(resource, ''))) / 8"


@dataclass(frozen=True)
class Extent:
    queries: int = 0
    """An estimate."""
    edges: int = 0
    pairs: int = 0
    """The rows that the click graph is made from: its edges, and what else was typed."""
    pair_text: int = 0
    clicks: int = 0
    """The rows that the logsonomy is made from."""
    click_text: int = 0
    words: int = 0

    def __str__(self) -> str:
        sizes = {"queries": self.queries, "uses of a term": self.words}
        return " and ".join(
            f"some {float(f'{count:.2g}'):,.0f} {what}" for what, count in sizes.items() if count
        )


def generous_extent(log: Log, levels: set[Level], text: int = 0) -> Extent:
    """If no row of the log were dropped or repeated, and each few bytes of its `text` were a word."""
    words = log.rows if log.tagging else max(log.rows, text // _BYTES_A_WORD)
    of_pairs = [log.rows, log.rows, log.rows, text] if "queries" in levels else [0] * 4
    return Extent(*of_pairs, *([log.rows, text, words] if "terms" in levels else []))


def text_bytes(engine: Engine) -> int:
    return int(engine.ask(f"SELECT {_TEXT} FROM events")[0][0])


def measured_extent(engine: Engine, log: Log, pairs: str | None, clicks: str | None) -> Extent:
    """From the tables that the two graphs will be made of."""

    def totals(table: str | None, *columns: str) -> list[int]:
        row = engine.ask(f"SELECT {', '.join(columns)} FROM {table}")[0] if table else [0] * len(columns)
        return list(map(int, row))

    queries = "least(approx_count_distinct(query), count(*))"
    words = "1" if log.tagging else "1 + length(query) - length(replace(query, ' ', ''))"
    return Extent(
        *totals(pairs, queries, "count(resource)", "count(*)", _TEXT),
        *totals(clicks, "count(*)", _TEXT, f"sum({words})"),
    )
