"""From the engine's rows to integers. Ids follow the order of the text, so the order of rows is lost."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Ids, Longs, Texts, offsets_of
from querykin.graphs.string_sort import number_texts


class Numbered(NamedTuple):
    texts: Texts
    """Distinct and in order."""
    ids: Ids
    """Each row's place in `texts`."""

    @classmethod
    def of(cls, strings: Any) -> "Numbered":
        """From an Arrow array or column without nulls."""
        return cls(*number_texts(Texts.of(strings)))

    @classmethod
    def joined(cls, parts: Sequence["Numbered"]) -> "Numbered":
        """The rows of all parts, one after another, under one numbering."""
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([np.diff(part.texts.offsets) for part in parts])
        utf8 = np.concatenate([part.texts.utf8 for part in parts])
        texts, common = number_texts(Texts(offsets_of(lengths), utf8))
        own = np.split(common, np.cumsum([len(part.texts) for part in parts[:-1]]))
        return cls(texts, np.concatenate([ids[part.ids] for ids, part in zip(own, parts, strict=True)]))

    def without_unused(self) -> "Numbered":
        used = np.zeros(len(self.texts), np.bool_)
        used[self.ids] = True
        return Numbered(chosen_texts(self.texts, used), places_among(used)[self.ids])


def chosen_texts(texts: Texts, chosen: Bools) -> Texts:
    lengths = np.diff(texts.offsets)
    return Texts(offsets_of(lengths[chosen]), texts.utf8[np.repeat(chosen, lengths)])


def places_among(chosen: Bools) -> Ids:
    """For each chosen item, how many chosen ones come before it."""
    return np.cumsum(chosen, dtype=np.int32) - np.int32(1)


def paired(high: Ids | Longs, low: Ids, low_bits: int = 31) -> Longs:
    """Two ids as one number, which sorts by the first and then by the second."""
    keys: Longs = np.left_shift(high, low_bits, dtype=np.int64)
    keys |= low
    return keys


def low_ids(keys: Longs, low_bits: int = 31) -> Ids:
    ids = keys.astype(np.int32)
    ids &= 2**low_bits - 1
    return ids


def run_starts(values: NDArray[Any]) -> Bools:
    """Where a value differs from the one before it."""
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def distinct(keys: Longs) -> Longs:
    """In order. `keys` is sorted in place."""
    keys.sort()
    return keys[run_starts(keys)]


def side_by_side(jobs: Iterable[Callable[[], Any]], threads: int) -> list[Any]:
    """Jobs are drawn only as threads come free, as each may hold a batch of rows. Ctrl-C waits for none."""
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
