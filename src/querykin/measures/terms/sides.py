"""The users and the resources as two sides of one graph, laid out for their elimination.

The kind with fewer nodes is kept in a panel. The other is streamed past it, except for its hubs, whose own
panel fits in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Floats, Ids
from querykin.measures.terms.matrices import TermMatrices

_HUBS = 8192


class Sides(NamedTuple):
    """Terms go by falling frequency. The streamed nodes are the hubs, then the rest by their rarest term."""

    kept_terms: Csr
    streamed_terms: Csr
    rarest: Ids
    """The last term of each streamed node past the hubs."""
    hub_posts: Csr
    """Kept nodes by hubs."""
    light_posts: Csr
    """Streamed nodes by kept nodes. The hubs' rows are empty."""
    kept_degrees: Floats
    streamed_degrees: Floats
    loops: Floats
    """The weight of a kept node's paths to a streamed node and straight back, undamped."""

    @classmethod
    def of(cls, matrices: TermMatrices) -> "Sides":
        kept, streamed, posts = matrices.by_user, matrices.by_resource, matrices.post_sizes.scipy()
        if kept.width > streamed.width:
            kept, streamed, posts = streamed, kept, posts.T
        order = matrices.by_frequency
        kept_terms, streamed_terms = (counts.scipy()[order].T.tocsr() for counts in (kept, streamed))
        posts = posts.T.tocsr()
        # Nodes of a size side by side make the loops' lengths easy to predict, and keep the busy ones cached.
        by_size = np.argsort(-np.bincount(posts.indices, minlength=kept.width), kind="stable")
        kept_terms, posts = kept_terms[by_size], posts[:, by_size]
        degrees, hubs = _degrees(posts), min(_HUBS, streamed.width)
        loops = posts.power(2).T @ (1 / degrees)

        rarest = streamed_terms.indices[streamed_terms.indptr[1:] - 1]
        rarest[np.argpartition(-degrees, hubs - 1)[:hubs]] = -1
        places = np.argsort(rarest.astype(np.min_scalar_type(-len(order))), kind="stable")
        streamed_terms, light = Csr.of(streamed_terms[places]), Csr.of(posts[places[hubs:]])
        return cls(
            Csr.of(kept_terms),
            streamed_terms,
            rarest[places[hubs:]].astype(np.int32),
            Csr.of(posts[places[:hubs]].T),
            light._replace(indptr=np.r_[np.zeros(hubs, np.int64), light.indptr]),
            _degrees(kept_terms),
            degrees[places],
            loops,
        )


def _degrees(counts: Any) -> Floats:
    degrees: Floats = np.maximum(2 * counts.sum(axis=1), 1)
    return degrees
