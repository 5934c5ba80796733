"""Random walks from one term that end at the head terms, simulated by pushing mass out from it.

Mass is counted in samples. A node with more mass than triples passes it on exactly. Any other passes it to a
random run of its triples, and nodes with very little play Russian roulette. The visits are unbiased, and the
cost follows the mass, not the size of the graph.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Floats, Ids
from querykin.core.jit import helper, prefetch
from querykin.measures.terms.folkrank.graph import Folksonomy, random_unit

PENDING, VISITS, VARIANCE, SHARE = range(4)
"""The columns of `PushState.state`: mass yet to pass on, all mass so far, its variance, and one over the
degree, which is 0 for a head term.
"""
_ROULETTE_MASS = 4.0
"""A node with less mass sends this much or nothing, since reaching a node costs about this many samples."""
_CREDIT_BITS = 24
_AHEAD = 16
_QUEUE = 1024


class PushState(NamedTuple):
    """One thread's working arrays for pushing mass."""

    state: Floats
    frontier: Ids
    senders: Ids
    masses: Floats
    """The mass that each sender passes on, and the chance that it survived the roulette."""
    reached: Ids
    """The number of nodes that have visits, followed by those nodes."""
    queue: Ids
    portions: Floats
    """For each pair of nodes in the queue, the mass that each gets and its variance."""

    @classmethod
    def of(cls, graph: Folksonomy, head: int) -> "PushState":
        nodes = len(graph.indptr) - 1
        state = np.zeros((nodes, 4), np.float32)
        state[head:, SHARE] = 0.5 / np.maximum(np.diff(graph.indptr[head:]), 1)
        state[:head, PENDING] = 1  # Only a node with nothing pending joins the frontier.
        frontier, senders, reached = np.zeros((3, nodes + 2 * _AHEAD), np.int32)
        queue, portions = np.zeros((_QUEUE + _AHEAD, 2), np.int32), np.zeros((_QUEUE, 2), np.float32)
        return cls(state, frontier, senders, np.zeros((nodes, 2), np.float32), reached, queue, portions)


@helper
def push(graph: Folksonomy, damping: float, source: int, mass: float, seed: int, work: PushState) -> int:
    """Push `mass` more from `source` until none is pending, adding up visits. Returns the samples taken."""
    indptr, ends = graph.indptr, graph.ends
    if indptr[source] == indptr[source + 1]:
        return 0
    senders, masses, queue, portions = work.senders, work.masses, work.queue, work.portions
    work.state[source, PENDING], work.frontier[0] = mass, source
    waiting, samples = 1, 0
    while waiting:
        count = _choose_senders(waiting, random_unit(seed + samples), work)
        waiting = queued = 0
        for sender in range(count):
            prefetch(indptr, senders[sender + _AHEAD])
            ahead = senders[sender + _AHEAD // 2]
            prefetch(
                ends, indptr[ahead] + int(random_unit(seed + ahead) * (indptr[ahead + 1] - indptr[ahead]))
            )
            node = senders[sender]
            start, stop = indptr[node], indptr[node + 1]
            taken = min(stop - start, int(masses[sender, 0]))
            portion = damping * masses[sender, 0] / (2 * taken)
            variance = portion * portion * (1 - masses[sender, 1] * taken / (stop - start))
            at = start + int(random_unit(seed + node) * (stop - start))
            for _ in range(taken):
                slot, triple = np.uint64(queued), np.uint64(at)
                queue[slot, 0], queue[slot, 1] = ends[triple, 0], ends[triple, 1]
                portions[slot, 0], portions[slot, 1] = portion, variance
                at, queued = at + 1 if at + 1 < stop else start, queued + 1
                if queued == _QUEUE:
                    waiting, queued = _deliver(queued, waiting, work), 0
            samples += taken
        waiting = _deliver(queued, waiting, work)
        seed += len(indptr)
    return samples


@helper
def _choose_senders(waiting: int, offset: float, work: PushState) -> int:
    """Count the frontier's mass as visits, and list the nodes that pass it on. Returns their number.

    The roulette is systematic sampling, which starts from the random number `offset`. It counts in
    integers, which add faster.
    """
    state, frontier, reached = work.state, work.frontier, work.reached
    count, seen, credit = 0, np.int64(reached[0]), np.int64(offset * 2**_CREDIT_BITS)
    for place in range(waiting):
        prefetch(state, frontier[place + _AHEAD])
        node = np.uint32(frontier[place])
        mass = state[node, PENDING]
        reached[np.uint64(seen + 1)] = node
        seen += state[node, VISITS] == 0
        state[node, VISITS] += mass
        state[node, PENDING] = 0
        turn = min(mass * np.float32(1 / _ROULETTE_MASS), np.float32(1))
        credit += np.int64(turn * np.float32(2**_CREDIT_BITS))
        sender = np.uint64(count)
        work.senders[sender] = node
        work.masses[sender, 0], work.masses[sender, 1] = max(mass, np.float32(_ROULETTE_MASS)), turn
        count = int(credit >> _CREDIT_BITS)
    reached[0] = seen
    return count


@helper
def _deliver(queued: int, waiting: int, work: PushState) -> int:
    """Add the queued portions to their nodes' pending mass. Returns the new size of the frontier."""
    state, frontier, queue, portions = work.state, work.frontier, work.queue, work.portions
    for place in range(queued):
        for end in range(2):
            prefetch(state, queue[place + _AHEAD, end])
            node = np.uint32(queue[place, end])
            frontier[np.uint64(waiting)] = node
            waiting += state[node, PENDING] == 0
            state[node, PENDING] += portions[place, 0]
            state[node, VARIANCE] += portions[place, 1]
    return waiting


@helper
def clear_visits(work: PushState) -> None:
    """Reset the visits and variances for the next source."""
    state, reached = work.state, work.reached
    for place in range(1, reached[0] + 1):
        prefetch(state, reached[place + _AHEAD])
        state[reached[place], VISITS] = state[reached[place], VARIANCE] = 0
    reached[0] = 0
