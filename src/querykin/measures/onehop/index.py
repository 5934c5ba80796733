"""The inverted index of the one-hop measures: for each shared resource, the queries that clicked it.

`layout_of` first shrinks the click graph. A resource with one query links nothing and is dropped; the others
become *columns*. The *singles* of a column are the queries that clicked nothing else. They differ only in tie
rank, and so share one list. The remaining queries become *rows*, sorted by their longest column so that rows
which share it are neighbours in memory.

`inverted_index_of` then lists each column's offered rows, starting with its *champions*: the top + 1 rows
that score best against one of its singles. A row that shares only this column with a query cannot beat the
champions.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Floats, Ids, Longs, offsets_of
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.scores import COSINE, Rows, score, size_of
from querykin.measures.topk import clear_keys, empty_keys, keep_best, key_of

_BLOCK_QUERIES = 200_000
_AHEAD = 16
_ID_BITS = 31
_ID_MASK = (1 << _ID_BITS) - 1


class Layout(NamedTuple):
    """The part of a click graph that needs ranking, and the way back from it to every query."""

    rows: Rows
    """Column 0 stands for all the resources that are not shared, and is empty."""
    cut: TopKSpec
    """Indexed by row. Its tie ranks are still those of the queries, so lists come out with query ids."""
    singles: Csr
    """For each column, the tie ranks of its offered singles, in ascending order."""
    sources: Ids
    """The number of each query's list. The lists of the columns come first, and then those of the rows."""


class _Numbering(NamedTuple):
    """The working arrays with which `layout_of` numbers columns and rows."""

    column_of: Ids
    """Each resource's column, or 0 if it is not shared."""
    row_counts: Ids
    """Each column's number of offered rows."""
    degrees: Ids
    """Each query's number of columns."""
    sources: Ids


def layout_of(clicks: Csr, measure: int, cut: TopKSpec, workers: Workers) -> Layout:
    """Split a matrix of queries by resources into columns, rows and singles."""
    numbering = _numbering_of(clicks, cut.offered)

    def key_block(start: int, stop: int) -> tuple[Longs, Longs]:
        row_keys, single_keys = np.empty((2, stop - start), np.int64)
        rows, singles = _sort_keys(clicks, cut, numbering, start, row_keys, single_keys)
        return row_keys[:rows].copy(), single_keys[:singles].copy()

    keys = list(zip(*workers.map(key_block, spans(clicks.height, _BLOCK_QUERIES) or [(0, 0)]), strict=True))
    (longest, order), (columns, tie_ranks) = workers.map(lambda kind, _: _sorted(keys[kind]), spans(2, 1))
    keys.clear()
    width, indptr = len(numbering.row_counts), offsets_of(numbering.degrees.take(order))
    singles = Csr(offsets_of(np.bincount(columns, minlength=width)), tie_ranks, np.empty(0, np.float32), 0)
    matrix = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32), width)
    rows = Rows(measure, matrix, np.empty(len(order)), longest)
    workers.map(
        lambda start, stop: _fill_rows(clicks, numbering, order, start, stop, rows),
        spans(len(order), _BLOCK_QUERIES),
    )
    by_row = cut._replace(offered=cut.offered.take(order), tie_rank=cut.tie_rank.take(order))
    return Layout(rows, by_row, singles, numbering.sources)


def _numbering_of(clicks: Csr, offered: Bools) -> _Numbering:
    query_counts, row_counts = np.zeros(clicks.width, np.uint8), np.zeros(clicks.width, np.int32)
    _count_queries(clicks, offered, query_counts, row_counts)
    shared = np.flatnonzero(query_counts > 1)
    column_of = np.zeros(clicks.width, np.int32)
    column_of[shared] = np.arange(1, len(shared) + 1, dtype=np.int32)
    by_query = (np.empty(clicks.height, np.int32) for _ in range(2))
    return _Numbering(column_of, np.insert(row_counts.take(shared), 0, -1), *by_query)


def _sorted(blocks: tuple[Longs, ...]) -> tuple[Ids, Ids]:
    """Sort keys that each pack a column above an id, and return the columns and the ids."""
    keys = np.concatenate(blocks)
    keys.sort()
    return (keys >> _ID_BITS).astype(np.int32), (keys & _ID_MASK).astype(np.int32)


