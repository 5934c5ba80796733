"""Expand the scores of groups into lists of queries, applying evidence and the privacy floor.

A *cell* is a set of queries that get the same list, apart from themselves: a group or, for E-SimRank, those
of its members that name the same entities. Solvers rank cells, with one place to spare for the query itself.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Doubles, Ids, Longs, offsets_of
from querykin.core.jit import helper, kernel, prefetch
from querykin.measures.job import Job, TopKSpec
from querykin.measures.simrank import evidence
from querykin.measures.simrank.collapse import Groups, match_rows
from querykin.measures.simrank.csr_ops import rows_only, unsorted, zeros
from querykin.measures.topk import (
    RaggedTopK,
    empty_ragged,
    keep_best,
    keep_best_ragged,
    key_of,
    lower_bound,
    score_of,
    tie_rank_of,
)

NO_EVIDENCE, LINK_EVIDENCE, ENTITY_EVIDENCE = range(3)

_link_evidence = helper(evidence.link_evidence)
_entity_evidence = helper(evidence.entity_evidence)


class Cells(NamedTuple):
    """The partition of the queries into cells."""

    of_query: Ids
    """Each query's cell, or -1."""
    group: Ids
    """Each cell's group, ascending."""
    starts: Longs
    """Where each group's cells start."""
    members: RaggedTopK
    """Each cell's best top + 1 offered queries, as keys whose score is a factor on the cell's score."""
    rule: int
    """The kind of evidence that multiplies a score."""
    labels: Csr
    """Cells by the resources or entities that the rule counts."""


def group_cells(
    groups: Groups, cut: TopKSpec, factors: Doubles | None = None, rule: int = NO_EVIDENCE
) -> Cells:
    """One cell for each group. `factors` scales each query's score as a target."""
    ids = np.arange(groups.shares.shape[0] + 1)
    members = _members(groups.of_query, len(ids) - 1, cut, factors)
    return Cells(
        groups.of_query,
        ids[:-1].astype(np.int32),
        ids,
        members,
        rule,
        Csr.of(groups.shares if rule else groups.shares[:0]),
    )


def entity_cells(groups: Groups, entities: Csr, job: Job) -> Cells:
    """One cell for each group and set of entities, given a matrix of queries by entities."""
    count, linked = groups.shares.shape[0], groups.of_query >= 0
    in_group = Csr(
        offsets_of(linked.view(np.uint8)), groups.of_query[linked], np.ones(linked.sum(), np.float32), count
    )
    named = entities._replace(values=np.ones_like(entities.values)).scipy()
    signatures = unsorted(sp.hstack([in_group.scipy(), named], format="csr"))
    is_group = np.arange(signatures.width) < count
    numbers, firsts = match_rows(signatures, np.ones(signatures.height), is_group, job)
    order = np.sort(groups.of_query[firsts].astype(np.int64) << 32 | np.arange(len(firsts))) & 0xFFFFFFFF
    place = np.full(len(firsts) + 1, -1, np.int32)
    place[order] = np.arange(len(firsts))
    of_query, group = place[numbers], groups.of_query[firsts[order]]
    starts, members = (
        offsets_of(np.bincount(group, minlength=count)),
        _members(of_query, len(group), job.cut, None),
    )
    return Cells(of_query, group, starts, members, ENTITY_EVIDENCE, Csr.of(named[firsts[order]]))


def offered_by_label(cells: Cells, start: int, stop: int) -> Csr:
    """Each entity's offered cells, from `start` to `stop`. A last row has the cells without entities."""
    labels = cells.labels.scipy()[start:stop] if cells.rule else zeros(stop - start, 0)
    labels = sp.hstack([labels, sp.csr_array(np.diff(labels.indptr)[:, None] == 0)], format="csr")
    lists = Csr.of(rows_only(labels, np.diff(cells.members.offsets[start : stop + 1]) > 0).T)
    return lists._replace(indices=lists.indices + int(start))


def _members(of_query: Ids, count: int, cut: TopKSpec, factors: Doubles | None) -> RaggedTopK:
    offered = np.flatnonzero(cut.offered & (of_query >= 0))
    cells = of_query[offered]
    members = empty_ragged(np.bincount(cells, minlength=count), cut.top + 1)
    _fill_members(
        members, cells, np.ones(len(cells)) if factors is None else factors[offered], cut.tie_rank[offered]
    )
    return members


@kernel
def _fill_members(members: RaggedTopK, cells: Ids, factors: Doubles, tie_ranks: Ids) -> None:
    for at in range(len(cells)):
        prefetch(members.offsets, cells[min(at + 32, len(cells) - 1)])
        prefetch(members.keys, members.offsets[cells[min(at + 16, len(cells) - 1)]])
        keep_best_ragged(members, cells[at], key_of(factors[at], tie_ranks[at]))


@helper
def evidence_for(cells: Cells, source: int, target: int) -> float:
    """The factor on the score of two cells, from the labels that they share."""
    if cells.rule == NO_EVIDENCE:
        return 1.0
    indptr, labels = cells.labels.indptr, cells.labels.indices
    mine, theirs = indptr[source + 1] - indptr[source], indptr[target + 1] - indptr[target]
    few, many = (source, target) if mine < theirs else (target, source)
    shared, low, end = 0, indptr[many], indptr[many + 1]
    for at in range(indptr[few], indptr[few + 1]):
        low = lower_bound(labels, low, end, labels[at])  # a head query can have thousands of resources
        shared += low < end and labels[low] == labels[at]
    if cells.rule == LINK_EVIDENCE:
        return _link_evidence(shared)
    return _entity_evidence(shared, max(mine, theirs))


@helper
def threshold_of(keys: Longs, row: int) -> float:
    """The score that a target needs to enter `keys[row]`. It is a little low, as keys are rounded."""
    return max(score_of(keys[row, keys.shape[1] - 1]) * 0.999999, 1e-30)


@helper
def offer(cells: Cells, keys: Longs, row: int, target: int, score: float) -> None:
    """Offer the members of the cell `target` to the list `keys[row]`, at a score that includes evidence."""
    for at in range(cells.members.offsets[target], cells.members.offsets[target + 1]):
        member = cells.members.keys[at]
        if score < 1e-30 or not keep_best(keys, row, key_of(score * score_of(member), tie_rank_of(member))):
            break


@helper
def offer_group(cells: Cells, keys: Longs, row: int, source: int, group: int, score: float) -> None:
    """Offer each cell of `group` to the list of the cell `source`, at `score` times its evidence."""
    if score >= threshold_of(keys, row):
        for target in range(cells.starts[group], cells.starts[group + 1]):
            if cells.members.offsets[target] < cells.members.offsets[target + 1]:
                offer(cells, keys, row, target, score * evidence_for(cells, source, target))
