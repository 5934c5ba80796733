"""Exact top-k by shared resources, reading long columns only when bounds cannot rule them out.

Rows with the same busiest column come one after another, so that column is spread out once for all of them
and then only looked up. A row reads the heads of its columns, and then the rest of the others, the cheapest
first. Before each dearer batch it tries to stop: if no row yet unseen could enter its list, and completing
the dot products of those that still could is cheaper than reading on, it does that instead.
"""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.prefetch import prefetch
from querykin.measures.entries import value_at
from querykin.measures.job import Cut
from querykin.measures.onehop.columns import Columns, is_hub, keep_lone
from querykin.measures.onehop.scores import Rows, best_possible, score, size_of
from querykin.measures.selection import EMPTY, empty_keys, keep_best, key_of, score_of, tie_rank_of

_SHORT_COLUMN = 256
_LEAST_WEIGHT = 1 / 8
_ROW_FETCH_STEPS = 16
"""What it costs to fetch another row, in column entries."""
_SEEN_STEPS = 8
"""What an attempt to stop costs for each row seen, in column entries."""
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


class _Query(NamedTuple):
    row: int
    size: float
    on_busiest: float
    reads_hub: bool
    """If so, the dot products of spare twins come out short."""


@kernel
def rank_rows(rows: Rows, columns: Columns, cut: Cut, scratch: Scratch, start: int, keys: Longs) -> None:
    """Fill `keys` with the lists of the rows from `start` on."""
    clicks, head, last = rows.clicks, cut.top + 1, start + len(keys) - 1
    for place in range(len(keys)):
        row = start + place
        first, end, busiest = clicks.indptr[row], clicks.indptr[row + 1], rows.busiest[row]
        if row == start or busiest != rows.busiest[row - 1]:
            _spread_column(columns, busiest, head, 1.0, scratch)
        squares, on_busiest, reads_hub = 0.0, 0.0, False
        for entry in range(first, end):
            _look_ahead(rows, columns, cut, scratch, entry)
            squares += np.float64(clicks.values[entry]) ** 2
            if clicks.indices[entry] == busiest:
                on_busiest = np.float64(clicks.values[entry])
            else:
                reads_hub |= is_hub(columns, clicks.indices[entry])
        query = _Query(row, rows.sizes[row], on_busiest, reads_hub)
        seen: Any = np.int64(0)  # a plain 0 would compile each helper a second time
        read_up_to, limit = -1.0, float(_SHORT_COLUMN)
        while True:
            unread_entries, unread_squares, cheapest = 0, 0.0, np.inf
            for entry in range(first, end):
                column, value = clicks.indices[entry], np.float64(clicks.values[entry])
                base, length = columns.starts[column], columns.ends[column] - columns.starts[column]
                price = 0.0  # spare twins show only in the columns that are no hubs
                if column == busiest:
                    length = min(length, head)
                elif length > head and (is_hub(columns, column) or not is_hub(columns, busiest)):
                    price = length / max(value * value * (end - first) / squares, _LEAST_WEIGHT)
                if price <= read_up_to:
                    continue
                begin, stop = head if read_up_to >= 0 else 0, length if price <= limit else head
                seen = _add_column(columns, base + begin, base + stop, value, scratch, seen)
                if stop < length:
                    unread_entries += length
                    unread_squares += value * value
                    cheapest = min(cheapest, price)
            if unread_entries == 0:
                _start_list(rows, columns, query, keys, place)
                _keep_seen(rows, columns, cut, scratch, query, seen, keys, place, np.bool_(True))
                break
            if unread_entries > _SEEN_STEPS * seen:
                _set_own_row(clicks, scratch, row, 1.0)
                unread = unread_entries, unread_squares
                stopped = _try_to_stop(rows, columns, cut, scratch, query, seen, unread, keys, place)
                _set_own_row(clicks, scratch, row, 0.0)
                if stopped:
                    break
            read_up_to, limit = limit, 2 * cheapest
        for other in scratch.seen[:seen]:
            scratch.dots[np.uint32(other)] = 0
        if row == last or busiest != rows.busiest[row + 1]:
            _spread_column(columns, busiest, head, 0.0, scratch)


@helper
def _look_ahead(rows: Rows, columns: Columns, cut: Cut, scratch: Scratch, entry: int) -> None:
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
def _spread_column(columns: Columns, column: int, head: int, factor: float, scratch: Scratch) -> None:
    for entry in range(min(columns.starts[column] + head, columns.ends[column]), columns.starts[column + 1]):
        scratch.on_busiest[columns.rows[entry]] = factor * columns.values[entry]


@helper
def _add_column(columns: Columns, first: int, end: int, value: float, scratch: Scratch, seen: int) -> int:
    others, values, dots, seen_rows = columns.rows, columns.values, scratch.dots, scratch.seen
    # Unsigned indices spare numba's check for negative ones.
    for entry in range(np.uint64(first), np.uint64(max(first, end))):
        other = np.uint32(others[entry])
        seen_rows[np.uint64(seen)] = other
        seen += dots[other] == 0
        dots[other] += value * values[entry]
    return seen


