"""`fused`: queries ranked on their clicks, their words and what people retype."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Ids, Lists, Longs, offsets_of
from querykin.core.jit import helper, kernel
from querykin.core.spill import Spool
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.lexicon.boundaries import END, dangling
from querykin.lexicon.canonical import Changes, kind_between, trust_between
from querykin.lexicon.click_similarity import Profiles
from querykin.lexicon.corpus import links
from querykin.lexicon.learn import Learning
from querykin.lexicon.respelling import ESTABLISHED_USERS
from querykin.lexicon.structures import ABBREVIATION, SPACING, SPELLING, Suggestions, widened
from querykin.measures.job import TopKSpec
from querykin.measures.topk import EMPTY, ListSpool, empty_keys, key_of, lists_of
from querykin.ranking.alignment import WordFacts
from querykin.ranking.candidates import BRISK, HASTY, THOROUGH, Candidates, Index, Tray, gather
from querykin.ranking.features import SIGNALS, Judge, examine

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

    def lists(self, cut: TopKSpec) -> Lists:
        return lists_of(self.keys, cut)._replace(relations=self.relations[self.keys != EMPTY])


class Ranker(NamedTuple):
    judge: Judge
    neighbors: Index
    weights: Doubles
    cut: TopKSpec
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


def members_of(reading_of: Ids, readings: int, cut: TopKSpec) -> Csr:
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


WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_THOROUGH_READINGS = 50_000
_UNSEEN_CLICKS = 2
_LEAST_HOME = 0.1


def shipped_weights() -> Doubles:
    weights = json.loads(WEIGHTS_FILE.read_bytes())
    return np.array([weights[signal] for signal in SIGNALS], np.float64)


def fused(
    learning: Learning, cut: TopKSpec, workers: Workers, weights: Doubles | None = None
) -> tuple[Lists, Suggestions]:
    judge = judge_of(learning)
    members = members_of(learning.reading_of, len(learning.readings), cut)
    index = index_of(learning, judge, members.degrees() > 0)
    ranker = Ranker(judge, index, shipped_weights() if weights is None else weights, cut, workers)
    efforts = np.where(members.degrees() > 0, np.uint8(BRISK), np.uint8(HASTY))
    queries = Queries(
        learning.reading_of, learning.changes, members, np.zeros(len(cut.offered), np.bool_), efforts
    )

    # Of queries that say the same only the busiest is shown, so those are ranked first.
    heads = np.sort(members.indices[members.indptr[index.seated]]).astype(np.int64)
    heads = heads[~learning.changes.misspelt[heads] & ~_half_typed(learning)[learning.reading_of[heads]]]
    nearest, _, _ = ranker.rank(queries, heads)
    sources = heads[nearest.sources()]
    restated = (nearest.relations >= SPELLING) | (nearest.scores >= RESTATES_FROM)
    queries.presentable[heads] = True
    outdone = restated & queries.presentable[nearest.targets]
    queries.presentable[sources[outdone & (cut.tie_rank[nearest.targets] < cut.tie_rank[sources])]] = False
    del nearest, sources, restated, outdone

    efforts[
        learning.busiest[np.argsort(-judge.users[learning.busiest], kind="stable")[:_THOROUGH_READINGS]]
    ] = THOROUGH
    lists, suggested, replaced = ranker.rank(queries, np.arange(len(cut.offered)))
    return lists, Suggestions(queries.presentable, replaced, suggested)


def judge_of(learning: Learning) -> Judge:
    readings, synonyms, size = learning.readings, learning.synonyms, len(learning.alphabet.values)
    uses = np.bincount(readings.words.ids, minlength=size)
    sides = np.stack([synonyms.one, synonyms.other], axis=1).reshape(-1, synonyms.one.shape[1])
    doubts = np.repeat(-np.log(synonyms.confidence), 2)
    facts = WordFacts(
        learning.alphabet,
        -np.log(learning.droppings.harmless).astype(np.float32),
        np.log1p(len(readings) / (uses + 1)).astype(np.float32),
        learning.droppings.filler,
        _established(learning),
        _homes(learning),
        links(sides[:, 0], np.arange(len(sides)), (size, len(sides)), doubts),
        sides,
        np.repeat(synonyms.kind, 2),
    )
    profiles = Profiles.of(readings.clicks, learning.noise)
    _, offsets, ids = readings.words
    pairs = np.where(learning.droppings.filler, np.uint64(0), learning.alphabet.pairs)
    sketches = np.bitwise_or.reduceat(np.r_[pairs[ids], np.uint64(0)], offsets[:-1])
    return Judge(offsets, ids, readings.users, sketches, profiles, readings.reformulations, facts)


def index_of(learning: Learning, judge: Judge, offered: Bools) -> Index:
    reformulations = judge.reformulations.scipy()
    return Index.of(
        judge.profiles, offered, Csr.of(reformulations + learning.rewordings.scipy()), judge.sketches
    )


def _established(learning: Learning) -> Bools:
    phrases = learning.phrases
    words = np.flatnonzero(phrases.lengths == 1)
    established = learning.in_dictionary.copy()
    established[phrases.words[words[phrases.users[words] >= ESTABLISHED_USERS], 0]] = True
    return established


def _homes(learning: Learning) -> Csr:
    corpus = learning.phrases.corpus
    clicks = Csr.of(corpus.words.counts().scipy().T @ corpus.clicks.scipy())
    words = np.repeat(np.arange(clicks.height), clicks.degrees())
    shares = clicks.values / (np.bincount(words, clicks.values)[words] + _UNSEEN_CLICKS)
    best = np.flatnonzero(shares >= _LEAST_HOME)
    return links(words[best], clicks.indices[best], (clicks.height, clicks.width), shares[best])


def _half_typed(learning: Learning) -> Bools:
    _, offsets, ids = learning.readings.words
    digits, filler = learning.alphabet.digits, learning.droppings.filler
    # Filler such as "of" is no end to a query, and so no optional part of one.
    unfinished = dangling(learning.phrases, END, digits | (filler & ~dangling(learning.phrases, END, digits)))
    return (np.diff(offsets) > 0) & np.r_[False, unfinished[ids]][offsets[1:]]  # type: ignore[no-any-return]
