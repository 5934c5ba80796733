"""The five methods. Each makes its walk and says what weighs a score before the cut."""

from dataclasses import replace

import numpy as np

from querykin.core.arrays import Csr, Lists
from querykin.measures.job import Job, QueryLinks
from querykin.measures.simrank.cells import LINK_EVIDENCE, entity_cells, group_cells
from querykin.measures.simrank.engine import rank
from querykin.measures.simrank.groups import group_queries
from querykin.measures.simrank.matrices import scaled
from querykin.measures.simrank.projection import projected_walk
from querykin.measures.simrank.walks import click_walk


def simrank(links: QueryLinks, job: Job) -> Lists:
    groups = group_queries(links.clicks, job.cut.by_tie_rank)
    return rank(click_walk(groups, job.decay), group_cells(groups, job.cut), job)


def w_simrank(links: QueryLinks, job: Job) -> Lists:
    groups = group_queries(links.clicks, job.cut.by_tie_rank)
    return rank(projected_walk(groups, job.decay, job.workers), group_cells(groups, job.cut), job)


def e_simrank(links: QueryLinks, job: Job) -> Lists:
    assert links.entities is not None
    groups = group_queries(links.clicks, job.cut.by_tie_rank)
    cells = entity_cells(groups, job.cut, links.entities)
    return rank(projected_walk(groups, job.decay, job.workers), cells, job)


def simrank_plus_plus(links: QueryLinks, job: Job) -> Lists:
    weights = links.clicks if links.rates is None else links.clicks._replace(values=links.rates)
    groups = group_queries(weights, job.cut.by_tie_rank)
    if links.rates is None:
        totals = np.where(groups.totals > 0, groups.totals, 1)
        weights, groups = (
            Csr.of(scaled(weights.scipy(), 1 / totals)),
            replace(groups, totals=groups.totals / totals),
        )
    cells = group_cells(groups, job.cut, rule=LINK_EVIDENCE)
    return rank(click_walk(groups, job.decay, weights), cells, job)


def walk(links: QueryLinks, job: Job) -> Lists:
    groups = group_queries(links.clicks, job.cut.by_tie_rank)
    # A group's visits fall to its members in proportion to their clicks.
    shares = groups.totals / np.append(groups.sum(groups.totals), 1)[groups.of_query]
    cells = group_cells(groups, job.cut, (1 - job.damping) * shares)
    return rank(replace(click_walk(groups, job.damping), paired=False), cells, job)
