"""The decisions file: a header, then one JSON line for each decision, in the order of their terms."""

import getpass
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, get_args

from querykin.core.errors import QuerykinError
from querykin.core.files import writing
from querykin.rules.rule import Decision, Link, Verdict

DEFAULT_NAME = "querykin-decisions.jsonl"
_FORMAT, _VERSION = "querykin-decisions", 1
_VERDICTS = get_args(Verdict)
_FIELDS = ("verdict", "source", "target", "direction", "who", "when", "note")
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_LOCK_SECONDS = 30

Change = Mapping[str, Decision | None]
"""For each `Decision.key`, its new decision, or None to take it back."""


@dataclass(frozen=True)
class DecisionsFile:
    """Any number of threads and processes may read and write one file."""

    path: Path
    named: bool = False
    after_write: Callable[[], None] | None = field(default=None, compare=False)
    """Called after each change, so that the model under review can remember this file."""

    def required(self) -> Self:
        """A file that the user named must exist, since a mistyped name would let rejected rules out."""
        if self.named and not self.path.exists():
            raise QuerykinError(
                f"There is no decisions file {self.path}. Check the name, or start it with `querykin decide`."
            )
        return self

    def read(self) -> dict[str, Decision]:
        """By key; empty if there is no file yet."""
        try:
            text = self.path.read_text("utf-8-sig")
        except FileNotFoundError:
            return {}
        except UnicodeDecodeError:
            raise QuerykinError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise QuerykinError(f"Cannot read {self.path}: {error.strerror}.") from None
        decisions = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                decisions += _parse(line.strip())
            except QuerykinError as error:
                raise QuerykinError(f"{self.path}, line {number}: {error} Nothing was changed.") from None
        # A merge of two branches can leave two lines for one rule: the later decision holds.
        return {decision.key: decision for decision in sorted(decisions, key=lambda entry: entry.when)}

    def apply(self, change: Change) -> Change:
        """Make a change at once and whole, and return the change that undoes it."""
        from filelock import FileLock, Timeout

        target = self.path.resolve()
        if not target.parent.is_dir():
            raise QuerykinError(f"Cannot write {self.path}: there is no folder {target.parent}.")
        try:
            with FileLock(target.with_name(f".{target.name}.lock"), timeout=_LOCK_SECONDS):
                before = self.read()
                after = [decision for decision in (before | dict(change)).values() if decision]
                after.sort(key=lambda decision: (decision.link, decision.verdict))
                lines = [{"format": _FORMAT, "version": _VERSION}, *map(_fields_of, after)]
                with writing(self.path) as file:
                    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
                    file.write(text.encode(errors="replace"))
        except Timeout:
            raise QuerykinError(f"Another program keeps {self.path} locked. Try again.") from None
        except OSError as error:
            raise QuerykinError(f"Cannot write {self.path}: {error.strerror}.") from None
        if self.after_write:
            self.after_write()
        return {key: before.get(key) for key in change}

    def record(self, decisions: Iterable[Decision], who: str | None = None, note: str = "") -> Change:
        """Sign, date and apply decisions. Of two on the same rule, the later one holds."""
        who, when = who or _login(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        signed = (replace(entry, who=who, when=when, note=entry.note or note) for entry in decisions)
        return self.apply({decision.key: decision for decision in signed})


def blocking(word: str) -> Decision:
    return Decision("block", Link.of(word, "", "drop"))


def keys_about(link: Link) -> list[str]:
    """Of all that may be on file for a rule. One word may be filler, or be blocked."""
    return [link.id, Decision("note", link).key, *([] if link.target else [blocking(link.source).key])]


def editing(old: Link, new: Link) -> list[Decision]:
    """A new direction is accepted as the same rule; new words reject the old rule and add another."""
    if old.id == new.id:
        return [Decision("accept", new)]
    return [Decision("reject", old, note=f"edited into {new}"), Decision("add", new)]


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _fields_of(decision: Decision) -> dict[str, str]:
    link = decision.link
    direction = "" if decision.as_proposed or not link.target else link.direction
    values = (decision.verdict, *link.pair, direction, decision.who, decision.when, decision.note)
    return {name: value for name, value in zip(_FIELDS, values, strict=True) if value}


def _parse(line: str) -> list[Decision]:
    if not line:
        return []
    if line.startswith(_CONFLICT_MARKS):
        raise QuerykinError("this is a merge conflict. Keep both sides' lines and delete the marks.")
    try:
        fields: Any = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise QuerykinError(
            "this is not a JSON object. Mend it, or read a sheet or synonyms with `querykin decide import`."
        )
    if fields.get("format") == _FORMAT:
        if str(fields.get("version")) != str(_VERSION):
            raise QuerykinError(
                f"the file has version {fields.get('version')}, and this querykin reads version {_VERSION}. "
                "Upgrade querykin."
            )
        return []
    for name, value in fields.items():
        if name not in _FIELDS or not isinstance(value, str | None):
            raise QuerykinError(f"cannot read {name!r}. A decision has the texts {', '.join(_FIELDS)}.")
    verdict, source, target, direction, who, when, note = (fields.get(name) or "" for name in _FIELDS)
    if verdict not in _VERDICTS:
        raise QuerykinError(f"the verdict {verdict!r} is none of: {', '.join(_VERDICTS)}.")
    link = Link.of(source, target, direction or ("both" if target else "drop"))
    as_proposed = verdict == "accept" and bool(target) and not direction
    return [Decision(verdict, link, who, when, note, as_proposed)]  # type: ignore[arg-type]
