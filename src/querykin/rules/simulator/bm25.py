"""BM25 over a catalogue's fields with every word required, as Lucene scores it.

With titles alone this is a `match` query with `operator: and`. With several fields it is a `multi_match` of
type `cross_fields`: each word may be in any field, and counts where it scores best.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Doubles, Longs, Texts, offsets_of, ranges
from querykin.core.grouping import find_sorted, order_by_group, ranks_in_groups
from querykin.core.workers import Workers, spans_by_cost
from querykin.model.catalog import CatalogTitles
from querykin.text.analysis import SearchedAs, described
from querykin.text.normalize import fold_all
from querykin.text.phrase_match import count_phrases
from querykin.text.standard_analyzer import split_at_spaces, tokenize
from querykin.text.words import Words, positions_in

_K1, _B = 1.2, 0.75
_CANDIDATES_PER_BLOCK = 250_000


class Clauses(NamedTuple):
    """Searches as runs of clauses. A title must match each clause, by any one of its alternatives."""

    offsets: Longs
    clauses: Longs
    phrases: Texts
    alternatives: csr_array
    """A sparse matrix of clauses by phrases."""


class Outcome(NamedTuple):
    """The results of a run of searches."""

    results: Longs
    """How many titles each search finds."""
    ranks: csr_array
    """A sparse matrix of searches by titles, laid out as the wanted ones were: from 1, and 0 if not found."""

    def reciprocal_ranks(self) -> Doubles:
        ranks = self.ranks.data
        return np.asarray((ranks > 0) / np.maximum(ranks, 1))


class _Field:
    """One field of every product, as analysed words and their inverted index."""

    def __init__(self, words: Words, weight: float) -> None:
        self.words, self.weight = words, weight
        # The last row is empty, and stands for a token that the field lacks.
        self.postings = csr_array(words.counts()._replace(width=len(words.vocabulary) + 1).scipy().T)
        self._holders = np.diff(self.postings.indptr)
        lengths = np.diff(words.offsets)
        self.filled = np.count_nonzero(lengths)
        self.norms = _K1 * (1 - _B + _B * lengths * self.filled / max(lengths.sum(), 1))

    def holders(self, tokens: Texts) -> Longs:
        """How many products have each token."""
        return np.asarray(self._holders[positions_in(tokens, self.words.vocabulary)], np.int64)

    def counts(self, phrases: Words) -> csr_array:
        """A sparse matrix of phrases by products: how often each has each."""
        tokens, lengths = (
            positions_in(phrases.vocabulary, self.words.vocabulary)[phrases.ids],
            np.diff(phrases.offsets),
        )
        rarest = np.full(len(lengths), -1)
        rarest[lengths > 0] = tokens[np.lexsort((self._holders[tokens], phrases.owners()))][
            phrases.offsets[:-1][lengths > 0]
        ]
        of_words = self.postings[np.where(lengths == 1, rarest, -1)]
        # A longer phrase is looked for only in the products that have its rarest word.
        longer = np.flatnonzero(lengths > 1)
        products = np.flatnonzero(np.bincount(self.postings[np.unique(rarest[longer])].indices))
        found = count_phrases(phrases.take(longer), self.words.take(products)).tocoo()
        cells = (found.data, (longer[found.row], products[found.col]))
        return csr_array(of_words + csr_array(cells, shape=of_words.shape))

    def weighed(self, counts: csr_array, idf: NDArray[np.number]) -> csr_array:
        saturated = counts.data / (counts.data + self.norms[counts.indices])
        scores = np.repeat(self.weight * idf, np.diff(counts.indptr)) * saturated
        return csr_array((scores, counts.indices, counts.indptr), shape=counts.shape)


class _Matcher:
    """Finds the products that match every clause of a search: its rarest clause first, then the others."""

    def __init__(self, searches: Clauses, scores: csr_array) -> None:
        """`scores` is a sparse matrix of clauses by products, with sorted rows."""
        sizes, self.lengths = np.diff(scores.indptr), np.diff(searches.offsets)
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        self._clauses = searches.clauses[order_by_group(owners, -sizes[searches.clauses])]
        self._firsts, self._scores = searches.offsets[:-1], scores
        self._keys = np.repeat(np.arange(len(sizes)) * scores.shape[1], sizes) + scores.indices
        # Signatures have a bit for each clause, modulo 64. They rule out most products without a look-up.
        bits = np.uint64(1) << np.arange(len(sizes), dtype=np.uint64) % np.uint64(64)
        self._needed, self._offered = (
            np.zeros(len(self.lengths), np.uint64),
            np.zeros(scores.shape[1], np.uint64),
        )
        np.bitwise_or.at(self._needed, owners, bits[searches.clauses])
        np.bitwise_or.at(self._offered, scores.indices, np.repeat(bits, sizes))
        self.candidates = np.zeros(len(self.lengths), np.int64)
        """How many products match each search's rarest clause."""
        self.candidates[self.lengths > 0] = sizes[self._clauses[self._firsts[self.lengths > 0]]]

    def matches(self, start: int, stop: int) -> tuple[Longs, Longs, Doubles]:
        """The search, counted from `start`, the product and the score of each match, in that order."""
        scores, firsts, lengths = self._scores, self._firsts[start:stop], self.lengths[start:stop]
        live = np.flatnonzero(self.candidates[start:stop])
        counts = self.candidates[start + live]
        _, places = ranges(scores.indptr[self._clauses[firsts[live]]], counts)
        needed = np.repeat(self._needed[start + live], counts)
        likely = np.flatnonzero(self._offered[scores.indices[places]] & needed == needed)
        search, places = np.repeat(live, counts)[likely], places[likely]
        title, score = scores.indices[places], scores.data[places]
        for depth in range(1, lengths[live].max(initial=0)):
            longer = np.flatnonzero(lengths[search] > depth)
            clause = self._clauses[firsts[search[longer]] + depth].astype(np.int64)
            places = find_sorted(self._keys, clause * scores.shape[1] + title[longer])
            score[longer] += scores.data[places]
            kept = np.ones(len(search), np.bool_)
            kept[longer] = places >= 0
            search, title, score = search[kept], title[kept], score[kept]
        return search, title, score


