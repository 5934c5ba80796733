"""The transition matrices of each method: P from groups to intermediate nodes, and R back.

`ClickWalks` builds them for the bipartite click graph, and `QueryWalks` for Liu's graph of queries. Both work
on a few components at a time, so that the cores share the work and no matrix of the whole log is needed.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs, offsets_of
from querykin.core.jit import helper, kernel
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.measures.simrank.collapse import Groups, Part
from querykin.measures.simrank.csr_ops import identity, scaled, unsorted, with_values
from querykin.measures.topk import lower_bound


class Side(NamedTuple):
    """The groups or the intermediate nodes. Their scores are `decay * step @ (the other side's) @ step.T`."""

    step: Csr
    decay: float
    meet_chance: Doubles
    """The chance that two walkers at a node are at the same node of the uncollapsed graph.

    It is below 1 where a node stands for several. Resetting SimRank's diagonal turns s into s + meet_chance ·
    (1 - s).
    """


@dataclass(frozen=True)
class Walk:
    """The input of a solver, for consecutive components. P is `groups.step` and R is `intermediates.step`."""

    groups: Side
    intermediates: Side
    intermediate_starts: Longs
    """Where each component's intermediate nodes start, and where the last end."""
    clicks: Doubles
    """Each group's total clicks."""
    paired: bool = True
    """True for SimRank's two walkers who may meet; false for one walker whose visits are counted."""
    is_projected: bool = False
    """True for Liu's graph, where walkers meet only at queries and R·P may have negative eigenvalues."""
    is_merged: bool = False
    """True if pairs of resources were merged, which leaves a graph that is much like the click graph."""

    @property
    def lowest(self) -> float:
        """A lower bound on the eigenvalues of R·P."""
        return -1.0 if self.is_projected else 0.0

    @property
    def decay(self) -> float:
        """The decay of both steps together."""
        return self.groups.decay * self.intermediates.decay


def _spread(sums: Doubles, squares: Doubles, counts: Longs) -> Doubles:
    """SimRank++'s exp(-variance) of the weights on each node's edges."""
    counts = np.maximum(counts, 1)
    return np.exp(-np.maximum(squares / counts - (sums / counts) ** 2, 0))


class ClickWalks:
    """The walk on the click graph. With SimRank++'s `rates`, a step is scaled by the spread at its end."""

    def __init__(self, groups: Groups, decay: float, rates: Csr | None = None, paired: bool = True) -> None:
        self._decay, self._paired, self._spreads, pull = decay, paired, None, groups.totals
        self._clicks = self._pulls = groups.sum(pull)
        if rates is not None:
            weights = rates.scipy().astype(np.float64)
            squares, counts = weights.power(2), np.bincount(rates.indices, minlength=rates.width)
            self._spreads = _spread(weights.sum(axis=0), squares.sum(axis=0), counts).astype(np.float32)
            pull = pull * _spread(groups.totals, squares.sum(axis=1), rates.degrees())
            self._pulls = groups.sum(pull)
        self._meet_chance = groups.sum(pull**2) / self._pulls**2

    def of(self, part: Part, workers: Workers, small: bool = False) -> Walk:
        """The walk on one component, or on several `small` ones."""
        out = part.shares if self._spreads is None else scaled(part.shares, columns=self._spreads)
        values, nodes = out.data.astype(np.float64), len(part.private)
        merged = np.bincount(part.node_at, values**2, nodes) / np.bincount(part.node_at, values, nodes) ** 2
        shares, clicks = part.by_intermediate(part.shares), self._clicks[part.groups]
        inward = shares.T.tocsr()
        back = scaled(inward, 1 / (inward @ clicks), self._pulls[part.groups])
        out = shares if self._spreads is None else part.by_intermediate(out)
        return Walk(
            Side(unsorted(out), self._decay, self._meet_chance[part.groups]),
            Side(unsorted(back), self._decay, np.where(part.private, merged, 1.0)),
            part.intermediate_starts,
            clicks,
            self._paired,
        )


DENSE_SIDE = 9_000
"""The most nodes that the shorter side of a component may have in the dense exact solver."""
_MAX_ENTRIES = 150_000_000
"""The most entries with which W, or its two factors, are ever listed in full."""
_PAIRS_PER_EDGE, _FREE_PAIRS = 8, 1_000_000
"""Past the dense solver's size, pairs of resources are all listed if there are no more than this."""
_NARROW = 3
"""Otherwise they are listed only between groups with at most this many resources."""
_BLOCK = 2_000_000


