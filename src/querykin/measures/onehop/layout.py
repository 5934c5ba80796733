"""The part of a click graph that needs ranking, laid out for the cache, and the way back to every query.

Most resources have one query, and link nothing. Most queries have one resource: they are its lone queries,
which differ only in tie rank and share one list. The other queries become rows, in order of their busiest
resource, so that those which share it lie together in memory.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Ids, Lists, Longs, offsets_of
from querykin.core.jit import kernel, prefetch
from querykin.core.spill import disk_backed_array
from querykin.core.workers import Workers, spans
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.scores import COSINE, Rows, size_of

_BLOCK_QUERIES = 200_000
_AHEAD = 16
_ID_BITS = 31
_ID_MASK = (1 << _ID_BITS) - 1


class Layout(NamedTuple):
    rows: Rows
    """By columns, which are the shared resources. Column 0 stands for all the others, and is empty."""
    cut: TopKSpec
    """By row. Its tie ranks still lead back to the queries."""
    lone: Csr
    """Columns by the tie ranks of their offered lone queries."""
    sources: Ids
    """Each query's list, among those of the columns followed by those of the rows."""


class _Sorting(NamedTuple):
    column_of: Ids
    crowds: Ids
    """By column: its offered rows."""
    degrees: Ids
    """By query: its columns."""
    sources: Ids


def layout_of(clicks: Csr, measure: int, cut: TopKSpec, workers: Workers) -> Layout:
    sorting = _sorting_of(clicks, cut.offered)

    def key_block(start: int, stop: int) -> tuple[Longs, Longs]:
        row_keys, lone_keys = np.empty((2, stop - start), np.int64)
        rows, lone = _sort_keys(clicks, cut, sorting, start, row_keys, lone_keys)
        return row_keys[:rows].copy(), lone_keys[:lone].copy()

    keys = list(zip(*workers.map(key_block, spans(clicks.height, _BLOCK_QUERIES) or [(0, 0)]), strict=True))
    (busiest, order), (columns, tie_ranks) = workers.map(lambda kind, _: _sorted(keys[kind]), spans(2, 1))
    keys.clear()
    width, indptr = len(sorting.crowds), offsets_of(sorting.degrees.take(order))
    lone = Csr(offsets_of(np.bincount(columns, minlength=width)), tie_ranks, np.empty(0, np.float32), 0)
    matrix = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32), width)
    rows = Rows(measure, matrix, np.empty(len(order)), busiest)
    workers.map(
        lambda start, stop: _fill_rows(clicks, sorting, order, start, stop, rows),
        spans(len(order), _BLOCK_QUERIES),
    )
    by_row = cut._replace(offered=cut.offered.take(order), tie_rank=cut.tie_rank.take(order))
    return Layout(rows, by_row, lone, sorting.sources)


def dealt_out(ranked: Lists, sources: Ids, width: int, cut: TopKSpec, workers: Workers) -> Lists:
    """Every query's list, written front to back."""
    offsets, blocks = (
        disk_backed_array(len(sources) + 1, np.int64, workers.scratch),
        spans(len(sources), _BLOCK_QUERIES),
    )
    offsets[0] = 0
    workers.map(lambda start, stop: _measure_lists(ranked, sources, width, cut, start, stop, offsets), blocks)
    np.cumsum(offsets, out=offsets)
    lists = Lists(
        offsets, *(disk_backed_array(offsets[-1], kind, workers.scratch) for kind in (np.int32, np.float32))
    )
    workers.map(lambda start, stop: _copy_lists(ranked, sources, start, stop, lists), blocks)
    return lists


def _sorting_of(clicks: Csr, offered: Bools) -> _Sorting:
    sharers, crowds = np.zeros(clicks.width, np.uint8), np.zeros(clicks.width, np.int32)
    _count_queries(clicks, offered, sharers, crowds)
    shared = np.flatnonzero(sharers > 1)
    column_of = np.zeros(clicks.width, np.int32)
    column_of[shared] = np.arange(1, len(shared) + 1, dtype=np.int32)
    by_query = (np.empty(clicks.height, np.int32) for _ in range(2))
    return _Sorting(column_of, np.insert(crowds.take(shared), 0, -1), *by_query)