class TitleIndex:
    """An inverted index of products. Those with equal scores rank in the order given."""

    def __init__(
        self,
        titles: Texts,
        fields: Sequence[tuple[Texts, float]] = (),
        searched_as: SearchedAs | None = None,
        workers: Workers | None = None,
    ) -> None:
        """`fields` are the texts to search with their weights, by default the titles alone."""
        self.titles, self._texts, self._searched_as = titles, fields or [(titles, 1.0)], searched_as
        self._workers = workers or Workers(1)

    @classmethod
    def of(
        cls, catalog: CatalogTitles, searched_as: SearchedAs | None = None, workers: Workers | None = None
    ) -> Self:
        """Index a catalogue with its weights, and with its analysis unless another is given."""
        searched_as = searched_as or described(catalog.analysis)
        return cls(catalog.titles, catalog.searched_fields(), searched_as, workers)

    @cached_property
    def words(self) -> Words:
        """The titles' tokens before any stemming, which is how a rule writes them."""
        return _tokens(self.titles)

    @cached_property
    def _fields(self) -> list[_Field]:
        return [
            _Field(self._analysed(self.words if texts is self.titles else _tokens(texts)), weight)
            for texts, weight in self._texts
        ]

    def holding(self, phrases: list[str]) -> csr_array:
        """A sparse matrix of phrases by products, 1 where a field of the product has the phrase."""
        sought = self._analysed(tokenize(Texts.of(phrases)))
        return reduce(csr_array.maximum, (field.counts(sought) for field in self._fields)).sign()

    def holders(self, tokens: Texts) -> Longs:
        """How many products have each token, in the field that has it most."""
        return self._most_holders(
            Texts.of(self._searched_as(tokens.arrow().to_pylist())) if self._searched_as else tokens
        )

    def _most_holders(self, analysed: Texts) -> Longs:
        return np.asarray(np.max([field.holders(analysed) for field in self._fields], axis=0))

    def _analysed(self, words: Words) -> Words:
        """The same texts as the engine indexes them: with stems for words, and without stop words."""
        if not self._searched_as:
            return words
        forms = split_at_spaces(Texts.of(self._searched_as(words.vocabulary.arrow().to_pylist()))).take(
            words.ids
        )
        return forms._replace(offsets=forms.offsets[words.offsets])

    def search(self, searches: Clauses, wanted: csr_array, boosts: csr_array | None = None) -> Outcome:
        """Run the searches. `wanted` is a sparse matrix of searches by the titles whose rank is needed.

        `boosts` has the same shape. They add to the scores, and bring in titles that do not match.
        """
        phrases = self._analysed(tokenize(searches.phrases))
        searches = _without_empty_phrases(searches, np.diff(phrases.offsets) > 0)
        scores, width = self._clause_scores(phrases, searches.alternatives), len(self.titles)
        matcher = _Matcher(searches, scores)
        results, ranks = np.zeros(len(matcher.lengths), np.int64), np.zeros(wanted.nnz, np.int64)

        def search_block(start: int, stop: int) -> None:
            search, title, score = matcher.matches(start, stop)
            if boosts is not None:
                by_text = csr_array((score, (search, title)), shape=(stop - start, width))
                summed = (by_text + boosts[start:stop]).sorted_indices().tocoo()
                search, title, score = summed.row.astype(np.int64), summed.col, summed.data
            results[start:stop] = np.bincount(search, minlength=stop - start)
            span = slice(wanted.indptr[start], wanted.indptr[stop])
            asking = np.repeat(np.arange(stop - start), np.diff(wanted.indptr[start : stop + 1]))
            places = find_sorted(search * width + title, asking * width + wanted.indices[span])
            ranks[span] = np.append(ranks_in_groups(search, score) + 1, 0)[places]

        self._workers.map(search_block, spans_by_cost(matcher.candidates + 1, _CANDIDATES_PER_BLOCK))
        return Outcome(results, csr_array((ranks, wanted.indices, wanted.indptr), shape=wanted.shape))

    def _clause_scores(self, phrases: Words, options: csr_array) -> csr_array:
        """Clauses by products. Single words score as one, the commonest; with a phrase, scores add up."""
        holders = self._most_holders(phrases.vocabulary)
        has_phrase = options @ (np.diff(phrases.offsets) > 1) > 0
        of_words, of_phrases = _rows_where(options, ~has_phrase), _rows_where(options, has_phrase)
        owners = np.repeat(np.arange(len(has_phrase)), np.diff(options.indptr))

        def scores_in(field: _Field) -> csr_array:
            counts, held = field.counts(phrases), np.minimum(holders, field.filled)
            token_idf = np.log1p((field.filled - held + 0.5) / (held + 0.5))
            idf = np.bincount(phrases.owners(), token_idf[phrases.ids], minlength=counts.shape[0])
            least_idf = np.full(len(has_phrase), np.inf)
            np.minimum.at(least_idf, owners, idf[options.indices])
            return field.weighed(of_words @ counts, least_idf) + of_phrases @ field.weighed(counts, idf)

        scores = reduce(csr_array.maximum, map(scores_in, self._fields))
        scores.sort_indices()
        return scores


def _tokens(texts: Texts) -> Words:
    return tokenize(Texts.of(fold_all(texts.arrow())))


def _without_empty_phrases(searches: Clauses, filled: Bools) -> Clauses:
    """Drop the alternatives that are stop words, and the clauses that have no other."""
    if filled.all():
        return searches
    options = csr_array(searches.alternatives.multiply(filled))
    options.eliminate_zeros()
    kept = (np.diff(options.indptr) > 0)[searches.clauses]
    return Clauses(
        offsets_of(kept.astype(np.int8))[searches.offsets], searches.clauses[kept], searches.phrases, options
    )


def _rows_where(matrix: csr_array, kept: Bools) -> csr_array:
    rows = csr_array(matrix.multiply(kept[:, None]))
    rows.eliminate_zeros()
    return rows
