"""The entry points of the five methods, and the choice of a solver for each connected component."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from querykin.core.arrays import Bools, Csr, Lists, Longs, ranges
from querykin.core.workers import Span, spans, spans_by_cost
from querykin.measures.job import Job, QueryLinks
from querykin.measures.simrank.approx.search import approximate_ranker
from querykin.measures.simrank.collapse import Groups, Part, group_queries
from querykin.measures.simrank.csr_ops import scaled
from querykin.measures.simrank.diffuse.search import diffuse_ranker, suits_diffuse
from querykin.measures.simrank.exact import exact_ranker, rank_small_components
from querykin.measures.simrank.expand import LINK_EVIDENCE, Cells, entity_cells, group_cells
from querykin.measures.simrank.transitions import DENSE_SIDE, ClickWalks, QueryWalks, Walk
from querykin.measures.topk import empty_keys, expand_lists, join_lists, lists_of

SMALL_COST = 100_000
"""A component is small if its multiplications a round and its pairs of cells come to no more than this."""
SMALL_QUERY_GRAPH = 64
"""In Liu's graph it must also have no more groups than this, as W is then listed entry by entry."""
EXACT_NODES = 2_000
"""A component of up to this many nodes is always solved exactly, in float64."""
DENSE_PAIRS = 5e9
"""A larger one within `DENSE_SIDE` is solved exactly unless more pairs of cells share a neighbour."""
_DENSE_DEGREE = 8
"""With fewer edges a node, the approximate solver does well, and takes over at a quarter of `DENSE_SIDE`."""
_LARGE_SHARE, _LARGE_EDGES = 1 / 8, 1_000_000
"""All cores work on a component with more edges than this, or than that share of those outside small ones."""
_EDGE_COST = 2_000
_BLOCK_KEYS = 2**19
_BLOCK_ROWS, _LEAST_BLOCKS = (512, 8192), 512


def simrank(links: QueryLinks, job: Job) -> Lists:
    """Bipartite SimRank of queries and resources, with steps in proportion to clicks."""
    walks_of, cells_of = partial(ClickWalks, decay=job.decay), partial(group_cells, cut=job.cut)
    return _rank(group_queries(links.clicks, job), walks_of, cells_of, job)


def w_simrank(links: QueryLinks, job: Job) -> Lists:
    """Liu's W-SimRank: SimRank on the graph of queries that share resources."""
    walks_of, cells_of = partial(QueryWalks, decay=job.decay), partial(group_cells, cut=job.cut)
    return _rank(group_queries(links.clicks, job), walks_of, cells_of, job)


def e_simrank(links: QueryLinks, job: Job) -> Lists:
    """Liu's E-SimRank: W-SimRank times the evidence of the entities that two queries name."""
    assert links.entities is not None
    cells_of = partial(entity_cells, entities=links.entities, job=job)
    return _rank(group_queries(links.clicks, job), partial(QueryWalks, decay=job.decay), cells_of, job)


def simrank_plus_plus(links: QueryLinks, job: Job) -> Lists:
    """SimRank++: SimRank on click rates damped by their spread, times the evidence of shared resources."""
    weights = links.clicks if links.rates is None else links.clicks._replace(values=links.rates)

    def walks_of(groups: Groups) -> ClickWalks:
        if links.rates is not None:
            return ClickWalks(groups, job.decay, weights)
        totals = np.where(groups.totals > 0, groups.totals, 1)
        shares = Csr.of(scaled(weights.scipy(), 1 / totals))
        return ClickWalks(replace(groups, totals=groups.totals / totals), job.decay, shares)

    return _rank(
        group_queries(weights, job), walks_of, partial(group_cells, cut=job.cut, rule=LINK_EVIDENCE), job
    )


def walk(links: QueryLinks, job: Job) -> Lists:
    """Random walk with restart: the share of time that a walker from the source spends at the target."""

    def walks_of(groups: Groups) -> ClickWalks:
        return ClickWalks(groups, job.damping, paired=False)

    def cells_of(groups: Groups) -> Cells:
        # A group's visits fall to its members in proportion to their clicks.
        shares = groups.totals / np.append(groups.sum(groups.totals), 1)[groups.of_query]
        return group_cells(groups, job.cut, (1 - job.damping) * shares)

    return _rank(group_queries(links.clicks, job), walks_of, cells_of, job)


@dataclass(frozen=True)
class _Problem:
    """All that is needed to rank any component."""

    groups: Groups
    walks: ClickWalks | QueryWalks
    cells: Cells


