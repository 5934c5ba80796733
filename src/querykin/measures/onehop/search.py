"""Exact top-k search in the inverted index, term at a time, with early termination.

Rows with the same longest column are consecutive, so that column is scattered into a dense array once for all
of them. A row reads the champions of its columns, and then the rest of its other columns, the cheapest first.
Before each costlier batch it tries to stop. It can if no unseen row could enter its list, and if finishing
the dot products of the seen rows that still could is cheaper than reading on.
"""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.measures.entries import value_at
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.index import InvertedIndex, is_hub, keep_singles
from querykin.measures.onehop.scores import Rows, score, size_of, upper_bound
from querykin.measures.topk import EMPTY, clear_keys, empty_keys, keep_best, key_of, score_of, tie_rank_of

_AHEAD = 8


class Scratch(NamedTuple):
    """One thread's working arrays. All but `seen` and `best_seen` are zero between uses."""

    dots: Doubles
    """Each row's dot product so far with the row being ranked."""
    on_longest: Floats
    """Each row's value in the current longest column, or 0 for a champion, which is counted in `dots`."""
    seen: Ids
    own_row: Floats
    """The row being ranked, as a dense vector."""
    best_seen: Longs

    @classmethod
    def of(cls, clicks: Csr, top: int) -> "Scratch":
        by_row = np.zeros(clicks.height), np.zeros(clicks.height, np.float32)
        seen = np.empty(clicks.height + 1, np.int32)
        return cls(*by_row, seen, np.zeros(clicks.width, np.float32), empty_keys(1, 3 * top))


class _Query(NamedTuple):
    """The row being ranked."""

    row: int
    size: float
    on_longest: float
    reads_hub: bool
    """Whether a column other than its longest is a hub. If so, `dots` is too low for redundant rows."""


@helper
def _prefetch_columns(rows: Rows, index: InvertedIndex, cut: TopKSpec, scratch: Scratch, entry: int) -> None:
    """Prefetch the three dependent reads that lead from a later entry to the rows of its column."""
    indices, last = rows.clicks.indices, len(rows.clicks.indices) - 1
    column = indices[min(entry + 3 * _AHEAD, last)]
    prefetch(index.starts, column)
    prefetch(index.ends, column)
    prefetch(index.singles.indptr, column)
    column = indices[min(entry + 2 * _AHEAD, last)]
    prefetch(index.rows, index.starts[column])
    prefetch(index.values, index.starts[column])
    prefetch(index.singles.indices, index.singles.indptr[column])
    column = indices[min(entry + _AHEAD, last)]
    for other in index.rows[index.starts[column] : min(index.ends[column], index.starts[column] + 3)]:
        prefetch(scratch.dots, other)
        prefetch(scratch.on_longest, other)
        prefetch(rows.sizes, other)
        prefetch(cut.tie_rank, other)


@helper
def _scatter_column(
    index: InvertedIndex, column: int, champions: int, factor: float, scratch: Scratch
) -> None:
    """Write `factor` times a column, past its champions, into `on_longest`. A factor of 0 clears it."""
    for entry in range(min(index.starts[column] + champions, index.ends[column]), index.starts[column + 1]):
        scratch.on_longest[index.rows[entry]] = factor * index.values[entry]


@helper
def _add_column(index: InvertedIndex, first: int, end: int, value: float, scratch: Scratch, seen: int) -> int:
    """Add `value` times the entries from `first` to `end` to `dots`. Returns the number of rows seen."""
    others, values, dots, seen_rows = index.rows, index.values, scratch.dots, scratch.seen
    # Unsigned indices spare numba's check for negative ones.
    for entry in range(np.uint64(first), np.uint64(max(first, end))):
        other = np.uint32(others[entry])
        seen_rows[np.uint64(seen)] = other
        seen += dots[other] == 0
        dots[other] += value * values[entry]
    return seen


