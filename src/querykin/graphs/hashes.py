"""Counting by 64-bit hashes, sorted a slice at a time on disk. Grouping the texts would spill far more."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.room import Spool, evict
from querykin.graphs.numbering import run_starts
from querykin.logs.engine import Engine

SLICE_ROWS = 2**24
BATCH_ROWS = 2**20
MOST_REPEATS = 2**22


class Survey(NamedTuple):
    repeats: NDArray[np.uint64] | None
    """`hash(query, resource)` of the pairs that may have several rows; None if there are too many to hold."""
    distinct: dict[str, int]
    """Two texts with one hash count once, which among 700 million happens in one log of 75."""


def survey(engine: Engine, rows: int, counted: tuple[str, ...]) -> Survey:
    """One pass over `events`, which has at most so many `rows`."""
    columns = {"pair": "hash(query, resource)"}
    columns |= {name: f"CASE WHEN {name} IS NOT NULL THEN hash({name}) END" for name in counted}
    hashes = {name: _Hashes(-(-rows // SLICE_ROWS), engine.scratch) for name in columns}
    for batch in engine.batches(f"SELECT {', '.join(columns.values())} FROM events", BATCH_ROWS):
        for own, column in zip(hashes.values(), batch.columns, strict=True):
            own.extend(column.drop_null().to_numpy())
    repeats = _repeats(hashes.pop("pair"))
    return Survey(
        repeats,
        {name: sum(int(run_starts(part).sum()) for part in own.slices()) for name, own in hashes.items()},
    )


def _repeats(hashes: "_Hashes") -> NDArray[np.uint64] | None:
    found = []
    for part in hashes.slices():
        again = part[~run_starts(part)]
        found.append(again[run_starts(again)])
        if sum(map(len, found)) > MOST_REPEATS:
            return None
    return np.concatenate(found)


class _Hashes:
    def __init__(self, slices: int, folder: Path) -> None:
        self._bounds = np.array([n * 2**64 // slices for n in range(slices)], np.uint64)
        self._spool = Spool(np.uint64, folder)
        self._cuts: list[NDArray[Any]] = []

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
