"""The clicks and words behind a pair's scores."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import islice

import numpy as np

from querykin.core.arrays import Doubles, Ids, Longs, Texts, ranges
from querykin.core.errors import QuerykinError
from querykin.core.results import Explanation, Overlap, Placing, QueryEvidence, Shared, TermEvidence
from querykin.core.settings import Level
from querykin.graphs.privacy import may_show_resource
from querykin.graphs.structures import ClickGraph, Logsonomy, Posts
from querykin.lookup.entities import explain_entities
from querykin.lookup.neighbors import listed, unknown_item
from querykin.lookup.reasons import query_reasons, term_reasons
from querykin.model.store import Store
from querykin.text.normalize import fold

_SHOWN = 10
_PIECE = 2**16

Counts = tuple[Ids, Doubles]
"""Distinct ids in ascending order, and a count for each."""


def explain(store: Store, a: str, b: str) -> Explanation:
    """Returns the evidence for two texts as queries, as terms, or as both if the model knows them so."""
    levels: list[Level] = [level for level in ("queries", "terms") if store.methods(level)]
    found = {level: [store.find(level, text, store.methods(level)[0]) for text in (a, b)] for level in levels}
    for side, text in enumerate((a, b)):
        if all(items[side] is None for items in found.values()):
            raise unknown_item(store, levels, text)
    pairs = {level: (x, y) for level, (x, y) in found.items() if x is not None and y is not None}
    if not pairs:
        query, term = (a, b) if found["queries"][0] is not None else (b, a)
        raise QuerykinError(
            f"{query!r} is only a query here and {term!r} only a term. Name two queries or two terms."
        )
    graph, logsonomy = store.graph, store.logsonomy
    return Explanation(
        fold(a),
        fold(b),
        _query_evidence(store, graph, *pairs["queries"]) if graph and "queries" in pairs else None,
        _term_evidence(store, logsonomy, fold(a), fold(b)) if logsonomy and "terms" in pairs else None,
    )


def _query_evidence(store: Store, graph: ClickGraph, a: int, b: int) -> QueryEvidence:
    rows = [(ids, counts.astype(np.float64)) for ids, counts in (graph.clicks.row(a), graph.clicks.row(b))]
    clicks = _overlap(
        rows[0], rows[1], graph.resources, partial(may_show_resource, graph), store.titles("queries")
    )
    words_a, words_b = (dict.fromkeys(graph.queries.texts[item].split()) for item in (a, b))
    placings = _placings(store, "queries", graph.queries.texts[a], graph.queries.texts[b])
    return QueryEvidence(
        placings,
        clicks,
        [word for word in words_a if word in words_b],
        [word for word in words_a if word not in words_b],
        [word for word in words_b if word not in words_a],
        [] if clicks.count else _bridges(graph, a, b),
        explain_entities(store, a, b),
        query_reasons(store, a, b, placings, clicks),
    )


def _bridges(graph: ClickGraph, a: int, b: int) -> list[str]:
    """The busiest offered queries that share a result with each of the two."""
    clicks = graph.clicks
    results = [clicks.row(item)[0] for item in (a, b)]
    edges = _places_of(np.concatenate(results), clicks.indices, clicks.width)
    queries = np.searchsorted(clicks.indptr, edges, side="right") - 1
    with_a, with_b = (queries[np.isin(clicks.indices[edges], own)] for own in results)
    both = np.intersect1d(with_a, with_b)
    both = both[graph.queries.offered[both]]
    busiest = both[np.argsort(-graph.queries.frequency[both], kind="stable")[:_SHOWN]]
    return [graph.queries.texts[item] for item in busiest]


def _places_of(wanted: Ids, ids: Ids, count: int) -> Longs:
    """The places in `ids` of the wanted ones. Pieces that stay in the cache beat `np.isin` severalfold."""
    marked = np.zeros(count, np.bool_)
    marked[wanted] = True
    starts = range(0, len(ids), _PIECE)
    return np.concatenate([np.flatnonzero(marked.take(ids[at : at + _PIECE])) + at for at in starts])


def _term_evidence(store: Store, logsonomy: Logsonomy, a: str, b: str) -> TermEvidence:
    posts, placings = logsonomy.posts, _placings(store, "terms", a, b)
    terms_a, terms_b = (_counted_terms(store, text) for text in (a, b))
    posts_a, posts_b = _posts_with(posts, terms_a), _posts_with(posts, terms_b)
    resources = _count(posts.resource[posts_a]), _count(posts.resource[posts_b])
    companions = _companions(posts, posts_a, terms_a), _companions(posts, posts_b, terms_b)
    return TermEvidence(
        placings,
        len(np.intersect1d(posts_a, posts_b, assume_unique=True)),
        _overlap(
            *resources, logsonomy.resources, partial(may_show_resource, logsonomy), store.titles("terms")
        ),
        _overlap(*companions, logsonomy.terms.texts, logsonomy.terms.offered.item),
        term_reasons(store, a, b, placings),
    )


def _counted_terms(store: Store, text: str) -> list[int]:
    """The ids of a text's terms; none if one of them is past `max_terms`, and so not in the logsonomy."""
    terms = [store.find("terms", word) for word in ([text] if store.facts["tagging"] else text.split())]
    return [term for term in terms if term is not None and None not in terms]


def _posts_with(posts: Posts, terms: list[int]) -> Longs:
    holders = [
        np.searchsorted(posts.offsets, np.flatnonzero(posts.terms == t), side="right") - 1 for t in terms
    ]
    return reduce(np.intersect1d, holders) if holders else np.zeros(0, np.int64)


def _companions(posts: Posts, chosen: Longs, own: list[int]) -> Counts:
    """Counts the terms of the chosen posts, apart from `own`."""
    starts, lengths = posts.offsets[chosen], posts.offsets[chosen + 1] - posts.offsets[chosen]
    terms = posts.terms[ranges(starts, lengths)[1]]
    return _count(terms[~np.isin(terms, own)])


def _count(ids: Ids) -> Counts:
    distinct, counts = np.unique(ids, return_counts=True)
    return distinct, counts.astype(np.float64)


def _overlap(
    a: Counts, b: Counts, names: Texts, may_show: Callable[[int], bool], titles: Texts | None = None
) -> Overlap:
    """Compares two rows of counts. Every id is counted, but only those that `may_show` allows are named."""
    ids, in_a, in_b = np.intersect1d(a[0], b[0], assume_unique=True, return_indices=True)
    counts_a, counts_b = a[1][in_a], b[1][in_b]
    products = counts_a * counts_b
    order = (n for n in np.argsort(-products, kind="stable") if may_show(int(ids[n])))
    strongest = [
        Shared(
            names[ids[n]], int(counts_a[n]), int(counts_b[n]), (titles[ids[n]] or None) if titles else None
        )
        for n in islice(order, _SHOWN)
    ]
    cosine = products.sum() / (np.linalg.norm(a[1]) * np.linalg.norm(b[1])) if len(ids) else 0
    return Overlap(int(a[1].sum()), int(b[1].sum()), len(ids), round(float(cosine), 6), strongest)


def _placings(store: Store, level: Level, a: str, b: str) -> list[Placing]:
    placings = []
    for method in store.methods(level):
        item, texts = store.find(level, a, method), store.vocabulary(level, method).texts
        found = [] if item is None else [n for n in listed(store.lists(method), texts, item) if n.target == b]
        entry = (found[0].score, found[0].rank, found[0].relation, found[0].kind) if found else (None, None)
        placings.append(Placing(method, *entry))
    return placings
