"""The review queue: what a team of reviewers sees, and the steps that they take.

All of it follows from the model and the decisions file. The server remembers nothing else, so a restart loses
nothing, and `querykin decide` or a second server on the same file is just another reviewer.
"""

import heapq
import threading
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from querykin.api.decisions_watch import stamp_of
from querykin.api.review import FORMATS, Export, Review
from querykin.api.serving import LiveModel
from querykin.core.errors import QuerykinError
from querykin.rules.blocklist import Blocklist, pair_key, rejected_links, with_blocks
from querykin.rules.decisions import (
    History,
    UnseenDecisionError,
    blocking,
    editing,
    keys_about,
    new_step,
    standing,
)
from querykin.rules.rule import Decision, Direction, Link, Rule, Status, split_terms
from querykin.text.normalize import fold

__all__ = [
    "Action",
    "Direction",
    "Filters",
    "Move",
    "Queue",
    "Signature",
    "Status",
    "UnseenDecisionError",
    "described",
    "split_terms",
]

Action = Literal["accept", "reject", "add", "block", "clear", "reopen", "unblock"]
"""`reopen` takes back a verdict, `unblock` a block, and `clear` those and a note too."""
Json = dict[str, object]

_EMPTY_STEP = "none"
"""The id of a step that changed nothing, and so is not in the file."""
_BEFORE, _AFTER = 20, 60
"""How many rules a view holds before the reviewer's place, and from it on."""
_UNDO_STEPS_LISTED = 30
_CACHED_EXPORTS = 4
"""After each change, every open page asks what its chosen download leaves out."""
_FILLER_APART = "this file cannot hold words to ignore, which go in the stopwords file"


@dataclass(frozen=True)
class Filters:
    """Which rules a list holds."""

    status: Status | None = None
    kind: str | None = None
    min_confidence: float = 0
    new: bool = False
    contains: str = ""
    waiting: bool = False
    """Only the undecided rules that are not exported until someone accepts them."""

    def apply(self, rules: list[Rule], kept: Collection[str] = ()) -> list[Rule]:
        """Return the rules that pass, and those whose ids are in `kept`."""
        part = fold(self.contains)
        return [
            rule
            for rule in rules
            if rule.id in kept
            or (
                self.status in (None, rule.status)
                and self.kind in (None, rule.kind)
                and rule.confidence >= self.min_confidence
                and (rule.new or not self.new)
                and (not self.waiting or rule.waits)
                and (not part or any(part in fold(term) for term in rule.link.terms))
            )
        ]


@dataclass(frozen=True)
class Move:
    """What a reviewer does with one rule. For `block` and `unblock`, the link's source is the word."""

    action: Action
    link: Link
    instead_of: Link | None = None

    def decisions(self) -> list[Decision]:
        """Return the decisions to record."""
        if self.instead_of:
            return editing(self.instead_of, self.link)
        if self.action == "block":
            return [blocking(self.link.source)]
        if self.action in ("accept", "reject", "add"):
            return [Decision(self.action, self.link)]
        return []

    def withdrawn(self) -> list[str]:
        """Return the keys of the decisions to take back."""
        if self.action == "unblock":
            return [blocking(self.link.source).key]
        return {"clear": keys_about(self.link), "reopen": [self.link.id]}.get(self.action, [])


@dataclass(frozen=True)
class Signature:
    """Who takes a step, and what they knew."""

    who: str
    note: str = ""
    step: str | None = None
    """The step's id. A client that chooses it can safely send the step again."""
    seen: Collection[str] | None = None
    """The versions and steps of the decisions that the author has seen. None lets the step replace any."""

    def knows(self, decision: Decision) -> bool:
        """Return whether the author has seen a decision, and so may replace it."""
        return self.seen is None or decision.version in self.seen or decision.step in self.seen


class State:
    """One model's rules under one version of the decisions file."""

    def __init__(self, review: Review, model: str, version: str) -> None:
        self.review, self.model, self.version = review, model, version
        self.history = review.file.history()
        self.export = lru_cache(_CACHED_EXPORTS)(review.export)

    @cached_property
    def rules(self) -> list[Rule]:
        return self.review.rules()

    @cached_property
    def by_id(self) -> dict[str, Rule]:
        return {rule.id: rule for rule in self.rules}

    @cached_property
    def queued(self) -> list[Rule]:
        """The team's own rules, then the proposals. A decision moves no rule, so nobody loses their place."""
        places = self.review.places
        return sorted(self.rules, key=lambda rule: places.get(rule.id, -1))

    @cached_property
    def totals(self) -> Json:
        return {
            "statuses": Counter(rule.status for rule in self.rules),
            "kinds": sorted({rule.kind for rule in self.rules}),
            "waiting": sum(rule.waits for rule in self.rules),
        }


