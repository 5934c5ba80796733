"""The weight of the paths from a batch of terms to all terms, by passes of block Gauss-Seidel.

The terms before `head` are held at given values, which is to say that paths end there. A pass updates the
kept nodes, the streamed nodes and then the other terms, if there are any. What then arrives at a term is its
*inflow*. Each source is one column of a panel.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Span, spans_by_cost
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.simd_panels import (
    PANEL_WIDTH,
    Row,
    empty_panel,
    fetch,
    gather,
    load,
    scatter,
    store,
    zero_row,
)

_AHEAD = 8
_RUN_ENTRIES, _RUN_ENTRIES_A_TERM = 1_000_000, 50
"""Entries summed in float32 before the terms' sums move to float64, which takes time for each term."""
_TOLERANCE, _STRICT_TOLERANCE = 0.4, 0.03
"""The most that the last pass may change any one inflow, as a share of it, divided by 1 - d².

The error left in a list is far smaller than that. The most frequent terms get the strict tolerance,
as their scores are tiny differences, and so do batches that check or replace another solver.
"""
_TERM_ERROR = 0.007
"""The error that may be left in a term's inflows, as a share of its largest. Terms in tight clusters lag."""


class _Panels(NamedTuple):
    """The working arrays of `PanelSolver`. `terms`, `kept` and `hubs` hold visits per unit of degree."""

    terms: Floats
    kept: Floats
    hubs: Floats
    term_sums: Floats
    """An extra row sums each source's paths back to itself by way of a second kept node."""
    kept_sums: Floats
    """What the light nodes send to the kept nodes."""
    hub_sums: Floats


class _Terms(NamedTuple):
    """The terms that take part in a pass."""

    first: int
    """The terms from here on get their inflow."""
    last: int
    """The terms from here to `head` have the value 0."""
    head: int


