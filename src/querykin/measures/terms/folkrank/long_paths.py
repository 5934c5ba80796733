"""Random walks along the paths from one term that visit two or more kept nodes before any other term.

A walk is led from the term to a kept node, and by way of a streamed node to another kept node, without
stopping. Only then does it take its chances. Walks move in queues, so that their memory reads overlap.
"""

import numpy as np

from querykin.core.arrays import Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.measures.terms.folkrank.bipartition import keeps_users
from querykin.measures.terms.folkrank.graph import Folksonomy, random_unit
from querykin.measures.terms.matrices import TermMatrices

_RUN = 16
"""The terms that a walk reads at each node. They lie side by side, so they cost little more than one."""
_AHEAD = 16


def hit_weight(damping: float) -> float:
    """The weight of long paths that one hit stands for, if a term starts one walk for each unit of degree."""
    return (1 + damping / 2) * (damping / 2) ** 4


def long_path_hits(
    matrices: TermMatrices, graph: Folksonomy, source: int, walks: float, damping: float, seed: int
) -> Floats:
    """For each term node, the hits of about `walks` walks from the term node `source`.

    A walk adds 1 at its second kept node and at each node after it, shared among that node's terms.
    """
    term, hits = matrices.by_frequency[source], np.zeros(graph.terms, np.float32)
    sides = [(matrices.by_user, graph.terms), (matrices.by_resource, graph.first_resource)]
    users_kept = keeps_users(matrices.posts)
    for (counts, first), is_kept in zip(sides, (users_kept, not users_kept), strict=True):
        # A path that starts with a streamed node takes one more step, and has d/2 of the weight.
        share = walks * (1 if is_kept else damping / 2) / (1 + damping / 2)
        entries = slice(counts.indptr[term], counts.indptr[term + 1])
        queues = np.zeros((3, 2 * (int(share) + _AHEAD)), np.int32)
        rate, own_seed = share / max(matrices.frequency[term], 1), seed | is_kept << 39
        queued = _start(counts.indices[entries], counts.values[entries], first, rate, own_seed, queues[0])
        _walk(graph, damping, own_seed + 1, is_kept, queued, queues, hits)
    return hits


@kernel
def _start(owners: Ids, counts: Floats, first: int, rate: float, seed: int, queue: Ids) -> int:
    """Queue `rate` walks for each triple at its owner's node, by systematic sampling. Returns how many."""
    credit, queued = random_unit(seed), 0
    for entry in range(len(owners)):
        credit += rate * counts[entry]
        while queued + 1 <= credit:
            queue[queued] = first + owners[entry]
            queued += 1
    return queued


@kernel
def _walk(
    graph: Folksonomy, damping: float, seed: int, at_kept: bool, queued: int, queues: Ids, hits: Floats
) -> None:
    """Run the walks in the first of the three `queues` to their ends."""
    origins, moved, free, freed = queues[0], queues[1], queues[2], 0
    if not at_kept:
        seed = _step(graph, seed, queued, origins, origins)
    while queued:
        seed = _step(graph, seed, queued, origins, moved)
        seed = _step(graph, seed, queued, moved, moved)
        credit, returned, seed = random_unit(seed), 0, seed + 1
        for place in range(queued):
            if moved[place] != origins[place]:
                free[freed] = moved[place]
                freed += 1
                continue
            # It is back at its first kept node, and tries again with the weight of two more steps.
            credit += damping**2 / 4
            origins[returned] = origins[place]
            returned = int(credit)
        queued = returned
    _follow(graph, damping, seed, freed, free, hits)


@helper
def _random_triple(indptr: Longs, node: int, seed: int) -> int:
    start = indptr[np.uint64(node)]
    return int(start + int(random_unit(seed) * (indptr[np.uint64(node + 1)] - start)))


@kernel
def _step(graph: Folksonomy, seed: int, queued: int, nodes: Ids, reached: Ids) -> int:
    """Move each walk from a user to a resource or the reverse. Returns the next unused seed."""
    indptr, ends = graph.indptr, graph.ends
    for place in range(queued):
        prefetch(indptr, nodes[place + _AHEAD])
        prefetch(ends, _random_triple(indptr, nodes[place + _AHEAD // 2], seed + place + _AHEAD // 2))
        reached[place] = ends[_random_triple(indptr, nodes[place], seed + place), 1]
    return seed + queued


@helper
def _follow(graph: Folksonomy, damping: float, seed: int, queued: int, queue: Ids, hits: Floats) -> None:
    """Add the hits of the walks in `queue`, and of those that go on from there.

    Fewer than half of them go on from a node, so the queue never doubles in length.
    """
    indptr, ends = graph.indptr, graph.ends
    place, credit, seed = 0, random_unit(seed), seed + 1
    while place < queued:
        prefetch(indptr, queue[place + _AHEAD])
        soon = _random_triple(indptr, queue[place + _AHEAD // 2], seed + place + _AHEAD // 2)
        for line in range(3):
            prefetch(ends, soon + 8 * line - 2)
        node = queue[place]
        at, start, stop = _random_triple(indptr, node, seed + place), indptr[node], indptr[node + 1]
        credit += damping / 2
        queue[np.uint64(queued)], goes_on = ends[np.uint64(at), 1], int(credit)
        place, queued, credit = place + 1, queued + goes_on, credit - goes_on
        taken = min(stop - start, _RUN)
        share = np.float32(1) / np.float32(taken)
        for _ in range(taken):
            hits[np.uint32(ends[np.uint64(at), 0])] += share
            at = at + 1 if at + 1 < stop else start
