"""Blocked words and rejected pairs, which no rule, answer, example or exported pair may hold.

Every look-up imports this module, so it uses the standard library alone.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from querykin.rules.rule import Decision, Link, Rule
from querykin.text.normalize import fold

_MEANINGFUL_MARKS = "#&*%@\\§"
_MEANINGFUL_HERE = re.compile(r"""((?<!\S)[.-](?=\w)|(?<=\w)-(?!\S)|(?<=\d)(?:"|'(?!\w)))""")
"""Punctuation that means something in its place: .net, -5, the grade a-, and feet and inches."""
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA")
_CACHED_TEXTS = 2**14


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
        self.blocks = lru_cache(_CACHED_TEXTS)(self._blocks)

    def _blocks(self, text: str) -> bool:
        words = comparable(text).split()
        if self._first_words.isdisjoint(words):
            return False
        readings = words, [word for word in words if word[0].isalnum()]  # "a+b" also holds the phrase "a b"
        return any(
            " ".join(each[span]) in self.runs for each in readings for span in _spans(each, self._longest)
        )

    def blocked(self, texts: list[str]) -> list[bool]:
        return list(map(self._blocks, texts)) if self.runs else [False] * len(texts)


class Refusals:
    """All that the decisions keep out of answers. It is false if that is nothing."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        decisions = list(decisions)
        self.blocklist = Blocklist(decisions)
        self._rejected_with: defaultdict[str, set[str]] = defaultdict(set)
        for link in rejected_links(decisions):
            one, other = map(comparable, link.pair)
            self._rejected_with[one].add(other)
            self._rejected_with[other].add(one)

    def __bool__(self) -> bool:
        return bool(self._rejected_with or self.blocklist.runs)

    def rejects(self, one: str, other: str) -> bool:
        return comparable(other) in self._rejected_with.get(comparable(one), ())

    def refuses(self, one: str, other: str) -> bool:
        """Return whether the pair is rejected or either text is blocked."""
        return self.rejects(one, other) or self.blocklist.blocks(one) or self.blocklist.blocks(other)

    def allows_swap(self, typed: str, written: str) -> bool:
        """Return whether one text may replace another, or be dropped as filler if `written` is empty.

        As with rules, a rejected pair does not come back with the same words around both its terms.
        """
        if self.refuses(typed, written):
            return False
        words, result = comparable(typed).split(), comparable(written)
        return not any(
            " ".join([*words[: span.start], other, *words[span.stop :]]) == result
            for span in _spans(words, len(words))
            for other in self._rejected_with.get(" ".join(words[span]), ())
        )


def _spans(words: list[str], longest: int) -> Iterator[slice]:
    for start in range(len(words)):
        for stop in range(start + 1, min(start + longest, len(words)) + 1):
            yield slice(start, stop)


def with_blocks(rules: list[Rule], blocklist: Blocklist) -> list[Rule]:
    """Mark the rules that hold a blocked word, and take such words out of all rules' evidence."""
    if not blocklist.runs:
        return rules
    texts = list({text for rule in rules for text in (*rule.link.pair, *dict(rule.evidence.examples))})
    texts += [rule.evidence.reason for rule in rules if rule.level == "queries"]  # these quote whole searches
    barred = {text for text, blocked in zip(texts, blocklist.blocked(texts), strict=True) if blocked}
    kept = []
    for rule in rules:
        if not barred.isdisjoint(dict(rule.evidence.examples)):
            examples = [example for example in rule.evidence.examples if example[0] not in barred]
            rule = replace(rule, evidence=replace(rule.evidence, examples=examples))
        if rule.evidence.reason in barred:
            rule = replace(rule, evidence=replace(rule.evidence, reason=""))
        kept.append(rule if barred.isdisjoint(rule.link.pair) else replace(rule, status="blocked"))
    return kept
