"""Collapse equivalent nodes of the click graph, which changes no score, and number it by component.

Queries whose clicks fall in the same proportions become one *group*. The resources that only one group clicks
become one *intermediate node*, and every other resource is an intermediate node of its own.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import spans
from querykin.measures.job import Job
from querykin.measures.simrank.csr_ops import by_row, row_view, unsorted, with_values

_AHEAD = 32
_BLOCK = 500_000


@dataclass(frozen=True)
class Groups:
    """The collapsed click graph. The groups of a component are consecutive, and so are its intermediate
    nodes.
    """

    of_query: Ids
    """Each query's group, or -1 if it shares no resource with another query."""
    totals: Doubles
    """The sum of each query's weights."""
    shares: sp.csr_array
    """Groups by resources; each row sums to 1."""
    intermediate_of: Ids
    """Each resource's intermediate node."""
    private: Bools
    """Whether an intermediate node belongs to one group alone."""
    group_starts: Longs
    """Where each component's groups start, and where the last end."""
    intermediate_starts: Longs

    def sum(self, values: Doubles | None = None) -> Doubles:
        """Add a number for each query up by group; without one, count the members."""
        sums = np.zeros(self.shares.shape[0])
        _add_up(self.of_query, np.zeros(0) if values is None else values, sums)
        return sums

    def part(self, start: int, stop: int) -> "Part":
        """The components from `start` to `stop`."""
        group_starts, node_starts = (
            self.group_starts[start : stop + 1],
            self.intermediate_starts[start : stop + 1],
        )
        groups = slice(int(group_starts[0]), int(group_starts[-1]))
        shares = row_view(self.shares, groups.start, groups.stop)
        node_at = self.intermediate_of[shares.indices] - int(node_starts[0])
        private = self.private[node_starts[0] : node_starts[-1]]
        return Part(
            groups, shares, node_at, private, group_starts - groups.start, node_starts - node_starts[0]
        )


class Part(NamedTuple):
    """Consecutive components of `Groups`, with their groups and intermediate nodes numbered from 0."""

    groups: slice
    """Their groups' numbers in the whole graph."""
    shares: sp.csr_array
    node_at: Ids
    """The intermediate node of each entry of `shares`."""
    private: Bools
    group_starts: Longs
    intermediate_starts: Longs

    def by_intermediate(self, matrix: sp.csr_array) -> sp.csr_array:
        """Add up the columns of a matrix with the pattern of `shares`, into groups by intermediate nodes."""
        parts = (matrix.data.copy(), self.node_at.copy(), matrix.indptr.copy())
        merged = sp.csr_array(parts, shape=(matrix.shape[0], len(self.private)))
        merged.sum_duplicates()
        return merged


@kernel
def _add_up(of_query: Ids, values: Doubles, sums: Doubles) -> None:
    for query, group in enumerate(of_query):
        prefetch(sums, of_query[min(query + _AHEAD, len(of_query) - 1)])
        if group >= 0:
            sums[group] += values[query] if len(values) else 1.0


def group_queries(weights: Csr, job: Job) -> Groups:
    """Collapse a matrix of queries by resources. Numbers follow tie order wherever the graph leaves them
    free.
    """
    matrix, workers = weights.scipy(), job.workers
    sums: list[Any] = workers.side_by_side(
        lambda: np.bincount(weights.indices, minlength=weights.width) > 1,
        lambda: matrix @ np.ones(weights.width),
    )
    shared, totals = sums
    of_query, firsts = match_rows(weights, totals, shared, job)

    def shares_of(start: int, stop: int) -> sp.csr_array:
        rows = matrix[firsts[start:stop]]
        return with_values(rows, rows.data / by_row(rows, totals[firsts[start:stop]]))

    shares = sp.vstack(workers.map(shares_of, spans(max(len(firsts), 1), _BLOCK)), format="csr")
    rows, count = unsorted(shares), len(firsts)
    visit, place = np.empty(count, np.int32), np.full(count + 1, -1, np.int32)
    intermediate_of, private = np.full(weights.width, -1, np.int32), np.zeros(weights.width, np.bool_)
    starts = np.zeros((2, count + 1), np.int64)
    components = _number_components(
        rows, unsorted(shares.T.tocsr()), visit, place, intermediate_of, private, starts
    )
    group_starts, intermediate_starts = starts[:, : components + 1].copy()
    private = private[: intermediate_starts[-1]]
    of_query, shares = workers.side_by_side(lambda: place[of_query], lambda: shares[visit])
    return Groups(of_query, totals, shares, intermediate_of, private, group_starts, intermediate_starts)


@helper
def _fetch_resources(rows: Csr, columns: Csr, intermediate_of: Ids, later: int, sooner: int) -> None:
    """Prefetch what the breadth-first search will read for two groups that are further down its queue."""
    for edge in (rows.indptr[later], rows.indptr[later + 1] - 1):
        prefetch(intermediate_of, rows.indices[edge])
        prefetch(columns.indptr, rows.indices[edge])
    for edge in (rows.indptr[sooner], rows.indptr[sooner + 1] - 1):
        prefetch(columns.indices, columns.indptr[rows.indices[edge]])


