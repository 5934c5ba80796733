"""Sparse rows whose entries are four numbers each, and sums of them that drop what is small."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Floats, Ids, Longs, offsets_of
from querykin.core.jit import helper, kernel
from querykin.core.prefetch import prefetch
from querykin.core.workers import Workers, per_thread, spans_by_cost

LANES = 4
LONGEST = 256
"""The most entries that a row keeps."""
_BLOCK = 30_000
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


def in_blocks(
    fill: Callable[[int, Vectors], None], costs: Any, workers: Workers, finish: Any = None
) -> Vectors:
    """Build rows side by side. `fill(start, rows)` writes those from `start`; `finish` may map the lanes."""
    if not len(costs):
        return no_vectors(0)
    blocks = spans_by_cost(costs + 4, _BLOCK)
    room = max(stop - start for start, stop in blocks) * LONGEST
    buffers = per_thread(lambda: (np.empty(room, np.int32), np.empty((room, LANES), np.float32)))

    def block(start: int, stop: int) -> Vectors:
        rows = Vectors(np.zeros(stop - start + 1, np.int64), *buffers())
        fill(start, rows)
        used = rows.indptr[-1]
        return Vectors(rows.indptr, rows.features[:used].copy(), (finish or np.copy)(rows.lanes[:used]))

    parts = dict(enumerate(workers.map(block, blocks)))
    indptr = offsets_of(np.concatenate([np.diff(part.indptr) for part in parts.values()]))
    whole = Vectors(
        indptr, np.empty(indptr[-1], np.int32), np.empty((indptr[-1], *parts[0].lanes.shape[1:]), np.float32)
    )

    def move(index: int, _: int) -> None:
        part, span = parts.pop(index), slice(*indptr[list(blocks[index])])
        whole.features[span], whole.lanes[span] = part.features, part.lanes

    workers.map(move, [(index, index + 1) for index in parts])
    return whole


@helper
def square(lanes: Floats, at: int) -> Any:
    return (lanes[at, 0] ** 2 + lanes[at, 1] ** 2) + (lanes[at, 2] ** 2 + lanes[at, 3] ** 2)


@helper
def add(tally: Tally, count: int, feature: int, weight: Any, lanes: Floats, at: int) -> int:
    """Add `weight * lanes[at]` to a feature. Returns the new count. A branch here would be unpredictable."""
    known = tally.slot[np.uint32(feature)]
    slot = np.uint32(count if known < 0 else known)
    tally.slot[np.uint32(feature)], tally.features[slot] = slot, feature
    place = np.uint64(at)  # unsigned indices spare numba's check for negative ones
    a, b, c, d = lanes[place, 0], lanes[place, 1], lanes[place, 2], lanes[place, 3]
    tally.lanes[slot, 0] += weight * a
    tally.lanes[slot, 1] += weight * b
    tally.lanes[slot, 2] += weight * c
    tally.lanes[slot, 3] += weight * d
    return count + (1 if known < 0 else 0)


@helper
def fetch(vectors: Vectors, row: int) -> None:
    start = vectors.indptr[row]
    prefetch(vectors.features, start)
    for at in range(start, min(vectors.indptr[row + 1], start + 24), 4):
        prefetch(vectors.lanes, at)


@kernel
def add_product(tally: Tally, count: int, matrix: Csr, row: int, vectors: Vectors) -> int:
    """Add a row of `matrix @ vectors`."""
    last = len(matrix.indices) - 1
    for edge in range(matrix.indptr[row], matrix.indptr[row + 1]):
        prefetch(vectors.indptr, matrix.indices[min(edge + 2 * _AHEAD, last)])
        fetch(vectors, matrix.indices[min(edge + _AHEAD, last)])
        other, weight = matrix.indices[edge], matrix.values[edge]
        for at in range(vectors.indptr[other], vectors.indptr[other + 1]):
            count = add(tally, count, vectors.features[np.uint64(at)], weight, vectors.lanes, at)
    return count


@helper
def clear(tally: Tally, count: int) -> None:
    for at in range(count):
        tally.slot[np.uint32(tally.features[at])] = -1
        for lane in range(LANES):
            tally.lanes[at, lane] = 0.0


@kernel
def write_row(tally: Tally, count: int, least: float, rows: Vectors, row: int) -> None:
    """Move the entries longer than `least`, or the longest of them, to `rows`."""
    start, bar = rows.indptr[row], least * least
    while True:
        end = at = 0
        while at < count and end < LONGEST:
            place = np.uint64(start + end)
            rows.features[place] = tally.features[at]
            for lane in range(LANES):
                rows.lanes[place, lane] = tally.lanes[at, lane]
            end += square(tally.lanes, at) > bar
            at += 1
        if at == count:
            break
        bar *= 2.0
    rows.indptr[row + 1] = start + end
    clear(tally, count)


def products(
    matrix: Csr, vectors: Vectors, onward: Csr, least: Floats, workers: Workers, finish: Any = None
) -> Vectors:
    """`matrix @ vectors @ onward`, without entries that are no longer than their row's `least`."""
    inner, outer = tallies(onward.height), tallies(onward.width)

    def fill(start: int, rows: Vectors) -> None:
        _products(matrix, vectors, onward, least, inner(), outer(), start, rows)

    return in_blocks(fill, matrix.degrees(), workers, finish)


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
                if onward.values[edge] > lightest:
                    count = add(outer, count, onward.indices[edge], onward.values[edge], inner.lanes, at)
        clear(inner, found)
        write_row(outer, count, least[start + row], rows, row)
