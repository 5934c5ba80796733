"""Liu's W for one component without listing it: a group's row on demand, the rows' sums, and D."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import per_thread, spans
from querykin.measures.job import Job
from querykin.measures.simrank.diffuse.later_steps import later_steps

WORTH, LENGTH, SCALE = range(3)
"""What a meeting at a group is worth (C·D·members²), the length of its shares, and 1 over its sum in W."""


class Graph(NamedTuple):
    """Liu's W for one component, held as the shares of clicks that it is made from."""

    rows: Csr
    """Groups by resources."""
    columns: Csr
    overlap: Floats
    """For each entry of `columns`, the share of its neighbours' other clicks on the group's resources."""
    traits: Floats
    """For each group, its `WORTH`, `LENGTH` and `SCALE`, and a 0 to fill a SIMD register."""
    later: Floats
    """Rows [V, H, Z]. The later steps add V_q·H_r + H_q·V_r + Z_q·Z_r to a score."""
    rank: int
    """The number of columns in V, and in H."""


class Neighbours(NamedTuple):
    """The groups that share a resource with one source. All but `place` are compact, to stay in the cache."""

    place: Ids
    """Where each group is among them, or -1."""
    groups: Ids
    paths: Ids
    """The place of each entry of the source's columns."""
    shared: Floats
    """The source's share of clicks on the resources that both have, and the neighbour's. W is the product."""

    @classmethod
    def empty(cls, rows: Csr, columns: Csr) -> "Neighbours":
        most = int(np.add.reduceat(columns.degrees()[rows.indices], rows.indptr[:-1]).max()) + 1
        groups, paths = np.empty((2, most), np.int32)
        return cls(np.full(rows.height, -1, np.int32), groups, paths, np.zeros((most, 2), np.float32))


def graph_of(rows: Csr, members: Doubles, job: Job) -> Graph:
    """Find W's row sums, the later steps and the diagonal correction."""
    columns, counts = rows.transposed(), members.astype(np.float32)
    degrees, squares = np.zeros((2, rows.height))
    overlap = np.empty_like(columns.values)
    _weigh_edges(rows, columns, counts, np.zeros(rows.width), overlap, degrees)
    neighbours = per_thread(lambda: Neighbours.empty(rows, columns))
    job.workers.map(
        lambda start, stop: _sum_squares(rows, columns, counts, neighbours(), start, stop, squares),
        spans(rows.height, 4096),
    )
    # D is (1 - a group's score with itself) / members. The later steps need it only roughly.
    first_step = job.decay * squares / degrees**2
    rough = 1 / (members + members * first_step)
    later, rank = later_steps(rows, columns, members, degrees, rough, job)
    own = np.einsum("ij,ij->i", later[:, :rank], later[:, rank : 2 * rank]) * 2
    own += np.einsum("ij,ij->i", later[:, 2 * rank :], later[:, 2 * rank :])
    diagonal = 1 / (members + members * (first_step + own))
    lengths = np.sqrt(np.add.reduceat(rows.values**2, rows.indptr[:-1]))
    traits = np.column_stack([job.decay * diagonal * members**2, lengths, 1 / degrees, 0 * degrees])
    return Graph(rows, columns, overlap, traits.astype(np.float32), later, rank)


@kernel
def _weigh_edges(
    rows: Csr, columns: Csr, members: Floats, sums: Doubles, overlap: Floats, degrees: Doubles
) -> None:
    """Fill in `Graph.overlap`, and add the sum of each row of W to `degrees`."""
    for resource in range(len(columns.indptr) - 1):
        start, stop, others = columns.indptr[resource], columns.indptr[resource + 1], 1e-30
        for back in range(start, stop):
            group = columns.indices[back]
            others += members[group] * (1 - columns.values[back])
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                sums[rows.indices[edge]] += members[group] * rows.values[edge]
        for back in range(start, stop):
            group, total = columns.indices[back], 0.0
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                total += sums[rows.indices[edge]]
            degrees[group] += columns.values[back] * total
            overlap[back] = (total - sums[resource]) / others
        for back in range(start, stop):
            for edge in range(rows.indptr[columns.indices[back]], rows.indptr[columns.indices[back] + 1]):
                sums[rows.indices[edge]] = 0.0


@helper
def find_neighbours(rows: Csr, columns: Csr, group: int, found: Neighbours) -> int:
    """Fill `found` for one source, and return its size. The caller sets `found.shared` back to 0."""
    count = path = 0
    for edge in range(rows.indptr[group], rows.indptr[group + 1]):
        resource, share = rows.indices[edge], rows.values[edge]
        for back in range(np.uint64(columns.indptr[resource]), np.uint64(columns.indptr[resource + 1])):
            prefetch(found.place, columns.indices[min(int(np.int64(back)) + 24, len(columns.indices) - 1)])
            other = np.uint32(columns.indices[back])
            known = found.place[other]
            place = np.uint32(count if known < 0 else known)
            found.place[other], found.groups[place], found.paths[np.uint64(path)] = place, other, place
            found.shared[place, 0] += share
            found.shared[place, 1] += columns.values[back]
            count, path = count + (known < 0), path + 1
    for at in range(count):
        found.place[np.uint32(found.groups[at])] = -1
    return count


@kernel
def _sum_squares(
    rows: Csr, columns: Csr, members: Floats, found: Neighbours, start: int, stop: int, sums: Doubles
) -> None:
    """Write the sum of the squares of these rows of W, counting every member of a group."""
    for group in range(start, stop):
        total = np.float32(0)
        for at in range(find_neighbours(rows, columns, group, found)):
            weight = found.shared[at, 0] * found.shared[at, 1]
            total += members[np.uint32(found.groups[at])] * weight * weight
            found.shared[at, 0] = found.shared[at, 1] = 0
        sums[group] = total
