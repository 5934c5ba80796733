"""Where temporary files go, and that none outlives its run."""

import errno
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeGuard

from filelock import FileLock

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home

_PREFIX, _LOCK = "querykin-scratch-", "lock"
_NEWBORN_SECONDS = 5
"""A lock this young may not have been taken yet."""
_CHOSEN: ContextVar[Path | None] = ContextVar("temp_dir", default=None)


def temp_dir() -> Path:
    return _CHOSEN.get() or Path(tempfile.gettempdir())


@contextmanager
def temporary_files_in(folder: str | None) -> Iterator[None]:
    token = _CHOSEN.set(with_home(folder).absolute() if folder else None)
    try:
        yield
    finally:
        _CHOSEN.reset(token)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that is gone afterwards or, if the process is killed, after the next run."""
    _clear_abandoned()
    try:
        folder = tempfile.TemporaryDirectory(prefix=_PREFIX, dir=temp_dir(), ignore_cleanup_errors=True)
    except OSError as error:
        raise no_room(error) from None
    with folder, FileLock(Path(folder.name, _LOCK)):
        yield Path(folder.name)


def is_full(error: Exception) -> TypeGuard[OSError]:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def no_room(error: OSError) -> QuerykinError:
    return QuerykinError(
        f"Cannot keep temporary files in {temp_dir()}: {error.strerror}. Name another folder with --temp-dir."
    )


def _clear_abandoned() -> None:
    for lock in temp_dir().glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # another's folder, or one in use
            if not lock.parent.is_symlink() and time.time() - lock.lstat().st_mtime > _NEWBORN_SECONDS:
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent, ignore_errors=True)
