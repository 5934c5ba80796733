"""The two exact solvers, which iterate SimRank's equation on dense matrices with Chebyshev acceleration.

`rank_small_components` takes the small components, which are nearly all, in one compiled loop. `exact_ranker`
takes one component that has few groups or few intermediate nodes, and iterates on that side alone.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.workers import Workers, per_thread, spans, spans_by_cost
from querykin.measures.simrank.approx.polynomials import chebyshev_weights
from querykin.measures.simrank.collapse import Part
from querykin.measures.simrank.csr_ops import identity, rows_only
from querykin.measures.simrank.expand import Cells, offer_group, threshold_of
from querykin.measures.simrank.transitions import Side, Walk

_Scores = NDArray[np.floating]
"""A square matrix of scores, in float32 or float64."""


_TOLERANCE = 1e-6


def rank_small_components(walk: Walk, part: Part, cells: Cells, keys: Longs) -> None:
    """Fill `keys` for the cells of all the components of `part`."""
    starts = part.group_starts, walk.intermediate_starts
    widest = max(np.diff(side).max() for side in starts)
    weights, scratch = (
        chebyshev_weights(walk.lowest * walk.decay, walk.decay, _TOLERANCE),
        np.empty((5, widest * widest)),
    )
    _solve_small(
        walk.groups,
        walk.intermediates,
        *starts,
        walk.paired,
        walk.is_projected,
        weights,
        scratch,
        cells,
        part.groups.start,
        keys,
    )


@helper
def _score_of_lone_group(groups: Side, intermediates: Side, group: int, node: int, paired: bool) -> float:
    """The fixed point for a component of one group and one intermediate node, as most components are."""
    out, back = (
        groups.step.values[groups.step.indptr[group]],
        intermediates.step.values[intermediates.step.indptr[node]],
    )
    decay, at_node = groups.decay * intermediates.decay, intermediates.meet_chance[node]
    if not paired:
        return float(decay * out * back / (1 - decay * out * back))
    kept, met = decay * (out * back) ** 2 * (1 - at_node), groups.decay * out**2 * at_node
    return float((kept * groups.meet_chance[group] + met) / (1 - kept * (1 - groups.meet_chance[group])))


@helper
def _multiply_small(
    side: Side, first: int, count: int, offset: int, width: int, scratch: Doubles, given: int, into: int
) -> None:
    """`scratch[into] = (step @ scratch[given]).T`, for a matrix of `width` columns and `count` nodes."""
    step = side.step
    for node in range(count):
        start, stop = step.indptr[first + node], step.indptr[first + node + 1]
        for column in range(width):
            total = 0.0
            for edge in range(start, stop):
                total += step.values[edge] * scratch[given, (step.indices[edge] - offset) * width + column]
            scratch[into, column * count + node] = total


@kernel
def _solve_small(
    groups: Side,
    intermediates: Side,
    group_starts: Longs,
    intermediate_starts: Longs,
    paired: bool,
    listed: bool,
    weights: Doubles,
    scratch: Doubles,
    cells: Cells,
    first: int,
    keys: Longs,
) -> None:
    """Iterate S ← c·P·R·S·Rᵀ·Pᵀ for each component, resetting both sides' diagonals, and offer the scores.

    The last round does not reset the groups' diagonal, which is then the score of two members of a group.
    """
    current, before, updated, halfway, across = 0, 1, 2, 3, 4
    base, decay = cells.starts[first], groups.decay * intermediates.decay
    for component in range(len(group_starts) - 1):
        group, first_node = group_starts[component], intermediate_starts[component]
        size, width = group_starts[component + 1] - group, intermediate_starts[component + 1] - first_node
        for at in range(size * size):
            scratch[current, at] = scratch[before, at] = 0.0
        if size == 1:
            scratch[updated, 0] = (
                _score_of_lone_group(groups, intermediates, group, first_node, paired) / decay
            )
        for turn in range(len(weights) + 1 if size > 1 else 0):
            if listed:  # P is W itself and R is the identity
                _multiply_small(groups, group, size, first_node, size, scratch, current, halfway)
            else:
                _multiply_small(intermediates, first_node, width, group, size, scratch, current, halfway)
                if paired:
                    _multiply_small(intermediates, first_node, width, group, width, scratch, halfway, across)
                    for node in range(width):
                        unmet = scratch[across, node * (width + 1)]
                        scratch[across, node * (width + 1)] += intermediates.meet_chance[
                            first_node + node
                        ] * (1 / intermediates.decay - unmet)
                    _multiply_small(groups, group, size, first_node, width, scratch, across, halfway)
                else:
                    for at in range(size * width):
                        scratch[across, at] = scratch[halfway, at % size * width + at // size]
                    halfway, across = across, halfway
            _multiply_small(groups, group, size, first_node, size, scratch, halfway, updated)
            if turn == len(weights):
                break
            for one in range(size):
                for other in range(size):
                    at = one * size + other
                    score = decay * scratch[updated, other * size + one]
                    if one == other:
                        score += groups.meet_chance[group + one] * (1 - score) if paired else 1.0
                    score = weights[turn, 0] * score + weights[turn, 1] * scratch[current, at]
                    scratch[before, at] = score + weights[turn, 2] * scratch[before, at]
            current, before = before, current
        group += first
        for source in range(cells.starts[group], cells.starts[group + size]):
            for other in range(size):
                score = decay * scratch[updated, other * size + cells.group[source] - group]
                offer_group(cells, keys, source - base, source, group + other, score)


_PEAK = 0.125
"""A source's *peaks* are the nodes whose score is over this share of its highest."""


