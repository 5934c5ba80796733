"""The array code behind both graphs, against sets and counters."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

from querykin.core.arrays import Texts
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.graphs import hashes, logsonomy, numbering
from querykin.graphs.click_graph import build_click_graph
from querykin.graphs.pairs import count_pairs
from querykin.graphs.string_sort import number_texts
from querykin.logs.engine import Engine, Shards, open_engine
from querykin.logs.reader import read_log
from tests.support import log_of


@pytest.mark.parametrize(("seed", "count"), list(enumerate([0, 1, 2, 25, 300, 5000, 150_000])))
def test_texts_are_numbered_in_code_point_order(seed, count):
    rng = np.random.default_rng(seed)
    pieces = ["", "\0", "a", "b", "é", "沙", "😀", "\uffff", "1234567", "http://www.shop.example/"]
    texts = ["".join(pieces[i] for i in row) for row in rng.integers(len(pieces), size=(count, 5)).tolist()]
    distinct, ids = number_texts(Texts.of(texts))
    expected = sorted(set(texts))
    assert distinct.arrow().to_pylist() == expected
    assert [expected[place] for place in ids] == texts


def random_rows(seed):
    rng = np.random.default_rng(seed)
    return [
        (
            f"u{rng.integers(40)}",
            " ".join(f"w{word}" for word in rng.zipf(1.6, rng.integers(1, 4))),
            f"r{rng.zipf(1.5)}" if rng.random() < 0.9 or seed % 2 else None,
            int(rng.integers(seed % 2, 4)),
        )
        for _ in range(600)
    ]


def click_graph(engine, log, settings):
    filtering = count_pairs(engine, log, settings)
    return build_click_graph(engine, log, settings), filtering


def whole_logsonomy(engine, log, settings):
    return logsonomy.shard_logsonomy(engine, log, settings, logsonomy.clicks_of(log)).gather(engine)


def build(builder, rows, **options):
    settings = Settings.from_options(**options)
    with open_engine() as engine:
        log = read_log(engine, [log_of("user query url clicks", rows)], settings, Progress(quiet=True))
        return builder(engine, log, settings)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("preset", "least"), [(None, 1), (None, 2), ("liu", 1), ("liu", 3)])
def test_click_graph(seed, preset, least):
    rows = random_rows(seed)
    graph, filtering = build(click_graph, rows, preset=preset, min_clicks=least)
    votes, typists = defaultdict(list), defaultdict(set)
    for user, query, resource, clicks in rows:
        typists[query].add(user)
        if resource:
            votes[query, resource] += [user] * clicks
    weights = {pair: len(users if preset else set(users)) for pair, users in votes.items()}
    edges = sorted((*pair, weight) for pair, weight in weights.items() if weight >= least)
    queries = sorted({edge[0] for edge in edges} if preset else typists)
    assert graph.queries.texts.arrow().to_pylist() == queries
    assert graph.resources.arrow().to_pylist() == sorted({edge[1] for edge in edges})
    assert edges == [
        (query, graph.resources[column], weight)
        for row, query in enumerate(queries)
        for column, weight in zip(*graph.clicks.row(row), strict=True)
    ]
    assert graph.queries.users.tolist() == [len(typists[query]) for query in queries]
    assert graph.queries.frequency.tolist() == [sum(e[2] for e in edges if e[0] == q) for q in queries]
    assert graph.unclicked.tolist() == [sum(row[1:3] == (q, None) for row in rows) for q in queries]
    resources = len({resource for _, resource in votes})
    if len(votes) > len(edges) or filtering:
        assert filtering.before == {"queries": len(typists), "resources": resources, "edges": len(votes)}


@pytest.mark.parametrize("least", [1, 3])
@pytest.mark.parametrize("most_repeats", [2, 1000])
def test_a_log_of_totals_merges_its_repeated_pairs(monkeypatch, least, most_repeats):
    monkeypatch.setattr(numbering, "BATCH_ROWS", 16)
    monkeypatch.setattr("querykin.logs.engine.MAP_BATCH_ROWS", 50)
    monkeypatch.setattr(hashes, "SLICE_ROWS", 90)
    monkeypatch.setattr(Engine, "most_broadcast_rows", most_repeats)
    rows = random_rows(1)
    graph, filtering = build(click_graph, rows, columns={"user": ""}, min_clicks=least)
    totals = Counter()
    for _, query, resource, clicks in rows:
        totals[query, resource] += clicks
    edges = graph.clicks.scipy().todok().items()
    found = {(graph.queries.texts[row], graph.resources[column]): weight for (row, column), weight in edges}
    assert found == {pair: clicks for pair, clicks in totals.items() if clicks >= least}
    if least > 1:
        assert list(filtering.before.values()) == [
            *(len(set(side)) for side in zip(*totals, strict=True)),
            len(totals),
        ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("batch", "key_bits"), [(70, 63), (10_000, 8)])
def test_logsonomy(monkeypatch, seed, batch, key_bits):
    monkeypatch.setattr(logsonomy, "KEY_BITS", key_bits)
    monkeypatch.setattr(logsonomy, "BATCH_ROWS", batch)
    rows = random_rows(seed)
    found = build(whole_logsonomy, rows, max_terms=20)
    triples = {(u, r, word) for u, query, r, clicks in rows if r and clicks for word in query.split()}
    frequency = Counter(word for _, _, word in triples)
    terms = sorted(sorted(frequency, key=lambda word: (-frequency[word], word))[:20])
    triples = sorted(triple for triple in triples if triple[2] in terms)
    users, posts = sorted({triple[0] for triple in triples}), found.posts
    assert triples == [
        (users[posts.user[post]], found.resources[posts.resource[post]], found.terms.texts[term])
        for post in range(len(posts.user))
        for term in posts.terms[posts.offsets[post] : posts.offsets[post + 1]]
    ]
    assert posts[4:] == (20, len(users), len({triple[1] for triple in triples}))
    assert found.terms.frequency.tolist() == [frequency[term] for term in terms]
    assert found.terms.users.tolist() == [len({u for u, _, w in triples if w == term}) for term in terms]


@pytest.mark.parametrize("seed", range(2))
def test_shards_of_users_give_the_whole_logsonomy(monkeypatch, seed):
    """Rows without a user share the first shard, and the last shard has none of the terms that are kept."""
    rows = [(user if n % 5 else None, *rest) for n, (user, *rest) in enumerate(random_rows(seed))]
    rows.append(("z", "rare", "unshared", 1))
    bounds = ["", "u", "u2", "u3", "v", "zz"]

    def by_ranges(engine, common, key, make):
        engine.is_local = False
        ranges = (f"{key} >= '{low}' AND {key} < '{high}'" for low, high in pairwise(bounds))
        return Shards(engine, [make(engine, f"(FROM ({common}) WHERE {own})") for own in ranges])

    whole = build(whole_logsonomy, rows, max_terms=5)
    monkeypatch.setattr(Engine, "shards", by_ranges)
    joined = build(whole_logsonomy, rows, max_terms=5)
    np.testing.assert_equal(joined.posts, whole.posts)
    assert joined.resources.arrow() == whole.resources.arrow()
    assert joined.terms.texts.arrow() == whole.terms.texts.arrow()
    assert joined.terms.frequency.tolist() == whole.terms.frequency.tolist()
    assert joined.terms.users.tolist() == whole.terms.users.tolist()
