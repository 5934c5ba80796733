"""Rules as a spreadsheet to review, and the reviewed sheet as decisions."""

import io
from collections.abc import Mapping
from pathlib import Path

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


def sheet_of(rules: list[Rule]) -> bytes:
    """A rule is one cell, since a spreadsheet would turn a cell of `007` or `1/2` into a number or date."""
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


def read_sheet(path: Path, encoding: str | None = None) -> list[Decision]:
    """One decision for each row with a verdict or a note, and for each whose rule was changed or added."""
    from querykin.logs.side_tables import find_column, read_table

    table = read_table(path, encoding)
    names = {
        role: find_column(table.column_names, [role]) for role in ("decision", "rule", "note", "proposed")
    }
    if not (names["decision"] and names["rule"]):
        raise QuerykinError(
            f"{path} has no columns `decision` and `rule`. Start from the file that `export --to csv` writes."
        )
    blank = pa.repeat("", len(table))
    columns = (without_formula_guard(table[name].fill_null("") if name else blank) for name in names.values())
    decisions: dict[str, Decision] = {}
    for verdict, rule, note, proposed in zip(*(column.to_pylist() for column in columns), strict=True):
        try:
            entries = _row(
                fold(verdict).rstrip(".!"), rule.strip(), proposed.strip(), bool(names["proposed"])
            )
            if not entries and note.strip() and (noted := proposed.strip() or rule.strip()):
                entries = [Decision("note", Link.parse(noted))]
            for entry in entries:
                decision = Decision(entry.verdict, entry.link, note=note.strip() or entry.note)
                earlier = decisions.setdefault(decision.key, decision)
                if (earlier.verdict == "reject") != (decision.verdict == "reject"):
                    raise QuerykinError("another row has the opposite decision on these two terms.")
        except QuerykinError as error:
            raise QuerykinError(
                f"{path}, in the row of {proposed or rule!r}: {error} Nothing was changed."
            ) from None
    return list(decisions.values())


def is_known_note(decision: Decision, made: Mapping[str, Decision]) -> bool:
    """An exported sheet shows the notes that are on file."""
    return decision.verdict == "note" and decision.key in made and made[decision.key].note == decision.note


def _row(verdict: str, rule: str, proposed: str, shows_changes: bool) -> list[Decision]:
    if verdict not in ("", *_ACCEPT, *_REJECT):
        raise QuerykinError(
            f"the decision {verdict!r} is not clear. Write accept or reject, or leave it empty."
        )
    if not verdict and (not rule or rule == proposed or not shows_changes):
        return []
    if verdict in _REJECT:
        return [Decision("reject", Link.parse(proposed or rule))]
    new = Link.parse(rule)
    if not proposed:
        return [Decision("add" if shows_changes else "accept", new)]
    old = Link.parse(proposed)
    return editing(old, new) if verdict or old != new else []
