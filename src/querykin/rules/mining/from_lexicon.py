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
        return replace(self, safe=False, reason=f"{self.reason} {doubt}")


def same_terms(lexicon: Lexicon, queries: Vocabulary, language: Language, tagging: bool) -> list[Candidate]:
    terms, candidates = lexicon.terms, []
    swaps = Swaps.joined(filter(None, (lexicon.swaps, lexicon.likely)))
    for n in top_k(
        (terms.frequency[swaps.variant] + 1) * (swaps.confidence >= WORTH_REVIEW), MOST_CANDIDATES
    ):
        variant, standard, confidence = (
            int(swaps.variant[n]),
            int(swaps.standard[n]),
            float(swaps.confidence[n]),
        )
        source, target, kind = (
            terms.texts[variant],
            terms.texts[standard],
            str(RELATIONS[swaps.relation[n]][1]),
        )
        if kind == "spelling" and _digits(source) != _digits(target):
            kind = "number"
        misspelt = lexicon.misspelt is not None and lexicon.misspelt[variant]
        if kind == "spelling" and not misspelt and confidence < SAME_FROM:
            continue  # two real words, of which one is at times a slip for the other
        bar = (
            _SAFE_VARIANT_FROM if misspelt or kind in _FORMS else SAME_FROM if kind == "number" else SAFE_FROM
        )
        reason = _reason(kind, tagging, int(swaps.kept[n]), int(swaps.changed[n]))
        as_queries = (queries.texts.find(text) for text in (source, target))
        both_are_queries = kind == "synonym" and " " in source + target
        both_are_queries &= all(query is not None and queries.offered[query] for query in as_queries)
        mutual = _is_mutual(lexicon, variant, standard, kind) and (
            kind != "spelling" or (not misspelt and language.is_word(source))
        )
        candidates.append(
            Candidate(
                source,
                target,
                kind,
                confidence,
                reason,
                confidence >= bar,
                mutual,
                "queries" if both_are_queries else "terms",
            )
        )
        if (
            candidates[-1].safe
            and terms.users[variant] <= HANDFUL
            and terms.users[standard] >= _BUSY
            and not tagging
        ):
            candidates[-1] = candidates[-1].doubted(f"But only a handful of people typed “{source}”.")
    return candidates


def narrower_terms(terms: Vocabulary, lists: Lists) -> list[Candidate]:
    """Rules by which a broader term finds its narrower ones. They are listed on request, and always wait."""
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
            False,
        )
        for n in top_k(volumes, MOST_CANDIDATES).tolist()
    ]


def without_punctuation(candidates: list[Candidate]) -> list[Candidate]:
    """Pairs that differ in nothing else are dropped, as an analyser treats them alike."""
    sources, targets = plain([c.source for c in candidates]), plain([c.target for c in candidates])
    distinct = map(str.__ne__, analysed(sources), analysed(targets))
    return [
        replace(candidate, source=source, target=target)
        for candidate, source, target, differs in zip(candidates, sources, targets, distinct, strict=True)
        if differs
    ]


def with_context(searches: Searches, candidates: list[Candidate], language: Language) -> list[Candidate]:
    """A rule for a short word, which may mean something else in the next query, waits for a reviewer.

    It is safe beside a neighbouring word, where the titles or else the queries have that word by its target.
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
    for query in np.flatnonzero(searches.graph.queries.offered[searches.head])[: _QUERIES_READ * bool(short)]:
        words = tokens_of(searches.words, query)
        for place, word in enumerate(words):
            for c in short.get(word, ()):
                # The word before says more: a name before its number, and a number before its unit.
                frames = [f"{words[place - 1]} {{}}"] if place else [f"{{}} {after}" for after in words[1:2]]
                in_context |= {
                    replace(c, source=f.format(word), target=f.format(c.target)): None for f in frames
                }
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
    """A search for the right word should not find the misspelling, nor every use of its abbreviation.

    A rare run-together form is a slip too. The way back would also do harm: an engine searches for the
    words of a rule as a phrase, and so misses a title with another word between them. Nor does a busy word
    lead to one that only a handful of people use.
    """
    terms = lexicon.terms
    rare = terms.frequency[variant] < _SLIP_SHARE * terms.frequency[standard]
    slip = rare and kind != "synonym" and " " in terms.texts[standard]
    in_titles = lexicon.in_titles is not None and lexicon.in_titles[variant]
    unproven = rare and terms.users[variant] <= HANDFUL and not in_titles
    return not (slip or unproven or kind == "abbreviation")
