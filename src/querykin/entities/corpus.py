"""The queries and titles that entities are derived from, and what their clicks say about a phrase."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Integers, Longs, Texts
from querykin.core.grouping import top_k_per_group
from querykin.core.jit import kernel
from querykin.core.sparse import incidence, roots, row_norms, unit_rows
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.entities.mentions import same_first_letter, typo_pairs
from querykin.graphs.structures import ClickGraph
from querykin.measures.entries import value_at
from querykin.text.words import Words, joined_texts

T = TypeVar("T")
_MOST_TOPICS = 50
"""Queries that spread evenly over more topics than this are never specific, however large the log."""
_BLOCK_MEMBERS = 500_000
_BLOCK_PAIRS = 50_000


class UseCounts(NamedTuple):
    """For each word or phrase, the number of its uses and the summed weight of their texts."""

    uses: Ids
    weights: Doubles
    offered: Bools
    """Whether a query above the privacy floor is among them."""


@dataclass(frozen=True)
class Corpus:
    """The texts to derive entities from: the queries, followed by the catalogue's titles."""

    queries: Texts
    words: Words
    offered: Bools
    """For each text, whether it is a query above the privacy floor. No other query may supply an alias."""
    weights: Doubles
    """The logarithm of a query's users, so that one popular query does not decide alone; 0 for a title."""
    click_weights: Floats
    """The same weights, but 0 for a query that got no click."""
    clicks: sp.csr_array
    """A texts × resources matrix. A clicked query's row is a unit vector; the other rows are empty."""
    title_resources: Ids
    """For each title, its resource in the log, or -1 if the product was never clicked."""
    min_agreement: float
    """The click agreement from which a phrase is specific. It is the square root of that of random queries,
    which lies halfway to 1 in orders of magnitude."""
    workers: Workers

    @classmethod
    def of(
        cls, graph: ClickGraph, words: Words, titles: Words, title_resources: Ids, workers: Workers
    ) -> Self:
        """Build the corpus from a click graph, its tokenised queries and the tokenised titles."""
        clicks, padding = unit_rows(graph.clicks.scipy()), (0, len(title_resources))
        clicked = np.count_nonzero(graph.clicks.degrees())
        # The mean cosine of any two different queries.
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

    def count_uses(self, ids: Ids, texts: Ids, count: int) -> UseCounts:
        """Count the uses of `count` words or phrases. Use i is of `ids[i]`, in `texts[i]`."""
        counts = UseCounts(np.zeros(count, np.int32), np.zeros(count), np.zeros(count, np.bool_))
        _add_uses(ids, texts, self.weights, self.offered, counts)
        return counts

    def membership(self, groups: Integers, texts: Ids, count: int) -> sp.csr_array:
        """Return a groups × texts matrix with the click weight of `texts[i]` in row `groups[i]`.

        A group is a set of texts, such as those that contain a phrase. The methods below take this matrix.
        """
        members = incidence(groups, texts, count, len(self.weights))
        members.data = self.click_weights[members.indices]
        return members

    def click_profiles(self, members: sp.csr_array) -> sp.csr_array:
        """Return a groups × resources matrix: the weighted sum of each group's click vectors."""
        return sp.vstack(self._by_blocks(members, self._summed_clicks), format="csr")

    def click_agreement(self, members: sp.csr_array) -> Doubles:
        """Return the weighted mean cosine of two different queries of each group, or NaN without two."""

        def of_block(block: sp.csr_array) -> Doubles:
            # The squared length of a sum of unit vectors is the sum of their cosines, self-pairs included.
            squares = block.power(2).sum(axis=1, dtype=np.float64)
            pairs = block.sum(axis=1, dtype=np.float64) ** 2 - squares
            products = self._summed_clicks(block).power(2).sum(axis=1, dtype=np.float64) - squares
            return np.asarray(products / np.where(pairs > 0.5, pairs, np.nan))

        return np.concatenate(self._by_blocks(members, of_block))

    def _by_blocks(self, members: sp.csr_array, work: Callable[[sp.csr_array], T]) -> list[T]:
        blocks = spans_by_cost(np.diff(members.indptr), _BLOCK_MEMBERS) or [(0, 0)]
        return self.workers.map(lambda start, stop: work(members[start:stop]), blocks)

    def _summed_clicks(self, members: sp.csr_array) -> sp.csr_array:
        """Return `members @ clicks`. scipy's own product scatters its sums too widely for the cache."""
        rows = self.clicks[members.indices]
        rows.data *= np.repeat(members.data, np.diff(rows.indptr))
        sums = sp.csr_array(
            (rows.data, rows.indices, rows.indptr[members.indptr]), shape=(members.shape[0], rows.shape[1])
        )
        sums.sum_duplicates()
        sums.eliminate_zeros()
        return sums

    def found_in_titles(self, members: sp.csr_array) -> Bools:
        """Mark the groups that have at most √n of the n titles, and whose queries mostly click those."""
        count, titles = members.shape[0], members[:, len(self.queries) :].tocoo()
        own = incidence(titles.row, self.title_resources[titles.col], count, self.clicks.shape[1])
        landed = own.multiply(members @ self.clicks.power(2)).sum(axis=1)
        most = len(self.title_resources) ** 0.5
        return np.asarray(
            (np.bincount(titles.row, minlength=count) <= most) & (2 * landed > members.sum(axis=1))
        )

    def with_typos_corrected(self) -> Self:
        """Return the corpus with each typo replaced by the word that was meant.

        A typo is a word that no title has. It is near in spelling and in clicks to a word that is in a title
        or is at least twice as common.
        """
        words, texts, count = self.words, self.words.owners(), len(self.words.vocabulary)
        (_, weights, offered), titled = self.count_uses(words.ids, texts, count), np.zeros(count, np.bool_)
        titled[words.ids[words.offsets[len(self.queries)] :]] = True
        typed, meant, _ = typo_pairs(
            words.vocabulary, offered & ~titled, words.vocabulary, offered, self.workers
        )
        kept = np.flatnonzero(titled[meant] | (weights[meant] >= 2 * weights[typed]))
        kept = kept[same_first_letter(words.vocabulary, typed[kept], words.vocabulary, meant[kept])]
        typed, meant = typed[kept], meant[kept]

        involved = np.zeros(count, np.bool_)
        involved[typed] = involved[meant] = True
        uses = involved[words.ids]
        profiles = self.click_profiles(self.membership(words.ids[uses], texts[uses], count))
        cosines = row_cosines(profiles, typed, meant, self.workers)
        agreeing = np.flatnonzero(cosines >= self.min_agreement)
        best, corrections = agreeing[top_k_per_group(typed[agreeing], cosines[agreeing])], np.arange(count)
        corrections[typed[best]] = meant[best]
        return replace(self, words=words._replace(ids=roots(corrections).astype(np.int32)[words.ids]))


@kernel
def _add_uses(ids: Ids, texts: Ids, weights: Doubles, offered: Bools, counts: UseCounts) -> None:
    for use in range(len(ids)):
        counts.uses[ids[use]] += 1
        counts.weights[ids[use]] += weights[texts[use]]
        counts.offered[ids[use]] |= offered[texts[use]]


def row_dots(matrix: sp.csr_array, one: Integers, other: Integers, workers: Workers) -> Doubles:
    """Return the dot product of rows `one[i]` and `other[i]`, in time that follows the shorter row."""
    rows, dots = Csr.of(matrix), np.zeros(len(one))

    def fill_block(start: int, stop: int) -> None:
        _fill_dots(
            rows, one[start:stop].astype(np.int64), other[start:stop].astype(np.int64), dots[start:stop]
        )

    workers.map(fill_block, spans(len(dots), _BLOCK_PAIRS))
    return dots


def row_cosines(matrix: sp.csr_array, one: Integers, other: Integers, workers: Workers) -> Doubles:
    """Return the cosine of rows `one[i]` and `other[i]`, or 0 if either is empty."""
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
