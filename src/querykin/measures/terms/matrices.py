"""The count matrices that the term measures share, each derived from the posts on first use."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from querykin.core.arrays import Csr, Ids, Longs, offsets_of
from querykin.core.workers import Workers, spans_by_cost
from querykin.graphs.structures import Posts

_BLOCK_TRIPLES = 500_000


class TermMatrices:
    """The input of every term measure. Terms are numbered as in `posts`."""

    def __init__(self, posts: Posts, workers: Workers) -> None:
        self.posts, self.workers = posts, workers

    @cached_property
    def by_resource(self) -> Csr:
        """Terms by resources: how many users gave the term to the resource."""
        return self._count_owners(self.posts.resource, self.posts.resource_count)

    @cached_property
    def by_user(self) -> Csr:
        """Terms by users: to how many resources the user gave the term."""
        return self._count_owners(self.posts.user, self.posts.user_count)

    @cached_property
    def cooccurrence(self) -> Csr:
        """Terms by terms: how many posts hold both. The diagonal is empty."""
        post_terms = self._post_terms()

        def partners(term_of: Longs, posts: Ids) -> Longs:
            """The position of each term with every other term of its post."""
            held = post_terms[posts]
            rows = np.repeat(term_of, np.diff(held.indptr))
            positions: Longs = (rows * self.posts.term_count + held.indices)[rows != held.indices]
            return positions

        partner_counts = post_terms.T @ (np.diff(self.posts.offsets) - 1).astype(np.float32)
        return self._count(partners, self.posts.term_count, self.frequency + partner_counts)

    @cached_property
    def frequency(self) -> Longs:
        """Each term's number of triples."""
        return np.diff(self._term_posts[0])

    @cached_property
    def by_frequency(self) -> Ids:
        """The terms, most frequent first. A term's place here is its rank."""
        return np.argsort(-self.frequency, kind="stable").astype(np.int32)

    def _post_terms(self) -> csr_array:
        """Posts by terms, with True where the post holds the term."""
        posts = self.posts
        present: Any = np.ones(len(posts.terms), np.bool_)
        return Csr(posts.offsets, posts.terms, present, posts.term_count).scipy()

    @cached_property
    def _term_posts(self) -> tuple[Longs, Ids]:
        """Each term's posts, as the offsets and the indices of a CSR matrix."""
        by_term = csr_array(self._post_terms().T)
        return by_term.indptr.astype(np.int64), by_term.indices

    def _count_owners(self, owner: Ids, width: int) -> Csr:
        """Terms by users or resources, given the `owner` of each post: the owner's posts with the term."""
        return self._count(lambda term_of, posts: term_of * width + owner[posts], width, self.frequency)

    def _count(self, positions_of: Callable[[Longs, Ids], Longs], width: int, costs: NDArray[Any]) -> Csr:
        """A matrix of terms by `width` columns, built in blocks of rows that have about equal `costs`.

        `positions_of` maps (term, post) pairs to positions `row * width + column`, and each adds 1 there.
        """
        indptr, posts = self._term_posts

        def block(start: int, stop: int) -> tuple[NDArray[Any], ...]:
            terms = np.arange(start, stop)
            positions = positions_of(
                np.repeat(terms, self.frequency[start:stop]), posts[indptr[start] : indptr[stop]]
            )
            positions, counts = np.unique(positions, return_counts=True)
            lengths = np.diff(np.searchsorted(positions, (terms + 1) * width), prepend=0)
            columns = positions - np.repeat(terms * width, lengths)
            return lengths, columns.astype(np.int32), counts.astype(np.float32)

        blocks = self.workers.map(block, spans_by_cost(costs, _BLOCK_TRIPLES) or [(0, 0)])
        lengths, columns, counts = map(np.concatenate, zip(*blocks, strict=True))
        return Csr(offsets_of(lengths), columns, counts, width)
