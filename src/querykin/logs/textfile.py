"""A text file as DuckDB needs it, in UTF-8 with one kind of line end, and what one pass over it shows."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.logs.engine import Engine
from querykin.logs.sources import Source
from querykin.logs.table import NoTableError

MAX_LINE_BYTES = 2**20
_SAMPLE_BYTES = 200_000
# Given more to choose from, chardet takes a few accents among ids for Thai or Chinese.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NOT_ASCII = re.compile(rb"[\x00\x80-\xff]")
_OPENING_QUOTE = re.compile(rb'(^|[,;|\t]) ?"[^",;|\t\n]\Z')


@dataclass
class TextFile:
    name: str
    path: Path
    head: bytes = b""
    foreign: bytes = b""
    """The lines from the first that is not plain ASCII."""
    quoted: bytes = b""
    """The lines from the first with a double quote."""
    has_returns: bool = False
    long_line_at: int | None = None
    """An offset within the first line over the limit."""
    open_quote_at: int | None = None
    """The first quote that opens a field and has no other within the limit. DuckDB may skip all after it."""


def open_text(engine: Engine, source: Source, encoding: str | None, note: Callable[[str], None]) -> TextFile:
    file = _survey(source.name, source.content)
    codec = _codec(encoding or _detect(file))
    if codec != "utf-8" and not encoding and not codec.startswith("utf"):
        note(f"{file.name} was read as {codec}. If its text looks wrong, name another with --encoding.")
    if codec == "utf-8" and not file.has_returns and not file.head.startswith(codecs.BOM_UTF8):
        return file
    copy = engine.scratch / engine.new_name()
    # Bytes that are not UTF-8 in a UTF-8 file pass through, so that their rows are reported as malformed.
    errors = "surrogateescape" if codec.startswith("utf-8") else "replace"
    replaced = 0
    try:
        with (
            file.path.open(encoding=codec, errors=errors) as old,
            copy.open("w", encoding="utf-8", errors=errors, newline="") as new,
        ):
            while block := old.read(MAX_LINE_BYTES):
                replaced += block.count("\ufffd") if errors == "replace" else 0
                new.write(block.replace("\ufeff", ""))
    except UnicodeError as error:
        raise QuerykinError(f"{file.name} is not {codec}: {error}. Name another with --encoding.") from error
    if replaced:
        note(f"{file.name} has bytes that are not {codec}, each read as U+FFFD: {replaced:,}.")
    return _survey(file.name, copy)


def _detect(file: TextFile) -> str:
    if not file.foreign:
        return "utf-8"
    import chardet

    found = chardet.detect(file.foreign, prefer_superset=True, include_encodings=_ENCODINGS)
    if not found["encoding"]:
        raise NoTableError(
            f"{file.name} is not CSV, TSV, JSON, Parquet or a workbook, plain or in gzip, zstd or zip. "
            "Export it as one of these; if it is text, name its --encoding."
        )
    return found["encoding"]


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError:
        raise QuerykinError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def _survey(name: str, path: Path) -> TextFile:
    file = TextFile(name, path)
    opened = None
    with path.open("rb") as stream:
        while block := stream.read(MAX_LINE_BYTES // 4):
            rest = stream.readline(MAX_LINE_BYTES)
            if file.long_line_at is None and len(block) - block.rfind(b"\n") + len(rest) > MAX_LINE_BYTES:
                file.long_line_at = stream.tell() - len(rest)
            block += rest
            if not file.head:
                file.head = _lines_from(block, 0)
            if not file.foreign and (b"\0" in block or not block.isascii()):
                file.foreign = _lines_from(block, next(_NOT_ASCII.finditer(block)).start())
            if not file.quoted and (at := block.find(b'"')) >= 0:
                file.quoted = _lines_from(block, at)
            if (at := block.rfind(b'"')) >= 0:
                line = block[block.rfind(b"\n", 0, at) + 1 : at + 2]
                opens = line.count(b'"') % 2 and _OPENING_QUOTE.search(line)
                opened = stream.tell() - len(block) + at if opens else None
            elif opened is not None and stream.tell() - opened > MAX_LINE_BYTES:
                file.open_quote_at = file.open_quote_at or opened
            file.has_returns = file.has_returns or b"\r" in block
    return file


def _lines_from(block: bytes, offset: int) -> bytes:
    end = block.find(b"\n", offset + _SAMPLE_BYTES)
    return block[block.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None]


def line_at(path: Path, offset: int) -> int:
    """The number of the line that holds this byte."""
    with path.open("rb") as stream:
        sizes = (min(MAX_LINE_BYTES, offset - start) for start in range(0, offset, MAX_LINE_BYTES))
        return 1 + sum(stream.read(size).count(b"\n") for size in sizes)


def line_of_record(path: Path, lines_above: int, record: int, holding: str = "") -> int | None:
    """The line of the nth record, for a message. Records may span lines, so look on for its text."""
    wanted = holding.encode()
    with path.open("rb") as stream:
        filled = (pair for pair in islice(enumerate(stream, 1), lines_above, None) if not pair[1].isspace())
        return next((number for number, line in islice(filled, record - 1, None) if wanted in line), None)
