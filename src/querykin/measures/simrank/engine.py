"""Sending each component to the solver that suits its size."""

from itertools import pairwise

import numpy as np

from querykin.core.arrays import Bools, Lists, Longs
from querykin.core.workers import spans, spans_by_cost
from querykin.measures.job import Job
from querykin.measures.selection import empty_keys, join_lists, lists_of
from querykin.measures.simrank.cells import Cells, query_lists
from querykin.measures.simrank.dense import dense_ranker
from querykin.measures.simrank.projection import require_sparse
from querykin.measures.simrank.search import sparse_ranker
from querykin.measures.simrank.small import rank_small
from querykin.measures.simrank.walks import Walk

SMALL_COST = 100_000
"""The most multiplications a round, and pairs of cells, that the loop over small components takes on."""
EXACT_NODES = 2_000
"""A component this small is always solved exactly."""
DENSE_SIDE = 9_000
"""So is a larger one with at most this many groups or stops,"""
DENSE_PAIRS = 5e9
"""unless more pairs of cells than this share a stop."""
_DENSE_DEGREE = 8
"""With fewer edges a node, the sparse solver does well, and takes over at a quarter of that size."""
_BLOCK_KEYS = 2**19


def rank(walk: Walk, cells: Cells, job: Job) -> Lists:
    return query_lists(cells, join_lists(_rank_cells(walk, cells, job)), job.cut.top, job.workers)


def _rank_cells(walk: Walk, cells: Cells, job: Job) -> list[Lists]:
    groups, stops = np.diff(walk.group_starts), np.diff(walk.stop_starts)
    edges, cell_starts = np.diff(walk.groups.step.indptr[walk.group_starts]), cells.starts[walk.group_starts]
    sizes, places = np.diff(cell_starts), job.cut.top + 1
    costs = edges * (groups + stops) + sizes * sizes
    large = np.flatnonzero(costs > SMALL_COST)

    def small_block(start: int, stop: int) -> tuple[int, Lists]:
        keys = empty_keys(cell_starts[stop] - cell_starts[start], places)
        rank_small(walk, cells, start, stop, keys)
        return start, lists_of(keys, job.cut)

    blocks = spans_by_cost(np.where(costs > SMALL_COST, 0, costs + 4 * places * sizes), 4 * _BLOCK_KEYS)
    cuts = np.unique([0, *(stop for _, stop in blocks), *large, *(large + 1)]).tolist()
    runs = [(start, stop) for start, stop in pairwise(cuts) if costs[start] <= SMALL_COST]
    parts = job.workers.map(small_block, runs)
    for component in large.tolist():
        parts += [(component, lists) for lists in _rank_component(walk, component, cells, job)]
    return [lists for _, lists in sorted(parts, key=lambda part: part[0])]


def _rank_component(walk: Walk, component: int, cells: Cells, job: Job) -> list[Lists]:
    part, first = walk.component(component), int(walk.group_starts[component])
    starts, places = cells.starts[first : first + part.groups.step.height + 1], job.cut.top + 1
    offered = np.diff(cells.members.offsets[starts]) > 0
    if _suits_dense(part, np.diff(starts), offered):
        precise = part.groups.step.height + part.stops.step.height <= EXACT_NODES
        ranker = dense_ranker(part, cells, first, offered, precise, job.workers)
    else:
        if part.is_projected:
            require_sparse(part)
        ranker = sparse_ranker(part, cells, first, offered, job)

    def block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, places)
        ranker(int(starts[0]) + start, keys)
        return lists_of(keys, job.cut)

    return job.workers.map(block, spans(int(starts[-1] - starts[0]), min(512, _BLOCK_KEYS // places)))


def _suits_dense(walk: Walk, sizes: Longs, offered: Bools) -> bool:
    """The dense solver keeps all scores of the shorter side, and looks at all cells that share a stop."""
    if sizes.sum() <= EXACT_NODES:
        return True
    side = min(walk.groups.step.height, walk.stops.step.height)
    if side > (DENSE_SIDE if len(walk.groups.step.indices) >= _DENSE_DEGREE * side else DENSE_SIDE // 4):
        return False
    links = walk.stops.step.scipy() != 0
    return bool(
        min((links @ sizes.astype(float)) @ (links @ (sizes * offered)), sizes.sum() * (sizes @ offered))
        <= DENSE_PAIRS
    )
