"""The log as an experiment: what happens to the clicks when one phrase takes the place of another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids, Longs
from querykin.lexicon.click_similarity import Agreements, Noise, Profiles, agreements
from querykin.lexicon.corpus import Corpus, distinct, leading, links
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
    retyped: Doubles
    """How many people went from the first phrase to the second within a visit."""

    def at(self, places: Any) -> "Outcomes":
        return Outcomes(*(column[places] for column in self))

    def log_odds(self) -> Doubles:
        """Support has a ceiling and doubt is a share, so that a large log is judged as a small one is."""
        support = 2.5 * np.log1p(np.minimum(self.kept, 6) / 0.4)
        return support - 14 * self.changed / (self.kept + self.changed + 1.5)


@dataclass(frozen=True)
class SubstitutionStats:
    phrases: Phrases
    noise: Noise

    @cached_property
    def _profiles(self) -> Profiles:
        return Profiles.of(self.phrases.corpus.clicks, self.noise)

    def compared(self, one: Any, other: Any) -> tuple[Longs, Ids, Ids, Agreements]:
        """Each context of each pair: the pair, the two texts and the agreement of their clicks."""
        pair, first, second = self.phrases.shared_contexts(one, other)
        return pair, first, second, agreements(self._profiles, first, second)

    def outcomes(self, one: Any, other: Any) -> Outcomes:
        return self.tallied(len(one), *self.compared(one, other))

    def tallied(self, count: int, pair: Longs, first: Ids, second: Ids, found: Agreements) -> Outcomes:
        def total(values: Any) -> Any:
            return np.bincount(pair, values, count).astype(np.float64)

        telling = found.weight >= _TELLING
        kept = telling & (found.keeps >= 0.5)
        favourites = self.phrases.corpus.favourites
        leaders = favourites.indices[favourites.indptr[second[kept]]]
        led, times = np.unique(pair[kept] << 32 | leaders, return_counts=True)
        retyped = self.phrases.corpus.reformulations.scipy()[first, second] if len(pair) else np.zeros(0)
        return Outcomes(
            np.bincount(pair, minlength=count),
            total(found.weight * found.keeps),
            total(found.weight * (1 - found.keeps)),
            total(kept).astype(np.int32),
            total(telling & ~kept).astype(np.int32),
            total(kept) ** 2 / np.maximum(np.bincount(led >> 32, times**2, count), 1),
            total(retyped),
        )

    def landings(self, one: Any, other: Any) -> tuple[Doubles, Doubles, Doubles]:
        """Log odds that all clicks with the first phrase go where those with the second do; and back.

        The third figure, from 0 to 1, is how surely the two differ in where most of their clicks go.
        """
        involved, places = np.unique(np.r_[one, other], return_inverse=True)
        clicks = self.phrases.corpus.clicks
        profiles = Profiles.of(Csr.of(self.phrases.holders(involved).scipy() @ clicks.scipy()), self.noise)
        first, second = places[: len(one)], places[len(one) :]
        found = agreements(profiles, first, second)
        popularity = np.bincount(clicks.indices, clicks.values, clicks.width)
        total = max(popularity.sum(), 1)
        chance = (profiles.clicks.scipy() > 0) @ popularity / total
        reachable = popularity[np.bincount(clicks.indices, minlength=clicks.width) > 1].sum() / total

        def log_odds(landing: Doubles, chance: Doubles) -> Any:
            reached = np.minimum(1, landing / (0.6 * reachable + 1e-9))
            surprise = np.clip(np.log((landing + 1e-9) / (chance + 1e-9)), 0, 4)
            return reached * surprise - 5 * reachable * found.weight * (1 - reached) ** 2

        apart = reachable * found.weight * np.maximum(0, 1 - 2 * found.agreement)
        return log_odds(found.landing, chance[second]), log_odds(found.landing_back, chance[first]), apart

    def company(self, one: Any, other: Any) -> Doubles:
        """How alike the words beside two phrases are: a cosine in which the rarer neighbours count more."""
        phrases = self.phrases
        involved, places = np.unique(np.r_[one, other], return_inverse=True)
        uses, which = phrases.uses(involved)
        use, side = np.nonzero(phrases.neighbors[uses] >= 0)
        words = phrases.corpus.words
        width = 2 * len(words.vocabulary)
        beside = links(which[use], phrases.neighbors[uses[use], side] * 2 + side, (len(involved), width))
        rarity = np.log1p(len(words.ids) / np.bincount(words.ids)[beside.indices // 2])
        profiles = Profiles.of(
            beside._replace(values=(np.sqrt(beside.values) * rarity).astype(np.float32)), self.noise
        )
        first, second = places[: len(one)], places[len(one) :]
        scales = profiles.sizes[:, 0] / np.sqrt(profiles.sizes[:, 1] + 1e-9)
        return agreements(profiles, first, second).collision * scales[first] * scales[second]

    def together(self, one: Any, other: Any) -> Doubles:
        """The share of the less used phrase's users who typed both in one text."""
        users = self.phrases.users
        involved, places = np.unique(np.r_[one, other], return_inverse=True)
        holders = self.phrases.holders(involved)
        weighted = holders._replace(values=self.phrases.corpus.users[holders.indices].astype(np.float32))
        found = agreements(Profiles.of(weighted, self.noise), places[: len(one)], places[len(one) :])
        return np.where(users[one] < users[other], found.landing, found.landing_back)


def against_busiest(texts: Corpus, keys: Keys, noise: Noise) -> tuple[Longs, Longs, Agreements]:
    """The texts that share their key, the busiest with that key, and how the clicks of the two agree."""
    groups = distinct(keys)[0]
    pooled = np.flatnonzero(np.bincount(groups)[groups] > 1)
    heads = pooled[leading(groups[pooled], texts.users[pooled])]
    head = heads[np.searchsorted(groups[heads], groups[pooled])]
    profiles = Profiles.of(Csr.of(texts.clicks.scipy()[pooled]), noise)
    return pooled, head, agreements(profiles, np.arange(len(pooled)), np.searchsorted(pooled, head))


def combined(by_context: Doubles, by_landing: Doubles) -> Doubles:
    """Both log odds rest on the same clicks, so good news from the weaker one counts for little."""
    weaker = np.minimum(by_context, by_landing)
    return np.maximum(by_context, by_landing) + np.where(weaker > 0, 0.4 * weaker, weaker)


def measured_noise(phrases: Phrases, one: Any, other: Any) -> Noise:
    """From pairs of phrases that all but surely mean the same. A few of the usual sort steady it."""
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
