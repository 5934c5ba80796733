"""Blocked words and rejected pairs, which no rule, answer, example or exported pair may hold.

Every look-up imports this module, so it uses the standard library alone.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from querykin.rules.rule import Decision, Link, Rule
from querykin.text.normalize import fold

_MEANINGFUL_MARKS = "#&*%@\\§"
_MEANINGFUL_HERE = re.compile(r"""((?<!\S)[.-](?=\w)|(?<=\w)-(?!\S)|(?<=\d)(?:"|'(?!\w)))""")
"""Punctuation that means something in its place: .net, -5, the grade a-, and feet and inches."""
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA")
_CACHED_TEXTS = 2**14
_CACHED_VERDICTS = 2**18
"""Enough for the terms and the evidence of all of a model's rules, which are read in one pass."""

VariantsOf = Callable[[set[str]], Mapping[str, str]]
"""Takes terms, and returns their misspellings and inflections, each with the term that it is a form of."""


class _Spacing(dict[int, str]):
    """A table for `str.translate` that blanks punctuation and sets symbols and ideographs apart."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)[0]
        if category in "LMN" and not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
            self[code] = character
        else:
            self[code] = " " if category in "PZ" and character not in _MEANINGFUL_MARKS else f" {character} "
        return self[code]


_SPACING = _Spacing()


@lru_cache(_CACHED_TEXTS)
def comparable(text: str) -> str:
    """Return a text's words and meaningful symbols, parted by spaces, such as `t shirt` and `c #`."""
    text = fold(text)
    if text.isascii() and text.replace(" ", "").isalnum():
        return text
    pieces = _MEANINGFUL_HERE.split(text)
    pieces[::2] = [piece.translate(_SPACING) for piece in pieces[::2]]
    return " ".join(" ".join(pieces).split()) or text


def pair_key(one: str, other: str) -> frozenset[str]:
    """Return what a pair is compared by, which is the same either way round and in any punctuation."""
    return frozenset((comparable(one), comparable(other)))


def rejected_links(decisions: Iterable[Decision]) -> list[Link]:
    """Return the rejected pairs and filler words. Rejecting a group says nothing of the pairs within it."""
    return [each.link for each in decisions if each.verdict == "reject" and not each.link.is_group]


class Blocklist:
    """A blocked word or phrase blocks every text that has it as whole words, whatever the punctuation."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self.runs = {comparable(each.link.source) for each in decisions if each.verdict == "block"}
        self._first_words = {run.split()[0] for run in self.runs}
        self._longest = max((run.count(" ") + 1 for run in self.runs), default=0)
        self.blocks = lru_cache(_CACHED_VERDICTS)(self._blocks)

    def _blocks(self, text: str) -> bool:
        words = comparable(text).split()
        if self._first_words.isdisjoint(words):
            return False
        readings = words, [word for word in words if word[0].isalnum()]  # "a+b" also holds the phrase "a b"
        return any(
            " ".join(each[span]) in self.runs for each in readings for span in _spans(each, self._longest)
        )

    def blocked(self, texts: list[str]) -> list[bool]:
        """Return for each of many texts whether it is blocked."""
        return list(map(self._blocks, texts)) if self.runs else [False] * len(texts)


class Refusals:
    """All that the decisions keep out of answers. It is false if that is nothing.

    A blocked word and a rejected pair are never offered. Nor are two texts called the same on the strength of
    a rejected pair: after "couch" and "sofa", "grey couches" is no longer the same as "grey sofa".
    """

    def __init__(self, decisions: Iterable[Decision], variants_of: VariantsOf | None = None) -> None:
        decisions = list(decisions)
        self.blocklist = Blocklist(decisions)
        self.rejected_with: dict[str, set[str]] = {}
        """Each rejected term with its partners. The partner of a rejected filler word is the empty text."""
        for link in rejected_links(decisions):
            one, other = map(comparable, link.pair)
            self.rejected_with.setdefault(one, set()).add(other)
            self.rejected_with.setdefault(other, set()).add(one)
        self._accepted_in: defaultdict[str, set[str]] = defaultdict(set)
        for decision in decisions if self.rejected_with else ():
            for term in decision.link.terms if decision.verdict in ("accept", "add") else ():
                self._accepted_in[comparable(term)].add(decision.key)
        parts = {part for term in self.rejected_with for part in (term, *term.split())}
        self.variants = variants_of(parts) if variants_of and parts else {}
        self._longest = max((term.count(" ") + 1 for term in self.rejected_with), default=0)

    def __bool__(self) -> bool:
        return bool(self.rejected_with or self.blocklist.runs)

    def rejects(self, one: str, other: str) -> bool:
        """Return whether exactly this pair is rejected, in any punctuation."""
        return comparable(other) in self.rejected_with.get(comparable(one), ())

    def refuses(self, one: str, other: str) -> bool:
        """Return whether the pair is rejected or either text is blocked."""
        return self.rejects(one, other) or self.blocklist.blocks(one) or self.blocklist.blocks(other)

    def allows(self, typed: str, offered: str, relation: str | None = "same") -> bool:
        """Return whether a text may be offered for another in this relation. An empty one drops filler."""
        if self.refuses(typed, offered):
            return False
        if relation != "same" or not self.rejected_with:
            return True
        one, other = comparable(typed), comparable(offered)
        if not self._accepted_in.get(one, set()).isdisjoint(self._accepted_in.get(other, ())):
            return True
        written = one.split(), other.split()
        standard = [" ".join(self.variants.get(word, word) for word in words).split() for words in written]
        return not any(self._differ_by_rejection(*pair) for pair in (written, standard))

    def _differ_by_rejection(self, one: list[str], other: list[str]) -> bool:
        """Return whether one text has a rejected term where the other has its partner."""
        runs, other_runs = (
            {"", *(" ".join(words[span]) for span in _spans(words, self._longest))} for words in (one, other)
        )
        for term in runs & self.rejected_with.keys():
            for partner in other_runs & self.rejected_with[term]:
                only_one, only_other = _unshared(one, other)
                only_term, only_partner = _unshared(term.split(), partner.split())
                # A word that is no filler may still have a synonym, so nothing must stand in its place.
                is_replaced = not (term and partner) and only_one and only_other
                if only_term <= only_one and only_partner <= only_other and not is_replaced:
                    return True
        return False


def _unshared(one: list[str], other: list[str]) -> tuple[Counter[str], Counter[str]]:
    """Return the words that only the first text has, and those that only the second has."""
    first, second = Counter(one), Counter(other)
    return first - second, second - first


def _spans(words: list[str], longest: int) -> Iterator[slice]:
    for start in range(len(words)):
        for stop in range(start + 1, min(start + longest, len(words)) + 1):
            yield slice(start, stop)


def with_blocks(rules: list[Rule], blocklist: Blocklist) -> list[Rule]:
    """Mark the rules that hold a blocked word, and take such words out of all rules' evidence."""
    if not blocklist.runs:
        return rules
    return [_with_blocks(rule, blocklist.blocks) for rule in rules]


def _with_blocks(rule: Rule, blocks: Callable[[str], bool]) -> Rule:
    evidence = rule.evidence
    examples = [(query, count) for query, count in evidence.examples if not blocks(query)]
    results = [result for result in evidence.results if not blocks(result)]
    # The reasons of a model of 0.1.0 quote whole searches at this level.
    reason = "" if rule.level == "queries" and blocks(evidence.reason) else evidence.reason
    if (examples, results, reason) != (evidence.examples, evidence.results, evidence.reason):
        rule = replace(rule, evidence=replace(evidence, examples=examples, results=results, reason=reason))
    return replace(rule, status="blocked") if any(map(blocks, rule.link.pair)) else rule
