"""`fused`: queries ranked on their clicks, their words and what people retype."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Ids, Lists, Longs, Texts, offsets_of
from querykin.core.grouping import factorize, top_k_per_group
from querykin.core.jit import helper, kernel
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.lexicon.canonical import Changes, Respellings, kind_between, respelled, trust_between
from querykin.lexicon.click_similarity import Profiles
from querykin.lexicon.corpus import Corpus, links, scrambled, text_keys
from querykin.lexicon.learn import Learning
from querykin.lexicon.ngrams import padded
from querykin.lexicon.standard_forms import ScoredPairs
from querykin.lexicon.structures import (
    ABBREVIATION,
    LIKELY_FROM,
    LONGEST_PHRASE,
    SAME_FROM,
    SPACING,
    SPELLING,
    SYNONYM,
    widened,
)
from querykin.measures.job import TopKSpec
from querykin.measures.topk import EMPTY, ListSpool, empty_keys, key_of, lists_of
from querykin.ranking.alignment import WordFacts
from querykin.ranking.candidates import DEEP, MEDIUM, SHALLOW, Accumulators, Candidates, Index, gather
from querykin.ranking.features import FEATURES, PairScorer, pair_features
from querykin.text.hashing import Keys

_SCORED_AT_MOST = 0.97
"""No judgement is as sure as one canonical query."""
_BLOCK_PAIRS = 60_000
_COSTS = np.array([0.3, 1, 4], np.float32)
"""By depth."""


class Queries(NamedTuple):
    canonical_of: Ids
    changes: Changes
    members: Csr
    """Canonical queries by their offered queries, the busiest first."""
    depths: Bytes
    """By canonical query."""


class Block(NamedTuple):
    keys: Longs
    relations: Bytes

    @classmethod
    def empty(cls, rows: int, top: int) -> "Block":
        return cls(empty_keys(rows, top), np.zeros((rows, top), np.uint8))

    def lists(self, spec: TopKSpec) -> Lists:
        return lists_of(self.keys, spec)._replace(relations=self.relations[self.keys != EMPTY])


class Ranker(NamedTuple):
    scorer: PairScorer
    neighbors: Index
    weights: Doubles
    spec: TopKSpec
    workers: Workers

    def rank(self, queries: Queries, sources: Longs) -> Lists:
        scorer, neighbors, weights, spec, workers = self
        sums = per_thread(lambda: Accumulators.of(neighbors, spec.top))

        def rank_block(start: int, stop: int) -> Lists:
            canonical = queries.canonical_of[sources[start:stop]].astype(np.int64)
            found = gather(neighbors, scorer.profiles, sums(), canonical, queries.depths[canonical])
            scores, relations = pair_features(scorer, found).verdicts(weights)
            best = Block.empty(stop - start, spec.top)
            _select(queries, spec.tie_rank, sources[start:stop], found, scores, relations, best)
            return best.lists(spec)

        blocks = spans_by_cost(_COSTS[queries.depths[queries.canonical_of[sources]]], _BLOCK_PAIRS / spec.top)
        lists = ListSpool(workers.scratch)
        for best in workers.spread(rank_block, blocks):
            lists.extend(best)
        return lists.finish()


def members_of(canonical_of: Ids, canonical: int, spec: TopKSpec) -> Csr:
    """Return a matrix of the canonical queries by their offered queries, the busiest first."""
    offered = spec.by_tie_rank[spec.offered[spec.by_tie_rank]]
    members = offered[np.argsort(canonical_of[offered], kind="stable")]
    offsets = offsets_of(np.bincount(canonical_of[offered], minlength=canonical))
    return Csr(offsets, members, np.zeros(0, np.float32), len(canonical_of))


@kernel
def _select(
    queries: Queries,
    tie_rank: Ids,
    sources: Longs,
    found: Candidates,
    scores: Doubles,
    relations: Bytes,
    best: Block,
) -> None:
    members, changes, top = queries.members, queries.changes, best.keys.shape[1]
    for row in range(len(sources)):
        query = sources[row]
        # The query's own canonical query comes before its first pair.
        for pair in range(found.offsets[row] - 1, found.offsets[row + 1]):
            target, score, relation = widened(queries.canonical_of[query]), 1.0, widened(SPACING)
            if pair >= found.offsets[row]:
                target, score, relation = (
                    found.sides[pair, 1],
                    _SCORED_AT_MOST * scores[pair],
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
_DEEPLY_SEARCHED = 50_000
_UNSEEN_CLICKS = 2
_LEAST_HOME = 0.1


def shipped_weights() -> Doubles:
    weights = json.loads(WEIGHTS_FILE.read_bytes())
    return np.array([weights[feature] for feature in FEATURES], np.float64)


def fused(learning: Learning, spec: TopKSpec, workers: Workers, weights: Doubles | None = None) -> Lists:
    """Return every query's list. `weights` replace the shipped ones, for fitting."""
    scorer = scorer_of(learning)
    members = members_of(learning.canonical.of_query, len(learning.canonical.corpus), spec)
    index = index_of(learning, scorer, members.degrees() > 0)
    ranker = Ranker(scorer, index, shipped_weights() if weights is None else weights, spec, workers)
    depths = np.where(members.degrees() > 0, np.uint8(MEDIUM), np.uint8(SHALLOW))
    depths[
        learning.busiest[np.argsort(-scorer.users[learning.busiest], kind="stable")[:_DEEPLY_SEARCHED]]
    ] = DEEP
    queries = Queries(learning.canonical.of_query, learning.canonical.changes, members, depths)
    return ranker.rank(queries, np.arange(len(spec.offered)))


