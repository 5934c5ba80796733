"""The log as an experiment: what happens to the clicks when one phrase takes the place of another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids, Longs
from querykin.meaning.fusion.agreement import Agreements, Noise, Profiles, agreements
from querykin.meaning.fusion.corpus import leading, links, ranks_within, scrambled
from querykin.meaning.fusion.phrases import EMPTY_PHRASE, Phrases
from querykin.meaning.words import ranges

_RESOURCES_TRIED = 12
_RIVALS = 6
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
        return support - 14 * self.changed / (self.kept + self.changed + 1.5)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Trials:
    phrases: Phrases
    noise: Noise

    @cached_property
    def _profiles(self) -> Profiles:
        return Profiles.of(self.phrases.corpus.clicks, self.noise)

    @cached_property
    def _favourites(self) -> Csr:
        """Each text's most clicked resources, the first one first."""
        clicks = self.phrases.corpus.clicks
        best = leading(np.repeat(np.arange(clicks.height), clicks.degrees()), clicks.values, _RESOURCES_TRIED)
        indptr = np.r_[0, np.cumsum(np.minimum(clicks.degrees(), _RESOURCES_TRIED))]
        return Csr(indptr, clicks.indices[best], clicks.values[best], clicks.width)

    def proposals(self) -> tuple[Longs, Longs, Longs]:
        """Pairs of phrases that lead from one context to one resource, and in how many contexts they do.

        A phrase is paired with the busiest few only. A retyped query counts as a resource of both texts.
        """
        phrases, corpus = self.phrases, self.phrases.corpus
        goals = self._goals()
        uses = np.arange(phrases.offsets[EMPTY_PHRASE + 1], len(phrases.texts))
        uses = uses[_repeated(phrases.contexts[uses])]
        texts = phrases.texts[uses]
        counts = goals.degrees()[texts]
        uses, entries = np.repeat(uses, counts), ranges(goals.indptr[texts], counts)[1]
        groups = phrases.contexts[uses] + scrambled(goals.indices[entries])
        shared = _repeated(groups)
        uses, entries, groups = uses[shared], entries[shared], groups[shared]
        order = np.lexsort((-corpus.users[phrases.texts[uses]], -goals.values[entries], groups))
        uses, ranks = uses[order], ranks_within(groups[order])
        rivals = np.minimum(ranks, _RIVALS)
        one, other = np.repeat(uses, rivals), uses[ranges(np.arange(len(uses)) - ranks, rivals)[1]]
        low, high = np.sort([phrases.owners[one], phrases.owners[other]], axis=0)
        pairs = low << 32 | high
        _, once = np.unique(phrases.contexts[one] + scrambled(pairs), return_index=True)
        pairs, contexts = np.unique(pairs[once], return_counts=True)
        return pairs >> 32, pairs & 0xFFFFFFFF, contexts

    def _goals(self) -> Csr:
        favourites, retypes = self._favourites, self.phrases.corpus.retypes
        first = np.repeat(np.arange(retypes.height), retypes.degrees())
        best = leading(first, retypes.values, _RIVALS)
        first, then = first[best], retypes.indices[best]
        meant = np.unique(then)
        return links(
            np.r_[np.repeat(np.arange(favourites.height), favourites.degrees()), first, meant],
            np.r_[favourites.indices, then + favourites.width, meant + favourites.width],
            (favourites.height, favourites.width + favourites.height),
            np.r_[favourites.values, retypes.values[best], self.phrases.corpus.users[meant]],
        )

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
        leaders = self._favourites.indices[self._favourites.indptr[second[kept]]]
        led, times = np.unique(pair[kept] << 32 | leaders, return_counts=True)
        retyped = self.phrases.corpus.retypes.scipy()[first, second] if len(pair) else np.zeros(0)
        return Outcomes(
            np.bincount(pair, minlength=count),
            total(found.weight * found.keeps),
            total(found.weight * (1 - found.keeps)),
            total(kept).astype(np.int32),
            total(telling & ~kept).astype(np.int32),
            total(kept) ** 2 / np.maximum(np.bincount(led >> 32, times**2, count), 1),
            total(retyped),
        )

    def landings(self, one: Any, other: Any) -> tuple[Doubles, Doubles]:
        """Log odds that all clicks with the first phrase go where those with the second do; and back."""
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

        return log_odds(found.landing, chance[second]), log_odds(found.landing_back, chance[first])

    def together(self, one: Any, other: Any) -> Doubles:
        """The share of the less used phrase's users who typed both in one text."""
        users = self.phrases.users
        involved, places = np.unique(np.r_[one, other], return_inverse=True)
        holders = self.phrases.holders(involved)
        weighted = holders._replace(values=self.phrases.corpus.users[holders.indices].astype(np.float32))
        found = agreements(Profiles.of(weighted, self.noise), places[: len(one)], places[len(one) :])
        return np.where(users[one] < users[other], found.landing, found.landing_back)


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
    *_, found = Trials(phrases, Noise()).compared(one, other)
    collisions = found.collision[found.weight > 0]
    noise = Noise(float((collisions.sum() + 5 * max(own, 0.01)) / (len(collisions) + 5)))
    *_, found = Trials(phrases, noise).compared(one, other)
    typical = np.median(np.r_[found.agreement[found.weight > 0.7], np.ones(3)])
    return noise._replace(agreement=float(max(typical, 0.7)))


def _repeated(keys: Any) -> Any:
    order = np.argsort(keys)
    equal = keys[order[1:]] == keys[order[:-1]]
    repeated = np.zeros(len(keys), np.bool_)
    repeated[order[1:][equal]] = repeated[order[:-1][equal]] = True
    return repeated
