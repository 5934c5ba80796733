"""The files that an export must not replace."""

import os
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.model.format import MANIFEST
from querykin.model.store import Store
from querykin.rules.decisions import DEFAULT_NAME, DecisionsFile
from querykin.rules.imports import holds_decisions, is_sheet
from querykin.rules.sheet import is_known_note, read_sheet


def require_expendable(output: Path, store: Store, file: DecisionsFile) -> None:
    target = Path(os.path.realpath(output))
    exists = os.path.isfile(target)  # noqa: PTH113  (never raises, whatever the name)
    if target == file.path.resolve() or target.name == DEFAULT_NAME or (exists and holds_decisions(target)):
        raise QuerykinError(f"{output} is the decisions file. Write the export somewhere else.")
    if not exists:
        return
    if store.folder and _is_part_of(store.folder.resolve(), target):
        raise QuerykinError(f"{output} is part of the model. Write the export somewhere else.")
    sources = [*store.facts.get("inputs", ()), store.settings.catalog]
    if target in {Path(os.path.realpath(source)) for source in sources if source}:
        raise QuerykinError(f"The model was mined from {output}. Write the export somewhere else.")
    if is_sheet(target) and not _is_imported(target, file):
        raise QuerykinError(
            f"{output} holds a review that is not in {file.path}. "
            "Read it in with `querykin decide import`, or delete it, or write the export somewhere else."
        )


def _is_part_of(model: Path, target: Path) -> bool:
    return (
        target.is_relative_to(model)
        and target.suffix in (".npy", ".json")
        and (target.parent != model or target.name == MANIFEST)
    )


def _is_imported(sheet: Path, file: DecisionsFile) -> bool:
    made = file.read()
    try:
        return all(
            is_known_note(entry, made) if entry.verdict == "note" else entry.key in made
            for entry in read_sheet(sheet)
        )
    except QuerykinError:  # as exported it would be readable, so someone has worked on it
        return False
