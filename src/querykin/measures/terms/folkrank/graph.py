"""FolkRank's graph laid out for random walks, with each term's, user's and resource's triples."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Ids, Longs, offsets_of
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import spans
from querykin.graphs.structures import Posts
from querykin.measures.terms.matrices import TermMatrices

_AHEAD = 16


class Folksonomy(NamedTuple):
    """Adjacency lists. Nodes are numbered terms first, by falling frequency, then users, then resources."""

    terms: int
    first_resource: int
    indptr: Longs
    """Where each node's triples start."""
    ends: Ids
    """A row for each triple of each node, with its two other nodes, the term first. A node's rows are
    shuffled, so that any run of them is a fair sample."""

    @classmethod
    def of(cls, matrices: TermMatrices, from_terms: bool = True) -> "Folksonomy":
        """Build the graph from the posts, with one thread for each kind of node.

        Without `from_terms` the terms get no rows, which saves a third of the memory.
        """
        posts, kinds = matrices.posts, spans(3, 1)[0 if from_terms else 1 :]
        firsts = offsets_of(np.array([posts.term_count, posts.user_count, posts.resource_count])).tolist()
        node_of = np.argsort(matrices.by_frequency).astype(np.int32)
        fields: list[Any] = [np.require(column, requirements="W") for column in posts[:4]]
        posts = Posts(*(fields + list(posts[4:])))  # Read-only arrays would make numba compile again.
        indptr = np.zeros(firsts[-1] + 1, np.int64)
        graph = cls(firsts[1], firsts[2], indptr, np.empty((len(kinds) * len(posts.terms), 2), np.int32))

        def lay_out(kind: int, _: int) -> None:
            # Each node's end serves as its cursor, and gets there as its rows are filled.
            cursors = indptr[firsts[kind] + 1 : firsts[kind + 1] + 1]
            _place(posts, node_of, kind, indptr[1:], graph._replace(ends=graph.ends[:0]))
            bounds = offsets_of(cursors) + (kind - kinds[0][0]) * len(posts.terms)
            cursors[:] = bounds[:-1]
            _place(posts, node_of, kind, indptr[1:], graph)
            _shuffle(bounds, graph.ends.view(np.int64).ravel())

        matrices.workers.map(lay_out, kinds[::-1])
        return graph


@helper
def random_unit(seed: int) -> float:
    """A pseudo-random number from 0 to 1 that depends on `seed` alone, by SplitMix64's mixer."""
    bits = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11))) / 2**53


@kernel
def _place(posts: Posts, node_of: Ids, kind: int, cursors: Longs, graph: Folksonomy) -> None:
    """Write the rows of `ends` for the terms (`kind` 0), users (1) or resources (2).

    If `ends` is empty, this only counts each node's rows in `cursors`.
    """
    offsets, terms, users, resources, ends = (
        posts.offsets,
        posts.terms,
        posts.user,
        posts.resource,
        graph.ends,
    )
    for post in range(len(users)):
        user, resource = graph.terms + users[post], graph.first_resource + resources[post]
        if kind == 2 and post + 2 * _AHEAD < len(users):
            prefetch(cursors, graph.first_resource + resources[post + 2 * _AHEAD])
            prefetch(ends, cursors[graph.first_resource + resources[post + _AHEAD]])
        for at in range(offsets[post], offsets[post + 1]):
            term = np.int64(node_of[terms[at]])
            node = term if kind == 0 else user if kind == 1 else resource
            if len(ends):
                ends[cursors[node], 0] = user if kind == 0 else term
                ends[cursors[node], 1] = user if kind == 2 else resource
            cursors[node] += 1


@kernel
def _shuffle(bounds: Longs, rows: Longs) -> None:
    """Shuffle each node's rows by Fisher-Yates, with fixed seeds."""
    for node in range(len(bounds) - 1):
        start = bounds[node]
        for at in range(start + 1, bounds[node + 1]):
            other = start + int(random_unit(at) * (at + 1 - start))
            rows[at], rows[other] = rows[other], rows[at]
