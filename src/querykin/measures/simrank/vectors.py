"""Sparse rows whose entries are four numbers each, and sums of them that drop what is small."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.prefetch import prefetch
from querykin.core.workers import Span, Workers, per_thread, spans_by_cost
from querykin.measures.simrank.lanes import LANES, add_lanes, dot, set_lanes

LONGEST = 256
"""The most entries that a row keeps."""
_BLOCK = 60_000
_USUAL = 32
"""Rows seldom have more entries than this on average."""
_AHEAD = 6


class Vectors(NamedTuple):
    indptr: Longs
    features: Ids
    lanes: Floats


class Tally(NamedTuple):
    """One row under construction. It is kept clean between rows."""

    slot: Ids
    """Where each feature is in the other two arrays, or -1."""
    features: Ids
    lanes: Floats


def no_vectors(rows: int) -> Vectors:
    return Vectors(np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty((0, LANES), np.float32))


def lane_of(vectors: Vectors, lane: int, width: int) -> Any:
    """One lane as a scipy matrix."""
    return Csr(vectors.indptr, vectors.features, vectors.lanes[:, lane].copy(), width).scipy()


def tallies(width: int) -> Callable[[], Tally]:
    """Each thread's own. One slot more than there are features always holds zeros."""
    return per_thread(
        lambda: Tally(
            np.full(width, -1, np.int32), np.empty(width, np.int32), np.zeros((width + 1, LANES), np.float32)
        )
    )


