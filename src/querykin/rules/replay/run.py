"""A log's searches, run with and without the rules."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from querykin.core.arrays import Bools, Doubles, Longs, Texts
from querykin.core.grouping import top_k
from querykin.graphs.structures import Vocabulary
from querykin.rules.blocklist import Blocklist
from querykin.rules.export.boosts import random_numbers
from querykin.rules.export.formats import prepare
from querykin.rules.export.screening import Batch
from querykin.rules.replay.blame import tally
from querykin.rules.replay.fixes import Fixer
from querykin.rules.rule import Link, Rule
from querykin.rules.simulator.bm25 import Outcome
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.language import Language


@dataclass(frozen=True)
class Score:
    """How well searches do under one setup."""

    no_result: float
    """The share of searches that find nothing."""
    mean_reciprocal_rank: float
    """Of the clicked product; 0 where it is not found."""
    in_top_10: float
    better: float
    """The share of clicks whose product ranks higher than without rules."""
    worse: float


@dataclass(frozen=True)
class Segment:
    """Some of the searches, with and without the rules and the boosts."""

    clicks: int
    neither: Score
    rules: Score
    boosts: Score
    both: Score
    sampled_queries: int | None = None
    """If the log has too many distinct queries to try each, how many of this part's the scores are from."""


@dataclass(frozen=True)
class RuleEffect:
    """Clicks, with all the rules against all but this one. A broken click is charged to one rule alone."""

    id: str
    rule: str
    touched: int
    gained: int
    broke: int


@dataclass(frozen=True)
class Failure:
    """A search that still fails with the rules."""

    query: str
    searches: int
    problem: str
    """`no result`, `no click`, or `clicked product not found`."""
    fix: str | None
    """A rule that would mend it."""


@dataclass(frozen=True)
class Replay:
    """The outcome of a replay."""

    searches: int
    """Each click on a product of the catalogue, and each search with no click."""
    clicks: int
    clicks_outside_catalog: int
    without_rules: Score
    with_rules: Score
    """As the `opensearch` export applies them."""
    with_stop_filter: Score | None
    """As the `solr` and `stopwords` exports do, if there are stop words."""
    rules: list[RuleEffect]
    failing: list[Failure]
    boosts: dict[str, Segment] | None = None
    """If asked for: `all` searches, and those of the `head`, the `tail` and `unseen` queries."""

    def __repr__(self) -> str:
        old, new = self.without_rules, self.with_rules
        return (
            f"<Replay of {self.clicks:,} clicks: no result {old.no_result:.1%} -> {new.no_result:.1%}, "
            f"MRR {old.mean_reciprocal_rank:.3f} -> {new.mean_reciprocal_rank:.3f}, {new.worse:.2%} worse>"
        )

    @property
    def harmful(self) -> list[RuleEffect]:
        """The rules that break any click, the worst first."""
        return sorted((effect for effect in self.rules if effect.broke), key=lambda effect: -effect.broke)


_PROBLEMS = ("no result", "clicked product not found", "no click")
_MOSTLY = 0.8


def _exported(shipped: list[Rule], stop_filter: bool, to: str) -> Batch:
    own = {rule.link for rule in shipped if rule.is_own}
    return prepare(to, links=[rule.link for rule in shipped], own=own, stop_filter=stop_filter)


def applied_links(shipped: list[Rule], stop_filter: bool) -> list[Link]:
    """Return the rules as the `opensearch` export applies them."""
    return list(_exported(shipped, stop_filter, "opensearch").entries.values())


