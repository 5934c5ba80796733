"""Small operations on sparse matrices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Doubles, Longs
from querykin.core.jit import kernel
from querykin.core.workers import Workers, spans
from querykin.measures.entries import value_at

_BLOCK_PAIRS = 50_000


def incidence(rows: Any, columns: Any, height: int, width: int) -> Any:
    """A scipy matrix with a 1 at each pair of a row and a column; pairs with a -1 are left out."""
    kept = (rows >= 0) & (columns >= 0)
    if not kept.all():
        rows, columns = rows[kept], columns[kept]
    places = (rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False))
    matrix = sp.csr_array((np.ones(len(rows), np.float32), places), shape=(height, width))
    matrix.data[:] = 1
    return matrix


def unit_rows(matrix: Any) -> Any:
    """A scipy matrix with each row scaled to length 1."""
    scaled = matrix.data / np.repeat(_lengths(matrix), np.diff(matrix.indptr))
    return sp.csr_array((scaled, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_dots(matrix: Any, one: Any, other: Any, workers: Workers) -> Doubles:
    """The dot product of each pair of rows of a scipy matrix, in time that follows the shorter row."""
    rows, dots = Csr.of(matrix), np.zeros(len(one))

    def fill_block(start: int, stop: int) -> None:
        _fill_dots(
            rows, one[start:stop].astype(np.int64), other[start:stop].astype(np.int64), dots[start:stop]
        )

    workers.map(fill_block, spans(len(dots), _BLOCK_PAIRS))
    return dots


def row_cosines(matrix: Any, one: Any, other: Any, workers: Workers) -> Doubles:
    """0 where a row is empty."""
    lengths = _lengths(matrix)
    return np.asarray(
        row_dots(matrix, one, other, workers) / np.maximum(lengths[one] * lengths[other], 1e-30)
    )


def _lengths(matrix: Any) -> Any:
    squares = sp.csr_array((np.square(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
    return np.sqrt(squares.sum(axis=1))


def best_of_each(groups: Any, merits: Any, count: int) -> Longs:
    """For each group, its last member with the highest merit; -1 if it has none."""
    highest, best = np.full(count, -np.inf), np.full(count, -1)
    np.maximum.at(highest, groups, merits)
    leaders = np.flatnonzero(merits == highest[groups])
    np.maximum.at(best, groups[leaders], leaders)
    return best


def roots(parents: Longs) -> Longs:
    """Follow the pointers of a forest whose roots point to themselves."""
    while not np.array_equal(parents, grandparents := parents[parents]):
        parents = grandparents
    return parents


@kernel
def _fill_dots(matrix: Csr, one: Longs, other: Longs, dots: Doubles) -> None:
    for pair in range(len(dots)):
        short, long = one[pair], other[pair]
        if matrix.indptr[short + 1] - matrix.indptr[short] > matrix.indptr[long + 1] - matrix.indptr[long]:
            short, long = long, short
        for entry in range(matrix.indptr[short], matrix.indptr[short + 1]):
            dots[pair] += matrix.values[entry] * value_at(matrix, long, matrix.indices[entry])