class _Pile:
    """Blocks of rows, put end to end in order however they arrive."""

    def __init__(self, height: int, spent: Vectors | None) -> None:
        self._indptr = np.zeros(height + 1, np.int64)
        self._arrays: list[Any] = [array.base for array in spent[1:]] if spent else [None, None]
        self._waiting: dict[int, Vectors] = {}
        self._rows, self._lock = 0, threading.Lock()

    def put(self, start: int, block: Vectors) -> None:
        with self._lock:
            self._waiting[start] = block
            while ready := self._waiting.pop(self._rows, None):
                self._append(ready)

    def _append(self, block: Vectors) -> None:
        used, height = self._indptr[self._rows], len(self._indptr) - 1
        self._indptr[self._rows : self._rows + len(block.indptr)] = used + block.indptr
        self._rows, end = self._rows + len(block.indptr) - 1, used + block.indptr[-1]
        for at, (array, part) in enumerate(zip(self._arrays, block[1:], strict=True)):
            if array is None or len(array) < end:  # spare room costs nothing until it is written
                size = max(_USUAL * height, min(end * (2 * height // self._rows), 4 * end))
                self._arrays[at] = np.empty((size, *part.shape[1:]), part.dtype)
                self._arrays[at][:used] = array[:used] if used else 0
            self._arrays[at][used:end] = part

    def finish(self) -> Vectors:
        return Vectors(self._indptr, *(array[: self._indptr[-1]] for array in self._arrays))


def in_blocks(
    fill: Callable[[int, Vectors], None],
    blocks: list[Span],
    workers: Workers,
    finish: Any = np.copy,
    spent: Vectors | None = None,
) -> Vectors:
    """Build rows side by side. `fill(start, rows)` writes those from `start`; `finish` may map the lanes.

    The result takes over the memory of `spent`, an earlier one.
    """
    if not blocks:
        return no_vectors(0)
    room, pile = max(stop - start for start, stop in blocks) * LONGEST, _Pile(blocks[-1][1], spent)
    buffers = per_thread(lambda: (np.empty(room, np.int32), np.empty((room, LANES), np.float32)))

    def block(start: int, stop: int) -> None:
        rows = Vectors(np.zeros(stop - start + 1, np.int64), *buffers())
        fill(start, rows)
        used = rows.indptr[-1]
        pile.put(start, Vectors(rows.indptr, rows.features[:used].copy(), finish(rows.lanes[:used])))

    workers.map(block, blocks)
    return pile.finish()


def blocks_of(*matrices: Csr) -> list[Span]:
    """For rows that are each the sum of these matrices' rows times vectors."""
    return spans_by_cost(sum((matrix.degrees() for matrix in matrices), np.array(4)), _BLOCK)


@helper
def square(lanes: Floats, at: int) -> Any:
    return dot(lanes, at, lanes, at)


@helper
def add(tally: Tally, count: int, feature: int, weight: Any, lanes: Floats, at: int) -> int:
    """Add `weight * lanes[at]` to a feature. Returns the new count. A branch here would be unpredictable."""
    known = tally.slot[np.uint32(feature)]
    slot = np.uint32(count if known < 0 else known)
    tally.slot[np.uint32(feature)], tally.features[slot] = slot, feature
    add_lanes(tally.lanes, slot, lanes, at, weight)
    return count + (1 if known < 0 else 0)


@helper
def add_row(tally: Tally, count: int, weight: Any, vectors: Vectors, row: int) -> int:
    for at in range(vectors.indptr[row], vectors.indptr[row + 1]):
        count = add(tally, count, vectors.features[np.uint64(at)], weight, vectors.lanes, at)
    return count


@helper
def fetch(vectors: Vectors, row: int) -> None:
    start = vectors.indptr[row]
    prefetch(vectors.features, start)
    for line in range(3):  # a loop as long as the row would be mispredicted
        prefetch(vectors.lanes, start + 4 * line)


@kernel
def add_product(tally: Tally, count: int, matrix: Csr, row: int, vectors: Vectors) -> int:
    """Add a row of `matrix @ vectors`."""
    last = len(matrix.indices) - 1
    for edge in range(matrix.indptr[row], matrix.indptr[row + 1]):
        prefetch(vectors.indptr, matrix.indices[min(edge + 2 * _AHEAD, last)])
        fetch(vectors, matrix.indices[min(edge + _AHEAD, last)])
        count = add_row(tally, count, matrix.values[edge], vectors, matrix.indices[edge])
    return count


@helper
def clear(tally: Tally, count: int) -> None:
    for at in range(count):
        tally.slot[np.uint32(tally.features[at])] = -1
        set_lanes(tally.lanes, at, tally.lanes, len(tally.features), 1.0)


@kernel
def write_row(tally: Tally, count: int, least: float, rows: Vectors, row: int) -> None:
    """Move the entries longer than `least`, or the longest of them, to `rows`."""
    start, bar = rows.indptr[row], least * least
    while True:
        end = at = 0
        while at < count and end < LONGEST:
            rows.features[np.uint64(start + end)] = tally.features[np.uint64(at)]
            set_lanes(rows.lanes, start + end, tally.lanes, at, 1.0)
            end += square(tally.lanes, at) > bar
            at += 1
        if at == count:
            break
        bar *= 2.0
    rows.indptr[row + 1] = start + end
    clear(tally, count)


def products(
    matrix: Csr, vectors: Vectors, onward: Csr, least: Floats, workers: Workers, finish: Any = np.copy
) -> Vectors:
    """`matrix @ vectors @ onward`, with only the entries longer than their row's `least`. Sorts `onward`."""
    inner, outer = tallies(onward.height), tallies(onward.width)
    workers.map(lambda *span: _heaviest_first(onward, *span), spans_by_cost(onward.degrees(), 16 * _BLOCK))

    def fill(start: int, rows: Vectors) -> None:
        _products(matrix, vectors, onward, least, inner(), outer(), start, rows)

    return in_blocks(fill, blocks_of(matrix), workers, finish)


@kernel
def _heaviest_first(matrix: Csr, start: int, stop: int) -> None:
    """Shell's sort on each row."""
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
def _products(
    matrix: Csr,
    vectors: Vectors,
    onward: Csr,
    least: Floats,
    inner: Tally,
    outer: Tally,
    start: int,
    rows: Vectors,
) -> None:
    for row in range(len(rows.indptr) - 1):
        found, count = add_product(inner, 0, matrix, start + row, vectors), 0
        for at in range(found):
            prefetch(onward.indices, onward.indptr[inner.features[at]])
            prefetch(onward.values, onward.indptr[inner.features[at]])
        for at in range(found):
            feature = inner.features[at]
            lightest = 0.25 * least[start + row] / np.sqrt(square(inner.lanes, at))
            for edge in range(onward.indptr[feature], onward.indptr[feature + 1]):
                if onward.values[edge] <= lightest:
                    break
                count = add(outer, count, onward.indices[edge], onward.values[edge], inner.lanes, at)
        clear(inner, found)
        write_row(outer, count, least[start + row], rows, row)
