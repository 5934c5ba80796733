"""The model folder's format, and reading it: `manifest.json` names a subfolder of `.npy` files."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home

FORMAT = "querykin-model"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DATA_FOLDER = re.compile(r"data-[0-9a-f]+")

# A memory map holds a file descriptor, so small arrays are simply read.
_MAP_FROM_BYTES = 2**20


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        cause = "it is a file, and a model is a folder" if folder.is_file() else cause
        raise QuerykinError(f"{folder} is not a model: {cause}. Make one with `querykin mine LOG -o MODEL`.")
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(folder, f"{MANIFEST} is not JSON: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise QuerykinError(f"{folder} is not a model: its {MANIFEST} belongs to something else.")
    return manifest


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A model's facts and leaves. Every array is mapped at once, so re-mining cannot take one away."""
    folder = with_home(folder)
    manifest = read_manifest(folder)
    if (version := manifest.get("format_version")) != FORMAT_VERSION:
        raise QuerykinError(
            f"{folder} has model format version {version}, and this querykin reads version "
            f"{FORMAT_VERSION}. Upgrade querykin, or mine the log again."
        )
    try:
        data = folder / manifest["data"]
        arrays = {name: read_array(data / f"{name}.npy", size) for name, size in manifest["arrays"].items()}
        return manifest["facts"], manifest["values"] | arrays
    except PermissionError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        if read_manifest(folder) != manifest:
            return read_folder(folder)
        raise damaged(
            folder, f"{MANIFEST} lacks {error}" if type(error) is KeyError else str(error)
        ) from None


def read_array(path: Path, size: int) -> Any:
    if (found := path.stat().st_size) != size:
        raise ValueError(f"{path.name} has {found:,} bytes instead of {size:,}")
    return np.asarray(np.load(path, mmap_mode="r" if size >= _MAP_FROM_BYTES else None, allow_pickle=False))


def damaged(folder: object, cause: str) -> QuerykinError:
    return QuerykinError(f"The model {folder} is damaged ({cause}). Restore it, or mine the log again.")
