"""Writing a model so that its folder holds the old one or the new one, whole, at every moment."""

import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock, Timeout

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.model.format import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    ArrayFile,
    Description,
    checksum_of,
    read_manifest,
    write_array,
)
from querykin.model.parts import leaves_of
from querykin.model.store import Store

PARTIAL = ".querykin-partial-"
_LOCK, _MODEL = "lock", "model"
_PATIENCE_SECONDS = 0.5
"""Another run may hold the lock for a moment, to see whether it is free."""


@contextmanager
def staging_for(target: Path) -> Iterator[Path]:
    """An empty folder on the target's device. What is left in it goes, as do parents that stay empty."""
    place = target.resolve()
    # Inside an existing target, which may be a mount of its own: a rename cannot cross devices.
    home = place if place.is_dir() else place.parent
    new_parents = list(takewhile(lambda folder: not folder.exists(), place.parents))
    partial = home / f"{PARTIAL}{hashlib.sha256(os.fsencode(place.name)).hexdigest()[:16]}"
    for folder in {home, place.parent}:
        _clear_abandoned(folder)
    try:
        with _holding(partial, _PATIENCE_SECONDS):
            (partial / _MODEL).mkdir(parents=True)
            yield partial / _MODEL
    except Timeout:
        raise QuerykinError(
            f"Another querykin is writing {target}. Wait for it to end, or choose another folder."
        ) from None
    finally:
        for folder in new_parents:
            with suppress(OSError):
                folder.rmdir()


def _clear_abandoned(folder: Path) -> None:
    with suppress(OSError):
        for partial in folder.glob(f"{PARTIAL}*"):
            with suppress(OSError), _holding(partial, 0):  # a Timeout is an OSError too
                pass


@contextmanager
def _holding(partial: Path, patience: float) -> Iterator[None]:
    if partial.is_symlink():
        raise FileExistsError(0, f"{partial} is a link")
    partial.mkdir(parents=True, exist_ok=True)
    lock = FileLock(partial / _LOCK, timeout=patience)
    lock.acquire()
    try:
        shutil.rmtree(partial / _MODEL, ignore_errors=True)
        yield
    finally:
        for folder in (partial / _MODEL, partial):  # the lock's file last
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):  # Windows deletes the lock's file only now
            partial.rmdir()


_DATA_PREFIX = "querykin-data-"


class ModelWriter:
    """A model in the making, kept in memory."""

    def __init__(self) -> None:
        self.leaves: dict[str, Any] = {}

    def add(self, name: str, part: Any) -> None:
        self.leaves.update(leaves_of(name, part))

    def finish(self, facts: dict[str, Any]) -> Store:
        return Store(json.loads(json.dumps(facts)), self.leaves)


class FolderDraft(ModelWriter):
    """Writes each part as it comes, so that it need not stay in memory."""

    def __init__(self, target: Path, staging: Path) -> None:
        super().__init__()
        self._target, self._staging = target, staging
        self._data = staging / f"{_DATA_PREFIX}{secrets.token_hex(4)}"
        self._data.mkdir()
        self._arrays: dict[str, Description] = {}
        # Every file gets this time, so that a later write shows. FAT and zip keep only even seconds.
        self._written = int(time.time()) // 2 * 2

    def add(self, name: str, part: Any) -> None:
        for key, leaf in leaves_of(name, part):
            if isinstance(leaf, np.ndarray):
                path = self._data / f"{key}.npy"
                with self._durable(path) as file:
                    self._arrays[key] = write_array(file, leaf)
                leaf = ArrayFile.open(path, self._arrays[key]).array()
            self.leaves[key] = leaf

    def finish(self, facts: dict[str, Any]) -> Store:
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written": self._written,
            "facts": facts,
            "data": self._data.name,
            "arrays": self._arrays,
            "values": {key: leaf for key, leaf in self.leaves.items() if key not in self._arrays},
        }
        with self._durable(self._staging / MANIFEST) as file:
            file.write(json.dumps(manifest | {"crc32": checksum_of(manifest)}, indent=1).encode() + b"\n")
        self.leaves.clear()  # Windows cannot rename a folder whose files are mapped
        with _blaming(self._target):
            self._switch()
        return Store.open(self._target)

    def _switch(self) -> None:
        _flush_names(self._data)
        if not self._target.exists():
            self._staging.rename(self._target.resolve())
            return
        _require_replaceable(self._target)
        old = _data_folders(self._target)  # more than one, if a run was killed between these renames
        self._data.rename(self._target / self._data.name)
        (self._staging / MANIFEST).replace(self._target / MANIFEST)
        _flush_names(self._target)
        for folder in old:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _durable(self, path: Path) -> Iterator[IO[bytes]]:
        """The old model is deleted right after the switch, so the new one must be on the disk by then."""
        with _blaming(self._target), path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # some mounts keep their own times
            os.utime(path, (self._written, self._written))


@contextmanager
def writing_model(target: str | os.PathLike[str] | None) -> Iterator[ModelWriter]:
    """Checks the target before any work is done, and leaves nothing behind if the writer is not finished."""
    if target is None:
        yield ModelWriter()
        return
    folder = with_home(target)
    _require_replaceable(folder)
    with ExitStack() as held:
        with _blaming(folder):
            writer = FolderDraft(folder, held.enter_context(staging_for(folder)))
        yield writer


def _require_replaceable(target: Path) -> None:
    """Refuses anything but nothing, a model, or what is left of one."""
    if not target.exists():
        return
    if target.is_dir():
        if _data_folders(target) or all(entry.name.startswith(PARTIAL) for entry in target.iterdir()):
            return
        with suppress(QuerykinError):
            read_manifest(target)
            return
    raise QuerykinError(
        f"{target} exists and is not a model, so it was left as it is. Choose a new or empty folder."
    )


def _data_folders(model: Path) -> list[Path]:
    return list(model.glob(_DATA_PREFIX + "[0-9a-f]" * 8))


def _flush_names(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QuerykinError(f"Cannot write {target}: {error.strerror}. Choose another folder.") from None
