"""Which terms are joined by a path through users and resources."""

import numpy as np

from querykin.core.arrays import Ids, Longs
from querykin.core.jit import jit
from querykin.graphs.structures import Posts


def components_of(posts: Posts) -> Ids:
    """For each term, the lowest term of its component."""
    parents = np.arange(posts.term_count, dtype=np.int32)
    for owners, count in ((posts.user, posts.user_count), (posts.resource, posts.resource_count)):
        _join_terms(posts.offsets, posts.terms, owners, np.full(count, -1, np.int32), parents)
    while not np.array_equal(parents, parents[parents]):
        parents = parents[parents]
    return parents


@jit
def _join_terms(offsets: Longs, terms: Ids, owners: Ids, first_terms: Ids, parents: Ids) -> None:
    """Join each term to the first one that its post's owner was seen with, by Rem's union-find."""
    for post in range(len(owners)):
        if first_terms[owners[post]] < 0:
            first_terms[owners[post]] = terms[offsets[post]]
        for at in range(offsets[post], offsets[post + 1]):
            one, other = first_terms[owners[post]], terms[at]
            while parents[one] != parents[other]:
                if parents[one] < parents[other]:
                    one, other = other, one
                above = parents[one]
                parents[one] = parents[other]
                one = above
