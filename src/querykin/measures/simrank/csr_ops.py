"""Small operations on scipy's CSR matrices that keep them float32 and never sort them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Csr, Floats, offsets_of
from querykin.core.workers import Workers, spans_by_cost

_Vector = NDArray[np.number | np.bool_]
_Value = TypeVar("_Value", bound=np.generic)
_BLOCK = 200_000
_MOST_BLOCKS = 16
"""Each of scipy's products clears arrays as long as the matrix is wide."""


def with_values(matrix: sp.csr_array, values: _Vector) -> sp.csr_array:
    """A matrix with the same pattern, whose memory it shares, and new values."""
    parts = (values.astype(np.float32, copy=False), matrix.indices, matrix.indptr)
    return sp.csr_array(parts, shape=matrix.shape)


def row_view(matrix: sp.csr_array, start: int, stop: int) -> sp.csr_array:
    """`matrix[start:stop]`, sharing its memory."""
    entries, view = slice(matrix.indptr[start], matrix.indptr[stop]), zeros(stop - start, matrix.shape[1])
    # scipy's constructor would copy a small part of a large array.
    view.data, view.indices = matrix.data[entries], matrix.indices[entries]
    view.indptr = matrix.indptr[start : stop + 1] - entries.start
    return view


def by_row(matrix: sp.csr_array, values: NDArray[_Value]) -> NDArray[_Value]:
    """Repeat each row's value once for each of its entries."""
    return np.repeat(values, np.diff(matrix.indptr))


def scaled(matrix: sp.csr_array, rows: _Vector | None = None, columns: _Vector | None = None) -> sp.csr_array:
    """`diag(rows) @ matrix @ diag(columns)`, leaving out a factor that is None."""
    values = matrix.data
    if rows is not None:
        values = values * by_row(matrix, rows.astype(np.float32, copy=False))
    if columns is not None:
        values = values * columns.astype(np.float32, copy=False)[matrix.indices]
    return with_values(matrix, values)


def entries_only(matrix: sp.csr_array, wanted: Bools) -> sp.csr_array:
    """Keep the entries that are `wanted`, which has a flag for each."""
    kept = with_values(matrix, wanted).copy()
    kept.data *= matrix.data
    kept.eliminate_zeros()
    return kept


def rows_only(matrix: sp.csr_array, wanted: Bools) -> sp.csr_array:
    return entries_only(matrix, by_row(matrix, wanted))


def columns_only(matrix: sp.csr_array, wanted: Bools) -> sp.csr_array:
    return entries_only(matrix, wanted[matrix.indices])


def by_blocks(make: Callable[[int, int], sp.csr_array], like: sp.csr_array, workers: Workers) -> sp.csr_array:
    """Stack what `make(start, stop)` gives for blocks of the rows of `like`, made side by side."""
    blocks = spans_by_cost(np.diff(like.indptr) + 1, max(_BLOCK, like.nnz / _MOST_BLOCKS))
    return sp.vstack(workers.map(make, blocks), format="csr")


def stacked(blocks: list[Csr], workers: Workers) -> Csr:
    """Stack blocks of rows into one matrix."""
    parts: list[Any] = workers.side_by_side(
        lambda: np.concatenate([block.indices for block in blocks]),
        lambda: np.concatenate([block.values for block in blocks]),
        lambda: offsets_of(np.concatenate([block.degrees() for block in blocks])),
    )
    indices, values, indptr = parts
    return Csr(indptr, indices, values, blocks[0].width)


def row_squares(matrix: sp.csr_array, weights: _Vector) -> Floats:
    """The sum of each row's squared entries, each times the weight of its column."""
    sums: Floats = with_values(matrix, matrix.data**2) @ weights.astype(np.float32, copy=False)
    return sums


def at_least(matrix: sp.csr_array, least: float) -> sp.csr_array:
    return entries_only(matrix, matrix.data >= least)


def squares_below(matrix: sp.csr_array, least: float) -> sp.csr_array:
    """The squares of the entries below `least`, with zeros in place of the others."""
    return with_values(matrix, matrix.data**2 * (matrix.data < least))


def diagonal(values: _Vector) -> sp.csr_array:
    ids = np.arange(len(values) + 1, dtype=np.int32)
    return sp.csr_array((values.astype(np.float32), ids[:-1], ids), shape=(len(values), len(values)))


def identity(size: int) -> sp.csr_array:
    return diagonal(np.ones(size, np.float32))


def zeros(height: int, width: int) -> sp.csr_array:
    return sp.csr_array((height, width), dtype=np.float32)


def unsorted(matrix: sp.csr_array) -> Csr:
    """As `Csr.of`, for kernels that need no order within a row."""
    indptr, indices = matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False)
    return Csr(indptr, indices, matrix.data.astype(np.float32, copy=False), int(matrix.shape[1]))
