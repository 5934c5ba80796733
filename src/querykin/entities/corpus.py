"""The texts that entities are derived from, and what their clicks say about a phrase."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs, Texts
from querykin.core.jit import kernel
from querykin.core.sparse import best_of_each, incidence, roots, row_norms, unit_rows
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.entities.mentions import near_words, start_alike
from querykin.graphs.structures import ClickGraph
from querykin.measures.entries import value_at
from querykin.text.words import Words, joined_texts

T = TypeVar("T")
_MOST_TOPICS = 50
_BLOCK_MEMBERS = 500_000
_BLOCK_PAIRS = 50_000


class Tally(NamedTuple):
    """The uses of each word or phrase."""

    uses: Ids
    weights: Doubles
    offered: Bools
    """Whether an offered query is among them."""


@dataclass(frozen=True)
class Corpus:
    """The queries, and after them the catalogue's titles."""

    queries: Texts
    words: Words
    offered: Bools
    """The queries that pass the privacy floor. Only what they say may become an alias."""
    weights: Doubles
    """The logarithm of a query's users, so that one popular query does not decide alone; 0 for a title."""
    click_weights: Floats
    """The same, but 0 without a click."""
    clicks: Any
    """Texts by resources. A query's row has length 1 if it got a click; a title's is empty."""
    title_resources: Ids
    """-1 for a product that was never clicked."""
    least_agreement: float
    """What makes a phrase specific: halfway, in orders of magnitude, from random queries to equal ones."""
    workers: Workers

    @classmethod
    def of(
        cls, graph: ClickGraph, words: Words, titles: Words, title_resources: Ids, workers: Workers
    ) -> Self:
        clicks, padding = unit_rows(graph.clicks.scipy()), (0, len(title_resources))
        clicked = np.count_nonzero(graph.clicks.degrees())
        chance = (np.square(clicks.sum(axis=0, dtype=np.float64)).sum() - clicked) / max(
            clicked**2 - clicked, 1
        )
        indptr = np.pad(clicks.indptr, padding, "edge")
        weights = np.pad(np.log2(1.0 + graph.queries.users), padding)
        return cls(
            graph.queries.texts,
            joined_texts(words, titles) if len(title_resources) else words,
            np.pad(graph.queries.offered, padding),
            weights,
            weights.astype(np.float32) * (np.diff(indptr) > 0),
            sp.csr_array((clicks.data, clicks.indices, indptr), shape=(len(indptr) - 1, clicks.shape[1])),
            title_resources,
            max(max(chance, 0) ** 0.5, 1 / _MOST_TOPICS),
            workers,
        )

    def tally(self, ids: Ids, texts: Ids, count: int) -> Tally:
        tally = Tally(np.zeros(count, np.int32), np.zeros(count), np.zeros(count, np.bool_))
        _add_uses(ids, texts, self.weights, self.offered, tally)
        return tally

    def members(self, groups: Any, texts: Ids, count: int) -> Any:
        """Groups by texts, holding the weights of the texts that got a click."""
        members = incidence(groups, texts, count, len(self.weights))
        members.data = self.click_weights[members.indices]
        return members

    def profiles(self, members: Any) -> Any:
        """Groups by resources: the weighted sum of their clicks."""
        return sp.vstack(self._by_blocks(members, self._summed_clicks), format="csr")

    def agreement(self, members: Any) -> Doubles:
        """The weighted mean cosine of two different queries of each group; NaN if it has no two."""

        def of_block(block: Any) -> Any:
            squares = block.power(2).sum(axis=1, dtype=np.float64)
            pairs = block.sum(axis=1, dtype=np.float64) ** 2 - squares
            products = self._summed_clicks(block).power(2).sum(axis=1, dtype=np.float64) - squares
            return products / np.where(pairs > 0.5, pairs, np.nan)

        return np.concatenate(self._by_blocks(members, of_block))

    def _by_blocks(self, members: Any, work: Callable[[Any], T]) -> list[T]:
        blocks = spans_by_cost(np.diff(members.indptr), _BLOCK_MEMBERS) or [(0, 0)]
        return self.workers.map(lambda start, stop: work(members[start:stop]), blocks)

    def _summed_clicks(self, members: Any) -> Any:
        """`members @ clicks`. scipy's product would scatter its sums too widely for the cache."""
        rows = self.clicks[members.indices]
        rows.data *= np.repeat(members.data, np.diff(rows.indptr))
        sums = sp.csr_array(
            (rows.data, rows.indices, rows.indptr[members.indptr]), shape=(members.shape[0], rows.shape[1])
        )
        sums.sum_duplicates()
        sums.eliminate_zeros()
        return sums

    def found_in_titles(self, members: Any) -> Bools:
        """The groups that few titles belong to, and whose queries mostly clicked those."""
        count, titles = members.shape[0], members[:, len(self.queries) :].tocoo()
        own = incidence(titles.row, self.title_resources[titles.col], count, self.clicks.shape[1])
        landed = own.multiply(members @ self.clicks.power(2)).sum(axis=1)
        most = len(self.title_resources) ** 0.5
        return np.asarray(
            (np.bincount(titles.row, minlength=count) <= most) & (2 * landed > members.sum(axis=1))
        )

    def respelled(self) -> Self:
        """With typos corrected: words that no title has, near a commoner one in letters and in clicks."""
        words, texts, count = self.words, self.words.owners(), len(self.words.vocabulary)
        (_, weights, offered), titled = self.tally(words.ids, texts, count), np.zeros(count, np.bool_)
        titled[words.ids[words.offsets[len(self.queries)] :]] = True
        typed, meant, _ = near_words(
            words.vocabulary, offered & ~titled, words.vocabulary, offered, self.workers
        )
        kept = np.flatnonzero(titled[meant] | (weights[meant] >= 2 * weights[typed]))
        kept = kept[start_alike(words.vocabulary, typed[kept], words.vocabulary, meant[kept])]
        typed, meant = typed[kept], meant[kept]

        involved = np.zeros(count, np.bool_)
        involved[typed] = involved[meant] = True
        uses = involved[words.ids]
        profiles = self.profiles(self.members(words.ids[uses], texts[uses], count))
        cosines = row_cosines(profiles, typed, meant, self.workers)
        agreeing = np.flatnonzero(cosines >= self.least_agreement)
        best = best_of_each(typed[agreeing], cosines[agreeing], count)
        best, corrections = agreeing[best[best >= 0]], np.arange(count)
        corrections[typed[best]] = meant[best]
        return replace(self, words=words._replace(ids=roots(corrections).astype(np.int32)[words.ids]))


