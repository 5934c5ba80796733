"""A deploy or a rollback, for any engine: read, show, save, apply, prove, and on any failure restore."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from querykin.core.errors import QuerykinError
from querykin.core.remote import Remote
from querykin.deploy.adapter import Adapter, Plan, Shipment, State
from querykin.deploy.meilisearch import Meilisearch
from querykin.deploy.opensearch import OpenSearch
from querykin.deploy.record import History, Record
from querykin.deploy.solr import Solr
from querykin.rules.rule import Link

_HOW_TO_GIVE = (
    "deploy takes an index's URL: http://HOST:9200/INDEX for OpenSearch, http://HOST:8983/solr/CORE for "
    "Solr, or http://HOST:7700/indexes/INDEX for Meilisearch."
)
_ADAPTERS: dict[str, Callable[[Remote, list[str]], Adapter]] = {"solr": Solr, "indexes": Meilisearch}
"""By the part of a URL's path before the index. OpenSearch has none."""
_STATES_KEPT = 12
"""A year of monthly deploys can be rolled back."""
_ARROWS_TRIED, _WITNESSES = 200, 5
"""So many rules are searched for to find so many that can show an effect. One of those must show it."""
_RESTORE_PAUSES = (1, 5, 15)
"""The seconds between attempts to restore, since the fault that ended a deploy may last a little."""


@dataclass(frozen=True)
class Deployment:
    """What a deploy or a rollback changes in an index."""

    index: str
    added: list[str]
    """Rules, and the fields that they apply to."""
    removed: list[str]
    steps: list[str]
    """Empty if the index is already as it should be."""
    interrupts_searches: bool
    left_out: list[tuple[Link, str]] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)
    applied: bool = False
    proof: str | None = None
    """The search that showed a rule at work, in words. None if no search could."""

    def __repr__(self) -> str:
        outcome = "applied" if self.applied else "not applied"
        return f"<Deployment {self.index}: {len(self.added)} added, {len(self.removed)} removed, {outcome}>"


class _Witness(NamedTuple):
    """A search by which a rule can be seen to work."""

    typed: str
    target: str
    before: int
    """Its results before the change."""
    least: int
    """The fewest results that it has if the rule works."""


Approver = Callable[[Deployment], None]
"""Sees a change before anything is written, and raises an error to stop it."""


