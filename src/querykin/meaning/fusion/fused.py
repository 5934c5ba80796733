"""`fused`: queries ranked on their clicks, their words and what people retype."""

import json
from pathlib import Path

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Lists
from querykin.core.workers import Workers
from querykin.meaning.fusion.agreement import Profiles
from querykin.meaning.fusion.candidates import Index
from querykin.meaning.fusion.comparison import WordFacts
from querykin.meaning.fusion.corpus import leading, links
from querykin.meaning.fusion.judging import SIGNALS, Judge
from querykin.meaning.fusion.learning import Learning
from querykin.meaning.fusion.ranking import RESTATES_FROM, Queries, members_of, rank_queries
from querykin.meaning.fusion.structures import SPELLING, Suggestions
from querykin.meaning.wordnet.grounding import Grounding
from querykin.measures.job import Cut

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_ESTABLISHED_USERS = 30


def shipped_weights() -> Doubles:
    weights = json.loads(WEIGHTS_FILE.read_bytes())
    return np.array([weights[signal] for signal in SIGNALS], np.float64)


def fused(
    learning: Learning, cut: Cut, workers: Workers, weights: Doubles | None = None
) -> tuple[Lists, Suggestions]:
    judge = judge_of(learning, shipped_weights() if weights is None else weights)
    members = members_of(learning.reading_of, len(learning.readings), cut)
    index = index_of(learning, judge, members.degrees() > 0)
    queries = Queries(learning.reading_of, learning.changes, members, np.zeros(len(cut.offered), np.bool_))

    # Of queries that say the same only the busiest is shown, so those are ranked first.
    heads = np.sort(members.indices[members.indptr[index.seated]])
    heads = heads[~learning.changes.misspelt[heads] & ~_half_typed(learning)[learning.reading_of[heads]]]
    nearest, _, _ = rank_queries(judge, index, queries, heads, cut, workers)
    sources = heads[nearest.sources()]
    restated = (nearest.relations >= SPELLING) | (nearest.scores >= RESTATES_FROM)
    queries.presentable[heads] = True
    outdone = restated & queries.presentable[nearest.targets]
    queries.presentable[sources[outdone & (cut.tie_rank[nearest.targets] < cut.tie_rank[sources])]] = False
    del nearest, sources, restated, outdone

    everyone = np.arange(len(cut.offered), dtype=np.int32)
    lists, suggested, replaced = rank_queries(judge, index, queries, everyone, cut, workers)
    return lists, Suggestions(queries.presentable, replaced, suggested)


def judge_of(learning: Learning, weights: Doubles) -> Judge:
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
        links(sides[:, 0], np.arange(len(sides)), (size, len(sides)), doubts),
        sides,
    )
    profiles = Profiles.of(readings.clicks, learning.noise)
    words = readings.words
    return Judge(words.offsets, words.ids, readings.users, profiles, readings.retypes, facts, weights)


def index_of(learning: Learning, judge: Judge, offered: Bools) -> Index:
    pairs = np.where(learning.droppings.filler, np.uint64(0), learning.alphabet.pairs)
    sketches = np.bitwise_or.reduceat(np.r_[pairs[judge.words], np.uint64(0)], judge.offsets[:-1])
    retypes = judge.retypes.scipy()
    return Index.of(judge.profiles, offered, Csr.of(retypes + learning.rewordings.scipy()), sketches)


def _established(learning: Learning) -> Bools:
    phrases = learning.phrases
    words = np.flatnonzero(phrases.lengths == 1)
    established = np.zeros(len(learning.alphabet.values), np.bool_)
    listed = Grounding(phrases.spelled(words).arrow().to_pylist()).covered
    established[phrases.words[words, 0]] = listed | (phrases.users[words] >= _ESTABLISHED_USERS)
    return established


def _half_typed(learning: Learning) -> Bools:
    """Readings that end on a word that hardly ever ends one, or that is nearly always followed by one word."""
    phrases, size = learning.phrases, len(learning.alphabet.values)
    single, double = (np.flatnonzero(phrases.lengths == length) for length in (1, 2))
    users = np.bincount(phrases.words[single, 0], phrases.users[single], size)
    followed = np.bincount(phrases.words[double, 0], phrases.users[double], size)
    worded = double[~(learning.alphabet.digits | learning.droppings.filler)[phrases.words[double, 1]]]
    usual = worded[leading(phrases.words[worded, 0], phrases.users[worded])]
    completed = np.bincount(phrases.words[usual, 0], phrases.users[usual], size)
    _, offsets, ids = learning.readings.words
    unfinished = (followed > 0.97 * users) & ~learning.alphabet.digits | (completed > 0.75 * users)
    return (np.diff(offsets) > 0) & np.r_[False, unfinished[ids]][offsets[1:]]  # type: ignore[no-any-return]
