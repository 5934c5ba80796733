"""The log as an experiment: what happens to the clicks when one phrase takes the place of another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids, Longs
from querykin.core.grouping import factorize, top_k_per_group
from querykin.lexicon.click_similarity import Agreements, Noise, Profiles, agreements, proven_apart
from querykin.lexicon.corpus import Corpus, cells
from querykin.lexicon.ngrams import Phrases
from querykin.text.hashing import Keys

_TELLING = 0.1
"""The least weight at which a context is counted for people to read."""


class Outcomes(NamedTuple):
    """For each pair of phrases. `kept` and `changed` add up the weights of contexts."""

    contexts: Longs
    kept: Doubles
    changed: Doubles
    kept_count: Ids
    changed_count: Ids
    variety: Doubles
    """The effective number of different resources that lead the contexts that keep their clicks."""
    reformulated: Doubles
    """How many people went from one phrase to the other within a visit."""
    agreeing: Doubles
    """The sum over contexts of weight times agreement."""
    disproved: Doubles
    """The contexts in which enough clicks go elsewhere to prove a difference."""

    def at(self, places: Any) -> "Outcomes":
        return Outcomes(*(column[places] for column in self))


@dataclass(frozen=True)
class SubstitutionStats:
    phrases: Phrases
    noise: Noise

    @cached_property
    def _profiles(self) -> Profiles:
        return Profiles.of(self.phrases.corpus.clicks, self.noise)

    def compared(self, one: Any, other: Any) -> tuple[Longs, Ids, Ids, Agreements]:
        """Return each context of each pair: the pair, the two texts and the agreement of their clicks."""
        pair, first, second = self.phrases.shared_contexts(one, other)
        return pair, first, second, agreements(self._profiles, first, second)

    def outcomes(self, one: Any, other: Any) -> Outcomes:
        """Return what happens to the clicks when phrase `other[i]` takes the place of `one[i]`."""
        return self.tallied(len(one), *self.compared(one, other))

    def tallied(self, count: int, pair: Longs, first: Ids, second: Ids, found: Agreements) -> Outcomes:
        """Add up the result of `compared` for each of `count` pairs."""

        def total(values: Any) -> Any:
            return np.bincount(pair, values, count).astype(np.float64)

        telling = found.weight >= _TELLING
        kept = telling & (found.keeps >= 0.5)
        favourites = self.phrases.corpus.favourites
        leaders = favourites.indices[favourites.indptr[second[kept]]]
        led, times = np.unique(pair[kept] << 32 | leaders, return_counts=True)
        reformulations = self.phrases.corpus.reformulations
        reformulated = cells(reformulations, first, second) + cells(reformulations, second, first)
        return Outcomes(
            np.bincount(pair, minlength=count),
            total(found.weight * found.keeps),
            total(found.weight * (1 - found.keeps)),
            total(kept).astype(np.int32),
            total(telling & ~kept).astype(np.int32),
            total(kept) ** 2 / np.maximum(np.bincount(led >> 32, times**2, count), 1),
            total(reformulated),
            total(found.weight * found.agreement),
            total(proven_apart(found.agreement, found.weight)),
        )


def against_busiest(texts: Corpus, keys: Keys, noise: Noise) -> tuple[Longs, Longs, Agreements]:
    """Return the texts that share a key, the busiest text with it, and how the clicks of the two agree."""
    groups = factorize(keys)[0]
    pooled = np.flatnonzero(np.bincount(groups)[groups] > 1)
    heads = pooled[top_k_per_group(groups[pooled], texts.users[pooled])]
    head = heads[np.searchsorted(groups[heads], groups[pooled])]
    profiles = Profiles.of(Csr.of(texts.clicks.scipy()[pooled]), noise)
    return pooled, head, agreements(profiles, np.arange(len(pooled)), np.searchsorted(pooled, head))


def measured_noise(phrases: Phrases, one: Any, other: Any) -> Noise:
    """Measure the noise on pairs of phrases that all but surely mean the same, with a weak prior."""
    clicks = phrases.corpus.clicks
    sizes = Profiles.of(clicks, Noise()).sizes
    total, squares = sizes[sizes[:, 0] > 1].T
    own = (np.sum((squares - total) / (total * (total - 1))) + Noise().collision) / (len(total) + 1)
    *_, found = SubstitutionStats(phrases, Noise()).compared(one, other)
    collisions = found.collision[found.weight > 0]
    noise = Noise(float((collisions.sum() + 5 * max(own, 0.01)) / (len(collisions) + 5)))
    *_, found = SubstitutionStats(phrases, noise).compared(one, other)
    typical = np.median(np.r_[found.agreement[found.weight > 0.7], np.ones(3)])
    return noise._replace(agreement=float(max(typical, 0.7)))
