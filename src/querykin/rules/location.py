"""Where a model's decisions file is, and the note by which a reviewed model remembers it."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home, writing
from querykin.model.format import MANIFEST, follow, read_manifest, ways_to
from querykin.rules.decisions import DEFAULT_NAME, DecisionsFile

VARIABLE = "QUERYKIN_DECISIONS"
NOTE = "decisions-location.json"
"""A file of its own in the model's folder, so that mining into that folder again leaves it alone."""


def find_decisions(given: str | os.PathLike[str] | None = None, model: Path | None = None) -> DecisionsFile:
    """Return the decisions file for a review. The model remembers it once a decision is written to it.

    Without a `model`, as `querykin decide` may be run, the models of the current folder stand in.
    """
    models = [with_home(model).absolute()] if model else _models_of(Path.cwd())
    found = decisions_of(models, given)
    # Among several models, only those that would find the file by themselves are surely meant.
    finding = [each for each in models if found.path in _usual_places(each)]
    if found.path.exists():
        for each in finding:
            remember(found.path, each)

    def after_write() -> None:
        for each in models if len(models) == 1 else finding:
            remember(found.path, each)

    return DecisionsFile(found.path, found.named, after_write)


def decisions_of(models: list[Path], given: str | os.PathLike[str] | None = None) -> DecisionsFile:
    """Return the given file, else the one that the models remember, else one with the usual name.

    Raises `QuerykinError` if a remembered file is missing or if there are two. Nothing is written.
    """
    if given := given or os.environ.get(VARIABLE):
        return DecisionsFile(with_home(given).absolute(), named=True)
    found = []
    for model in models:
        if known := remembered(model):
            if not known.exists():
                note = next(filter(os.path.exists, _notes(model)))
                raise QuerykinError(
                    f"The model {model} has been reviewed, but its decisions file {known} is missing. "
                    f"Restore it, or name it with --decisions. To start a new review, delete {note}."
                )
            found.append(known)
    usual = [Path.cwd() / DEFAULT_NAME, *(path for model in models for path in _usual_places(model))]
    found += filter(os.path.exists, usual)
    if others := [path for path in found if not path.samefile(found[0])]:
        raise QuerykinError(f"Both {found[0]} and {others[0]} hold decisions. Name one with --decisions.")
    return DecisionsFile((found or usual)[0])


def places_consulted(model: Path | None) -> list[str]:
    """Return the files whose coming or going can change what `decisions_of` finds for a model."""
    places = [*_notes(model), *_usual_places(model)] if model else []
    return [DEFAULT_NAME, *map(str, dict.fromkeys(places))]


def remembered(model: Path) -> Path | None:
    """Return the file in which a model was reviewed, whether or not it is still there, or None."""
    for note in filter(os.path.exists, _notes(model)):
        try:
            places = follow(json.loads(note.read_bytes())["decisions"], model)
            return next(filter(os.path.exists, places), places[0])
        except (OSError, ValueError, LookupError, TypeError):
            raise QuerykinError(
                f"Cannot read {note}, which says where the model's decisions are. Restore it, or delete it."
            ) from None
    return None


def remember(file: Path, model: Path) -> None:
    """Note a model's decisions file. A file that it already knows stays, so a trial file cannot oust it."""
    with suppress(QuerykinError):  # a note that cannot be read is replaced
        if not (model / MANIFEST).is_file() or ((known := remembered(model)) and known.exists()):
            return
    file, folder = file.parent.resolve() / file.name, model.resolve()
    ways = ways_to(file, folder)
    if folder.is_relative_to(file.parent) or file.is_relative_to(folder.parent):
        del ways[1:]  # they are one project, and a clone of it must not fall back on the original's file
    for note in _notes(model):
        with suppress(QuerykinError, OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            with writing(note) as written:
                written.write(json.dumps({"decisions": ways}).encode() + b"\n")
            return


def _notes(model: Path) -> list[Path]:
    """Return the note's place in the model, and the user's own place for it if the model is read-only."""
    state = with_home(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
    name = hashlib.sha256(os.fsencode(model.resolve())).hexdigest()[:16]
    return [model / NOTE, state / "querykin" / f"{name}-{NOTE}"]


def _usual_places(model: Path) -> list[Path]:
    """Return the usual name beside a model, and in the folder in which it was mined."""
    folders = [model.resolve().parent, Path(os.path.normpath(model)).parent]
    with suppress(QuerykinError, OSError):  # whoever opens the model reports what is wrong with it
        mined_in = follow(read_manifest(model).get("mined_in", []), model)
        folders += [folder for folder in mined_in if folder.is_dir()][:1]
    return [folder / DEFAULT_NAME for folder in folders]


def _models_of(folder: Path) -> list[Path]:
    """Return the models in a folder, and those in its subfolders that were mined from it."""
    models = []
    for manifest in (*folder.glob(f"*/{MANIFEST}"), *folder.glob(f"*/*/{MANIFEST}")):
        with suppress(QuerykinError, OSError):  # other programs write files of that name too
            read_manifest(manifest.parent)
            if folder / DEFAULT_NAME in _usual_places(manifest.parent):
                models.append(manifest.parent)
    return models
