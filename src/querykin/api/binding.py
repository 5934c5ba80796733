"""Decisions applied to look-ups, so that no answer offers a blocked word or a rejected pair."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product, starmap
from typing import TYPE_CHECKING, Any

from querykin.core.errors import UnknownItemError
from querykin.core.results import Explanation, Neighbor, Overlap, Placing, Result, Rewrite
from querykin.core.settings import require_count
from querykin.lookup.rewrite import rewrite, variants_of
from querykin.model.store import Store
from querykin.rules.blocklist import Refusals
from querykin.rules.rule import Decision

if TYPE_CHECKING:
    from querykin.lookup.results import ResultFinder

_USUAL_RESULTS = 10
_QUOTED = re.compile(r'"([^"]+)"')


def refusals_of(store: Store, decisions: Iterable[Decision]) -> Refusals:
    """Return what the decisions refuse, with the model's misspellings and inflections of rejected terms."""
    return Refusals(decisions, lambda terms: variants_of(store.lexicon, terms) if store.lexicon else {})


def bound_neighbors(text: str, neighbors: list[Neighbor], refusals: Refusals) -> list[Neighbor]:
    """Return the neighbours that may be offered for a text, ranked from 1 without gaps."""
    if not refusals:
        return neighbors
    kept = [each for each in neighbors if refusals.allows(text, each.target, each.relation)]
    if len(kept) == len(neighbors):
        return neighbors
    return [replace(each, rank=rank) for rank, each in enumerate(kept, 1)]


def bound_results(
    finder: "ResultFinder", refusals: Refusals, text: str, top: int | None = None, proven: bool = False
) -> list[Result]:
    """Return a text's products. Nothing is pooled over a rejected pair, or named with a blocked word."""
    if top is not None:
        require_count("top", top)
    if not refusals:
        return finder.results(text, proven=proven)[: top or _USUAL_RESULTS]
    blocks = refusals.blocklist.blocks
    found = [] if blocks(text) else finder.results(text, refusals.allows, proven=proven)
    kept = [each for each in found if not (blocks(each.resource) or blocks(each.title or ""))]
    return kept[: top or _USUAL_RESULTS]


def bound_error(error: UnknownItemError, refusals: Refusals) -> UnknownItemError:
    """Return the error for an unknown text with only the nearest spellings that may be offered."""
    return error.with_hints([hint for hint in error.nearest if not refusals.refuses(error.text, hint)])


def bound_rewrite(store: Store, text: str, refusals: Refusals) -> Rewrite:
    """Rewrite a text. A blocked word that was typed stays as typed, but nothing is offered with it."""
    if not refusals:
        return rewrite(store, text)
    found = rewrite(store, text, refusals.allows)
    query, blocks = found.query, refusals.blocklist.blocks

    def refused(form: str) -> bool:
        """Swaps that are each allowed can still add up to a blocked phrase or a rejected pair."""
        return form != query and (refusals.rejects(query, form) or (blocks(form) and not blocks(query)))

    if refused(found.corrected):
        return Rewrite(query, query, [], query, [])
    expansions = [
        each
        for each in found.expansions
        if not any(refusals.refuses(form, each.text) for form in (query, found.corrected))
    ]
    shortened = found.corrected if refused(found.without_filler) else found.without_filler
    return replace(found, without_filler=shortened, expansions=expansions)


def bound_explanation(found: Explanation, refusals: Refusals) -> Explanation:
    """Return the evidence without blocked words, and with no score or relation for a refused pair."""
    if not refusals:
        return found
    a, b, blocks = found.a, found.b, refusals.blocklist.blocks
    pairs = list(product({a, found.verdict.read_as[0]}, {b, found.verdict.read_as[1]}))
    placings = [each for evidence in (found.queries, found.terms) if evidence for each in evidence.scores]
    relations = {found.verdict.relation, *(each.relation for each in placings)}
    refused = not all(refusals.allows(*pair, relation) for pair in pairs for relation in relations)

    def scores(placings: list[Placing]) -> list[Placing]:
        return [Placing(each.method, None, None) for each in placings] if refused else placings

    def reasons(sentences: list[str]) -> list[str]:
        if refused:
            cause = "rejected the words in which these differ"
            if any(starmap(refusals.rejects, pairs)):
                cause = "rejected this pair"
            elif any(starmap(refusals.refuses, pairs)):
                cause = "blocked one of these words"
            return [f"A reviewer has {cause}, so neither is offered for the other."]
        return [each for each in sentences if not _quotes_refused(each, refusals)]

    def overlap(shared: Overlap) -> Overlap:
        kept = [each for each in shared.strongest if not blocks(each.name)]
        return replace(shared, strongest=[replace(each, title=_title(each.title, refusals)) for each in kept])

    queries, terms = found.queries, found.terms
    if queries and (entities := queries.entities):
        of_a, of_b = (
            [link for link in links if not any(map(blocks, (link.id, link.name, link.alias)))]
            for links in (entities.a, entities.b)
        )
        shared = [entity for entity in entities.shared if not blocks(entity)]
        queries = replace(queries, entities=replace(entities, a=of_a, b=of_b, shared=shared))
    if queries:
        queries = replace(
            queries,
            scores=scores(queries.scores),
            clicks=overlap(queries.clicks),
            through=[q for q in queries.through if not (refusals.refuses(a, q) or refusals.refuses(b, q))],
            reasons=reasons(queries.reasons),
        )
    if terms:
        terms = replace(
            terms,
            scores=scores(terms.scores),
            resources=overlap(terms.resources),
            companions=overlap(terms.companions),
            reasons=reasons(terms.reasons),
        )
    verdict = replace(found.verdict, reasons=reasons(found.verdict.reasons))
    if refused:
        verdict = replace(verdict, relation="refused", summary="The pair is not offered.")
    return replace(found, queries=queries, terms=terms, verdict=verdict)


def _quotes_refused(sentence: str, refusals: Refusals) -> bool:
    """Only what a sentence quotes comes from the log. Its other words are querykin's own."""
    quoted = _QUOTED.findall(sentence)
    return any(map(refusals.blocklist.blocks, quoted)) or any(map(refusals.rejects, quoted, quoted[1:]))


def _title(title: str | None, refusals: Refusals) -> str | None:
    return None if title and refusals.blocklist.blocks(title) else title


def bound_overview(found: dict[str, Any], refusals: Refusals) -> dict[str, Any]:
    """Return the overview without the examples that hold a blocked word."""
    blocks, unclicked = refusals.blocklist.blocks, found["unclicked"]
    if rising := found["rising"]:
        rising = rising | {"queries": [row for row in rising["queries"] if not blocks(row["query"])]}
    return found | {
        "rising": rising,
        "busiest": {level: [t for t in texts if not blocks(t)] for level, texts in found["busiest"].items()},
        "unclicked": unclicked and [row for row in unclicked if not blocks(row["query"])],
    }
