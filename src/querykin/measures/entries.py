"""Single entries of a sparse matrix, for kernels."""

import numpy as np

from querykin.core.arrays import Csr
from querykin.core.jit import helper


@helper
def first_from(matrix: Csr, row: int, column: int) -> int:
    """The place of the row's first entry in this column or a later one."""
    low, high = matrix.indptr[row], matrix.indptr[row + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if matrix.indices[middle] < column else (low, middle)
    return int(low)


@helper
def value_at(matrix: Csr, row: int, column: int) -> float:
    place = first_from(matrix, row, column)
    found = place < matrix.indptr[row + 1] and matrix.indices[place] == column
    return np.float64(matrix.values[place]) if found else 0.0
