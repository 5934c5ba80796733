"""The array joins that grounding rests on. An owner is a word or a sense; a node is what two owners share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Doubles, Longs, offsets_of

Integers = NDArray[np.integer[Any]]

NONE = -1
_NODE_BITS = 32
_PAIRS_AT_ONCE = 20_000


def members(offsets: Longs, groups: Integers) -> tuple[Longs, Longs]:
    """For every member of each of `groups`: the group's place in `groups`, and the member's own place."""
    starts = offsets[groups]
    sizes = offsets[groups + 1] - starts
    group = np.repeat(np.arange(len(groups)), sizes)
    return group, np.arange(len(group)) + (starts - offsets_of(sizes)[:-1])[group]


def cheapest(keys: Longs, costs: Doubles) -> Longs:
    """Where each run of equal keys first has its least cost."""
    if not len(keys):
        return keys
    fresh = np.diff(keys, prepend=NONE) != 0
    least = np.minimum.reduceat(costs, np.flatnonzero(fresh))
    best = np.flatnonzero(costs == least[np.cumsum(fresh) - 1])
    return best[np.flatnonzero(np.diff(keys[best], prepend=NONE))]


class Routes(NamedTuple):
    """Each owner's cheapest route to each node that it reaches."""

    keys: Longs
    """Owner and node as one number, ascending."""
    costs: Doubles
    rows: Longs
    """Which of the candidate routes it was."""

    @classmethod
    def of(cls, owners: Integers, nodes: Integers, costs: Doubles) -> "Routes":
        keys = owners.astype(np.int64) << _NODE_BITS | nodes
        order = np.argsort(keys, kind="stable")
        rows = order[cheapest(keys[order], costs[order])]
        return cls(keys[rows], costs[rows], rows)


class Meeting(NamedTuple):
    """The pairs that share a node, with the two routes to the cheapest such node."""

    pairs: Longs
    left: Longs
    right: Longs
    costs: Doubles

    def spread(self, values: NDArray[Any], count: int, missing: Any) -> NDArray[Any]:
        """From one value per meeting to one per pair."""
        result = np.full(count, missing, values.dtype)
        result[self.pairs] = values
        return result


def meet(left: Routes, right: Routes, first: Integers, second: Integers) -> Meeting:
    """Join the owners `first[i]` of `left` and `second[i]` of `right`."""
    blocks = [(np.empty(0, np.int64),) * 3]
    if len(first) and len(right.keys):
        offsets = np.searchsorted(left.keys, np.arange(int(first.max()) + 2) << _NODE_BITS)
        # In this order the searches run through `right` once, and so stay in the processor's cache.
        order = np.argsort(second, kind="stable")
        for start in range(0, len(order), _PAIRS_AT_ONCE):
            block = order[start : start + _PAIRS_AT_ONCE]
            pair, here = members(offsets, first[block])
            owners = second[block].astype(np.int64) << _NODE_BITS
            wanted = owners[pair] | left.keys[here] & (1 << _NODE_BITS) - 1
            there = np.minimum(np.searchsorted(right.keys, wanted), len(right.keys) - 1)
            shared = np.flatnonzero(right.keys[there] == wanted)
            best = shared[cheapest(pair[shared], left.costs[here[shared]] + right.costs[there[shared]])]
            blocks.append((block[pair[best]], here[best], there[best]))
    pairs, here, there = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return Meeting(pairs, left.rows[here], right.rows[there], left.costs[here] + right.costs[there])
