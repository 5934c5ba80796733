"""Writing files safely: whole or not at all, and with no cell that a spreadsheet would run."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow.compute as pc

from querykin.core.errors import QuerykinError

Destination = str | Path | IO[bytes]


def with_home(path: str | os.PathLike[str]) -> Path:
    """Unlike `Path.expanduser`, this takes a name such as `~draft.csv`, which is no user's, as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def writing(destination: Destination) -> Iterator[IO[bytes]]:
    if not isinstance(destination, str | Path):
        yield destination
        return
    target = Path(destination)
    try:
        if target.exists() and not target.is_file():  # a pipe or device must not be replaced
            with target.open("wb") as file:
                yield file
        else:
            with _replacing(target.resolve()) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise QuerykinError(f"Cannot write {target}: {error.strerror or error}.") from None


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    partial = target.with_name(f".querykin-partial-{secrets.token_hex(4)}")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


# A text that already starts with apostrophes gets one more, so that reading back is unambiguous.
_FORMULA_START = "'*[=+\\-@＝＋－＠\t\r\n]"


def with_formula_guard(texts: Any) -> Any:
    """Put an apostrophe before each would-be formula in an Arrow array of strings."""
    if not pc.any(pc.match_substring_regex(texts, f"^{_FORMULA_START}")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^({_FORMULA_START})", "'\\1")


def without_formula_guard(texts: Any) -> Any:
    return pc.replace_substring_regex(texts, f"^'({_FORMULA_START})", "\\1")