@helper
def _dot_so_far(rows: Rows, index: InvertedIndex, scratch: Scratch, query: _Query, other: np.uint32) -> float:
    """The dot product with `other` over the columns read; in full if a hub may have skipped `other`."""
    if not (query.reads_hub and index.redundant[other]):
        return float(scratch.dots[other] + query.on_longest * scratch.on_longest[other])
    clicks, dot = rows.clicks, 0.0
    for entry in range(clicks.indptr[other], clicks.indptr[other + 1]):
        dot += clicks.values[entry] * value_at(clicks, query.row, clicks.indices[entry])
    return dot


@helper
def _start_list(rows: Rows, index: InvertedIndex, query: _Query, keys: Longs, place: int) -> None:
    """Reset the list `keys[place]` to the singles of the query's columns."""
    clear_keys(keys, place)
    for entry in range(rows.clicks.indptr[query.row], rows.clicks.indptr[query.row + 1]):
        value = score(rows.measure, rows.clicks.values[entry], query.size, 1.0)
        keep_singles(index, rows.clicks.indices[entry], value, keys, place)


@helper
def _keep_seen(
    rows: Rows,
    index: InvertedIndex,
    cut: TopKSpec,
    scratch: Scratch,
    query: _Query,
    seen: int,
    keys: Longs,
    place: int,
    final: np.bool_,
) -> None:
    """Offer the seen rows by their dot products so far. Unless `final`, keys hold rows, not tie ranks."""
    threshold = score_of(keys[place, -1])
    for signed in scratch.seen[:seen]:
        other = np.uint32(signed)
        dot = _dot_so_far(rows, index, scratch, query, other)
        value = score(rows.measure, dot, query.size, rows.sizes[other])
        if np.float32(value) >= threshold and other != query.row:
            keep_best(keys, place, key_of(value, cut.tie_rank[other] if final else signed))
            threshold = score_of(keys[place, -1])


_ROW_FETCH_STEPS = 16
"""What it costs to fetch another row, in column entries."""


@helper
def _set_own_row(clicks: Csr, scratch: Scratch, row: int, factor: float) -> None:
    """Write `factor` times a row into `own_row`. A factor of 0 clears it."""
    for entry in range(clicks.indptr[row], clicks.indptr[row + 1]):
        scratch.own_row[clicks.indices[entry]] = factor * clicks.values[entry]


@helper
def _keep_exact(
    rows: Rows, cut: TopKSpec, scratch: Scratch, query: _Query, other: int, keys: Longs, place: int
) -> None:
    """Offer `other` to the list with its exact score, computed against `own_row`."""
    clicks, dot = rows.clicks, 0.0
    for entry in range(np.uint64(clicks.indptr[other]), np.uint64(clicks.indptr[other + 1])):
        dot += np.float64(clicks.values[entry]) * scratch.own_row[np.uint32(clicks.indices[entry])]
    value = score(rows.measure, dot, query.size, rows.sizes[other])
    keep_best(keys, place, key_of(value, cut.tie_rank[other]))


@helper
def _try_early_termination(
    rows: Rows,
    index: InvertedIndex,
    cut: TopKSpec,
    scratch: Scratch,
    query: _Query,
    seen: int,
    unread: tuple[int, float],
    keys: Longs,
    place: int,
) -> bool:
    """Finish the list without the unread columns if that is exact and cheaper. Returns whether it did.

    `unread` has the number of entries in those columns, and the sum of the query's squares in them.
    """
    unread_entries, unread_squares = unread
    measure, indptr = rows.measure, rows.clicks.indptr
    only_place = len(scratch.best_seen) - 1
    clear_keys(scratch.best_seen, only_place)
    _keep_seen(rows, index, cut, scratch, query, seen, scratch.best_seen, only_place, np.bool_(False))
    _start_list(rows, index, query, keys, place)
    for key in scratch.best_seen[0]:
        if key != EMPTY:
            leader: Any = np.int32(tie_rank_of(key))
            if indptr[leader + 1] - indptr[leader] < unread_entries:
                _keep_exact(rows, cut, scratch, query, leader, keys, place)
    threshold, unseen_size = score_of(keys[place, -1]), size_of(measure, unread_squares + query.on_longest**2)
    if np.float32(upper_bound(measure, 0.0, query.size, unseen_size, unseen_size)) >= threshold:
        return False

    steps = survivors = 0
    unread_size = size_of(measure, unread_squares)
    for at in range(seen):
        other = scratch.seen[at]
        dot = _dot_so_far(rows, index, scratch, query, np.uint32(other))
        bound = upper_bound(measure, dot, query.size, rows.sizes[other], unread_size)
        if np.float32(bound) >= threshold and other != query.row:
            steps += _ROW_FETCH_STEPS + indptr[other + 1] - indptr[other]
            if steps > unread_entries:
                return False
            scratch.seen[at], scratch.seen[survivors] = scratch.seen[survivors], other
            survivors += 1
    _start_list(rows, index, query, keys, place)
    for other in scratch.seen[:survivors]:
        _keep_exact(rows, cut, scratch, query, other, keys, place)
    return True


