"""A verdict on any two texts, and the clicks and words behind it."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Ids, Longs, Texts, ranges
from querykin.core.errors import QuerykinError, UnknownItemError
from querykin.core.results import (
    Change,
    Explanation,
    Neighbor,
    Overlap,
    Placing,
    QueryEvidence,
    Shared,
    TermEvidence,
    Verdict,
)
from querykin.core.settings import Level
from querykin.graphs.privacy import may_show_resource
from querykin.graphs.structures import ClickGraph, Logsonomy, Posts
from querykin.lookup.entities import explain_entities
from querykin.lookup.neighbors import TELLING_CLICKS, listed, look_up
from querykin.lookup.reasons import ALIKE, NUMBER, PARTLY_ALIKE, PHRASES, query_reasons, term_reasons
from querykin.lookup.rewrite import MOST_WORDS, Allowed, allow_all, rewrite
from querykin.lookup.unseen import stand_ins
from querykin.measures.registry import DEFAULTS
from querykin.model.store import Store
from querykin.text.normalize import fold

_SHOWN = 10
_PIECE = 2**16
_INVERSES = {"broader": "narrower", "narrower": "broader"}
_SUMMARIES = {
    "same": "They mean the same.",
    "broader": '"{b}" is the more general one.',
    "narrower": '"{b}" is the more specific one.',
    "sibling": "They are different choices of the same sort.",
    "related": "They are related, but not the same.",
    "unrelated": "They mean different things.",
    "unknown": "The log has too little to tell.",
}

Counts = tuple[Ids, Doubles]
"""Distinct ids in ascending order, and a count for each."""


class _Reading(NamedTuple):
    """A text, and the other ways in which the model can write it."""

    typed: str
    logged: str
    """The logged query or term that means the same, or else the corrected text."""
    corrected: str
    plain: str
    """Corrected, and without filler."""
    corrections: list[Change]
    expansions: dict[str, Change]


class _Finding(NamedTuple):
    relation: str
    reasons: list[str]


def explain(store: Store, a: str, b: str, allowed: Allowed = allow_all) -> Explanation:
    """Return a verdict on any two texts, with the evidence as queries, as terms, or as both.

    Unless one level has both texts, they are read as the logged ones that mean the same, by the changes that
    `allowed` lets through.
    """
    if not (fold(a) and fold(b)):
        raise QuerykinError("Name two texts to compare. One of these is empty.")
    first, second = (_read(store, text, allowed) for text in (a, b))
    if _levels_with(store, first.typed, second.typed):
        first, second = (reading._replace(logged=reading.typed) for reading in (first, second))
    x, y = first.logged, second.logged
    levels = _levels_with(store, x, y) if x != y or first.typed == second.typed else {}
    graph, logsonomy = store.graph, store.logsonomy
    queries = _query_evidence(store, graph, *levels["queries"]) if graph and "queries" in levels else None
    terms = _term_evidence(store, logsonomy, x, y) if logsonomy and "terms" in levels else None
    shared = queries.clicks if queries else terms.resources if terms else None
    relation, reasons = (
        (_Finding("same", ["They are one text, apart from case and spaces."]) if fold(a) == fold(b) else None)
        or _by_lists(store, first, second, allowed)
        or _by_rewriting(first, second)
        or _by_numbers(first, second)
        or _by_third(store, first, second, shared, allowed)
        or _by_results(store, first, second, shared)
    )
    how_read = [sentence for reading in (first, second) for sentence in _how_read(store, reading)]
    summary = _SUMMARIES[relation].format(a=first.typed, b=second.typed)
    verdict = Verdict(relation, summary, list(dict.fromkeys(how_read + reasons)), [x, y])
    return Explanation(first.typed, second.typed, queries, terms, verdict=verdict)


def _levels(store: Store) -> list[Level]:
    """Return the mined levels, the one that is shown first leading."""
    levels: list[Level] = [store.choose_level(), "queries", "terms"]
    return [level for level in dict.fromkeys(levels) if store.methods(level)]


def _levels_with(store: Store, *texts: str) -> dict[Level, list[int]]:
    """Return the levels that have all the texts, with their ids."""
    found = {}
    for level in _levels(store):
        items = [store.find(level, text, store.methods(level)[0]) for text in texts]
        if None not in items:
            found[level] = [item for item in items if item is not None]
    return found


def _read(store: Store, text: str, allowed: Allowed) -> _Reading:
    typed = fold(text)
    if not store.lexicon or len(typed.split()) > MOST_WORDS:
        return _Reading(typed, typed, typed, typed, [], {})
    rewritten, logged = rewrite(store, typed, allowed), typed
    if store.choose_level() not in _levels_with(store, typed):
        nearest = stand_ins(store, typed, allowed)[:1] if "fused" in store.methods("queries") else []
        same = (n.target for _, n in nearest if n.relation == "same")
        logged = next(same, rewritten.corrected)
    expansions = {expansion.text: expansion.change for expansion in rewritten.expansions}
    return _Reading(
        typed, logged, rewritten.corrected, rewritten.without_filler, rewritten.corrections, expansions
    )


def _how_read(store: Store, reading: _Reading) -> list[str]:
    if reading.logged != reading.typed:
        changes = _changes_to(reading, reading.logged)
        return [f'"{reading.typed}" is read as "{reading.logged}".', *changes]
    if _levels_with(store, reading.typed):
        return []
    return [f'The log does not have "{reading.typed}", or too few people used it.']


def _changes_to(reading: _Reading, form: str) -> list[str]:
    """Return a sentence for each change that leads from the typed text to one of its forms."""
    if form == reading.typed:
        return []
    sentences = [f'"{each.typed}" is corrected to "{each.written}".' for each in reading.corrections]
    if change := reading.expansions.get(form):
        sentences.append(f'"{change.typed}" is another way to say "{change.written}".')
    elif form == reading.plain != reading.corrected:
        dropped = " ".join(word for word in reading.corrected.split() if word not in form.split())
        sentences.append(f'"{dropped}" makes no difference in this log.')
    return sentences


def _list_of(store: Store, level: Level, text: str, allowed: Allowed) -> dict[str, Neighbor]:
    """Return the list that a look-up of the text gives, by target."""
    try:
        neighbors = look_up(store, level, text, None, hints=False, allowed=allowed).neighbors
    except UnknownItemError:
        return {}
    return {neighbor.target: neighbor for neighbor in neighbors}


def _by_lists(store: Store, first: _Reading, second: _Reading, allowed: Allowed) -> _Finding | None:
    """Judge by either text's list, so that the verdict agrees with what a look-up shows."""
    for level in _levels(store):
        for one, other in ((first, second), (second, first)):
            entries = _list_of(store, level, one.typed, allowed)
            if entry := entries.get(other.typed) or entries.get(other.logged):
                relation = entry.relation or "related"
                reason = f'"{entry.target}" is number {entry.rank} in the list for "{one.typed}".'
                return _Finding(relation if one is first else _INVERSES.get(relation, relation), [reason])
    return None


