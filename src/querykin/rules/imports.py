"""Decisions from another file."""

from collections.abc import Mapping
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.rules.rule import Decision
from querykin.rules.sheet import is_known_note, read_sheet
from querykin.rules.synonyms_file import read_synonyms

_SHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def read_decisions(
    path: Path, made: Mapping[str, Decision], encoding: str | None = None
) -> tuple[list[Decision], int]:
    """A sheet's or a synonyms file's decisions, and how many of the latter give way to those `made`."""
    if path.suffix.lower() in _SHEETS or is_sheet(path):  # a spreadsheet saves tab-separated text as .txt
        return [entry for entry in read_sheet(path, encoding) if not is_known_note(entry, made)], 0
    if _first_line(path).lstrip(b"\xef\xbb\xbf \t").startswith((b"{", b"[")):
        raise QuerykinError(
            f"{path} is JSON. Import a reviewed sheet, or synonyms with one Solr rule a line."
        )
    links = read_synonyms(path, encoding)
    new = [Decision("add", link, note=f"from {path.name}") for link in links if link.id not in made]
    return new, len(links) - len(new)


def is_sheet(path: Path) -> bool:
    start = _first_line(path)
    return b"decision" in start and b"proposed" in start


def holds_decisions(path: Path) -> bool:
    start = _first_line(path)
    return b'"querykin-decisions"' in start or b'"verdict":' in start


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(200).replace(b"\0", b"").lower()
    except OSError as error:
        raise QuerykinError(f"Cannot read {path}: {error.strerror}.") from None
