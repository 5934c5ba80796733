"""Keeping the best k: the one place that knows the order of a list.

A candidate is one 64-bit key, its score rounded to float32 above its place among ties, so that a single
comparison settles both. Compute scores in float64: the rounding then absorbs their noise.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Lists, Longs, offsets_of
from querykin.core.jit import jit, jit_inline
from querykin.core.spill import Spool
from querykin.measures.job import TopKSpec

EMPTY = np.iinfo(np.int64).min
_MAGNITUDE = 0x7FFFFFFF


def empty_keys(rows: int, top: int) -> Longs:
    return np.full((rows, top), EMPTY, np.int64)


@jit_inline
def key_of(score: float, tie_rank: int) -> int:
    bits = np.int64(np.float32(score).view(np.int32))
    # Flipping a negative float's magnitude makes its bits sort as an integer's do.
    return int((bits ^ ((bits >> 31) & _MAGNITUDE)) << 32 | (_MAGNITUDE - tie_rank))


@jit_inline
def score_of(key: int) -> float:
    """The score in a key; minus infinity for an empty place, so that it serves as the bar to beat."""
    if key == EMPTY:
        return -np.inf
    bits = key >> 32
    return float(np.int32(bits ^ ((bits >> 31) & _MAGNITUDE)).view(np.float32))


@jit_inline
def tie_rank_of(key: int) -> int:
    return _MAGNITUDE - (key & _MAGNITUDE)


@jit_inline
def keep_best(keys: Longs, row: int, key: int) -> bool:
    """Put a key into `keys[row]`, which is in descending order. Returns whether it earned a place."""
    place = keys.shape[1] - 1
    if key <= keys[row, place]:
        return False
    while place > 0 and keys[row, place - 1] < key:
        keys[row, place] = keys[row, place - 1]
        place -= 1
    keys[row, place] = key
    return True


@jit
def _unpack(keys: Longs, cut: TopKSpec, lists: Lists) -> None:
    for row in range(len(keys)):
        start = lists.offsets[row]
        for place in range(lists.offsets[row + 1] - start):
            lists.targets[start + place] = cut.by_tie_rank[tie_rank_of(keys[row, place])]
            lists.scores[start + place] = score_of(keys[row, place])


def lists_of(keys: Longs, cut: TopKSpec) -> Lists:
    """The lists of one block of rows."""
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
    spool = ListSpool(folder)
    for block in blocks:
        spool.extend(block)
    return spool.finish()
