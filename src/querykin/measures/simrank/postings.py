"""For each feature, the targets that have most of it."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Floats, Ids, Longs
from querykin.core.jit import helper, jit, kernel, prefetch
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.measures.simrank.cells import ENTITY_EVIDENCE, Cells
from querykin.measures.simrank.shelves import Shelves, empty_shelves, shelve
from querykin.measures.simrank.vectors import Vectors, square
from querykin.measures.topk import key_of, score_of

_CROWDS_PER_TARGET = 2
_SIGNATURE_BITS = 16
_QUEUE = 4096


class Postings(NamedTuple):
    """Keys of a strength and a cell, counted from the component's first."""

    by_feature: Shelves
    by_entity: Shelves
    """A full shelf may lack the targets that share a source's entities, so these have their own."""
    depth: int
    of_last: float
    """Shelves are read down to this share of the most that one promises enough targets to fill a list."""


def postings_of(
    targets: Vectors,
    width: int,
    weakest: Floats,
    cells: Cells,
    first: int,
    depth: int,
    of_last: float,
    workers: Workers,
) -> Postings:
    starts = cells.starts[first : first + len(targets.indptr)]
    nothing = empty_shelves(np.zeros(0, np.int64), depth)
    counts = np.zeros(width, np.int32)
    ranges = spans(width, -(-width // min(workers.threads, 4)))
    workers.map(
        lambda low, high: _by_feature(targets, weakest, cells, starts, low, high, counts, nothing), ranges
    )
    by_feature = empty_shelves(counts, depth)
    ranges = spans_by_cost(counts + 1, (counts.sum() + width) / workers.threads)
    workers.map(
        lambda low, high: _by_feature(targets, weakest, cells, starts, low, high, counts, by_feature), ranges
    )
    if cells.rule != ENTITY_EVIDENCE:
        return Postings(by_feature, nothing, depth, of_last)

    pairs = int(starts[-1] - starts[0] + np.ptp(cells.labels.indptr[starts[[0, -1]]]))
    entries, crowded = np.zeros(1 << pairs.bit_length(), np.int32), counts >= depth
    _by_entity(targets, cells, starts, crowded, entries, nothing)
    by_entity = empty_shelves(entries, depth)
    _by_entity(targets, cells, starts, crowded, entries, by_entity)
    return Postings(by_feature, by_entity, depth, of_last)


@helper
def _factor(cells: Cells, cell: int) -> float:
    """That of the cell's best offered member, or 0."""
    start = cells.members.offsets[cell]
    return score_of(cells.members.keys[start]) if start < cells.members.offsets[cell + 1] else 0.0


@helper
def signature_of(cells: Cells, cell: int) -> int:
    """Bits for a key's lowest digits of strength. Cells with any entity evidence have one in common."""
    start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    bits = np.int64(start == stop)
    for at in range(start, stop):
        bits |= 2 << (cells.labels.indices[at] * 0x9E3779B1 >> 8) % (_SIGNATURE_BITS - 1)
    return int(bits << 32)


@jit
def _by_feature(
    targets: Vectors,
    weakest: Floats,
    cells: Cells,
    starts: Longs,
    low: int,
    high: int,
    counts: Ids,
    shelves: Shelves,
) -> None:
    """Fill the shelves of the features from `low` to `high`; without shelves, count what they need."""
    signed, filling = cells.rule == ENTITY_EVIDENCE, len(shelves.offsets) > 1
    digits, count = ~(2**_SIGNATURE_BITS - 1 << 32) if signed else -1, 0
    room = _QUEUE
    for group in range(len(starts) - 1):
        room = max(room, _QUEUE + targets.indptr[group + 1] - targets.indptr[group])
    features, keys = np.empty(room, np.int32), np.empty(room, np.int64)
    for group in range(len(starts) - 1):
        for cell in range(starts[group], starts[group + 1]):
            factor, signature = _factor(cells, cell), signature_of(cells, cell) if signed else 0
            for at in range(targets.indptr[group], targets.indptr[group + 1] if factor else 0):
                features[count], length = targets.features[at], np.sqrt(square(targets.lanes, at))
                keys[count] = key_of(factor * length, cell - starts[0]) & digits | signature
                count += (low <= features[count]) & (features[count] < high) & (length > weakest[group])
            if count < _QUEUE and cell < starts[-1] - 1:
                continue
            for at in range(count):  # in bulk, so that their shelves can be fetched ahead
                if filling:
                    prefetch(shelves.offsets, features[min(at + 32, count - 1)])
                    prefetch(shelves.keys, shelves.offsets[features[min(at + 16, count - 1)] + 1] - 1)
                    shelve(shelves, features[at], keys[at])
                else:
                    counts[features[at]] += 1
            count = 0


@helper
def entity_shelf(cells: Cells, cell: int, which: int, feature: int, shelves: int) -> int:
    """The shelf for a feature and a cell's entity number `which`; one past the last means its whole set."""
    start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    mark = np.uint64(feature + 1) * np.uint64(0x9E3779B97F4A7C15)
    for at in range(start, stop):
        if which == stop - start or which == at - start:
            mark = (mark ^ np.uint64(cells.labels.indices[at] + 1)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(mark >> np.uint64(32)) & (shelves - 1)  # type: ignore[return-value]


@helper
def entity_shelves(cells: Cells, cell: int) -> int:
    """How many a cell has for each feature."""
    size = cells.labels.indptr[cell + 1] - cells.labels.indptr[cell]
    return size + (size != 1)  # type: ignore[no-any-return]


@kernel
def _by_entity(
    targets: Vectors, cells: Cells, starts: Longs, crowded: Bools, counts: Ids, shelves: Shelves
) -> None:
    """As `_by_feature`, for each target's strongest features among those whose shelves are full."""
    for group in range(len(starts) - 1):
        taken = np.iinfo(np.int64).max
        for _ in range(_CROWDS_PER_TARGET):
            best, feature = -1, -1
            for at in range(targets.indptr[group], targets.indptr[group + 1]):
                key = key_of(np.sqrt(square(targets.lanes, at)), targets.features[at])
                if best < key < taken and crowded[targets.features[at]]:
                    best, feature = key, targets.features[at]
            taken = best
            for cell in range(starts[group], starts[group + 1] if feature >= 0 else 0):
                count = entity_shelves(cells, cell) if _factor(cells, cell) else 0
                for which in range(count):
                    shelf = entity_shelf(cells, cell, which, feature, len(counts))
                    if len(shelves.offsets) == 1:
                        counts[shelf] += 1
                    else:  # a smaller set gets more evidence for what it shares
                        shelve(shelves, shelf, key_of(score_of(best) * (1 + 0.5**count), cell - starts[0]))
