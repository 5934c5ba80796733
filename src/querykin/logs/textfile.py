"""Turns the bytes of a user's file into text, and prepares a text file for DuckDB."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.logs.engine import Engine
from querykin.logs.sources import Source
from querykin.logs.table import NoTableError

MAX_LINE_BYTES = 2**20
BROKEN = "\ufffd"
"""Stands for bytes that are no character in the file's encoding."""

_SAMPLE_BYTES = 200_000
_SAMPLE_BLOCKS = 32
_SAMPLE_FIELDS = 5000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_LEGACY = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "iso8859-2", "koi8-r"),
    *("gb18030", "big5", "cp932", "cp949"),
)
# A few Western words fit other encodings about as well. Text in those led by 1.9 times or more in trials.
_PRIORS = {"Windows-1252": 1.5}
_FIELD_END = re.compile(rb'[\n\r\t,;"]')
# A sign that stands alone, as in "3½" or "£20", says nothing about the language.
_NON_ASCII_WORD = re.compile(rb"[\x80-\xff][@-\xff]|[A-Za-z][\x80-\xff]")
_OPENING_QUOTE = re.compile(rb'(^|[,;|\t]) ?"[^",;|\t\n]\Z')


def read_text(source: bytes | Path, encoding: str | None = None) -> str:
    """Returns the text of a small file, or of its bytes, without a byte order mark.

    The encoding is detected unless `encoding` names it. Bytes that are no character in it become `BROKEN`,
    so that the caller can refuse or skip the lines that hold them. Line ends are left as they are.
    """
    name, raw = ("The file", source) if isinstance(source, bytes) else (str(source), source.read_bytes())
    codec = _codec(encoding or _detect(name, raw, _non_ascii_fields(raw)))
    return raw.decode(codec, _errors(codec)).removeprefix("\ufeff")


@dataclass
class TextFile:
    """A text file, and what one pass over its bytes shows."""

    name: str
    path: Path
    head: bytes = b""
    non_ascii_fields: list[bytes] = field(default_factory=list)
    quoted: bytes = b""
    """The lines from the first with a double quote."""
    has_returns: bool = False
    long_line_at: int | None = None
    """An offset within the first line over the limit."""
    open_quote_at: int | None = None
    """The first quote that opens a field and has no other within the limit. DuckDB may skip all after it."""


def open_text(engine: Engine, source: Source, encoding: str | None, note: Callable[[str], None]) -> TextFile:
    """Returns the file in UTF-8 with line feeds, as a copy in the scratch folder if it was not so already.

    Bytes that are no character stay invalid in the copy, so that their rows are counted as malformed.
    """
    file = _survey(source.name, source.content)
    codec = _codec(encoding or _detect(file.name, file.head, file.non_ascii_fields))
    if not encoding and not codec.startswith("utf"):
        note(f"{file.name} was read as {codec}. If its text looks wrong, name its encoding.")
    if codec == "utf-8" and not file.has_returns and not file.head.startswith(codecs.BOM_UTF8):
        return file
    copy = engine.scratch / engine.new_name()
    is_utf8 = codec.startswith("utf-8")
    try:
        with (
            file.path.open(encoding=codec, errors="surrogateescape" if is_utf8 else _errors(codec)) as old,
            copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as new,
        ):
            while block := old.read(MAX_LINE_BYTES):
                new.write((block if is_utf8 else block.replace(BROKEN, "\udcff")).replace("\ufeff", ""))
    except UnicodeError as error:
        raise QuerykinError(f"{file.name} is not {codec}: {error}. Name another encoding.") from error
    return _survey(file.name, copy)


def _non_ascii_fields(raw: bytes) -> list[bytes]:
    """The fields that show the encoding. Among ids and dates, a few accents look like Chinese."""
    lines = b"\n".join(line for line in raw.split(b"\n") if not line.isascii())
    return [cell for cell in _FIELD_END.split(lines[:_SAMPLE_BYTES]) if not cell.isascii()]


def _detect(name: str, head: bytes, fields: list[bytes]) -> str:
    """Returns the encoding that chardet finds in a file's fields, or in its head if that is UTF-16."""
    is_wide = b"\0" in head[:1000]
    if not (fields or is_wide):
        return "utf-8"
    import chardet

    ranked = chardet.detect_all(
        head if is_wide else _sample(fields),
        ignore_threshold=True,
        prefer_superset=True,
        include_encodings=_UNICODE + _LEGACY,
        empty_input_encoding="cp1252",
    )
    found = max(ranked, key=lambda guess: guess["confidence"] * _PRIORS.get(guess["encoding"] or "", 1))
    if not found["encoding"]:
        raise NoTableError(
            f"{name} is not CSV, TSV, JSON, Parquet or a workbook, plain or in gzip, zstd or zip. "
            "Export it as one of these; if it is text, name its encoding."
        )
    return found["encoding"]


def _sample(fields: list[bytes]) -> bytes:
    """Joins the distinct fields, without the odd broken one: chardet rules an encoding out for one bad byte.

    Other text is seldom valid UTF-8 by chance, but often valid in another legacy encoding. So the broken
    fields may be up to half for UTF-8, and up to a tenth for the rest.
    """
    fields = list(dict.fromkeys(filter(_NON_ASCII_WORD.search, fields)))
    for codec in ("utf-8", *_LEGACY):
        sound = [
            cell
            for cell in fields
            if BROKEN not in cell.replace(BROKEN.encode(), b"").decode(codec, "replace")
        ]
        if len(sound) >= len(fields) * (0.5 if codec == "utf-8" else 0.9):
            fields = sound
    return b"".join(cell + b" " for cell in fields)


def _errors(codec: str) -> str:
    """Returns the handler for bytes that a codec lacks.

    Windows-1252 also stands for Latin-1, so its five unassigned bytes are read as Latin-1's, as browsers do.
    """
    return "querykin-latin-1" if codec == "cp1252" else "replace"


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("querykin-latin-1", _as_latin_1)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError:
        raise QuerykinError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def _survey(name: str, path: Path) -> TextFile:
    file = TextFile(name, path)
    opened = None
    sampled = 0
    with path.open("rb") as stream:
        while block := stream.read(MAX_LINE_BYTES // 4):
            rest = stream.readline(MAX_LINE_BYTES)
            if file.long_line_at is None and len(block) - block.rfind(b"\n") + len(rest) > MAX_LINE_BYTES:
                file.long_line_at = stream.tell() - len(rest)
            block += rest
            if not file.head:
                file.head = _lines_from(block, 0)
            if (
                sampled < _SAMPLE_BLOCKS
                and len(file.non_ascii_fields) < _SAMPLE_FIELDS
                and not block.isascii()
            ):
                file.non_ascii_fields += _non_ascii_fields(block)
                sampled += 1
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


def refuse_long_line(file: TextFile) -> None:
    if file.long_line_at is not None:
        raise QuerykinError(
            f"{file.name}, line {line_at(file.path, file.long_line_at)} is longer than the limit of "
            f"{MAX_LINE_BYTES // 2**20} MiB. Remove it, or check that the file has one row on each line."
        )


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
