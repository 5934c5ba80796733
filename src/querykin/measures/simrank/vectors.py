"""Sparse rows whose entries are four numbers each, and sums of them that drop what is small."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import per_thread
from querykin.measures.simrank.lanes import LANES, add_lanes, dot, set_lanes

LONGEST = 256
"""The most entries that a row keeps."""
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
