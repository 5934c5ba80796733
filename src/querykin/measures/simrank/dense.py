"""A component with few groups or few stops, solved exactly on that side alone."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Bools, Csr, Doubles, Longs
from querykin.core.jit import kernel
from querykin.core.workers import Workers, per_thread, spans, spans_by_cost
from querykin.measures.simrank.cells import Cells
from querykin.measures.simrank.matrices import identity, rows_only
from querykin.measures.simrank.peaks import Targets, pick_targets
from querykin.measures.simrank.rounds import round_weights
from querykin.measures.simrank.walks import Side, Walk

DENSE_SIDE = 9_000
"""The most groups or stops that the shorter side may have."""
_BLAS_SPEED = 16
"""How many of BLAS's multiplications take the time of one in a sparse product."""
_BLOCK_SCORES = 2**19


def dense_ranker(
    walk: Walk, cells: Cells, first: int, offered: Bools, precise: bool, workers: Workers
) -> Callable[[int, Longs], None]:
    """Solve one component, whose groups start at `first`. The result fills the keys of a run of cells."""
    out, back = walk.groups.step, walk.stops.step
    sides = (walk.groups, walk.stops) if out.height <= back.height else (walk.stops, walk.groups)
    with threadpool_limits(1, "blas"):
        scores = _solve(walk, *sides, precise, workers)
    if sides[0] is walk.groups:
        left = right = identity(out.height)
        factor = 1.0
    else:
        diagonal = np.einsum("ii->i", scores)
        diagonal += walk.stops.meets * (1 - diagonal) if walk.paired else 1
        left, right = out.scipy(), out.scipy() if walk.paired else back.scipy().T.tocsr()
        factor = walk.groups.decay if walk.paired else walk.decay
    targets = Targets.of(rows_only(right, offered), first)
    scratch = per_thread(lambda: (np.zeros(out.height), np.empty(out.height + 1, np.int32)))
    left = left.astype(scores.dtype) * factor

    def rank(start: int, keys: Longs) -> None:
        for low, high in spans(len(keys), max(1, 2**18 // len(scores))):
            rows = (left[cells.group[start + low : start + high] - first] @ scores).astype(np.float64)
            pick_targets(rows, targets, cells, start + low, *scratch(), keys[low:high])

    return rank


def _solve(walk: Walk, near: Side, far: Side, precise: bool, workers: Workers) -> Any:
    """The scores of two walkers who start apart, or the visits of one after its start."""
    size, kind = near.step.height, np.float64 if precise else np.float32
    there, back = (side.step.scipy().astype(kind) for side in (near, far))
    blocks = spans(size, size if size**2 <= _BLOCK_SCORES else 256)
    factors = [back, there]
    if size**2 < _BLAS_SPEED * (there.nnz + back.nnz):
        factors = [np.vstack(workers.map(lambda start, stop: (there[start:stop] @ back).toarray(), blocks))]

    def step(scores: Any, into: Any) -> None:
        """Both steps from the left; the result is transposed."""

        def block(start: int, stop: int) -> None:
            into[start:stop] = reduce(lambda part, factor: factor @ part, factors, scores[:, start:stop]).T

        workers.map(block, blocks)

    def add_meetings(scores: Any, into: Any) -> None:
        workers.map(lambda start, stop: _weigh_meetings(far, scores, start, stop, meetings), far_blocks)
        workers.map(lambda start, stop: _add_meetings(near, arrivals, meetings, start, stop, into), blocks)

    current, before, halfway, updated = (np.zeros((size, size), kind) for _ in range(4))
    np.fill_diagonal(current, near.meets if walk.paired else 1)
    meetings, far_blocks = np.zeros(far.step.height), spans_by_cost(far.step.degrees() ** 2, 2e7)
    arrivals = near.step.transposed()
    for weights in [*round_weights(walk, 1e-6 if precise else 1e-3).tolist(), None]:
        step(current, halfway)
        if walk.paired:
            step(halfway, updated)
        else:
            updated[:] = halfway.T
        updated *= walk.decay
        if walk.paired and far.meets.any():
            add_meetings(current, updated)
        if weights:
            diagonal = np.einsum("ii->i", updated)
            diagonal += near.meets * (1 - diagonal) if walk.paired else 1
            before *= weights[2]
            before += np.multiply(updated, weights[0], out=updated)
            before += np.multiply(current, weights[1], out=updated)
            current, before = before, current
    return updated


@kernel
def _weigh_meetings(far: Side, scores: Any, start: int, stop: int, meetings: Doubles) -> None:
    """What meeting at a node of the far side adds to the score that two walkers there would have anyway."""
    step = far.step
    for node in range(start, stop):
        apart = 0.0
        for one in range(step.indptr[node], step.indptr[node + 1]):
            total = 0.5 * step.values[one] * scores[step.indices[one], step.indices[one]]
            for other in range(step.indptr[node], one):
                total += step.values[other] * scores[step.indices[one], step.indices[other]]
            apart += 2.0 * step.values[one] * total
        meetings[node] = far.meets[node] * (1 - far.decay * apart)


@kernel
def _add_meetings(near: Side, arrivals: Csr, meetings: Doubles, start: int, stop: int, scores: Any) -> None:
    there, indptr = near.step, near.step.indptr
    for node in range(start, stop):
        for edge in range(indptr[node], indptr[node + 1]):
            place = there.indices[edge]
            weight = near.decay * there.values[edge] * meetings[place]
            for other in range(arrivals.indptr[place], arrivals.indptr[place + 1]):
                scores[node, arrivals.indices[other]] += weight * arrivals.values[other]
