"""Top-k selection: the buffers that kernels fill, and the `Lists` that are made from them.

A candidate is one 64-bit key. The upper half is its score, rounded to float32, and the lower half is its tie
rank, so one comparison settles both. Compute scores in float64: the rounding then absorbs their noise.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr, Ids, Lists, Longs, offsets_of
from querykin.core.jit import helper, jit, jit_inline, kernel, prefetch
from querykin.core.spill import Spool, disk_backed_array
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.measures.job import Job, TopKSpec

EMPTY = np.iinfo(np.int64).min
_MAGNITUDE = 0x7FFFFFFF
_BLOCK_ITEMS = 200_000
_AHEAD = 16
_BLOCK_ENTRIES = 5_000_000


def empty_keys(rows: int, top: int) -> Longs:
    """An empty top-k buffer of `top` places for each of `rows` lists."""
    return np.full((rows, top), EMPTY, np.int64)


@jit_inline
def key_of(score: float, tie_rank: int) -> int:
    """The key of a candidate. A higher score gives a larger key, and so does a lower tie rank."""
    bits = np.int64(np.float32(score).view(np.int32))
    # Flipping a negative float's magnitude makes its bits sort as an integer's do.
    return int((bits ^ ((bits >> 31) & _MAGNITUDE)) << 32 | (_MAGNITUDE - tie_rank))


@jit_inline
def score_of(key: int) -> float:
    """The score in a key. An empty place gives minus infinity, which any score beats."""
    if key == EMPTY:
        return -np.inf
    bits = key >> 32
    return float(np.int32(bits ^ ((bits >> 31) & _MAGNITUDE)).view(np.float32))


@jit_inline
def tie_rank_of(key: int) -> int:
    return _MAGNITUDE - (key & _MAGNITUDE)


@jit_inline
def _insert(keys: Longs, first: int, place: int, key: int) -> None:
    """Insert `key` into the descending run from `first` to `place`, whose last key drops out."""
    while place > first and keys[place - 1] < key:
        keys[place] = keys[place - 1]
        place -= 1
    keys[place] = key


@jit_inline
def keep_best(keys: Longs, row: int, key: int) -> bool:
    """Offer a key to the descending top-k buffer `keys[row]`. Returns whether it got in."""
    last = keys.shape[1] - 1
    if key <= keys[row, last]:
        return False
    _insert(keys[row], 0, last, key)
    return True


@helper
def clear_keys(keys: Longs, row: int) -> None:
    for place in range(keys.shape[1]):
        keys[row, place] = EMPTY


class RaggedTopK(NamedTuple):
    """Top-k buffers of different lengths in one array. Buffer i is `keys[offsets[i] : offsets[i + 1]]`."""

    offsets: Longs
    keys: Longs


def empty_ragged(counts: Longs | Ids, depth: int) -> RaggedTopK:
    """Empty buffers, where buffer i will be offered `counts[i]` keys and keep at most `depth`."""
    offsets = offsets_of(np.minimum(counts, depth))
    return RaggedTopK(offsets, np.full(offsets[-1], EMPTY, np.int64))


@helper
def keep_best_ragged(buffers: RaggedTopK, buffer: int, key: int) -> None:
    """Offer a key to one of the buffers, which must have room for at least one."""
    last = buffers.offsets[buffer + 1] - 1
    if key > buffers.keys[last]:
        _insert(buffers.keys, buffers.offsets[buffer], last, key)


@helper
def lower_bound(ascending: Ids, low: int, high: int, wanted: int) -> int:
    """Binary search: the first place from `low` that holds at least `wanted`, or `high` if none does."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < wanted else (low, middle)
    return low


@jit
def _unpack(keys: Longs, cut: TopKSpec, lists: Lists) -> None:
    for row in range(len(keys)):
        start = lists.offsets[row]
        for place in range(lists.offsets[row + 1] - start):
            lists.targets[start + place] = cut.by_tie_rank[tie_rank_of(keys[row, place])]
            lists.scores[start + place] = score_of(keys[row, place])


def lists_of(keys: Longs, cut: TopKSpec) -> Lists:
    """Decode top-k buffers into lists of item ids and scores, one list for each row of `keys`."""
    offsets = offsets_of(np.count_nonzero(keys != EMPTY, axis=1))
    lists = Lists(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32))
    _unpack(keys, cut, lists)
    return lists


