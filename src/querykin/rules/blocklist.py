"""Blocked words, which no rule, example or pair may hold."""

from collections.abc import Iterable
from dataclasses import replace

from querykin.rules.rule import Decision, Rule
from querykin.text.standard_analyzer import analysed, plain, runs_in


class Blocklist:
    """A blocked word blocks every text that has it as a whole word, whatever the punctuation."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        words = [decision.link.source for decision in decisions if decision.verdict == "block"]
        self.runs = {form for form in (*words, *plain(words)) if form}
        self.longest = max((run.count(" ") + 1 for run in self.runs), default=0)

    def blocked(self, texts: list[str]) -> list[bool]:
        if not self.runs:
            return [False] * len(texts)
        return [
            self._holds(text) or self._holds(tokens)
            for text, tokens in zip(texts, analysed(texts), strict=True)
        ]

    def _holds(self, text: str) -> bool:
        return not self.runs.isdisjoint(runs_in(text.split(), self.longest))


def with_blocks(rules: list[Rule], blocklist: Blocklist) -> list[Rule]:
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
