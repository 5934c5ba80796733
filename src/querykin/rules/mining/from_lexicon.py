"""Candidate rules from the lexicon's pairs, and which of them are safe to export unread."""

from dataclasses import dataclass, replace

import numpy as np

from querykin.core.arrays import Lists
from querykin.core.grouping import top_k
from querykin.core.results import RELATIONS
from querykin.core.settings import Level
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.structures import NARROWER, SAME_FROM, Lexicon, Swaps
from querykin.rules.log_stats import Searches
from querykin.text.language import Language
from querykin.text.phrase_match import tokens_of
from querykin.text.standard_analyzer import analysed, plain

MOST_CANDIDATES = 20_000
"""From each source of candidates, the busiest. Engines take no more, and nobody reviews more."""
SAFE_FROM = 0.9
"""The probability from which a rule is exported unread, unless something else casts doubt on it."""
_SAFE_VARIANT_FROM = 0.8
"""For a typo, spacing or inflection, where a wrong rule at least finds nearly the same word."""
WORTH_REVIEW = 0.5
HANDFUL = 5
"""So few people must not be able to change what a busy word finds."""
_BUSY = 100
"""The users from which a word is worth a stranger's while to attach a rule to."""
_SHORT_WORD = 2
_FORMS = ("spacing", "inflection")
_SLIP_SHARE = 0.25
_QUERIES_READ = 5000


@dataclass(frozen=True)
class Candidate:
    """A possible rule. It is `safe` if it may be exported unread, and `mutual` if it works both ways."""

    source: str
    target: str
    kind: str
    confidence: float
    reason: str
    safe: bool
    mutual: bool = False
    level: Level = "terms"
    foreseen: bool = False
    """The source was made up rather than read in the log, so how often it was typed is not told."""

    def doubted(self, doubt: str) -> "Candidate":
        """Return the candidate as one that waits for a reviewer, with the doubt added to its reason."""
        return replace(self, safe=False, reason=f"{self.reason} {doubt}")


def same_terms(lexicon: Lexicon, queries: Vocabulary, language: Language, tagging: bool) -> list[Candidate]:
    """Return a candidate for each of the busiest pairs that the lexicon finds likely to be the same."""
    swaps = Swaps.joined(filter(None, (lexicon.swaps, lexicon.likely)))
    uses = (lexicon.terms.frequency[swaps.variant] + 1) * (swaps.confidence >= WORTH_REVIEW)
    busiest = top_k(uses, MOST_CANDIDATES).tolist()
    found = (_candidate_of(lexicon, swaps, place, queries, language, tagging) for place in busiest)
    return [candidate for candidate in found if candidate]


def _candidate_of(
    lexicon: Lexicon, swaps: Swaps, place: int, queries: Vocabulary, language: Language, tagging: bool
) -> Candidate | None:
    terms, variant, standard = lexicon.terms, int(swaps.variant[place]), int(swaps.standard[place])
    source, target, confidence = terms.texts[variant], terms.texts[standard], float(swaps.confidence[place])
    kind = str(RELATIONS[swaps.relation[place]][1])
    if kind == "spelling" and _digits(source) != _digits(target):
        kind = "number"
    misspelt = lexicon.misspelt is not None and lexicon.misspelt[variant]
    if kind == "spelling" and not misspelt and confidence < SAME_FROM:
        return None  # two real words, of which one is at times a slip for the other
    if misspelt or kind in _FORMS:
        safe = confidence >= _SAFE_VARIANT_FROM
    else:
        safe = confidence >= (SAME_FROM if kind == "number" else SAFE_FROM)
    is_slip = kind == "spelling" and (misspelt or not language.is_word(source))
    mutual = not is_slip and _is_mutual(lexicon, variant, standard, kind)
    level: Level = "terms"
    if kind == "synonym" and " " in source + target:
        as_queries = map(queries.texts.find, (source, target))
        if all(query is not None and queries.offered[query] for query in as_queries):
            level = "queries"
    reason = _reason(kind, tagging, int(swaps.kept[place]), int(swaps.changed[place]))
    candidate = Candidate(source, target, kind, confidence, reason, safe, mutual, level)
    if safe and not tagging and terms.users[variant] <= HANDFUL and terms.users[standard] >= _BUSY:
        return candidate.doubted(f"But only a handful of people typed “{source}”.")
    if safe and kind == "inflection" and _are_two_plurals(source, target, language):
        return candidate.doubted("But they may be two words that only share a stem.")
    return candidate


