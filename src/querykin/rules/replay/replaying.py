"""A log's searches, run with and without the rules."""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Doubles, Longs
from querykin.graphs.structures import Vocabulary
from querykin.rules.blocklist import Blocklist
from querykin.rules.export.formats import prepare
from querykin.rules.replay.effects import Trial
from querykin.rules.replay.fixes import Fixer
from querykin.rules.replay.report import Failure, Replay, RuleEffect, Score
from querykin.rules.replay.search import Outcome
from querykin.rules.rule import Link, Rule
from querykin.rules.searches import busiest

_PROBLEMS = ("no result", "clicked product not found", "no click")
_MOSTLY = 0.8


@dataclass(frozen=True)
class Replayer:
    trial: Trial
    queries: Vocabulary
    """Their frequency is all of their clicks, on products of the catalogue or not."""
    unclicked: Longs
    blocklist: Blocklist

    def replay(self, rules: list[Rule], shipped: list[Link], stop_filter: bool, top: int) -> Replay:
        trial, batch = self.trial, prepare("opensearch", shipped, stop_filter)
        applied = list(batch.entries.values())
        plain, ruled = trial.run([]), trial.run(applied)
        stopped = None
        if batch.stop_words():
            files = (prepare(to, shipped, stop_filter).entries.values() for to in ("solr", "stopwords"))
            links = [link for links in files for link in links if link.target or " " not in link.source]
            stopped = self._score(trial.run(links, keep_one=False), plain)
        touched, gained, broke, _ = trial.effects(applied)
        effects = [
            RuleEffect(link.id, str(link), int(touched[n]), int(gained[n]), int(broke[n]))
            for n, link in enumerate(batch.entries)
        ]
        open_rules = [rule.link for rule in rules if rule.status in ("undecided", "accepted")]
        barred = {rule.id for rule in rules} - {link.id for link in open_rules}
        fixer = Fixer(trial, applied, [link for link in open_rules if link not in batch.entries], barred)
        clicks = int(trial.clicks.sum())
        return Replay(
            int(self._volumes().sum()),
            clicks,
            int(self.queries.frequency.sum()) - clicks,
            self._score(plain, plain),
            self._score(ruled, plain),
            stopped,
            sorted(effects, key=lambda effect: (-effect.gained - effect.broke, effect.rule)),
            self._failing(ruled, fixer, top),
        )

    def _volumes(self) -> Doubles:
        return np.asarray(self.trial.clicks.sum(axis=1) + self.unclicked)

    def _score(self, outcome: Outcome, plain: Outcome) -> Score:
        volumes, clicks = self._volumes(), self.trial.clicks.data
        now, before = outcome.reciprocal_ranks(), plain.reciprocal_ranks()
        means = (
            values @ clicks / clicks.sum() for values in (now, now >= 1 / 10, now > before, now < before)
        )
        no_result = volumes[outcome.results == 0].sum() / volumes.sum()
        return Score(*(round(float(figure), 5) for figure in (no_result, *means)))

    def _failing(self, outcome: Outcome, fixer: Fixer, top: int) -> list[Failure]:
        volumes, clicks = self._volumes(), self.trial.clicks
        missed = clicks.sum(axis=1) - clicks.multiply(outcome.ranks.sign()).sum(axis=1)
        faults = [outcome.results == 0, missed > _MOSTLY * volumes, self.unclicked > _MOSTLY * volumes]
        problems = np.select(faults, range(len(faults)), -1)
        queries = busiest(volumes * (problems >= 0) * self.queries.offered, top).tolist()
        texts = [self.queries.texts[query] for query in queries]
        failures = []
        for query, text, blocked in zip(queries, texts, self.blocklist.blocked(texts), strict=True):
            if not blocked:
                fix = fixer.fix(query)
                allowed = fix and not any(self.blocklist.blocked(list(fix.pair)))
                failures.append(
                    Failure(
                        text, int(volumes[query]), _PROBLEMS[problems[query]], str(fix) if allowed else None
                    )
                )
        return failures
