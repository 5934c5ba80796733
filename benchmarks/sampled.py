"""Random queries of the largest component: their true lists, and how close the timed ones come."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, connected_components

from benchmarks.single_source import BATCH, Steps, solve, step_factors
from querykin.core.arrays import Csr, Lists, ranges
from querykin.core.workers import Workers, spans
from querykin.measures.job import QueryLinks


class Sample(NamedTuple):
    queries: np.ndarray
    """The component's, breadth first, so that neighbours lie close in memory."""
    resources: np.ndarray
    places: np.ndarray
    """Of the sampled ones among `queries`."""

    @property
    def sources(self) -> np.ndarray:
        return self.queries[self.places]


def sample_of(clicks: Csr, count: int) -> Sample:
    graph = sp.block_array([[None, clicks.scipy()], [clicks.scipy().T, None]], format="csr")
    labels = connected_components(graph, connection="strong")[1]
    nodes = breadth_first_order(graph, np.argmax(labels == np.bincount(labels).argmax()), True, False)
    queries, resources = nodes[nodes < clicks.height], nodes[nodes >= clicks.height] - clicks.height
    return Sample(queries, resources, np.random.default_rng(1).permutation(len(queries))[:count].copy())


def rows_of(lists: Lists, rows: np.ndarray) -> Lists:
    offsets, places = ranges(lists.offsets[rows], lists.offsets[rows + 1] - lists.offsets[rows])
    return Lists(offsets, lists.targets[places], lists.scores[places])


class Reference(NamedTuple):
    rows: Any
    """The sources' highest scores, among the offered queries and after any evidence."""
    unfiltered: np.ndarray
    """Each source's best score with any query, before entity evidence."""


def references(
    links: QueryLinks, offered: np.ndarray, methods: list[str], sample: Sample
) -> dict[str, Reference]:
    """The methods share the walk of the first."""
    (queries, resources, sources), height, method = sample, links.clicks.height, methods[0]
    matrix = links.clicks.scipy()[queries][:, resources].sorted_indices().astype(np.float64)
    marks = (links.entities.scipy()[queries] if "e-simrank" in methods else matrix).sign().astype(np.float32)
    steps = Steps([Csr.of(factor).scipy() for factor in step_factors(matrix, method)])
    del matrix
    shown, sizes, marked = offered[queries], np.diff(marks.indptr), marks.T.tocsr()

    def row(method: str, source: int, scores: np.ndarray) -> tuple[Any, float]:
        scores[source] = 0
        unfiltered = scores.max()
        if method == "e-simrank" and not sizes[source]:
            scores = scores * (sizes == 0)
        elif method in ("simrank++", "e-simrank"):
            shared = marks[[source]] @ marked
            ids, evidence = shared.indices, 1 - 0.5**shared.data
            if method == "e-simrank":
                evidence /= 1 - 0.5 ** sizes[ids].clip(sizes[source])
            weighed, scores = scores[ids] * evidence, np.zeros_like(scores)
            scores[ids] = weighed
            unfiltered = unfiltered if method == "e-simrank" else weighed.max()
        scores = scores * shown
        kept = np.flatnonzero(scores > scores.max() / 1000)
        kept = kept[scores[kept] >= np.sort(scores[kept])[-50:][:1].sum() / 2]
        parts = (scores[kept], queries[kept], [0, len(kept)])
        return sp.csr_array(parts, shape=(1, height)).sorted_indices(), unfiltered

    def batch(start: int, stop: int) -> list[list[tuple[Any, float]]]:
        scores, columns = solve(steps, method, sources[start:stop]), np.empty((BATCH, len(queries)), "f4")
        for low, high in spans(len(queries), 4096):  # a transpose in pieces stays in the cache
            columns[:, low:high] = scores[low:high].T
        return [
            [row(name, *pair) for name in methods] for pair in zip(sources[start:stop], columns, strict=False)
        ]

    found, solved = {}, list(chain(*Workers().map(batch, spans(len(sources), BATCH))))
    for at, name in enumerate(methods):
        rows, unfiltered = zip(*(each[at] for each in solved), strict=True)
        found[name] = Reference(sp.vstack(rows, format="csr"), np.array(unfiltered))
    return found


@dataclass(frozen=True)
class Accuracy:
    mean_error: float
    close_scores: float
    """The share of scores within 4%."""
    whole_lists: float
    """The share of lists that leave out nothing 4% above their last entry, or above 2% if they are short."""

    @property
    def met(self) -> bool:
        return self.mean_error <= 0.01 and self.close_scores >= 0.99 and self.whole_lists >= 0.99

    def __str__(self) -> str:
        return (
            f"mean error {self.mean_error:.2%}, {self.close_scores:.1%} of scores within 4%, "
            f"{self.whole_lists:.1%} of lists whole"
        )


def accuracy(lists: Lists, reference: Reference, top: int, unfiltered: bool = False) -> Accuracy:
    """Of the sampled rows. Errors are shares of the best score that a list could hold, or of any."""
    errors, whole, rows = [], [], reference.rows
    for at in range(rows.shape[0]):
        ids, truth = (part[rows.indptr[at] : rows.indptr[at + 1]] for part in (rows.indices, rows.data))
        if not len(ids):
            continue
        targets, scores = lists.targets[lists.span(at)], lists.scores[lists.span(at)]
        places = np.searchsorted(ids, targets) % len(ids)
        wanted = truth[places] * (ids[places] == targets)
        best = reference.unfiltered[at] if unfiltered else truth.max()
        errors.extend(np.abs(scores - wanted) / best)
        bar = wanted[-1] + 0.04 * best if len(targets) == top else 0.02 * best
        whole.append(truth[~np.isin(ids, targets)].max(initial=0) <= bar)
    return Accuracy(np.mean(errors), np.mean(np.array(errors) <= 0.04), np.mean(whole))
