"""The transition matrices of each method: P from groups to intermediate nodes, and R back.

`click_walk` builds them for the bipartite click graph, and `projected_walk` for Liu's graph of queries.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.jit import kernel
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.measures.job import Job, run_together
from querykin.measures.simrank.collapse import Groups
from querykin.measures.simrank.csr_ops import identity, scaled, with_values


class Side(NamedTuple):
    """The groups or the intermediate nodes. Their scores are `decay * step @ (the other side's) @ step.T`."""

    step: Csr
    decay: float
    meet_chance: Doubles
    """The chance that two walkers at a node are at the same node of the uncollapsed graph.

    It is below 1 where a node stands for several. Resetting SimRank's diagonal turns s into s + meet_chance ·
    (1 - s).
    """

    def part(self, own: slice, other: slice) -> "Side":
        """The nodes `own`, whose steps all lead into `other`, with both renumbered from 0."""
        indptr = self.step.indptr[own.start : own.stop + 1]
        edges = slice(indptr[0], indptr[-1])
        indices = self.step.indices[edges] - other.start
        step = Csr(indptr - indptr[0], indices, self.step.values[edges], other.stop - other.start)
        return Side(step, self.decay, self.meet_chance[own])


@dataclass(frozen=True)
class Walk:
    """The input of every solver. P is `groups.step` and R is `intermediates.step`."""

    groups: Side
    intermediates: Side
    group_starts: Longs
    """Where each component's groups start, and where the last end."""
    intermediate_starts: Longs
    clicks: Doubles
    """Each group's total clicks."""
    paired: bool = True
    """True for SimRank's two walkers who may meet; false for one walker whose visits are counted."""
    is_projected: bool = False
    """True for Liu's graph, where walkers meet only at queries and R·P may have negative eigenvalues."""

    @property
    def lowest(self) -> float:
        """A lower bound on the eigenvalues of R·P."""
        return -1.0 if self.is_projected else 0.0

    @property
    def decay(self) -> float:
        """The decay of both steps together."""
        return self.groups.decay * self.intermediates.decay

    def component(self, index: int) -> Self:
        """One connected component, with its nodes renumbered from 0."""
        groups = slice(*self.group_starts[index : index + 2].tolist())
        intermediates = slice(*self.intermediate_starts[index : index + 2].tolist())
        sides = self.groups.part(groups, intermediates), self.intermediates.part(intermediates, groups)
        return replace(self, groups=sides[0], intermediates=sides[1], clicks=self.clicks[groups])


def _spread(sums: Doubles, squares: Doubles, counts: Longs) -> Doubles:
    """SimRank++'s exp(-variance) of the weights on each node's edges."""
    counts = np.maximum(counts, 1)
    return np.exp(-np.maximum(squares / counts - (sums / counts) ** 2, 0))


def click_walk(groups: Groups, decay: float, rates: Csr | None = None) -> Walk:
    """The walk on the click graph. With SimRank++'s `rates`, a step is scaled by the spread at its end."""
    out, pull = groups.shares, groups.totals
    if rates is not None:
        weights = rates.scipy().astype(np.float64)
        squares, counts = weights.power(2), np.bincount(rates.indices, minlength=rates.width)
        out = scaled(out, columns=_spread(weights.sum(axis=0), squares.sum(axis=0), counts))
        pull = pull * _spread(groups.totals, squares.sum(axis=1), rates.degrees())
    node_at, nodes = groups.intermediate_of[out.indices], len(groups.private)
    values = out.data.astype(np.float64)
    merged = np.bincount(node_at, values**2, nodes) / np.bincount(node_at, values, nodes) ** 2

    shares = groups.by_intermediate(groups.shares)
    inward, pulls, clicks = shares.T.tocsr(), groups.sum(pull), groups.sum(groups.totals)
    back = scaled(inward, 1 / (inward @ clicks), pulls)
    return Walk(
        Side(
            Csr.of(shares if rates is None else groups.by_intermediate(out)),
            decay,
            groups.sum(pull**2) / pulls**2,
        ),
        Side(Csr.of(back), decay, np.where(groups.private, merged, 1.0)),
        groups.group_starts,
        groups.intermediate_starts,
        clicks,
    )


DENSE_SIDE = 9_000
"""The most nodes that the shorter side of a component may have in the dense exact solver."""
MAX_ENTRIES = 150_000_000
MAX_DENSE_NODES = 300_000
_DENSE_DEGREE = 32
_ADVICE = "Raise --min-clicks, or use simrank."
_BLOCK = 2_000_000