@kernel
def _number_components(
    rows: Csr, columns: Csr, visit: Ids, place: Ids, intermediate_of: Ids, private: Bools, starts: Longs
) -> int:
    """Number groups and intermediate nodes breadth first, so that neighbours are close in memory.

    `visit` gets the groups in their new order, and `place` its inverse. Returns the number of components.
    """
    done = found = nodes = components = 0
    for seed in range(len(visit)):
        _fetch_resources(
            rows,
            columns,
            intermediate_of,
            min(seed + _AHEAD // 2, len(visit) - 1),
            min(seed + _AHEAD // 4, len(visit) - 1),
        )
        if place[seed] >= 0:
            continue
        visit[found], place[seed] = seed, found
        found += 1
        while done < found:
            group, own = visit[done], -1
            prefetch(rows.indptr, visit[min(done + _AHEAD, found - 1)])
            prefetch(rows.indices, rows.indptr[visit[min(done + _AHEAD // 2, found - 1)]])
            _fetch_resources(
                rows,
                columns,
                intermediate_of,
                visit[min(done + _AHEAD // 4, found - 1)],
                visit[min(done + _AHEAD // 8, found - 1)],
            )
            done += 1
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                resource = rows.indices[edge]
                if intermediate_of[resource] >= 0:
                    continue
                start, stop = columns.indptr[resource], columns.indptr[resource + 1]
                if stop - start == 1 and own >= 0:
                    intermediate_of[resource] = own
                    continue
                if stop - start == 1:
                    own, private[nodes] = nodes, True
                intermediate_of[resource] = nodes
                nodes += 1
                for back in range(start, stop):
                    other = columns.indices[back]
                    if place[other] < 0:
                        visit[found], place[other] = other, found
                        found += 1
        components += 1
        starts[0, components], starts[1, components] = found, nodes
    return components


def match_rows(weights: Csr, totals: Doubles, shared: Bools, job: Job) -> tuple[Ids, Ids]:
    """Find the rows of `weights` that are equal once divided by their `totals`.

    Returns each row's set, or -1 if it has no `shared` column, and the first row of each set in tie order.
    """
    hashes, order, workers = np.empty(weights.height, np.uint64), job.cut.by_tie_rank, job.workers
    workers.map(partial(_fingerprint, weights, totals, shared, hashes), spans(len(hashes), _BLOCK))
    hashes = np.concatenate(
        workers.map(lambda start, stop: hashes[order[start:stop]], spans(max(len(hashes), 1), _BLOCK))
    )
    linked, hashes = order[is_linked := hashes != 0], hashes[is_linked]
    numbers, firsts = np.full(weights.height, -1, np.int32), np.empty(len(linked), np.int32)
    table = np.full(1 << (3 * len(linked) // 2).bit_length(), -1, np.int32)
    return numbers, firsts[: _match(weights, totals, linked, hashes, table, numbers, firsts)]


@kernel
def _fingerprint(
    weights: Csr, totals: Doubles, shared: Bools, hashes: NDArray[np.uint64], start: int, stop: int
) -> None:
    """Write an odd hash of each row's proportions, or 0 if it has no shared resource."""
    for row in range(start, stop):
        hashed, linked = np.uint64(0), False
        for edge in range(weights.indptr[row], weights.indptr[row + 1]):
            share = np.float64(weights.values[edge] / totals[row]).view(np.uint64)
            hashed = (hashed + share + np.uint64(weights.indices[edge])) * np.uint64(0x9E3779B97F4A7C15)
            hashed ^= hashed >> np.uint64(29)
            prefetch(shared, weights.indices[min(edge + 2 * _AHEAD, len(weights.indices) - 1)])
            linked |= shared[weights.indices[edge]]
        hashes[row] = hashed << np.uint64(1) | np.uint64(1) if linked else np.uint64(0)


@helper
def _proportional(weights: Csr, totals: Doubles, one: int, other: int) -> bool:
    start, shift = weights.indptr[one], weights.indptr[other] - weights.indptr[one]
    if weights.indptr[other + 1] - weights.indptr[one + 1] != shift:
        return False
    for edge in range(start, weights.indptr[one + 1]):
        if weights.indices[edge] != weights.indices[edge + shift]:
            return False
        if weights.values[edge] / totals[one] != weights.values[edge + shift] / totals[other]:
            return False
    return True


@kernel
def _match(
    weights: Csr,
    totals: Doubles,
    rows: Ids,
    hashes: NDArray[np.uint64],
    table: Ids,
    of_query: Ids,
    firsts: Ids,
) -> int:
    """Give each row the set of the first row with its proportions, by a hash table. Returns the number of
    sets.
    """
    count, mask = 0, len(table) - 1
    for at in range(len(rows)):
        prefetch(table, np.int64(hashes[min(at + _AHEAD, len(rows) - 1)] >> np.uint64(1)) & mask)
        soon = table[np.int64(hashes[min(at + _AHEAD // 2, len(rows) - 1)] >> np.uint64(1)) & mask]
        prefetch(hashes, soon)
        prefetch(rows, soon)
        slot = np.int64(hashes[at] >> np.uint64(1)) & mask
        while table[slot] >= 0:
            seen = table[slot]
            if hashes[seen] == hashes[at] and _proportional(weights, totals, rows[seen], rows[at]):
                of_query[rows[at]] = of_query[rows[seen]]
                break
            slot = (slot + 1) & mask
        else:
            table[slot], of_query[rows[at]], firsts[count] = at, count, rows[at]
            count += 1
    return count
