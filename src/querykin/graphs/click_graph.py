"""Builds the click graph from the counted pairs of a query and a resource."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr, Floats, Longs, offsets_of
from querykin.core.settings import Settings
from querykin.graphs.numbering import Numbered, fetch_columns, paired, side_by_side
from querykin.graphs.privacy import people_from_clicks, personal_among, vocabulary_from
from querykin.graphs.recency import UNITS_A_CLICK
from querykin.graphs.string_sort import number_texts
from querykin.graphs.structures import ClickGraph, Vocabulary
from querykin.logs.engine import Engine
from querykin.logs.reader import Log


def build_click_graph(engine: Engine, log: Log, settings: Settings, pairs: str = "pairs") -> ClickGraph:
    """Builds the graph from the view that `count_pairs` defines, or from a table of its rows."""
    numbers = fetch_columns(engine, f"FROM {engine.gathered(f'SELECT * FROM {pairs}')}")
    jobs = (partial(number_texts, numbers.pop(name)) for name in ("resource", "query"))
    resources, queries = (Numbered(*result) for result in side_by_side(jobs, engine.threads))
    (clicks, rates, recent), (vocabulary, unclicked) = side_by_side(
        [partial(_edges, queries, resources, numbers), partial(_queries, queries, numbers, log, settings)],
        engine.threads,
    )
    return ClickGraph(vocabulary, resources.texts, clicks, unclicked, rates, recent_clicks=recent)


def _edges(
    queries: Numbered, resources: Numbered, numbers: dict[str, Any]
) -> tuple[Csr, Floats | None, Floats | None]:
    """Returns the matrix of clicks, each edge's click rate if all are known, and its recent clicks."""
    kept = numbers.get("kept", slice(None))
    sources = queries.ids[kept]
    order = np.argsort(paired(sources, resources.ids))
    indptr = offsets_of(np.bincount(sources, minlength=len(queries.texts)))
    weights = numbers["clicks"][kept].astype(np.float32)[order]
    rates = numbers["rate"][kept][order] if "rate" in numbers else None
    recent = numbers["recent"][kept][order] / np.float32(UNITS_A_CLICK) if "recent" in numbers else None
    clicks = Csr(indptr, resources.ids[order], weights, len(resources.texts))
    return clicks, None if rates is None or np.isnan(rates).any() else rates, recent


def _queries(
    queries: Numbered, numbers: dict[str, Any], log: Log, settings: Settings
) -> tuple[Vocabulary, Longs]:
    """Returns the queries, and each one's searches without a click."""
    count = len(queries.texts)

    def total(values: NDArray[np.int64]) -> Longs:
        return np.bincount(queries.ids, values, count).astype(np.int64)

    frequency = clicks = total(numbers["clicks"])
    unclicked = np.zeros(count, np.int64)
    if "kept" in numbers:
        frequency, unclicked = total(numbers["clicks"] * numbers["kept"]), total(numbers["unclicked"])
    users = people_from_clicks(clicks)
    if "users" in numbers:
        users[queries.ids] = numbers["users"]
    floor = settings.privacy_floor(log.tagging)
    return vocabulary_from(queries.texts, frequency, users, personal_among(queries.texts), floor), unclicked
