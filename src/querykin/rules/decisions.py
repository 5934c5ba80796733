"""The decisions file: a header, then one JSON line for each decision ever made. See docs/formats.md."""

import getpass
import json
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Self, get_args

from querykin.core.errors import QuerykinError
from querykin.core.files import writing
from querykin.rules.rule import Decision, Link, Verdict
from querykin.text.normalize import fold

DEFAULT_NAME = "querykin-decisions.jsonl"
_FORMAT, _VERSION = "querykin-decisions", 2
_VERDICTS: dict[str, Verdict] = {verdict: verdict for verdict in get_args(Verdict)}
_WITHDRAWALS = ("clear", "unblock", "clear-note")
_LIST_FIELDS = ("sources", "targets")
_SIGNATURE = ("who", "when", "note", "step", "restored_by", "restored_at")
_TEXT_FIELDS = ("verdict", "source", "target", "direction", *_SIGNATURE)
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_LOCK_SECONDS = 30
_CACHED_LINES = 2**16
"""A server reads the file again after each decision, when all but one line are as they were."""

Change = Mapping[str, Decision | None]
"""For each `Decision.key`, its new decision, or None to take it back."""
History = dict[str, list[Decision]]
"""For each `Decision.key`, its decisions and withdrawals. The last one holds."""


class UnseenDecisionError(QuerykinError):
    """A change was refused because it would replace decisions that its author has not seen."""

    def __init__(self, unseen: list[Decision]) -> None:
        first = unseen[0]
        super().__init__(
            f"{first.who or 'Someone'} has decided on {first.link} meanwhile: {first.verdict}. "
            "Nothing was changed."
        )
        self.unseen = unseen


