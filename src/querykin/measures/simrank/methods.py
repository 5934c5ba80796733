"""The five methods. Each makes its walk and says what weighs a score before the cut."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from querykin.core.arrays import Csr, Lists
from querykin.measures.job import Job, QueryLinks
from querykin.measures.simrank.cells import LINK_EVIDENCE, Cells, entity_cells, group_cells
from querykin.measures.simrank.engine import rank
from querykin.measures.simrank.groups import Groups, group_queries
from querykin.measures.simrank.matrices import scaled, together
from querykin.measures.simrank.projection import projected_walk
from querykin.measures.simrank.walks import Walk, click_walk


def _rank(
    groups: Groups, walk_of: Callable[[Groups], Walk], cells_of: Callable[[Groups], Cells], job: Job
) -> Lists:
    walk, cells = together(job.workers, partial(walk_of, groups), partial(cells_of, groups))
    del groups
    return rank(walk, cells, job)


def simrank(links: QueryLinks, job: Job) -> Lists:
    walk_of, cells_of = partial(click_walk, decay=job.decay), partial(group_cells, cut=job.cut)
    return _rank(group_queries(links.clicks, job), walk_of, cells_of, job)


def w_simrank(links: QueryLinks, job: Job) -> Lists:
    walk_of, cells_of = partial(projected_walk, job=job), partial(group_cells, cut=job.cut)
    return _rank(group_queries(links.clicks, job), walk_of, cells_of, job)


def e_simrank(links: QueryLinks, job: Job) -> Lists:
    assert links.entities is not None
    cells_of = partial(entity_cells, entities=links.entities, job=job)
    return _rank(group_queries(links.clicks, job), partial(projected_walk, job=job), cells_of, job)


def simrank_plus_plus(links: QueryLinks, job: Job) -> Lists:
    weights = links.clicks if links.rates is None else links.clicks._replace(values=links.rates)

    def walk_of(groups: Groups) -> Walk:
        if links.rates is not None:
            return click_walk(groups, job.decay, weights)
        totals = np.where(groups.totals > 0, groups.totals, 1)
        shares = Csr.of(scaled(weights.scipy(), 1 / totals))
        return click_walk(replace(groups, totals=groups.totals / totals), job.decay, shares)

    return _rank(
        group_queries(weights, job), walk_of, partial(group_cells, cut=job.cut, rule=LINK_EVIDENCE), job
    )


def walk(links: QueryLinks, job: Job) -> Lists:
    def walk_of(groups: Groups) -> Walk:
        return replace(click_walk(groups, job.damping), paired=False)

    def cells_of(groups: Groups) -> Cells:
        # A group's visits fall to its members in proportion to their clicks.
        shares = groups.totals / np.append(groups.sum(groups.totals), 1)[groups.of_query]
        return group_cells(groups, job.cut, (1 - job.damping) * shares)

    return _rank(group_queries(links.clicks, job), walk_of, cells_of, job)
