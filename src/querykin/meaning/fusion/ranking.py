"""The lists of `fused`: each query's restatements, and the queries of the readings judged nearest."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Ids, Lists, Longs, offsets_of
from querykin.core.workers import Workers, per_thread, spans
from querykin.meaning.fusion.candidates import Index, Tray, gather
from querykin.meaning.fusion.judging import Desk, Judge, judge_pair
from querykin.meaning.fusion.kernels import kernel
from querykin.meaning.fusion.readings import Changes, kind_between, trust_between
from querykin.meaning.fusion.structures import ABBREVIATION, SPACING, SPELLING
from querykin.measures.job import Cut
from querykin.measures.selection import EMPTY, empty_keys, join_lists, key_of, lists_of

RESTATES_FROM = 0.6
"""A query that scores this much is no fresh suggestion, even if it is not called the same."""
_BLOCK_KEYS = 200_000


class Queries(NamedTuple):
    reading_of: Ids
    changes: Changes
    members: Csr
    """Readings by their offered queries, the busiest first."""
    presentable: Bools


class Block(NamedTuple):
    keys: Longs
    relations: Bytes

    @classmethod
    def empty(cls, rows: int, top: int) -> "Block":
        return cls(empty_keys(rows, top), np.zeros((rows, top), np.uint8))

    def lists(self, cut: Cut) -> Lists:
        return lists_of(self.keys, cut)._replace(relations=self.relations[self.keys != EMPTY])


def rank_queries(
    judge: Judge, index: Index, queries: Queries, sources: Ids, cut: Cut, workers: Workers
) -> tuple[Lists, Lists, Bools]:
    """The sources' lists; their suggestions, where those differ; and where they do."""
    scratch = per_thread(lambda: (Tray.of(index, 2 * cut.top + 20), Desk.empty()))

    def rank_block(start: int, stop: int) -> tuple[Lists, Lists, Bools]:
        best, fresh = Block.empty(stop - start, cut.top), Block.empty(stop - start, cut.top)
        _rank(judge, index, queries, cut.tie_rank, *scratch(), sources[start:stop], best, fresh)
        differs = (best.keys != fresh.keys).any(axis=1)
        fresh.keys[~differs] = EMPTY
        return best.lists(cut), fresh.lists(cut), differs

    blocks = workers.map(rank_block, spans(len(sources), _BLOCK_KEYS // cut.top))
    lists, suggestions = (join_lists([block[part] for block in blocks]) for part in (0, 1))
    return lists, suggestions, np.concatenate([np.zeros(0, np.bool_), *(block[2] for block in blocks)])


def members_of(reading_of: Ids, readings: int, cut: Cut) -> Csr:
    offered = cut.by_tie_rank[cut.offered[cut.by_tie_rank]]
    members = offered[np.argsort(reading_of[offered], kind="stable")]
    offsets = offsets_of(np.bincount(reading_of[offered], minlength=readings))
    return Csr(offsets, members, np.zeros(0, np.float32), len(reading_of))


@kernel
def _rank(
    judge: Judge,
    index: Index,
    queries: Queries,
    tie_rank: Ids,
    tray: Tray,
    desk: Desk,
    sources: Ids,
    best: Block,
    fresh: Block,
) -> None:
    members, changes, top = queries.members, queries.changes, best.keys.shape[1]
    for row in range(len(sources)):
        query = sources[row]
        reading = queries.reading_of[query]
        for candidate in range(-1, gather(index, judge.profiles, tray, reading)):
            target, score, relation = reading, 1.0, SPACING
            if candidate >= 0:
                target = tray.found[candidate]
                score, relation = judge_pair(judge, desk, reading, target, tray.found_dots[candidate])
                score = min(score, 0.96)
            first = members.indptr[target]
            for entry in range(first, min(members.indptr[target + 1], first + top + 1)):
                other = members.indices[entry]
                if other == query:
                    continue
                kind = relation
                if SPELLING <= relation <= ABBREVIATION:
                    kind = kind_between(changes, query, other, relation)
                key = key_of(score * trust_between(changes, query, other), tie_rank[other])
                _keep(best, row, key, kind)
                if queries.presentable[other] and relation < SPELLING and score < RESTATES_FROM:
                    _keep(fresh, row, key, kind)


@kernel
def _keep(block: Block, row: int, key: int, relation: int) -> None:
    place = block.keys.shape[1] - 1
    if key > block.keys[row, place]:
        while place > 0 and block.keys[row, place - 1] < key:
            block.keys[row, place] = block.keys[row, place - 1]
            block.relations[row, place] = block.relations[row, place - 1]
            place -= 1
        block.keys[row, place], block.relations[row, place] = key, relation
