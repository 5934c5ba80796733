"""Writing a model so that its folder holds the old one or the new one, whole, at every moment."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.model.folder import DATA_FOLDER, FORMAT, FORMAT_VERSION, MANIFEST, read_array, read_manifest
from querykin.model.parts import leaves_of
from querykin.model.store import Store

_PARTIAL = ".querykin-partial-"


class Draft:
    """A model in the making, kept in memory."""

    def __init__(self) -> None:
        self.leaves: dict[str, Any] = {}

    def add(self, name: str, part: Any) -> None:
        self.leaves.update(leaves_of(name, part))

    def finish(self, facts: dict[str, Any]) -> Store:
        return Store(json.loads(json.dumps(facts)), self.leaves)


class FolderDraft(Draft):
    """Writes each part as it comes, so that it need not stay in memory."""

    def __init__(self, target: Path) -> None:
        super().__init__()
        self.target, self._place = target, target.resolve()
        token = secrets.token_hex(4)
        # Inside an existing target, which may be a mount of its own: a rename cannot cross devices.
        self.staging = (self._place if target.is_dir() else self._place.parent) / f"{_PARTIAL}{token}"
        self.data = self.staging / f"data-{token}"
        self.sizes: dict[str, int] = {}

    def add(self, name: str, part: Any) -> None:
        for key, leaf in leaves_of(name, part):
            if isinstance(leaf, np.ndarray):
                path = self.data / f"{key}.npy"
                with self._durable(path) as file:
                    np.save(file, leaf, allow_pickle=False)
                self.sizes[key] = path.stat().st_size
                leaf = read_array(path, self.sizes[key])
            self.leaves[key] = leaf

    def finish(self, facts: dict[str, Any]) -> Store:
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "facts": facts,
            "data": self.data.name,
            "arrays": self.sizes,
            "values": {key: leaf for key, leaf in self.leaves.items() if key not in self.sizes},
        }
        with self._durable(self.staging / MANIFEST) as file:
            file.write(json.dumps(manifest, indent=1).encode())
        self.leaves.clear()  # Windows cannot rename a folder whose files are mapped
        if self.target.exists():
            old_data = _replaceable_data(self.target)
            self.data.rename(self.target / self.data.name)
            (self.staging / MANIFEST).replace(self.target / MANIFEST)
            if old_data:
                shutil.rmtree(old_data, ignore_errors=True)
        else:
            self.staging.rename(self._place)
        return Store.open(self.target)

    @contextmanager
    def _durable(self, path: Path) -> Iterator[IO[bytes]]:
        """The old model is deleted right after the switch, so the new one must be on the disk by then."""
        with _blaming(self.target), path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def drafting(target: str | os.PathLike[str] | None) -> Iterator[Draft]:
    """Checks the target before any work is done, and leaves nothing behind if the draft is not finished."""
    if target is None:
        yield Draft()
        return
    folder = with_home(target)
    _replaceable_data(folder)
    draft = FolderDraft(folder)
    try:
        with _blaming(folder):
            draft.data.mkdir(parents=True)
        yield draft
    finally:
        shutil.rmtree(draft.staging, ignore_errors=True)


def _replaceable_data(target: Path) -> Path | None:
    """The data of the model at `target`, if there is one. Anything but a model or nothing is refused."""
    if not target.exists():
        return None
    if target.is_dir() and all(entry.name.startswith(_PARTIAL) for entry in target.iterdir()):
        return None
    try:
        data = str(read_manifest(target).get("data"))
    except QuerykinError:
        raise QuerykinError(
            f"{target} exists and is not a model, so it was left as it is. Choose a new or empty folder."
        ) from None
    return target / data if DATA_FOLDER.fullmatch(data) else None


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or "the disk may be full"  # numpy reports a short write without a reason
        raise QuerykinError(f"Cannot write {target}: {cause}. Choose another folder.") from None
