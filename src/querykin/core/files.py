"""Writing files safely: whole or not at all, and with no cell that a spreadsheet would run."""

import io
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from querykin.core.errors import QuerykinError

if TYPE_CHECKING:
    from pyarrow import Array

Destination = str | Path | IO[bytes]

PARTIAL = ".querykin-partial-"
"""How the name of a folder starts in which a file or a model is being written."""
_LOCK, _CONTENT = "lock", "content"
_STARTING_SECONDS = 60
_PATIENCE_SECONDS = 0.5
"""Another run may hold a folder's lock for a moment, to see whether it is free."""


def with_home(path: str | os.PathLike[str]) -> Path:
    """Unlike `Path.expanduser`, this takes a name such as `~draft.csv`, which is no user's, as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def writing(destination: Destination) -> Iterator[IO[bytes]]:
    """Open a path or take a binary file. A failed write raises, and leaves a path's old content whole."""
    try:
        if isinstance(destination, io.FileIO):  # unbuffered, it may write only a part and raise nothing
            with os.fdopen(destination.fileno(), "wb", closefd=False) as file:
                yield file
        elif not isinstance(destination, str | Path):
            yield destination
            destination.flush()
        elif (target := Path(destination)).exists() and not target.is_file():  # a pipe or a device
            with target.open("wb") as file:
                yield file
        else:
            with _replacing(target.resolve()) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        name = destination if isinstance(destination, str | Path) else "the output"
        raise QuerykinError(f"Cannot write {name}: {error.strerror or error}.") from None


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    target.parent.stat()  # a missing folder is reported, not made
    clear_abandoned(target.parent, f"{PARTIAL}*")
    with locked_folder(target.with_name(f"{PARTIAL}{secrets.token_hex(4)}")) as folder:
        partial = folder / target.name
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


@contextmanager
def locked_folder(place: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[Path]:
    """Give an empty folder inside `place` that no other account can reach, and delete `place` afterwards.

    Raises `TimeoutError` if another run holds `place`. The lock ends with the process, which is how
    `clear_abandoned` tells what a killed run left.
    """
    from filelock import FileLock

    if place.is_symlink():
        raise FileExistsError(0, f"{place} is a link")
    place.mkdir(0o700, parents=True, exist_ok=True)
    lock = FileLock(place / _LOCK, timeout=patience)
    lock.acquire()
    try:
        with suppress(OSError):  # some mounts have no modes
            place.chmod((place.stat().st_mode & stat.S_ISGID) | 0o700)  # the lock may have made it anew
        shutil.rmtree(place / _CONTENT, ignore_errors=True)
        (place / _CONTENT).mkdir()
        yield place / _CONTENT
    finally:
        for folder in (place / _CONTENT, place):  # the lock's file last
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):  # Windows deletes the lock's file only now
            place.rmdir()


def clear_abandoned(parent: Path, pattern: str) -> None:
    """Delete the locked folders whose names match a glob pattern and that no running program holds."""
    with suppress(OSError):
        for place in parent.glob(pattern):
            with suppress(OSError):  # it is in use, or another account's
                # A folder that was just made is not locked yet, and gets its content only once it is.
                if (place / _CONTENT).exists() or time.time() - place.stat().st_mtime > _STARTING_SECONDS:
                    with locked_folder(place, 0):
                        pass


# A text that already starts with apostrophes gets one more, so that reading back is unambiguous.
_FORMULA_START = "'*[=+\\-@＝＋－＠\t\r\n]"


def with_formula_guard(texts: "Array") -> "Array":
    """Put an apostrophe before each would-be formula in an Arrow array of strings."""
    import pyarrow.compute as pc  # a look-up imports this module, and starts without Arrow

    if not pc.any(pc.match_substring_regex(texts, f"^{_FORMULA_START}")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^({_FORMULA_START})", "'\\1")


def without_formula_guard(texts: "Array") -> "Array":
    """Undo `with_formula_guard`."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(texts, f"^'({_FORMULA_START})", "\\1")
