"""Personalised PageRank from a panel of terms at once, by successive over-relaxation.

A sweep updates the users, the resources and then the terms. Values are visits per unit of degree, and each
lane starts at its own term.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Floats, Longs
from querykin.core.jit import kernel
from querykin.core.workers import spans_by_cost
from querykin.measures.terms.folksonomy import Folksonomy
from querykin.measures.terms.panels import empty_panel, fetch

LANES = 32
_GENTLE_SWEEPS = 3
_AHEAD = 16
_RUN_TRIPLES = 500_000
"""Triples summed in float32 before the terms' sums move to float64."""


class Swept(NamedTuple):
    """Terms by lanes."""

    values: Floats
    steps: Floats


def sweeps(graph: Folksonomy, damping: float, sources: Longs) -> Iterator[Swept]:
    """The state after each sweep, with a lane for each of these term nodes."""
    values, run = empty_panel(len(graph.indptr) - 1, LANES), empty_panel(graph.terms + 1, LANES)
    degrees, of_terms = graph.term_degrees()[:, None], values[: graph.terms]
    own = sources, np.arange(len(sources))
    of_terms[own] = 1 / degrees[sources, 0]
    runs = spans_by_cost(np.diff(graph.indptr[graph.terms :]), max(_RUN_TRIPLES, 50 * graph.terms))
    # Well-mixed graphs settle in a few gentle sweeps. The later factor suits the worst graph.
    gentle, bold = 1 + damping**2 / 10, 2 / (1 + (1 - damping**2) ** 0.5)
    # By the last sweep even the slowest graph has settled as far as float32 allows.
    for sweep in range(int(15 / (1 - damping))):
        relaxation, sums = gentle if sweep < _GENTLE_SWEEPS else bold, np.zeros(of_terms.shape)
        for start, stop in runs:
            _relax(graph, graph.terms + start, graph.terms + stop, damping, relaxation, values, run)
            sums += run[:-1]
            run.fill(0)
        sums *= damping
        sums[own] += 1
        steps = (relaxation * (sums / degrees - of_terms)).astype(np.float32)
        of_terms += steps
        yield Swept(of_terms, steps)


@kernel
def _relax(
    graph: Folksonomy, start: int, stop: int, damping: float, relaxation: float, values: Floats, sums: Floats
) -> None:
    """Update these users or resources, and add their new values to their terms' sums."""
    indptr, ends, lanes = graph.indptr, graph.ends, values.shape[1]
    total = sums[graph.terms]
    for node in range(start, stop):
        first, last, own = np.uint64(indptr[node]), np.uint64(indptr[node + 1]), values[node]
        for at in range(first, last):
            ahead = ends[min(int(np.int64(at)) + _AHEAD, len(ends) - 1)]
            fetch(values, ahead[0], 2)
            fetch(values, ahead[1], 2)
            fetch(sums, ahead[0], 2)
            term, other = values[np.uint32(ends[at, 0])], values[np.uint32(ends[at, 1])]
            for lane in range(lanes):
                total[lane] += term[lane] + other[lane]
        kept, share = (
            np.float32(1 - relaxation),
            np.float32(relaxation * damping / max(2 * (indptr[node + 1] - indptr[node]), 1)),
        )
        for lane in range(lanes):
            own[lane] = kept * own[lane] + share * total[lane]
            total[lane] = 0
        for at in range(first, last):
            term = sums[np.uint32(ends[at, 0])]
            for lane in range(lanes):
                term[lane] += own[lane]