class QueryWalks:
    """Liu's query graph W as two steps, so that a resource with n queries never costs n² entries.

    W(q, r) is q's share of clicks on the resources that both have, times r's share. That is X·Yᵀ with a
    column for each ordered pair (u, v) of resources, where X holds q's share on u and Y its share on v. Those
    columns are the intermediate nodes.
    """

    def __init__(self, groups: Groups, decay: float) -> None:
        self._decay, self.members = decay, groups.sum()

    def of(self, part: Part, workers: Workers, small: bool = False) -> Walk:
        """The walk on one component, or on several `small` ones."""
        shares, members = part.by_intermediate(part.shares), self.members[part.groups]
        rows, columns = unsorted(shares), unsorted(shares.T.tocsr())
        resource_pairs, query_pairs = (int(np.square(side.degrees()).sum()) for side in (rows, columns))
        if small or query_pairs <= min(resource_pairs, _MAX_ENTRIES):  # few queries, as with tags
            half = shares @ with_values(columns.scipy(), np.ones(shares.nnz))
            first, second = half.multiply(half.T).tocsr(), identity(rows.height)
            starts, is_merged = part.group_starts, False
        else:
            most = _MAX_ENTRIES if rows.height <= DENSE_SIDE else _PAIRS_PER_EDGE * shares.nnz + _FREE_PAIRS
            is_wide = (rows.degrees() > _NARROW) & (resource_pairs > most)
            first, second = _factors(rows, columns, members, is_wide, workers)
            starts, is_merged = np.array([0, second.shape[0]]), bool(is_wide.any())
        reach = second @ members
        out, back = workers.side_by_side(
            lambda: scaled(first, 1 / (first @ reach), reach),
            lambda: scaled(second, 1 / reach, members),
        )
        sides = Side(unsorted(out), self._decay, 1 / members), Side(unsorted(back), 1.0, np.zeros(len(reach)))
        return Walk(*sides, starts, members, is_projected=True, is_merged=is_merged)


def _factors(
    rows: Csr, columns: Csr, members: Doubles, is_wide: Bools, workers: Workers
) -> tuple[sp.csr_array, sp.csr_array]:
    """Returns X and Yᵀ. The pairs that lead from or to a wide group are merged, by `_merged_nodes`."""
    listed = np.where(is_wide, 1, rows.degrees()) + 1.0
    costs = with_values(columns.scipy(), np.ones(len(columns.indices))) @ listed
    scratch = per_thread(lambda: (np.zeros(columns.height, np.int64), np.empty(columns.height + 1, np.int32)))

    def block(start: int, stop: int) -> tuple[Ids | Floats, ...]:
        room = int(costs[start:stop].sum())
        (sizes, ids), pairs = np.empty((2, room), np.int32), np.empty((2, room), np.float32)
        nodes, used = _list_pairs(rows, columns, is_wide, start, stop, *scratch(), sizes, ids, pairs)
        return sizes[:nodes], ids[:used], *pairs[:, :used]

    parts = zip(*workers.map(block, spans_by_cost(costs, _BLOCK)), strict=True)
    sizes, ids, x, y = workers.side_by_side(*(partial(np.concatenate, part) for part in parts))
    del parts
    second = Csr(offsets_of(sizes), ids, y, rows.height).scipy()
    merged = _merged_nodes(rows, columns, members, is_wide, workers) if is_wide.any() else None
    # W(q, q) is 1, so a group's own node carries whatever its shared pairs leave.
    own, loops = np.flatnonzero(x == 0), np.bincount(ids, np.multiply(x, y, dtype=np.float64))
    if merged:
        loops += merged[0].multiply(merged[1]).sum(axis=0)
    x[own] = np.maximum(1 - loops[ids[own]], 0)
    first = with_values(second, x)
    if merged:
        first, second = (sp.vstack(pair, format="csr") for pair in zip((first, second), merged, strict=True))
    return first.T.tocsr(), second


@helper
def _listed_edges(rows: Csr, is_wide: Bools, group: int, resource: int) -> tuple[int, int]:
    """The entries of a group's row that are paired with `resource`: all of them, or only its own if wide."""
    first, last = rows.indptr[group], rows.indptr[group + 1]
    if is_wide[group]:
        first = lower_bound(rows.indices, first, last, resource)
        last = first + 1
    return first, last


