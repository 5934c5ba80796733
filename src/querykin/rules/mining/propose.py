"""From a model's lexicon and its catalogue to the proposed rules."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from querykin.core.arrays import Lists
from querykin.core.grouping import top_k
from querykin.lexicon.structures import Lexicon
from querykin.rules.log_stats import Searches
from querykin.rules.mining.from_catalog import foreseen_forms, fragments, towards_products
from querykin.rules.mining.from_lexicon import (
    MOST_CANDIDATES,
    Candidate,
    narrower_terms,
    same_terms,
    with_context,
    without_punctuation,
)
from querykin.rules.mining.stopwords import filler_words, other_spellings
from querykin.rules.mining.validate import validated
from querykin.rules.rule import LONGEST_TERM, Link, Rule
from querykin.text.language import language_named
from querykin.text.normalize import differing
from querykin.text.standard_analyzer import analysed

Proposed = dict[Link, Candidate]


def propose(
    searches: Searches, lexicon: Lexicon, vote: Lists | None, earlier: Collection[str] | None
) -> list[Rule]:
    """Return the rules that a model proposes, with their evidence.

    `earlier` has the ids of the replaced model's rules, by which the new ones are marked.
    """
    same = same_terms(
        lexicon, searches.graph.queries, language_named(lexicon.language_code), searches.tagging
    )
    narrower = narrower_terms(lexicon.terms, vote) if vote else []
    if searches.tagging:
        proposed = _linked(same + narrower)
    else:
        proposed = _for_searches(searches, lexicon, without_punctuation(same), without_punctuation(narrower))
    rules = [
        Rule(link, c.kind, round(c.confidence, 3), 0, level=c.level, held=not c.safe)
        for link, c in proposed.items()
    ]
    if searches.simulator:
        rules = validated(searches, searches.simulator, rules)
    links = [rule.link for rule in rules]
    described = []
    for rule, candidate, touched, evidence in zip(
        rules, proposed.values(), searches.touched_by(links).tolist(), searches.evidence(links), strict=True
    ):
        if not candidate.foreseen:
            evidence = replace(evidence, gained=rule.evidence.gained, broke=rule.evidence.broke)
        evidence = replace(evidence, reason=f"{candidate.reason} {rule.evidence.reason}".strip())
        new = earlier is not None and rule.id not in earlier
        described.append(
            replace(rule, searches=0 if candidate.foreseen else touched, evidence=evidence, new=new)
        )
    return described


def _for_searches(
    searches: Searches, lexicon: Lexicon, same: list[Candidate], narrower: list[Candidate]
) -> Proposed:
    """Return the rules for a search log. A catalogue points them at its words, and adds filler."""
    terms, simulator, language = lexicon.terms, searches.simulator, language_named(lexicon.language_code)
    if not simulator:
        return _minimal(_linked(with_context(searches, same, language) + narrower))
    halves = fragments(searches, same)
    same = [c for c in same if c.source not in halves or c.kind in ("spacing", "inflection", "number")]
    offered = top_k(terms.frequency * terms.offered, MOST_CANDIDATES)
    typed = sorted(set(filter(None, analysed([terms.texts[n] for n in offered.tolist()]))))
    pointed = with_context(searches, towards_products(searches, same), language)
    pointed += foreseen_forms(searches, simulator, set(typed), same, language) + towards_products(
        searches, narrower
    )
    proposed = _minimal(_linked(pointed))

    filler = set(analysed([terms.texts[n] for n in np.flatnonzero(lexicon.filler).tolist()]))
    words = [term for term in typed if " " not in term and term not in halves]
    stops = filler_words(searches, simulator, words, [link for link, c in proposed.items() if c.safe], filler)
    stops += other_spellings(stops, same)
    ignored = {stop.source for stop in stops if stop.safe}
    # Between two filler words a rule still serves the searches that have no other word.
    return _linked(stops) | {
        link: c
        for link, c in proposed.items()
        if ignored.issuperset(link.pair) or ignored.isdisjoint(" ".join(link.pair).split())
    }


def _linked(candidates: list[Candidate]) -> Proposed:
    """Return one rule for each pair of terms: the surest candidate's, both ways if a safe one goes back."""
    by_pair: dict[frozenset[str], list[Candidate]] = defaultdict(list)
    for c in sorted(
        candidates, key=lambda c: (c.kind == "narrower", not c.safe, -c.confidence, c.source, c.target)
    ):
        if max(len(c.source), len(c.target)) <= LONGEST_TERM:
            by_pair[frozenset((c.source, c.target))].append(c)
    proposed = {}
    for best, *others in by_pair.values():
        mutual = best.mutual or any(c.mutual or c.source == best.target for c in others if c.safe)
        direction = "both" if mutual else "one-way" if best.target else "drop"
        proposed[Link.between(best.source, best.target, direction)] = best
    return proposed


def _minimal(proposed: Proposed) -> Proposed:
    """Drop the rules that only add a word, or repeat a shorter rule in some context."""
    sure = {arrow for link, c in proposed.items() if c.safe for arrow in link.arrows}

    def repeats(link: Link) -> bool:
        cores = [differing(*arrow) for arrow in link.arrows]
        return not all(cores[0]) or (cores[0] != link.pair and any(core in sure for core in cores))

    return {link: candidate for link, candidate in proposed.items() if not repeats(link)}