@kernel
def _count_queries(clicks: Csr, offered: Bools, query_counts: Bytes, row_counts: Ids) -> None:
    """Count each resource's queries, up to two, and its offered queries that have other resources too."""
    for query in range(len(offered)):
        first, end = clicks.indptr[query], clicks.indptr[query + 1]
        for entry in range(first, end):
            ahead = clicks.indices[min(entry + 4 * _AHEAD, len(clicks.indices) - 1)]
            prefetch(query_counts, ahead)
            prefetch(row_counts, ahead)
            query_counts[clicks.indices[entry]] += query_counts[clicks.indices[entry]] < 2
            row_counts[clicks.indices[entry]] += (end - first > 1) & offered[query]


@kernel
def _sort_keys(
    clicks: Csr, cut: TopKSpec, numbering: _Numbering, start: int, row_keys: Longs, single_keys: Longs
) -> tuple[int, int]:
    """Write a sort key for each row and each offered single from query `start` on. Returns the two counts."""
    rows = singles = 0
    for query in range(start, start + len(row_keys)):
        first, end = clicks.indptr[query], clicks.indptr[query + 1]
        longest = degree = 0
        for entry in range(first, end):
            prefetch(numbering.column_of, clicks.indices[min(entry + 4 * _AHEAD, len(clicks.indices) - 1)])
            column = numbering.column_of[clicks.indices[entry]]
            degree += column > 0
            if entry == first or numbering.row_counts[column] > numbering.row_counts[longest]:
                longest = column
        numbering.degrees[query], numbering.sources[query] = degree, longest
        row_keys[rows] = longest << _ID_BITS | query
        single_keys[singles] = longest << _ID_BITS | cut.tie_rank[query]
        rows += (degree > 0) & (end - first > 1)
        singles += (degree > 0) & (end - first == 1) & cut.offered[query]
    return rows, singles


@kernel
def _fill_rows(clicks: Csr, numbering: _Numbering, order: Ids, start: int, stop: int, rows: Rows) -> None:
    """Copy the queries `order[start:stop]` into `rows`, without the resources that are not shared."""
    for row in range(start, stop):
        far, near = order[min(row + 2 * _AHEAD, stop - 1)], order[min(row + _AHEAD, stop - 1)]
        prefetch(clicks.indptr, far)
        prefetch(numbering.sources, far)
        prefetch(clicks.indices, clicks.indptr[near])
        prefetch(clicks.values, clicks.indptr[near])
        query, place, squares = order[row], rows.clicks.indptr[row], 0.0
        for entry in range(clicks.indptr[query], clicks.indptr[query + 1]):
            value = np.float64(clicks.values[entry]) if rows.measure == COSINE else 1.0
            squares += value * value
            column = numbering.column_of[clicks.indices[entry]]
            if column:
                rows.clicks.indices[place], rows.clicks.values[place] = column, value
                place += 1
        rows.sizes[row], numbering.sources[query] = size_of(rows.measure, squares), rows.clicks.width + row


_HUB_ROWS = 1024
"""A column with more rows than this is a hub."""
_MOST_RESOURCES = 4
"""Longer rows are seldom redundant, and are slow to score one by one."""


def _redundant_rows(rows: Rows, hubs: Bools, cut: TopKSpec) -> Bools:
    """Flag the rows that searches can skip in the hubs, so that shared hubs do not cost their size squared.

    Rows of the same size with the same clicks on the hubs score the same against any query that meets them in
    hubs alone. Only the first top + 1 of them in tie order can make its list, and the rest are redundant.
    """
    clicks = rows.clicks
    queries = np.flatnonzero(hubs[rows.longest] & (clicks.degrees() <= _MOST_RESOURCES) & cut.offered)
    on_hubs = clicks.scipy()[queries][:, np.flatnonzero(hubs)].sorted_indices()
    starts, counts = on_hubs.indptr[:-1], np.diff(on_hubs.indptr)
    # A query's signature is its size, and then each of its hubs with its clicks.
    signatures = np.zeros((1 + 2 * _MOST_RESOURCES, len(queries)))
    signatures[0] = rows.sizes[queries]
    for place in range(_MOST_RESOURCES):
        entries = starts[counts > place] + place
        signatures[1 + 2 * place : 3 + 2 * place, counts > place] = (
            on_hubs.indices[entries],
            on_hubs.data[entries],
        )

    order = np.lexsort((cut.tie_rank[queries], *signatures))
    signatures, needed = signatures[:, order], cut.top + 1
    redundant = np.zeros(clicks.height, np.bool_)
    redundant[queries[order[needed:]]] = (signatures[:, needed:] == signatures[:, :-needed]).all(axis=0)
    return redundant


