"""Exact top-k by shared resources, reading long columns only when bounds cannot rule them out.

Rows with the same busiest column come one after another, so that column is spread out once for all of them
and then only looked up. A row reads the heads of its columns, and then the rest of the others, the cheapest
first. Before each dearer batch it tries to stop: if no row yet unseen could enter its list, and completing
the dot products of those that still could is cheaper than reading on, it does that instead.
"""

from typing import Any

import numpy as np

from querykin.core.arrays import Longs
from querykin.core.jit import kernel
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.columns import Columns, is_hub
from querykin.measures.onehop.scanning import (
    Query,
    Scratch,
    add_column,
    keep_seen,
    look_ahead,
    spread_column,
    start_list,
)
from querykin.measures.onehop.scores import Rows
from querykin.measures.onehop.stopping import set_own_row, try_to_stop

_SHORT_COLUMN = 256
_LEAST_WEIGHT = 1 / 8
_SEEN_STEPS = 8
"""What an attempt to stop costs for each row seen, in column entries."""


@kernel
def rank_rows(rows: Rows, columns: Columns, cut: TopKSpec, scratch: Scratch, start: int, keys: Longs) -> None:
    """Fill `keys` with the lists of the rows from `start` on."""
    clicks, head, last = rows.clicks, cut.top + 1, start + len(keys) - 1
    for place in range(len(keys)):
        row = start + place
        first, end, busiest = clicks.indptr[row], clicks.indptr[row + 1], rows.busiest[row]
        if row == start or busiest != rows.busiest[row - 1]:
            spread_column(columns, busiest, head, 1.0, scratch)
        squares, on_busiest, reads_hub = 0.0, 0.0, False
        for entry in range(first, end):
            look_ahead(rows, columns, cut, scratch, entry)
            squares += np.float64(clicks.values[entry]) ** 2
            if clicks.indices[entry] == busiest:
                on_busiest = np.float64(clicks.values[entry])
            else:
                reads_hub |= is_hub(columns, clicks.indices[entry])
        query = Query(row, rows.sizes[row], on_busiest, reads_hub)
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
                seen = add_column(columns, base + begin, base + stop, value, scratch, seen)
                if stop < length:
                    unread_entries += length
                    unread_squares += value * value
                    cheapest = min(cheapest, price)
            if unread_entries == 0:
                start_list(rows, columns, query, keys, place)
                keep_seen(rows, columns, cut, scratch, query, seen, keys, place, np.bool_(True))
                break
            if unread_entries > _SEEN_STEPS * seen:
                set_own_row(clicks, scratch, row, 1.0)
                unread = unread_entries, unread_squares
                stopped = try_to_stop(rows, columns, cut, scratch, query, seen, unread, keys, place)
                set_own_row(clicks, scratch, row, 0.0)
                if stopped:
                    break
            read_up_to, limit = limit, 2 * cheapest
        for other in scratch.seen[:seen]:
            scratch.dots[np.uint32(other)] = 0
        if row == last or busiest != rows.busiest[row + 1]:
            spread_column(columns, busiest, head, 0.0, scratch)
