"""The texts that entities are derived from, and how far the clicks of a group of them agree."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from querykin.core.arrays import Bools, Doubles, Ids, Texts
from querykin.graphs.structures import ClickGraph
from querykin.meaning.entities.clues import incidence
from querykin.meaning.entities.names import words_of
from querykin.meaning.words import Words

_MOST_TOPICS = 50


@dataclass(frozen=True)
class Corpus:
    """The queries, and then each known title as a query that clicked its own resource."""

    queries: Texts
    words: Words
    clicks: Any
    """Texts by resources, each row of length 1 or empty."""
    weights: Doubles
    """Grows with the logarithm of a query's users, so that one popular query does not decide alone."""
    offered: Bools
    """The queries that pass the privacy floor. Only what they say may become an alias."""
    least_agreement: float
    """What makes a phrase specific: halfway, in orders of magnitude, from random texts to equal ones."""

    @classmethod
    def of(cls, graph: ClickGraph, words: Words, titles: Texts | None) -> Self:
        clicks, users, offered = graph.clicks.scipy(), graph.queries.users, graph.queries.offered
        if titles is not None and len(titled := np.flatnonzero(np.diff(titles.offsets))):
            words = _joined(words, words_of(Texts.of(titles.arrow().take(titled))))
            own = incidence(np.arange(len(titled)), titled, len(titled), len(titles))
            clicks = sp.vstack([clicks, own], format="csr")
            users, offered = (
                np.pad(users, (0, len(titled)), constant_values=1),
                np.pad(offered, (0, len(titled))),
            )
        clicks = clicks.astype(np.float64)
        lengths = np.sqrt(clicks.power(2).sum(axis=1))
        clicks.data /= np.repeat(lengths, np.diff(clicks.indptr))
        chance = _mean_cosine(np.square(clicks.sum(axis=0)).sum(), np.count_nonzero(lengths))
        least = max(float(np.sqrt(np.nan_to_num(chance))), 1 / _MOST_TOPICS)
        return cls(graph.queries.texts, words, clicks, np.log2(1.0 + users), offered, least)

    def agreement(self, groups: Any, texts: Ids, count: int) -> Doubles:
        """The mean cosine of two different clicked texts of each group; NaN if it has no two."""
        members = incidence(groups, texts, count, len(self.weights))
        sums = members @ self.clicks
        sums.data **= 2
        return _mean_cosine(sums.sum(axis=1), members @ (np.diff(self.clicks.indptr) > 0).astype(np.float64))


def _mean_cosine(squared_sum: Any, count: Any) -> Doubles:
    """From the squared length of the sum of `count` unit vectors."""
    return np.maximum(squared_sum - count, 0) / np.where(count > 1, count * (count - 1.0), np.nan)  # type: ignore[no-any-return]


def _joined(first: Words, second: Words) -> Words:
    numbered = pa.concat_arrays([first.vocabulary.arrow(), second.vocabulary.arrow()]).dictionary_encode()
    renumbered = np.array(numbered.indices)[len(first.vocabulary) :]
    return Words(
        Texts.of(numbered.dictionary),
        np.concatenate([first.offsets, second.offsets[1:] + first.offsets[-1]]),
        np.concatenate([first.ids, renumbered[second.ids]]),
    )