_BLOCK_ENTRIES = 500_000


class InvertedIndex(NamedTuple):
    """Column c's offered rows are `rows[starts[c] : ends[c]]`, with the champions first."""

    starts: Longs
    """It has one more entry than there are columns."""
    ends: Longs
    """A hub's redundant rows lie between its end and the next column's start."""
    rows: Ids
    values: Floats
    redundant: Bools
    """The result of `_redundant_rows`."""
    singles: Csr


def inverted_index_of(layout: Layout, workers: Workers) -> InvertedIndex:
    """Transpose the offered rows, and move the champions of each long column to its front."""
    rows, cut = layout.rows, layout.cut
    by_column = _offered_only(rows.clicks, cut.offered).transposed()
    starts, lengths = by_column.indptr, by_column.degrees()
    redundant = _redundant_rows(rows, lengths > _HUB_ROWS, cut)
    index = InvertedIndex(
        starts, starts[1:].copy(), by_column.indices, by_column.values, redundant, layout.singles
    )
    long = np.flatnonzero(lengths > cut.top + 1)

    def arrange_block(start: int, stop: int) -> None:
        _put_champions_first(rows, index, cut, empty_keys(1, cut.top + 1), long[start:stop])

    workers.map(arrange_block, spans_by_cost(lengths[long], _BLOCK_ENTRIES))
    return index


def _offered_only(clicks: Csr, offered: Bools) -> Csr:
    if offered.all():
        return clicks
    kept = np.repeat(offered, clicks.degrees())
    return Csr(
        offsets_of(clicks.degrees() * offered), clicks.indices[kept], clicks.values[kept], clicks.width
    )


@helper
def is_hub(index: InvertedIndex, column: int) -> bool:
    return bool(index.starts[column + 1] - index.starts[column] > _HUB_ROWS)


@helper
def keep_singles(index: InvertedIndex, column: int, value: float, keys: Longs, place: int) -> None:
    """Offer a column's singles, which all score `value`, to the list `keys[place]`."""
    for entry in range(index.singles.indptr[column], index.singles.indptr[column + 1]):
        if not keep_best(keys, place, key_of(value, index.singles.indices[entry])):
            break


@helper
def _champion_key(rows: Rows, index: InvertedIndex, cut: TopKSpec, entry: int) -> int:
    """The key of the row at `entry` in the list of a query that clicked only that column."""
    row = index.rows[entry]
    return key_of(score(rows.measure, index.values[entry], 1.0, rows.sizes[row]), cut.tie_rank[row])


@helper
def _swap(index: InvertedIndex, one: int, other: int) -> None:
    index.rows[one], index.rows[other] = index.rows[other], index.rows[one]
    index.values[one], index.values[other] = index.values[other], index.values[one]


@kernel
def rank_columns(rows: Rows, index: InvertedIndex, cut: TopKSpec, start: int, keys: Longs) -> None:
    """Fill `keys` with the list that each column's singles share, for the columns from `start` on."""
    for place in range(len(keys)):
        column = start + place
        keep_singles(index, column, 1.0, keys, place)
        for entry in range(index.starts[column], min(index.ends[column], index.starts[column] + cut.top + 1)):
            keep_best(keys, place, _champion_key(rows, index, cut, entry))


@kernel
def _put_champions_first(
    rows: Rows, index: InvertedIndex, cut: TopKSpec, champions: Longs, chosen: Longs
) -> None:
    """Reorder the `chosen` columns in place: champions first, and a hub's redundant rows past its end."""
    for column in chosen:
        first = end = index.starts[column]
        clear_keys(champions, 0)
        for entry in range(first, index.ends[column]):
            if not (is_hub(index, column) and index.redundant[index.rows[entry]]):
                keep_best(champions, 0, _champion_key(rows, index, cut, entry))
                _swap(index, entry, end)
                end += 1
        index.ends[column] = end
        for entry in range(first, end):
            if _champion_key(rows, index, cut, entry) >= champions[0, -1]:
                _swap(index, entry, first)
                first += 1
