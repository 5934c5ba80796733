"""Exact top-k by shared resources, reading long columns only when bounds cannot rule them out.

A query reads the heads of its columns, and then the rest of them, the cheapest first. Before each dearer
batch it tries to stop: if no query yet unseen could enter its list, and completing the dot products of
those that still could is cheaper than reading on, it does that instead.
"""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.measures.entries import value_at
from querykin.measures.job import Cut
from querykin.measures.onehop.columns import Columns, is_hub
from querykin.measures.onehop.scores import Rows, best_possible, score, size_of
from querykin.measures.selection import EMPTY, empty_keys, keep_best, key_of, score_of, tie_rank_of

_SHORT_COLUMN = 256
_LEAST_WEIGHT = 1 / 8
_ROW_FETCH_STEPS = 16
"""What it costs to fetch another query's row, in column entries."""
_SEEN_STEPS = 8
"""What an attempt to stop costs for each query seen, in column entries."""


class Scratch(NamedTuple):
    dots: Doubles
    """By query; zero between uses."""
    seen: Ids
    own_row: Floats
    """By resource; zero between uses."""
    leaders: Longs

    @classmethod
    def of(cls, clicks: Csr, top: int) -> "Scratch":
        seen = np.empty(clicks.height + 1, np.int32)
        return cls(np.zeros(clicks.height), seen, np.zeros(clicks.width, np.float32), empty_keys(1, 3 * top))


@kernel
def rank_rows(rows: Rows, columns: Columns, cut: Cut, scratch: Scratch, start: int, keys: Longs) -> None:
    """Fill `keys` with the lists of the queries from `start` on."""
    clicks, head = rows.clicks, cut.top + 1
    for row in range(len(keys)):
        query = start + row
        first, end = clicks.indptr[query], clicks.indptr[query + 1]
        squares, longest, meets_hub = 0.0, 0, False
        for entry in range(first, end):
            squares += np.float64(clicks.values[entry]) ** 2
            meets_hub |= is_hub(columns, clicks.indices[entry])
            longest = max(
                longest, columns.ends[clicks.indices[entry]] - columns.starts[clicks.indices[entry]]
            )
        seen: Any = np.int64(0)  # a plain 0 would compile each helper a second time
        read_up_to, limit = -1.0, float(_SHORT_COLUMN) if end - first > 1 else 0.0
        while True:
            unread_entries, unread_columns, unread_squares, cheapest = 0, 0, 0.0, np.inf
            for entry in range(first, end):
                column, value = clicks.indices[entry], np.float64(clicks.values[entry])
                base, length = columns.starts[column], columns.ends[column] - columns.starts[column]
                price = _price(length, head, longest, value * value * (end - first) / squares)
                if meets_hub and not is_hub(columns, column):
                    price = 0.0  # spare twins show in these columns alone
                if price <= read_up_to:
                    continue
                begin, stop = head if read_up_to >= 0 else 0, length if price <= limit else head
                seen = _add_column(columns, base + begin, base + stop, value, scratch, seen)
                if stop < length:
                    unread_entries += length
                    unread_columns += 1
                    unread_squares += value * value
                    cheapest = min(cheapest, price)
            if unread_columns == 0 or end - first == 1:
                _keep_seen(rows, columns, cut, scratch, query, seen, keys, row, np.bool_(True))
                break
            if unread_entries > _SEEN_STEPS * seen:
                _set_own_row(clicks, scratch, query, 1.0)
                unread = (unread_entries, unread_columns, size_of(rows.measure, unread_squares))
                stopped = _try_to_stop(rows, columns, cut, scratch, query, seen, unread, keys, row)
                _set_own_row(clicks, scratch, query, 0.0)
                if stopped:
                    break
            read_up_to, limit = limit, 2 * cheapest
        for place in range(seen):
            scratch.dots[scratch.seen[place]] = 0


@helper
def _price(length: int, head: int, longest: int, weight: float) -> float:
    """A column's length for its weight in the query, whose mean is 1. The longest comes last."""
    if length <= head:
        return 0.0
    return length / (_LEAST_WEIGHT if length == longest else max(weight, _LEAST_WEIGHT))


