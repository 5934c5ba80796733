"""Finishing a list before its long columns are read, by fetching the few rows that could still enter it."""

from typing import Any

import numpy as np

from querykin.core.arrays import Csr, Longs
from querykin.core.jit import helper
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.columns import Columns
from querykin.measures.onehop.scanning import Query, Scratch, clear, dot_so_far, keep_seen, start_list
from querykin.measures.onehop.scores import Rows, best_possible, score, size_of
from querykin.measures.topk import EMPTY, keep_best, key_of, score_of, tie_rank_of

_ROW_FETCH_STEPS = 16
"""What it costs to fetch another row, in column entries."""


@helper
def set_own_row(clicks: Csr, scratch: Scratch, row: int, factor: float) -> None:
    for entry in range(clicks.indptr[row], clicks.indptr[row + 1]):
        scratch.own_row[clicks.indices[entry]] = factor * clicks.values[entry]


@helper
def _keep_exact(
    rows: Rows, cut: TopKSpec, scratch: Scratch, query: Query, other: int, keys: Longs, place: int
) -> None:
    clicks, dot = rows.clicks, 0.0
    for entry in range(np.uint64(clicks.indptr[other]), np.uint64(clicks.indptr[other + 1])):
        dot += np.float64(clicks.values[entry]) * scratch.own_row[np.uint32(clicks.indices[entry])]
    value = score(rows.measure, dot, query.size, rows.sizes[other])
    keep_best(keys, place, key_of(value, cut.tie_rank[other]))


@helper
def try_to_stop(
    rows: Rows,
    columns: Columns,
    cut: TopKSpec,
    scratch: Scratch,
    query: Query,
    seen: int,
    unread: tuple[int, float],
    keys: Longs,
    place: int,
) -> bool:
    """Finish the list without the unread columns if that is safe and cheap."""
    unread_entries, unread_squares = unread
    measure, indptr = rows.measure, rows.clicks.indptr
    only_place = len(scratch.leaders) - 1
    clear(scratch.leaders, only_place)
    keep_seen(rows, columns, cut, scratch, query, seen, scratch.leaders, only_place, np.bool_(False))
    start_list(rows, columns, query, keys, place)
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
        dot = dot_so_far(rows, columns, scratch, query, np.uint32(other))
        bound = best_possible(measure, dot, query.size, rows.sizes[other], unread_size)
        if np.float32(bound) >= bar and other != query.row:
            steps += _ROW_FETCH_STEPS + indptr[other + 1] - indptr[other]
            if steps > unread_entries:
                return False
            scratch.seen[at], scratch.seen[hopeful] = scratch.seen[hopeful], other
            hopeful += 1
    start_list(rows, columns, query, keys, place)
    for other in scratch.seen[:hopeful]:
        _keep_exact(rows, cut, scratch, query, other, keys, place)
    return True
