"""Small operations on scipy's CSR matrices that keep them float32 and never sort them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, offsets_of
from querykin.core.workers import Workers, spans, spans_by_cost

_BLOCK = 200_000
_MOST_BLOCKS = 16
"""Each of scipy's products clears arrays as long as the matrix is wide."""


def with_values(matrix: Any, values: Any) -> Any:
    """The same pattern, sharing its memory."""
    parts = (values.astype(np.float32, copy=False), matrix.indices, matrix.indptr)
    return sp.csr_array(parts, shape=matrix.shape)


def by_row(matrix: Any, values: Any) -> Any:
    """Each row's value, once for each of its entries."""
    return np.repeat(values, np.diff(matrix.indptr))


def scaled(matrix: Any, rows: Any = None, columns: Any = None) -> Any:
    """Each row or column multiplied by its factor."""
    values = matrix.data
    if rows is not None:
        values = values * by_row(matrix, rows.astype(np.float32, copy=False))
    if columns is not None:
        values = values * columns.astype(np.float32, copy=False)[matrix.indices]
    return with_values(matrix, values)


def only(matrix: Any, wanted: Any) -> Any:
    """The entries that are `wanted`, which has a flag for each."""
    kept = with_values(matrix, wanted).copy()
    kept.data *= matrix.data
    kept.eliminate_zeros()
    return kept


def rows_only(matrix: Any, wanted: Any) -> Any:
    return only(matrix, by_row(matrix, wanted))


def columns_only(matrix: Any, wanted: Any) -> Any:
    return only(matrix, wanted[matrix.indices])


def by_blocks(make: Callable[[int, int], Any], like: Any, workers: Workers) -> Any:
    """Stack what `make(start, stop)` gives for blocks of the rows of `like`, made side by side."""
    blocks = spans_by_cost(np.diff(like.indptr) + 1, max(_BLOCK, like.nnz / _MOST_BLOCKS))
    return sp.vstack(workers.map(make, blocks), format="csr")


def together(workers: Workers, *jobs: Callable[[], Any]) -> list[Any]:
    """The results of unrelated jobs, each of which can use only one core."""
    return workers.map(lambda index, _: jobs[index](), spans(len(jobs), 1))


def stacked(blocks: list[Csr], workers: Workers) -> Csr:
    indices, values, indptr = together(
        workers,
        lambda: np.concatenate([block.indices for block in blocks]),
        lambda: np.concatenate([block.values for block in blocks]),
        lambda: offsets_of(np.concatenate([block.degrees() for block in blocks])),
    )
    return Csr(indptr, indices, values, blocks[0].width)


def row_squares(matrix: Any, weights: Any) -> Any:
    """The sum of each row's squares, weighed by column."""
    return with_values(matrix, matrix.data**2) @ weights.astype(np.float32, copy=False)


def at_least(matrix: Any, least: float) -> Any:
    return only(matrix, matrix.data >= least)


def squares_below(matrix: Any, least: float) -> Any:
    return with_values(matrix, matrix.data**2 * (matrix.data < least))


def diagonal(values: Any) -> Any:
    ids = np.arange(len(values) + 1, dtype=np.int32)
    return sp.csr_array((values.astype(np.float32), ids[:-1], ids), shape=(len(values), len(values)))


def identity(size: int) -> Any:
    return diagonal(np.ones(size, np.float32))


def zeros(height: int, width: int) -> Any:
    return sp.csr_array((height, width), dtype=np.float32)


def unsorted(matrix: Any) -> Csr:
    """As `Csr.of`, for kernels that need no order within a row."""
    indptr, indices = matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False)
    return Csr(indptr, indices, matrix.data.astype(np.float32, copy=False), int(matrix.shape[1]))
