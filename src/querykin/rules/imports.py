"""Decisions from a team's own files: synonyms for Solr or as an engine's JSON, stop words, or a sheet."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from querykin.core.errors import QuerykinError
from querykin.rules.engine_synonyms import as_solr_lines
from querykin.rules.rule import Decision, Link, split_terms
from querykin.rules.sheet import is_known_note, is_sheet, read_sheet

_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
# Solr's grammar takes any text at all, so another kind of file is known by the look of most of its lines.
_OTHER_FORMATS = {
    "WordNet's Prolog format": r"^[a-z]+\(\d+,.*\)\.$",
    "JSON": r'^[\[\]{}],?$|^[\[{]\s*["\[{]|^".*":|^".*",$',
    "YAML": r"""^---|^- |^[^,]+:$|^[^,=]+: \S|^\[.*\]$""",
    "XML or HTML": r"^<[^=]*>|^<.*=.*>$",
    "Turtle": r"^@prefix|\bskos:",
    "Querqy's format": r"=>$|^(?:SYNONYM|UP|DOWN|FILTER|DELETE|DECORATE)\b(?:[(:]|$)",
    "a table with quoted cells": r'^"[^"]*"\s*(?:[,;\t]|$)|[,;\t]"[^"]*,[^"]*"',
    "a list parted by tabs, semicolons, bars or other arrows": (
        r"[^\s,>]\t+[^\s,=]|;|\|(?![\d.]+(?:,|$))|<=>|->|→| [=>~] "
    ),
}
_COLUMN_NAME = re.compile(
    r"(?i)(?:\w+_)?(?:user|query|sku|id|url|title|clicks?|term|word|keyword|synonym|source|target)(?:s|_\w+|\d)?"
)


class Line(NamedTuple):
    """A rule of a text file, and the comments that belong to it."""

    link: Link
    comment: str


def read_decisions(
    path: Path, made: Mapping[str, Decision], encoding: str | None = None, filler: bool = False
) -> tuple[list[Decision], int]:
    """Return a file's new decisions, and how many of its rules give way to decisions already `made`.

    With `filler`, the file is a list of stop words.
    """
    # A spreadsheet program saves tab-separated text as .txt.
    if not filler and (path.suffix.lower() in _SHEET_SUFFIXES or is_sheet(path)):
        return [entry for entry in read_sheet(path, encoding) if not is_known_note(entry, made)], 0
    new, passed_over = [], 0
    for link, comment in read_lines(path, encoding, filler):
        earlier = made.get(link.id)
        if earlier and earlier.verdict == "reject":
            passed_over += 1
        elif not (earlier and is_recorded(link, earlier)):
            new.append(Decision("add", link, note=comment or f"from {path.name}"))
            continue
        if not is_comment_recorded(Line(link, comment), made):
            new.append(Decision("note", link, note=comment))
    return new, passed_over


def is_recorded(link: Link, decision: Decision) -> bool:
    """Return whether a decision holds exactly this rule as the team's own, spelling and all."""
    same_terms = {*decision.link.terms} == {*link.terms}
    return decision.verdict == "add" and same_terms and (link.is_group or decision.link == link)


def is_comment_recorded(line: Line, made: Mapping[str, Decision]) -> bool:
    """Return whether a line's comment, if it has one, is the note on its rule."""
    keys = line.link.id, Decision("note", line.link).key
    return not line.comment or any(key in made and made[key].note == line.comment for key in keys)


