"""BM25 over titles with every word required, as a Lucene `match` query with `operator: and` scores it."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Doubles, Longs, Texts, offsets_of, ranges
from querykin.core.grouping import find_sorted
from querykin.text.normalize import fold_all
from querykin.text.phrase_match import count_phrases
from querykin.text.standard_analyzer import tokenize
from querykin.text.words import Words, positions_in

_K1, _B = 1.2, 0.75
_CANDIDATES_PER_BLOCK = 2_000_000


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


class TitleIndex:
    """An inverted index of titles. Titles with equal scores rank in the order given."""

    def __init__(self, titles: Texts) -> None:
        self.titles = titles

    @cached_property
    def words(self) -> Words:
        return tokenize(Texts.of(fold_all(self.titles.arrow())))

    def holding(self, phrases: list[str]) -> csr_array:
        """A sparse matrix of phrases by titles, 1 where the title has the phrase."""
        return count_phrases(tokenize(Texts.of(phrases)), self.words).sign()

    def holders(self, tokens: Texts) -> Longs:
        """How many titles have each token."""
        return np.asarray(self._holders[positions_in(tokens, self.words.vocabulary)])

    @cached_property
    def _holders(self) -> Longs:
        """With a last 0, for a token of no title."""
        return np.bincount(self.words.counts().indices, minlength=len(self.words.vocabulary) + 1)

    def search(self, searches: Clauses, wanted: csr_array) -> Outcome:
        """Run the searches. `wanted` is a sparse matrix of searches by the titles whose rank is needed."""
        scores, width = self._clause_scores(searches), len(self.titles)
        sizes, lengths = np.diff(scores.indptr), np.diff(searches.offsets)
        keys = np.repeat(np.arange(len(sizes)) * width, sizes) + scores.indices
        owners = np.repeat(np.arange(len(lengths)), lengths)
        # The rarest clause gives a search's candidates, and each further one thins them.
        clauses = searches.clauses[np.lexsort((sizes[searches.clauses], owners))]
        candidates = np.zeros(len(lengths), np.int64)
        candidates[lengths > 0] = sizes[clauses[searches.offsets[:-1][lengths > 0]]]
        results, ranks = np.zeros(len(lengths), np.int64), np.zeros(wanted.nnz, np.int64)
        blocks = np.flatnonzero(np.diff(offsets_of(candidates)[:-1] // _CANDIDATES_PER_BLOCK)) + 1
        for start, stop in pairwise([0, *blocks, len(lengths)]):
            live = start + np.flatnonzero(candidates[start:stop])
            _, places = ranges(scores.indptr[clauses[searches.offsets[live]]], candidates[live])
            search, title = np.repeat(live, candidates[live]), scores.indices[places]
            score = scores.data[places]
            for depth in range(1, lengths[live].max(initial=0)):
                longer = np.flatnonzero(lengths[search] > depth)
                clause = clauses[searches.offsets[search[longer]] + depth]
                places = find_sorted(keys, clause * width + title[longer])
                matched = places >= 0
                score[longer] += scores.data[places]
                search, title, score = (np.delete(part, longer[~matched]) for part in (search, title, score))
            results[start:stop] = np.bincount(search - start, minlength=stop - start)
            rank = np.empty(len(search), np.int64)
            rank[np.lexsort((-score.astype(np.float32), search))] = np.arange(1, len(search) + 1)
            rank -= offsets_of(results[start:stop])[search - start]
            span = slice(wanted.indptr[start], wanted.indptr[stop])
            asking = np.repeat(np.arange(start, stop), np.diff(wanted.indptr[start : stop + 1]))
            places = find_sorted(search * width + title, asking * width + wanted.indices[span])
            found = places >= 0
            ranks[span][found] = rank[places[found]]
        return Outcome(results, csr_array((ranks, wanted.indices, wanted.indptr), shape=wanted.shape))

    def _clause_scores(self, searches: Clauses) -> csr_array:
        """Clauses by titles. Single words score as one word, the commonest; with a phrase, scores add up."""
        phrases, options = tokenize(searches.phrases), searches.alternatives
        counts = count_phrases(phrases, self.words)
        holders = self.holders(phrases.vocabulary)
        token_idf = np.log1p((len(self.titles) - holders + 0.5) / (holders + 0.5))
        idf = np.bincount(phrases.owners(), token_idf[phrases.ids], minlength=counts.shape[0])
        has_phrase = options @ (np.diff(phrases.offsets) > 1) > 0
        least_idf = np.minimum.reduceat(idf[options.indices], options.indptr[:-1]) if options.nnz else idf[:0]
        as_one = self._weighed(_rows_where(options, ~has_phrase) @ counts, least_idf)
        scores = as_one + _rows_where(options, has_phrase) @ self._weighed(counts, idf)
        scores.sort_indices()
        return scores

    def _weighed(self, counts: csr_array, idf: NDArray[np.number]) -> csr_array:
        lengths = np.diff(self.words.offsets)
        norms = _K1 * (1 - _B + _B * lengths * np.count_nonzero(lengths) / max(lengths.sum(), 1))
        weights = np.repeat(idf, np.diff(counts.indptr)) * counts.data / (counts.data + norms[counts.indices])
        return csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)


def _rows_where(matrix: csr_array, kept: Bools) -> csr_array:
    rows = csr_array(matrix.multiply(kept[:, None]))
    rows.eliminate_zeros()
    return rows