@dataclass(frozen=True)
class Replayer:
    """A log and a catalogue, ready to be searched under any rules."""

    simulator: SearchSimulator
    queries: Vocabulary
    """Their frequency is all of their clicks, on products of the catalogue or not."""
    unclicked: Longs | Doubles
    blocklist: Blocklist
    language: Language
    product_ids: Texts | None = None

    def replay(self, rules: list[Rule], shipped: list[Rule], stop_filter: bool, top: int) -> Replay:
        """Return what the `shipped` rules do. Fixes for failing searches are drawn from all `rules`."""
        exported = partial(_exported, shipped, stop_filter)
        simulator, batch = self.simulator, exported("opensearch")
        applied = list(batch.entries.values())
        plain = simulator.run([])
        ruled = simulator.run_again(plain, applied)
        stopped = None
        if batch.stop_words():
            files = (exported(to).entries.values() for to in ("solr", "stopwords"))
            links = [link for links in files for link in links if link.target or " " not in link.source]
            stopped = self.score(simulator.run_again(plain, links, keep_one=False), plain)
        touched, gained, broke = tally(simulator, applied, ruled.reciprocal_ranks(), plain.reciprocal_ranks())
        effects = [
            RuleEffect(link.id, str(link), int(touched[n]), int(gained[n]), int(broke[n]))
            for n, link in enumerate(batch.entries)
        ]
        open_rules = [rule.link for rule in rules if rule.status in ("undecided", "accepted")]
        barred = {rule.id for rule in rules} - {link.id for link in open_rules}
        unused = [link for link in open_rules if link not in batch.entries and not link.is_group]
        fixer = Fixer(simulator, applied, unused, barred, self.language)
        clicks = int(simulator.clicks.sum())
        return Replay(
            int(self._volumes().sum()),
            clicks,
            int(self.queries.frequency.sum()) - clicks,
            self.score(plain, plain),
            self.score(ruled, plain),
            stopped,
            sorted(effects, key=lambda effect: (-effect.gained - effect.broke, effect.rule)),
            self._failing(ruled, fixer, top),
        )

    def sample(self, most: int) -> tuple["Replayer", Longs]:
        """Return about `most` of the queries, weighted so that their scores estimate those of all, and which.

        This is priority sampling: every busy query is kept, and a rare one stands for others like it.
        """
        volumes, simulator = self._volumes(), self.simulator
        if len(volumes) <= most:
            return self, np.arange(len(volumes))
        priorities = volumes / random_numbers(self.queries.texts.arrow().to_pylist())
        bar = np.partition(priorities, -most - 1)[-most - 1]
        kept = np.flatnonzero(priorities > bar)
        weights = np.maximum(bar / volumes[kept], 1)
        clicks = simulator.clicks[kept]
        clicks.data = clicks.data * weights.repeat(np.diff(clicks.indptr))
        fewer = SearchSimulator(simulator.index, simulator.queries.take(kept), clicks)
        unclicked = self.unclicked[kept] * weights
        return replace(self, simulator=fewer, queries=self.queries.take(kept), unclicked=unclicked), kept

    def _volumes(self) -> Doubles:
        return np.asarray(self.simulator.clicks.sum(axis=1) + self.unclicked)

    def score(self, outcome: Outcome, plain: Outcome, among: Bools | None = None) -> Score:
        """Return how an outcome does beside that without rules, for all queries or for the marked ones."""
        volumes, clicks = self._volumes(), self.simulator.clicks.data
        if among is not None:
            volumes, clicks = volumes * among, clicks * among.repeat(np.diff(self.simulator.clicks.indptr))
        now, before = outcome.reciprocal_ranks(), plain.reciprocal_ranks()
        means = (
            values @ clicks / clicks.sum() for values in (now, now >= 1 / 10, now > before, now < before)
        )
        no_result = volumes[outcome.results == 0].sum() / volumes.sum()
        return Score(*(round(float(figure), 5) for figure in (no_result, *means)))

    def _failing(self, outcome: Outcome, fixer: Fixer, top: int) -> list[Failure]:
        volumes, clicks = self._volumes(), self.simulator.clicks
        missed = clicks.sum(axis=1) - clicks.multiply(outcome.ranks.sign()).sum(axis=1)
        faults = [outcome.results == 0, missed > _MOSTLY * volumes, self.unclicked > _MOSTLY * volumes]
        problems = np.select(faults, range(len(faults)), -1)
        queries = top_k(volumes * (problems >= 0) * self.queries.offered, top).tolist()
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
