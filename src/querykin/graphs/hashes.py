"""Counts distinct and repeated keys by 64-bit hashes, sorted on disk. Grouping the texts spills far more."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from querykin.core.spill import Spool, evict
from querykin.graphs.numbering import run_starts
from querykin.logs.engine import Engine

SLICE_ROWS = 2**24
BATCH_ROWS = 2**20
MOST_REPEATS = 2**22


class Tally(NamedTuple):
    distinct: int
    """Two texts with one hash count once, which among 700 million happens in one log of 75."""
    may_repeat: str | None
    """SQL that holds for every row whose key is on another too; None if not asked for, or too many."""


def survey(engine: Engine, rows: int, repeating: list[str], counted: Sequence[str]) -> dict[str, Tally]:
    """Tallies keys in one pass over `events`, which has at most so many `rows`.

    A key is a list of columns, not all NULL. Repeats are collected only for the keys in `repeating`.
    """
    keys = list(dict.fromkeys([*repeating, *counted]))
    hashes = {key: _Hashes(-(-rows // SLICE_ROWS), engine.scratch) for key in keys}
    columns = ", ".join(f"CASE WHEN coalesce({key}) IS NOT NULL THEN hash({key}) END" for key in keys)
    for batch in engine.batches(f"SELECT {columns} FROM events", BATCH_ROWS):
        for own, column in zip(hashes.values(), batch.columns, strict=True):
            own.extend(column.drop_null().to_numpy())
    return {key: _tally(engine, key, hashes.pop(key), key in repeating) for key in keys}


def _tally(engine: Engine, key: str, hashes: "_Hashes", with_repeats: bool) -> Tally:
    distinct, repeats = 0, np.empty(0, np.uint64)
    for part in hashes.slices():
        again = part[~run_starts(part)]
        distinct += len(part) - len(again)
        if with_repeats and len(repeats) <= MOST_REPEATS:
            repeats = np.append(repeats, again[run_starts(again)])
    if not with_repeats or len(repeats) > MOST_REPEATS:
        return Tally(distinct, None)
    engine.connection.register(table := engine.new_name(), pa.table({"key": repeats}))
    return Tally(distinct, f"hash({key}) IN (SELECT key FROM {table})")


class _Hashes:
    def __init__(self, slices: int, folder: Path) -> None:
        self._bounds = np.array([n * 2**64 // slices for n in range(slices)], np.uint64)
        self._spool = Spool(np.uint64, folder)
        self._cuts: list[NDArray[np.int64]] = []

    def extend(self, values: NDArray[np.uint64]) -> None:
        values = np.sort(values)
        self._cuts.append(self._spool.size + np.append(np.searchsorted(values, self._bounds), len(values)))
        self._spool.extend(values)

    def slices(self) -> Iterator[NDArray[np.uint64]]:
        """All values in order, a part of their range at a time."""
        values = self._spool.finish()
        for index in range(len(self._bounds)):
            part = np.concatenate([values[cuts[index] : cuts[index + 1]] for cuts in self._cuts])
            evict()
            part.sort()
            yield part