@helper
def _add_column(columns: Columns, first: int, end: int, value: float, scratch: Scratch, seen: int) -> int:
    queries, values, dots, seen_queries = columns.queries, columns.values, scratch.dots, scratch.seen
    # Unsigned indices spare numba's check for negative ones.
    for entry in range(np.uint64(first), np.uint64(max(first, end))):
        other = np.uint32(queries[entry])
        seen_queries[np.uint64(seen)] = other
        seen += dots[other] == 0
        dots[other] += value * values[entry]
    return seen


@helper
def _dot_so_far(rows: Rows, columns: Columns, scratch: Scratch, query: int, other: int) -> float:
    if not columns.spare[other]:
        return float(scratch.dots[other])
    clicks, dot = rows.clicks, 0.0
    for entry in range(clicks.indptr[other], clicks.indptr[other + 1]):
        dot += clicks.values[entry] * value_at(clicks, query, clicks.indices[entry])
    return dot


@helper
def _keep_seen(
    rows: Rows,
    columns: Columns,
    cut: Cut,
    scratch: Scratch,
    query: int,
    seen: int,
    keys: Longs,
    row: int,
    final: np.bool_,
) -> None:
    """Rank by the dot products as they stand. Unless `final`, the keys hold ids in place of tie ranks."""
    size, bar = rows.sizes[query], -np.inf
    for place in range(seen):
        other = scratch.seen[place]
        value = score(
            rows.measure, _dot_so_far(rows, columns, scratch, query, other), size, rows.sizes[other]
        )
        if np.float32(value) >= bar and other != query:
            keep_best(keys, row, key_of(value, cut.tie_rank[other] if final else other))
            bar = score_of(keys[row, -1])


@helper
def _set_own_row(clicks: Csr, scratch: Scratch, query: int, factor: float) -> None:
    for entry in range(clicks.indptr[query], clicks.indptr[query + 1]):
        scratch.own_row[clicks.indices[entry]] = factor * clicks.values[entry]


@helper
def _keep_exact(
    rows: Rows, cut: Cut, scratch: Scratch, query: int, other: int, keys: Longs, row: int
) -> None:
    clicks, dot = rows.clicks, 0.0
    for entry in range(np.uint64(clicks.indptr[other]), np.uint64(clicks.indptr[other + 1])):
        dot += np.float64(clicks.values[entry]) * scratch.own_row[np.uint32(clicks.indices[entry])]
    value = score(rows.measure, dot, rows.sizes[query], rows.sizes[other])
    keep_best(keys, row, key_of(value, cut.tie_rank[other]))


@helper
def _clear(keys: Longs, row: int) -> None:
    for place in range(keys.shape[1]):
        keys[row, place] = EMPTY


@helper
def _try_to_stop(
    rows: Rows,
    columns: Columns,
    cut: Cut,
    scratch: Scratch,
    query: int,
    seen: int,
    unread: tuple[int, int, float],
    keys: Longs,
    row: int,
) -> bool:
    """Finish the list without the unread columns if that is safe and cheap; else leave it empty."""
    unread_entries, unread_columns, unread_size = unread
    measure, indptr, size = rows.measure, rows.clicks.indptr, rows.sizes[query]
    only_row = len(scratch.leaders) - 1
    _clear(scratch.leaders, only_row)
    _keep_seen(rows, columns, cut, scratch, query, seen, scratch.leaders, only_row, np.bool_(False))
    for key in scratch.leaders[0]:
        if key != EMPTY:
            leader: Any = np.int32(tie_rank_of(key))
            if indptr[leader + 1] - indptr[leader] < unread_entries:
                _keep_exact(rows, cut, scratch, query, leader, keys, row)
    bar = score_of(keys[row, -1])
    _clear(keys, row)
    # With one column unread, its head beats every unseen query.
    if unread_columns > 1 and np.float32(best_possible(measure, 0.0, size, unread_size, unread_size)) >= bar:
        return False

    steps = hopeful = 0
    for place in range(seen):
        other = scratch.seen[place]
        bound = best_possible(
            measure, _dot_so_far(rows, columns, scratch, query, other), size, rows.sizes[other], unread_size
        )
        if np.float32(bound) >= bar and other != query:
            steps += _ROW_FETCH_STEPS + indptr[other + 1] - indptr[other]
            if steps > unread_entries:
                return False
            scratch.seen[place], scratch.seen[hopeful] = scratch.seen[hopeful], other
            hopeful += 1
    for place in range(hopeful):
        _keep_exact(rows, cut, scratch, query, scratch.seen[place], keys, row)
    return True
