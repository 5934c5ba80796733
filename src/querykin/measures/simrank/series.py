"""Where the walker from each stop goes, over all time, as one short row.

With G the two steps from stop to stop, the stops' scores are the sum over t of cᵗ Gᵗ E Gᵗᵀ. In G's eigenvalues
that is 1 / (1 - c x y), which four products f(x) f(y) of polynomials match closely. So the scores are the sum
of four f(G) E f(G)ᵀ, and a row of the four f(G) holds all that a walker does.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.polynomial import chebyshev

from querykin.core.arrays import Csr, Doubles, Floats
from querykin.core.jit import kernel
from querykin.core.workers import Workers
from querykin.measures.simrank.vectors import (
    LANES,
    Tally,
    Vectors,
    add,
    add_product,
    in_blocks,
    no_vectors,
    products,
    tallies,
    write_row,
)
from querykin.measures.simrank.walks import Walk, scaled

_FIT = 0.0075
_MAX_DEGREE = 24
_NODES = np.cos(np.pi * (np.arange(200) + 0.5) / 200)
_PAIRS_PER_EDGE = 8
_FREE_PAIRS = 2_000_000


def pair_polynomials(decay: float, lowest: float) -> Doubles:
    """The four f, as Chebyshev coefficients on `lowest` to 1, of the least degree that fits."""
    x = lowest + (_NODES + 1) * (1 - lowest) / 2
    wanted = 1 / (1 - decay * np.outer(x, x))
    unit = 1 / np.sqrt(wanted.diagonal())
    weights = unit * np.where(x < -0.25, 0.03, 1)  # eigenvalues so low are possible, but all but unknown
    for degree in range(LANES - 1, _MAX_DEGREE + 1):
        basis, triangle = np.linalg.qr(chebyshev.chebvander(_NODES, degree) * weights[:, None])
        values, vectors = np.linalg.eigh(basis.T @ (weights[:, None] * wanted * weights) @ basis)
        terms = np.linalg.solve(triangle, vectors[:, -LANES:] * np.sqrt(np.abs(values[-LANES:])))
        fitted = chebyshev.chebval(_NODES, terms)
        if np.abs(unit[:, None] * (fitted.T @ fitted - wanted) * unit)[np.ix_(x > 0, x > 0)].max() < _FIT:
            break
    return terms


def visit_polynomial(decay: float) -> Doubles:
    """1 / (1 - c x) on 0 to 1, in the first lane."""
    terms = chebyshev.chebfit(_NODES, 1 / (1 - decay * (_NODES + 1) / 2), _MAX_DEGREE)
    return np.outer(terms[terms > _FIT / 4], np.eye(LANES)[0])


class Chain:
    """G, multiplied out except through the few groups that have so many stops that they would fill it."""

    def __init__(self, walk: Walk) -> None:
        out, back, degrees = walk.groups.step.scipy(), walk.stops.step.scipy(), walk.groups.step.degrees()
        counts = np.bincount(degrees)
        affordable = (
            np.cumsum(counts * np.arange(len(counts)) ** 2) <= _PAIRS_PER_EDGE * out.nnz + _FREE_PAIRS
        )
        self.is_wide = ~affordable[degrees]
        self.to_wide, self.from_wide = back[:, self.is_wide], out[self.is_wide]
        self.to_narrow = without_zeros(scaled(back, columns=~self.is_wide))
        self.direct, self.lowest = self.to_narrow @ out, walk.lowest

    def leaving(self) -> Doubles:
        """The chance that two steps take a walker from each stop to another."""
        staying = self.direct.diagonal() + self.to_wide.multiply(self.from_wide.T).sum(axis=1)
        moving = self.direct.sum(axis=1) + self.to_wide @ self.from_wide.sum(axis=1)
        return np.clip(moving - staying, 1e-5, 1)

    def series(
        self, terms: Doubles, seeds: Any, least: Floats, workers: Workers, moves: Any = None
    ) -> Vectors:
        """The polynomials of G times `seeds`, by Clenshaw's recurrence. A walker leaves only where `moves`."""
        size, width = seeds.shape
        stretch, shift = 4 / (1 - self.lowest), 2 * (1 + self.lowest) / (1 - self.lowest)
        factors = np.full(size, stretch) if moves is None else stretch * moves
        direct = unsorted(
            scaled(self.direct, factors) - sp.eye_array(size, format="csr", dtype=np.float32) * shift
        )
        to_wide, from_wide = unsorted(scaled(self.to_wide, factors)), unsorted(self.from_wide)
        same, starts = unsorted(sp.eye_array(width, format="csr")), unsorted(seeds)
        wide_least = (self.from_wide @ least / stretch).astype(np.float32)
        tally, costs = tallies(width), direct.degrees() + to_wide.degrees()
        current = before = no_vectors(size)
        for degree in reversed(range(len(terms))):
            wide = (
                products(from_wide, current, same, wide_least, workers) if from_wide.height else no_vectors(0)
            )
            term, share = terms[degree : degree + 1].astype(np.float32), 1.0 if degree else 0.5
            given = (direct, current, to_wide, wide, before, starts, term, share, least)
            current, before = (
                in_blocks(
                    lambda start, rows, given=given: _recur(*given, tally(), start, rows), costs, workers
                ),
                current,
            )
        return current


def without_zeros(matrix: Any) -> Any:
    matrix = matrix.copy()
    matrix.eliminate_zeros()
    return matrix


def unsorted(matrix: Any) -> Csr:
    """As `Csr.of`, but the kernels here need no order within a row, which saves a sort."""
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float32)
    return Csr(*(array.astype(kind, copy=False) for array, kind in parts), int(matrix.shape[1]))


@kernel
def _recur(
    direct: Csr,
    current: Vectors,
    to_wide: Csr,
    wide: Vectors,
    before: Vectors,
    seeds: Csr,
    term: Floats,
    share: float,
    least: Floats,
    tally: Tally,
    start: int,
    rows: Vectors,
) -> None:
    for stop in range(start, start + len(rows.indptr) - 1):
        count = add_product(tally, 0, direct, stop, current)
        count = add_product(tally, count, to_wide, stop, wide)
        if share != 1.0:
            for at in range(count):
                for lane in range(LANES):
                    tally.lanes[at, lane] *= share
        for at in range(before.indptr[stop], before.indptr[stop + 1]):
            count = add(tally, count, before.features[at], np.float32(-1), before.lanes, at)
        for edge in range(seeds.indptr[stop], seeds.indptr[stop + 1]):
            count = add(tally, count, seeds.indices[edge], seeds.values[edge], term, 0)
        write_row(tally, count, least[stop], rows, stop - start)
