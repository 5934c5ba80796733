"""Pairs of phrases that lead from one context to one resource."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Longs, ranges
from querykin.core.grouping import (
    find_sorted,
    sorted_unique,
    stable_argsort,
    top_k_per_group,
    with_earlier_in_run,
)
from querykin.core.workers import Workers
from querykin.lexicon.corpus import Corpus, keyed, links, scrambled
from querykin.lexicon.ngrams import EMPTY_PHRASE, Phrases
from querykin.text.hashing import Keys

_RIVALS = 6
"""A phrase is paired with the busiest few only."""
_MOST_ENTRIES = 600_000


class Proposals(NamedTuple):
    pairs: Longs
    """Ascending: the lower phrase number above the higher."""
    contexts: Longs

    @property
    def sides(self) -> tuple[Longs, Longs]:
        return self.pairs >> 32, self.pairs & 0xFFFFFFFF

    def support(self, one: Longs, other: Longs) -> Longs:
        """Return in how many contexts each pair of phrases leads to one resource."""
        return np.r_[self.contexts, 0][find_sorted(self.pairs, pair_keys(one, other))]


def pair_keys(one: Longs, other: Longs) -> Longs:
    """Return a key for each pair of ids that is the same either way round."""
    return np.minimum(one, other) << 32 | np.maximum(one, other)


def proposals_of(phrases: Phrases, workers: Workers) -> list[Proposals]:
    """Return the pairs that are found in equal texts, and those found beside equal words."""
    goals = _goals(phrases.corpus)
    return workers.side_by_side(
        lambda: _in_equal_texts(phrases, goals), lambda: _beside_equal_words(phrases, goals)
    )


def _in_equal_texts(phrases: Phrases, goals: Csr) -> Proposals:
    """Return the pairs whose context is the whole rest of the text."""
    uses = np.arange(phrases.offsets[EMPTY_PHRASE + 1], len(phrases.texts))
    return _proposals(phrases, goals, uses, phrases.contexts[uses])


def _beside_equal_words(phrases: Phrases, goals: Csr) -> Proposals:
    """Return the pairs whose context is one neighbouring word, which a sparse log has far more often."""
    uses, sides = np.nonzero((phrases.neighbors >= 0) & (phrases.lengths[phrases.owners, None] <= 3))
    return _proposals(phrases, goals, uses, scrambled(phrases.neighbors[uses, sides] * 2 + sides))


def _proposals(phrases: Phrases, goals: Csr, uses: Longs, contexts: Keys) -> Proposals:
    corpus = phrases.corpus
    shared = _repeated(contexts)
    uses, contexts = uses[shared], contexts[shared]
    counts = goals.degrees()[phrases.texts[uses]]
    which, entries = (
        np.repeat(np.arange(len(uses)), counts),
        ranges(goals.indptr[phrases.texts[uses]], counts)[1],
    )
    groups = keyed(contexts[which], goals.indices[entries])
    shared = _repeated(groups)
    if shared.sum() > _MOST_ENTRIES:  # whole groups are left out, at random
        shared &= groups < np.uint64(2**64 * _MOST_ENTRIES // int(shared.sum()))
    which, entries, groups = which[shared], entries[shared], groups[shared]
    order = np.lexsort((-corpus.users[phrases.texts[uses[which]]], -goals.values[entries], groups))
    one, other = (which[order[places]] for places in with_earlier_in_run(groups[order], _RIVALS))
    first, second = phrases.owners[uses[one]], phrases.owners[uses[other]]
    real = (first != second) & (phrases.texts[uses[one]] != phrases.texts[uses[other]])
    pairs = pair_keys(first[real], second[real])
    _, once = np.unique(keyed(contexts[one[real]], pairs), return_index=True)
    return Proposals(*np.unique(pairs[once], return_counts=True))


def _goals(corpus: Corpus) -> Csr:
    """Return each text's most clicked resources.

    A query that is retyped counts as a resource of both texts.
    """
    favourites, reformulations = corpus.favourites, corpus.reformulations
    first = np.repeat(np.arange(reformulations.height), reformulations.degrees())
    best = top_k_per_group(first, reformulations.values, _RIVALS)
    first, then = first[best], reformulations.indices[best]
    meant = sorted_unique(then)
    return links(
        np.r_[np.repeat(np.arange(favourites.height), favourites.degrees()), first, meant],
        np.r_[favourites.indices, then + favourites.width, meant + favourites.width],
        (favourites.height, favourites.width + favourites.height),
        np.r_[favourites.values, reformulations.values[best], corpus.users[meant]],
    )


def _repeated(keys: Any) -> Any:
    order = stable_argsort(keys)
    equal = np.diff(keys[order]) == 0
    repeated = np.zeros(len(keys), np.bool_)
    repeated[order[1:][equal]] = repeated[order[:-1][equal]] = True
    return repeated