def _by_rewriting(first: _Reading, second: _Reading) -> _Finding | None:
    """Find a form that both texts have. Only one of them may use a synonym, so that none are chained."""
    for one, other in ((first, second), (second, first)):
        for form in (one.logged, one.corrected, one.plain, *one.expansions):
            if form in (other.typed, other.logged, other.corrected, other.plain):
                return _Finding("same", _changes_to(one, form) + _changes_to(other, form))
    return None


def _by_numbers(first: _Reading, second: _Reading) -> _Finding | None:
    """Call the same words with other numbers siblings, as they name another model, size or sequel."""
    (words_a, numbers_a), (words_b, numbers_b) = (
        (NUMBER.sub(" ", reading.plain).split(), NUMBER.findall(reading.plain)) for reading in (first, second)
    )
    if words_a == words_b and numbers_a and numbers_b and sorted(numbers_a) != sorted(numbers_b):
        return _Finding("sibling", ["They differ only in a number."])
    return None


def _by_third(
    store: Store, first: _Reading, second: _Reading, shared: Overlap | None, allowed: Allowed
) -> _Finding | None:
    """Judge by a text that is in both lists, and that means the same as one of the two."""
    if shared and _is_telling(shared) and shared.cosine < PARTLY_ALIKE:
        return None
    level = store.choose_level()
    of_a, of_b = (_list_of(store, level, reading.typed, allowed) for reading in (first, second))
    findings = []
    for third in (text for text in of_a if text in of_b):
        to_a, to_b = of_a[third].relation or "related", of_b[third].relation or "related"
        if (
            "same" in (to_a, to_b)
            and allowed(first.typed, third, to_a)
            and allowed(second.typed, third, to_b)
        ):
            relation = to_a if to_b == "same" else _INVERSES.get(to_b, to_b)
            reason = f'"{third}" {PHRASES[to_a]} "{first.typed}", and {PHRASES[to_b]} "{second.typed}".'
            findings.append(_Finding(relation, [reason]))
    relations = [finding.relation for finding in findings]
    return max(findings, key=lambda finding: relations.count(finding.relation), default=None)


