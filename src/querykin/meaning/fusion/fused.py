"""`fused`: queries ranked on their clicks, their words and what people retype."""

import json
from pathlib import Path

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Lists
from querykin.core.workers import Workers
from querykin.meaning.fusion.agreement import Profiles
from querykin.meaning.fusion.candidates import BRISK, HASTY, THOROUGH, Index
from querykin.meaning.fusion.comparison import WordFacts
from querykin.meaning.fusion.corpus import links
from querykin.meaning.fusion.edges import END, dangling
from querykin.meaning.fusion.judging import SIGNALS, Judge
from querykin.meaning.fusion.learning import Learning
from querykin.meaning.fusion.ranking import RESTATES_FROM, Queries, Ranker, members_of
from querykin.meaning.fusion.respelling import ESTABLISHED_USERS
from querykin.meaning.fusion.structures import SPELLING, Suggestions
from querykin.measures.job import Cut

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_THOROUGH_READINGS = 50_000
_UNSEEN_CLICKS = 2
_LEAST_HOME = 0.1


def shipped_weights() -> Doubles:
    weights = json.loads(WEIGHTS_FILE.read_bytes())
    return np.array([weights[signal] for signal in SIGNALS], np.float64)


def fused(
    learning: Learning, cut: Cut, workers: Workers, weights: Doubles | None = None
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
    return Judge(offsets, ids, readings.users, sketches, profiles, readings.retypes, facts)


def index_of(learning: Learning, judge: Judge, offered: Bools) -> Index:
    retypes = judge.retypes.scipy()
    return Index.of(judge.profiles, offered, Csr.of(retypes + learning.rewordings.scipy()), judge.sketches)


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
