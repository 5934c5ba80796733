"""Factorise a large component's scores into two sparse matrices, one for sources and one for targets.

With F_j the rows of f_j(G) over features, and K the meeting matrix, SimRank's scores of the groups are

    decay · Σ_j (P·F_j)·K·(P·F_j)ᵀ

K is multiplied into the targets' rows, so that a score is one sparse dot product.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids
from querykin.core.jit import kernel, prefetch
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.measures.simrank.approx.diagonal_correction import diagonal_correction
from querykin.measures.simrank.approx.polynomials import simrank_polynomials, walk_polynomial
from querykin.measures.simrank.approx.pruning_corrections import hub_overlap_correction, rank_one_correction
from querykin.measures.simrank.approx.series import CUTOFF, Chain, Steps
from querykin.measures.simrank.approx.sparse_rows import SparseRows, matrix_of, triple_product
from querykin.measures.simrank.csr_ops import (
    at_least,
    columns_only,
    identity,
    row_squares,
    rows_only,
    scaled,
    squares_below,
    stacked,
    unsorted,
    with_values,
    zeros,
)
from querykin.measures.simrank.simd import RANK
from querykin.measures.simrank.transitions import Walk

_INDEX_CUTOFF = 1.5
"""`Factors.index_cutoff` as a multiple of the cutoff of the target's row. It falls with `Chain.cutoff`."""
_HUB_GROUPS = 16
"""For a single walker, an intermediate node is a hub if it has more groups than this."""
_HEAD_DEGREE = 32
"""For a single walker, a group with more intermediate nodes than this is a feature of its own."""
_NO_RANK_ONE = np.zeros((0, 2 * RANK), np.float32)


class Factors(NamedTuple):
    """score(g, h) is the sum over features and polynomials of `(out @ series)[g] * weights * targets[h]`."""

    out: Csr
    series: SparseRows
    weights: Floats
    targets: SparseRows
    within_group: Floats
    """The score of two members of a group where it is known exactly, or 0."""
    rank_one: Floats
    """The result of `rank_one_correction`. It is empty except for SimRank on a diffuse graph."""
    is_diffuse: bool
    index_cutoff: Floats
    """For each target, the length below which its entries are left out of the inverted index."""


def simrank_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """The factors for SimRank's two walkers. Only `offered` groups get a row as targets."""
    chain = Chain(walk, offered)
    out, back, size = chain.out, chain.back, chain.back.shape[0]
    hub_overlap = (
        hub_overlap_correction(chain, walk.groups.meet_chance, workers)
        if walk.is_projected
        else zeros(size, size)
    )
    units = chain.units
    seeds = scaled(
        sp.hstack([hub_overlap + identity(size), at_least(chain.to_wide, chain.wide_cutoff)], format="csr"),
        columns=units,
    )
    polynomials = simrank_polynomials(walk.decay, walk.lowest, chain.misfit)
    steps = Steps.of(back, out, workers)
    # A row with no offered queries close by has low scores throughout, so it must keep lower entries.
    offered_nearby = (
        with_values(back, back.data * (1 - scaled(back, columns=walk.groups.meet_chance).data)) @ offered
    )
    cutoff = chain.cutoff * np.minimum(steps.leaving() + offered_nearby, 1).astype(np.float32)
    series = steps.series(polynomials, seeds, cutoff * units[:size], workers)
    del steps, offered_nearby

    meetings = _MeetingMatrix(chain, hub_overlap, *diagonal_correction(walk, chain, series, workers), workers)
    rank_one = _NO_RANK_ONE
    if chain.is_diffuse:
        rank_one = rank_one_correction(chain, polynomials, seeds, series, meetings.times)
    weights, onward = meetings.own, meetings.onward(chain.cutoff / 3)
    del meetings, hub_overlap, seeds

    lightest = np.minimum.reduceat(
        np.where(out.data > 1e-7, out.data * units[out.indices], 1), out.indptr[:-1]
    )
    cutoff = np.minimum(lightest / 2, chain.cutoff * np.sqrt(out @ units[:size] ** 2)).astype(np.float32)
    targets = triple_product(unsorted(rows_only(out, offered)), series, onward, cutoff, workers)
    first = out.indptr[:-1]
    known = offered & (np.diff(out.indptr) == 1) & (walk.intermediates.meet_chance[out.indices[first]] == 1)
    within_group = np.float32(walk.groups.decay) * known * out.data[first] ** 2
    return Factors(
        walk.groups.step,
        series,
        np.float32(walk.groups.decay) * weights,
        targets,
        within_group,
        rank_one * np.float32(walk.groups.decay**0.5),
        chain.is_diffuse,
        np.float32(_INDEX_CUTOFF * chain.cutoff / CUTOFF) * cutoff,
    )


