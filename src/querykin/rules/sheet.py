"""Rules as a spreadsheet to review, and the reviewed sheet as decisions."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from querykin.core.errors import QuerykinError
from querykin.core.files import without_formula_guard
from querykin.model.tables import write_table
from querykin.rules.decisions import editing
from querykin.rules.rule import Decision, Link, Rule
from querykin.text.normalize import fold

_ACCEPT = ("accept", "accepted", "yes", "y", "ok", "true", "1")
_REJECT = ("reject", "rejected", "no", "n", "false", "0")
_HEADER = "decision rule note status kind confidence searches why examples results flags id proposed"


_TABLE = pa.schema(
    dict.fromkeys(("id", "rule", "source", "target", "direction", "kind", "status"), pa.string())
    | {"ships": pa.bool_(), "confidence": pa.float64()}
    | dict.fromkeys(("searches", "gained", "broke"), pa.int64())
    | {"new": pa.bool_(), "flags": pa.list_(pa.string()), "reason": pa.string(), "note": pa.string()}
)


class _Row(NamedTuple):
    decision: str
    rule: str
    note: str
    id: str
    proposed: str


def sheet_of(rules: list[Rule]) -> bytes:
    """Return a CSV file with a row for each rule.

    A rule is one cell, since a spreadsheet would turn a cell of `007` or `1/2` into a number or a date.
    """
    rows = [
        (
            *(None, str(rule.link), rule.note or None),
            "undecided, exported" if rule.status == "undecided" and rule.ships() else rule.status,
            *(rule.kind, rule.confidence, rule.searches, rule.evidence.reason),
            " | ".join(f"{query} ({count})" for query, count in rule.evidence.examples),
            " | ".join(rule.evidence.results),
            ", ".join([*["new"] * rule.new, *rule.flags]),
            *(rule.id, str(rule.link)),
        )
        for rule in rules
    ]
    file = io.BytesIO()
    write_table(
        pa.table({name: [row[n] for row in rows] for n, name in enumerate(_HEADER.split())}), file, bom=True
    )
    return file.getvalue()


def rule_table(rules: list[Rule]) -> pa.Table:
    """Return a table for programs: a rule's plain values, whether it ships, and the gist of its evidence."""
    rows = [rule.as_dict() | vars(rule.evidence) | {"ships": rule.ships()} for rule in rules]
    return pa.Table.from_pylist(rows, _TABLE)


def first_line(path: Path) -> bytes:
    """Return the start of a file in lower case, the same for UTF-8 and UTF-16 where it is ASCII."""
    try:
        with path.open("rb") as file:
            return file.readline(400).replace(b"\0", b"").lower()
    except OSError as error:
        raise QuerykinError(f"Cannot read {path}: {error.strerror}.") from None


def is_sheet(path: Path) -> bool:
    """Return whether a text file starts with the header of `sheet_of`."""
    start = first_line(path)
    return b"decision" in start and b"proposed" in start


def read_sheet(path: Path, encoding: str | None = None, whole: bool = False) -> list[Decision]:
    """Return a decision for each row with a verdict or a note, and for each whose rule was changed or added.

    With `whole`, a sheet is refused if it has columns of the reviewer's own, which no decision would keep.
    """
    from querykin.logs.side_tables import find_column, read_table

    table = read_table(path, encoding, accepts=lambda names: {"decision", "rule"} <= set(map(fold, names)))
    names = {role: find_column(table.column_names, [role]) for role in _Row._fields}
    if not (names["decision"] and names["rule"]):
        raise QuerykinError(
            f"{path} has no columns `decision` and `rule`. Start from the file that `export --to csv` writes."
        )
    added = [name for name in table.column_names if name not in _HEADER.split()]
    if whole and any(table[name].null_count < len(table) for name in added):
        raise QuerykinError(f"{path} has columns that querykin did not write.")
    blank = pa.repeat("", len(table))
    columns = (without_formula_guard(table[name].fill_null("") if name else blank) for name in names.values())
    cells = zip(*(column.to_pylist() for column in columns), strict=True)
    rows = [_Row(*map(str.strip, row)) for row in cells]
    _require_rows_in_line(path, rows)
    decisions: dict[str, Decision] = {}
    for row in rows:
        try:
            _require_as_proposed(row)
            for entry in _decisions_in(row, shows_changes=bool(names["proposed"])):
                decision = Decision(entry.verdict, entry.link, note=row.note or entry.note)
                earlier = decisions.setdefault(decision.key, decision)
                if (earlier.verdict == "reject") != (decision.verdict == "reject"):
                    raise QuerykinError("another row has the opposite decision on these two terms.")
        except QuerykinError as error:
            raise QuerykinError(
                f"{path}, in the row of {row.proposed or row.rule!r}: {error} Nothing was changed."
            ) from None
    return list(decisions.values())


def is_known_note(decision: Decision, made: Mapping[str, Decision]) -> bool:
    """Return whether a sheet's note is on file already, as those are that the sheet was exported with."""
    return decision.verdict == "note" and decision.key in made and made[decision.key].note == decision.note


def _require_rows_in_line(path: Path, rows: list[_Row]) -> None:
    """Refuse a sheet of which only some columns were sorted. Each row would look like an edit."""
    proposed = {row.proposed for row in rows if row.proposed}
    if sum(bool(row.proposed) and row.proposed != row.rule and row.rule in proposed for row in rows) > 1:
        raise QuerykinError(
            f"In {path}, the columns `rule` and `proposed` are out of line, as after sorting only some "
            "columns. Undo that, and sort whole rows. Nothing was changed."
        )


def _require_as_proposed(row: _Row) -> None:
    """Refuse a row whose text did not come back as it went out. Its id is a hash of that text."""
    shown = row.proposed or row.rule
    if row.id and shown and Link.parse(shown).id != row.id.lower():
        raise QuerykinError(
            f"this is not the rule that was proposed as {row.id}. If the text looks garbled, save the sheet "
            "as UTF-8 or .xlsx, or name its --encoding. Leave `id` and `proposed` as they were exported."
        )


def _decisions_in(row: _Row, shows_changes: bool) -> list[Decision]:
    verdict = fold(row.decision).rstrip(".!")
    if verdict not in ("", *_ACCEPT, *_REJECT):
        raise QuerykinError(
            f"the decision {verdict!r} is not clear. Write accept or reject, or leave it empty."
        )
    shown = row.proposed or row.rule
    if verdict in _REJECT:
        return [Decision("reject", Link.parse(shown))]
    if verdict or (shows_changes and row.rule not in ("", row.proposed)):
        new = Link.parse(row.rule)
        if not row.proposed:
            return [Decision("add" if shows_changes else "accept", new)]
        if (old := Link.parse(row.proposed)) != new or verdict:
            return editing(old, new)
    return [Decision("note", Link.parse(shown))] if row.note and shown else []
