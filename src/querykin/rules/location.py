"""Where a model's decisions file is."""

import os
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.rules.decisions import DEFAULT_NAME, DecisionsFile


def find_decisions(given: str | os.PathLike[str] | None = None, model: Path | None = None) -> DecisionsFile:
    """Return the given file, else the one with the usual name in the current folder or beside the model."""
    if given := given or os.environ.get("QUERYKIN_DECISIONS"):
        return DecisionsFile(Path(given).absolute(), named=True)
    usual = [Path.cwd() / DEFAULT_NAME, *([model.absolute().parent / DEFAULT_NAME] if model else [])]
    found = [path for path in usual if path.exists()]
    if len(found) > 1 and not found[0].samefile(found[1]):
        raise QuerykinError(f"Both {found[0]} and {found[1]} hold decisions. Name one with --decisions.")
    return DecisionsFile((found or usual)[0])
