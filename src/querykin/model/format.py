"""The model folder's format, and reading it: `manifest.json` names a subfolder of `.npy` files."""

import io
import json
import math
import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.core.spill import evict, evictable

FORMAT = "querykin-model"
FORMAT_VERSION = 2
"""Version 2 only adds arrays and facts, so version 1 opens as it is, without them."""
MANIFEST = "manifest.json"

_CHECKED_ON_OPENING_BYTES = 2**25
# A memory map holds a file descriptor, so small arrays are simply read.
_MAP_FROM_BYTES = 2**20
_PIECE_BYTES = 2**26


class Description(TypedDict):
    """An array's entry in the manifest."""

    dtype: str
    shape: list[int]
    bytes: int
    crc32: int


def write_array(file: IO[bytes], array: NDArray[Any]) -> Description:
    """Write an array as a `.npy` file, and return its entry for the manifest."""
    array, header = np.ascontiguousarray(array), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    checksum = 0
    for piece in (header.getbuffer(), *_pieces(array.reshape(-1).view(np.uint8).data)):
        file.write(piece)
        checksum = zlib.crc32(piece, checksum)
    return Description(dtype=array.dtype.str, shape=list(array.shape), bytes=file.tell(), crc32=checksum)


@dataclass(frozen=True)
class ArrayFile:
    """An array's file. It is kept open, and so stays readable when its folder is mined again."""

    name: str
    description: Description
    content: bytearray | mmap.mmap
    modified: float

    @classmethod
    def open(cls, path: Path, description: Description) -> Self:
        with path.open("rb") as file:
            found, size = path.stat(), description["bytes"]
            if found.st_size != size:
                raise ValueError(f"{path.name} has {found.st_size:,} bytes instead of {size:,}")
            if size < _MAP_FROM_BYTES:
                return cls(path.name, description, bytearray(file.read()), found.st_mtime)
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        evictable(pages)
        return cls(path.name, description, pages, found.st_mtime)

    def array(self) -> NDArray[Any]:
        """Return the array as the manifest describes it, since the file's header may be unchecked."""
        dtype, shape = np.dtype(self.description["dtype"]), self.description["shape"]
        count = math.prod(shape)
        array = np.frombuffer(self.content, dtype, count, len(self.content) - count * dtype.itemsize)
        return array.reshape(shape)

    def is_intact(self) -> bool:
        checksum = 0
        for piece in _pieces(memoryview(self.content)):
            checksum = zlib.crc32(piece, checksum)
            if len(piece) == _PIECE_BYTES:
                evict()
        return checksum == self.description["crc32"]


def _pieces(content: memoryview) -> Iterator[memoryview]:
    """Cut the content into pieces that are short enough for Ctrl-C to be prompt."""
    return (content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES))


class Contents(NamedTuple):
    facts: dict[str, Any]
    leaves: dict[str, Any]
    unchecked: list[ArrayFile]
    """The files too large to check without slowing a look-up."""
    mined_in: list[Path]
    """Where the folder may be now in which `mine` was run, the likeliest first. Empty in version 1."""


def ways_to(path: Path, model: Path) -> list[str]:
    """Return a path as seen from a model's folder, which holds when both move together, and then in full."""
    ways = [path.as_posix()]
    with suppress(ValueError):  # Windows has no relative path to another drive
        ways.insert(0, Path(os.path.relpath(path, model.resolve())).as_posix())
    return ways


def follow(ways: list[str], model: Path) -> list[Path]:
    """Return the distinct absolute paths to which the result of `ways_to` leads now."""
    return list(dict.fromkeys(Path(os.path.normpath(model.resolve() / way)) for way in ways))


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return a model's manifest, or raise an error that says why the folder is no model."""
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
    """Return the CRC of the manifest's content and not of its bytes, which git on Windows may change."""
    return zlib.crc32(json.dumps({key: value for key, value in manifest.items() if key != "crc32"}).encode())


def read_folder(folder: Path) -> Contents:
    """Open a model. Every array is mapped at once, so that re-mining cannot take one away."""
    folder = with_home(folder)
    manifest = read_manifest(folder)
    if (version := manifest.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise QuerykinError(
            f"{folder} has model format version {version}, and this querykin reads versions up to "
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
    unchecked = _check_some(folder, list(files.values()), written)
    return Contents(manifest["facts"], leaves, unchecked, follow(manifest.get("mined_in", []), folder))


def _check_some(folder: Path, files: list[ArrayFile], written: int | None) -> list[ArrayFile]:
    """Check the smallest files, and any that has been written to since. Return the others."""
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
