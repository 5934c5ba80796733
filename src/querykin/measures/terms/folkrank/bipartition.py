"""FolkRank's graph as the users and the resources see it, laid out for passes over all of them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Csr, Floats, Ids, Longs
from querykin.core.workers import spans
from querykin.graphs.structures import Posts
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.simd_panels import PANEL_WIDTH

_HUBS = 8192
"""So many rows of a panel fit in the cache."""
_BLOCK_ENTRIES = 1_000_000


class Bipartition(NamedTuple):
    """The users and the resources as the two parts of a bipartite graph, each node with its terms.

    The part with fewer nodes is *kept* in a panel. The other is *streamed* past it, except for its hubs,
    which have a small panel of their own. Streamed nodes are numbered hubs first, and then the light nodes by
    `last_batch`. Terms go by falling frequency.
    """

    kept_terms: Csr
    """Kept nodes by terms."""
    streamed_terms: Csr
    last_batch: Ids
    """For each light node, the batch of `PANEL_WIDTH` terms that holds its rarest."""
    hub_posts: Csr
    """Kept nodes by hubs."""
    light_posts: Csr
    """Streamed nodes by kept nodes. The hubs' rows are empty."""
    kept_degrees: Floats
    streamed_degrees: Floats
    loops: Floats
    """The weight of a kept node's paths to a streamed node and straight back, undamped."""

    @classmethod
    def of(cls, matrices: TermMatrices) -> "Bipartition":
        """Build it one array at a time, since their copies set FolkRank's peak of memory."""
        posts, order = matrices.posts, matrices.by_frequency
        sides = (matrices.by_user, posts.user), (matrices.by_resource, posts.resource)
        (kept_counts, kept), (streamed_counts, streamed) = sides if keeps_users(posts) else sides[::-1]
        sizes = np.diff(posts.offsets).astype(np.float32)
        kept_degrees = _degrees(kept, sizes, kept_counts.width)
        streamed_degrees = _degrees(streamed, sizes, streamed_counts.width)
        loops = np.bincount(kept, sizes**2 / streamed_degrees[streamed], len(kept_degrees))

        # Sorting by size makes the loops' lengths easy to predict, and keeps the busy nodes cached.
        kept_order = np.argsort(-kept_degrees, kind="stable")
        streamed_order, last_batch = _streamed_order(matrices, streamed, streamed_degrees)
        kept_place, streamed_place = _places(kept_order), _places(streamed_order)
        shape, hubs = (len(streamed_place), len(kept_place)), len(streamed_place) - len(last_batch)
        hub_posts, light_posts = _split_posts(sizes, streamed_place[streamed], kept_place[kept], shape, hubs)
        streamed_terms = _transposed(streamed_counts, order, streamed_place)
        return cls(
            _transposed(kept_counts, order, kept_place),
            streamed_terms,
            last_batch,
            hub_posts,
            light_posts,
            kept_degrees[kept_order],
            streamed_degrees[streamed_order],
            loops[kept_order].astype(np.float32),
        )


def keeps_users(posts: Posts) -> bool:
    """Whether the users are the kept part."""
    return posts.user_count <= posts.resource_count


def _degrees(owners: Ids, sizes: Floats, count: int) -> Floats:
    """The degree of each of `count` users or resources, from each post's owner and number of terms."""
    return np.maximum(2 * np.bincount(owners, sizes, count), 1).astype(np.float32)


def _streamed_order(matrices: TermMatrices, owners: Ids, degrees: Floats) -> tuple[Ids, Ids]:
    """The streamed nodes in their order, and `Bipartition.last_batch`."""
    posts, hubs, last_batch = matrices.posts, min(_HUBS, len(degrees)), np.zeros(len(degrees), np.int32)
    batches = _places(matrices.by_frequency) // PANEL_WIDTH
    np.maximum.at(last_batch, owners, np.maximum.reduceat(batches[posts.terms], posts.offsets[:-1]))
    last_batch[np.argpartition(-degrees, hubs - 1)[:hubs]] = -1
    post_counts = np.minimum(np.bincount(owners, minlength=len(degrees)), 255).astype(np.uint8)
    # Short integers sort in linear time.
    order = np.lexsort((post_counts, last_batch.astype(np.min_scalar_type(-1 - batches.max()))))
    return order.astype(np.int32), last_batch[order[hubs:]]


def _split_posts(
    sizes: Floats, streamed: Ids, kept: Ids, shape: tuple[int, int], hubs: int
) -> tuple[Csr, Csr]:
    """`Bipartition.hub_posts` and `light_posts`, from each post's number of terms and its two nodes."""
    at_hub = streamed < hubs
    hub_posts = Csr.of(csr_array((sizes[at_hub], (kept[at_hub], streamed[at_hub])), (shape[1], hubs)))
    return hub_posts, Csr.of(csr_array((sizes[~at_hub], (streamed[~at_hub], kept[~at_hub])), shape))


def _places(order: Ids | Longs) -> Ids:
    """Each item's place in `order`."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def _transposed(counts: Csr, order: Ids, place: Ids) -> Csr:
    """The transpose of `counts`, with its rows taken in `order` and each column moved to its `place`."""
    rows = counts.scipy()[order]
    for start, stop in spans(rows.nnz, _BLOCK_ENTRIES):
        rows.indices[start:stop] = place[rows.indices[start:stop]]
    return Csr.of(rows.T)
