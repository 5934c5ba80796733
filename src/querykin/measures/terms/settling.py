"""FolkRank's lists for a panel of terms: sweep until they stop changing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Doubles, Floats, Ids, Longs
from querykin.core.jit import jit
from querykin.measures.selection import EMPTY, empty_keys, keep_best, key_of, score_of, tie_rank_of
from querykin.measures.terms.sweeps import Swept

_TOLERANCE = 0.015
"""The error that may be left in any listed score, as a share of the list's largest."""
_FASTEST_RATE = 0.3
"""A sweep is never trusted to have shrunk the error to less than this share."""
_NEWCOMERS = 0.3
"""The entries that the last sweep may still have brought into a list, on average."""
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


def settled_keys(
    sweeps: Iterator[Swept], terms: Terms, start: int, stop: int, top: int, damping: float
) -> Longs:
    """The lists of the term nodes `start` to `stop`.

    What spreads evenly over a component is the slowest to settle, but its sum is known: half of any node's
    edges lead to each of the other two kinds, which fixes how often a surfer visits terms. So whatever a
    lane lacks of that sum is added in proportion to degree.
    """
    lanes = np.arange(stop - start)
    all_visits = 1 / (1 - damping**2 / (2 - damping))
    scales, volumes = 1 / terms.degrees[start:stop], terms.volumes[start:stop]
    members, changes = np.empty(0, np.int64), np.full(len(lanes), np.inf)
    for swept in sweeps:
        keys = empty_keys(len(lanes), top)
        targets, scores = np.zeros_like(keys), np.zeros(keys.shape)
        shifts = (all_visits - swept.value_masses[lanes] * scales) / volumes
        _select(swept.values, scales, shifts, start, terms, keys, targets, scores)

        listed = keys != EMPTY
        steps = swept.steps[targets, lanes[:, None]] - (swept.step_masses[lanes] / volumes)[:, None]
        moved = np.abs(steps * terms.degrees[targets] * listed).max(axis=1) * scales * terms.boost
        before, changes = changes, np.maximum(moved / np.maximum(np.abs(scores).max(axis=1), 1e-30), _TIED)
        rates = np.clip(changes / before, _FASTEST_RATE, max(damping**2, _FASTEST_RATE))
        earlier, members = members, targets + len(terms.degrees) * lanes[:, None]
        newcomers = (listed & ~np.isin(members, earlier))[changes > _TIED].sum() / len(lanes)
        if (changes * rates / (1 - rates)).max() <= _TOLERANCE and newcomers <= _NEWCOMERS * top / 10:
            break

    return keys


@jit
def _select(
    values: Floats,
    scales: Doubles,
    shifts: Doubles,
    start: int,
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
            source = start + lane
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
