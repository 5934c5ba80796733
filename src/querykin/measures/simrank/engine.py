"""Sending each component to the solver that suits its size."""

from collections.abc import Callable

import numpy as np

from querykin.core.arrays import Lists, Longs
from querykin.core.workers import spans, spans_by_cost
from querykin.measures.job import Job
from querykin.measures.selection import empty_keys, join_lists, lists_of
from querykin.measures.simrank.cells import Cells, query_lists
from querykin.measures.simrank.dense import dense_ranker
from querykin.measures.simrank.small import rank_small
from querykin.measures.simrank.walks import Walk

SMALL_COST = 100_000
"""The most multiplications a round, and pairs of cells, that the loop over small components takes on."""
EXACT_NODES = 2_000
"""A component with up to this many queries and stops is always solved exactly, in float64."""
DENSE_SIDE = 8_000
"""A larger one is solved exactly if its smaller side is no longer than this."""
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
    runs = [(start, stop) for start, stop in zip(cuts, cuts[1:]) if costs[start] <= SMALL_COST]
    parts = job.workers.map(small_block, runs)
    for component in large.tolist():
        ranker = _ranker(walk, component, cells, job)

        def block(start: int, stop: int) -> tuple[int, Lists]:
            keys = empty_keys(stop - start, places)
            ranker(int(cell_starts[component]) + start, keys)
            return component, lists_of(keys, job.cut)

        parts += job.workers.map(block, spans(int(sizes[component]), min(1024, _BLOCK_KEYS // places)))
    return [lists for _, lists in sorted(parts, key=lambda part: part[0])]


def _ranker(walk: Walk, component: int, cells: Cells, job: Job) -> Callable[[int, Longs], None]:
    part, first = walk.component(component), int(walk.group_starts[component])
    groups, stops = part.groups.step.height, part.stops.step.height
    if min(groups, stops) <= DENSE_SIDE:
        return dense_ranker(part, cells, first, groups + stops <= EXACT_NODES, job.workers)
    from querykin.measures.simrank.search import sparse_ranker

    return sparse_ranker(part, cells, first, job)
