"""Judgement and baseline tables, with or without a header, and one numbering of all their texts."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Doubles, Lists, Longs, Texts, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.files import without_formula_guard
from querykin.logs.side_tables import find_column, read_table
from querykin.text.normalize import fold_all

PAIR_COLUMNS = {
    "query": ("query", "source", "query1", "query a", "term", "tag", "search term", "keyword"),
    "candidate": (
        "similar query",
        "candidate",
        "target",
        "query2",
        "query b",
        "similar",
        "related",
        "synonym",
    ),
}
"""Each role's column names. Case, spacing and punctuation do not count."""

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, Any]
    """Each role's folded text, in which an empty cell is the empty string."""
    has_header: bool

    def refusal(self, problem: str) -> QuerykinError:
        return QuerykinError(f"{self.name}: {problem}")

    def cell(self, role: str, row: int) -> str:
        return str(self.columns[role][int(row)].as_py())

    def require_text(self, role: str, rows: Any = True) -> None:
        """Refuse an empty cell in those rows: it may have been meant as "the same as above"."""
        if len(empty := np.flatnonzero(~self.filled(role) & rows)):
            cells = ", ".join(repr(self.cell(each, empty[0])) for each in self.columns)
            raise self.refusal(f"the row {cells} has no {role}. Fill it in, or remove the row.")

    def without_first_row(self) -> "Sheet":
        return replace(self, columns={role: column[1:] for role, column in self.columns.items()})

    def starts_with_names(self, role: str) -> bool:
        """Whether the first row is a header in other words: no number in `role`, and no cell recurs."""
        recurs = any(map(self.first_cell_recurs, {*PAIR_COLUMNS, role} & self.columns.keys()))
        return re.fullmatch(r"[^\W\d]{2}\D*", self.cell(role, 0)) is not None and not recurs

    def first_cell_recurs(self, role: str) -> bool:
        return bool(pc.sum(pc.equal(self.columns[role], self.cell(role, 0))).as_py() > 1)

    def filled(self, role: str) -> Any:
        return np.asarray(pc.not_equal(self.columns[role], ""))


def read_sheet(source: Any, roles: Mapping[str, Sequence[str]], by_place: Sequence[str]) -> Sheet:
    """Columns are known by their names if two of those are; else they have the roles `by_place`."""

    def recognised(columns: list[str]) -> dict[str, str]:
        return {role: found for role, names in roles.items() if (found := find_column(columns, names))}

    is_file = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_file else "The table"
    table = read_table(source, accepts=lambda columns: len(recognised(columns)) > 1)
    named = recognised(table.column_names)
    has_header = len(named) > 1
    if has_header:
        spare = [column for column in table.column_names if column not in named.values()]
        lacking = [role for role in PAIR_COLUMNS if role not in named]
        if len(spare) == len(lacking) == 1 and "intent" not in named:
            named[lacking[0]] = spare[0]
    else:
        table = read_table(source, header=False) if is_file else table
        named = dict(zip(by_place, table.column_names, strict=False))
    cells = {
        role: table[column].combine_chunks().cast(pa.large_string()).fill_null("")
        for role, column in named.items()
    }
    texts = pa.table({role: fold_all(without_formula_guard(column)) for role, column in cells.items()})
    texts = texts.filter(np.any([np.asarray(pc.not_equal(column, "")) for column in texts.columns], axis=0))
    if not len(texts):
        raise QuerykinError(f"{name} has no rows.")
    return Sheet(name, {role: texts[role].combine_chunks() for role in named}, has_header)


def numbers(texts: Any) -> Doubles:
    """NaN for what is no number. A comma is a decimal mark, as ranks, scores and labels need no thousands."""
    pointed = pc.replace_substring(texts, ",", ".")
    return np.asarray(
        pc.if_else(pc.match_substring_regex(pointed, _NUMBER), pointed, "nan").cast(pa.float64())
    )


class Numbering:
    """The model's ids, continued for the texts that only the sheets have."""

    def __init__(self, known: Texts, sheets: Sequence[Sheet]) -> None:
        columns = [sheet.columns[role] for sheet in sheets for role in PAIR_COLUMNS if role in sheet.columns]
        self._known = known
        self._texts = pc.unique(pa.chunked_array(columns, pa.large_string())).sort()
        places = np.asarray(pc.index_in(known.arrow(), self._texts).fill_null(-1))
        self._ids = np.full(len(self._texts), -1, np.int64)
        self._ids[places[places >= 0]] = np.flatnonzero(places >= 0)
        outside = self._ids < 0
        self._outside = self._texts.filter(outside)
        self.known, self.size = len(known), len(known) + len(self._outside)
        self._ids[outside] = np.arange(self.known, self.size)

    def ids(self, column: Any) -> Longs:
        ids: Longs = self._ids[np.asarray(pc.index_in(column, self._texts))]
        return ids

    def text(self, item: int) -> str:
        return self._known[item] if item < self.known else str(self._outside[int(item) - self.known].as_py())

    def padded(self, values: Any) -> Any:
        """From a value for each of the model's items to one for every id, the others being zero."""
        return np.pad(values, (0, self.size - self.known))


_COLUMNS = PAIR_COLUMNS | {"rank": ("rank", "position"), "score": ("score", "similarity", "weight")}
_LAYOUT = "A baseline's header names its columns: source, target and perhaps rank or score."


def read_baseline(source: Any) -> Sheet:
    sheet = read_sheet(source, _COLUMNS, ("query", "candidate", "number"))
    if not sheet.columns.keys() >= PAIR_COLUMNS.keys() or not sheet.filled("candidate").any():
        raise sheet.refusal(f"it lacks sources or targets. {_LAYOUT}")
    if "number" in sheet.columns and sheet.starts_with_names("number"):
        sheet = sheet.without_first_row()
    sheet.require_text("query")
    return sheet


def baseline_lists(sheet: Sheet, numbering: Numbering) -> Lists:
    """By rank, else by score, else as in the file; without repeats and without the query itself."""
    sources, targets = (numbering.ids(sheet.columns[role]) for role in PAIR_COLUMNS)
    rows = np.flatnonzero(sheet.filled("candidate") & (sources != targets))
    rows = rows[np.argsort(sources[rows], kind="stable")]
    if role := next((role for role in ("rank", "score", "number") if role in sheet.columns), None):
        values = _values(sheet, role, rows)
        if role == "number":
            _require_order(sheet, sources[rows], values)
        else:
            rows = rows[np.lexsort((values if role == "rank" else -values, sources[rows]))]
    rows = rows[np.sort(np.unique(sources[rows] * numbering.size + targets[rows], return_index=True)[1])]
    offsets = offsets_of(np.bincount(sources[rows], minlength=numbering.size))
    return Lists(offsets, targets[rows].astype(np.int32), np.zeros(len(rows), np.float32))


def _values(sheet: Sheet, role: str, rows: Longs) -> Doubles:
    values = numbers(sheet.columns[role])[rows]
    if len(odd := rows[np.isnan(values)]):
        query, candidate, value = (sheet.cell(each, odd[0]) for each in (*PAIR_COLUMNS, role))
        raise sheet.refusal(f"{query!r} and {candidate!r} have {value!r} where a number belongs. {_LAYOUT}")
    return values


def _require_order(sheet: Sheet, sources: Longs, values: Doubles) -> None:
    """An unnamed third column may be a rank or a score, so it serves only to confirm the file's order."""
    steps = np.diff(values)[np.diff(sources) == 0]
    if (steps > 0).any() and (steps < 0).any():
        raise sheet.refusal(
            f"its lists are not in order, and its third column could be a rank or a score. {_LAYOUT}"
        )