_SHORT_COLUMN = 256
"""The first batch reads the columns that cost no more than this many entries."""
_LEAST_WEIGHT = 1 / 8
"""A column costs its length divided by its relative weight in the row, which counts as at least this."""
_SEEN_STEPS = 8
"""What an attempt to stop costs for each row seen, in column entries."""


@kernel
def rank_rows(
    rows: Rows, index: InvertedIndex, cut: TopKSpec, scratch: Scratch, start: int, keys: Longs
) -> None:
    """Fill `keys` with the lists of the rows from `start` on."""
    clicks, champions, last = rows.clicks, cut.top + 1, start + len(keys) - 1
    for place in range(len(keys)):
        row = start + place
        first, end, longest = clicks.indptr[row], clicks.indptr[row + 1], rows.longest[row]
        if row == start or longest != rows.longest[row - 1]:
            _scatter_column(index, longest, champions, 1.0, scratch)
        squares, on_longest, reads_hub = 0.0, 0.0, False
        for entry in range(first, end):
            _prefetch_columns(rows, index, cut, scratch, entry)
            squares += np.float64(clicks.values[entry]) ** 2
            if clicks.indices[entry] == longest:
                on_longest = np.float64(clicks.values[entry])
            else:
                reads_hub |= is_hub(index, clicks.indices[entry])
        query = _Query(row, rows.sizes[row], on_longest, reads_hub)
        seen: Any = np.int64(0)  # a plain 0 would compile each helper a second time
        read_up_to, limit = -1.0, float(_SHORT_COLUMN)
        while True:
            unread_entries: Any = np.int64(0)
            unread_squares, cheapest = 0.0, np.inf
            for entry in range(first, end):
                column, value = clicks.indices[entry], np.float64(clicks.values[entry])
                base, length = index.starts[column], index.ends[column] - index.starts[column]
                cost = 0.0  # always read: redundant rows appear only in columns that are not hubs
                if column == longest:
                    length = min(length, champions)
                elif length > champions and (is_hub(index, column) or not is_hub(index, longest)):
                    cost = length / max(value * value * (end - first) / squares, _LEAST_WEIGHT)
                if cost <= read_up_to:
                    continue
                begin, stop = champions if read_up_to >= 0 else 0, length if cost <= limit else champions
                seen = _add_column(index, base + begin, base + stop, value, scratch, seen)
                if stop < length:
                    unread_entries += length
                    unread_squares += value * value
                    cheapest = min(cheapest, cost)
            if unread_entries == 0:
                _start_list(rows, index, query, keys, place)
                _keep_seen(rows, index, cut, scratch, query, seen, keys, place, np.bool_(True))
                break
            if unread_entries > _SEEN_STEPS * seen:
                _set_own_row(clicks, scratch, row, 1.0)
                unread = unread_entries, unread_squares
                stopped = _try_early_termination(rows, index, cut, scratch, query, seen, unread, keys, place)
                _set_own_row(clicks, scratch, row, 0.0)
                if stopped:
                    break
            read_up_to, limit = limit, 2 * cheapest
        for other in scratch.seen[:seen]:
            scratch.dots[np.uint32(other)] = 0
        if row == last or longest != rows.longest[row + 1]:
            _scatter_column(index, longest, champions, 0.0, scratch)