def projected_walk(groups: Groups, job: Job) -> Walk:
    """Liu's query graph W as two steps, so that a resource with n queries never costs n² entries.

    W(q, r) is q's share of clicks on the resources that both have, times r's share. That is X·Yᵀ with a
    column for each ordered pair (u, v) of resources, where X holds q's share on u and Y its share on v. Those
    columns are the intermediate nodes. Raises `QuerykinError` if the graph is too large.
    """
    shares = groups.by_intermediate(groups.shares)
    rows = Csr.of(shares)
    columns = rows.transposed()
    resource_pairs, query_pairs = (int(np.square(side.degrees()).sum()) for side in (rows, columns))
    if min(resource_pairs, query_pairs) > MAX_ENTRIES:
        raise QuerykinError(
            f"Liu's query graph of this log needs {min(resource_pairs, query_pairs):,} entries, and "
            f"w-simrank and e-simrank take at most {MAX_ENTRIES:,}. {_ADVICE}"
        )
    if query_pairs <= resource_pairs:  # few queries with many resources each, as with tags: W is the smaller
        half = shares @ with_values(shares, np.ones(shares.nnz)).T
        first, second = half.multiply(half.T).tocsr(), identity(rows.height)
        intermediate_starts = groups.group_starts
    else:
        first, second, made = _pair_nodes(groups, rows, columns, job.workers)
        intermediate_starts = offsets_of(made)[groups.intermediate_starts]

    members = groups.sum()
    reach = second @ members
    out = scaled(first, 1 / (first @ reach), reach)
    back = scaled(second, 1 / reach, members)
    sides = Side(Csr.of(out), job.decay, 1 / members), Side(Csr.of(back), 1.0, np.zeros(len(reach)))
    return Walk(
        *sides, groups.group_starts, intermediate_starts, groups.sum(groups.totals), is_projected=True
    )


def require_sparse(groups: int, nodes: int, entries: int) -> None:
    """Refuse a component of the query graph that is so dense that every row of the series would be full."""
    if nodes > MAX_DENSE_NODES and entries > _DENSE_DEGREE * groups:
        raise QuerykinError(
            f"Liu's query graph of this log is too dense for w-simrank and e-simrank: {groups:,} linked "
            f"queries share more than the limit of {MAX_DENSE_NODES:,} pairs of resources. {_ADVICE}"
        )


def _pair_nodes(
    groups: Groups, rows: Csr, columns: Csr, workers: Workers
) -> tuple[csr_array, csr_array, Ids]:
    """Returns X, Yᵀ, and the number of their intermediate nodes that start with each resource."""
    degrees, made = rows.degrees(), np.zeros(columns.height, np.int32)
    costs = with_values(columns.scipy(), np.ones(len(columns.indices))) @ (degrees + 1.0)
    scratch = per_thread(lambda: (np.zeros(columns.height, np.int64), np.empty(columns.height, np.int32)))

    heights = np.diff(groups.group_starts)
    so_far = defaultdict[int, list[tuple[int, int]]](list)

    def refuse_early(start: int, stop: int, entries: int) -> None:
        """Apply `require_sparse` to the blocks of one component so far, before all of it is in memory."""
        first, last = np.searchsorted(groups.intermediate_starts, [start, stop - 1], "right") - 1
        if first == last and heights[first] > DENSE_SIDE:
            so_far[first].append((made[start:stop].sum(), entries))
            require_sparse(heights[first], *np.sum(so_far[first][:], axis=0))

    def block(start: int, stop: int) -> tuple[Ids | Floats, ...]:
        room = int(costs[start:stop].sum())
        (sizes, ids), pairs = np.empty((2, room), np.int32), np.empty((2, room), np.float32)
        used = _list_pairs(rows, columns, start, *scratch(), made[start:stop], sizes, ids, pairs)
        refuse_early(start, stop, used)
        return sizes[: made[start:stop].sum()], ids[:used], *pairs[:, :used]

    parts = zip(*workers.map(block, spans_by_cost(costs, _BLOCK)), strict=True)
    sizes, ids, x, y = run_together(workers, *(partial(np.concatenate, part) for part in parts))
    del parts
    # W(q, q) is 1, so a group's own node carries whatever its shared pairs leave.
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
    """List the intermediate nodes of the resources from `start` on. Returns the number of entries written.

    Resource u makes a node for each pair (u, v) that several groups have. A group's other pairs share one
    node of its own. `sizes` gets each node's number of groups, `ids` those groups, and `pairs` their X and Y.
    """
    nodes = used = 0
    for resource in range(start, start + len(made)):
        before, count = nodes, 0
        for back in range(columns.indptr[resource], columns.indptr[resource + 1]):
            group = columns.indices[back]
            first, last = rows.indptr[group], rows.indptr[group + 1]
            alone = columns.indptr[resource + 1] - columns.indptr[resource] == 1
            if rows.indices[first] == resource and (last - first > 1 or alone):
                sizes[nodes], ids[used], pairs[0, used], pairs[1, used] = 1, group, 0.0, 1.0
                nodes, used = nodes + 1, used + 1
            for edge in range(first, last):
                if not cursor[rows.indices[edge]]:
                    partners[count] = rows.indices[edge]
                    count += 1
                cursor[rows.indices[edge]] += 1
        for at in range(count):
            size = cursor[partners[at]]
            cursor[partners[at]] = used if size > 1 else -1
            if size > 1:
                sizes[nodes] = size
                nodes, used = nodes + 1, used + size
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
        made[resource - start] = nodes - before
    return used