class PanelSolver:
    """One thread's solver. Inflows are symmetric, so head terms need only those of rarer terms."""

    def __init__(self, parts: Bipartition, terms: TermNodes, head: int) -> None:
        self._parts, self._terms, self._head = parts, terms, head
        self._kept_runs, self._streamed_runs = (
            spans_by_cost(counts.degrees(), max(_RUN_ENTRIES, _RUN_ENTRIES_A_TERM * counts.width))
            for counts in (parts.kept_terms, parts.streamed_terms)
        )
        self._kept = empty_panel(parts.kept_terms.height)

    def first_pass(self, first: int, last: int) -> tuple[Doubles, Doubles]:
        """The inflows from the terms `first` to `last`, by every path that visits at most one kept node.

        Returns them for the terms from `first` on, and about what a second pass would add to each source's
        own. The head must hold every term.
        """
        parts, panels, damping = self._parts, self._empty_panels(self._kept), self._terms.damping
        np.fill_diagonal(panels.terms[first:last], 1)
        hubs, nodes = len(panels.hubs), parts.streamed_terms.height
        # The light nodes before this one have none of the terms that get an inflow.
        needed = hubs + int(np.searchsorted(parts.last_batch, first // PANEL_WIDTH))
        _first_steps(parts, first, 0, hubs, panels)
        _first_steps(parts, first, needed, nodes, panels)
        runs = [
            (0, hubs),
            *((max(start, needed), stop) for start, stop in self._streamed_runs if stop > needed),
        ]
        inflows = self._pass(_Terms(first, last, self._head), panels, runs, False)
        return inflows[:-1], damping**2 * inflows[-1]

    def from_head(self, first: int, last: int) -> Floats:
        """The converged inflows from the head terms `first` to `last`, for the terms from `first` on."""
        given = np.eye(len(self._terms.degrees) - first, last - first, dtype=np.float32)
        return self._converge(given, _Terms(first, last, self._head))

    def from_values(self, given: Floats) -> Floats:
        """Every term's converged inflow, for values `given` as terms by sources.

        A head term is held at its value. Any other has its inflow, divided by its degree, added to it.
        """
        return self._converge(given, _Terms(0, self._head, self._head))

    def _empty_panels(self, kept_sums: Floats) -> _Panels:
        terms, hubs = len(self._terms.degrees), self._parts.hub_posts.width
        self._kept.fill(0)
        return _Panels(
            empty_panel(terms),
            self._kept,
            empty_panel(hubs),
            empty_panel(terms + 1),
            kept_sums,
            empty_panel(hubs),
        )

    def _converge(self, given: Floats, active: _Terms) -> Floats:
        """Pass until the inflows, extrapolated along the last pass's change, stand still.

        Half of any node's edges lead to each of the other two kinds, which fixes the sum of all inflows. That
        tells how far to extrapolate, and so removes the slowest part of the error.
        """
        damping, degrees, columns = self._terms.damping, self._terms.degrees[active.first :], given.shape[1]
        panels, tail = self._empty_panels(empty_panel(len(self._kept))), active.head - active.first
        values = panels.terms[active.first :, :columns]
        values[:] = given
        onward, sent = damping**2 / (2 - damping), degrees @ given
        # An inflow far below an even share need not be as exact.
        even = np.outer(degrees / self._terms.degrees.sum(), onward * sent).astype(np.float32)
        before = estimate = np.zeros(given.shape, np.float32)
        lacked, at_terms, moved = onward * sent, sent, np.zeros(len(given), np.float32)
        tolerance = (_TOLERANCE if active.first else _STRICT_TOLERANCE) * (1 - damping**2)
        # By the last pass even the slowest graph has converged as far as float32 allows.
        for _ in range(int(15 / (1 - damping))):
            inflows = self._pass(active, panels, self._streamed_runs, True)[:-1, :columns]
            # The inflows' sum over all terms, including those before `first`, follows from the kept nodes.
            at_kept = np.einsum("k,kc->c", self._parts.kept_degrees, panels.kept[:, :columns], dtype=float)
            total = damping**2 / 4 * ((2 + damping) * at_kept + at_terms)
            at_terms = sent + inflows[tail:].sum(axis=0)
            lacking = onward * at_terms - total
            steps = np.clip(lacking / np.maximum(lacked - lacking, 1e-30), 0, 1 / (1 - damping**2))
            now = inflows.astype(np.float32)
            earlier, estimate = estimate, now + steps.astype(np.float32) * (now - before)
            changes, sizes = np.abs(estimate - earlier), now + even
            moved_before, moved = moved, changes.max(axis=1)
            if (changes <= tolerance * sizes).all() and (
                _error_left(moved, moved_before, damping) <= _TERM_ERROR * sizes.max(axis=1)
            ).all():
                break
            values[tail:] = given[tail:] + now[tail:] / degrees[tail:, None].astype(np.float32)
            before, lacked = now, lacking
        return estimate

    def _pass(self, active: _Terms, panels: _Panels, streamed_runs: list[Span], again: bool) -> Doubles:
        """Update the kept and then the streamed nodes. `again` says that another pass may follow."""
        sums, damping = panels.term_sums[active.first :], self._terms.damping
        inflows = np.zeros(sums.shape)
        for update, runs in ((_update_kept, self._kept_runs), (_update_streamed, streamed_runs)):
            for start, stop in runs:
                update(self._parts, damping, active, start, stop, again, panels)
                inflows += sums
                sums.fill(0)
        inflows *= damping**2
        return inflows


def _error_left(changes: Floats, earlier_changes: Floats, damping: float) -> Floats:
    """The sum of all later changes, if they go on shrinking at the last rate, or at the slowest possible."""
    rates = np.minimum(changes / np.maximum(earlier_changes, 1e-30), damping**2)
    left: Floats = changes * rates / (1 - rates)
    return left


@kernel
def _first_steps(parts: Bipartition, first: int, start: int, stop: int, panels: _Panels) -> None:
    """Step from the batch's terms to these streamed nodes, and on from the light ones to the kept nodes.

    These steps are too sparse for SIMD.
    """
    counts, (indptr, ends, weights, _) = parts.streamed_terms, parts.light_posts
    for node in range(start, stop):
        at = counts.indptr[node + 1] - 1
        while at >= counts.indptr[node] and counts.indices[at] >= first:
            column = np.uint64(counts.indices[at] - first)
            if column < PANEL_WIDTH:
                value = counts.values[at] / parts.streamed_degrees[node]
                if node < len(panels.hubs):
                    panels.hubs[node, column] = value
                for post in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                    panels.kept_sums[np.uint32(ends[post]), column] += weights[post] * value
            at -= 1


@helper
def _from_terms(counts: Csr, node: int, active: _Terms, values: Floats) -> tuple[Row, int]:
    """What the node's terms send it, and the first of its entries whose term gets an inflow."""
    indptr, terms, weights, _ = counts
    soon = indptr[min(node + _AHEAD, len(indptr) - 1)] - 1
    prefetch(terms, soon)
    prefetch(weights, soon)
    total, start, at = zero_row(), indptr[node], indptr[node + 1]
    while at > start and terms[np.uint64(at - 1)] >= active.first:
        at -= 1
        term = terms[np.uint64(at)]
        if term >= active.head or term < active.last:
            fetch(values, terms[np.uint64(max(at - _AHEAD, start))])
            total = total + weights[np.uint64(at)] * load(values, term)
    return total, at


@kernel
def _update_kept(
    parts: Bipartition, damping: float, active: _Terms, start: int, stop: int, again: bool, panels: _Panels
) -> None:
    """Update these kept nodes, their loops in closed form, and send their values to hubs and terms."""
    posts, counts, returns = parts.hub_posts, parts.kept_terms, len(panels.terms)
    for node in range(start, stop):
        fetch(panels.kept_sums, node + 2)
        arrived, loop = load(panels.kept_sums, node), parts.loops[node]
        if again:  # What comes back of its own last value is in the closed form.
            arrived = arrived - damping * loop * load(panels.kept, node)
            store(panels.kept_sums, node, zero_row())
        arrived = gather(arrived, panels.hubs, posts, posts.indptr[node], posts.indptr[node + 1])
        direct, later = _from_terms(counts, node, active, panels.terms)
        value = 1 / (parts.kept_degrees[node] - damping**2 * loop) * (direct + damping * arrived)
        store(panels.kept, node, value)
        store(panels.term_sums, returns, load(panels.term_sums, returns) - loop * value * value)
        scatter(value, panels.hub_sums, posts, posts.indptr[node], posts.indptr[node + 1])
        scatter(value, panels.term_sums, counts, later, counts.indptr[node + 1])


@kernel
def _update_streamed(
    parts: Bipartition, damping: float, active: _Terms, start: int, stop: int, again: bool, panels: _Panels
) -> None:
    """Update these streamed nodes, and send their values to the terms and, if `again`, the kept nodes."""
    posts, counts, returns = parts.light_posts, parts.streamed_terms, len(panels.terms)
    for node in range(start, stop):
        is_hub, share = node < len(panels.hubs), 1 / parts.streamed_degrees[node]
        arrived = load(panels.hub_sums, node) if is_hub else zero_row()
        arrived = gather(arrived, panels.kept, posts, posts.indptr[node], posts.indptr[node + 1])
        store(panels.term_sums, returns, load(panels.term_sums, returns) + share * arrived * arrived)
        direct, later = _from_terms(counts, node, active, panels.terms)
        value = share * (direct + damping * arrived)
        if is_hub:
            store(panels.hubs, node, value)
            store(panels.hub_sums, node, zero_row())
        if again:
            scatter(value, panels.kept_sums, posts, posts.indptr[node], posts.indptr[node + 1])
        scatter(value, panels.term_sums, counts, later, counts.indptr[node + 1])