@kernel
def _list_pairs(
    rows: Csr,
    columns: Csr,
    is_wide: Bools,
    start: int,
    stop: int,
    cursor: Longs,
    partners: Ids,
    sizes: Ids,
    ids: Ids,
    pairs: Floats,
) -> tuple[int, int]:
    """List the intermediate nodes of these resources. Returns the numbers of nodes and of entries written.

    Resource u makes a node for each pair (u, v) that several groups have, where a wide group has only (u, u).
    A group's other pairs share one node of its own. `sizes` gets each node's number of groups, `ids` those
    groups, and `pairs` their X and Y.
    """
    nodes = used = 0
    for resource in range(start, stop):
        count, alone = 0, columns.indptr[resource + 1] - columns.indptr[resource] == 1
        for back in range(columns.indptr[resource], columns.indptr[resource + 1]):
            group = columns.indices[back]
            first, last = rows.indptr[group], rows.indptr[group + 1]
            if rows.indices[first] == resource and (last - first > 1 or alone):
                sizes[nodes], ids[used], pairs[0, used], pairs[1, used] = 1, group, 0.0, 1.0
                nodes, used = nodes + 1, used + 1
            first, last = _listed_edges(rows, is_wide, group, resource)
            for edge in range(first, last):
                partners[count] = rows.indices[edge]
                count += cursor[rows.indices[edge]] == 0
                cursor[rows.indices[edge]] += 1
        for at in range(count):
            size = cursor[partners[at]]
            cursor[partners[at]] = used if size > 1 else -1
            if size > 1:
                sizes[nodes] = size
                nodes, used = nodes + 1, used + size
        for back in range(columns.indptr[resource], columns.indptr[resource + 1]):
            group, share = columns.indices[back], columns.values[back]
            first, last = _listed_edges(rows, is_wide, group, resource)
            for edge in range(first, last):
                place = cursor[rows.indices[edge]]
                if place >= 0:
                    ids[place], pairs[0, place], pairs[1, place] = group, share, rows.values[edge]
                    cursor[rows.indices[edge]] += 1
        for at in range(count):
            cursor[partners[at]] = 0
    return nodes, used


def _merged_nodes(
    rows: Csr, columns: Csr, members: Doubles, is_wide: Bools, workers: Workers
) -> tuple[sp.csr_array, sp.csr_array]:
    """Xᵀ and Yᵀ for the pairs (u, v) with u ≠ v that lead from or to a wide group, merged over u.

    Each resource v gets one node for the walkers from narrow groups, and one for those from wide groups. A
    walker enters it with its true chance, and leaves it as all who enter do on average.
    """
    weights, pattern = np.zeros((3, len(columns.indices)), np.float32), columns.scipy()
    costs = with_values(pattern, np.ones(pattern.nnz)) @ rows.degrees().astype(float)
    sums = per_thread(lambda: np.zeros((columns.height, 5)))
    workers.map(
        lambda start, stop: _weigh_merged(rows, columns, members, is_wide, start, stop, sums(), weights),
        spans_by_cost(costs, 10 * _BLOCK),
    )
    from_wide = is_wide[columns.indices]
    entering, leaving = (
        sp.vstack([with_values(pattern, values) for values in pair], format="csr")
        for pair in ((weights[0] * ~from_wide, weights[0] * from_wide), weights[1:])
    )
    for matrix in (entering, leaving):
        matrix.eliminate_zeros()
    reach = leaving @ members
    used = reach > 0
    return scaled(entering[used], 1 / reach[used]), leaving[used]


@kernel
def _weigh_merged(
    rows: Csr,
    columns: Csr,
    members: Doubles,
    is_wide: Bools,
    start: int,
    stop: int,
    sums: Doubles,
    weights: Floats,
) -> None:
    """Fill `weights` for the entries of these columns: W's part that enters the merged node from the group,
    and the parts that leave the narrow groups' node and the wide groups' node for it.

    For the pair (u, v), `sums[u]` holds the narrow and the wide groups' shares on v, those on u, and a count.
    """
    for resource in range(start, stop):
        for stage in range(3):
            for back in range(columns.indptr[resource], columns.indptr[resource + 1]):
                group, share = columns.indices[back], columns.values[back]
                wide, entering, from_narrow, from_wide = int(is_wide[group]), 0.0, 0.0, 0.0
                for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                    other = np.uint32(rows.indices[edge])
                    if stage == 0:
                        sums[other, wide] += members[group] * share
                        sums[other, 2 + wide] += members[group] * rows.values[edge]
                        sums[other, 4] += other != resource
                    elif stage == 2:
                        sums[other, 0] = sums[other, 1] = sums[other, 2] = sums[other, 3] = sums[other, 4] = 0
                    elif sums[other, 4] > 1:  # a pair of one group alone is in its own node
                        entering += rows.values[edge] * (sums[other, 1] + wide * sums[other, 0])
                        from_narrow, from_wide = from_narrow + sums[other, 2], from_wide + sums[other, 3]
                if stage == 1:
                    weights[0, back] = entering
                    weights[1, back], weights[2, back] = wide * share * from_narrow, share * from_wide