def _are_two_plurals(one: str, other: str, language: Language) -> bool:
    """Return whether two real words both end in s, and neither is the other with an ending."""
    extends = one.startswith(other) or other.startswith(one)
    return not extends and all(word.endswith("s") and language.is_word(word) for word in (one, other))


def narrower_terms(terms: Vocabulary, lists: Lists) -> list[Candidate]:
    """Return rules by which a broader term finds its narrower ones. They always wait for a reviewer."""
    places = np.flatnonzero(lists.relations == NARROWER)
    sources, targets = lists.sources()[places], lists.targets[places]
    volumes = np.minimum(terms.frequency[sources], terms.frequency[targets]) * terms.offered[sources]
    reason = "The second is one sort of the first."
    return [
        Candidate(
            terms.texts[sources[n]],
            terms.texts[targets[n]],
            "narrower",
            float(lists.scores[places[n]]),
            reason,
            safe=False,
        )
        for n in top_k(volumes, MOST_CANDIDATES).tolist()
    ]


def without_punctuation(candidates: list[Candidate]) -> list[Candidate]:
    """Take the punctuation out of the terms, and drop the pairs that an analyser treats alike."""
    sources, targets = plain([c.source for c in candidates]), plain([c.target for c in candidates])
    distinct = map(str.__ne__, analysed(sources), analysed(targets))
    return [
        replace(candidate, source=source, target=target)
        for candidate, source, target, differs in zip(candidates, sources, targets, distinct, strict=True)
        if differs
    ]


def with_context(searches: Searches, candidates: list[Candidate], language: Language) -> list[Candidate]:
    """Hold back the rules for short words, and add safe ones for them beside a neighbouring word.

    A short word may mean something else in the next query. A rule with its neighbour is added if the titles,
    or else the queries, have that neighbour beside the target.
    """

    def is_ambiguous(term: str) -> bool:
        return language.is_stop_word(term) or (len(term) <= _SHORT_WORD and term.isascii())

    found: list[Candidate] = []
    short: dict[str, list[Candidate]] = {}
    for c in candidates:
        if c.safe and c.kind not in _FORMS and is_ambiguous(c.source):
            short.setdefault(c.source, []).append(replace(c, mutual=False))
            c = c.doubted(f"But “{c.source}” may mean something else in other searches.")
        elif c.mutual and c.kind not in _FORMS and is_ambiguous(c.target):
            c = replace(c, mutual=False)
        found.append(c)
    in_context: dict[Candidate, None] = {}
    offered = np.flatnonzero(searches.graph.queries.offered[searches.head])
    for query in offered[:_QUERIES_READ] if short else ():
        words = tokens_of(searches.words, query)
        for place, word in enumerate(words):
            for c in short.get(word, ()):
                # The word before says more: a name before its number, and a number before its unit.
                before, after = ([words[place - 1]], []) if place else ([], words[1:2])
                if before or after:
                    source, target = (" ".join([*before, term, *after]) for term in (word, c.target))
                    in_context[replace(c, source=source, target=target)] = None
    targets = [c.target for c in in_context]
    attested = searches.products(targets) or searches.holding(targets).sum(axis=1).tolist()
    return found + [c for c, count in zip(in_context, attested, strict=True) if count]


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _reason(kind: str, tagging: bool, kept: int, changed: int) -> str:
    if kept and tagging:
        return "The two tags are given to the same items."
    if kept:
        return f"Swapping them leaves the clicks the same in {kept:,} of {kept + changed:,} queries."
    if kind == "synonym":
        return "The words are close in meaning, and the log does not show a difference."
    return "They are written alike, and the log does not show a difference."


def _is_mutual(lexicon: Lexicon, variant: int, standard: int, kind: str) -> bool:
    """Return whether a search for the standard form should also find the variant.

    It should not find every use of an abbreviation, nor a word that only a handful of people use. Nor should
    it find a rare run-together form: an engine would then search for the standard form as a phrase, and miss
    a title with another word in between.
    """
    terms = lexicon.terms
    rare = terms.frequency[variant] < _SLIP_SHARE * terms.frequency[standard]
    slip = rare and kind != "synonym" and " " in terms.texts[standard]
    in_titles = lexicon.in_titles is not None and lexicon.in_titles[variant]
    unproven = rare and terms.users[variant] <= HANDFUL and not in_titles
    return not (slip or unproven or kind == "abbreviation")
