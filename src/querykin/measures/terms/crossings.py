"""The weight of the walks that cross from one term to another over users and resources alone.

It is symmetric, so a panel of terms needs only the terms from its first on. Those are rarer, which leaves
few entries and few nodes to read. One pass finds every walk that meets just one kept node, however often.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import spans_by_cost
from querykin.measures.terms.panels import empty_panel, fetch, gather, scatter
from querykin.measures.terms.sides import Sides

LANES = 128
_LINES = LANES // 16
_AHEAD = 8
_RUN_ENTRIES = 1_000_000
"""Entries summed in float32 before the terms' sums move to float64."""


class _Panels(NamedTuple):
    """Values are visits per unit of degree."""

    kept: Floats
    arriving: Floats
    """What the light nodes send to the kept ones. In the first pass it is `kept` itself."""
    hubs: Floats
    hub_sums: Floats
    term_sums: Floats
    """An extra row sums each lane's walks home by a second kept node."""
    seeds: Floats
    total: Floats
    own: Floats


class Crosser:
    """One thread's panels."""

    def __init__(self, sides: Sides, damping: float) -> None:
        self._sides, self._damping = sides, damping
        terms, hubs = sides.kept_terms.width, sides.hub_posts.width
        kept = empty_panel(sides.kept_terms.height, LANES)
        others = (empty_panel(rows, LANES) for rows in (hubs, hubs, terms + 1))
        self._panels = _Panels(kept, kept, *others, *empty_panel(3, LANES))
        self._kept_runs, self._streamed_runs = (
            spans_by_cost(counts.degrees(), _RUN_ENTRIES)
            for counts in (sides.kept_terms, sides.streamed_terms)
        )

    def cross(self, first: int, passes: int) -> tuple[Floats, Doubles]:
        """Terms from `first` on by lanes; and the weight of each lane's walks home by a second kept node."""
        sides, damping, panels = self._sides, self._damping, self._panels
        hubs, nodes, sums = sides.hub_posts.width, sides.streamed_terms.height, panels.term_sums[first:]
        # The light nodes before this one have none of these terms.
        needed = hubs + int(np.searchsorted(sides.rarest, first))
        panels.kept.fill(0)
        _start(sides, first, needed, panels.kept)
        weights = np.zeros(sums.shape)
        for done in range(passes):
            if done == 1:
                panels = panels._replace(arriving=empty_panel(*panels.kept.shape))
            _stream(sides, damping, first, 0, nodes if done else hubs, False, panels)
            for start, stop in self._kept_runs:
                _keep(sides, damping, first, start, stop, done > 0, done == passes - 1, panels)
                weights += sums
                sums.fill(0)
        for start, stop in self._streamed_runs:
            _stream(sides, damping, first, start, min(stop, hubs), True, panels)
            _stream(sides, damping, first, max(start, needed), stop, True, panels)
            weights += sums
            sums.fill(0)
        return (damping**2 * weights[:-1]).astype(np.float32), damping**4 * weights[-1]


@helper
def _seed(counts: Csr, node: int, first: int, total: Floats) -> int:
    """Add the node's counts of the panel's terms. Returns its first entry from the panel's terms on."""
    soon = counts.indptr[min(node + _AHEAD, len(counts.indptr) - 1)] - 1
    prefetch(counts.indices, soon)
    prefetch(counts.values, soon)
    at = counts.indptr[node + 1]
    while at > counts.indptr[node] and counts.indices[at - 1] >= first:
        at -= 1
        if counts.indices[at] < first + LANES:
            total[counts.indices[at] - first] += counts.values[at]
    return int(at)


@kernel
def _start(sides: Sides, first: int, needed: int, kept: Floats) -> None:
    """The steps from the panel's terms over light nodes. Few lanes meet there, so each goes alone."""
    counts, (indptr, ends, weights, _) = sides.streamed_terms, sides.light_posts
    for node in range(needed, len(sides.streamed_degrees)):
        at = counts.indptr[node + 1] - 1
        while at >= counts.indptr[node] and counts.indices[at] >= first:
            lane = np.uint64(counts.indices[at] - first)
            if lane < LANES:
                value = counts.values[at] / sides.streamed_degrees[node]
                for post in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                    kept[np.uint32(ends[post]), lane] += weights[post] * value
            at -= 1


@kernel
def _stream(
    sides: Sides, damping: float, first: int, start: int, stop: int, last: bool, panels: _Panels
) -> None:
    """Work out these streamed nodes, and send their values to the kept nodes or, at last, to the terms."""
    posts, counts, missed = sides.light_posts, sides.streamed_terms, panels.term_sums[-1]
    seeds, onward = panels.seeds, np.float32(damping)
    for node in range(start, stop):
        later = _seed(counts, node, first, seeds)
        is_hub, share = node < len(panels.hubs), np.float32(1) / sides.streamed_degrees[node]
        total = panels.hub_sums[node] if is_hub else panels.total
        own, counted = panels.hubs[node] if is_hub else panels.own, share if last else np.float32(0)
        gather(total, panels.kept, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])
        for lane in range(len(own)):
            arrived = total[lane]
            own[lane] = share * (seeds[lane] + onward * arrived)
            missed[lane] += counted * arrived * arrived
            seeds[lane] = total[lane] = 0
        if last:
            scatter(own, panels.term_sums, _LINES, counts, later, counts.indptr[node + 1])
        else:
            scatter(own, panels.arriving, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])


@kernel
def _keep(
    sides: Sides, damping: float, first: int, start: int, stop: int, again: bool, last: bool, panels: _Panels
) -> None:
    """Work out these kept nodes, their loops in closed form, and send their values to the hubs."""
    posts, counts, missed = sides.hub_posts, sides.kept_terms, panels.term_sums[-1]
    seeds, onward = panels.seeds, np.float32(damping)
    for node in range(start, stop):
        fetch(panels.kept, min(node + 2, stop - 1), _LINES)
        own, loop = panels.kept[node], sides.loops[node]
        later = _seed(counts, node, first, seeds)
        if again:  # What comes back of its own last value is in the closed form.
            for lane in range(len(own)):
                own[lane] = panels.arriving[node, lane] - onward * loop * own[lane]
                panels.arriving[node, lane] = 0
        gather(own, panels.hubs, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])
        share = np.float32(1) / (sides.kept_degrees[node] - onward * onward * loop)
        counted = loop if last else np.float32(0)
        for lane in range(len(own)):
            value = own[lane] = share * (seeds[lane] + onward * own[lane])
            missed[lane] -= counted * value * value
            seeds[lane] = 0
        scatter(own, panels.hub_sums, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])
        if last:
            scatter(own, panels.term_sums, _LINES, counts, later, counts.indptr[node + 1])