def scorer_of(learning: Learning, some: Corpus | None = None) -> PairScorer:
    """Return a scorer for pairs of canonical queries: of all, or of `some` of them."""
    canonical = learning.canonical.corpus if some is None else some
    deletions, size = learning.deletions, len(learning.is_number)
    uses = np.bincount(canonical.words.ids, minlength=size)
    sides, synonyms = _synonyms(learning)
    doubts = np.repeat(-np.log(np.minimum(synonyms.probability, _SCORED_AT_MOST)), 2)
    facts = WordFacts(
        learning.is_number,
        -np.log(deletions.harmless).astype(np.float32),
        np.log1p(len(canonical) / (uses + 1)).astype(np.float32),
        deletions.filler,
        _resource_shares(learning),
        links(sides[:, 0], np.arange(len(sides)), (size, len(sides)), doubts),
        sides,
        np.repeat(synonyms.kind, 2),
    )
    profiles = Profiles.of(canonical.clicks, learning.noise)
    vocabulary, offsets, ids = canonical.words
    bigrams = np.where(deletions.filler, np.uint64(0), _letter_bigrams(vocabulary))
    sketches = np.bitwise_or.reduceat(np.r_[bigrams[ids], np.uint64(0)], offsets[:-1])
    return PairScorer(offsets, ids, canonical.users, sketches, profiles, canonical.reformulations, facts)


def _synonyms(learning: Learning) -> tuple[Ids, ScoredPairs]:
    """Return the lexicon's synonyms and likely variants, and their sides in turn, in canonical words."""
    entries, forms = learning.evidence.entries, learning.forms
    pairs = learning.synonyms.pairs.at(learning.synonyms.pairs.probability >= LIKELY_FROM)
    words = respelled(
        entries.words.take(np.c_[pairs.variant, pairs.standard].ravel()), Respellings.of(entries, forms)
    )[0]
    lengths, keys = np.diff(words.offsets), text_keys(words)
    rows = padded(words.ids, words.offsets[:-1], lengths * (lengths <= LONGEST_PHRASE))
    one, other = rows[::2], rows[1::2]
    equal = one[:, :, None] == other[:, None, :]
    # Whether added words matter depends on the query, so a phrase and a part of it are left to the scorer.
    usable = ((one >= 0) & ~equal.any(axis=2)).any(axis=1) & ((other >= 0) & ~equal.any(axis=1)).any(axis=1)
    usable &= (pairs.probability >= SAME_FROM) | (pairs.kind != SYNONYM)
    best = np.flatnonzero(usable)[
        top_k_per_group(factorize((keys[::2] + keys[1::2])[usable])[0], pairs.probability[usable])
    ]
    return rows[np.c_[2 * best, 2 * best + 1].ravel()], pairs.at(best)


def _letter_bigrams(words: Texts) -> Keys:
    """For each word, a 64-bit sketch with a bit for each two neighbouring bytes."""
    before = np.r_[0, words.utf8[:-1].astype(np.int64)]
    before[words.offsets[:-1]] = 0
    bits = np.uint64(1) << (scrambled(before << 8 | words.utf8) >> np.uint64(58))
    return np.bitwise_or.reduceat(bits, words.offsets[:-1])


def index_of(learning: Learning, scorer: PairScorer, offered: Bools) -> Index:
    """Index the queries' clicks, and link those that people retype or that differ by a synonym or phrase."""
    phrases, (longer, shorter) = learning.phrases, learning.deletions.compared
    one, other = phrases.find(scorer.facts.sides[::2]), phrases.find(scorer.facts.sides[1::2])
    _, first, second = phrases.shared_contexts(*(side[(one >= 0) & (other >= 0)] for side in (one, other)))
    ends = learning.busiest[np.r_[longer, first]], learning.busiest[np.r_[shorter, second]]
    reworded = links(np.r_[ends], np.r_[ends[::-1]], (len(offered),) * 2)
    return Index.of(
        scorer.profiles, offered, Csr.of(scorer.reformulations.scipy() + reworded.scipy()), scorer.sketches
    )


def _resource_shares(learning: Learning) -> Csr:
    """Words by the few resources to which they lead most, with the share of their clicks."""
    corpus = learning.phrases.corpus
    clicks = Csr.of(corpus.words.counts().scipy().T @ corpus.clicks.scipy())
    words = np.repeat(np.arange(clicks.height), clicks.degrees())
    shares = clicks.values / (np.bincount(words, clicks.values)[words] + _UNSEEN_CLICKS)
    best = np.flatnonzero(shares >= _LEAST_HOME)
    return links(words[best], clicks.indices[best], (clicks.height, clicks.width), shares[best])