class Queue:
    """Lists rules and records decisions for any number of reviewers. Threads may share one."""

    def __init__(self, live: LiveModel) -> None:
        self._live, self._writing = live, threading.Lock()
        self._state: State | None = None

    def state(self) -> State:
        """Return the rules and decisions as they are now. They are read again only after a change."""
        # The stamps are taken before the reading, so a change in between shows at the next call.
        model, review = self._live.stamp, self._live.review()
        version = f"{model}.{stamp_of(review.file.path)}"
        if (state := self._state) is None or state.version != version:
            state = self._state = State(review, model, version)
        return state

    def page(self, filters: Filters, part: slice) -> Json:
        """Return a part of the rules that pass the filters, with counts over all rules."""
        state = self.state()
        chosen = filters.apply(state.rules)
        return {"total": len(chosen), **state.totals, "rules": [_rule(state, rule) for rule in chosen[part]]}

    def decisions(self) -> list[Json]:
        """Return every decision that holds."""
        return [described(decision) for decision in standing(self.state().history).values()]

    def view(self, filters: Filters, who: str, at: str, kept: Collection[str]) -> Json:
        """Return all that the Review page shows to one reviewer.

        That is the part of the list around the rule `at`, or else its start. That rule and those in `kept`
        stay in the list though they no longer pass the filters.
        """
        state = self.state()
        listed = filters.apply(state.queued, {at, *kept})
        place = next((n for n, rule in enumerate(listed) if rule.id == at), 0)
        start = max(place - _BEFORE, 0)
        shown = state.review.with_own_evidence(listed[start : place + _AFTER])
        still_open = [rule for rule in listed if rule.status == "undecided"]
        blocks = [each for each in standing(state.history).values() if each.verdict == "block"]
        cleaned = with_blocks(shown, Blocklist(blocks))
        shown = [replace(rule, evidence=clean.evidence) for rule, clean in zip(shown, cleaned, strict=True)]
        return {
            "version": state.version,
            "model": state.model,
            "file": str(state.review.file.path),
            **state.totals,
            "start": start,
            "total": len(listed),
            "open": len(filters.apply(still_open)),
            "first_open": still_open[0].id if still_open else None,
            "rules": [_rule(state, rule) | _consequences(state, rule) for rule in shown],
            "undo": _latest_steps(state.history, who),
            "blocked": [described(block) for block in blocks],
        }

    def decide(
        self, moves: list[Move], signature: Signature, only_undecided: bool = False
    ) -> tuple[list[str], str]:
        """Record one step. Return the keys of the decisions that changed, and the id for `undo`.

        Raises `UnseenDecisionError`, and changes nothing, if the step would overrule a decision that its
        author has not seen. `only_undecided` passes over the rules that have any decision.
        """
        with self._writing:
            state, step = self.state(), signature.step or new_step()
            if done := _keys_of_step(state.history, step):  # it was recorded, but the answer got lost
                return done, step
            decided, file = standing(state.history), state.review.file
            if only_undecided:
                moves = [move for move in moves if not _overruled(state, decided, [move])]
            seen = None
            if only_undecided or signature.seen is not None:
                if unseen := [
                    each for each in _overruled(state, decided, moves) if not signature.knows(each)
                ]:
                    raise UnseenDecisionError(unseen)
                # The file checks these again under its lock, against writers in other processes.
                keys = (key for move in moves for key in _keys(move))
                seen = {key: decided[key].version for key in keys if key in decided}
            changed: list[str] = []
            if entries := [decision for move in moves for decision in move.decisions()]:
                changed += file.record(entries, signature.who, signature.note, step=step, seen=seen)
            withdrawn = [
                key for move in moves for key in move.withdrawn() if key in decided or key in changed
            ]
            if withdrawn:
                file.apply(dict.fromkeys(withdrawn), signature.who, step=step, seen=None if entries else seen)
        changed = list(dict.fromkeys(changed + withdrawn))
        return changed, step if changed else _EMPTY_STEP

    def accept_all(self, filters: Filters, model: str, signature: Signature) -> tuple[list[str], str]:
        """Accept every undecided rule that passes the filters, as one step. `model` is that of a `view`."""
        state = self.state()
        if model != state.model:
            raise QuerykinError("The model was mined again after you saw this list, so nothing was accepted.")
        moves = [
            Move("accept", rule.link) for rule in filters.apply(state.rules) if rule.status == "undecided"
        ]
        return self.decide(moves, signature, only_undecided=True)

    def undo(self, step: str, who: str) -> tuple[list[str], list[str]] | None:
        """Return the keys restored and those that someone has decided since, or None for an unknown step."""
        with self._writing:
            state = self.state()
            if not (keys := _keys_of_step(state.history, step)):
                return ([], []) if step == _EMPTY_STEP else None
            restored = state.review.file.undo(step, who)
        return restored, sorted({*keys} - {*restored})

    def export(self, to: str, accepted_only: bool) -> tuple[Export, list[tuple[Link, str]]]:
        """Return an engine's file, and each rule that should go out but is not in it, with the reason."""
        state = self.state()
        written = state.export(to, accepted_only=accepted_only)
        holds_filler = FORMATS[to].stop_words or to == "csv"
        filler = (
            [] if holds_filler else [r for r in state.rules if not r.link.target and r.ships(accepted_only)]
        )
        return written, written.left_out + [(rule.link, _FILLER_APART) for rule in filler]


