"""Small operations on scipy's sparse matrices."""

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Floats, Integers, Longs


def incidence(rows: Integers, columns: Integers, height: int, width: int) -> sp.csr_array:
    """Return a matrix with a 1 at each (`rows[i]`, `columns[i]`). Pairs with a -1 are left out."""
    kept = (rows >= 0) & (columns >= 0)
    if not kept.all():
        rows, columns = rows[kept], columns[kept]
    places = (rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False))
    matrix = sp.csr_array((np.ones(len(rows), np.float32), places), shape=(height, width))
    matrix.data[:] = 1
    return matrix


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Return the matrix with each row scaled to Euclidean length 1."""
    scaled = matrix.data / np.repeat(row_norms(matrix), np.diff(matrix.indptr))
    return sp.csr_array((scaled, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_norms(matrix: sp.csr_array) -> Floats:
    """Return the Euclidean length of each row."""
    squares = sp.csr_array((np.square(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
    return np.asarray(np.sqrt(squares.sum(axis=1)))


def roots(parents: Longs) -> Longs:
    """Return the root of each node in a forest, in which a root is its own parent."""
    while not np.array_equal(parents, grandparents := parents[parents]):
        parents = grandparents
    return parents
