"""What a server keeps between requests: the newest whole model, and the review steps that can be undone."""

import asyncio
import copy
import logging
import secrets
import threading
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from querykin.api.model import Model
from querykin.api.review import Review
from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.lookup.neighborhood import Neighborhood
from querykin.model.format import MANIFEST
from querykin.model.store import Store
from querykin.rules.decisions import Change, DecisionsFile, blocking, editing, keys_about
from querykin.rules.location import find_decisions
from querykin.rules.rule import CONFIDENT, Decision, Direction, Link, Status
from querykin.text.normalize import fold

__all__ = [
    "Action",
    "Direction",
    "LiveModel",
    "Neighborhood",
    "NoModelError",
    "ReviewSession",
    "Status",
    "Step",
]

Action = Literal["accept", "reject", "add", "block", "clear"]

_POLL_SECONDS = 0.25
_UNDO_STEPS = 1000
_log = logging.getLogger("uvicorn.error")


class NoModelError(QuerykinError):
    """The model has turned out to be damaged, and no whole one has replaced it yet."""


class _Version:
    """One version of the model, with its review, which is slow to set up."""

    def __init__(self, folder: Path, decisions: DecisionsFile | None) -> None:
        self.model = Model(Store.open(folder, hide_rare=True), decisions)

    @cached_property
    def review(self) -> Review:
        return self.model.review()


class LiveModel:
    """The model in a folder, exchanged when the folder is mined again.

    A request reads `model` once, and so sees one whole model from start to end.
    """

    def __init__(self, folder: Path, decisions: Path | None, read_only: bool) -> None:
        self.folder = with_home(folder)
        self._stamp, self._complaint = self._read_stamp(), ""
        file = find_decisions(decisions, self.folder)
        # A review may start the file that it names. For look-ups alone, a missing one is a mistake.
        self._named = replace(file, named=read_only) if file.named else None
        self._version: _Version | str = _Version(self.folder, self._named)
        self.model.check_decisions()  # a broken file is reported now, and not at the first request

    @property
    def model(self) -> Model:
        return self._current().model

    def decisions_file(self) -> DecisionsFile:
        """Find the file anew, as a review may have begun elsewhere since the server started."""
        return self._named or find_decisions(None, self.folder)

    def review(self) -> Review:
        review = copy.copy(self._current().review)
        review.file = self.decisions_file()
        return review

    async def follow(self) -> None:
        """Verify the model, and then take up each new one that is written to its folder, for ever."""
        try:  # only now, so that a large model is served as soon as a small one
            await asyncio.to_thread(self.model.verify)
        except QuerykinError as error:
            self._version = "The model is damaged. The server's log has the details."
            _log.error("%s", error)
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (stamp := self._read_stamp()) not in (None, self._stamp):
                self._stamp = stamp
                await asyncio.to_thread(self._reload)

    def complain(self, message: str) -> None:
        """Log a fault, but not again while it lasts."""
        if message != self._complaint:
            _log.warning("%s", message)
        self._complaint = message

    def _current(self) -> _Version:
        if isinstance(version := self._version, str):
            raise NoModelError(version)
        return version

    def _reload(self) -> None:
        try:
            version = _Version(self.folder, self._named)
            version.model.verify()
            self._version = version
        except (QuerykinError, OSError) as error:
            self._stamp = None  # it may be in the middle of being copied, so look again
            self.complain(f"The new model was not taken up. {error}")

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            found = (self.folder / MANIFEST).stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size


@dataclass(frozen=True)
class Step:
    """What a reviewer does with one rule. For `block`, the link's source is the word."""

    action: Action
    link: Link
    instead_of: Link | None = None

    def decisions(self) -> list[Decision]:
        if self.instead_of:
            return editing(self.instead_of, self.link)
        if self.action == "block":
            return [blocking(self.link.source)]
        return [] if self.action == "clear" else [Decision(self.action, self.link)]


class ReviewSession:
    """Lists rules and records decisions for any number of reviewers, and can undo their latest writes."""

    def __init__(self, live: LiveModel) -> None:
        self._live, self._writing = live, threading.Lock()
        self._history: dict[str, tuple[Change, Change]] = {}

    def page_of_rules(
        self,
        status: Status | None,
        kind: str | None,
        min_confidence: float,
        new: bool,
        contains: str,
        page: slice,
    ) -> dict[str, object]:
        """Return a page of the rules that pass the filters, with counts over all rules, as JSON's types."""
        every, part = self._live.review().rules(), fold(contains)
        chosen = [
            rule
            for rule in every
            if status in (None, rule.status)
            and kind in (None, rule.kind)
            and rule.confidence >= min_confidence
            and (rule.new or not new)
            and (part in rule.link.source or part in rule.link.target)
        ]
        return {
            "total": len(chosen),
            "statuses": Counter(rule.status for rule in every),
            "kinds": sorted({rule.kind for rule in every}),
            "exported_from": CONFIDENT,
            "rules": [rule.as_dict() for rule in chosen[page]],
        }

    def decide(
        self, steps: list[Step], who: str | None, note: str, only_undecided: bool
    ) -> tuple[list[str], str]:
        """Record the steps. Return the keys of the decisions that changed, and the id for `undo`."""
        file = self._live.decisions_file()
        entries = [decision for step in steps for decision in step.decisions()]
        clearing = [key for step in steps if step.action == "clear" for key in keys_about(step.link)]
        with self._writing:
            decided = file.read()
            if only_undecided:
                entries = [entry for entry in entries if entry.key not in decided]
            before = dict(file.record(entries, who, note))
            if cleared := dict.fromkeys(key for key in clearing if key in decided or key in before):
                before = dict(file.apply(cleared)) | before
            write, after = secrets.token_hex(8), file.read()
            self._history[write] = before, {key: after.get(key) for key in before}
            if len(self._history) > _UNDO_STEPS:
                del self._history[next(iter(self._history))]
        return list(before), write

    def undo(self, write: str) -> tuple[list[str], list[str]] | None:
        """Return the keys restored and those that someone has decided since, or None for an unknown id."""
        file = self._live.decisions_file()
        with self._writing:
            if write not in self._history:
                return None
            (before, after), now = self._history[write], file.read()
            restored = {key: old for key, old in before.items() if now.get(key) == after[key]}
            file.apply(restored)
            del self._history[write]
        return list(restored), [key for key in before if key not in restored]
