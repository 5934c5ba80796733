"""FolkRank's lists for a panel of terms as they stand after each sweep."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Doubles, Floats, Ids, Longs
from querykin.core.jit import jit
from querykin.measures.job import Job
from querykin.measures.terms.components import components_of
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.pagerank import visits_from_anywhere
from querykin.measures.terms.sweeps import Swept
from querykin.measures.topk import EMPTY, empty_keys, keep_best, key_of, score_of, tie_rank_of

_TIED = 1e-4
"""Scores that move by less than this share change places only through rounding."""


class Terms(NamedTuple):
    """Arrays are by node."""

    degrees: Doubles
    baseline: Doubles
    """The visits of a surfer who starts anywhere."""
    components: Ids
    volumes: Doubles
    """The summed degrees of the terms in the node's component."""
    offered: Bools
    tie_rank: Ids
    by_tie_rank: Longs
    boost: float
    """Turns visits into scores."""
    damping: float
    top: int

    @classmethod
    def of(cls, matrices: TermMatrices, job: Job, boost: float) -> "Terms":
        order, cut = matrices.by_frequency, job.cut
        degrees, components = (
            np.maximum(2.0 * matrices.frequency[order], 1),
            components_of(matrices.posts)[order],
        )
        return cls(
            degrees,
            visits_from_anywhere(matrices, job.damping)[order],
            components,
            np.asarray(np.bincount(components, degrees)[components], np.float64),
            cut.offered[order],
            cut.tie_rank[order],
            np.argsort(cut.tie_rank[order]),
            boost,
            job.damping,
            min(cut.top, len(order)),
        )


class Draft(NamedTuple):
    """Arrays are by lane."""

    keys: Longs
    values: Floats
    """Terms by lanes: visits per unit of degree."""
    changes: Doubles
    """The most that the last sweep moved a listed score, as a share of the list's largest."""
    newcomers: Doubles
    """The share of the places that it gave to other terms."""


def drafts(sweeps: Iterator[Swept], terms: Terms, sources: Longs) -> Iterator[Draft]:
    """What spreads evenly over a component is the slowest to settle, so it is added in closed form.

    Half of any node's edges lead to each of the other two kinds, which fixes how often a surfer visits
    terms in all. Whatever a lane lacks of that sum goes to its component's terms in proportion to degree.
    """
    lanes, members = np.arange(len(sources)), np.empty(0, np.int64)
    all_visits = 1 / (1 - terms.damping**2 / (2 - terms.damping))
    joined, volumes = terms.components[:, None] == terms.components[sources], terms.volumes[sources]
    for swept in sweeps:
        values, steps = (part[:, : len(lanes)] for part in swept)
        masses, step_masses = (np.einsum("t,tl->l", terms.degrees, part) for part in (values, steps))
        values = values + joined * ((all_visits - masses) / volumes).astype(np.float32)
        keys, targets, scores, listed = best_of(values, sources, terms)
        moves = steps[targets, lanes[:, None]] - (step_masses / volumes)[:, None]
        moved = np.abs(moves * terms.degrees[targets] * listed).max(axis=1) * terms.boost
        changes = np.maximum(moved / np.maximum(np.abs(scores).max(axis=1), 1e-30), _TIED)
        earlier, members = members, targets + len(terms.degrees) * lanes[:, None]
        yield Draft(
            keys, values, changes, (listed & ~np.isin(members, earlier)).mean(axis=1) * (changes > _TIED)
        )


def best_of(values: Floats, sources: Longs, terms: Terms) -> tuple[Longs, Longs, Doubles, Bools]:
    """Lanes by places: the keys, their nodes and scores, and whether the place is taken."""
    keys = empty_keys(len(sources), terms.top)
    targets, scores = np.zeros_like(keys), np.zeros(keys.shape)
    _select(values, sources, terms, keys, targets, scores)
    return keys, targets, scores, keys != EMPTY


@jit
def _select(
    values: Floats,
    sources: Longs,
    terms: Terms,
    keys: Longs,
    targets: Longs,
    scores: Doubles,
) -> None:
    """Fill each lane's keys, and spell them out as nodes and scores."""
    lanes, top = keys.shape
    bars, row = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    for lane in range(lanes):
        bars[lane] = -np.inf
    for term in range(len(values)):
        if not terms.offered[term]:
            continue
        degree, baseline, hopeful = terms.degrees[term], terms.baseline[term], False
        for lane in range(lanes):
            row[lane] = terms.boost * (degree * values[term, lane] - baseline)
            hopeful |= row[lane] >= bars[lane]
        for lane in range(lanes * hopeful):
            source = sources[lane]
            if (
                row[lane] >= bars[lane]
                and term != source
                and terms.components[term] == terms.components[source]
            ):
                keep_best(keys, lane, key_of(row[lane], terms.tie_rank[term]))
                bars[lane] = score_of(keys[lane, top - 1])
    for lane in range(lanes):
        for place in range(top):
            if keys[lane, place] != EMPTY:
                targets[lane, place] = terms.by_tie_rank[tie_rank_of(keys[lane, place])]
                scores[lane, place] = score_of(keys[lane, place])
