"""From a solver's y to FolkRank's top k: score(t, s) = scale · (degree(s) · y_t(s) - baseline(s))."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Doubles, Floats, Ids, Longs
from querykin.core.jit import jit
from querykin.measures.job import Job
from querykin.measures.terms.folkrank.graph import components_of
from querykin.measures.terms.folkrank.pagerank import baseline_visits
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.topk import EMPTY, empty_keys, keep_best, key_of, score_of, tie_rank_of


class TermNodes(NamedTuple):
    """What turns y into lists. Arrays are indexed by term node, that is, by falling frequency."""

    degrees: Doubles
    baseline: Doubles
    """The visits from a uniformly random start."""
    components: Ids
    volumes: Doubles
    """The summed degrees of the terms in the node's component."""
    offered: Bools
    tie_rank: Ids
    by_tie_rank: Longs
    scale: float
    """(1 - damping) · terms / (nodes + terms), which turns a difference of visits into a score."""
    damping: float
    top: int

    @classmethod
    def of(cls, matrices: TermMatrices, job: Job, scale: float) -> "TermNodes":
        order, cut = matrices.by_frequency, job.cut
        degrees, components = (
            np.maximum(2.0 * matrices.frequency[order], 1),
            components_of(matrices.posts)[order],
        )
        return cls(
            degrees,
            baseline_visits(matrices, job.damping)[order],
            components,
            np.asarray(np.bincount(components, degrees)[components], np.float64),
            cut.offered[order],
            cut.tie_rank[order],
            np.argsort(cut.tie_rank[order]),
            scale,
            job.damping,
            min(cut.top, len(order)),
        )


def top_k_of(values: Floats, sources: Longs, terms: TermNodes) -> tuple[Longs, Longs, Doubles, Bools]:
    """The lists of `sources`, from their y in the columns of `values`.

    Returns four arrays of sources by places: the keys, their nodes, their scores, and whether the place is
    filled.
    """
    keys = empty_keys(len(sources), terms.top)
    targets, scores = np.zeros_like(keys), np.zeros(keys.shape)
    _select(values, sources, terms, keys, targets, scores)
    return keys, targets, scores, keys != EMPTY


@jit
def _select(
    values: Floats,
    sources: Longs,
    terms: TermNodes,
    keys: Longs,
    targets: Longs,
    scores: Doubles,
) -> None:
    """Fill each source's keys from its component's offered terms, and decode them as nodes and scores."""
    columns, top = keys.shape
    thresholds, row = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for column in range(columns):
        thresholds[column] = -np.inf
    for term in range(len(values)):
        if not terms.offered[term]:
            continue
        degree, baseline, any_enters = terms.degrees[term], terms.baseline[term], False
        for column in range(columns):
            row[column] = terms.scale * (degree * values[term, column] - baseline)
            any_enters |= row[column] >= thresholds[column]
        for column in range(columns * any_enters):
            source = sources[column]
            if (
                row[column] >= thresholds[column]
                and term != source
                and terms.components[term] == terms.components[source]
            ):
                keep_best(keys, column, key_of(row[column], terms.tie_rank[term]))
                thresholds[column] = score_of(keys[column, top - 1])
    for column in range(columns):
        for place in range(top):
            if keys[column, place] != EMPTY:
                targets[column, place] = terms.by_tie_rank[tie_rank_of(keys[column, place])]
                scores[column, place] = score_of(keys[column, place])
