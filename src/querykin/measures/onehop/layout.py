"""Renumbering the queries so that those which share a resource lie together in memory.

On a large graph nearly all the time would otherwise go in waiting for scattered reads.
"""

import numpy as np

from querykin.core.arrays import Csr, Floats, Ids, Lists, Longs, offsets_of
from querykin.core.jit import kernel
from querykin.core.prefetch import prefetch
from querykin.core.room import room
from querykin.core.workers import Workers, spans

_BLOCK_ROWS = 200_000
_AHEAD = 16
_ID_BITS = 31


def nearby_order(clicks: Csr, workers: Workers) -> Longs:
    """The queries with several resources and then the others, each by its busiest resource."""
    lengths, keys = np.bincount(clicks.indices, minlength=clicks.width), np.empty(clicks.height, np.int64)
    workers.map(
        lambda start, stop: _sort_keys(clicks, lengths, start, stop, keys), spans(len(keys), _BLOCK_ROWS)
    )
    keys.sort()
    keys &= (1 << _ID_BITS) - 1
    return keys


def reordered(clicks: Csr, order: Longs, workers: Workers) -> Csr:
    indptr = offsets_of(clicks.degrees().take(order))
    moved = Csr(indptr, np.empty_like(clicks.indices), np.empty_like(clicks.values), clicks.width)

    def move_block(start: int, stop: int) -> None:
        sources, lengths = clicks.indptr.take(order[start:stop]), np.diff(indptr[start : stop + 1])
        _copy_runs(
            clicks.indices, clicks.values, sources, lengths, indptr[start:stop], moved.indices, moved.values
        )

    workers.map(move_block, spans(len(order), _BLOCK_ROWS))
    return moved


def restored(ranked: Lists, order: Longs, workers: Workers) -> Lists:
    """The lists of the renumbered queries, in the first order. They are written front to back."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    offsets = offsets_of(np.diff(ranked.offsets).take(places))
    lists = Lists(offsets, *(room(offsets[-1], kind, workers.scratch) for kind in (np.int32, np.float32)))

    def move_block(start: int, stop: int) -> None:
        sources, lengths = ranked.offsets.take(places[start:stop]), np.diff(offsets[start : stop + 1])
        _copy_runs(
            ranked.targets, ranked.scores, sources, lengths, offsets[start:stop], lists.targets, lists.scores
        )

    workers.map(move_block, spans(len(order), _BLOCK_ROWS))
    return lists


@kernel
def _sort_keys(clicks: Csr, lengths: Longs, start: int, stop: int, keys: Longs) -> None:
    for query in range(start, stop):
        first, end = clicks.indptr[query], clicks.indptr[query + 1]
        busiest = clicks.indices[first] if end > first else 0
        for entry in range(first + 1, end):
            busiest = clicks.indices[entry] if lengths[clicks.indices[entry]] > lengths[busiest] else busiest
        keys[query] = ((end - first < 2) << _ID_BITS | busiest) << _ID_BITS | query


@kernel
def _copy_runs(
    ids: Ids, values: Floats, sources: Longs, lengths: Longs, goals: Longs, new_ids: Ids, new_values: Floats
) -> None:
    for run in range(len(lengths)):
        ahead = min(run + _AHEAD, len(lengths) - 1)
        prefetch(ids, sources[ahead])
        prefetch(values, sources[ahead])
        prefetch(new_ids, goals[ahead])
        prefetch(new_values, goals[ahead])
        for step in range(lengths[run]):
            new_ids[goals[run] + step] = ids[sources[run] + step]
            new_values[goals[run] + step] = values[sources[run] + step]