def _by_results(store: Store, first: _Reading, second: _Reading, shared: Overlap | None) -> _Finding:
    """Judge by how far the two lead to the same results, and by whether one has all the other's words."""
    tagging = store.facts["tagging"]
    results = "items" if tagging else "results"
    words_a, words_b = set(first.plain.split()), set(second.plain.split())
    told = shared if shared and _is_telling(shared) else None
    if told and told.cosine >= ALIKE and not tagging:
        return _Finding("same", ["They lead to the same results, in nearly the same proportions."])
    if (words_a < words_b or words_b < words_a) and not (told and not told.count):
        relation = "narrower" if words_a < words_b else "broader"
        return _Finding(relation, ["One has all the words of the other, and more."])
    if words_a == words_b and not told:
        return _Finding("related", ["They have the same words in another order."])
    if shared and shared.cosine >= PARTLY_ALIKE:
        return _Finding("related", [f"Many of their {results} are the same."])
    if told and 2 * len(words_a & words_b) > min(len(words_a), len(words_b)):
        return _Finding("related", [f"They have words in common, but mostly other {results}."])
    if told:
        return _Finding("unrelated", [f"{'Few' if told.count else 'None'} of their {results} are the same."])
    return _Finding("unknown", ["No list links them, and the log has too little of one of them to compare."])


def _is_telling(shared: Overlap) -> bool:
    return min(shared.total_a, shared.total_b) >= TELLING_CLICKS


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
        [] if store.facts["tagging"] else query_reasons(store, a, b, _worth_telling(placings), clicks),
    )


def _bridges(graph: ClickGraph, a: int, b: int) -> list[str]:
    """Return the busiest offered queries that share a result with each of the two."""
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
    """Return the places in `ids` of the wanted ones.

    Working in pieces that stay in the cache is several times as fast as `np.isin`.
    """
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
    together = len(np.intersect1d(posts_a, posts_b, assume_unique=True))
    shared = _overlap(
        *resources, logsonomy.resources, partial(may_show_resource, logsonomy), store.titles("terms")
    )
    if store.facts["tagging"]:
        reasons = _tag_reasons(placings, shared, together)
    else:
        reasons = term_reasons(store, a, b, _worth_telling(placings))
    beside = _overlap(*companions, logsonomy.terms.texts, logsonomy.terms.offered.item)
    return TermEvidence(placings, together, shared, beside, reasons)


def _tag_reasons(placings: list[Placing], shared: Overlap, together: int) -> list[str]:
    """Return sentences on two tags in terms of items and people, as they have no searches or clicks."""
    reasons = [f"The kind of difference: {placing.kind}." for placing in placings if placing.kind]
    if shared.total_a and shared.total_b:  # else one is past `max_terms`, and was not counted
        reasons.append(
            f"Items with both tags: {shared.count:,}. Times that one person gave an item both: {together:,}."
        )
    if listing := [placing.method for placing in placings if placing.rank]:
        reasons.append(f"{len(listing)} of the {len(placings)} methods list it: {', '.join(listing)}.")
    return reasons


def _counted_terms(store: Store, text: str) -> list[int]:
    """Return the ids of a text's terms.

    None if one of them is past `max_terms`, and so not in the logsonomy.
    """
    terms = [store.find("terms", word) for word in ([text] if store.facts["tagging"] else text.split())]
    return [term for term in terms if term is not None and None not in terms]


def _posts_with(posts: Posts, terms: list[int]) -> Longs:
    holders = [
        np.searchsorted(posts.offsets, np.flatnonzero(posts.terms == t), side="right") - 1 for t in terms
    ]
    return reduce(np.intersect1d, holders) if holders else np.zeros(0, np.int64)


def _companions(posts: Posts, chosen: Longs, own: list[int]) -> Counts:
    """Count the terms of the chosen posts, apart from `own`."""
    starts, lengths = posts.offsets[chosen], posts.offsets[chosen + 1] - posts.offsets[chosen]
    terms = posts.terms[ranges(starts, lengths)[1]]
    return _count(terms[~np.isin(terms, own)])


def _count(ids: Ids) -> Counts:
    distinct, counts = np.unique(ids, return_counts=True)
    return distinct, counts.astype(np.float64)


def _overlap(
    a: Counts, b: Counts, names: Texts, may_show: Callable[[int], bool], titles: Texts | None = None
) -> Overlap:
    """Compare two rows of counts. Every id is counted, but only those that `may_show` allows are named."""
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


def _worth_telling(placings: list[Placing]) -> list[Placing]:
    """Leave out the default method if its list lacks the pair, as the verdict then comes from elsewhere."""
    return [placing for placing in placings if placing.rank or placing.method not in DEFAULTS.values()]


def _placings(store: Store, level: Level, a: str, b: str) -> list[Placing]:
    placings = []
    for method in store.methods(level):
        item, texts = store.find(level, a, method), store.vocabulary(level, method).texts
        found = [] if item is None else [n for n in listed(store.lists(method), texts, item) if n.target == b]
        entry = (found[0].score, found[0].rank, found[0].relation, found[0].kind) if found else (None, None)
        placings.append(Placing(method, *entry))
    return placings
