"""A surfer's visits from one term until the walk meets a head term, pushed through the graph round by round.

Mass is counted in samples. A node with more mass than triples passes it on exactly. Any other passes it to
as many of its triples as it has mass, and nodes with very little take turns. None is lost on average, and
the cost follows the mass, not the size of the graph.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Floats, Ids
from querykin.core.jit import helper, prefetch
from querykin.measures.terms.folksonomy import Folksonomy, chance
from querykin.measures.terms.panels import empty_panel

PENDING, VISITS, VARIANCE, SHARE = range(4)
"""A node's mass yet to pass on, all that has passed, the variance of that, and one over its degree."""
_LEAST_MASS = 4.0
"""Reaching a node costs about as much as this many samples."""
_AHEAD = 16
_QUEUE = 4096


class Pushed(NamedTuple):
    """One thread's scratch."""

    state: Floats
    frontier: Ids
    senders: Ids
    masses: Floats
    """What each of the senders passes on, and the chance that it had the turn."""
    reached: Ids
    """Their number, then the nodes that have visits."""
    queue: Ids
    gifts: Floats
    """For each pair of nodes in the queue, the mass that each gets and its variance."""

    @classmethod
    def of(cls, graph: Folksonomy, head: int) -> "Pushed":
        nodes = len(graph.indptr) - 1
        state = empty_panel(nodes, 4)
        state[:, SHARE] = 0.5 / np.maximum(np.diff(graph.indptr), 1)
        state[:head, PENDING] = 1  # Only a node with nothing pending joins the frontier.
        frontier, senders, reached = np.zeros((3, nodes + 2 * _AHEAD), np.int32)
        queue, gifts = np.zeros((_QUEUE + _AHEAD, 2), np.int32), np.zeros((_QUEUE, 2), np.float32)
        return cls(state, frontier, senders, np.zeros((nodes, 2), np.float32), reached, queue, gifts)


@helper
def push(graph: Folksonomy, damping: float, source: int, mass: float, seed: int, pushed: Pushed) -> int:
    """Add the visits of this much more mass. Returns the samples taken."""
    indptr, ends = graph.indptr, graph.ends
    if indptr[source] == indptr[source + 1]:
        return 0
    senders, masses, queue, gifts = pushed.senders, pushed.masses, pushed.queue, pushed.gifts
    pushed.state[source, PENDING], pushed.frontier[0] = mass, source
    waiting, samples = 1, 0
    while waiting:
        count = _choose_senders(waiting, chance(seed + samples), pushed)
        waiting = queued = 0
        for sender in range(count):
            prefetch(indptr, senders[sender + _AHEAD])
            ahead = senders[sender + _AHEAD // 2]
            prefetch(ends, indptr[ahead] + int(chance(seed + ahead) * (indptr[ahead + 1] - indptr[ahead])))
            node = senders[sender]
            start, stop = indptr[node], indptr[node + 1]
            taken = min(stop - start, int(masses[sender, 0]))
            gift = damping * masses[sender, 0] / (2 * taken)
            variance = gift * gift * (1 - masses[sender, 1] * taken / (stop - start))
            at = start + int(chance(seed + node) * (stop - start))
            for _ in range(taken):
                queue[queued, 0], queue[queued, 1] = ends[at, 0], ends[at, 1]
                gifts[queued, 0], gifts[queued, 1] = gift, variance
                at, queued = at + 1 if at + 1 < stop else start, queued + 1
                if queued == _QUEUE:
                    waiting, queued = _deliver(queued, waiting, pushed), 0
            samples += taken
        waiting = _deliver(queued, waiting, pushed)
        seed += len(indptr)
    return samples


@helper
def _choose_senders(waiting: int, credit: float, pushed: Pushed) -> int:
    """Count the frontier's mass as visits. Light nodes pool theirs, and take turns to send it."""
    state, frontier, reached = pushed.state, pushed.frontier, pushed.reached
    count, seen = 0, np.int64(reached[0])
    for place in range(waiting):
        prefetch(state, frontier[place + _AHEAD])
        node = np.uint32(frontier[place])
        mass = state[node, PENDING]
        reached[seen + 1] = node
        seen += state[node, VISITS] == 0
        state[node, VISITS] += mass
        state[node, PENDING] = 0
        turn = min(mass / _LEAST_MASS, 1.0)
        credit += turn
        pushed.senders[count] = node
        pushed.masses[count, 0], pushed.masses[count, 1] = max(mass, _LEAST_MASS), turn
        sends = credit >= 1
        count, credit = count + sends, credit - sends
    reached[0] = seen
    return count


@helper
def _deliver(queued: int, waiting: int, pushed: Pushed) -> int:
    state, frontier, queue, gifts = pushed.state, pushed.frontier, pushed.queue, pushed.gifts
    for place in range(queued):
        for end in range(2):
            prefetch(state, queue[place + _AHEAD, end])
            node = np.uint32(queue[place, end])
            frontier[np.uint64(waiting)] = node
            waiting += state[node, PENDING] == 0
            state[node, PENDING] += gifts[place, 0]
            state[node, VARIANCE] += gifts[place, 1]
    return waiting


@helper
def clear(pushed: Pushed) -> None:
    state, reached = pushed.state, pushed.reached
    for place in range(1, reached[0] + 1):
        prefetch(state, reached[place + _AHEAD])
        state[reached[place], VISITS] = state[reached[place], VARIANCE] = 0
    reached[0] = 0