class Targets(NamedTuple):
    """How the score of each offered group follows from a source's scores on the solved side."""

    rows: Csr
    """A target's score is its row times the source's scores on the solved side."""
    columns: Csr
    """The transpose of `rows`."""
    sums: Doubles
    """The sum of each row."""
    largest_sum: float
    first: int
    """The number of the component's first group."""

    @classmethod
    def of(cls, rows: csr_array, first: int) -> "Targets":
        sums = rows.sum(axis=1, dtype=np.float64)
        return cls(Csr.of(rows), Csr.of(rows.T), sums, float(sums.max()), first)


@helper
def _target_score(targets: Targets, target: int, scores: Doubles, row: int) -> float:
    total = 0.0
    for edge in range(targets.rows.indptr[target], targets.rows.indptr[target + 1]):
        total += targets.rows.values[edge] * scores[row, targets.rows.indices[edge]]
    return total


@kernel
def _select_targets(
    scores: Doubles, targets: Targets, cells: Cells, start: int, surplus: Doubles, found: Ids, keys: Longs
) -> None:
    """Fill `keys` for the cells from `start` on, given a row of `scores` for each, pruning by an upper bound.

    A target scores at most its `surplus` from the peaks, plus its row's sum times the highest score that is
    no peak.
    """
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
        threshold = threshold_of(keys, row)
        for at in range(count + size):
            if at == count and level * targets.largest_sum < threshold:
                break
            target = found[at] if at < count else at - count
            if surplus[target] + level * targets.sums[target] >= threshold and (
                at < count or not surplus[target]
            ):
                offer_group(
                    cells,
                    keys,
                    row,
                    start + row,
                    targets.first + target,
                    _target_score(targets, target, scores, row),
                )
                threshold = threshold_of(keys, row)
        for at in range(count):
            surplus[found[at]] = 0.0


_BLAS_SPEED = 16
"""How many of BLAS's multiplications take the time of one in a sparse product."""
_BLOCK_SCORES = 2**19


