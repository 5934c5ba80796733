"""Look-ups of single entries of a sparse matrix, for use inside kernels."""

import numpy as np

from querykin.core.arrays import Csr
from querykin.core.jit import helper
from querykin.measures.topk import lower_bound


@helper
def first_from(matrix: Csr, row: int, column: int) -> int:
    """The place of the row's first entry in this column or a later one."""
    return lower_bound(matrix.indices, matrix.indptr[row], matrix.indptr[row + 1], column)


@helper
def value_at(matrix: Csr, row: int, column: int) -> float:
    """`matrix[row, column]`, or 0 where there is no entry."""
    place = first_from(matrix, row, column)
    found = place < matrix.indptr[row + 1] and matrix.indices[place] == column
    return np.float64(matrix.values[place]) if found else 0.0
