"""The lists of `fused`: each query's restatements, and the queries of the readings judged nearest."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Ids, Lists, Longs, offsets_of
from querykin.core.jit import helper, kernel
from querykin.core.room import Spool
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.meaning.fusion.candidates import Candidates, Index, Tray, gather
from querykin.meaning.fusion.judging import Judge, examine
from querykin.meaning.fusion.readings import Changes, kind_between, trust_between
from querykin.meaning.fusion.structures import ABBREVIATION, SPACING, SPELLING, widened
from querykin.measures.job import Cut
from querykin.measures.selection import EMPTY, ListSpool, empty_keys, key_of, lists_of

RESTATES_FROM = 0.6
"""A query that scores this much is no fresh suggestion, even if it is not called the same."""
_JUDGED = 0.97
"""No judgement is as sure as one reading."""
_BLOCK_PAIRS = 60_000
_COSTS = np.array([0.3, 1, 4], np.float32)
"""By effort."""


class Queries(NamedTuple):
    reading_of: Ids
    changes: Changes
    members: Csr
    """Readings by their offered queries, the busiest first."""
    presentable: Bools
    efforts: Bytes
    """By reading."""


class Block(NamedTuple):
    keys: Longs
    relations: Bytes

    @classmethod
    def empty(cls, rows: int, top: int) -> "Block":
        return cls(empty_keys(rows, top), np.zeros((rows, top), np.uint8))

    def lists(self, cut: Cut) -> Lists:
        return lists_of(self.keys, cut)._replace(relations=self.relations[self.keys != EMPTY])


class Ranker(NamedTuple):
    judge: Judge
    neighbors: Index
    weights: Doubles
    cut: Cut
    workers: Workers

    def rank(self, queries: Queries, sources: Longs) -> tuple[Lists, Lists, Bools]:
        """The sources' lists; their suggestions, where those differ; and where they do."""
        judge, neighbors, weights, cut, workers = self
        tray = per_thread(lambda: Tray.of(neighbors, cut.top))

        def rank_block(start: int, stop: int) -> tuple[Lists, Lists, Bools]:
            readings = queries.reading_of[sources[start:stop]].astype(np.int64)
            found = gather(neighbors, judge.profiles, tray(), readings, queries.efforts[readings])
            scores, relations = examine(judge, found).verdicts(weights)
            best, fresh = Block.empty(stop - start, cut.top), Block.empty(stop - start, cut.top)
            _select(queries, cut.tie_rank, sources[start:stop], found, scores, relations, best, fresh)
            differs = (best.keys != fresh.keys).any(axis=1)
            fresh.keys[~differs] = EMPTY
            return best.lists(cut), fresh.lists(cut), differs

        blocks = spans_by_cost(_COSTS[queries.efforts[queries.reading_of[sources]]], _BLOCK_PAIRS / cut.top)
        lists, suggestions = ListSpool(workers.scratch), ListSpool(workers.scratch)
        replaced = Spool(np.bool_, workers.scratch)
        for best, fresh, differs in workers.spread(rank_block, blocks):
            lists.extend(best)
            suggestions.extend(fresh)
            replaced.extend(differs)
        return lists.finish(), suggestions.finish(), replaced.finish()


def members_of(reading_of: Ids, readings: int, cut: Cut) -> Csr:
    offered = cut.by_tie_rank[cut.offered[cut.by_tie_rank]]
    members = offered[np.argsort(reading_of[offered], kind="stable")]
    offsets = offsets_of(np.bincount(reading_of[offered], minlength=readings))
    return Csr(offsets, members, np.zeros(0, np.float32), len(reading_of))


@kernel
def _select(
    queries: Queries,
    tie_rank: Ids,
    sources: Longs,
    found: Candidates,
    scores: Doubles,
    relations: Bytes,
    best: Block,
    fresh: Block,
) -> None:
    members, changes, top = queries.members, queries.changes, best.keys.shape[1]
    for row in range(len(sources)):
        query = sources[row]
        # The query's own reading comes before its first pair.
        for pair in range(found.offsets[row] - 1, found.offsets[row + 1]):
            target, score, relation = widened(queries.reading_of[query]), 1.0, widened(SPACING)
            if pair >= found.offsets[row]:
                target, score, relation = (
                    found.sides[pair, 1],
                    _JUDGED * scores[pair],
                    widened(relations[pair]),
                )
            first = members.indptr[target]
            for entry in range(first, min(members.indptr[target + 1], first + top + 1)):
                other = widened(members.indices[entry])
                if other == query:
                    continue
                kind = relation
                if SPELLING <= relation <= ABBREVIATION:
                    kind = kind_between(changes, query, other, relation)
                key = key_of(score * trust_between(changes, query, other), widened(tie_rank[other]))
                _keep(best, row, key, kind)
                if queries.presentable[other] and relation < SPELLING and score < RESTATES_FROM:
                    _keep(fresh, row, key, kind)


@helper
def _keep(block: Block, row: int, key: int, relation: int) -> None:
    place = block.keys.shape[1] - 1
    if key > block.keys[row, place]:
        while place > 0 and block.keys[row, place - 1] < key:
            block.keys[row, place] = block.keys[row, place - 1]
            block.relations[row, place] = block.relations[row, place - 1]
            place -= 1
        block.keys[row, place], block.relations[row, place] = key, relation
