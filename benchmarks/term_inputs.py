"""Posts and logs for the term measures' benchmarks."""

import duckdb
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


def bookmarks(scale, terms=10_000, topics=3000, seed=0):
    """A generated folksonomy like del.icio.us in size: some 100M triples, 476,000 users, 12.7M resources.

    Most resources are saved once. A tag comes from the resource's topic, the user's habits or common use.
    """
    rng = np.random.default_rng(seed)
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


SEARCH_SHAPES = {
    "heavy-users": {"users": 1000, "queries": 167_000, "rows": 408_000, "words": 3.3},
    "long-queries": {"users": 20_000, "queries": 40_000, "rows": 100_000, "words": 12},
    "hub-url": {"users": 50_000, "queries": 167_000, "rows": 408_000, "words": 3.3, "hub_share": 0.5},
}
"""The first has about the counts of a real web-search log, whose commonest words nearly every user typed."""


def search_log(bench, shape, seed=0):
    """The path of a generated log of one of `SEARCH_SHAPES`, written on first use."""
    path = bench.folder / f"{shape}-seed{seed}.csv"
    if not path.exists():
        part = path.with_suffix(".part")
        _write_searches(part, np.random.default_rng(seed), **SEARCH_SHAPES[shape])
        part.rename(path)
    return path


def _write_searches(path, rng, users, queries, rows, words, hub_share=0.0, topics=4000):
    """Write `rows` clicks. A query has a topic, which gives it half of its words and most of its URLs.

    `words` is the mean length of a query, and `hub_share` the share of the clicks that go to one URL.
    """
    activity = rng.lognormal(0, 0.6, users)
    asker = rng.choice(users, queries, p=activity / activity.sum())
    topic = _skewed(rng, topics, users * 64, 50)[asker * 64 + _skewed(rng, 64, queries, 3)]

    def draw(count, topic_of, own, common, offset):
        by_topic = _skewed(rng, count, topics * own, 20 * offset).reshape(topics, own)
        topical = by_topic[topic_of, _skewed(rng, own, len(topic_of), 2)]
        return np.where(rng.random(len(topical)) < common, _skewed(rng, count, len(topical), offset), topical)

    lengths = 1 + rng.poisson(words - 1, queries)
    letters = np.array([consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aeiou"])
    word = draw(50_000, np.repeat(topic, lengths), 40, 0.5, 2) * 7919 % 80**3
    spelt = letters[word % 80] + letters[word // 80 % 80] + letters[word // 6400]
    texts = np.array([" ".join(query) for query in np.split(spelt, np.cumsum(lengths)[:-1])])

    edges = int(0.69 * rows)
    query = np.r_[np.arange(queries), rng.integers(queries, size=edges - queries)]
    url = np.where(rng.random(edges) < hub_share, 0, 1 + draw(5_000_000, topic[query], 250, 0.35, 3))
    edge = np.r_[np.arange(edges), _skewed(rng, edges, rows - edges, 300)]
    user = np.where(rng.random(rows) < 0.1, rng.choice(asker, rows), asker[query[edge]])
    clicks = {"user": user, "query": texts[query[edge]].astype(object), "url": url[edge]}
    with duckdb.connect() as connection:
        connection.register("clicks", clicks)
        table = connection.sql(
            "SELECT user, query, 'http://www.site' || url || '.example' AS url FROM clicks"
        )
        table.write_csv(str(path))
