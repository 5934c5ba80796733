"""The count matrices that the term measures share, each derived from the posts on first use."""

from functools import cached_property

import numpy as np

from querykin.core.arrays import Csr, Ids
from querykin.core.workers import Workers
from querykin.graphs.structures import Posts


class TermMatrices:
    def __init__(self, posts: Posts, workers: Workers) -> None:
        self.posts, self.workers = posts, workers

    @cached_property
    def by_resource(self) -> Csr:
        """Terms by resources: how many users gave the term to the resource."""
        return self._counts(self.posts.resource, self.posts.resource_count)

    @cached_property
    def by_user(self) -> Csr:
        """Terms by users: to how many resources the user gave the term."""
        return self._counts(self.posts.user, self.posts.user_count)

    @cached_property
    def cooccurrence(self) -> Csr:
        """Terms by terms: how many posts hold both. The diagonal is empty."""
        count = len(self.posts.user)
        by_post = self._counts(np.arange(count, dtype=np.int32), count).scipy()
        both = by_post @ by_post.T
        both.setdiag(0)
        both.eliminate_zeros()
        return Csr.of(both)

    def _counts(self, owner: Ids, width: int) -> Csr:
        from scipy.sparse import coo_array

        posts = self.posts
        at = (posts.terms, np.repeat(owner, np.diff(posts.offsets)))
        return Csr.of(coo_array((np.ones(len(posts.terms), np.float32), at), shape=(posts.term_count, width)))