class Deployer:
    """One index and its record. `fields` are those that get the rules; empty for every text field."""

    def __init__(self, url: str, record: Record, fields: list[str]) -> None:
        remote = Remote(url, _HOW_TO_GIVE)
        *parents, index = remote.path.split("/")
        if not index:
            raise QuerykinError(_HOW_TO_GIVE)
        self._engine = _ADAPTERS.get(parents[-1], OpenSearch)(remote, fields)
        self._name, self._record = remote.name, record

    def deploy(self, shipment: Shipment, approve: Approver, dry_run: bool = False) -> Deployment:
        """Put the rules to work, prove by a search that they do, and record what was there before."""
        with self._opened(dry_run) as (history, live):
            plan = self._engine.plan(shipment)
            change = self._change(live, plan)
            approve(change)
            if dry_run or (not change.steps and history.unfinished is None):
                return change
            prove = self._prover(plan.arrows, has_rules=bool(live) or plan.replaces_export)
            proof = self._apply(history, live, plan.state, prove)
            earlier = [*history.earlier, live if history.unfinished is None else history.current]
            self._record.save(self._name, History(plan.state, earlier[-_STATES_KEPT:]))
            return replace(change, applied=True, proof=proof)

    def roll_back(self, approve: Approver, dry_run: bool = False) -> Deployment:
        """Return to the state before the latest deploy, or before the run that was cut short."""
        with self._opened(dry_run, recover=False) as (history, live):
            if history.unfinished is not None:
                past = History(history.current, history.earlier)
            elif history.earlier:
                past = History(history.earlier[-1], history.earlier[:-1])
            else:
                raise QuerykinError(f"{self._record.path} has no deploy to {self._name} to roll back.")
            change = self._change(live, Plan(past.current))
            approve(change)
            if dry_run:
                return change
            if history.unfinished is None:
                self._apply(history, live, past.current, lambda: None)
            else:
                self._restore(history)
            self._record.save(self._name, past)
            return replace(change, applied=bool(change.steps))

    @contextmanager
    def _opened(self, dry_run: bool, recover: bool = True) -> Iterator[tuple[History, State]]:
        with nullcontext() if dry_run else self._record.locked(), self._expecting_an_index():
            history = self._record.history(self._name)
            live = self._engine.read(history.claimed)
            if recover and not dry_run and history.unfinished is not None and _is_closed(live):
                self._restore(history)  # a killed run has left it so, and that cannot wait for a person
                history = self._record.history(self._name)
                live = self._engine.read(history.claimed)
            if _is_closed(live) and (recover or history.unfinished is None):
                raise QuerykinError(f"{self._name} is closed. Open it first.")
            yield history, live

    @contextmanager
    def _expecting_an_index(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError) as error:
            raise QuerykinError(f"{self._name} does not answer as an index. {_HOW_TO_GIVE}") from error

    def _change(self, live: State, plan: Plan) -> Deployment:
        old, new = (dict.fromkeys(self._engine.lines(state)) for state in (live, plan.state))
        steps = self._engine.steps(live, plan.state)
        return Deployment(
            self._name,
            [line for line in new if line not in old],
            [line for line in old if line not in new],
            [step.description for step in steps],
            any(step.interrupts_searches for step in steps),
            list(plan.left_out.items()),
            plan.notes,
        )

    def _apply(
        self, history: History, live: State, wanted: State, prove: Callable[[], str | None]
    ) -> str | None:
        """Reach the wanted state and return its proof, or else go back to the live one and raise."""
        history = History(live, history.earlier, wanted)
        # The question whether to go on may have taken a while, in which others may have edited the index.
        steps = self._engine.steps(self._engine.read(history.claimed[:1]), wanted)
        self._record.save(self._name, history)
        try:
            with self._expecting_an_index():
                for step in steps:
                    step.run()
                return prove()
        except BaseException as error:  # an interrupt too
            try:
                self._restore(history)
            except QuerykinError as second:
                raise QuerykinError(f"{error} {second}".strip()) from error
            if isinstance(error, QuerykinError):
                raise QuerykinError(f"{error} The index is as it was before.") from error
            raise

    def _restore(self, history: History) -> None:
        for pause in (*_RESTORE_PAUSES, None):
            try:
                with self._expecting_an_index():
                    for step in self._engine.steps(self._engine.read(history.claimed), history.current):
                        step.run()
                break
            except QuerykinError as error:
                if pause is None:
                    raise QuerykinError(
                        f"The earlier state could not be restored: {error} It is saved in "
                        f"{self._record.path}: run `querykin deploy --rollback` once the engine answers."
                    ) from error
                time.sleep(pause)
        self._record.save(self._name, History(history.current, history.earlier))

    def _prover(self, arrows: list[tuple[str, str]], has_rules: bool) -> Callable[[], str | None]:
        """Choose searches before a change: some whose results it must widen, and some that it must keep."""
        widened: list[_Witness] = []
        kept: list[_Witness] = []
        for typed, target in list(dict.fromkeys(arrows))[:_ARROWS_TRIED]:
            if holding := self._engine.count(target, phrase=True):
                before = self._engine.count(typed)
                witness = _Witness(typed, target, before, min(before + 1, holding))
                (widened if holding > before else kept).append(witness)
            if len(widened) == _WITNESSES:
                break
        # Among rules that are live already, one that has never worked must not stop every later deploy.
        return partial(self._prove, widened, kept[:_WITNESSES] if has_rules or not widened else [])

    def _prove(self, widened: list[_Witness], kept: list[_Witness]) -> str | None:
        """One of the `widened` searches must find more, or else each of the `kept` ones still enough."""
        found = {witness: self._engine.count(witness.typed) for witness in (*widened, *kept)}
        failed = [witness for witness in found if found[witness] < witness.least]
        shown = [each for each in widened if each not in failed] or (
            kept if {*kept}.isdisjoint(failed) else []
        )
        if shown:
            typed, target, before, _ = shown[0]
            return f"{typed!r} finds {target!r} (results: {before:,} before, {found[shown[0]]:,} now)"
        if failed:
            raise QuerykinError(f"A search for {failed[-1].typed!r} does not find {failed[-1].target!r}.")
        return None


def _is_closed(state: State) -> bool:
    return state.get("closed") is True  # in Meilisearch, the word may have a list of synonyms
