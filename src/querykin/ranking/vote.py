"""`vote`: terms ranked by the five measures together, after those that the log shows to mean the same."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from querykin.core.arrays import Bytes, Csr, Doubles, Lists, Longs, offsets_of
from querykin.graphs.structures import Logsonomy
from querykin.lexicon.canonical import likenesses
from querykin.lexicon.click_similarity import Noise, Profiles, agreements
from querykin.lexicon.corpus import distinct, links, places_among, ranks_within, text_keys
from querykin.lexicon.learn import Learning
from querykin.lexicon.structures import BROADER, NARROWER, RELATED, SIBLING
from querykin.lexicon.substitutions import SubstitutionStats
from querykin.lexicon.synonyms import USUAL_SENSE
from querykin.lexicon.terminology import Terminology
from querykin.text.wordnet.similarity import Grounding
from querykin.text.words import positions_in

_UNANIMOUS = 0.6
"""The score of a term that every voice puts first, if it does not mean the same."""


def vote(
    learning: Learning,
    terminology: Terminology,
    logsonomy: Logsonomy,
    measures: Mapping[str, Lists],
    top: int,
    tagging: bool,
) -> Lists:
    terms, swaps = terminology.terms, terminology.swaps
    items = terms.vocabulary
    own = positions_in(logsonomy.terms.texts, items.texts).astype(np.int64)
    ballots = {name: own[lists.sources()] << 32 | own[lists.targets] for name, lists in measures.items()}
    pairs, place = np.unique(np.concatenate(list(ballots.values())), return_inverse=True)
    votes = np.concatenate([3 / (3 + ranks_within(lists.sources())) for lists in measures.values()])
    source, target = pairs >> 32, pairs & 0xFFFFFFFF

    wordnet = Grounding(logsonomy.terms.texts.arrow().to_pylist())
    first, second = np.searchsorted(own, source), np.searchsorted(own, target)
    voices = np.bincount(place, votes, len(pairs)) + wordnet.synonymy(first, second)
    scores = _UNANIMOUS * voices / (len(measures) + 1)
    relations = np.full(len(pairs), RELATED, np.uint8)
    alike_company = np.isin(pairs, ballots["tag-context"]) & ~np.isin(pairs, ballots["cooccurrence"])
    relations[_rivals(learning, terminology, source, target, alike_company)] = SIBLING
    if tagging:
        _rank_by_reach(logsonomy, first, second, relations)
    _ground(wordnet, first, second, relations)
    if tagging:
        _rank_by_words(terminology, source, target, relations)
    _mark_same(terminology, source, target, scores, relations)

    # Of a pair that is both voted for and swapped, the swap stands.
    source = np.r_[swaps.variant, swaps.standard, source].astype(np.int64)
    target = np.r_[swaps.standard, swaps.variant, target]
    scores = np.r_[swaps.confidence, swaps.confidence, scores].astype(np.float32)
    relations = np.r_[swaps.relation, swaps.relation, relations]
    once = np.unique(source << 32 | target, return_index=True)[1]
    once = once[items.offered[target[once]]]
    order = once[np.lexsort((-items.frequency[target[once]], -scores[once], source[once]))]
    best = order[ranks_within(source[order]) < top]
    offsets = offsets_of(np.bincount(source[best], minlength=len(items.offered)))
    return Lists(offsets, target[best].astype(np.int32), scores[best], relations[best])


def _rivals(learning: Learning, terminology: Terminology, source: Longs, target: Longs, tried: Any) -> Longs:
    """The pairs that are two numbers, or that take each other's place in queries and change the clicks."""
    rows, phrases = terminology.terms.rows(), learning.phrases
    phrase = np.where(rows[:, 0] >= 0, phrases.find(rows), -1)
    pairs = np.flatnonzero(tried & (phrase[source] >= 0) & (phrase[target] >= 0))
    outcomes = SubstitutionStats(phrases, learning.noise).outcomes(
        phrase[source[pairs]], phrase[target[pairs]]
    )
    number = np.r_[learning.alphabet.digits, False][rows[:, 0]] & (rows[:, 1] < 0)
    changing = (outcomes.changed_count >= 2) & (outcomes.changed_count > outcomes.kept_count)
    return np.r_[pairs[changing], np.flatnonzero(number[source] & number[target])]  # type: ignore[no-any-return]


def _rank_by_reach(logsonomy: Logsonomy, first: Longs, second: Longs, relations: Bytes) -> None:
    """A tag is under another that most of its resources have, and that has several times as many."""
    posts = logsonomy.posts
    resources = np.repeat(posts.resource, np.diff(posts.offsets))
    tagged: Csr = links(posts.terms, resources, (posts.term_count, posts.resource_count))
    found, reach = agreements(Profiles.of(tagged, Noise()), first, second), tagged.degrees()
    for relation, landing, low, high in (
        (BROADER, found.landing, first, second),
        (NARROWER, found.landing_back, second, first),
    ):
        shared = logsonomy.terms.users[low] >= 3
        relations[(landing >= 0.7) & (reach[high] >= 3 * reach[low]) & (reach[low] >= 5) & shared] = relation


def _ground(wordnet: Grounding, first: Longs, second: Longs, relations: Bytes) -> None:
    paths = wordnet.paths(first, second)
    usual = paths.likelihood >= USUAL_SENSE
    relations[usual & (paths.up > 0) & (paths.up <= 3) & (paths.down == 0)] = BROADER
    relations[usual & (paths.down > 0) & (paths.down <= 3) & (paths.up == 0)] = NARROWER
    relations[usual & (paths.up == 1) & (paths.down == 1)] = SIBLING
    relations[wordnet.opposition(first, second) >= USUAL_SENSE] = SIBLING


def _rank_by_words(terminology: Terminology, source: Longs, target: Longs, relations: Bytes) -> None:
    """A tag with more words is narrower, and two that differ only before their last word are siblings."""
    rows = terminology.terms.rows()
    one, other = rows[source], rows[target]
    equal = (one[:, :, None] == other[:, None, :]) & (one >= 0)[:, :, None]
    shared, size, other_size = equal.any(axis=2).sum(axis=1), (one >= 0).sum(axis=1), (other >= 0).sum(axis=1)
    pairs = np.arange(len(source))
    relations[(shared > 0) & (one[pairs, size - 1] == other[pairs, other_size - 1])] = SIBLING
    relations[(shared > 0) & (shared == other_size) & (size > shared)] = BROADER
    relations[(shared > 0) & (shared == size) & (other_size > shared)] = NARROWER


def _mark_same(
    terminology: Terminology, source: Longs, target: Longs, scores: Doubles, relations: Bytes
) -> None:
    """Two spellings of one term are the same, and so are any spellings of two synonyms."""
    terms, swaps = terminology.terms, terminology.swaps
    reading = distinct(text_keys(terms.readings, apart=True))[0].astype(np.int64)
    synonyms = swaps.at(reading[swaps.variant] != reading[swaps.standard])
    one, other = reading[synonyms.variant], reading[synonyms.standard]
    known = np.r_[one << 32 | other, other << 32 | one]
    order = np.argsort(known)
    found = places_among(known[order], reading[source] << 32 | reading[target])
    same = (found >= 0) | (reading[source] == reading[target])
    relations[same], confidence = likenesses(terms.changes, source[same], target[same])
    scores[same] = 0.97 * confidence
    scores[found >= 0] *= np.tile(synonyms.confidence, 2)[order[found[found >= 0]]]
    relations[found >= 0] = np.tile(synonyms.relation, 2)[order[found[found >= 0]]]
