"""The pruned rows of f_j(G), which sum up where the walker from each intermediate node goes over time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Csr, Doubles, Floats
from querykin.core.jit import kernel
from querykin.core.workers import Workers
from querykin.measures.simrank.approx.polynomials import Polynomials
from querykin.measures.simrank.approx.sparse_rows import (
    Accumulator,
    SparseRows,
    accumulators,
    add,
    add_product,
    add_row,
    blocks_of,
    build_rows,
    empty_rows,
    write_row,
)
from querykin.measures.simrank.csr_ops import (
    by_blocks,
    by_row,
    columns_only,
    entries_only,
    row_squares,
    unsorted,
)
from querykin.measures.simrank.transitions import Walk

CUTOFF = 0.012
"""The usual `Chain.cutoff`."""
_LOW_SCORES, _FINE = 3, 12
"""`CUTOFF` is divided by the first where lists go down to low scores, or by the second in Liu's graph, whose
steps are spread more thinly. In a small component, where precision is cheap, the second applies once more.
"""
_CLOSE_FIT, _USUAL_FIT, _ROUGH_FIT = 0.0015, 0.0075, 0.02
_MIN_UNIT = 0.1
_DEFER_DEGREE = 3
FEW_EDGES = 100_000
"""In a component with fewer edges, more precision costs little."""
_DIFFUSE = 0.05
"""A graph is diffuse if wide groups have more than this share of its edges."""
_PAIRS_PER_EDGE = 8
_FREE_PAIRS = 2_000_000


class Chain:
    """The Markov chain G = `back @ out` of one component, and how finely to prune it.

    A group is *wide* if it has too many intermediate nodes to list their pairs, and otherwise *narrow*. The
    *features* of a row are the intermediate nodes, followed by the wide groups.
    """

    def __init__(self, walk: Walk, offered: Bools) -> None:
        self.out, self.back = walk.groups.step.scipy(), walk.intermediates.step.scipy()
        degrees = walk.groups.step.degrees()
        counts = np.bincount(degrees)
        pairs = np.cumsum(counts * np.arange(len(counts)) ** 2)
        self.is_wide = (pairs > _PAIRS_PER_EDGE * self.out.nnz + _FREE_PAIRS)[degrees]
        self.to_wide = self.back[:, self.is_wide]
        self.to_narrow = columns_only(self.back, ~self.is_wide) if self.to_wide.nnz else self.back
        self.is_diffuse = bool(self.to_wide.nnz > _DIFFUSE * self.back.nnz)
        low_scores = self.is_diffuse or offered.mean() < 0.5  # either way, lists go down to lower scores
        is_small = self.back.nnz < FEW_EDGES
        if is_small:
            finer = _FINE * (_FINE if low_scores else 1)
        elif low_scores:
            finer = _FINE if walk.is_projected and not walk.is_merged else _LOW_SCORES
        else:
            finer = 1
        self.misfit = (
            _CLOSE_FIT if is_small else _ROUGH_FIT if walk.is_projected and finer == 1 else _USUAL_FIT
        )
        """How far the polynomials may be from the series. Each degree costs a round."""
        self.cutoff = CUTOFF / finer
        """A walker is not followed to where it has less chance of being than this."""
        worth = row_squares(self.back, walk.groups.meet_chance) + walk.intermediates.meet_chance
        units = np.sqrt(worth, dtype=np.float32).clip(_MIN_UNIT, 1)
        self.units = np.append(units, np.ones(self.to_wide.shape[1], np.float32))
        """Rows hold each feature's chance times this, which is low where walkers seldom meet. So a row keeps
        less of a distant hub, and a hub's own row, whose scores are all low, keeps more of everything."""
        self.wide_cutoff = self.cutoff / 2
        """Walkers who step to a wide group with less chance than this meet only if they share a stop."""

    def dense_series(self, polynomials: Polynomials, vector: Doubles, forwards: bool) -> Doubles:
        """Columns of `f_j(G) @ vector`, or of `vector @ f_j(G)` if `forwards`, without pruning."""
        basis = [vector]
        for root in polynomials.roots[:-1]:
            moved = basis[-1] @ self.back @ self.out if forwards else self.back @ (self.out @ basis[-1])
            basis.append(moved - root * basis[-1])
        return np.column_stack(basis) @ polynomials.terms


