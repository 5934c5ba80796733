"""Posts for the term measures' benchmarks."""

import numpy as np

import querykin
from querykin.graphs.structures import Posts


def mined_posts(log, **options):
    """As `--preset benz` makes them."""
    model = querykin.mine(log, preset="benz", methods="cooccurrence", quiet=True, **options)
    return model.store.logsonomy.posts


def aol_posts(bench, scale, seed=0, max_terms=10_000):
    """Those of the generated `aol` log, kept beside it."""
    path = bench.folder / f"aol-{scale:g}-seed{seed}-{max_terms}-posts.npz"
    if not path.exists():
        part = path.with_suffix(".part.npz")
        np.savez(part, *mined_posts(bench.log("aol", scale, seed), max_terms=max_terms))
        part.rename(path)
    fields = list(np.load(path).values())
    return Posts(*fields[:4], *map(int, fields[4:]))


def _skewed(rng, count, size, offset):
    """Numbers below `count`, with a chance that falls as 1 / (number + offset)."""
    ranks = offset * ((1 + count / offset) ** rng.random(size, np.float32) - 1)
    return np.minimum(ranks.astype(np.int32), count - 1)


def _sorted_distinct(keys):
    keys.sort()
    return keys[np.r_[True, keys[1:] != keys[:-1]]]


def bookmarks(scale, terms=10_000, topics=3000):
    """A generated folksonomy like del.icio.us in size: some 100M triples, 476,000 users, 12.7M resources.

    Most resources are saved once. A tag comes from the resource's topic, the user's habits or common use.
    """
    rng = np.random.default_rng(0)
    users, resources, saves = (int(count * scale) for count in (476_000, 12_700_000, 36_500_000))
    resource = np.r_[np.arange(resources, dtype=np.int32), _skewed(rng, resources, saves - resources, 200)]
    topic_of = _skewed(rng, topics, resources, 20)
    activity = rng.lognormal(0, 1.3, users)
    fans = np.repeat(np.arange(users), 1 + rng.multinomial(2000 * topics, activity / activity.sum()))
    fans = rng.permutation(fans)
    user = fans[topic_of[resource] * 2000 + _skewed(rng, 2000, saves, 100)]
    user[:users] = np.arange(users)
    user, resource = (
        ids.astype(np.int32) for ids in np.divmod(_sorted_distinct(user * resources + resource), resources)
    )

    post = np.repeat(np.arange(len(user), dtype=np.int32), 1 + rng.poisson(2.2, len(user)))
    term, source = _skewed(rng, terms, len(post), 6), rng.integers(10, size=len(post), dtype=np.int8)
    for chosen, owner, owners in ((source < 6, topic_of[resource], topics), (source > 7, user, users)):
        vocabulary = _skewed(rng, terms, owners * 40, 20).reshape(owners, 40)
        term[chosen] = vocabulary[owner[post[chosen]], _skewed(rng, 40, chosen.sum(), 2)]
    cells = _sorted_distinct(post.astype(np.int64) * terms + rng.permutation(terms).astype(np.int32)[term])
    offsets = np.searchsorted(cells, np.arange(len(user) + 1) * terms)
    return Posts(offsets, (cells % terms).astype(np.int32), user, resource, terms, users, resources)
