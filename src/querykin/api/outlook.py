"""Which searches fail, which rules mend them, and what the rules that wait for a reviewer would gain.

With a catalogue, the mined log is replayed on it, as `querykin replay` would. Without one, only the searches
that got no click are known to have failed.
"""

from dataclasses import dataclass
from functools import lru_cache

from querykin.api.queue import State
from querykin.core.arrays import Texts
from querykin.graphs.structures import Vocabulary
from querykin.lookup.overview import often_unclicked
from querykin.model.store import Store
from querykin.rules.blocklist import Blocklist, comparable
from querykin.rules.decisions import standing
from querykin.rules.log_stats import Searches
from querykin.rules.replay.run import Failure, Replayer, Score
from querykin.rules.rule import Link, Rule
from querykin.text.language import language_named

_FAILURES = 25
_RULES = 8


@dataclass(frozen=True)
class Proposal:
    """A rule, and whether it is `exported`, `waiting` for a reviewer, or `not proposed` by the model."""

    id: str
    source: str
    target: str
    direction: str
    state: str


@dataclass(frozen=True)
class Failing:
    """A busy search that fails, with a rule that would mend it if one is known."""

    query: str
    searches: int
    problem: str
    fix: Proposal | None


@dataclass(frozen=True)
class Gain:
    """A waiting rule, with the searches that it touches and, after a replay, the clicks that it moves."""

    rule: Proposal
    searches: int
    gained: int | None = None
    broke: int | None = None


@dataclass(frozen=True)
class Replayed:
    """The mined log's searches, run on the catalogue."""

    searches: int
    without_rules: Score
    with_exported: Score
    with_waiting: Score
    """With the exported and all the waiting rules."""
    still_failing: list[Failing]
    """With the exported rules."""


@dataclass(frozen=True)
class Outlook:
    """How search does, and what the rules change. `replayed` is None without a catalogue."""

    exported: int
    waiting: int
    best_waiting: list[Gain]
    failing: list[Failing]
    """Without any rule."""
    replayed: Replayed | None


@lru_cache(1)
def outlook_of(state: State) -> Outlook:
    """Return the outlook under the decisions of this moment."""
    store, blocklist = state.review.store, Blocklist(standing(state.history).values())
    exported, waiting = [r for r in state.rules if r.ships()], [r for r in state.rules if r.waits]
    if not (replayer := _replayer(store, blocklist)):
        busiest = sorted(waiting, key=lambda rule: -rule.searches)[:_RULES]
        gains = [Gain(_proposal(state, rule.link), rule.searches) for rule in busiest]
        return Outlook(len(exported), len(waiting), gains, _unclicked(state, blocklist), None)

    def failing(failures: list[Failure]) -> list[Failing]:
        return [
            Failing(f.query, f.searches, f.problem, _proposal(state, Link.parse(f.fix)) if f.fix else None)
            for f in failures
        ]

    bare = replayer.replay(state.rules, [], False, _FAILURES)
    now = replayer.replay(state.rules, exported, False, _FAILURES)
    every = replayer.replay(state.rules, exported + waiting, False, 1)
    by_id = {rule.id: rule for rule in waiting}
    helpful = [effect for effect in every.rules if effect.id in by_id and effect.gained > effect.broke]
    gains = [
        Gain(_proposal(state, by_id[effect.id].link), by_id[effect.id].searches, effect.gained, effect.broke)
        for effect in sorted(helpful, key=lambda effect: effect.broke - effect.gained)[:_RULES]
    ]
    replayed = Replayed(
        now.searches, now.without_rules, now.with_rules, every.with_rules, failing(now.failing)
    )
    return Outlook(len(exported), len(waiting), gains, failing(bare.failing), replayed)


def _replayer(store: Store, blocklist: Blocklist) -> Replayer | None:
    """Return a replayer of the model's busiest queries, or None if it has no catalogue."""
    if not (graph := store.graph):
        return None
    # Rare queries count in the shares, as most failures are theirs. The replayer never names one.
    searches = Searches(graph, store.facts["tagging"], store.catalog)
    if not searches.simulator:
        return None
    simulator, every = searches.simulator.affordable(), graph.queries
    head = searches.head[: simulator.clicks.shape[0]]
    texts = Texts.of(every.texts.arrow().take(head))
    queries = Vocabulary(
        texts, every.frequency[head], every.users[head], every.personal[head], every.offered[head]
    )
    language = language_named(store.facts.get("language") or "en")
    return (
        Replayer(simulator, queries, graph.unclicked[head], blocklist, language)
        if simulator.clicks.nnz
        else None
    )


def _unclicked(state: State, blocklist: Blocklist) -> list[Failing]:
    """Return the searches that often get no click, each with the first rule in the queue that acts on it."""
    rows = [row for row in often_unclicked(state.review.store) or [] if not blocklist.blocks(row["query"])]
    usable = [rule for rule in state.rules if rule.status in ("undecided", "accepted")]
    found = []
    for row in rows[:_FAILURES]:
        fix = next((_proposal(state, rule.link) for rule in usable if _acts_on(rule, row["query"])), None)
        found.append(Failing(row["query"], row["searches"], "no click", fix))
    return found


def _acts_on(rule: Rule, query: str) -> bool:
    return any(
        term in query and f" {comparable(term)} " in f" {comparable(query)} "
        for term in map(str.casefold, rule.link.targets_by_source)
    )


def _proposal(state: State, link: Link) -> Proposal:
    rule = state.by_id.get(link.id)
    stage = "not proposed" if rule is None else "exported" if rule.ships() else "waiting"
    return Proposal(link.id, link.source, link.target, link.direction, stage)