def _rank(
    groups: Groups,
    walks_of: Callable[[Groups], ClickWalks | QueryWalks],
    cells_of: Callable[[Groups], Cells],
    job: Job,
) -> Lists:
    """Every query's list. The few largest components are ranked in turn, and then the rest side by side."""
    built: list[Any] = job.workers.side_by_side(partial(walks_of, groups), partial(cells_of, groups))
    walks, cells = built
    groups = replace(groups, of_query=groups.of_query[:0], totals=groups.totals[:0])  # no solver reads these
    problem, cell_starts = _Problem(groups, walks, cells), cells.starts[groups.group_starts]
    edges = np.diff(groups.shares.indptr[groups.group_starts]).astype(np.int64)
    heights, sizes = np.diff(groups.group_starts), np.diff(cell_starts)
    costs = edges * (heights + np.diff(groups.intermediate_starts)) + sizes * sizes
    is_small = costs <= SMALL_COST
    if isinstance(walks, QueryWalks):
        is_small &= heights <= SMALL_QUERY_GRAPH
    large = np.flatnonzero(~is_small & (edges > min(_LARGE_SHARE * edges[~is_small].sum(), _LARGE_EDGES)))
    costs = np.where(is_small, costs, _EDGE_COST * edges) + 4 * (job.cut.top + 1) * sizes
    costs[large] = 0
    ends = [stop for _, stop in spans_by_cost(costs, 4 * _BLOCK_KEYS)]
    cuts = np.unique([0, *ends, *large, *(large + 1)]).tolist()
    runs = [(start, stop) for start, stop in pairwise(cuts) if costs[start]]
    del edges, heights, sizes, costs

    def rank_run(start: int, stop: int) -> Lists:
        return join_lists(_rank_run(problem, start, is_small[start:stop], job))

    def blocks() -> Iterator[Lists]:
        for component in large.tolist():
            yield from job.workers.spread(*_component_work(problem, component, job))
        yield from job.workers.spread(rank_run, runs)

    by_cell = join_lists(blocks(), job.workers.scratch)
    firsts, lasts = cell_starts[np.array([*zip(large, large + 1, strict=True), *runs], int).reshape(-1, 2).T]
    row_of_cell = np.full(len(cells.group) + 1, -1, np.int32)
    row_of_cell[ranges(firsts, lasts - firsts)[1]] = np.arange(len(cells.group), dtype=np.int32)
    return expand_lists(row_of_cell[cells.of_query], by_cell, job.cut.top, job.workers)


def _rank_run(problem: _Problem, first: int, is_small: Bools, job: Job) -> Iterator[Lists]:
    """Yield the lists of the cells of consecutive components, from number `first` on, using one core."""
    job, others = replace(job, workers=job.workers.alone()), np.flatnonzero(~is_small)
    walks, cells = problem.walks, problem.cells
    for start, stop in pairwise((first + np.unique([0, *others, *(others + 1), len(is_small)])).tolist()):
        if is_small[start - first]:
            part = problem.groups.part(start, stop)
            keys = empty_keys(
                cells.starts[part.groups.stop] - cells.starts[part.groups.start], job.cut.top + 1
            )
            rank_small_components(walks.of(part, job.workers, small=True), part, cells, keys)
            yield lists_of(keys, job.cut)
        else:
            yield from job.workers.map(*_component_work(problem, start, job))


def _component_work(
    problem: _Problem, component: int, job: Job
) -> tuple[Callable[[int, int], Lists], list[Span]]:
    """Solve one component. Returns a function that ranks a block of its cells, and the blocks."""
    part, cut, places = problem.groups.part(component, component + 1), job.cut, job.cut.top + 1
    ranker = _ranker(problem, part, job)
    base, end = problem.cells.starts[[part.groups.start, part.groups.stop]].tolist()

    def block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, places)
        ranker(base + start, keys)
        return lists_of(keys, cut)

    rows = np.clip((end - base) // _LEAST_BLOCKS, *_BLOCK_ROWS)
    return block, spans(end - base, max(1, min(rows, _BLOCK_KEYS // places)))


def _ranker(problem: _Problem, part: Part, job: Job) -> Callable[[int, Longs], None]:
    """Choose and run the solver for one component. Returns a function `(start, keys)` that fills keys."""
    walks, cells, first = problem.walks, problem.cells, part.groups.start
    if isinstance(walks, QueryWalks) and part.shares.shape[0] > DENSE_SIDE and suits_diffuse(part):
        return diffuse_ranker(part, walks.members[part.groups], cells, job)
    walk, starts = walks.of(part, job.workers), cells.starts[first : part.groups.stop + 1]
    offered = np.diff(cells.members.offsets[starts]) > 0
    if not _suits_dense(walk, np.diff(starts), offered):
        return approximate_ranker(walk, cells, first, offered, job)
    precise = len(offered) + walk.intermediates.step.height <= EXACT_NODES
    return exact_ranker(walk, cells, first, offered, precise, job.workers)


def _suits_dense(walk: Walk, sizes: Longs, offered: Bools) -> bool:
    """Whether the dense exact solver can afford a component whose groups have `sizes` cells each.

    It keeps all scores of the shorter side, and looks at all pairs of cells that share an intermediate node.
    """
    if sizes.sum() <= EXACT_NODES:
        return True
    side = min(walk.groups.step.height, walk.intermediates.step.height)
    if side > (DENSE_SIDE if len(walk.groups.step.indices) >= _DENSE_DEGREE * side else DENSE_SIDE // 4):
        return False
    links = walk.intermediates.step.scipy() != 0
    return bool(
        min((links @ sizes.astype(float)) @ (links @ (sizes * offered)), sizes.sum() * (sizes @ offered))
        <= DENSE_PAIRS
    )
