"""The diffuse solver's entry point: choose each source's candidates, and sum their first step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.workers import per_thread
from querykin.measures.job import Job
from querykin.measures.simrank.collapse import Part
from querykin.measures.simrank.csr_ops import unsorted
from querykin.measures.simrank.diffuse.graph import (
    LENGTH,
    SCALE,
    WORTH,
    Graph,
    Neighbours,
    find_neighbours,
    graph_of,
)
from querykin.measures.simrank.diffuse.later_steps import fetch_row
from querykin.measures.simrank.expand import Cells, evidence_for, offer, offered_by_label
from querykin.measures.simrank.simd import (
    PANEL,
    RANK,
    add_panel_product,
    add_panel_row,
    dot,
    empty_panel,
    new_panel_row,
    set_panel_row,
    set_scaled,
)
from querykin.measures.topk import EMPTY, clear_keys, empty_keys, keep_best, key_of, score_of, tie_rank_of

_USUAL_SHARE, _LEAST_RESOURCES, _LEAST_PATHS = 0.9, 4, 500
"""This share of the groups must have that many resources, and that many paths through one to any group.

With fewer, a group's best targets need not share a resource with it.
"""
_MOST_PATHS, _PAIR_COST = 1e11, 50
"""The most paths in all, as each is followed. A pair of one group's resources takes as long as that many."""
_SPARE_CANDIDATES = 50
"""At least this many more candidates than `top` are scored, as they are chosen by an estimate."""
_MOST_DISTANT = 2_000
"""Cells that share no resource with a source are tried if no more than this many have one of its entities."""
_SAMPLE = 2_200
"""About this many of a source's neighbours are summed over. The heavy ones are always among them."""


class _Scratch(NamedTuple):
    neighbours: Neighbours
    traits: Floats
    """The neighbours' rows of `Graph.traits`."""
    weights: Floats
    """The source's row of W, times the worth of a meeting."""
    estimates: Floats
    """A rough first step for each neighbour, by which the candidates are chosen."""
    sample: Ids
    sample_weights: Floats
    candidates: Longs
    panel: Floats
    """Two rows for each resource: the candidates' shares of clicks on it, and 1 where they have any."""
    sums: Floats
    """The first step of each candidate in `panel`."""

    @classmethod
    def empty(cls, graph: Graph, candidates: int) -> "_Scratch":
        neighbours = Neighbours.empty(graph.rows, graph.columns)
        most = len(neighbours.groups)
        weights, estimates, sample_weights = np.zeros((3, most), np.float32)
        traits, sample = np.empty((most, RANK), np.float32), np.empty(most, np.int32)
        panels = empty_panel(2 * graph.rows.width), empty_panel(1)
        return cls(
            neighbours, traits, weights, estimates, sample, sample_weights, empty_keys(1, candidates), *panels
        )


def suits_diffuse(part: Part) -> bool:
    """Whether a component suits this solver."""
    degrees = np.diff(part.shares.indptr)
    if np.quantile(degrees, 1 - _USUAL_SHARE) < _LEAST_RESOURCES:
        return False
    paths = np.add.reduceat(np.bincount(part.node_at)[part.node_at], part.shares.indptr[:-1])
    work = max(paths.sum(), _PAIR_COST * np.square(degrees, dtype=np.int64).sum())
    return bool(np.quantile(paths, 1 - _USUAL_SHARE) >= _LEAST_PATHS and work <= _MOST_PATHS)


