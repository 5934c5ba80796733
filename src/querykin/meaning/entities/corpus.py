"""The texts that entities are derived from, and what their clicks say about a phrase."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Doubles, Ids, Texts
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph
from querykin.meaning.entities.sparse import best_of_each, incidence, roots, row_dots, unit_rows
from querykin.meaning.entities.typos import near_words, start_alike
from querykin.meaning.words import Words, joined_texts

_MOST_TOPICS = 50


@dataclass(frozen=True)
class Corpus:
    """The queries, and after them the catalogue's titles."""

    queries: Texts
    words: Words
    offered: Bools
    """The queries that pass the privacy floor. Only what they say may become an alias."""
    weights: Doubles
    """The logarithm of a query's users, so that one popular query does not decide alone; 0 for a title."""
    clicks: Any
    """Texts by resources. A query's row has length 1 if it got a click; a title's is empty."""
    title_resources: Ids
    """-1 for a product that was never clicked."""
    least_agreement: float
    """What makes a phrase specific: halfway, in orders of magnitude, from random queries to equal ones."""

    @classmethod
    def of(cls, graph: ClickGraph, words: Words, titles: Words, title_resources: Ids) -> Self:
        clicks, padding = unit_rows(graph.clicks.scipy()), (0, len(title_resources))
        clicked = np.count_nonzero(graph.clicks.degrees())
        chance = (np.square(clicks.sum(axis=0, dtype=np.float64)).sum() - clicked) / max(
            clicked**2 - clicked, 1
        )
        indptr = np.pad(clicks.indptr, padding, "edge")
        return cls(
            graph.queries.texts,
            joined_texts(words, titles) if len(title_resources) else words,
            np.pad(graph.queries.offered, padding),
            np.pad(np.log2(1.0 + graph.queries.users), padding),
            sp.csr_array((clicks.data, clicks.indices, indptr), shape=(len(indptr) - 1, clicks.shape[1])),
            title_resources,
            max(max(chance, 0) ** 0.5, 1 / _MOST_TOPICS),
        )

    def members(self, groups: Any, texts: Ids, count: int) -> Any:
        """Groups by texts, holding the weights of the texts that got a click."""
        members = incidence(groups, texts, count, len(self.weights))
        members.data *= (self.weights * (np.diff(self.clicks.indptr) > 0))[members.indices]
        return members

    def agreement(self, members: Any) -> Doubles:
        """The weighted mean cosine of two different queries of each group; NaN if it has no two."""
        squares = members.power(2).sum(axis=1, dtype=np.float64)
        pairs = members.sum(axis=1, dtype=np.float64) ** 2 - squares
        products = (members @ self.clicks).power(2).sum(axis=1, dtype=np.float64) - squares
        return np.asarray(products / np.where(pairs > 0.5, pairs, np.nan))

    def found_in_titles(self, members: Any) -> Bools:
        """The groups that few titles belong to, and whose queries mostly clicked those."""
        count, titles = members.shape[0], members[:, len(self.queries) :].tocoo()
        own = incidence(titles.row, self.title_resources[titles.col], count, self.clicks.shape[1])
        landed = own.multiply(members @ self.clicks.power(2)).sum(axis=1)
        most = len(self.title_resources) ** 0.5
        return np.asarray(
            (np.bincount(titles.row, minlength=count) <= most) & (2 * landed > members.sum(axis=1))
        )

    def respelled(self, workers: Workers) -> Self:
        """With typos corrected: words that no title has, near a commoner one in letters and in clicks."""
        words, texts, count = self.words, self.words.owners(), len(self.words.vocabulary)
        weights = np.bincount(words.ids, self.weights[texts], count)
        titled, offered = np.zeros((2, count), np.bool_)
        titled[words.ids[words.offsets[len(self.queries)] :]] = True
        offered[words.ids[self.offered[texts]]] = True
        typed, meant, _ = near_words(words.vocabulary, offered & ~titled, words.vocabulary, offered, workers)
        kept = np.flatnonzero(titled[meant] | (weights[meant] >= 2 * weights[typed]))
        kept = kept[start_alike(words.vocabulary, typed[kept], words.vocabulary, meant[kept])]
        typed, meant = typed[kept], meant[kept]

        cosines = row_dots(unit_rows(self.members(words.ids, texts, count) @ self.clicks), typed, meant)
        agreeing = np.flatnonzero(cosines >= self.least_agreement)
        best = best_of_each(typed[agreeing], cosines[agreeing], count)
        best, corrections = agreeing[best[best >= 0]], np.arange(count)
        corrections[typed[best]] = meant[best]
        return replace(self, words=words._replace(ids=roots(corrections).astype(np.int32)[words.ids]))
