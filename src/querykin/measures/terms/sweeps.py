"""Personalised PageRank from a panel of terms at once, by successive over-relaxation.

A sweep updates the users, the resources and then the terms. Its time goes in fetching the neighbours'
values, so a node keeps only its latest step, in 16 bits, and only the terms sum their steps, in float32.
Values are per unit of degree, and each lane starts with 1 at its own term.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Floats, Longs
from querykin.core.jit import jit
from querykin.measures.terms.folksonomy import Folksonomy, Kind
from querykin.measures.terms.machine import LANES, WORDS, Panel, empty_panel, gather, half_of, put

_GENTLE_SWEEPS = 3


class Swept(NamedTuple):
    """Terms by lanes, and for each lane the sum over its terms weighted by degree."""

    values: Floats
    steps: Floats
    value_masses: Doubles
    step_masses: Doubles


class Sweeper:
    """One thread's panels."""

    def __init__(self, graph: Folksonomy, damping: float) -> None:
        self._graph, self._damping = graph, damping
        self._steps = empty_panel(len(graph.degrees))
        self._sums = empty_panel(2 * graph.readers).view(np.float32).reshape(-1, LANES)
        self._of_terms = np.empty((2, graph.terms, LANES), np.float32)

    def settle(self, sources: Longs) -> Iterator[Swept]:
        """The state after each sweep, with a lane for each of these term nodes."""
        graph, damping, steps, sums = self._graph, self._damping, self._steps, self._sums
        kinds = graph.users, graph.resources
        self._of_terms[:] = 0
        swept = Swept(*self._of_terms, *np.zeros((2, LANES)))
        swept.values[sources, np.arange(len(sources))] = 1
        swept.value_masses[: len(sources)] = graph.degrees[sources]

        # Well-mixed graphs settle in a few gentle sweeps. The later factor suits the worst graph.
        gentle, bold = 1 + damping**2 / 10, 2 / (1 + (1 - damping**2) ** 0.5)
        # At first only the lanes' own terms have a value, so the other terms' edges need not be read.
        steps[:] = 0
        for kind in kinds:
            _seed(kind, graph.readers, graph.degrees, gentle * damping, sources, steps)
        relaxation, again = gentle, 1.0
        starts = [graph.users.inward.indptr[1:], graph.resources.past_readers]
        # By the last sweep even the slowest graph has settled as far as float32 allows.
        for sweep in range(1, int(15 / (1 - damping))):
            for kind, first_edges in zip(kinds, starts, strict=True):
                _relax_kind(kind, first_edges, graph.degrees, relaxation * damping, again, steps, sums)
            _relax_terms(graph.degrees, relaxation * damping, again, steps, sums, swept)
            yield swept
            left_over = 1 / relaxation - 1
            relaxation = gentle if sweep < _GENTLE_SWEEPS else bold
            again, starts = relaxation * left_over, [kind.inward.indptr for kind in kinds]


@jit
def _seed(kind: Kind, readers: int, degrees: Doubles, onward: float, sources: Longs, steps: Panel) -> None:
    indptr, nodes, weights, _ = kind.outward
    for first in range(0, len(indptr) - 1, readers):
        for lane in range(len(sources)):
            row = first + sources[lane]
            for edge in range(indptr[row], indptr[row + 1]):
                put(steps, nodes[edge], lane, onward * weights[edge] / degrees[nodes[edge]])


@jit
def _relax_kind(
    kind: Kind, first_edges: Longs, degrees: Doubles, onward: float, again: float, steps: Panel, sums: Floats
) -> None:
    """A node's step is `onward` times its neighbours' mean step, plus `again` times its own last one.

    The readers add each chunk of steps to their sums while it is still in the cache.
    """
    indptr, ends, weights, _ = kind.inward
    chunk_indptr, chunk_ends, chunk_weights, _ = kind.outward
    count, readers = len(indptr) - 1, len(sums)
    itself, own_weight = np.zeros(1, np.int32), np.zeros(1, np.float32)
    total = np.zeros(LANES, np.float32)
    for first in range(0, count, kind.chunk):
        for row in range(first, min(first + kind.chunk, count)):
            node = np.uint64(kind.first + row)
            if node < readers:
                for lane in range(LANES):
                    total[lane], sums[node, lane] = sums[node, lane], 0
            gather(total, steps, ends, weights, first_edges[row], indptr[row + 1])
            itself[0], own_weight[0] = node, again / onward * degrees[node]
            gather(total, steps, itself, own_weight, 0, 1)
            share = np.float32(onward / degrees[node])
            for lane in range(WORDS):
                steps[node, lane] = half_of(share * total[lane]) | half_of(share * total[WORDS + lane]) << 16
            for lane in range(LANES):
                total[lane] = 0
        for reader in range(readers):
            row = first // kind.chunk * readers + reader
            if chunk_indptr[row] < chunk_indptr[row + 1]:
                gather(
                    sums[reader], steps, chunk_ends, chunk_weights, chunk_indptr[row], chunk_indptr[row + 1]
                )


@jit
def _relax_terms(
    degrees: Doubles, onward: float, again: float, steps: Panel, sums: Floats, swept: Swept
) -> None:
    values, own_steps, value_masses, step_masses = swept
    for lane in range(LANES):
        step_masses[lane] = 0
    for term in range(len(values)):
        degree, share = degrees[term], np.float32(onward / degrees[term])
        for lane in range(LANES):
            own_steps[term, lane] = share * sums[term, lane] + np.float32(again) * own_steps[term, lane]
            sums[term, lane] = 0
        for lane in range(LANES):
            values[term, lane] += own_steps[term, lane]
            step_masses[lane] += degree * own_steps[term, lane]
        for lane in range(WORDS):
            steps[term, lane] = half_of(own_steps[term, lane]) | half_of(own_steps[term, WORDS + lane]) << 16
    for lane in range(LANES):
        value_masses[lane] += step_masses[lane]
