"""FolkRank for a batch of terms by successive over-relaxation (SOR), run until their top k is stable.

A sweep updates y for the users, the resources and then the terms. Each source is one column of a panel.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Floats, Longs
from querykin.core.jit import kernel
from querykin.core.workers import spans_by_cost
from querykin.measures.terms.folkrank.graph import Folksonomy
from querykin.measures.terms.folkrank.scores import TermNodes, top_k_of
from querykin.measures.terms.simd_panels import empty_panel, fetch

SOR_WIDTH = 32
"""The most sources in a batch."""
_EARLY_SWEEPS = 3
_AHEAD = 16
_RUN_TRIPLES = 500_000
"""Triples summed in float32 before the terms' sums move to float64."""


class _Sweep(NamedTuple):
    """The terms' y after a sweep, and what the sweep added to it. Both are terms by sources."""

    values: Floats
    steps: Floats


def _sweeps(graph: Folksonomy, damping: float, sources: Longs) -> Iterator[_Sweep]:
    """Yield the state after each sweep, for at most `SOR_WIDTH` term nodes."""
    values, run = empty_panel(len(graph.indptr) - 1, SOR_WIDTH), empty_panel(graph.terms + 1, SOR_WIDTH)
    degrees, of_terms = graph.term_degrees()[:, None], values[: graph.terms]
    own = sources, np.arange(len(sources))
    of_terms[own] = 1 / degrees[sources, 0]
    runs = spans_by_cost(np.diff(graph.indptr[graph.terms :]), max(_RUN_TRIPLES, 50 * graph.terms))
    # Well-mixed graphs converge quickly with a factor near 1. The later factor suits the slowest graph.
    early, late = 1 + damping**2 / 10, 2 / (1 + (1 - damping**2) ** 0.5)
    # By the last sweep even the slowest graph has converged as far as float32 allows.
    for sweep in range(int(15 / (1 - damping))):
        relaxation, sums = early if sweep < _EARLY_SWEEPS else late, np.zeros(of_terms.shape)
        for start, stop in runs:
            _relax(graph, graph.terms + start, graph.terms + stop, damping, relaxation, values, run)
            sums += run[:-1]
            run.fill(0)
        sums *= damping
        sums[own] += 1
        steps = (relaxation * (sums / degrees - of_terms)).astype(np.float32)
        of_terms += steps
        yield _Sweep(of_terms, steps)


@kernel
def _relax(
    graph: Folksonomy, start: int, stop: int, damping: float, relaxation: float, values: Floats, sums: Floats
) -> None:
    """Update these users or resources, and add their new values to their terms' sums."""
    indptr, ends, columns = graph.indptr, graph.ends, values.shape[1]
    total = sums[graph.terms]
    for node in range(start, stop):
        first, last, own = np.uint64(indptr[node]), np.uint64(indptr[node + 1]), values[node]
        for at in range(first, last):
            ahead = ends[min(int(np.int64(at)) + _AHEAD, len(ends) - 1)]
            fetch(values, ahead[0], 2)
            fetch(values, ahead[1], 2)
            fetch(sums, ahead[0], 2)
            term, other = values[np.uint32(ends[at, 0])], values[np.uint32(ends[at, 1])]
            for column in range(columns):
                total[column] += term[column] + other[column]
        kept, share = (
            np.float32(1 - relaxation),
            np.float32(relaxation * damping / max(2 * (indptr[node + 1] - indptr[node]), 1)),
        )
        for column in range(columns):
            own[column] = kept * own[column] + share * total[column]
            total[column] = 0
        for at in range(first, last):
            term = sums[np.uint32(ends[at, 0])]
            for column in range(columns):
                term[column] += own[column]


_TIED = 1e-4
"""Scores that move by less than this share change places only through rounding."""


class _Iterate(NamedTuple):
    """The lists after one sweep, and how much that sweep changed each of them."""

    keys: Longs
    values: Floats
    """y, terms by sources."""
    changes: Doubles
    """The most that the last sweep moved a listed score, as a share of the list's largest."""
    turnover: Doubles
    """The share of the list's places that the last sweep gave to new terms."""


def _iterates(states: Iterator[_Sweep], terms: TermNodes, sources: Longs) -> Iterator[_Iterate]:
    """Yield the lists after each sweep, with the slowest part of the error removed in closed form.

    That part is constant over a component. Half of any node's edges lead to each of the other two kinds,
    which fixes the total visits to terms. Whatever a source lacks of that total goes to its component's terms
    in proportion to degree.
    """
    columns, members = np.arange(len(sources)), np.empty(0, np.int64)
    all_visits = 1 / (1 - terms.damping**2 / (2 - terms.damping))
    joined, volumes = terms.components[:, None] == terms.components[sources], terms.volumes[sources]
    for state in states:
        values, steps = (part[:, : len(columns)] for part in state)
        masses, step_masses = (np.einsum("t,tl->l", terms.degrees, part) for part in (values, steps))
        values = values + joined * ((all_visits - masses) / volumes).astype(np.float32)
        keys, targets, scores, listed = top_k_of(values, sources, terms)
        moves = steps[targets, columns[:, None]] - (step_masses / volumes)[:, None]
        moved = np.abs(moves * terms.degrees[targets] * listed).max(axis=1) * terms.scale
        changes = np.maximum(moved / np.maximum(np.abs(scores).max(axis=1), 1e-30), _TIED)
        earlier, members = members, targets + len(terms.degrees) * columns[:, None]
        yield _Iterate(
            keys, values, changes, (listed & ~np.isin(members, earlier)).mean(axis=1) * (changes > _TIED)
        )


_TOLERANCE = 0.015
"""The error that may be left in any listed score, as a share of the list's largest."""
_MISSES = 0.012
"""The share of the places that may be left with the wrong term."""
_FASTEST_RATE = 0.3
"""A sweep is never trusted to have shrunk the error to less than this share."""
_STRICT_FACTOR = 3
_STRICT_CHANGE = 1e-3
"""The most that the last sweep may change the visits between two terms."""


class Converged(NamedTuple):
    """The top-k keys of a batch of sources."""

    keys: Longs
    values: Floats
    """y, terms by sources."""


def iterate_until_stable(
    graph: Folksonomy, terms: TermNodes, sources: Longs, strict: bool = False
) -> Converged:
    """Sweep until the error left in the top k, extrapolated from the last two changes, is small.

    With `strict`, converge all of y and not only its top k, so that other lists can be built on it.
    """
    series = _iterates(_sweeps(graph, terms.damping, sources), terms, sources)
    _, iterate = islice(series, 2)
    for later in series:
        rates = np.clip(later.changes / iterate.changes, _FASTEST_RATE, max(terms.damping**2, _FASTEST_RATE))
        remaining, before, iterate = rates / (1 - rates), iterate.values, later
        if strict:
            remaining *= _STRICT_FACTOR
            moves = np.abs(iterate.values - before) * np.maximum(
                terms.degrees[:, None], terms.degrees[sources]
            )
            if moves.max() > _STRICT_CHANGE:
                continue
        if (iterate.changes * remaining).max() <= _TOLERANCE and (
            iterate.turnover * remaining
        ).mean() <= _MISSES:
            break
    return Converged(iterate.keys, iterate.values)