@dataclass(frozen=True)
class DecisionsFile:
    """Any number of threads and processes may read and write one file. Each change is made whole or not."""

    path: Path
    named: bool = False
    after_write: Callable[[], None] | None = field(default=None, compare=False)
    """Called after each change, so that the model under review can remember this file."""

    def required(self) -> Self:
        """Return the file, unless the user named it and it is missing.

        A mistyped name would otherwise let rejected rules out.
        """
        if self.named and not self.path.exists():
            raise QuerykinError(
                f"There is no decisions file {self.path}. Check the name, or start it with `querykin decide`."
            )
        return self

    def read(self) -> dict[str, Decision]:
        """Return the decisions that hold, by key. There are none if there is no file yet."""
        return standing(self.history())

    def history(self) -> History:
        """Return every line of the file, by key and oldest first."""
        try:
            text = self.path.read_text("utf-8-sig")
        except FileNotFoundError:
            return {}
        except UnicodeDecodeError:
            raise QuerykinError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise QuerykinError(f"Cannot read {self.path}: {error.strerror}.") from None
        history: History = {}
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if decision := _parse(line.strip()):
                    history.setdefault(decision.key, []).append(decision)
            except QuerykinError as error:
                raise QuerykinError(f"{self.path}, line {number}: {error} Nothing was changed.") from None
        for entries in history.values():  # a merge of two branches leaves their lines in any order
            entries.sort(key=lambda entry: entry.holds_since)
        return history

    def record(
        self,
        decisions: Iterable[Decision],
        who: str | None = None,
        note: str = "",
        *,
        step: str | None = None,
        seen: Mapping[str, str] | None = None,
    ) -> Change:
        """Sign, date and apply decisions, and return the change that undoes them. See `apply`."""
        who, when, step = who or _login(), _now(), step or new_step()
        signed = [
            replace(
                entry, who=who, when=when, note=entry.note or note, step=step, restored_by="", restored_at=""
            )
            for entry in decisions
        ]

        def change(history: History) -> Change:
            return {entry.key: _keeping_authorship(entry, history.get(entry.key, [])) for entry in signed}

        return self._change(change, who, step, seen)

    def apply(
        self,
        change: Change,
        who: str | None = None,
        *,
        step: str | None = None,
        seen: Mapping[str, str] | None = None,
    ) -> Change:
        """Make a change, and return the change that undoes it.

        `step`, from `new_step`, names the change for `undo`. `seen` has, by key, the `Decision.version` of
        each decision that the author knows of; with it, replacing any other raises `UnseenDecisionError`.
        """
        return self._change(lambda _: change, who or _login(), step or new_step(), seen)

    def undo(self, step: str, who: str | None = None) -> list[str]:
        """Take a step back, except where someone has decided since, and return the keys that changed."""

        def change(history: History) -> Change:
            earlier: dict[str, Decision | None] = {}
            for key, entries in history.items():
                if step and entries[-1].step == step:  # lines written by hand or by 0.1.0 have none
                    first = next(n for n, entry in enumerate(entries) if entry.step == step)
                    earlier[key] = entries[first - 1] if first else None
            return earlier

        return list(self._change(change, who or _login(), "", None))

    def _change(
        self, change_of: Callable[[History], Change], who: str, step: str, seen: Mapping[str, str] | None
    ) -> Change:
        from filelock import FileLock, Timeout

        target = self.path.resolve()
        if not target.parent.is_dir():
            raise QuerykinError(f"Cannot write {self.path}: there is no folder {target.parent}.")
        try:
            with FileLock(target.with_name(f".{target.name}.lock"), timeout=_LOCK_SECONDS):
                history = self.history()
                before, change = standing(history), change_of(history)
                replaced = [before[key] for key in change if key in before]
                if seen is not None and (unseen := [d for d in replaced if seen.get(d.key) != d.version]):
                    raise UnseenDecisionError(unseen)
                for key, decision in change.items():
                    if decision is None and key in before:
                        decision = _withdrawal(before[key], who, step)
                    if decision:
                        _append(history.setdefault(decision.key, []), decision, who)
                self._write(history)
        except Timeout:
            raise QuerykinError(f"Another program keeps {self.path} locked. Try again.") from None
        except OSError as error:
            raise QuerykinError(f"Cannot write {self.path}: {error.strerror}.") from None
        if self.after_write:
            self.after_write()
        return {key: before.get(key) for key in change}

    def _write(self, history: History) -> None:
        by_terms = sorted(history.items(), key=lambda item: (item[1][0].link, item[0]))
        lines = [_fields_of(entry) for _, entries in by_terms for entry in entries]
        header = {"format": _FORMAT, "version": _VERSION}
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (header, *lines))
        with writing(self.path) as file:
            file.write(text.encode(errors="replace"))


def standing(history: History) -> dict[str, Decision]:
    """Return the decisions of a history that hold."""
    return {key: entries[-1] for key, entries in history.items() if entries[-1].verdict not in _WITHDRAWALS}


def new_step() -> str:
    """Return a name for one change. Later names sort after earlier ones."""
    return f"{time.time_ns() // 1000:x}{secrets.token_hex(2)}"


def blocking(word: str) -> Decision:
    """Return the decision that blocks a word or phrase."""
    return Decision("block", Link.of(word, "", "drop"))


def keys_about(link: Link) -> list[str]:
    """Return the keys of all that may be on file for a rule. A single term may be filler, or be blocked."""
    return [link.id, Decision("note", link).key, *([] if link.target else [blocking(link.source).key])]


def editing(old: Link, new: Link) -> list[Decision]:
    """Return the decisions for an edit: a new direction is accepted, and new words reject the old rule."""
    if old.id == new.id:
        return [Decision("accept", new)]
    if new.is_group and not old.is_group and set(old.arrows) & set(new.arrows):  # widened, not rejected
        return [Decision("add", new)]
    return [Decision("reject", old, note=f"edited into {new}"), Decision("add", new)]


