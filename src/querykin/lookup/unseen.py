"""Answering for a text that is not in the log, through the offered queries that are most like it."""

import math
from typing import NamedTuple

from querykin.core.results import Neighbor
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.structures import Lexicon
from querykin.lookup.rewrite import MOST_WORDS, Allowed, allow_all, is_filler, rewrite
from querykin.model.store import Store
from querykin.text.language import language_named

_LEAST_OVERLAP = 0.4
_PARTIAL = 0.6
"""What the score of a query that shares only some words can come to."""
_REWORDED = 0.9


class StandIn(NamedTuple):
    query: int
    neighbor: Neighbor


def stand_ins(store: Store, text: str, allowed: Allowed = allow_all) -> list[StandIn]:
    """Return the offered queries most like a text, best first. One that is `same` can lend its list."""
    lexicon, queries = store.lexicon, store.vocabulary("queries")
    if not lexicon or len(language_named(lexicon.language_code).segment(text).split()) > MOST_WORDS:
        return []
    rewritten = rewrite(store, text, allowed)
    trust = 0.99 * math.prod(change.confidence for change in rewritten.corrections)
    forms = {rewritten.corrected: trust} | {e.text: trust * e.change.confidence for e in rewritten.expansions}
    numerals = language_named(lexicon.language_code).numerals
    in_digits = (
        str(numerals.get(word, word)) if len(word) > 1 else word for word in rewritten.corrected.split()
    )
    forms.setdefault(" ".join(in_digits), trust * _REWORDED)
    found: dict[int, tuple[bool, float, str]] = {}
    own = store.find("queries", text)
    for form, confidence in forms.items():
        for query, score, relation in _matches(lexicon, queries, form, allowed):
            entry = relation == "same", round(score * confidence, 3), relation
            if query != own:
                found[query] = max(entry, found.get(query, entry))
    order = [
        query for query, (_, _, relation) in found.items() if allowed(text, queries.texts[query], relation)
    ]
    order.sort(key=lambda query: (not found[query][0], -found[query][1], -queries.frequency[query]))
    return [
        StandIn(query, Neighbor(queries.texts[query], found[query][1], rank, found[query][2]))
        for rank, query in enumerate(order, 1)
    ]


def _matches(
    lexicon: Lexicon, queries: Vocabulary, form: str, allowed: Allowed
) -> list[tuple[int, float, str]]:
    """Return the queries that share words with a text, rare words counting more and filler not at all."""
    rarities: dict[str, float] = {}
    total = float(lexicon.terms.frequency.max(initial=1))

    def rarity(word: str) -> float:
        if word not in rarities:
            term = lexicon.find(word)
            uses = 0 if term is None else lexicon.terms.frequency[term]
            rarities[word] = 0 if is_filler(lexicon, word, allowed) else math.log(2 + total / (uses + 1))
        return rarities[word]

    words = [word for word in form.split() if rarity(word)]
    shorter = (" ".join(words[:place] + words[place + 1 :]) for place in range(len(words)))
    spelt = [queries.texts.find(text) for text in (form, " ".join(words), *shorter)]
    terms = [term for word in words if (term := lexicon.find(word)) is not None]
    holders = [query for term in terms for query in lexicon.queries.row(term)[0].tolist()]
    matches = []
    for query in {query for query in (*spelt, *holders) if query is not None and queries.offered[query]}:
        if (text := queries.texts[query]) == form:
            matches.append((query, 1.0, "same"))
            continue
        others = [word for word in text.split() if rarity(word)]
        own, other = set(words), set(others)
        overlap = 2 * sum(map(rarity, sorted(own & other))) / (sum(map(rarity, words + others)) or 1)
        if words and words == others:
            matches.append((query, _REWORDED, "same"))
        elif overlap >= _LEAST_OVERLAP or (overlap and other < own):
            relation = "broader" if other < own else "narrower" if own < other else "related"
            matches.append((query, _PARTIAL * overlap, relation))
    return matches
