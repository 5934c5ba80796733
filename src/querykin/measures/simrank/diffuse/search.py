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
_MOST_LISTED = 5_000
"""If more cells than this have one of a source's entities, only its neighbours among them are tried."""
_OTHER_SHARE = 0.5
"""What a neighbour's other resources are taken to add to its share on one. Results hardly depend on it."""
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
    direct: Longs
    """The candidates with the highest `estimates`."""
    profile: Floats
    """For each resource, about what a target's clicks on it add to its first step."""
    indirect: Longs
    """Further candidates, by `profile`."""
    panel: Floats
    """Two rows for each resource: the candidates' shares of clicks on it, and 1 where they have any."""
    sums: Floats
    """The first step of each candidate in `panel`."""

    @classmethod
    def empty(cls, graph: Graph, top: int) -> "_Scratch":
        neighbours = Neighbours.empty(graph.rows, graph.columns)
        most, width = len(neighbours.groups), graph.rows.width
        weights, estimates, sample_weights = np.zeros((3, most), np.float32)
        traits, sample = np.empty((most, RANK), np.float32), np.empty(most, np.int32)
        direct, indirect = (
            empty_keys(1, -(-(top + spare) // PANEL) * PANEL) for spare in (_SPARE_CANDIDATES, 1)
        )
        choice = direct, np.zeros(width, np.float32), indirect
        panels = empty_panel(2 * width), empty_panel(1)
        return cls(neighbours, traits, weights, estimates, sample, sample_weights, *choice, *panels)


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
    scratch = per_thread(lambda: _Scratch.empty(graph, job.cut.top))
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
def _evidence_if_offered(cells: Cells, cell: int, target: int) -> float:
    is_offered = cells.members.offsets[target] < cells.members.offsets[target + 1]
    return evidence_for(cells, cell, target) if is_offered else 0.0


@helper
def _choose_direct(cells: Cells, first: int, cell: int, scratch: _Scratch, count: int) -> None:
    """Fill `scratch.direct` with the offered cells whose estimates, times their evidence, are highest."""
    clear_keys(scratch.direct, 0)
    least = -np.inf
    for at in range(count):
        estimate = scratch.estimates[at] * scratch.traits[at, SCALE]
        if estimate <= least:
            continue
        other = first + scratch.neighbours.groups[at]
        for target in range(cells.starts[other], cells.starts[other + 1]):
            evidence = _evidence_if_offered(cells, cell, target)
            if evidence > 0:
                keep_best(scratch.direct, 0, key_of(estimate * evidence, target))
        least = score_of(scratch.direct[0, -1])


@helper
def _fill_profile(rows: Csr, scratch: _Scratch, size: int) -> None:
    """Sum the sample's weights over its resources into `scratch.profile`."""
    for resource in range(len(scratch.profile)):
        scratch.profile[resource] = 0
    sample = scratch.sample[:size]
    for at in range(size):
        fetch_row(rows, sample, at)
        for edge in range(rows.indptr[sample[at]], rows.indptr[sample[at] + 1]):
            share = rows.values[edge] + np.float32(_OTHER_SHARE)
            scratch.profile[np.uint32(rows.indices[edge])] += scratch.sample_weights[at] * share


@helper
def _is_among(candidates: Longs, target: int) -> bool:
    found = False
    for place in range(candidates.shape[1]):
        found |= candidates[0, place] != EMPTY and tie_rank_of(candidates[0, place]) == target
    return found


@helper
def _try_indirect(graph: Graph, cells: Cells, first: int, cell: int, target: int, scratch: _Scratch) -> None:
    """Offer the cell `target` to `scratch.indirect`, unless it is a candidate already."""
    rows, other, estimate = graph.rows, cells.group[target] - first, np.float32(0)
    for edge in range(np.uint64(rows.indptr[other]), np.uint64(rows.indptr[other + 1])):
        estimate += rows.values[edge] * scratch.profile[np.uint32(rows.indices[edge])]
    score = estimate * graph.traits[other, SCALE]
    if score == 0:  # scaled down, so that it displaces no target with a first step
        score = 1e-15 * _later_score(graph, cells.group[cell] - first, other)
    if score > score_of(scratch.indirect[0, -1]):
        key = key_of(score * evidence_for(cells, cell, target), target)
        if key > scratch.indirect[0, -1] and not (
            _is_among(scratch.direct, target) or _is_among(scratch.indirect, target)
        ):
            keep_best(scratch.indirect, 0, key)


@helper
def _choose_indirect(
    graph: Graph, cells: Cells, by_label: Csr, first: int, cell: int, scratch: _Scratch, count: int
) -> None:
    """Fill `scratch.indirect` with cells that click what the source's neighbours click.

    They need share few resources with the source, or none, so its best neighbours beat them unless entities
    or the privacy floor rule those out.
    """
    start, stop = (cells.labels.indptr[cell], cells.labels.indptr[cell + 1]) if cells.rule else (0, 0)
    is_common = False
    for at in range(start, max(stop, start + 1)):
        label = cells.labels.indices[at] if at < stop else len(by_label.indptr) - 2
        targets = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        is_common |= len(targets) > _MOST_LISTED
        for entry in range(len(targets) if len(targets) <= _MOST_LISTED else 0):
            _try_indirect(graph, cells, first, cell, targets[entry], scratch)
    for at in range(count if is_common else 0):
        other = scratch.neighbours.groups[at]
        for target in range(cells.starts[first + other], cells.starts[first + other + 1]):
            if _evidence_if_offered(cells, cell, target) > 0:
                _try_indirect(graph, cells, first, cell, target, scratch)


@helper
def _mark_candidates(
    rows: Csr, cells: Cells, first: int, candidates: Longs, panel: Floats, weight: float
) -> None:
    """Write the first `PANEL` of these candidates into `panel`, or clear them if `weight` is 0."""
    for lane in range(PANEL):
        if candidates[lane] != EMPTY:
            group = cells.group[tie_rank_of(candidates[lane])] - first
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                panel[2 * rows.indices[edge], lane] = weight * rows.values[edge]
                panel[2 * rows.indices[edge] + 1, lane] = weight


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
        _choose_direct(cells, first, cell, scratch, count)
        clear_keys(scratch.indirect, 0)
        if cells.rule or by_label.indptr[-1] <= _MOST_LISTED or scratch.direct[0, -1] == EMPTY:
            _fill_profile(graph.rows, scratch, size)
            _choose_indirect(graph, cells, by_label, first, cell, scratch, count)
        for candidates in (scratch.direct[0], scratch.indirect[0]):
            for place in range(len(candidates)):
                if candidates[place] == EMPTY:
                    break
                if place % PANEL == 0:
                    _mark_candidates(graph.rows, cells, first, candidates[place:], scratch.panel, 1.0)
                    _sum_first_step(graph.rows, scratch, size)
                    _mark_candidates(graph.rows, cells, first, candidates[place:], scratch.panel, 0.0)
                target = tie_rank_of(candidates[place])
                other = cells.group[target] - first
                scale = graph.traits[group, SCALE] * graph.traits[other, SCALE]
                score = scratch.sums[0, place % PANEL] * scale + _later_score(graph, group, other)
                offer(cells, keys, row, target, score * evidence_for(cells, cell, target))