class ListSpool:
    """The lists of consecutive blocks of rows, which go to disk as they come if there is a folder."""

    def __init__(self, folder: Path | None) -> None:
        self._columns = [Spool(kind, folder) for kind in (np.int64, np.int32, np.float32, np.uint8)]
        self._columns[0].extend(np.zeros(1, np.int64))

    def extend(self, block: Lists) -> None:
        arrays: list[NDArray[Any]] = [block.offsets[1:] + self._columns[1].size, *block[1:]]
        for column, values in zip(self._columns, arrays, strict=True):
            column.extend(values)

    def finish(self) -> Lists:
        return Lists(*(column.finish() for column in self._columns))


def join_lists(blocks: Iterable[Lists], folder: Path | None = None) -> Lists:
    """Concatenate the lists of consecutive blocks of rows, on disk if they are large and have a folder."""
    spool = ListSpool(folder)
    for block in blocks:
        spool.extend(block)
    return spool.finish()


def expand_lists(list_of: Ids, shared: Lists, top: int, workers: Workers) -> Lists:
    """Give each item its own copy of a list that several items share, without itself and cut to `top`.

    `list_of` has each item's row of `shared`, or -1 for an empty list.
    """
    blocks = spans(len(list_of), _BLOCK_ITEMS)
    offsets = disk_backed_array(len(list_of) + 1, np.int64, workers.scratch)
    offsets[0] = 0
    workers.map(lambda start, stop: _list_lengths(list_of, shared, top, start, stop, offsets), blocks)
    np.cumsum(offsets, out=offsets)
    columns = (disk_backed_array(offsets[-1], kind, workers.scratch) for kind in (np.int32, np.float32))
    lists = Lists(offsets, *columns)
    workers.map(lambda start, stop: _copy_lists(list_of, shared, start, stop, lists), blocks)
    return lists


@kernel
def _list_lengths(list_of: Ids, shared: Lists, top: int, start: int, stop: int, offsets: Longs) -> None:
    """Write the length of each item's list to `offsets[item + 1]`."""
    for item in range(start, stop):
        prefetch(shared.offsets, list_of[min(item + 2 * _AHEAD, stop - 1)])
        prefetch(shared.targets, shared.offsets[max(list_of[min(item + _AHEAD, stop - 1)], 0)])
        first, end = shared.offsets[max(list_of[item], 0)], shared.offsets[list_of[item] + 1]
        length = end - first
        if length <= top:  # a longer list is cut to `top` whether or not it holds the item
            for entry in range(np.uint64(first), np.uint64(end)):
                length -= shared.targets[entry] == item
        offsets[item + 1] = min(length, top)


@kernel
def _copy_lists(list_of: Ids, shared: Lists, start: int, stop: int, lists: Lists) -> None:
    for item in range(start, stop):
        prefetch(shared.offsets, list_of[min(item + 2 * _AHEAD, stop - 1)])
        ahead = shared.offsets[max(list_of[min(item + _AHEAD, stop - 1)], 0)]
        prefetch(shared.targets, ahead)
        prefetch(shared.scores, ahead)
        entry = shared.offsets[max(list_of[item], 0)]
        for place in range(lists.offsets[item], lists.offsets[item + 1]):
            entry += shared.targets[entry] == item
            lists.targets[place], lists.scores[place] = shared.targets[entry], shared.scores[entry]
            entry += 1


def keys_for(cut: TopKSpec, rows: int | None = None) -> Longs:
    """Empty top-k buffers for `rows` lists, or for every item's, no longer than the number of items."""
    terms = len(cut.offered)
    return empty_keys(terms if rows is None else rows, max(1, min(cut.top, terms)))


def rank_entries(scores: Csr, job: Job) -> Lists:
    """The top k offered columns of each row of a matrix of scores."""
    cut = job.cut

    def block(start: int, stop: int) -> Lists:
        keys = keys_for(cut, stop - start)
        _offer_entries(scores, start, cut, keys)
        return lists_of(keys, cut)

    blocks = spans_by_cost(scores.degrees() + 1, _BLOCK_ENTRIES)
    return join_lists(job.workers.spread(block, blocks), job.workers.scratch)


@jit
def _offer_entries(scores: Csr, start: int, cut: TopKSpec, keys: Longs) -> None:
    for row in range(len(keys)):
        for entry in range(scores.indptr[start + row], scores.indptr[start + row + 1]):
            term = scores.indices[entry]
            if cut.offered[term]:
                keep_best(keys, row, key_of(scores.values[entry], cut.tie_rank[term]))
