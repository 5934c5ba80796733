"""Small operations on sparse matrices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Longs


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
    scaled = matrix.data / np.repeat(row_norms(matrix), np.diff(matrix.indptr))
    return sp.csr_array((scaled, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_norms(matrix: Any) -> Any:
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
