"""Which files an export may replace: its own unedited output, and what is safe in the decisions file."""

import hashlib
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.core.files import writing
from querykin.model.format import MANIFEST
from querykin.model.store import Store
from querykin.rules.decisions import DEFAULT_NAME, DecisionsFile, History, standing
from querykin.rules.imports import is_comment_recorded, is_recorded, read_lines
from querykin.rules.rule import Decision
from querykin.rules.sheet import first_line, is_sheet, read_sheet

_LARGEST_HAND_KEPT_BYTES = 50_000_000
"""A larger file is refused without being read as rules."""


def require_unprotected(output: Path, to: str, store: Store, file: DecisionsFile) -> None:
    """Refuse a decisions file, a file of the model and the model's inputs, even under --force.

    The one exception is the table of entities, which is exported, corrected and mined from in turn.
    """
    target = Path(os.path.realpath(output))
    exists = os.path.isfile(target)  # noqa: PTH113  (never raises, whatever the name)
    if target == file.path.resolve() or target.name == DEFAULT_NAME or (exists and _holds_decisions(target)):
        raise QuerykinError(f"{output} is the decisions file. Write the export somewhere else.")
    if not exists:
        return
    if store.folder and _is_part_of(store.folder.resolve(), target):
        raise QuerykinError(f"{output} is part of the model. Write the export somewhere else.")
    entities = store.settings_from_here().entities
    renews_entities = to == "entities" and entities and target == Path(os.path.realpath(entities))
    if target in store.source_files() and not renews_entities:
        raise QuerykinError(f"The model was mined from {output}. Write the export somewhere else.")


def require_expendable(output: Path, file: DecisionsFile, content: bytes | None = None) -> None:
    """Refuse a file that holds something that would be lost. `content` is what would replace it, if known."""
    target = Path(os.path.realpath(output))
    if not os.path.isfile(target) or not target.stat().st_size:  # noqa: PTH113
        return
    digests = [hashlib.sha256(content).hexdigest()] if content is not None else []
    with suppress(OSError, UnicodeError):
        digests += _checksum_path(target).read_text("ascii").split()
    if _digest(target) in digests:
        return
    history = file.history()
    if target.stat().st_size > _LARGEST_HAND_KEPT_BYTES or not _is_recorded(target, history):
        held = "a review" if is_sheet(target) else "something"
        raise QuerykinError(
            f"{output} holds {held} that is neither an unedited export nor in {file.path}. Keep its rules "
            "with `querykin decide import`, or write the export somewhere else, or replace it with --force."
        )


def remember_output(output: Path) -> None:
    """Write an export's checksum beside it, by which the next export knows that it is unedited."""
    target = Path(os.path.realpath(output))
    # Without a checksum, the next export only asks for --force. A pipe or a device needs none.
    with suppress(OSError, QuerykinError):
        if target.is_file():
            digest = _digest(target)
            with writing(_checksum_path(target)) as checksum:
                checksum.write(f"{digest}\n".encode())


def _checksum_path(target: Path) -> Path:
    return target.with_name(f".{target.name}.querykin")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _holds_decisions(path: Path) -> bool:
    start = first_line(path)
    return b'"querykin-decisions"' in start or b'"verdict":' in start


def _is_part_of(model: Path, target: Path) -> bool:
    return (
        target.is_relative_to(model)
        and target.suffix in (".npy", ".json")
        and (target.parent != model or target.name == MANIFEST)
    )


def _is_recorded(path: Path, history: History) -> bool:
    """Return whether a file is a sheet, synonyms or stop words, with nothing that `history` lacks."""
    if is_sheet(path):
        saved = datetime.fromtimestamp(path.stat().st_mtime, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        with suppress(QuerykinError):
            return all(_is_imported(entry, history, saved) for entry in read_sheet(path, whole=True))
        return False
    made = standing(history)
    for filler in (False, True) if history else ():
        with suppress(QuerykinError):
            lines = read_lines(path, filler=filler)
            return bool(lines) and all(
                is_comment_recorded(line, made)
                and any(
                    e.verdict == "reject" or is_recorded(line.link, e) for e in history.get(line.link.id, ())
                )
                for line in lines
            )
    return False


def _is_imported(decision: Decision, history: History, saved: str) -> bool:
    """Return whether a sheet's decision holds, or was recorded after the sheet was last saved."""
    entries = history.get(decision.key, [])
    rejects = decision.verdict == "reject"
    return any(
        (entry is entries[-1] or entry.when > saved)
        and (entry.verdict == decision.verdict or {entry.verdict, decision.verdict} == {"add", "accept"})
        and (rejects or decision.verdict == "note" or entry.link == decision.link)
        and decision.note in ("", entry.note)
        for entry in entries
    )
