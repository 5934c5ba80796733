"""Counts distinct keys and finds repeated ones by sorting 64-bit hashes, as grouping the texts costs more."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from querykin.graphs.numbering import run_starts
from querykin.logs.engine import Engine, Unsigned

SLICE_ROWS = 2**24
"""About this many hashes are sorted at a time."""


class KeyCount(NamedTuple):
    """What the hashes of one key tell."""

    distinct: int
    """Two texts with one hash count once, which among 700 million happens in one log of 75."""
    may_repeat: str | None
    """Common SQL that holds for every row whose key is on another too; None if not asked for, or too many."""


def count_keys(
    engine: Engine, rows: int, repeating: list[str], counted: Sequence[str]
) -> dict[str, KeyCount]:
    """Counts the values of each key in one pass over `events`, which has at most so many `rows`.

    A key is a list of columns, not all NULL. Repeats are collected only for the keys in `repeating`.
    """
    keys, slices = list(dict.fromkeys([*repeating, *counted])), -(-rows // SLICE_ROWS)
    columns = ", ".join(
        f"CASE WHEN coalesce({key}) IS NOT NULL THEN {engine.hashed(key)} END AS hash_{n}"
        for n, key in enumerate(keys)
    )
    most = engine.most_broadcast_rows
    results = engine.map_reduce(
        f"SELECT {columns} FROM events",
        len(keys) * slices,
        partial(_sliced, slices),
        partial(_count_slice, len(repeating) * slices, most + 1),
    )
    counts = {}
    for key in keys:
        distinct, repeats = 0, np.empty(0, np.uint64)
        for count, repeated in islice(results, slices):
            distinct += count
            repeats = np.append(repeats, repeated[: most + 1 - len(repeats)])
        is_listed = key in repeating and len(repeats) <= most
        counts[key] = KeyCount(distinct, _is_among(engine, key, repeats) if is_listed else None)
    return counts


def _sliced(slices: int, batch: pa.RecordBatch) -> list[Unsigned]:
    """Cuts each column's hashes into so many equal ranges."""
    bounds = np.array([n * 2**64 // slices for n in range(1, slices)], np.uint64)
    parts = []
    for column in batch.columns:
        hashes = np.sort(column.drop_null().to_numpy().view(np.uint64))
        parts += np.split(hashes, np.searchsorted(hashes, bounds))
    return parts


def _count_slice(with_repeats: int, most: int, number: int, hashes: Unsigned) -> tuple[int, Unsigned]:
    """Returns the number of distinct hashes and, in the first slices only, up to `most` repeated ones."""
    hashes.sort()
    again = hashes[~run_starts(hashes)]
    return len(hashes) - len(again), again[run_starts(again)][: most if number < with_repeats else 0]


def _is_among(engine: Engine, key: str, hashes: Unsigned) -> str:
    if not len(hashes):
        return "false"
    table = engine.broadcast(pa.table({"key_hash": hashes.view(engine.hash_type)}))
    return f"{engine.hashed(key)} IN (SELECT key_hash FROM {table})"