def walk_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """The factors for the walk with restart.

    A source's walker is followed as far as its first hub. What leaves a hub is spread too thinly to follow,
    but the walk is reversible, so that part is read from each target's way to the hub.
    """
    chain = Chain(walk, offered)
    out, back = chain.out, chain.back
    clicks = out.T @ walk.clicks
    is_hub, terms = walk.intermediates.step.degrees() > _HUB_GROUPS, walk_polynomial(walk.decay)
    cutoff = (chain.cutoff / 4 * np.minimum(1, np.median(clicks) / clicks)).astype(np.float32)
    rows = Steps.of(back, out, workers).series(
        terms, rows_only(identity(len(clicks)), is_hub), cutoff, workers
    )
    to_hubs = matrix_of(rows, 0, len(clicks))
    del rows
    from_hubs = scaled(rows_only(out, offered) @ to_hubs, walk.clicks, 1 / clicks)
    # A head query's visits come through more nodes than a row keeps, so it is a feature of its own.
    onward, is_head = rows_only(back, ~is_hub), offered & (walk.groups.step.degrees() > _HEAD_DEGREE)
    direct = from_hubs + columns_only(onward, offered & ~is_head).T.tocsr()
    arrivals = unsorted(sp.hstack([direct, identity(len(offered))[:, is_head]], format="csr"))
    seeds = sp.hstack([identity(len(clicks)), onward[:, is_head]], format="csr")
    del to_hubs, from_hubs, direct
    values = np.zeros((len(arrivals.values), RANK), np.float32)
    values[:, 0] = arrivals.values
    targets = SparseRows(arrivals.indptr, arrivals.indices, values)
    series = Steps.of(onward, out, workers).series(terms, seeds, cutoff, workers)
    weights = np.full(seeds.shape[1], walk.decay, np.float32)
    return Factors(
        walk.groups.step,
        series,
        weights,
        targets,
        np.zeros(len(offered), np.float32),
        _NO_RANK_ONE,
        chain.is_diffuse,
        np.zeros(len(offered), np.float32),
    )


_BLOCK = 2_000_000


class _MeetingMatrix:
    """K, features by features: the worth of having one walker at each, who may meet there or a step later.

    It is in the chain's units. It is too large to hold, so it is made a block of rows at a time.
    """

    def __init__(
        self, chain: Chain, hub_overlap: sp.csr_array, at_groups: Floats, at_nodes: Floats, workers: Workers
    ) -> None:
        back, at_wide, size = chain.to_narrow, at_groups[chain.is_wide], len(chain.units)
        later = row_squares(back, at_groups)
        at_nodes = at_nodes + squares_below(chain.to_wide, chain.wide_cutoff) @ at_wide
        at_nodes -= np.minimum(row_squares(hub_overlap, later), later / 2)
        self.own = np.append(np.maximum(later + at_nodes, 1e-30), at_wide).astype(np.float32) / chain.units**2
        """The diagonal."""
        units, own = chain.units[: len(later)], self.own[: len(later)]
        matrices = workers.side_by_side(
            lambda: scaled(back, 1 / (own * units), at_groups).T.tocsr(),
            lambda: scaled(back, 1 / units),
            lambda: hub_overlap + hub_overlap.T,
        )
        for matrix in matrices[1:]:
            matrix.resize(size, matrix.shape[1])
        self._arrivals, self._back, self._credited = map(unsorted, matrices)
        links = with_values(matrices[1], np.ones(back.nnz, np.float32))
        self._costs = links @ self._arrivals.degrees() + 1
        self._blocks, self._workers = spans_by_cost(self._costs, _BLOCK), workers
        self._scratch = per_thread(lambda: (np.zeros(size, np.float32), np.empty(size + 1, np.int32)))

    def _rows(self, start: int, stop: int, cutoff: float) -> Csr:
        room = int(self._costs[start:stop].sum() * 1.001) + 1
        indptr, indices, values = (
            np.zeros(stop - start + 1, np.int64),
            *(np.empty(room, kind) for kind in "if"),
        )
        given = self._back, self._arrivals, self._credited, cutoff, *self._scratch(), start
        used = _multiply(*given, Csr(indptr, indices, values, len(self.own)))
        return Csr(indptr, indices[:used].copy(), values[:used].copy(), len(self.own))

    def times(self, vector: Doubles) -> Doubles:
        """`K @ vector`."""
        vector = self.own * vector
        return np.concatenate(
            self._workers.map(lambda start, stop: self._rows(start, stop, 0.0).scipy() @ vector, self._blocks)
        )

    def onward(self, cutoff: float) -> Csr:
        """K with each column divided by its diagonal entry, without what is then under `cutoff`."""
        return stacked(
            self._workers.map(lambda start, stop: self._rows(start, stop, cutoff), self._blocks),
            self._workers,
        )


@kernel
def _multiply(
    back: Csr, arrivals: Csr, credited: Csr, cutoff: float, sums: Floats, found: Ids, start: int, rows: Csr
) -> int:
    """Rows of `back @ arrivals` with 1 on the diagonal and nothing where `credited` has entries."""
    used, last = 0, len(back.indices) - 1
    for row in range(start, start + len(rows.indptr) - 1):
        count = 0
        for edge in range(back.indptr[row], back.indptr[row + 1]):
            prefetch(arrivals.indptr, back.indices[min(edge + 16, last)])
            prefetch(arrivals.indices, arrivals.indptr[back.indices[min(edge + 8, last)]])
            prefetch(arrivals.values, arrivals.indptr[back.indices[min(edge + 8, last)]])
            for at in range(arrivals.indptr[back.indices[edge]], arrivals.indptr[back.indices[edge] + 1]):
                found[count] = other = arrivals.indices[at]
                count += sums[other] == 0
                sums[other] += back.values[edge] * arrivals.values[at] + np.float32(1e-30)
        for at in range(credited.indptr[row], credited.indptr[row + 1]):
            sums[credited.indices[at]] = 0
        rows.indices[used], rows.values[used], sums[row] = row, 1, 0
        used += 1
        for at in range(count):
            rows.indices[used], rows.values[used] = found[at], sums[found[at]]
            used += sums[found[at]] > cutoff
            sums[found[at]] = 0
        rows.indptr[row - start + 1] = used
    return used
