"""Turns the engine's rows into integer arrays. Ids follow the order of the text, so row order is lost."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Ids, Longs, Texts, offsets_of
from querykin.graphs.string_sort import number_texts
from querykin.logs.engine import Engine


class Numbered(NamedTuple):
    """A column of texts, as ids."""

    texts: Texts
    """Distinct and in order."""
    ids: Ids
    """Each row's place in `texts`."""

    @classmethod
    def of(cls, strings: Any) -> "Numbered":
        """Numbers an Arrow array or column without nulls."""
        return cls(*number_texts(Texts.of(strings)))

    @classmethod
    def joined(cls, parts: Sequence["Numbered"]) -> "Numbered":
        """Returns the rows of all parts, one after another, under one numbering."""
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([np.diff(part.texts.offsets) for part in parts])
        utf8 = np.concatenate([part.texts.utf8 for part in parts])
        texts, common = number_texts(Texts(offsets_of(lengths), utf8))
        own = np.split(common, np.cumsum([len(part.texts) for part in parts[:-1]]))
        return cls(texts, np.concatenate([ids[part.ids] for ids, part in zip(own, parts, strict=True)]))

    def without_unused(self) -> "Numbered":
        """Drops the texts that no row has, and numbers the others anew."""
        used = np.zeros(len(self.texts), np.bool_)
        used[self.ids] = True
        return Numbered(_chosen_texts(self.texts, used), places_among(used)[self.ids])


def register_ids(engine: Engine, name: str, texts: Texts) -> None:
    """Gives this process's DuckDB a table of each `text` and its `id`."""
    ids = np.arange(len(texts), dtype=np.int32)
    engine.connection.register(name, pa.table({"text": texts.arrow(), "id": ids}))


def _chosen_texts(texts: Texts, chosen: Bools) -> Texts:
    lengths = np.diff(texts.offsets)
    return Texts(offsets_of(lengths[chosen]), texts.utf8[np.repeat(chosen, lengths)])


def places_among(chosen: Bools) -> Ids:
    """Returns, for each chosen item, how many chosen ones come before it."""
    return np.cumsum(chosen, dtype=np.int32) - np.int32(1)


def paired(high: Ids | Longs, low: Ids, low_bits: int = 31) -> Longs:
    """Packs two ids into one number, which sorts by the first and then by the second."""
    keys: Longs = np.left_shift(high, low_bits, dtype=np.int64)
    keys |= low
    return keys


def low_ids(keys: Longs, low_bits: int = 31) -> Ids:
    """Returns the second id of each key that `paired` made."""
    ids = keys.astype(np.int32)
    ids &= 2**low_bits - 1
    return ids


def run_starts(values: NDArray[Any]) -> Bools:
    """Marks each value that differs from the one before it."""
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def distinct(keys: Longs) -> Longs:
    """Sorts `keys` in place, and returns each value once."""
    keys.sort()
    return keys[run_starts(keys)]


def side_by_side(jobs: Iterable[Callable[[], Any]], threads: int) -> list[Any]:
    """Runs jobs on threads and returns their results in order. Ctrl-C waits for none of them.

    Jobs are drawn only as threads come free, as each may hold a batch of rows.
    """
    pool, results = ThreadPoolExecutor(threads), []
    running: deque[Future[Any]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                results.append(running.popleft().result())
        return results + [future.result() for future in running]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


BATCH_ROWS = 2**16
_GROWTH = 4  # Room costs nothing until it is written to.


class _Growing:
    """An array in memory that is added to at its end."""

    def __init__(self) -> None:
        self._room: NDArray[Any] = np.empty(0)
        self.size = 0

    def extend(self, values: NDArray[Any]) -> None:
        size = self.size + len(values)
        if size >= len(self._room):
            room = np.empty(_GROWTH * size, values.dtype)
            room[: self.size] = self.values()
            self._room = room
        self._room[self.size : size] = values
        self.size = size

    def values(self) -> NDArray[Any]:
        return self._room[: self.size]


def fetch_columns(engine: Engine, sql: str) -> dict[str, Any]:
    """Returns each column of a result as an array or `Texts`.

    A NULL is left out of a column of text, and is NaN in a column of floats.
    """
    columns: dict[str, _Growing] = defaultdict(_Growing)
    offsets: dict[str, _Growing] = defaultdict(_Growing)
    for batch in engine.batches(sql, BATCH_ROWS):
        for name, column in zip(batch.column_names, batch.columns, strict=True):
            if pa.types.is_large_string(column.type):
                texts = Texts.of(column.drop_null() if column.null_count else column)
                offsets[name].extend(texts.offsets[min(offsets[name].size, 1) :] + columns[name].size)
                columns[name].extend(texts.utf8)
            else:
                columns[name].extend(column.to_numpy(zero_copy_only=False))
    return {
        name: Texts(offsets[name].values(), column.values()) if name in offsets else column.values()
        for name, column in columns.items()
    }