def _keeping_authorship(decision: Decision, earlier: list[Decision]) -> Decision:
    """Return an acceptance of a rule that a person wrote as still theirs, in their spelling."""
    own = next((entry.link for entry in reversed(earlier) if entry.verdict == "add"), None)
    if own is None or decision.verdict != "accept":
        return decision
    link = decision.link
    if decision.as_proposed or link == own:
        link = own
    elif not link.is_group:
        written = {fold(term): term for term in own.terms}
        link = Link.between(written[link.source], written[link.target], link.direction)
    return replace(decision, verdict="add", link=link, as_proposed=False)


def _withdrawal(decision: Decision, who: str, step: str) -> Decision:
    verdict = _VERDICTS[{"block": "unblock", "note": "clear-note"}.get(decision.verdict, "clear")]
    return Decision(verdict, decision.link, who, _now(), step=step)


def _append(entries: list[Decision], decision: Decision, who: str) -> None:
    """Make a decision the last of its key, even if it is an earlier one or a colleague's clock runs fast."""
    if entries and (decision.holds_since < entries[-1].holds_since or _repeats(decision, entries)):
        decision = replace(decision, restored_by=who, restored_at=max(_now(), entries[-1].holds_since))
    entries.append(decision)


def _repeats(decision: Decision, entries: list[Decision]) -> bool:
    return any(entry == decision and entry.step == decision.step for entry in entries)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _fields_of(decision: Decision) -> dict[str, object]:
    link = decision.link
    terms: Mapping[str, object]
    if link.is_group:
        terms = dict(zip(_LIST_FIELDS, link.sides, strict=True))
    else:
        as_typed = decision.verdict == "add" or decision.as_proposed
        terms = dict(zip(("source", "target"), link.terms if as_typed else link.pair, strict=False))
    direction = "" if decision.as_proposed or not link.target else link.direction
    signature = {name: getattr(decision, name) for name in _SIGNATURE}
    fields = {"verdict": decision.verdict, **terms, "direction": direction, **signature}
    return {name: value for name, value in fields.items() if value}


@lru_cache(_CACHED_LINES)
def _parse(line: str) -> Decision | None:
    """Return a line's decision, or None for a header or an empty line."""
    if not line:
        return None
    if line.startswith(_CONFLICT_MARKS):
        raise QuerykinError("this is a merge conflict. Keep both sides' lines and delete the marks.")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise QuerykinError(
            "this is not a JSON object. Mend it, or read a sheet or synonyms with `querykin decide import`."
        )
    if fields.get("format") == _FORMAT:
        if str(fields.get("version")) not in ("1", str(_VERSION)):
            raise QuerykinError(
                f"the file has version {fields.get('version')}, and this querykin reads versions up to "
                f"{_VERSION}. Upgrade querykin."
            )
        return None
    _require_known(fields)
    verdict, source, target, direction, *signature = (fields.get(name) or "" for name in _TEXT_FIELDS)
    if verdict not in _VERDICTS:
        raise QuerykinError(f"the verdict {verdict!r} is none of: {', '.join(_VERDICTS)}.")
    if any(name in fields for name in _LIST_FIELDS):
        if source or target or verdict in ("block", "unblock"):
            raise QuerykinError("a group has `sources` and `targets` alone, and cannot be blocked.")
        link = Link.group(fields.get("sources", []), fields.get("targets", []), direction or "both")
    else:
        link = Link.between(source, target, direction or ("both" if target else "drop"))
    who, when, note, *steps = signature
    as_proposed = verdict == "accept" and bool(target) and not direction
    return Decision(_VERDICTS[verdict], link, who, when, note, as_proposed, *steps)


def _require_known(fields: dict[str, object]) -> None:
    for name, value in fields.items():
        is_text = name in _TEXT_FIELDS and isinstance(value, str | None)
        is_list = name in _LIST_FIELDS and isinstance(value, list) and all(isinstance(t, str) for t in value)
        if not (is_text or is_list):
            raise QuerykinError(
                f"cannot read {name!r}. A decision has the texts {', '.join(_TEXT_FIELDS)}, "
                f"and the lists {' and '.join(_LIST_FIELDS)}."
            )
