"""The model folder's format, and reading it: `manifest.json` names a subfolder of `.npy` files."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.model.array_files import ArrayFile

FORMAT = "querykin-model"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"

_CHECKED_ON_OPENING_BYTES = 2**25


class Contents(NamedTuple):
    facts: dict[str, Any]
    leaves: dict[str, Any]
    unchecked: list[ArrayFile]
    """The files too large to check without slowing a look-up."""


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        cause = "it is a file, and a model is a folder" if folder.is_file() else cause
        raise QuerykinError(f"{folder} is not a model: {cause}. Make one with `querykin mine LOG -o MODEL`.")
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST} is not JSON: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise QuerykinError(f"{folder} is not a model: its {MANIFEST} belongs to something else.")
    return manifest


def checksum_of(manifest: dict[str, Any]) -> int:
    """Of its content and not its bytes, which a checkout on Windows may change."""
    return zlib.crc32(json.dumps({key: value for key, value in manifest.items() if key != "crc32"}).encode())


def read_folder(folder: Path) -> Contents:
    """Every array is mapped at once, so re-mining cannot take one away."""
    folder = with_home(folder)
    manifest = read_manifest(folder)
    if (version := manifest.get("format_version")) != FORMAT_VERSION:
        raise QuerykinError(
            f"{folder} has model format version {version}, and this querykin reads version "
            f"{FORMAT_VERSION}. Upgrade querykin, or mine the log again."
        )
    if manifest.get("crc32") != checksum_of(manifest):
        raise _altered(folder, MANIFEST)
    try:
        files = {
            name: ArrayFile.open(folder / manifest["data"] / f"{name}.npy", description)
            for name, description in manifest["arrays"].items()
        }
        # In a copy that did not keep the files' times, they tell nothing.
        written = manifest["written"] if (folder / MANIFEST).stat().st_mtime == manifest["written"] else None
    except PermissionError:
        raise
    except (OSError, ValueError) as error:
        if read_manifest(folder) != manifest:
            return read_folder(folder)
        raise damaged(folder, str(error)) from None
    leaves = manifest["values"] | {name: file.array() for name, file in files.items()}
    return Contents(manifest["facts"], leaves, _check_some(folder, list(files.values()), written))


def _check_some(folder: Path, files: list[ArrayFile], written: int | None) -> list[ArrayFile]:
    """Checks the smallest files, and any that has been written to since. Returns the others."""
    left, budget = [], _CHECKED_ON_OPENING_BYTES
    for file in sorted(files, key=lambda file: len(file.content)):
        budget -= len(file.content)
        if budget >= 0 or written not in (None, file.modified):
            require_intact(folder, file)
        else:
            left.append(file)
    return left


def require_intact(folder: Path | None, file: ArrayFile) -> None:
    if not file.is_intact():
        raise _altered(folder, file.name)


def _altered(folder: Path | None, name: str) -> QuerykinError:
    return damaged(folder, f"{name} has been altered: its checksum is wrong")


def damaged(folder: Path | None, cause: str) -> QuerykinError:
    return QuerykinError(f"The model {folder} is damaged ({cause}). Restore it, or mine the log again.")
