"""Screening rules against an engine's analyser, before they are written.

A mined rule is respelt to match the analyser, or left out. A team's own rule is written as they spelt it,
with a warning where a mined one would be left out. It loses a term only if the engine cannot load that term.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow.compute as pc

from querykin.core.arrays import Texts
from querykin.rules.rule import Link
from querykin.text.analysis import Analysis
from querykin.text.normalize import fold
from querykin.text.standard_analyzer import (
    ENGLISH_STOP_WORDS,
    analysed,
    loses_meaning,
    plain,
    runs_in,
    split_at_spaces,
)

STOP_FILTER = "a stop filter would drop a word of it"
SYMBOL = "the standard analyser would drop a symbol or all of a term"
NO_EFFECT = "the analyser already treats both terms alike"
_SPLIT = "the standard tokenizer splits a term of it, so the synonym filter needs a tokenizerFactory"
_MOST_PUNCTUATED_FORMS = 3


class Reading(NamedTuple):
    """What an analyser makes of a term."""

    written: str
    """How to write the term so that it matches."""
    tokens: tuple[str, ...]
    fault: str = ""
    fails_to_load: bool = False
    """Whether the index itself has shown that it would refuse the term."""


Analyser = Callable[[list[str]], list[Reading]]


@dataclass
class Batch:
    """Rules on their way to a file: a team's own first, and then those with the most searches."""

    entries: dict[Link, Link]
    """Each rule that is still in, and the form in which it is written."""
    own: Collection[Link] = frozenset()
    left_out: list[tuple[Link, str]] = field(default_factory=list)
    warnings: dict[Link, str] = field(default_factory=dict)
    """Own rules that are written although they may not work, each with the reason."""
    analysis: Analysis = field(default_factory=Analysis)
    """What the engine does to words after the synonyms, for a file that defines an analyser."""

    def doubt(self, fault_of: Callable[[Link], str]) -> None:
        """Leave out each mined rule whose written form has a fault, and warn of each such own rule."""
        for link, written in list(self.entries.items()):
            if (fault := fault_of(written)) and link in self.own:
                self.warnings.setdefault(link, fault)
            elif fault:
                self.leave_out(link, fault)

    def leave_out(self, link: Link, reason: str) -> None:
        """Take a rule out of the batch, and note why."""
        self.left_out.append((link, reason))
        self.warnings.pop(link, None)
        del self.entries[link]

    def keep(self, is_wanted: Callable[[Link], bool]) -> None:
        """Forget the rules that belong in another file."""
        self.entries = {link: written for link, written in self.entries.items() if is_wanted(link)}
        self.left_out = [(link, reason) for link, reason in self.left_out if is_wanted(link)]

    def leave_out_terms(self, fault_of: Callable[[str], str]) -> None:
        """Leave out the terms that the engine cannot hold. The rest of a group stays."""
        for link, written in list(self.entries.items()):
            faults = {term: fault for term in written.terms if (fault := fault_of(term))}
            if not faults:
                continue
            reason = next(iter(faults.values()))
            if rest := written.without(faults):
                self.entries[link] = rest
                self.left_out.append((link, f"only {', '.join(map(repr, faults))}: {reason}"))
            else:
                self.leave_out(link, reason)

    def limit(self, most: int, engine: str, size_of: Callable[[Link], int]) -> None:
        """Keep as many of the first rules as fit into `most` records."""
        total = 0
        for link, written in list(self.entries.items()):
            total += size_of(written)
            if total > most:
                self.leave_out(link, f"{engine} takes {most:,} rules, and others come first")

    def in_order(self) -> list[tuple[str, Link]]:
        """Return ids with written forms, sorted by term, so that a month's changes make a small diff."""
        links = sorted(
            self.entries, key=lambda link: (fold(link.terms[0]) if link.is_group else link.source, link)
        )
        return [(link.id, self.entries[link]) for link in links]

    def stop_words(self) -> list[str]:
        return sorted(link.terms[0] for link in self.entries.values() if link.direction == "drop")


def standard_analyser(stop_filter: bool = False, split: bool = False) -> Analyser:
    """Return Lucene's standard analyser. With `split`, terms are written as their tokens."""

    def read(terms: list[str]) -> list[Reading]:
        terms = list(map(fold, terms))
        spaced, readings = analysed(terms), []
        for written, text, lossy in zip(
            spaced if split else plain(terms), spaced, loses_meaning(terms), strict=True
        ):
            tokens = tuple(text.split())
            stopped = stop_filter and not ENGLISH_STOP_WORDS.isdisjoint(tokens)
            readings.append(Reading(written, tokens, SYMBOL if lossy else STOP_FILTER if stopped else ""))
        return readings

    return read


