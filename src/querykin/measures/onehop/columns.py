"""Each resource's offered queries, without those that can never be listed.

A column starts with its head: the best top + 1 queries for a query that clicked this resource alone. Any
query that shares just this resource with another loses to the head, whose scores can only be higher. So
a query with one resource is dropped unless it is in the head, which leaves little of most hubs.
"""

from typing import NamedTuple

from querykin.core.arrays import Bools, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.workers import Workers, spans_by_cost
from querykin.measures.job import Cut
from querykin.measures.onehop.scores import Rows, score
from querykin.measures.onehop.twins import HUB_QUERIES, spare_twins
from querykin.measures.selection import EMPTY, empty_keys, keep_best, key_of

_BLOCK_ENTRIES = 500_000


class Columns(NamedTuple):
    starts: Longs
    """With one more at the end."""
    ends: Longs
    queries: Ids
    values: Floats
    spare: Bools
    """The queries that were left out of the hubs' columns, whose dot products therefore come out short."""


def columns_of(rows: Rows, cut: Cut, workers: Workers) -> Columns:
    by_resource = rows.clicks.transposed()
    starts, spare = by_resource.indptr, spare_twins(rows, by_resource.degrees() > HUB_QUERIES, cut)
    columns = Columns(starts, by_resource.indptr[1:].copy(), by_resource.indices, by_resource.values, spare)

    def trim_block(start: int, stop: int) -> None:
        _trim(rows, columns, cut, empty_keys(1, cut.top + 1), start, stop)

    workers.map(trim_block, spans_by_cost(by_resource.degrees() + 1, _BLOCK_ENTRIES))
    return columns


@helper
def is_hub(columns: Columns, column: int) -> bool:
    return bool(columns.starts[column + 1] - columns.starts[column] > HUB_QUERIES)


@kernel
def _trim(rows: Rows, columns: Columns, cut: Cut, head: Longs, start: int, stop: int) -> None:
    queries, values = columns.queries, columns.values
    for column in range(start, stop):
        first = end = columns.starts[column]
        hub = is_hub(columns, column)
        for entry in range(first, columns.ends[column]):
            queries[end], values[end] = queries[entry], values[entry]
            end += cut.offered[queries[entry]] and not (hub and columns.spare[queries[entry]])
        columns.ends[column] = end
        if end - first <= head.shape[1]:
            continue

        for place in range(head.shape[1]):
            head[0, place] = EMPTY
        for entry in range(first, end):
            alone = score(rows.measure, values[entry], 1.0, rows.sizes[queries[entry]])
            keep_best(head, 0, key_of(alone, cut.tie_rank[queries[entry]]))
        head_end = kept = first
        for entry in range(first, end):
            query, value = queries[entry], values[entry]
            alone = score(rows.measure, value, 1.0, rows.sizes[query])
            if key_of(alone, cut.tie_rank[query]) >= head[0, -1]:
                queries[kept], values[kept] = queries[head_end], values[head_end]
                queries[head_end], values[head_end] = query, value
                head_end += 1
                kept += 1
            elif rows.clicks.indptr[query + 1] - rows.clicks.indptr[query] > 1:
                queries[kept], values[kept] = query, value
                kept += 1
        columns.ends[column] = kept
