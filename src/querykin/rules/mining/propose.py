"""From a model's lists and its catalogue to the proposed rules."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from querykin.core.arrays import Lists
from querykin.lexicon.structures import Lexicon
from querykin.rules.log_stats import Searches, busiest
from querykin.rules.mining import from_lists
from querykin.rules.mining.candidate import MOST_CANDIDATES, Candidate
from querykin.rules.mining.foreseen import foreseen_forms
from querykin.rules.mining.repairs import title_repairs, typed_phrases
from querykin.rules.mining.shelving import fragments, towards_products
from querykin.rules.mining.stopwords import filler_words, other_spellings
from querykin.rules.mining.validate import tried
from querykin.rules.rule import CONFIDENT, LONGEST_TERM, Link, Rule
from querykin.text.standard_analyzer import analysed, differing

Proposed = dict[Link, Candidate]


def propose(
    searches: Searches, lexicon: Lexicon, lists: Mapping[str, Lists], earlier: Collection[str] | None
) -> list[Rule]:
    """`lists` has those of `fused`, `vote` or both; `earlier` the ids of the last model's rules."""
    same = from_lists.term_pairs(lexicon)
    narrower = from_lists.narrower_terms(lexicon.terms, lists["vote"]) if "vote" in lists else []
    if searches.tagging:
        proposed = _linked(same + narrower)
    else:
        queries = from_lists.query_pairs(searches.graph.queries, lists["fused"]) if "fused" in lists else []
        proposed = _for_searches(
            searches, lexicon, *map(from_lists.without_punctuation, (same, queries, narrower))
        )
    rules = [
        Rule(link, c.kind, round(float(c.confidence), 3), 0, level=c.level) for link, c in proposed.items()
    ]
    if searches.simulator:
        rules = tried(searches, searches.simulator, rules)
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
    searches: Searches,
    lexicon: Lexicon,
    same: list[Candidate],
    queries: list[Candidate],
    narrower: list[Candidate],
) -> Proposed:
    terms, simulator = lexicon.terms, searches.simulator
    filler = set(analysed([terms.texts[n] for n in np.flatnonzero(lexicon.filler).tolist()]))
    if not simulator:
        return _minimal(_linked(same + from_lists.cut_down(searches, queries, same, filler) + narrower))
    offered = busiest(terms.frequency * terms.offered, MOST_CANDIDATES)
    phrases = typed_phrases(searches, list(filter(None, analysed([terms.texts[n] for n in offered]))))
    same += title_repairs(searches, simulator, phrases)
    same += foreseen_forms(searches, simulator, set(phrases), same) + from_lists.cut_down(
        searches, queries, same, filler
    )
    halves = fragments(searches, same)
    same = [c for c in same if c.source not in halves or c.kind in ("spacing", "inflection", "number")]
    proposed = _minimal(_linked(towards_products(searches, same + narrower)))
    sure = [link for link, c in proposed.items() if _is_sure(c)]
    words = [phrase for phrase in phrases if " " not in phrase and phrase not in halves]
    stops = filler_words(searches, simulator, words, sure, filler)
    stops += other_spellings(stops, same)
    ignored = {stop.source for stop in stops if _is_sure(stop)}
    # Between two filler words a rule still serves the searches that have no other word.
    return _linked(stops) | {
        link: c
        for link, c in proposed.items()
        if ignored.issuperset(link.pair) or ignored.isdisjoint(" ".join(link.pair).split())
    }


def _linked(candidates: list[Candidate]) -> Proposed:
    """One rule for each pair of terms: the surest candidate's, both ways if a confident one goes back."""
    by_pair: dict[frozenset[str], list[Candidate]] = defaultdict(list)
    for c in sorted(candidates, key=lambda c: (c.kind == "narrower", -c.confidence, c.source, c.target)):
        if max(len(c.source), len(c.target)) <= LONGEST_TERM:
            by_pair[frozenset((c.source, c.target))].append(c)
    proposed = {}
    for best, *others in by_pair.values():
        mutual = best.mutual or any(c.mutual or c.source == best.target for c in others if _is_sure(c))
        direction = "both" if mutual else "one-way" if best.target else "drop"
        proposed[Link.of(best.source, best.target, direction)] = best
    return proposed


def _minimal(proposed: Proposed) -> Proposed:
    """Without the rules that only add a word, or repeat a shorter rule in some context."""
    sure = {arrow for link, c in proposed.items() if _is_sure(c) for arrow in link.arrows}

    def repeats(link: Link) -> bool:
        cores = [differing(*arrow) for arrow in link.arrows]
        return not all(cores[0]) or (cores[0] != link.pair and any(core in sure for core in cores))

    return {link: candidate for link, candidate in proposed.items() if not repeats(link)}


def _is_sure(candidate: Candidate) -> bool:
    return candidate.confidence >= CONFIDENT and candidate.kind != "narrower"