class Steps(NamedTuple):
    """G = diag(staying) + direct + to_deferred @ from_deferred.

    Groups with more than `_DEFER_DEGREE` intermediate nodes are *deferred*: multiplying them out would fill G
    in.
    """

    staying: Floats
    direct: Csr
    to_deferred: Csr
    from_deferred: Csr

    @classmethod
    def of(cls, back: csr_array, out: csr_array, workers: Workers) -> "Steps":
        is_deferred, staying = np.diff(out.indptr) > _DEFER_DEGREE, np.empty(back.shape[0], np.float32)

        def moving(start: int, stop: int) -> csr_array:
            both = columns_only(back[start:stop], ~is_deferred) @ out
            staying[start:stop] = both.diagonal(start)
            return entries_only(both, both.indices != by_row(both, np.arange(start, stop, dtype=np.int32)))

        direct = by_blocks(moving, back, workers)
        return cls(staying, *map(unsorted, (direct, back[:, is_deferred], out[is_deferred])))

    def leaving(self) -> Floats:
        """The chance that G takes a walker from each intermediate node to a different one."""
        there, back = self.to_deferred.scipy(), self.from_deferred.scipy()
        ones = np.ones(len(self.staying), np.float32)
        moving: Floats = (
            self.direct.scipy() @ ones + there @ (back @ ones) - there.multiply(back.T).sum(axis=1)
        )
        return np.clip(moving, 1e-5, 1)

    def series(
        self, polynomials: Polynomials, seeds: csr_array, cutoff: Floats, workers: Workers
    ) -> SparseRows:
        """`f_j(G) @ seeds` by Horner's rule, dropping the entries no longer than their row's `cutoff`."""
        sums, seeds = accumulators(seeds.shape[1]), unsorted(seeds)
        blocks, deferred_blocks = blocks_of(self.direct, self.to_deferred), blocks_of(self.from_deferred)
        deferred_cutoff = self.from_deferred.scipy() @ cutoff
        rows, reuse, deferred = empty_rows(len(cutoff)), None, None
        for term, root, gain in reversed(list(zip(*polynomials, strict=True))):
            fill_deferred = partial(_fill_deferred, self.from_deferred, rows, deferred_cutoff, 1 / gain)
            deferred = build_rows(
                partial(_with_accumulator, fill_deferred, sums), deferred_blocks, workers, reuse=deferred
            )
            given = (self, rows, deferred, seeds, term[None].astype(np.float32), root, cutoff, 1 / gain)
            advance = partial(_with_accumulator, partial(_horner_step, *given), sums)
            rows, reuse = build_rows(advance, blocks, workers, reuse=reuse), rows
        return rows


def _with_accumulator(
    fill: Callable[..., None], sums: Callable[[], Accumulator], start: int, rows: SparseRows
) -> None:
    fill(sums(), start, rows)


@kernel
def _fill_deferred(
    onward: Csr,
    current: SparseRows,
    cutoff: Floats,
    scale: float,
    sums: Accumulator,
    start: int,
    rows: SparseRows,
) -> None:
    """Write the pruned rows of `onward @ current` from `start` on."""
    for row in range(len(rows.indptr) - 1):
        write_row(
            sums, add_product(sums, 0, onward, start + row, current), scale * cutoff[start + row], rows, row
        )


@kernel
def _horner_step(
    steps: Steps,
    current: SparseRows,
    deferred: SparseRows,
    seeds: Csr,
    term: Floats,
    root: float,
    cutoff: Floats,
    scale: float,
    sums: Accumulator,
    start: int,
    rows: SparseRows,
) -> None:
    """Write the pruned rows of `(G - root) @ current + term * seeds` from `start` on."""
    for node in range(start, start + len(rows.indptr) - 1):
        count = 0
        if len(current.features):
            count = add_row(sums, count, steps.staying[node] - root, current, node)
            count = add_product(sums, count, steps.direct, node, current)
            count = add_product(sums, count, steps.to_deferred, node, deferred)
        for edge in range(seeds.indptr[node], seeds.indptr[node + 1]):
            count = add(sums, count, seeds.indices[edge], seeds.values[edge], term, 0)
        write_row(sums, count, scale * cutoff[node], rows, node - start)
