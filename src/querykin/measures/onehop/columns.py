"""Each shared resource's offered queries.

A column starts with its head: the best top + 1 rows for a query that clicked this resource alone. Any
row that shares just this resource with a query loses to the head, whose scores can only be higher.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Floats, Ids, Longs, offsets_of
from querykin.core.jit import helper, kernel
from querykin.core.workers import Workers, spans_by_cost
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.layout import Layout
from querykin.measures.onehop.scores import Rows, score
from querykin.measures.onehop.twins import HUB_QUERIES, spare_twins
from querykin.measures.topk import EMPTY, empty_keys, keep_best, key_of

_BLOCK_ENTRIES = 500_000


class Columns(NamedTuple):
    starts: Longs
    """With one more at the end."""
    ends: Longs
    """A hub's spare twins lie between its end and the next start."""
    rows: Ids
    values: Floats
    spare: Bools
    """By row."""
    lone: Csr


def columns_of(layout: Layout, workers: Workers) -> Columns:
    rows, cut = layout.rows, layout.cut
    by_column = _offered_only(rows.clicks, cut.offered).transposed()
    starts, lengths = by_column.indptr, by_column.degrees()
    spare = spare_twins(rows, lengths > HUB_QUERIES, cut)
    columns = Columns(starts, starts[1:].copy(), by_column.indices, by_column.values, spare, layout.lone)
    long = np.flatnonzero(lengths > cut.top + 1)

    def arrange_block(start: int, stop: int) -> None:
        _arrange(rows, columns, cut, empty_keys(1, cut.top + 1), long[start:stop])

    workers.map(arrange_block, spans_by_cost(lengths[long], _BLOCK_ENTRIES))
    return columns


def _offered_only(clicks: Csr, offered: Bools) -> Csr:
    if offered.all():
        return clicks
    kept = np.repeat(offered, clicks.degrees())
    return Csr(
        offsets_of(clicks.degrees() * offered), clicks.indices[kept], clicks.values[kept], clicks.width
    )


@helper
def is_hub(columns: Columns, column: int) -> bool:
    return bool(columns.starts[column + 1] - columns.starts[column] > HUB_QUERIES)


@helper
def keep_lone(columns: Columns, column: int, value: float, keys: Longs, place: int) -> None:
    """A column's lone queries all score `value`."""
    for entry in range(columns.lone.indptr[column], columns.lone.indptr[column + 1]):
        if not keep_best(keys, place, key_of(value, columns.lone.indices[entry])):
            break


@helper
def _key_alone(rows: Rows, columns: Columns, cut: TopKSpec, entry: int) -> int:
    row = columns.rows[entry]
    return key_of(score(rows.measure, columns.values[entry], 1.0, rows.sizes[row]), cut.tie_rank[row])


@helper
def _swap(columns: Columns, one: int, other: int) -> None:
    columns.rows[one], columns.rows[other] = columns.rows[other], columns.rows[one]
    columns.values[one], columns.values[other] = columns.values[other], columns.values[one]


@kernel
def rank_columns(rows: Rows, columns: Columns, cut: TopKSpec, start: int, keys: Longs) -> None:
    """Fill `keys` with the lists that lone queries share, for the columns from `start` on."""
    for place in range(len(keys)):
        column = start + place
        keep_lone(columns, column, 1.0, keys, place)
        for entry in range(
            columns.starts[column], min(columns.ends[column], columns.starts[column] + cut.top + 1)
        ):
            keep_best(keys, place, _key_alone(rows, columns, cut, entry))


@kernel
def _arrange(rows: Rows, columns: Columns, cut: TopKSpec, head: Longs, chosen: Longs) -> None:
    for column in chosen:
        first = end = columns.starts[column]
        for place in range(head.shape[1]):
            head[0, place] = EMPTY
        for entry in range(first, columns.ends[column]):
            if not (is_hub(columns, column) and columns.spare[columns.rows[entry]]):
                keep_best(head, 0, _key_alone(rows, columns, cut, entry))
                _swap(columns, entry, end)
                end += 1
        columns.ends[column] = end
        for entry in range(first, end):
            if _key_alone(rows, columns, cut, entry) >= head[0, -1]:
                _swap(columns, entry, first)
                first += 1