def read_lines(path: Path, encoding: str | None = None, filler: bool = False) -> list[Line]:
    """Return one rule for each of a `synonyms.txt` or an engine's JSON, or with `filler` of a stop list.

    A comment belongs to the rule below it, or to the last rule if there is none below.
    """
    numbered = list(_filled_lines(path, encoding))
    unit, converted = "line", None if filler else as_solr_lines(path, [text for _, text in numbered])
    if converted is None:
        _require_plain_list(path, [text for _, text in numbered if not text.startswith("#")], filler)
    else:
        unit, numbered = "rule", list(enumerate(converted, 1))
    lines: dict[str, Line] = {}
    comments: list[str] = []
    for number, text in numbered:
        if text.startswith("#"):
            comments += filter(None, [text.strip("# \t")])
            continue
        try:
            link = _stop_word(text) if filler else _synonym_rule(text)
        except QuerykinError as error:
            raise QuerykinError(f"{path}, {unit} {number}: {error} Nothing was changed.") from None
        if link:
            _add_line(lines, link, comments)
            comments = []
    if lines and comments:
        _add_line(lines, lines[next(reversed(lines))].link, comments)
    return list(lines.values())


def _add_line(lines: dict[str, Line], link: Link, comments: list[str]) -> None:
    first = lines.get(link.id)
    if first and link.target and not is_recorded(link, Decision("add", first.link)):
        # `a => b` and `b => a` share a pair's id. As a group, the second gets an id of its own.
        link = Link.group(*link.sides, link.direction)
        first = lines.get(link.id)
    link, earlier = first or (link, "")
    lines[link.id] = Line(link, " ".join([earlier, *comments]).strip())


def _filled_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    from querykin.logs.textfile import BROKEN, read_text

    try:
        content = read_text(path, encoding)
    except OSError as error:
        raise QuerykinError(f"Cannot read {path}: {error.strerror}.") from None
    for number, line in enumerate(re.split(r"\r\n?|\n", content), 1):
        if BROKEN in line or "\0" in line:
            raise QuerykinError(
                f"{path}, line {number}: it has bytes that are not text. Mend it, or name the file's "
                "encoding with --encoding. Nothing was changed."
            )
        if text := line.strip():
            yield number, text


def _require_plain_list(path: Path, lines: list[str], filler: bool) -> None:
    kinds = [name for name, mark in _OTHER_FORMATS.items() if _most(lines, mark)]
    if path.suffix.lower() in (".yml", ".yaml"):
        kinds.append("YAML")
    if (
        lines
        and "," in lines[0]
        and all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in lines[0].split(","))
    ):
        kinds.append("a table with a header")
    if not filler and _most(lines, r"^(?!.*(?:,|=>))"):
        kinds.append("a list of single terms (--filler takes stop words)")
    if kinds:
        wanted = "one word a line" if filler else "Solr's format, with `a, b` or `a => b` on each line"
        raise QuerykinError(f"{path} looks like {kinds[0]}. Convert it to {wanted}. Nothing was changed.")


def _most(lines: list[str], pattern: str) -> bool:
    # Only a line's start is searched, which bounds the time that a very long line can take.
    return 2 * sum(bool(re.search(pattern, line[:500])) for line in lines) > len(lines)


def _stop_word(text: str) -> Link:
    if re.search(r"=>|\D,\D", text):
        raise QuerykinError("this is a synonym rule, not a stop word.")
    return Link.between(text, "", "drop")


def _synonym_rule(text: str) -> Link | None:
    """Return a line's rule as Lucene's parser reads it, or None for a lone term, which does nothing."""
    arrows = [mark for mark in re.finditer(r"\\.|=>", text) if mark[0] == "=>"]
    if not arrows:
        terms = list(dict.fromkeys(term.strip() for term in split_terms(text)))
        if len(terms) == 1 and re.search(r"\t|;", text):
            raise QuerykinError("terms are parted by commas, not by tabs or semicolons.")
        return Link.among([], terms) if len(terms) > 1 else None
    left, right = split_terms(text[: arrows[0].start()]), split_terms(text[arrows[0].end() :])
    if len(arrows) > 1 or not (left and right):
        raise QuerykinError("a rule has terms parted by commas, and at most one => with terms on both sides.")
    link = Link.among(left, right, "replace")
    sources, targets = link.sides
    if len(sources) == 1 < len(targets) and sources[0] in targets:
        return Link.among(sources, link.targets_by_source[sources[0]], "one-way")
    return link
