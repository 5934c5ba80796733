"""The five measures as their definitions read, dense and in float64, and posts to try them on."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from querykin.core.arrays import offsets_of
from querykin.graphs.structures import Posts


def posts_of(triples, term_count=None):
    """From (user, term, resource) ids. Users and resources are renumbered; terms may be left unused."""
    user, term, resource = np.array(triples, np.int32).reshape(-1, 3).T
    (users, user), (resources, resource) = (np.unique(ids, return_inverse=True) for ids in (user, resource))
    rows = np.unique(np.column_stack([user, resource, term]), axis=0).astype(np.int32)
    pairs, sizes = np.unique(rows[:, :2], axis=0, return_counts=True)
    term_count = int(term.max()) + 1 if term_count is None else term_count
    columns = (np.ascontiguousarray(column) for column in (rows[:, 2], pairs[:, 0], pairs[:, 1]))
    return Posts(offsets_of(sizes), *columns, term_count, len(users), len(resources))


def _counts(posts, owner, width):
    counts = np.zeros((posts.term_count, width))
    np.add.at(counts, (posts.terms, np.repeat(owner, np.diff(posts.offsets))), 1)
    return counts


def by_resource(posts):
    return _counts(posts, posts.resource, posts.resource_count)


def by_user(posts):
    return _counts(posts, posts.user, posts.user_count)


def together(posts):
    counts = np.zeros((posts.term_count, posts.term_count))
    for terms in np.split(posts.terms, posts.offsets[1:-1]):
        counts[np.ix_(terms, terms)] += 1
    np.fill_diagonal(counts, 0)
    return counts


def _listed(scores):
    """Pairs with no connection are NaN."""
    return np.where(scores == 0, np.nan, scores)


def _cosines(vectors):
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return _listed(unit @ unit.T)


def folkrank(posts, damping=0.85):
    terms, users = posts.term_count, posts.user_count
    nodes = terms + users + posts.resource_count
    sizes = np.diff(posts.offsets)
    user, resource = np.repeat(terms + posts.user, sizes), np.repeat(terms + users + posts.resource, sizes)
    graph = np.zeros((nodes, nodes))
    for edge in ((posts.terms, user), (posts.terms, resource), (user, resource)):
        np.add.at(graph, edge, 1)
    graph += graph.T
    system = np.eye(nodes) - damping * graph / np.maximum(graph.sum(axis=0), 1)
    boosted = (1 + terms * np.eye(nodes, terms)) / (nodes + terms)
    scores = np.linalg.solve(system, (1 - damping) * (boosted - 1 / nodes))[:terms].T
    component = connected_components(graph)[1][:terms]
    return np.where(component == component[:, None], scores, np.nan)


SCORES = {
    "cooccurrence": lambda posts: _listed(together(posts)),
    "tag_context": lambda posts: _cosines(together(posts)),
    "resource_context": lambda posts: _cosines(by_resource(posts)),
    "user_context": lambda posts: _cosines(by_user(posts)),
    "folkrank": folkrank,
}
