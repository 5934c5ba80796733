"""FolkRank's lists for a panel of terms as they stand after each sweep."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Doubles, Floats, Ids, Longs
from querykin.core.jit import jit
from querykin.measures.selection import EMPTY, empty_keys, keep_best, key_of, score_of, tie_rank_of
from querykin.measures.terms.sweeps import Swept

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


class Draft(NamedTuple):
    """Arrays are by lane."""

    keys: Longs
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
    scales, volumes = 1 / terms.degrees[sources], terms.volumes[sources]
    for swept in sweeps:
        keys = empty_keys(len(lanes), terms.top)
        targets, scores = np.zeros_like(keys), np.zeros(keys.shape)
        shifts = (all_visits - swept.value_masses[lanes] * scales) / volumes
        _select(swept.values, scales, shifts, sources, terms, keys, targets, scores)

        listed = keys != EMPTY
        steps = swept.steps[targets, lanes[:, None]] - (swept.step_masses[lanes] / volumes)[:, None]
        moved = np.abs(steps * terms.degrees[targets] * listed).max(axis=1) * scales * terms.boost
        changes = np.maximum(moved / np.maximum(np.abs(scores).max(axis=1), 1e-30), _TIED)
        earlier, members = members, targets + len(terms.degrees) * lanes[:, None]
        yield Draft(keys, changes, (listed & ~np.isin(members, earlier)).mean(axis=1) * (changes > _TIED))


@jit
def _select(
    values: Floats,
    scales: Doubles,
    shifts: Doubles,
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
            row[lane] = terms.boost * (degree * (values[term, lane] * scales[lane] + shifts[lane]) - baseline)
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