@helper
def _dot_so_far(rows: Rows, columns: Columns, scratch: Scratch, query: _Query, other: np.uint32) -> float:
    if not (query.reads_hub and columns.spare[other]):
        return float(scratch.dots[other] + query.on_busiest * scratch.on_busiest[other])
    clicks, dot = rows.clicks, 0.0
    for entry in range(clicks.indptr[other], clicks.indptr[other + 1]):
        dot += clicks.values[entry] * value_at(clicks, query.row, clicks.indices[entry])
    return dot


@helper
def _start_list(rows: Rows, columns: Columns, query: _Query, keys: Longs, place: int) -> None:
    """With the lone queries of the row's columns, and nothing else."""
    _clear(keys, place)
    for entry in range(rows.clicks.indptr[query.row], rows.clicks.indptr[query.row + 1]):
        value = score(rows.measure, rows.clicks.values[entry], query.size, 1.0)
        keep_lone(columns, rows.clicks.indices[entry], value, keys, place)


@helper
def _keep_seen(
    rows: Rows,
    columns: Columns,
    cut: Cut,
    scratch: Scratch,
    query: _Query,
    seen: int,
    keys: Longs,
    place: int,
    final: np.bool_,
) -> None:
    """Rank by the dot products as they stand. Unless `final`, the keys hold rows in place of tie ranks."""
    bar = score_of(keys[place, -1])
    for signed in scratch.seen[:seen]:
        other = np.uint32(signed)
        dot = _dot_so_far(rows, columns, scratch, query, other)
        value = score(rows.measure, dot, query.size, rows.sizes[other])
        if np.float32(value) >= bar and other != query.row:
            keep_best(keys, place, key_of(value, cut.tie_rank[other] if final else signed))
            bar = score_of(keys[place, -1])


@helper
def _set_own_row(clicks: Csr, scratch: Scratch, row: int, factor: float) -> None:
    for entry in range(clicks.indptr[row], clicks.indptr[row + 1]):
        scratch.own_row[clicks.indices[entry]] = factor * clicks.values[entry]


@helper
def _keep_exact(
    rows: Rows, cut: Cut, scratch: Scratch, query: _Query, other: int, keys: Longs, place: int
) -> None:
    clicks, dot = rows.clicks, 0.0
    for entry in range(np.uint64(clicks.indptr[other]), np.uint64(clicks.indptr[other + 1])):
        dot += np.float64(clicks.values[entry]) * scratch.own_row[np.uint32(clicks.indices[entry])]
    value = score(rows.measure, dot, query.size, rows.sizes[other])
    keep_best(keys, place, key_of(value, cut.tie_rank[other]))


@helper
def _clear(keys: Longs, place: int) -> None:
    for rank in range(keys.shape[1]):
        keys[place, rank] = EMPTY


@helper
def _try_to_stop(
    rows: Rows,
    columns: Columns,
    cut: Cut,
    scratch: Scratch,
    query: _Query,
    seen: int,
    unread: tuple[int, float],
    keys: Longs,
    place: int,
) -> bool:
    """Finish the list without the unread columns if that is safe and cheap."""
    unread_entries, unread_squares = unread
    measure, indptr = rows.measure, rows.clicks.indptr
    only_place = len(scratch.leaders) - 1
    _clear(scratch.leaders, only_place)
    _keep_seen(rows, columns, cut, scratch, query, seen, scratch.leaders, only_place, np.bool_(False))
    _start_list(rows, columns, query, keys, place)
    for key in scratch.leaders[0]:
        if key != EMPTY:
            leader: Any = np.int32(tie_rank_of(key))
            if indptr[leader + 1] - indptr[leader] < unread_entries:
                _keep_exact(rows, cut, scratch, query, leader, keys, place)
    bar, unseen_size = score_of(keys[place, -1]), size_of(measure, unread_squares + query.on_busiest**2)
    if np.float32(best_possible(measure, 0.0, query.size, unseen_size, unseen_size)) >= bar:
        return False

    steps = hopeful = 0
    unread_size = size_of(measure, unread_squares)
    for at in range(seen):
        other = scratch.seen[at]
        dot = _dot_so_far(rows, columns, scratch, query, np.uint32(other))
        bound = best_possible(measure, dot, query.size, rows.sizes[other], unread_size)
        if np.float32(bound) >= bar and other != query.row:
            steps += _ROW_FETCH_STEPS + indptr[other + 1] - indptr[other]
            if steps > unread_entries:
                return False
            scratch.seen[at], scratch.seen[hopeful] = scratch.seen[hopeful], other
            hopeful += 1
    _start_list(rows, columns, query, keys, place)
    for other in scratch.seen[:hopeful]:
        _keep_exact(rows, cut, scratch, query, other, keys, place)
    return True
