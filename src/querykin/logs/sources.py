"""From what the user named to plain files: folders, globs, pipes, compression and archives."""

import glob
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.core.scratch import is_full
from querykin.logs.engine import Engine, first_line

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bz2"}
_MAX_WRAPPERS = 3


@dataclass(frozen=True)
class Source:
    name: str
    content: Any
    """A path, or a pandas, polars or Arrow table."""
    named: bool = True
    """Whether the user asked for this very file, rather than for its folder or archive."""

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else 0

    def starts_with(self, *marks: bytes) -> bool:
        with self.content.open("rb") as file:
            return bool(file.read(16).startswith(marks))


def find_sources(engine: Engine, given: Sequence[Any]) -> list[Source]:
    """Each file once, however often it is named."""
    require_sources(given)
    found: dict[object, Source] = {}
    for number, item in enumerate(given, 1):
        if not isinstance(item, str | os.PathLike):
            found[number] = Source(table_name(number, len(given)), item)
        elif item == "-":
            found[number] = Source("standard input", _save(engine, sys.stdin.buffer))
        else:
            for source in _files(engine, os.fspath(item)):
                found.setdefault(source.content.resolve(), source)
    return list(found.values())


def require_sources(given: Sequence[object]) -> None:
    if not given:
        raise QuerykinError("There is nothing to read. Name at least one file, folder or table.")


def table_name(number: int, count: int) -> str:
    return "the table" if count == 1 else f"table {number}"


def name_of(files: list[str]) -> str:
    return files[0] + f" and {len(files) - 1:,} more" * (len(files) > 1)


def is_url(name: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+:/", name))


def _files(engine: Engine, name: str) -> Iterator[Source]:
    path = with_home(name)
    if path.is_dir():
        files = [
            file for file in sorted(path.rglob("*")) if file.is_file() and is_shown(file.relative_to(path))
        ]
        if not files:
            raise QuerykinError(f"The folder {name} holds no files. Name a log or a folder of logs.")
        yield from (Source(str(file), file, named=False) for file in files)
    elif path.is_file():
        yield Source(name, path)
    elif path.exists():  # A pipe can be read only once.
        with path.open("rb") as pipe:
            yield Source(name, _save(engine, pipe))
    elif matches := sorted(filter(os.path.exists, glob.glob(str(path), recursive=True))):  # noqa: PTH207
        for match in matches:
            yield from _files(engine, match)
    elif is_url(name):
        raise QuerykinError(f"{name} is not on this machine. Copy it here, or mine it with --engine spark.")
    else:
        raise QuerykinError(f"There is no file or folder {name}. Check the path.")


def is_shown(path: Path) -> bool:
    """Hidden files, Spark's markers, macOS's forks, Excel's locks and READMEs are nobody's logs."""
    return not any(part.lower().startswith((".", "_", "~$", "readme")) for part in path.parts)


def unpack(engine: Engine, source: Source, depth: int = 0) -> Iterator[Source]:
    """Unpack into the scratch folder: DuckDB would miss a bad checksum or a cut, and use one core."""
    if not isinstance(source.content, Path):
        yield source
        return
    if depth > _MAX_WRAPPERS:
        raise QuerykinError(f"{source.name} is packed more than {_MAX_WRAPPERS} times over. Unpack it first.")
    try:
        inner = _contents(engine, source)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, PermissionError) or is_full(error):
            raise
        raise QuerykinError(
            f"{source.name} cannot be unpacked: {first_line(error)}. "
            "If it is cut off or damaged, copy or export it again."
        ) from error
    if inner is None:
        yield source
    for part in inner or ():
        yield from unpack(engine, part, depth + 1)


def _contents(engine: Engine, source: Source) -> list[Source] | None:
    for mark, codec in _CODECS.items():
        if source.starts_with(mark):
            import pyarrow as pa

            with pa.input_stream(source.content, compression=codec) as stream:
                return [replace(source, content=_save(engine, stream))]
    if not source.starts_with(b"PK\x03\x04"):
        return None
    with zipfile.ZipFile(source.content) as archive:
        members = sorted(archive.namelist())
        if "[Content_Types].xml" in members or "content.xml" in members:
            return None
        return [
            Source(f"{source.name}/{member}", _save(engine, archive.open(member)), named=False)
            for member in members
            if not member.endswith("/") and is_shown(Path(member))
        ]


def _save(engine: Engine, stream: IO[bytes]) -> Path:
    path = engine.scratch / engine.new_name()
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    return path