def diffuse_ranker(part: Part, members: Doubles, cells: Cells, job: Job) -> Callable[[int, Longs], None]:
    """Prepare one component, whose groups have these numbers of `members`.

    Returns a function `(start, keys)` that fills the keys of the cells from `start` on.
    """
    shares, first = unsorted(part.by_intermediate(part.shares)), part.groups.start
    with threadpool_limits(1, "blas"):
        graph = graph_of(shares, members, job)
    candidates = -(-(job.cut.top + _SPARE_CANDIDATES) // PANEL) * PANEL
    scratch = per_thread(lambda: _Scratch.empty(graph, candidates))
    by_label = offered_by_label(cells, *cells.starts[[first, part.groups.stop]])
    return lambda start, keys: _rank(graph, cells, by_label, first, scratch(), _SAMPLE, start, keys)


@helper
def _weigh_neighbours(graph: Graph, group: int, scratch: _Scratch, count: int) -> float:
    """Fill in the neighbours' traits and weights. Returns the sum of the weights times the lengths."""
    found, traits, total = scratch.neighbours, scratch.traits, np.float32(0)
    for at in range(count):
        set_scaled(traits, at, graph.traits, found.groups[at], 1.0)
    for at in range(count):
        weight = found.shared[at, 0] * found.shared[at, 1]
        found.shared[at, 0] = found.shared[at, 1] = 0
        scratch.weights[at] = weight * traits[at, WORTH]
        # The start of the estimate: two walkers meet if one stays where it is and the other steps there.
        scratch.estimates[at] = scratch.weights[at] + weight * graph.traits[group, WORTH]
        total += scratch.weights[at] * traits[at, LENGTH]
    return float(total)


@helper
def _sample_neighbours(scratch: _Scratch, count: int, rate: float) -> int:
    """Draw a systematic sample, with a chance of `rate` times weight times length. Returns its size.

    A neighbour whose clicks are concentrated has a higher length, and can weigh more with any candidate.
    """
    due, size = 0.5, 0
    for at in range(count):
        chance = min(np.float32(rate) * scratch.weights[at] * scratch.traits[at, LENGTH], np.float32(1))
        scratch.sample[np.uint64(size)] = scratch.neighbours.groups[at]
        scratch.sample_weights[np.uint64(size)] = scratch.weights[at] / chance
        due += float(chance)
        size = int(due)
    return size


@helper
def _estimate_first_step(graph: Graph, group: int, scratch: _Scratch) -> None:
    """Add to each neighbour's estimate what it gets through the resources that it has with the source."""
    rows, columns, done = graph.rows, graph.columns, 0
    for edge in range(rows.indptr[group], rows.indptr[group + 1]):
        start, stop = columns.indptr[rows.indices[edge]], columns.indptr[rows.indices[edge] + 1]
        places = scratch.neighbours.paths[done : done + stop - start]
        shares, overlap = columns.values[start:stop], graph.overlap[start:stop]
        here = total = np.float32(0)
        for at in range(len(places)):
            here += scratch.weights[np.uint32(places[at])] * shares[at]
            total += scratch.weights[np.uint32(places[at])]
        for at in range(len(places)):
            scratch.estimates[np.uint32(places[at])] += shares[at] * (here + (total - here) * overlap[at])
        done += stop - start


@helper
def _choose_candidates(cells: Cells, first: int, cell: int, scratch: _Scratch, count: int) -> None:
    """Fill `scratch.candidates` with the offered cells whose estimates, times their evidence, are highest."""
    clear_keys(scratch.candidates, 0)
    least = -np.inf
    for at in range(count):
        estimate = scratch.estimates[at] * scratch.traits[at, SCALE]
        if estimate <= least:
            continue
        other = first + scratch.neighbours.groups[at]
        for target in range(cells.starts[other], cells.starts[other + 1]):
            if cells.members.offsets[target] < cells.members.offsets[target + 1]:
                evidence = evidence_for(cells, cell, target)
                if evidence > 0:
                    keep_best(scratch.candidates, 0, key_of(estimate * evidence, target))
        least = score_of(scratch.candidates[0, -1])


@helper
def _mark_candidates(
    rows: Csr, cells: Cells, first: int, scratch: _Scratch, start: int, weight: float
) -> None:
    """Write the candidates from `start` on into `scratch.panel`, or clear them if `weight` is 0."""
    for lane in range(PANEL):
        if scratch.candidates[0, start + lane] != EMPTY:
            group = cells.group[tie_rank_of(scratch.candidates[0, start + lane])] - first
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                scratch.panel[2 * rows.indices[edge], lane] = weight * rows.values[edge]
                scratch.panel[2 * rows.indices[edge] + 1, lane] = weight


@helper
def _sum_first_step(rows: Csr, scratch: _Scratch, size: int) -> None:
    """For each marked candidate, sum the sample's weights times its row of W into `scratch.sums`."""
    panel, sample, total = scratch.panel, scratch.sample[:size], new_panel_row()
    for at in range(size):
        fetch_row(rows, sample, at)
        mine, theirs, weight = new_panel_row(), new_panel_row(), scratch.sample_weights[at]
        for edge in range(np.uint64(rows.indptr[sample[at]]), np.uint64(rows.indptr[sample[at] + 1])):
            add_panel_row(mine, 0, panel, 2 * rows.indices[edge], weight)
            add_panel_row(theirs, 0, panel, 2 * rows.indices[edge] + 1, rows.values[edge])
        add_panel_product(total, 0, mine, 0, theirs, 0)
    set_panel_row(scratch.sums, 0, total, 0, 1.0)


@helper
def _later_score(graph: Graph, one: int, other: int) -> float:
    """V_q·H_r + H_q·V_r + Z_q·Z_r for two groups."""
    width, rank, total = graph.later.shape[1] // RANK, graph.rank // RANK, 0.0
    for at in range(width):
        partner = at + rank if at < rank else at - rank if at < 2 * rank else at
        total += dot(graph.later, one * width + at, graph.later, other * width + partner)
    return total


@helper
def _add_distant_cells(
    graph: Graph, cells: Cells, by_label: Csr, first: int, cell: int, candidates: Longs
) -> None:
    """Fill the empty places of `candidates` with the cells that score best by the later steps alone."""
    start = stop = taken = 0
    if cells.rule:
        start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    for place in range(candidates.shape[1]):
        taken += candidates[0, place] != EMPTY
    for at in range(start, max(stop, start + 1) if taken < candidates.shape[1] else start):
        label = cells.labels.indices[at] if at < stop else len(by_label.indptr) - 2
        low, high = by_label.indptr[label], by_label.indptr[label + 1]
        for entry in range(low, high if high - low <= _MOST_DISTANT else low):
            target, is_new = by_label.indices[entry], True
            for place in range(candidates.shape[1]):
                is_new &= candidates[0, place] == EMPTY or tie_rank_of(candidates[0, place]) != target
            if is_new:
                score = _later_score(graph, cells.group[cell] - first, cells.group[target] - first)
                # Scaled down, so that it displaces no neighbour.
                keep_best(candidates, 0, key_of(1e-15 * score * evidence_for(cells, cell, target), target))


@kernel
def _rank(
    graph: Graph,
    cells: Cells,
    by_label: Csr,
    first: int,
    scratch: _Scratch,
    sample: int,
    start: int,
    keys: Longs,
) -> None:
    """Fill `keys` for the cells from `start` on."""
    for row in range(len(keys)):
        cell = start + row
        group = cells.group[cell] - first
        count = find_neighbours(graph.rows, graph.columns, group, scratch.neighbours)
        total = _weigh_neighbours(graph, group, scratch, count)
        size = _sample_neighbours(scratch, count, sample / total if count > sample else np.inf)
        _estimate_first_step(graph, group, scratch)
        _choose_candidates(cells, first, cell, scratch, count)
        _add_distant_cells(graph, cells, by_label, first, cell, scratch.candidates)
        for place in range(scratch.candidates.shape[1]):
            if scratch.candidates[0, place] == EMPTY:
                break
            if place % PANEL == 0:
                _mark_candidates(graph.rows, cells, first, scratch, place, 1.0)
                _sum_first_step(graph.rows, scratch, size)
                _mark_candidates(graph.rows, cells, first, scratch, place, 0.0)
            target = tie_rank_of(scratch.candidates[0, place])
            other = cells.group[target] - first
            score = scratch.sums[0, place % PANEL] * graph.traits[group, SCALE] * graph.traits[other, SCALE]
            score += _later_score(graph, group, other)
            offer(cells, keys, row, target, score * evidence_for(cells, cell, target))
