"""Sparse matrices with four values an entry, one for each polynomial, and their products with pruning.

Columns are called *features*. The *length* of an entry is the Euclidean norm of its four values.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Csr, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Span, Workers, per_thread, spans_by_cost
from querykin.measures.simrank.simd import RANK, add_scaled, dot, set_scaled

_MAX_ROW_ENTRIES = 256
"""The most entries that a row keeps."""
_AHEAD = 6
_Finish = Callable[[Floats], Floats]


class SparseRows(NamedTuple):
    """Four CSR matrices with one pattern. `values` is entries by `RANK`, and rows are not sorted."""

    indptr: Longs
    features: Ids
    values: Floats


class Accumulator(NamedTuple):
    """A sparse accumulator for one row. Callers track its `count` of entries, and clear it between rows."""

    slot: Ids
    """Where each feature is in the other two arrays, or -1."""
    features: Ids
    values: Floats


def empty_rows(rows: int) -> SparseRows:
    return SparseRows(np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty((0, RANK), np.float32))


def matrix_of(vectors: SparseRows, j: int, width: int) -> csr_array:
    """The j-th of the four matrices."""
    return Csr(vectors.indptr, vectors.features, vectors.values[:, j].copy(), width).scipy()


def accumulators(width: int) -> Callable[[], Accumulator]:
    """One accumulator for each thread. An extra slot at the end of its values always holds zeros."""
    return per_thread(
        lambda: Accumulator(
            np.full(width, -1, np.int32), np.empty(width, np.int32), np.zeros((width + 1, RANK), np.float32)
        )
    )


@helper
def square(values: Floats, at: int) -> float:
    """The squared length of an entry."""
    return dot(values, at, values, at)  # type: ignore[no-any-return]


@helper
def add(sums: Accumulator, count: int, feature: int, weight: float, values: Floats, at: int) -> int:
    """Add `weight * values[at]` to a feature. Returns the new count. A branch here would be unpredictable."""
    known = sums.slot[np.uint32(feature)]
    slot = np.uint32(count if known < 0 else known)
    sums.slot[np.uint32(feature)], sums.features[slot] = slot, feature
    add_scaled(sums.values, slot, values, at, weight)
    return count + (1 if known < 0 else 0)


@helper
def add_row(sums: Accumulator, count: int, weight: float, vectors: SparseRows, row: int) -> int:
    """Add `weight` times one row. Returns the new count."""
    for at in range(vectors.indptr[row], vectors.indptr[row + 1]):
        count = add(sums, count, vectors.features[np.uint64(at)], weight, vectors.values, at)
    return count


@helper
def fetch(vectors: SparseRows, row: int) -> None:
    """Prefetch the start of a row."""
    start = vectors.indptr[row]
    prefetch(vectors.features, start)
    for line in range(3):  # a loop as long as the row would be mispredicted
        prefetch(vectors.values, start + 4 * line)


@helper
def add_product(sums: Accumulator, count: int, matrix: Csr, row: int, vectors: SparseRows) -> int:
    """Add one row of `matrix @ vectors`. Returns the new count."""
    last = len(matrix.indices) - 1
    for edge in range(matrix.indptr[row], matrix.indptr[row + 1]):
        prefetch(vectors.indptr, matrix.indices[min(edge + 2 * _AHEAD, last)])
        fetch(vectors, matrix.indices[min(edge + _AHEAD, last)])
        count = add_row(sums, count, matrix.values[edge], vectors, matrix.indices[edge])
    return count


@helper
def clear(sums: Accumulator, count: int) -> None:
    for at in range(count):
        sums.slot[np.uint32(sums.features[at])] = -1
        set_scaled(sums.values, at, sums.values, len(sums.features), 1.0)


@helper
def write_row(sums: Accumulator, count: int, cutoff: float, rows: SparseRows, row: int) -> None:
    """Move the entries longer than `cutoff`, or the longest if too many are, to `rows`. Clears `sums`."""
    start, threshold = rows.indptr[row], cutoff * cutoff
    while True:
        end = at = 0
        while at < count and end < _MAX_ROW_ENTRIES:
            rows.features[np.uint64(start + end)] = sums.features[np.uint64(at)]
            set_scaled(rows.values, start + end, sums.values, at, 1.0)
            end += square(sums.values, at) > threshold
            at += 1
        if at == count:
            break
        threshold *= 2.0
    rows.indptr[row + 1] = start + end
    clear(sums, count)


_BLOCK = 60_000
_USUAL_ENTRIES = 32
"""Rows seldom have more entries than this on average."""


class _RowBuilder:
    """Concatenates blocks of rows in order, whichever order threads deliver them in."""

    def __init__(self, height: int, reuse: SparseRows | None) -> None:
        self._indptr = np.zeros(height + 1, np.int64)
        self._arrays: list[Any] = [array.base for array in reuse[1:]] if reuse else [None, None]
        self._waiting: dict[int, SparseRows] = {}
        self._rows, self._lock = 0, threading.Lock()

    def put(self, start: int, block: SparseRows) -> None:
        """Add a block, whose arrays the caller may then reuse."""
        if start != self._rows:  # it may have to wait; once its turn has come, nothing else can take it
            block = SparseRows(block.indptr, block.features.copy(), block.values.copy())
        with self._lock:
            self._waiting[start] = block
            while ready := self._waiting.pop(self._rows, None):
                self._append(ready)

    def _append(self, block: SparseRows) -> None:
        used, height = self._indptr[self._rows], len(self._indptr) - 1
        self._indptr[self._rows : self._rows + len(block.indptr)] = used + block.indptr
        self._rows, end = self._rows + len(block.indptr) - 1, used + block.indptr[-1]
        for at, (array, part) in enumerate(zip(self._arrays, block[1:], strict=True)):
            if array is None or len(array) < end:  # spare room costs nothing until it is written
                size = max(_USUAL_ENTRIES * height, min(end * (2 * height // self._rows), 4 * end))
                self._arrays[at] = np.empty((size, *part.shape[1:]), part.dtype)
                self._arrays[at][:used] = array[:used] if used else 0
            self._arrays[at][used:end] = part

    def finish(self) -> SparseRows:
        return SparseRows(self._indptr, *(array[: self._indptr[-1]] for array in self._arrays))


def build_rows(
    fill: Callable[[int, SparseRows], None],
    blocks: list[Span],
    workers: Workers,
    finish: _Finish = np.asarray,
    reuse: SparseRows | None = None,
) -> SparseRows:
    """Build a matrix in parallel, where `fill(start, rows)` writes the block of rows from `start` on.

    `finish` maps each block's values. The result takes over the memory of `reuse`, an earlier result.
    """
    if not blocks:
        return empty_rows(0)
    room, builder = (
        max(stop - start for start, stop in blocks) * _MAX_ROW_ENTRIES,
        _RowBuilder(blocks[-1][1], reuse),
    )
    buffers = per_thread(lambda: (np.empty(room, np.int32), np.empty((room, RANK), np.float32)))

    def block(start: int, stop: int) -> None:
        rows = SparseRows(np.zeros(stop - start + 1, np.int64), *buffers())
        fill(start, rows)
        used = rows.indptr[-1]
        builder.put(start, SparseRows(rows.indptr, rows.features[:used], finish(rows.values[:used])))

    workers.map(block, blocks)
    return builder.finish()


def blocks_of(*matrices: Csr) -> list[Span]:
    """Blocks of rows with about equal numbers of entries in these matrices together."""
    return spans_by_cost(sum((matrix.degrees() for matrix in matrices), np.array(4)), _BLOCK)


_SORT_BLOCK = 1_000_000


def triple_product(
    matrix: Csr,
    vectors: SparseRows,
    onward: Csr,
    cutoff: Floats,
    workers: Workers,
    finish: _Finish = np.asarray,
) -> SparseRows:
    """`matrix @ vectors @ onward`, keeping the entries longer than their row's `cutoff`.

    It sorts each row of `onward` in place, so that the small products can be skipped.
    """
    inner, outer = accumulators(onward.height), accumulators(onward.width)
    workers.map(lambda *span: _sort_descending(onward, *span), spans_by_cost(onward.degrees(), _SORT_BLOCK))

    def fill(start: int, rows: SparseRows) -> None:
        _fill_triple_product(matrix, vectors, onward, cutoff, inner(), outer(), start, rows)

    return build_rows(fill, blocks_of(matrix), workers, finish)


@kernel
def _sort_descending(matrix: Csr, start: int, stop: int) -> None:
    """Sort each of these rows by descending value, with Shell's sort."""
    indices, values = matrix.indices, matrix.values
    for row in range(start, stop):
        first, end = matrix.indptr[row], matrix.indptr[row + 1]
        gap = end - first
        while gap > 1:
            gap = 1 if gap < 16 else gap // 3 | 1
            for at in range(first + gap, end):
                index, value, place = indices[at], values[at], at
                while place - gap >= first and values[place - gap] < value:
                    indices[place], values[place] = indices[place - gap], values[place - gap]
                    place -= gap
                indices[place], values[place] = index, value


@kernel
def _fill_triple_product(
    matrix: Csr,
    vectors: SparseRows,
    onward: Csr,
    cutoff: Floats,
    inner: Accumulator,
    outer: Accumulator,
    start: int,
    rows: SparseRows,
) -> None:
    for row in range(len(rows.indptr) - 1):
        found, count = add_product(inner, 0, matrix, start + row, vectors), 0
        for at in range(found):
            prefetch(onward.indices, onward.indptr[inner.features[at]])
            prefetch(onward.values, onward.indptr[inner.features[at]])
        for at in range(found):
            feature = inner.features[at]
            lightest = 0.25 * cutoff[start + row] / np.sqrt(square(inner.values, at))
            for edge in range(onward.indptr[feature], onward.indptr[feature + 1]):
                if onward.values[edge] <= lightest:
                    break
                count = add(outer, count, onward.indices[edge], onward.values[edge], inner.values, at)
        clear(inner, found)
        write_row(outer, count, cutoff[start + row], rows, row)
