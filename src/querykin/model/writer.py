"""Writing a model so that its folder holds the old one or the new one, whole, at every moment."""

import hashlib
import json
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from querykin.core.errors import QuerykinError
from querykin.core.files import PARTIAL, clear_abandoned, locked_folder, with_home
from querykin.model.format import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    ArrayFile,
    Description,
    checksum_of,
    read_manifest,
    ways_to,
    write_array,
)
from querykin.model.parts import leaves_of
from querykin.model.store import Store, source_files

_DATA_PREFIX = "querykin-data-"


class ModelWriter:
    """Collects the parts of a model in memory."""

    def __init__(self) -> None:
        self.leaves: dict[str, Any] = {}

    def add(self, name: str, part: Any) -> None:
        """Keep a record of arrays under a name. A part that is None is passed over."""
        self.leaves.update(leaves_of(name, part))

    def finish(self, facts: dict[str, Any]) -> Store:
        return Store(json.loads(json.dumps(facts)), self.leaves)


class FolderWriter(ModelWriter):
    """Writes each part as it comes, so that it need not stay in memory."""

    def __init__(self, target: Path, staging: Path, mined_in: Path) -> None:
        super().__init__()
        self._target, self._staging, self._mined_in = target, staging, mined_in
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
        """Write the manifest, put the new model in the old one's place, and open it."""
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written": self._written,
            "facts": facts,
            "mined_in": ways_to(self._mined_in, self._target),
            "data": self._data.name,
            "arrays": self._arrays,
            "values": {key: leaf for key, leaf in self.leaves.items() if key not in self._arrays},
        }
        with self._durable(self._staging / MANIFEST) as file:
            file.write(json.dumps(manifest | {"crc32": checksum_of(manifest)}, indent=1).encode() + b"\n")
        self.leaves.clear()  # Windows cannot rename a folder whose files are mapped
        with _blaming(self._target):
            self._keep_as_private_as(source_files(facts, self._mined_in))
            self._switch()
        return Store.open(self._target)

    def _keep_as_private_as(self, sources: list[Path]) -> None:
        """Take all rights to the model from the accounts that cannot read every one of its sources."""
        barred = _barred_from(sources, self._target.resolve(), self._staging.stat().st_gid)
        for path in [self._staging, *self._staging.rglob("*")] if barred else ():
            with suppress(OSError):  # some mounts have no modes
                path.chmod(stat.S_IMODE(path.stat().st_mode) & ~barred)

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
        """Write a file through to the disk, as the old model is deleted right after the switch."""
        with _blaming(self._target), path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # some mounts keep their own times
            os.utime(path, (self._written, self._written))


@contextmanager
def writing_model(
    target: str | os.PathLike[str] | None, mined_in: Path | None = None
) -> Iterator[ModelWriter]:
    """Check the target before any work is done, and leave nothing behind if the writer is not finished.

    `mined_in` is the folder from which the paths in the facts start, by default the current one.
    """
    if target is None:
        yield ModelWriter()
        return
    folder = with_home(target)
    _require_replaceable(folder)
    with ExitStack() as held:
        with _blaming(folder):
            writer = FolderWriter(folder, held.enter_context(_staging_for(folder)), mined_in or Path.cwd())
        yield writer


@contextmanager
def _staging_for(target: Path) -> Iterator[Path]:
    """Give an empty folder on the target's device. Afterwards it goes, as do new parents that stay empty."""
    place = target.resolve()
    # Inside an existing target, which may be a mount of its own: a rename cannot cross devices.
    home = place if place.is_dir() else place.parent
    new_parents = list(takewhile(lambda folder: not folder.exists(), place.parents))
    partial = home / f"{PARTIAL}{hashlib.sha256(os.fsencode(place.name)).hexdigest()[:16]}"
    for folder in {home, place.parent}:
        clear_abandoned(folder, f"{PARTIAL}*")
    try:
        with locked_folder(partial) as staging:
            yield staging
    except TimeoutError:
        raise QuerykinError(
            f"Another querykin is writing {target}. Wait for it to end, or choose another folder."
        ) from None
    finally:
        for folder in new_parents:
            with suppress(OSError):
                folder.rmdir()


def _barred_from(sources: list[Path], model: Path, group: int) -> int:
    """Return the mode bits of those, of the model's group and of other accounts, who cannot read a source.

    A table or a stream does not say who may read it, so it counts as private.
    """
    everyone = stat.S_IRWXG | stat.S_IRWXO
    if not all(os.path.isfile(source) for source in sources):  # noqa: PTH113  (never raises)
        return everyone
    needed = dict.fromkeys(sources, stat.S_IROTH)
    # A folder that holds the model too guards both alike.
    needed |= {up: stat.S_IXOTH for source in sources for up in source.parents if up not in model.parents}
    barred = 0
    for path, right in needed.items():
        found = path.stat()
        if not found.st_mode & right:
            barred |= stat.S_IRWXO
        if not found.st_mode & (right << 3 if found.st_gid == group else right):
            barred |= stat.S_IRWXG
    return barred


def _require_replaceable(target: Path) -> None:
    """Refuse anything but nothing, a model, or what is left of one."""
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
