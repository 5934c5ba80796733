"""Seeded posts of awkward shapes."""

import numpy as np

from tests.measures.terms.plain import posts_of


def _skewed(rng, count, size):
    return rng.permutation(count)[(count ** rng.random(size)).astype(int) - 1]


def _triples(rng, posts, users, terms, resources, longest=4):
    sizes = rng.integers(1, longest + 1, posts)
    user, resource = (np.repeat(_skewed(rng, count, posts), sizes) for count in (users, resources))
    return np.column_stack([user, _skewed(rng, terms, sizes.sum()), resource])


def hubs_and_leaves(rng):
    """Some term ids are never used, and some terms always stand alone."""
    return posts_of(_triples(rng, 1500, 200, 300, 400), term_count=310)


def few_users(rng):
    """Most resources have one user, so long walks matter."""
    triples = _triples(rng, 700, 8, 200, 2)
    triples[:, 2] = triples[:, 0] * 50 + rng.integers(55, size=len(triples))
    return posts_of(triples)


def few_resources(rng):
    return posts_of(_triples(rng, 900, 5000, 150, 6))


def islands(rng):
    """Components from one triple to hundreds, their terms interleaved."""
    sizes = [1, 1, 2, 3, 5, 8, 40, 150, 150]
    parts = [_triples(rng, size, 30, 25, 30) * len(sizes) + island for island, size in enumerate(sizes)]
    return posts_of(np.vstack(parts))


def twins(rng):
    """Every term has two others that go wherever it goes, so that scores tie."""
    triples = _triples(rng, 400, 60, 50, 80)
    return posts_of(np.vstack([triples + np.array([0, 50 * copy, 0]) for copy in range(3)]))


def chain(rng):
    """The slowest to mix: each post shares one term with the next."""
    terms = rng.permutation(140)
    return posts_of([(post, term, post) for post in range(139) for term in terms[post : post + 2]])


def well_mixed(rng, cliques=()):
    """Like a large log: every user and resource meets many of the others."""
    triples = rng.integers([250, 600, 250], size=(30_000, 3))
    topical = rng.random(len(triples)) < 0.7
    triples[topical, 1] = triples[topical, 2] % 50 * 12 + rng.integers(12, size=topical.sum())
    return posts_of(np.vstack([triples, *cliques]))


def long_queries(rng):
    """Each post has many terms, and most have a user and a resource of their own."""
    return posts_of(_triples(rng, 150, 5000, 400, 5000, longest=20))


def one_hub(rng):
    """Half of the triples name one resource."""
    triples = _triples(rng, 900, 400, 300, 600)
    triples[: len(triples) // 2, 2] = 0
    return posts_of(triples)


def private_terms(rng):
    """One user keeps to a cluster of rare terms, which walks leave slowly and only for one frequent term."""
    triples = _triples(rng, 1500, 200, 300, 400)
    cluster = [(999, term, 999) for term in (np.bincount(triples[:, 1]).argmax(), *range(300, 312))]
    return posts_of(np.vstack([triples, cluster]))


SHAPES = [
    hubs_and_leaves,
    few_users,
    few_resources,
    islands,
    twins,
    chain,
    long_queries,
    one_hub,
    private_terms,
]
