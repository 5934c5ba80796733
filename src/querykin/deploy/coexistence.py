"""Keeping deployed rules clear of the synonyms that a Lucene analyser already has.

A synonym filter cannot read the graph that another has made: if it matches inside one, it turns "a or b" into
"a and b". So where querykin's filter follows the index's own, no deployed rule may act on words that those
hold. Where both sets of rules share one filter, the longest match wins, so none may hide one of the index's.
"""

from collections.abc import Iterable

from querykin.rules.export.screening import Batch
from querykin.rules.rule import Link, split_terms
from querykin.text.normalize import fold
from querykin.text.standard_analyzer import analysed, runs_in

_REASON = "the index's own synonyms hold a word of it, so add the rule to those"


def terms_of_rules(lines: Iterable[str]) -> list[str]:
    """Return every term of some lines in Solr's synonym format."""
    rules = (line for line in lines if not line.startswith("#"))
    return [term.strip() for rule in rules for side in rule.split("=>") for term in split_terms(side)]


class ExistingSynonyms:
    """The terms of an index's own synonym rules."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = set(filter(None, analysed(list(map(fold, terms)))))
        split = [term.split() for term in self._terms]
        self._runs = {run for words in split for run in runs_in(words, len(words))}
        self._starts = {" ".join(words[:n]) for words in split for n in range(1, len(words))}
        self._ends = {" ".join(words[n:]) for words in split for n in range(1, len(words))}

    def overlapping(self, terms: list[str], shares_filter: bool = False) -> set[str]:
        """Return those of the terms that could share a word of a search with one of the index's own."""
        texts = analysed(list(map(fold, terms)))
        return {
            term
            for term, text in zip(terms, texts, strict=True)
            if (not shares_filter if text in self._runs else self._reaches_into(text.split()))
        }

    def _reaches_into(self, words: list[str]) -> bool:
        return not self._terms.isdisjoint(runs_in(words, len(words))) or any(
            " ".join(words[:n]) in self._ends or " ".join(words[n:]) in self._starts
            for n in range(1, len(words))
        )

    def bar(self, batch: Batch, filler_only: bool = False) -> None:
        """Leave out each rule with an overlapping term on either side."""
        held = self.overlapping(_terms_in(batch))
        for link, written in list(batch.entries.items()):
            if not held.isdisjoint(written.terms) and not (filler_only and link.target):
                batch.leave_out(link, _REASON)

    def give_way(self, batch: Batch, shares_filter: bool = False) -> list[tuple[str, str]]:
        """Take the overlapping terms out of those that a batch's rules act on. They can still be found.

        Returns the arrows that are left and whose targets the index's own synonyms do not widen.
        """
        held, widened = (self.overlapping(_terms_in(batch), shares) for shares in (shares_filter, False))
        for link, written in list(batch.entries.items()):
            sources = list(written.targets_by_source)
            if not (taken := [source for source in sources if source in held]):
                continue
            if free := [source for source in sources if source not in held]:
                batch.entries[link] = (
                    Link.group(free, written.terms, "replace")
                    if written.direction == "both"
                    else Link.group(free, written.sides[1], written.direction)
                )
                batch.left_out.append((link, f"only for {', '.join(map(repr, taken))}: {_REASON}"))
            else:
                batch.leave_out(link, _REASON)
        arrows = [
            (source, target)
            for link in batch.entries.values()
            for source, targets in link.targets_by_source.items()
            for target in targets
        ]
        return [arrow for arrow in arrows if arrow[1] not in widened]


def _terms_in(batch: Batch) -> list[str]:
    return list({term for link in batch.entries.values() for term in link.terms})
