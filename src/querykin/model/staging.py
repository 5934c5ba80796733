"""The hidden folder in which a model is written. Its lock keeps out other writers while the owner lives."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from querykin.core.errors import QuerykinError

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