def screen(links: list[Link], own: Collection[Link], analyser: Analyser, split: bool = False) -> Batch:
    """Return the batch of `links`. With `split`, a term matches only if it is written as its tokens."""
    forms = {
        link: link if link in own else link.folded() for link in sorted(links, key=lambda x: x not in own)
    }
    terms = sorted({term for form in forms.values() if form.target for term in form.terms})
    words = [form.terms[0] for form in forms.values() if not form.target]
    readings = dict(zip(terms, analyser(terms), strict=True))
    # No filter can be harmed by a stop word, so those face the standard analyser alone.
    stop_readings = dict(zip(words, standard_analyser(split=True)(words), strict=True))
    batch, written = Batch({}, own), set()
    replaced = _replaced_terms(own)
    for link, form in forms.items():
        read = [(readings if link.target else stop_readings)[term] for term in form.terms]
        fault = next((reading.fault for reading in read if reading.fault), "")
        if link not in own and not link.is_group:
            form = Link(read[0].written, read[1].written if link.target else "", link.direction)
            if not fault and link.target and read[0].tokens == read[1].tokens:
                fault = NO_EFFECT
            elif not fault and form in written:
                fault = "another rule says the same"
            elif not fault and any(typed in replaced for typed, _ in link.arrows):
                fault = "a rule of your own replaces that term"
            if fault:
                batch.left_out.append((link, fault))
                continue
        elif fault:
            batch.warnings[link] = fault
        elif split and link.target and [reading.written for reading in read] != list(map(fold, form.terms)):
            batch.warnings[link] = _SPLIT
        batch.entries[link] = form
        written.add(form)
    refused = {term: reading.fault for term, reading in readings.items() if reading.fails_to_load}
    batch.leave_out_terms(lambda term: refused.get(term, ""))
    return batch


def _replaced_terms(links: Collection[Link]) -> set[str]:
    """Return the terms that a search no longer finds. A mined rule for one would bring it back."""
    replaced = set()
    for link in links:
        if link.direction == "replace":
            sources, targets = ({*map(fold, side)} for side in link.sides)
            replaced |= sources - targets
    return replaced


def leave_out_filler_of_own_rules(batch: Batch, links: Iterable[Link]) -> None:
    """Leave out mined filler that one of the team's own `links` holds, as the rule could never match."""
    texts = analysed([fold(term) for link in links if link.target for term in link.terms])
    longest = max((word.count(" ") + 1 for word in batch.stop_words()), default=0)
    held = {run for text in texts for run in runs_in(text.split(), longest)}
    for link, written in list(batch.entries.items()):
        if not link.target and link not in batch.own and written.source in held:
            batch.leave_out(link, "a rule of your own holds it")


def doubt_stopped(batch: Batch, stop_words: Sequence[str], unless_alone: bool = False) -> None:
    """Doubt each rule that holds an exported stop word: it would break the file, or never apply."""
    stops = set(analysed(list(map(fold, stop_words))))
    longest = max((word.count(" ") + 1 for word in stops), default=0)
    terms = sorted({term for link in batch.entries.values() if link.target for term in link.terms})
    stopped = {
        term
        for term, text in zip(terms, analysed(list(map(fold, terms))), strict=True)
        if not stops.isdisjoint(runs_in(text.split(), longest)) and not (unless_alone and text in stops)
    }
    reason = "it holds a word of the stop list"
    batch.doubt(lambda link: reason if link.target and not stopped.isdisjoint(link.terms) else "")


def add_punctuated_forms(batch: Batch, texts: Iterable[Texts]) -> None:
    """Add `t-shirt` to each mined rule for `t shirt`, for the engines that do not split words at hyphens.

    The forms are the commonest that occur in the rules or in `texts`, which are folded searches and titles.
    """
    uses: Counter[str] = Counter()
    named = Texts.of([term for link in batch.entries if not link.is_group for term in link.pair])
    for words in map(split_at_spaces, (*texts, named)):
        spelled = words.vocabulary.arrow()
        joined = pc.match_substring_regex(spelled, r"^[\pL\pN]+(?:[-/.'][\pL\pN]+)+$")
        uses.update(spelled.take(words.ids).filter(joined.take(words.ids)).to_pylist())
    commonest = sorted(uses, key=lambda word: (-uses[word], word))
    punctuated = defaultdict(list)
    for word, spaced in zip(commonest, plain(commonest), strict=True):
        if word != spaced:
            punctuated[spaced].append(word)

    def forms_of(term: str) -> list[str]:
        tokens = term.split()
        forms = [
            f" {term} ".replace(f" {run} ", f" {word} ").strip()
            for run in runs_in(tokens, len(tokens))
            for word in punctuated.get(run, ())
        ]
        return list(dict.fromkeys([term, *forms[:_MOST_PUNCTUATED_FORMS]]))

    for link, written in batch.entries.items():
        if link.target and link not in batch.own and not link.is_group:
            sources, targets = map(forms_of, written.pair)
            if len(sources + targets) > 2:
                batch.entries[link] = Link.group(sources, targets, link.direction)
