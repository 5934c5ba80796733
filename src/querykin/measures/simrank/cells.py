"""From the scores of groups to the lists of queries.

A *cell* is a set of queries that get the same list but for themselves: a group, or those of its members that
name the same entities. Cells are ranked, each with one place to spare.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Lists, Longs, offsets_of
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.spill import disk_backed_array
from querykin.core.workers import Workers, spans
from querykin.measures.job import Job, TopKSpec
from querykin.measures.simrank import evidence
from querykin.measures.simrank.groups import Groups
from querykin.measures.simrank.matching import match_rows
from querykin.measures.simrank.matrices import unsorted
from querykin.measures.simrank.shelves import Shelves, empty_shelves, shelve
from querykin.measures.topk import keep_best, key_of, score_of, tie_rank_of

NO_EVIDENCE, LINK_EVIDENCE, ENTITY_EVIDENCE = range(3)

_link_evidence = helper(evidence.link_evidence)
_entity_evidence = helper(evidence.entity_evidence)
_BLOCK = 500_000


class Cells(NamedTuple):
    of_query: Ids
    group: Ids
    """Each cell's group, ascending."""
    starts: Longs
    """Where each group's cells start."""
    members: Shelves
    """Each cell's best offered queries: keys of a factor on the cell's score, and a place among ties."""
    rule: int
    labels: Csr
    """Cells by the resources or entities that the rule counts."""


def group_cells(
    groups: Groups, cut: TopKSpec, factors: Doubles | None = None, rule: int = NO_EVIDENCE
) -> Cells:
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
    count, linked = groups.shares.shape[0], groups.of_query >= 0
    in_group = Csr(
        offsets_of(linked.view(np.uint8)), groups.of_query[linked], np.ones(linked.sum(), np.float32), count
    )
    named = entities._replace(values=np.ones_like(entities.values)).scipy()
    traits = unsorted(sp.hstack([in_group.scipy(), named], format="csr"))
    is_group = np.arange(traits.width) < count
    numbers, firsts = match_rows(traits, np.ones(traits.height), is_group, job)
    order = np.sort(groups.of_query[firsts].astype(np.int64) << 32 | np.arange(len(firsts))) & 0xFFFFFFFF
    place = np.full(len(firsts) + 1, -1, np.int32)
    place[order] = np.arange(len(firsts))
    of_query, group = place[numbers], groups.of_query[firsts[order]]
    starts, members = (
        offsets_of(np.bincount(group, minlength=count)),
        _members(of_query, len(group), job.cut, None),
    )
    return Cells(of_query, group, starts, members, ENTITY_EVIDENCE, Csr.of(named[firsts[order]]))


def _members(of_query: Ids, count: int, cut: TopKSpec, factors: Doubles | None) -> Shelves:
    offered = np.flatnonzero(cut.offered & (of_query >= 0))
    cells = of_query[offered]
    members = empty_shelves(np.bincount(cells, minlength=count), cut.top + 1)
    _seat(members, cells, np.ones(len(cells)) if factors is None else factors[offered], cut.tie_rank[offered])
    return members


@kernel
def _seat(members: Shelves, cells: Ids, factors: Doubles, tie_ranks: Ids) -> None:
    for at in range(len(cells)):
        prefetch(members.offsets, cells[min(at + 32, len(cells) - 1)])
        prefetch(members.keys, members.offsets[cells[min(at + 16, len(cells) - 1)]])
        shelve(members, cells[at], key_of(factors[at], tie_ranks[at]))


@helper
def first_from(ascending: Ids, low: int, high: int, wanted: int) -> int:
    """The first place from `low` to `high` that holds no less than `wanted`."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < wanted else (low, middle)
    return low


@helper
def evidence_for(cells: Cells, source: int, target: int) -> float:
    if cells.rule == NO_EVIDENCE:
        return 1.0
    indptr, labels = cells.labels.indptr, cells.labels.indices
    mine, theirs = indptr[source + 1] - indptr[source], indptr[target + 1] - indptr[target]
    few, many = (source, target) if mine < theirs else (target, source)
    shared, low, end = 0, indptr[many], indptr[many + 1]
    for at in range(indptr[few], indptr[few + 1]):
        low = first_from(labels, low, end, labels[at])  # a head query can have thousands of resources
        shared += low < end and labels[low] == labels[at]
    if cells.rule == LINK_EVIDENCE:
        return _link_evidence(shared)
    return _entity_evidence(shared, max(mine, theirs))


@helper
def bar_of(keys: Longs, row: int) -> float:
    """What a score must reach to be worth offering; a little low, as keys are rounded."""
    return max(score_of(keys[row, keys.shape[1] - 1]) * 0.999999, 1e-30)


@helper
def offer(cells: Cells, keys: Longs, row: int, target: int, score: float) -> None:
    """Put a cell's members forward for the list in `keys[row]`."""
    for at in range(cells.members.offsets[target], cells.members.offsets[target + 1]):
        member = cells.members.keys[at]
        if score < 1e-30 or not keep_best(keys, row, key_of(score * score_of(member), tie_rank_of(member))):
            break


@helper
def offer_group(cells: Cells, keys: Longs, row: int, source: int, group: int, score: float) -> None:
    if score >= bar_of(keys, row):
        for target in range(cells.starts[group], cells.starts[group + 1]):
            if cells.members.offsets[target] < cells.members.offsets[target + 1]:
                offer(cells, keys, row, target, score * evidence_for(cells, source, target))


def query_lists(of_query: Ids, by_cell: Lists, top: int, workers: Workers) -> Lists:
    """Each query gets the list of its cell, a row of `by_cell` or -1, without itself."""
    blocks, lengths = spans(len(of_query), _BLOCK), np.zeros(len(of_query), np.int64)

    def copy(lists: Lists) -> None:
        arrays = (of_query, *by_cell[:3], top, lengths, *lists[:3])
        workers.map(lambda start, stop: _copy_lists(start, stop, *arrays), blocks)

    copy(Lists(np.zeros(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)))
    offsets = offsets_of(lengths)
    lists = Lists(
        offsets, *(disk_backed_array(offsets[-1], kind, workers.scratch) for kind in (np.int32, np.float32))
    )
    copy(lists)
    return lists


@kernel
def _copy_lists(
    start: int,
    stop: int,
    of_query: Ids,
    cell_offsets: Longs,
    cell_targets: Ids,
    cell_scores: Floats,
    top: int,
    lengths: Longs,
    offsets: Longs,
    targets: Ids,
    scores: Floats,
) -> None:
    """Without `offsets`, only measure the lists."""
    for query in range(start, stop):
        prefetch(cell_offsets, of_query[min(query + 32, stop - 1)])
        soon = cell_offsets[max(of_query[min(query + 16, stop - 1)], 0)]
        prefetch(cell_targets, soon)
        prefetch(cell_scores, soon)
        cell, length = of_query[query], 0
        if cell < 0:
            continue
        for at in range(cell_offsets[cell], cell_offsets[cell + 1]):
            if cell_targets[at] != query and length < top:
                if len(offsets):
                    targets[offsets[query] + length] = cell_targets[at]
                    scores[offsets[query] + length] = cell_scores[at]
                length += 1
        lengths[query] = length
