"""Adding up one row's dot products column by column, and ranking the rows that were seen."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, prefetch
from querykin.measures.entries import value_at
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.columns import Columns, keep_lone
from querykin.measures.onehop.scores import Rows, score
from querykin.measures.topk import EMPTY, empty_keys, keep_best, key_of, score_of

_AHEAD = 8


class Scratch(NamedTuple):
    """All but `seen` and `leaders` are zero between uses."""

    dots: Doubles
    on_busiest: Floats
    """By row: its value in the busiest column, unless it is in the head."""
    seen: Ids
    own_row: Floats
    """By column."""
    leaders: Longs

    @classmethod
    def of(cls, clicks: Csr, top: int) -> "Scratch":
        by_row = np.zeros(clicks.height), np.zeros(clicks.height, np.float32)
        seen = np.empty(clicks.height + 1, np.int32)
        return cls(*by_row, seen, np.zeros(clicks.width, np.float32), empty_keys(1, 3 * top))


class Query(NamedTuple):
    row: int
    size: float
    on_busiest: float
    reads_hub: bool
    """If so, the dot products of spare twins come out short."""


@helper
def look_ahead(rows: Rows, columns: Columns, cut: TopKSpec, scratch: Scratch, entry: int) -> None:
    """Start on the three dependent reads that lead from a later entry to the rows of its column."""
    indices, last = rows.clicks.indices, len(rows.clicks.indices) - 1
    column = indices[min(entry + 3 * _AHEAD, last)]
    prefetch(columns.starts, column)
    prefetch(columns.ends, column)
    prefetch(columns.lone.indptr, column)
    column = indices[min(entry + 2 * _AHEAD, last)]
    prefetch(columns.rows, columns.starts[column])
    prefetch(columns.values, columns.starts[column])
    prefetch(columns.lone.indices, columns.lone.indptr[column])
    column = indices[min(entry + _AHEAD, last)]
    for other in columns.rows[columns.starts[column] : min(columns.ends[column], columns.starts[column] + 3)]:
        prefetch(scratch.dots, other)
        prefetch(scratch.on_busiest, other)
        prefetch(rows.sizes, other)
        prefetch(cut.tie_rank, other)


@helper
def spread_column(columns: Columns, column: int, head: int, factor: float, scratch: Scratch) -> None:
    for entry in range(min(columns.starts[column] + head, columns.ends[column]), columns.starts[column + 1]):
        scratch.on_busiest[columns.rows[entry]] = factor * columns.values[entry]


@helper
def add_column(columns: Columns, first: int, end: int, value: float, scratch: Scratch, seen: int) -> int:
    others, values, dots, seen_rows = columns.rows, columns.values, scratch.dots, scratch.seen
    # Unsigned indices spare numba's check for negative ones.
    for entry in range(np.uint64(first), np.uint64(max(first, end))):
        other = np.uint32(others[entry])
        seen_rows[np.uint64(seen)] = other
        seen += dots[other] == 0
        dots[other] += value * values[entry]
    return seen


@helper
def dot_so_far(rows: Rows, columns: Columns, scratch: Scratch, query: Query, other: np.uint32) -> float:
    if not (query.reads_hub and columns.spare[other]):
        return float(scratch.dots[other] + query.on_busiest * scratch.on_busiest[other])
    clicks, dot = rows.clicks, 0.0
    for entry in range(clicks.indptr[other], clicks.indptr[other + 1]):
        dot += clicks.values[entry] * value_at(clicks, query.row, clicks.indices[entry])
    return dot


@helper
def start_list(rows: Rows, columns: Columns, query: Query, keys: Longs, place: int) -> None:
    """With the lone queries of the row's columns, and nothing else."""
    clear(keys, place)
    for entry in range(rows.clicks.indptr[query.row], rows.clicks.indptr[query.row + 1]):
        value = score(rows.measure, rows.clicks.values[entry], query.size, 1.0)
        keep_lone(columns, rows.clicks.indices[entry], value, keys, place)


@helper
def keep_seen(
    rows: Rows,
    columns: Columns,
    cut: TopKSpec,
    scratch: Scratch,
    query: Query,
    seen: int,
    keys: Longs,
    place: int,
    final: np.bool_,
) -> None:
    """Rank by the dot products as they stand. Unless `final`, the keys hold rows in place of tie ranks."""
    bar = score_of(keys[place, -1])
    for signed in scratch.seen[:seen]:
        other = np.uint32(signed)
        dot = dot_so_far(rows, columns, scratch, query, other)
        value = score(rows.measure, dot, query.size, rows.sizes[other])
        if np.float32(value) >= bar and other != query.row:
            keep_best(keys, place, key_of(value, cut.tie_rank[other] if final else signed))
            bar = score_of(keys[place, -1])


@helper
def clear(keys: Longs, place: int) -> None:
    for rank in range(keys.shape[1]):
        keys[place, rank] = EMPTY