def exact_ranker(
    walk: Walk, cells: Cells, first: int, offered: Bools, precise: bool, workers: Workers
) -> Callable[[int, Longs], None]:
    """Solve one component, whose groups start at `first`, in float64 if `precise`.

    Returns a function `(start, keys)` that fills the keys of the cells from `start` on.
    """
    out, back = walk.groups.step, walk.intermediates.step
    sides = (
        (walk.groups, walk.intermediates) if out.height <= back.height else (walk.intermediates, walk.groups)
    )
    with threadpool_limits(1, "blas"):
        scores = _solve_dense(walk, *sides, precise, workers)
    if sides[0] is walk.groups:
        left = right = identity(out.height)
        factor = 1.0
    else:
        diagonal = np.einsum("ii->i", scores)
        diagonal += walk.intermediates.meet_chance * (1 - diagonal) if walk.paired else 1
        left, right = out.scipy(), out.scipy() if walk.paired else back.scipy().T.tocsr()
        factor = walk.groups.decay if walk.paired else walk.decay
    targets = Targets.of(rows_only(right, offered), first)
    scratch = per_thread(lambda: (np.zeros(out.height), np.empty(out.height + 1, np.int32)))
    left = left.astype(scores.dtype) * factor

    def rank(start: int, keys: Longs) -> None:
        for low, high in spans(len(keys), max(1, 2**18 // len(scores))):
            rows = (left[cells.group[start + low : start + high] - first] @ scores).astype(np.float64)
            _select_targets(rows, targets, cells, start + low, *scratch(), keys[low:high])

    return rank


def _solve_dense(walk: Walk, near: Side, far: Side, precise: bool, workers: Workers) -> _Scores:
    """The scores of all pairs on the `near` side, before the last reset of the diagonal.

    For a single walker they are its discounted visits, without the one at the start.
    """
    size, kind = near.step.height, np.float64 if precise else np.float32
    there, back = (side.step.scipy().astype(kind) for side in (near, far))
    blocks = spans(size, size if size**2 <= _BLOCK_SCORES else 256)
    factors = [back, there]
    if size**2 < _BLAS_SPEED * (there.nnz + back.nnz):
        factors = [np.vstack(workers.map(lambda start, stop: (there[start:stop] @ back).toarray(), blocks))]

    def step(scores: _Scores, into: _Scores) -> None:
        """Write `(there @ back @ scores).T` to `into`."""

        def block(start: int, stop: int) -> None:
            into[start:stop] = reduce(lambda part, factor: factor @ part, factors, scores[:, start:stop]).T

        workers.map(block, blocks)

    def add_meetings(scores: _Scores, into: _Scores) -> None:
        workers.map(lambda start, stop: _weigh_meetings(far, scores, start, stop, meetings), far_blocks)
        workers.map(lambda start, stop: _add_meetings(near, arrivals, meetings, start, stop, into), blocks)

    current, before, halfway, updated = (np.zeros((size, size), kind) for _ in range(4))
    np.fill_diagonal(current, near.meet_chance if walk.paired else 1)
    meetings, far_blocks = np.zeros(far.step.height), spans_by_cost(far.step.degrees() ** 2, 2e7)
    arrivals = near.step.transposed()
    for weights in [
        *chebyshev_weights(walk.lowest * walk.decay, walk.decay, 1e-6 if precise else 1e-3).tolist(),
        None,
    ]:
        step(current, halfway)
        if walk.paired:
            step(halfway, updated)
        else:
            updated[:] = halfway.T
        updated *= walk.decay
        if walk.paired and far.meet_chance.any():
            add_meetings(current, updated)
        if weights:
            diagonal = np.einsum("ii->i", updated)
            diagonal += near.meet_chance * (1 - diagonal) if walk.paired else 1
            before *= weights[2]
            before += np.multiply(updated, weights[0], out=updated)
            before += np.multiply(current, weights[1], out=updated)
            current, before = before, current
    return updated


@kernel
def _weigh_meetings(far: Side, scores: _Scores, start: int, stop: int, meetings: Doubles) -> None:
    """Write what resetting the diagonal adds at each of these nodes of the far side to `meetings`."""
    step = far.step
    for node in range(start, stop):
        unmet = 0.0
        for one in range(step.indptr[node], step.indptr[node + 1]):
            total = 0.5 * step.values[one] * scores[step.indices[one], step.indices[one]]
            for other in range(step.indptr[node], one):
                total += step.values[other] * scores[step.indices[one], step.indices[other]]
            unmet += 2.0 * step.values[one] * total
        meetings[node] = far.meet_chance[node] * (1 - far.decay * unmet)


@kernel
def _add_meetings(
    near: Side, arrivals: Csr, meetings: Doubles, start: int, stop: int, scores: _Scores
) -> None:
    """Add these rows of `near.decay * step @ diag(meetings) @ step.T` to `scores`. `arrivals` is `step.T`."""
    there, indptr = near.step, near.step.indptr
    for node in range(start, stop):
        for edge in range(indptr[node], indptr[node + 1]):
            place = there.indices[edge]
            weight = near.decay * there.values[edge] * meetings[place]
            for other in range(arrivals.indptr[place], arrivals.indptr[place + 1]):
                scores[node, arrivals.indices[other]] += weight * arrivals.values[other]
