"""From a model's lists and its catalogue to the proposed rules."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from querykin.core.arrays import Lists
from querykin.meaning.fusion.structures import Lexicon
from querykin.rules.mining import pairs
from querykin.rules.mining.candidate import DOUBTFUL, MOST_CANDIDATES, Candidate
from querykin.rules.mining.filler import filler_words, other_spellings
from querykin.rules.mining.foreseen import foreseen_forms
from querykin.rules.mining.repairs import title_repairs, typed_phrases
from querykin.rules.replay.effects import Trial
from querykin.rules.rule import CONFIDENT, LONGEST_TERM, Link, Rule
from querykin.rules.searches import Searches, busiest
from querykin.rules.tokens import analysed, differing

_MOST_BROKEN_SHARE = 0.02
_LEAST_GAIN_PER_BREAK = 4

Proposed = dict[Link, Candidate]


def propose(
    searches: Searches, lexicon: Lexicon, lists: Mapping[str, Lists], earlier: Collection[str] | None
) -> list[Rule]:
    """`lists` has those of `fused`, `vote` or both; `earlier` the ids of the last model's rules."""
    same = pairs.term_pairs(lexicon)
    queries = pairs.query_pairs(searches.graph.queries, lists["fused"]) if "fused" in lists else []
    narrower = pairs.narrower_terms(lexicon.terms, lists["vote"]) if "vote" in lists else []
    if searches.tagging:
        proposed = _linked(same + queries + narrower)
    else:
        proposed = _for_searches(
            searches, lexicon, *map(pairs.without_punctuation, (same, queries, narrower))
        )
    links = list(proposed)
    rules = [
        Rule(
            link,
            candidate.kind,
            round(float(candidate.confidence), 3),
            touched,
            replace(evidence, reason=candidate.reason),
            candidate.level,
            new=earlier is not None and link.id not in earlier,
        )
        for (link, candidate), touched, evidence in zip(
            proposed.items(), searches.touched_by(links).tolist(), searches.evidence(links), strict=True
        )
    ]
    rules = _tried(searches.trial, rules) if searches.trial else rules
    return [_untold(rule) if proposed[rule.link].foreseen else rule for rule in rules]


def _for_searches(
    searches: Searches,
    lexicon: Lexicon,
    same: list[Candidate],
    queries: list[Candidate],
    narrower: list[Candidate],
) -> Proposed:
    terms, trial = lexicon.terms, searches.trial
    filler = set(analysed([terms.texts[n] for n in np.flatnonzero(lexicon.filler).tolist()]))
    if trial:
        offered = busiest(terms.frequency * terms.offered, MOST_CANDIDATES)
        phrases = typed_phrases(searches, list(filter(None, analysed([terms.texts[n] for n in offered]))))
        same += title_repairs(searches, trial, phrases) + foreseen_forms(searches, trial, set(phrases))
    same += pairs.cut_down(searches, queries, same, filler)
    if not trial:
        return _minimal(_linked(same + narrower))
    fragments = _fragments(searches, same)
    same = [c for c in same if c.source not in fragments or c.kind in ("spacing", "inflection", "number")]
    proposed = _minimal(_linked(_towards_products(searches, same + narrower)))
    sure = [link for link, c in proposed.items() if c.confidence >= CONFIDENT and c.kind != "narrower"]
    words = [phrase for phrase in phrases if " " not in phrase and phrase not in fragments]
    stops = filler_words(searches, trial, words, sure, filler)
    stops += other_spellings(stops, same)
    ignored = {stop.source for stop in stops if stop.confidence >= CONFIDENT}
    # Between two filler words a rule still serves the searches that have no other word.
    return _linked(stops) | {
        link: c
        for link, c in proposed.items()
        if ignored.issuperset(link.pair) or ignored.isdisjoint(" ".join(link.pair).split())
    }


def _fragments(searches: Searches, same: list[Candidate]) -> set[str]:
    """Words that are mostly typed as one half of a word that was split in two."""
    split = sorted(
        {
            max(c.source, c.target, key=lambda term: term.count(" "))
            for c in same
            if c.kind == "spacing" and min(c.source.count(" "), c.target.count(" ")) == 0
        }
    )
    in_titles = searches.products(split) or []
    split = [phrase for phrase, count in zip(split, in_titles, strict=True) if not count and " " in phrase]
    words = sorted({word for phrase in split for word in phrase.split()})
    volumes = searches.volumes[searches.head]
    within: dict[str, float] = defaultdict(float)
    for phrase, volume in zip(split, searches.holding(split) @ volumes, strict=True):
        for word in phrase.split():
            within[word] += volume
    return {
        w for w, total in zip(words, searches.holding(words) @ volumes, strict=True) if within[w] > total / 2
    }


def _towards_products(searches: Searches, candidates: list[Candidate]) -> list[Candidate]:
    """Only the directions whose target is in a title. A pair is turned round if its source alone is."""
    terms = sorted({term for c in candidates for term in (c.source, c.target)})
    found = dict(zip(terms, searches.products(terms) or [], strict=True))
    pointed = []
    for c in candidates:
        if found[c.target]:
            pointed.append(replace(c, mutual=c.mutual and bool(found[c.source])))
        elif found[c.source] and c.kind != "narrower":
            pointed.append(replace(c, source=c.target, target=c.source, mutual=False))
    return pointed


def _linked(candidates: list[Candidate]) -> Proposed:
    """One rule for each pair of terms: the surest candidate's, both ways if a confident one goes back."""
    by_pair: dict[frozenset[str], list[Candidate]] = defaultdict(list)
    for c in sorted(candidates, key=lambda c: (c.kind == "narrower", -c.confidence, c.source, c.target)):
        if max(len(c.source), len(c.target)) <= LONGEST_TERM:
            by_pair[frozenset((c.source, c.target))].append(c)
    proposed = {}
    for best, *others in by_pair.values():
        back = (c for c in others if c.confidence >= CONFIDENT and c.kind != "narrower")
        mutual = best.mutual or any(c.mutual or c.source == best.target for c in back)
        direction = "both" if mutual else "one-way" if best.target else "drop"
        proposed[Link.of(best.source, best.target, direction)] = best
    return proposed


def _minimal(proposed: Proposed) -> Proposed:
    """Without the rules that only repeat a shorter one in some context."""
    sure = {arrow for link, c in proposed.items() if c.confidence >= CONFIDENT for arrow in link.arrows}

    def repeats(link: Link) -> bool:
        cores = [differing(*arrow) for arrow in link.arrows]
        adds_words = not all(cores[0]) and link.direction != "drop"
        return adds_words or (cores[0] != link.pair and any(core in sure for core in cores))

    return {link: candidate for link, candidate in proposed.items() if not repeats(link)}


def _tried(trial: Trial, rules: list[Rule]) -> list[Rule]:
    """Replay the mined log, and leave a rule that does harm there for a reviewer to decide."""
    tried = [rule for rule in rules if rule.ships() and rule.kind != "narrower"]
    effects = trial.effects([rule.link for rule in tried])
    judged = {}
    for rule, touched, gained, broke, net in zip(tried, *effects, strict=True):
        harms = broke > max(_MOST_BROKEN_SHARE * touched, gained / _LEAST_GAIN_PER_BREAK) or net < -1
        evidence = replace(rule.evidence, gained=int(gained), broke=int(broke))
        judged[rule.id] = replace(rule, evidence=evidence, confidence=DOUBTFUL if harms else rule.confidence)
    return [judged.get(rule.id, rule) for rule in rules]


def _untold(rule: Rule) -> Rule:
    return replace(rule, searches=0, evidence=replace(rule.evidence, gained=None, broke=None))
