"""Learning which words can be left out of a query, and which change what is wanted."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Doubles, Ids
from querykin.core.grouping import top_k_per_group
from querykin.lexicon.ngrams import EMPTY_PHRASE
from querykin.lexicon.substitutions import SubstitutionStats

_LONGEST_DROP = 3
_PRIOR_WEIGHT, _PRIOR = 0.7, 0.3
_FILLER_FROM = 0.8
_LEAST_VARIETY = 6
"""Filler keeps the clicks of queries for this many different resources. A word that keeps them only for
a few belongs to those, as a brand does."""


class WordDeletionStats(NamedTuple):
    """By word: what leaving it out of a query does to the clicks."""

    harmless: Doubles
    """The chance that a query keeps its clicks without it."""
    filler: Bools
    kept_count: Ids
    changed_count: Ids
    compared: tuple[Ids, Ids]
    """Not by word: the pairs of texts that were compared. The second is the first less a phrase."""


def learn_filler(stats: SubstitutionStats, numbers: Bools) -> WordDeletionStats:
    """Return what leaving out each word does to the clicks. `numbers` marks the words that are numbers."""
    phrases, size = stats.phrases, len(numbers)
    short = np.flatnonzero((phrases.lengths > 0) & (phrases.lengths <= _LONGEST_DROP))
    pair, longer, shorter, found = stats.compared(short, np.full(len(short), EMPTY_PHRASE))
    trial, place = np.nonzero(phrases.words[short[pair]] >= 0)
    word = phrases.words[short[pair[trial]], place]
    weight, keeps = found.weight[trial], found.keeps[trial]
    kept, harmless = np.bincount(word, weight * keeps, size), np.full(size, _PRIOR)
    # When a phrase changes the clicks, the blame goes to those of its words that change them elsewhere.
    for _ in range(3):
        suspicion = (1 - harmless[word]) ** 2
        blame = suspicion / np.bincount(trial, suspicion)[trial]
        changed = np.bincount(word, weight * (1 - keeps) * blame, size)
        harmless = (kept + _PRIOR * _PRIOR_WEIGHT) / (kept + changed + _PRIOR_WEIGHT)

    own = (keeps >= 0.5) | (blame > 0.5)
    outcomes = stats.tallied(
        size, word[own].astype(np.int64), longer[trial[own]], shorter[trial[own]], found.at(trial[own])
    )
    filler = (harmless >= _FILLER_FROM) & (outcomes.variety >= _LEAST_VARIETY)
    filler &= outcomes.kept_count >= 4 * outcomes.changed_count
    filler &= ~numbers | _follows_filler(stats, filler & ~numbers)
    return WordDeletionStats(harmless, filler, outcomes.kept_count, outcomes.changed_count, (longer, shorter))


def _follows_filler(stats: SubstitutionStats, filler: Bools) -> Bools:
    """Mark the words that mostly follow a filler word.

    A number is filler only as part of a filler's name, since the latest model's number keeps the clicks too.
    """
    phrases = stats.phrases
    uses = np.diff(phrases.offsets)
    totals = np.bincount(phrases.words[phrases.lengths == 1, 0], uses[phrases.lengths == 1], len(filler))
    pairs = np.flatnonzero(phrases.lengths == 2)
    usual = pairs[top_k_per_group(phrases.words[pairs, 1], uses[pairs])]
    before, word = phrases.words[usual, :2].T
    follows = np.zeros(len(filler), np.bool_)
    follows[word] = filler[before] & (uses[usual] > 0.6 * totals[word])
    return follows
