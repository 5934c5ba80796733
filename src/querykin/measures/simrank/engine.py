"""Sending each component to the solver that suits its size."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from querykin.core.arrays import Bools, Lists, Longs, ranges
from querykin.core.workers import Span, spans, spans_by_cost
from querykin.measures.job import Job
from querykin.measures.simrank.cells import Cells, query_lists
from querykin.measures.simrank.dense import DENSE_SIDE, dense_ranker
from querykin.measures.simrank.projection import require_sparse
from querykin.measures.simrank.search import sparse_ranker
from querykin.measures.simrank.small import rank_small
from querykin.measures.simrank.walks import Walk
from querykin.measures.topk import empty_keys, join_lists, lists_of

SMALL_COST = 100_000
"""The most multiplications a round, and pairs of cells, that the loop over small components takes on."""
EXACT_NODES = 2_000
"""A component this small is always solved exactly."""
DENSE_PAIRS = 5e9
"""So is a larger one within `DENSE_SIDE`, unless more pairs of cells than this share a stop."""
_DENSE_DEGREE = 8
"""With fewer edges a node, the sparse solver does well, and takes over at a quarter of that size."""
_LARGE_SHARE, _LARGE_EDGES = 1 / 8, 1_000_000
"""All cores work on a component with more edges than this, or than that share of those outside small ones."""
_EDGE_COST = 2_000
_BLOCK_KEYS = 2**19


def rank(walk: Walk, cells: Cells, job: Job) -> Lists:
    """The few largest components are ranked one after another, and then all the rest side by side."""
    cell_starts = cells.starts[walk.group_starts]
    edges, sizes = np.diff(walk.groups.step.indptr[walk.group_starts]), np.diff(cell_starts)
    costs = edges * (np.diff(walk.group_starts) + np.diff(walk.stop_starts)) + sizes * sizes
    is_small = costs <= SMALL_COST
    large = np.flatnonzero(~is_small & (edges > min(_LARGE_SHARE * edges[~is_small].sum(), _LARGE_EDGES)))
    costs = np.where(is_small, costs, _EDGE_COST * edges) + 4 * (job.cut.top + 1) * sizes
    costs[large] = 0
    ends = [stop for _, stop in spans_by_cost(costs, 4 * _BLOCK_KEYS)]
    cuts = np.unique([0, *ends, *large, *(large + 1)]).tolist()
    runs = [(start, stop) for start, stop in pairwise(cuts) if costs[start]]
    del edges, sizes, costs

    def rank_run(start: int, stop: int) -> Lists:
        return join_lists(_rank_run(walk, start, is_small[start:stop], cells, job))

    def blocks() -> Iterator[Lists]:
        for component in large.tolist():
            yield from job.workers.spread(*_component_work(walk, component, cells, job))
        yield from job.workers.spread(rank_run, runs)

    by_cell = join_lists(blocks(), job.workers.scratch)
    firsts, lasts = cell_starts[np.array([*zip(large, large + 1, strict=True), *runs], int).reshape(-1, 2).T]
    row_of_cell = np.full(len(cells.group) + 1, -1, np.int32)
    row_of_cell[ranges(firsts, lasts - firsts)[1]] = np.arange(len(cells.group), dtype=np.int32)
    return query_lists(row_of_cell[cells.of_query], by_cell, job.cut.top, job.workers)


def _rank_run(walk: Walk, first: int, is_small: Bools, cells: Cells, job: Job) -> Iterator[Lists]:
    """Consecutive components, on one core."""
    job, others = replace(job, workers=job.workers.alone()), np.flatnonzero(~is_small)
    for start, stop in pairwise((first + np.unique([0, *others, *(others + 1), len(is_small)])).tolist()):
        if is_small[start - first]:
            keys = empty_keys(int(np.ptp(cells.starts[walk.group_starts[[start, stop]]])), job.cut.top + 1)
            rank_small(walk, cells, start, stop, keys)
            yield lists_of(keys, job.cut)
        else:
            yield from job.workers.map(*_component_work(walk, start, cells, job))


def _component_work(
    walk: Walk, component: int, cells: Cells, job: Job
) -> tuple[Callable[[int, int], Lists], list[Span]]:
    """Solve a component. What is left is to rank its cells, in these blocks."""
    part, first, cut = walk.component(component), int(walk.group_starts[component]), job.cut
    starts, places = cells.starts[first : first + part.groups.step.height + 1], cut.top + 1
    offered, base = np.diff(cells.members.offsets[starts]) > 0, int(starts[0])
    if _suits_dense(part, np.diff(starts), offered):
        precise = part.groups.step.height + part.stops.step.height <= EXACT_NODES
        ranker = dense_ranker(part, cells, first, offered, precise, job.workers)
    else:
        if part.is_projected:
            require_sparse(len(offered), part.stops.step.height, len(part.groups.step.indices))
        ranker = sparse_ranker(part, cells, first, offered, job)

    def block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, places)
        ranker(base + start, keys)
        return lists_of(keys, cut)

    return block, spans(int(starts[-1]) - base, max(1, min(512, _BLOCK_KEYS // places)))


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