def _sorted(blocks: tuple[Longs, ...]) -> tuple[Ids, Ids]:
    keys = np.concatenate(blocks)
    keys.sort()
    return (keys >> _ID_BITS).astype(np.int32), (keys & _ID_MASK).astype(np.int32)


@kernel
def _count_queries(clicks: Csr, offered: Bools, sharers: Bytes, crowds: Ids) -> None:
    """`sharers` counts no further than two."""
    for query in range(len(offered)):
        first, end = clicks.indptr[query], clicks.indptr[query + 1]
        for entry in range(first, end):
            ahead = clicks.indices[min(entry + 4 * _AHEAD, len(clicks.indices) - 1)]
            prefetch(sharers, ahead)
            prefetch(crowds, ahead)
            sharers[clicks.indices[entry]] += sharers[clicks.indices[entry]] < 2
            crowds[clicks.indices[entry]] += (end - first > 1) & offered[query]


@kernel
def _sort_keys(
    clicks: Csr, cut: TopKSpec, sorting: _Sorting, start: int, row_keys: Longs, lone_keys: Longs
) -> tuple[int, int]:
    rows = lone = 0
    for query in range(start, start + len(row_keys)):
        first, end = clicks.indptr[query], clicks.indptr[query + 1]
        busiest = degree = 0
        for entry in range(first, end):
            prefetch(sorting.column_of, clicks.indices[min(entry + 4 * _AHEAD, len(clicks.indices) - 1)])
            column = sorting.column_of[clicks.indices[entry]]
            degree += column > 0
            if entry == first or sorting.crowds[column] > sorting.crowds[busiest]:
                busiest = column
        sorting.degrees[query], sorting.sources[query] = degree, busiest
        row_keys[rows] = busiest << _ID_BITS | query
        lone_keys[lone] = busiest << _ID_BITS | cut.tie_rank[query]
        rows += (degree > 0) & (end - first > 1)
        lone += (degree > 0) & (end - first == 1) & cut.offered[query]
    return rows, lone


@kernel
def _fill_rows(clicks: Csr, sorting: _Sorting, order: Ids, start: int, stop: int, rows: Rows) -> None:
    for row in range(start, stop):
        far, near = order[min(row + 2 * _AHEAD, stop - 1)], order[min(row + _AHEAD, stop - 1)]
        prefetch(clicks.indptr, far)
        prefetch(sorting.sources, far)
        prefetch(clicks.indices, clicks.indptr[near])
        prefetch(clicks.values, clicks.indptr[near])
        query, place, squares = order[row], rows.clicks.indptr[row], 0.0
        for entry in range(clicks.indptr[query], clicks.indptr[query + 1]):
            value = np.float64(clicks.values[entry]) if rows.measure == COSINE else 1.0
            squares += value * value
            column = sorting.column_of[clicks.indices[entry]]
            if column:
                rows.clicks.indices[place], rows.clicks.values[place] = column, value
                place += 1
        rows.sizes[row], sorting.sources[query] = size_of(rows.measure, squares), rows.clicks.width + row


@kernel
def _measure_lists(
    ranked: Lists, sources: Ids, width: int, cut: TopKSpec, start: int, stop: int, offsets: Longs
) -> None:
    """A column's list has a place to spare, as it may hold the lone query itself."""
    for query in range(start, stop):
        prefetch(ranked.offsets, sources[min(query + 4 * _AHEAD, stop - 1)])
        source = sources[query]
        length = ranked.offsets[source + 1] - ranked.offsets[source] - ((source < width) & cut.offered[query])
        offsets[query + 1] = max(0, min(cut.top, length))


@kernel
def _copy_lists(ranked: Lists, sources: Ids, start: int, stop: int, lists: Lists) -> None:
    for query in range(start, stop):
        prefetch(ranked.offsets, sources[min(query + 2 * _AHEAD, stop - 1)])
        ahead = ranked.offsets[sources[min(query + _AHEAD, stop - 1)]]
        prefetch(ranked.targets, ahead)
        prefetch(ranked.scores, ahead)
        entry = ranked.offsets[sources[query]]
        for place in range(lists.offsets[query], lists.offsets[query + 1]):
            entry += ranked.targets[entry] == query
            lists.targets[place], lists.scores[place] = ranked.targets[entry], ranked.scores[entry]
            entry += 1
