"""Liu's query graph as a walk of two steps, so that a resource with n queries never costs n² entries.

W(q, r) = (q's share of clicks on the resources that both have) × (r's share). That is X @ Y.T with a column
for each ordered pair (u, v) of resources, X = P(q, u) and Y = P(q, v). Those columns are the stops.
"""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from querykin.core.arrays import Csr, Floats, Ids, Longs, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.jit import kernel
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.measures.job import Job
from querykin.measures.simrank.dense import DENSE_SIDE
from querykin.measures.simrank.groups import Groups
from querykin.measures.simrank.matrices import identity, scaled, together, with_values
from querykin.measures.simrank.walks import Side, Walk

MAX_ENTRIES = 150_000_000
MAX_DENSE_STOPS = 300_000
_DENSE_DEGREE = 32
_WAY_OUT = "Raise --min-clicks, or use simrank."
_BLOCK = 2_000_000


def projected_walk(groups: Groups, job: Job) -> Walk:
    shares = groups.by_stop(groups.shares)
    rows = Csr.of(shares)
    columns = rows.transposed()
    resource_pairs, query_pairs = (int(np.square(side.degrees()).sum()) for side in (rows, columns))
    if min(resource_pairs, query_pairs) > MAX_ENTRIES:
        raise QuerykinError(
            f"Liu's query graph of this log needs {min(resource_pairs, query_pairs):,} entries, and "
            f"w-simrank and e-simrank take at most {MAX_ENTRIES:,}. {_WAY_OUT}"
        )
    if query_pairs <= resource_pairs:  # few queries with many resources each, as with tags: W is the smaller
        half = shares @ with_values(shares, np.ones(shares.nnz)).T
        first, second = half.multiply(half.T).tocsr(), identity(rows.height)
        stop_starts = groups.group_starts
    else:
        first, second, made = _pair_stops(groups, rows, columns, job.workers)
        stop_starts = offsets_of(made)[groups.stop_starts]

    members = groups.sum()
    reach = second @ members
    out = scaled(first, 1 / (first @ reach), reach)
    back = scaled(second, 1 / reach, members)
    sides = Side(Csr.of(out), job.decay, 1 / members), Side(Csr.of(back), 1.0, np.zeros(len(reach)))
    return Walk(*sides, groups.group_starts, stop_starts, groups.sum(groups.totals), is_projected=True)


def require_sparse(groups: int, stops: int, entries: int) -> None:
    """Too large to solve exactly and dense as well, a query graph would fill every stop's row."""
    if stops > MAX_DENSE_STOPS and entries > _DENSE_DEGREE * groups:
        raise QuerykinError(
            f"Liu's query graph of this log is too dense for w-simrank and e-simrank: {groups:,} linked "
            f"queries share more than the limit of {MAX_DENSE_STOPS:,} pairs of resources. {_WAY_OUT}"
        )


def _pair_stops(groups: Groups, rows: Csr, columns: Csr, workers: Workers) -> tuple[Any, Any, Ids]:
    """X, Y transposed, and how many of their stops each resource made."""
    degrees, made = rows.degrees(), np.zeros(columns.height, np.int32)
    costs = with_values(columns.scipy(), np.ones(len(columns.indices))) @ (degrees + 1.0)
    scratch = per_thread(lambda: (np.zeros(columns.height, np.int64), np.empty(columns.height, np.int32)))

    heights = np.diff(groups.group_starts)
    so_far = defaultdict[int, list[tuple[int, int]]](list)

    def refuse_early(start: int, stop: int, entries: int) -> None:
        """As soon as the blocks that lie within one component are too much, before all of it is listed."""
        first, last = np.searchsorted(groups.stop_starts, [start, stop - 1], "right") - 1
        if first == last and heights[first] > DENSE_SIDE:
            so_far[first].append((made[start:stop].sum(), entries))
            require_sparse(heights[first], *np.sum(so_far[first][:], axis=0))

    def block(start: int, stop: int) -> tuple[Any, ...]:
        room = int(costs[start:stop].sum())
        (sizes, ids), pairs = np.empty((2, room), np.int32), np.empty((2, room), np.float32)
        used = _list_pairs(rows, columns, start, *scratch(), made[start:stop], sizes, ids, pairs)
        refuse_early(start, stop, used)
        return sizes[: made[start:stop].sum()], ids[:used], *pairs[:, :used]

    parts = zip(*workers.map(block, spans_by_cost(costs, _BLOCK)), strict=True)
    sizes, ids, x, y = together(workers, *(partial(np.concatenate, part) for part in parts))
    del parts
    # W(q, q) is 1, so a group's own stop carries whatever its shared pairs leave.
    own = np.flatnonzero(x == 0)
    x[own] = np.maximum(1 - np.bincount(ids, np.multiply(x, y, dtype=np.float64))[ids[own]], 0)
    second = Csr(offsets_of(sizes), ids, y, rows.height).scipy()
    return with_values(second, x).T.tocsr(), second, made


@kernel
def _list_pairs(
    rows: Csr,
    columns: Csr,
    start: int,
    cursor: Longs,
    partners: Ids,
    made: Ids,
    sizes: Ids,
    ids: Ids,
    pairs: Floats,
) -> int:
    """For each resource u, the pairs (u, v) that several groups have, and one stop for each group's rest."""
    stops = used = 0
    for resource in range(start, start + len(made)):
        before, count = stops, 0
        for back in range(columns.indptr[resource], columns.indptr[resource + 1]):
            group = columns.indices[back]
            first, last = rows.indptr[group], rows.indptr[group + 1]
            alone = columns.indptr[resource + 1] - columns.indptr[resource] == 1
            if rows.indices[first] == resource and (last - first > 1 or alone):
                sizes[stops], ids[used], pairs[0, used], pairs[1, used] = 1, group, 0.0, 1.0
                stops, used = stops + 1, used + 1
            for edge in range(first, last):
                if not cursor[rows.indices[edge]]:
                    partners[count] = rows.indices[edge]
                    count += 1
                cursor[rows.indices[edge]] += 1
        for at in range(count):
            size = cursor[partners[at]]
            cursor[partners[at]] = used if size > 1 else -1
            if size > 1:
                sizes[stops] = size
                stops, used = stops + 1, used + size
        for back in range(columns.indptr[resource], columns.indptr[resource + 1]):
            group = columns.indices[back]
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                place = cursor[rows.indices[edge]]
                if place >= 0:
                    ids[place], pairs[0, place], pairs[1, place] = (
                        group,
                        columns.values[back],
                        rows.values[edge],
                    )
                    cursor[rows.indices[edge]] += 1
        for at in range(count):
            cursor[partners[at]] = 0
        made[resource - start] = stops - before
    return used
