"""Where temporary files go, and removing them even after a run has been killed."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeGuard

from querykin.core.errors import QuerykinError
from querykin.core.files import clear_abandoned, locked_folder, with_home

_PREFIX, _SUFFIX = "querykin-scratch-", ".tmp"
_CHOSEN: ContextVar[Path | None] = ContextVar("temp_dir", default=None)


def temp_dir() -> Path:
    """Return the folder for temporary files: that of `--temp-dir`, or else the system's."""
    return _CHOSEN.get() or Path(tempfile.gettempdir())


@contextmanager
def temporary_files_in(folder: str | None) -> Iterator[None]:
    """Make `folder` the result of `temp_dir` within this context. None means the system's."""
    token = _CHOSEN.set(with_home(folder).absolute() if folder else None)
    try:
        yield
    finally:
        _CHOSEN.reset(token)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a private folder that is removed afterwards or, if the process is killed, by the next run."""
    clear_abandoned(temp_dir(), f"{_PREFIX}*{_SUFFIX}")
    with ExitStack() as held:
        try:
            place = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX, temp_dir()))
            folder = held.enter_context(locked_folder(place))
        except OSError as error:
            raise no_room(error) from None
        yield folder


def is_full(error: Exception) -> TypeGuard[OSError]:
    """Return whether an error means a full disk, an exceeded quota or a file that is too large."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def no_room(error: OSError) -> QuerykinError:
    """Return the error to show when temporary files cannot be written."""
    return QuerykinError(
        f"Cannot keep temporary files in {temp_dir()}: {error.strerror}. Name another folder with --temp-dir."
    )