def described(decision: Decision) -> Json:
    """Return a decision as plain values, for JSON."""
    link = decision.link
    fields = ("verdict", "who", "when", "note", "version", "restored_by", "restored_at")
    return {
        **{name: getattr(link, name) for name in ("id", "source", "target", "direction")},
        **{name: getattr(decision, name) for name in fields},
    }


def _rule(state: State, rule: Rule) -> Json:
    history = state.history.get(rule.id, []) + state.history.get(Decision("note", rule.link).key, [])
    return rule.as_dict() | {
        "sides": rule.link.sides,
        "group": rule.link.is_group,
        "own": rule.is_own,
        "ships": rule.ships(),
        "decision": rule.decision and described(rule.decision),
        "history": [described(each) for each in sorted(history, key=lambda each: each.holds_since)],
    }


def _consequences(state: State, rule: Rule) -> Json:
    """Return the other undecided rules that a rejection of this one would take with it."""
    others = (state.by_id.get(other) for other in state.review.rejected_with(rule.link))
    links = [other.link for other in others if other and other.status == "undecided"]
    return {
        "rejects_too": [{"source": x.source, "target": x.target, "direction": x.direction} for x in links]
    }


def _keys(move: Move) -> list[str]:
    return [decision.key for decision in move.decisions()] + move.withdrawn()


def _overruled(state: State, decided: dict[str, Decision], moves: list[Move]) -> list[Decision]:
    """Return the decisions that would stop holding for a rule, were the moves made.

    Those are the ones replaced in the file, and the rejections that reach the rule from another wording.
    """
    keys = [key for move in moves for key in _keys(move)]
    found = [decided[key] for key in keys if key in decided]
    found += [rule.decision for key in keys if (rule := state.by_id.get(key)) and rule.decision]
    unlisted = (move.link for move in moves if move.decisions() and move.link.id not in state.by_id)
    if pairs := {pair_key(*link.pair) for link in unlisted if link.target}:
        found += [decided[x.id] for x in rejected_links(decided.values()) if pair_key(*x.pair) in pairs]
    return list({decision.key: decision for decision in found}.values())


def _keys_of_step(history: History, step: str) -> list[str]:
    return [key for key, entries in history.items() if any(entry.step == step for entry in entries)]


def _latest_steps(history: History, who: str) -> list[Json]:
    """Return a reviewer's steps that still hold, the latest first, each with its size and main decision."""
    steps = defaultdict(list)
    for *_, last in history.values():
        if last.who == who and last.step:
            steps[last.when, last.step].append(last)
    return [
        {
            "step": step,
            "size": len(steps[when, step]),
            # An edit is a rejection and an addition. Undoing it brings back the rejected rule.
            "decision": described(min(steps[when, step], key=lambda each: each.verdict != "reject")),
        }
        for when, step in heapq.nlargest(_UNDO_STEPS_LISTED, steps)
    ]
