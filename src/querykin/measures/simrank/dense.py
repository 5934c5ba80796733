"""A component with few groups or few stops, solved exactly on that side alone."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.workers import Workers, per_thread, spans, spans_by_cost
from querykin.measures.simrank.cells import Cells, bar_of, offer_group
from querykin.measures.simrank.matrices import identity, rows_only
from querykin.measures.simrank.rounds import round_weights
from querykin.measures.simrank.walks import Side, Walk

_BLAS_SPEED = 16
"""How many of BLAS's multiplications take the time of one in a sparse product."""
_PEAK = 0.125
"""Targets are sought through the stops whose score is at least this share of the highest."""


def dense_ranker(
    walk: Walk, cells: Cells, first: int, offered: Bools, precise: bool, workers: Workers
) -> Callable[[int, Longs], None]:
    """Solve one component, whose groups start at `first`. The result fills the keys of a run of cells."""
    out, back = walk.groups.step, walk.stops.step
    if out.height <= back.height:
        scores = _solve(walk, walk.groups, walk.stops, precise, workers)
        left = right = identity(out.height)
        factor = 1.0
    else:
        scores = _solve(walk, walk.stops, walk.groups, precise, workers)
        diagonal = np.einsum("ii->i", scores)
        diagonal += walk.stops.meets * (1 - diagonal) if walk.paired else 1
        left, right = out.scipy(), out.scipy() if walk.paired else back.scipy().T.tocsr()
        factor = walk.groups.decay if walk.paired else walk.decay
    targets = rows_only(right, offered)
    sums = targets.sum(axis=1, dtype=np.float64)
    index = _Targets(Csr.of(targets), Csr.of(targets.T), sums, float(sums.max()), first)
    scratch = per_thread(lambda: (np.zeros(out.height), np.empty(out.height + 1, np.int32)))
    left = left.astype(scores.dtype)

    def rank(start: int, keys: Longs) -> None:
        for low, high in spans(len(keys), max(1, 2**18 // len(scores))):
            rows = left[cells.group[start + low : start + high] - first] @ scores
            _pick(
                np.multiply(rows, factor, dtype=np.float64),
                index,
                cells,
                start + low,
                *scratch(),
                keys[low:high],
            )

    return rank


def _solve(walk: Walk, near: Side, far: Side, precise: bool, workers: Workers) -> Any:
    """The scores of two walkers who start apart, or the visits of one after its start."""
    size, kind = near.step.height, np.float64 if precise else np.float32
    there, back = (side.step.scipy().astype(kind) for side in (near, far))
    blocks = spans(size, 208)
    factors = [back, there]
    if size**2 < _BLAS_SPEED * (there.nnz + back.nnz):
        factors = [np.vstack(workers.map(lambda start, stop: (there[start:stop] @ back).toarray(), blocks))]

    def step(scores: Any, into: Any) -> None:
        """Both steps from the left; the result is transposed."""

        def block(start: int, stop: int) -> None:
            into[start:stop] = reduce(lambda part, factor: factor @ part, factors, scores[:, start:stop]).T

        workers.map(block, blocks)

    current, before, halfway, updated = (np.zeros((size, size), kind) for _ in range(4))
    np.fill_diagonal(current, near.meets if walk.paired else 1)
    meetings, far_blocks = np.zeros(far.step.height), spans_by_cost(far.step.degrees() ** 2, 2e7)
    arrivals = near.step.transposed()
    weights = round_weights(walk, 1e-6 if precise else 3e-4).tolist()
    for turn in range(len(weights) + 1):
        step(current, halfway)
        if walk.paired:
            step(halfway, updated)
        else:
            updated[:] = halfway.T
        updated *= walk.decay
        if walk.paired and far.meets.any():
            workers.map(
                lambda start, stop, now=current: _weigh_meetings(far, now, start, stop, meetings), far_blocks
            )
            workers.map(
                lambda start, stop: _add_meetings(near, arrivals, meetings, start, stop, updated), blocks
            )
        if turn < len(weights):
            diagonal = np.einsum("ii->i", updated)
            diagonal += near.meets * (1 - diagonal) if walk.paired else 1
            before *= weights[turn][2]
            before += np.multiply(updated, weights[turn][0], out=updated)
            before += np.multiply(current, weights[turn][1], out=updated)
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


class _Targets(NamedTuple):
    rows: Csr
    """A target's score is its row times the source's scores on the solved side."""
    columns: Csr
    sums: Doubles
    largest_sum: float
    first: int


@helper
def _score(targets: _Targets, target: int, scores: Doubles, row: int) -> float:
    total = 0.0
    for edge in range(targets.rows.indptr[target], targets.rows.indptr[target + 1]):
        total += targets.rows.values[edge] * scores[row, targets.rows.indices[edge]]
    return total


@kernel
def _pick(
    scores: Doubles, targets: _Targets, cells: Cells, start: int, surplus: Doubles, found: Ids, keys: Longs
) -> None:
    """Score only the targets that could make the list, given what they get from the peaks of a row."""
    columns, size = targets.columns, len(targets.sums)
    for row in range(len(keys)):
        highest = level = 0.0
        for node in range(scores.shape[1]):
            highest = max(highest, scores[row, node])
        for node in range(scores.shape[1]):
            level = max(level, scores[row, node] if scores[row, node] <= _PEAK * highest else 0.0)
        count = 0
        for node in range(scores.shape[1]):
            if scores[row, node] > level:
                for edge in range(columns.indptr[node], columns.indptr[node + 1]):
                    found[count] = target = columns.indices[edge]
                    count += surplus[target] == 0
                    surplus[target] += columns.values[edge] * (scores[row, node] - level) + 1e-300
        bar = bar_of(keys, row)
        for at in range(count + size):
            if at == count and level * targets.largest_sum < bar:
                break
            target = found[at] if at < count else at - count
            if surplus[target] + level * targets.sums[target] >= bar and (at < count or not surplus[target]):
                offer_group(
                    cells,
                    keys,
                    row,
                    start + row,
                    targets.first + target,
                    _score(targets, target, scores, row),
                )
                bar = bar_of(keys, row)
        for at in range(count):
            surplus[found[at]] = 0.0