@kernel
def _add_uses(ids: Ids, texts: Ids, weights: Doubles, offered: Bools, tally: Tally) -> None:
    for use in range(len(ids)):
        tally.uses[ids[use]] += 1
        tally.weights[ids[use]] += weights[texts[use]]
        tally.offered[ids[use]] |= offered[texts[use]]


def row_dots(matrix: Any, one: Any, other: Any, workers: Workers) -> Doubles:
    """The dot product of each pair of rows of a scipy matrix, in time that follows the shorter row."""
    rows, dots = Csr.of(matrix), np.zeros(len(one))

    def fill_block(start: int, stop: int) -> None:
        _fill_dots(
            rows, one[start:stop].astype(np.int64), other[start:stop].astype(np.int64), dots[start:stop]
        )

    workers.map(fill_block, spans(len(dots), _BLOCK_PAIRS))
    return dots


def row_cosines(matrix: Any, one: Any, other: Any, workers: Workers) -> Doubles:
    """0 where a row is empty."""
    lengths = row_norms(matrix)
    return np.asarray(
        row_dots(matrix, one, other, workers) / np.maximum(lengths[one] * lengths[other], 1e-30)
    )


@kernel
def _fill_dots(matrix: Csr, one: Longs, other: Longs, dots: Doubles) -> None:
    for pair in range(len(dots)):
        short, long = one[pair], other[pair]
        if matrix.indptr[short + 1] - matrix.indptr[short] > matrix.indptr[long + 1] - matrix.indptr[long]:
            short, long = long, short
        for entry in range(matrix.indptr[short], matrix.indptr[short + 1]):
            dots[pair] += matrix.values[entry] * value_at(matrix, long, matrix.indices[entry])
