"""Building all the rows of some `Vectors`, a block at a time on every core."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from querykin.core.arrays import Csr
from querykin.core.workers import Span, Workers, per_thread, spans_by_cost
from querykin.measures.simrank.lanes import LANES
from querykin.measures.simrank.vectors import (
    LONGEST,
    Vectors,
    no_vectors,
)

_BLOCK = 60_000
_USUAL = 32
"""Rows seldom have more entries than this on average."""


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
