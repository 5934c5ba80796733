"""Reading tables of judgments and of baselines, with or without a header, and numbering their texts."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Doubles, Lists, Longs, Texts, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.files import without_formula_guard
from querykin.logs.side_tables import find_column, read_table
from querykin.text.normalize import fold_all

Scalar = TypeVar("Scalar", bound=np.generic)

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
    """A table from the user, reduced to the columns that have a role. Errors call it by `name`."""

    name: str
    columns: dict[str, pa.Array]
    """The folded text of each column by its role, such as "query". An empty cell is the empty string."""
    has_header: bool

    def refusal(self, problem: str) -> QuerykinError:
        return QuerykinError(f"{self.name}: {problem}")

    def cell(self, role: str, row: int) -> str:
        return str(self.columns[role][int(row)].as_py())

    def require_text(self, role: str, rows: Bools | bool = True) -> None:
        """Refuse an empty cell in the marked rows, as it may have been meant as "the same as above"."""
        if len(empty := np.flatnonzero(~self.filled(role) & rows)):
            cells = ", ".join(repr(self.cell(each, empty[0])) for each in self.columns)
            raise self.refusal(f"the row {cells} has no {role}. Fill it in, or remove the row.")

    def without_first_row(self) -> "Sheet":
        return replace(self, columns={role: column[1:] for role, column in self.columns.items()})

    def starts_with_names(self, role: str) -> bool:
        """Return whether the first row looks like a header: `role` is a word, and no cell recurs."""
        recurs = any(map(self.first_cell_recurs, {*PAIR_COLUMNS, role} & self.columns.keys()))
        return re.fullmatch(r"[^\W\d]{2}\D*", self.cell(role, 0)) is not None and not recurs

    def first_cell_recurs(self, role: str) -> bool:
        return bool(pc.sum(pc.equal(self.columns[role], self.cell(role, 0))).as_py() > 1)

    def filled(self, role: str) -> Bools:
        """Return whether each row has text in a column."""
        return np.asarray(pc.not_equal(self.columns[role], ""))


def read_sheet(
    source: Any,
    roles: Mapping[str, Sequence[str]],
    positional_roles: Sequence[str],
    encoding: str | None,
    note: Callable[[str], None],
) -> Sheet:
    """Read a path or a table. `roles` holds the column names that each role may have.

    The first row is a header if it has two of those names. Otherwise the columns get `positional_roles`.
    `note` hears of a legacy encoding and of malformed rows.
    """

    def recognised(columns: list[str]) -> dict[str, str]:
        return {role: found for role, names in roles.items() if (found := find_column(columns, names))}

    is_file = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_file else "The table"
    notes: list[str] = []
    table = read_table(
        source, encoding, accepts=lambda columns: len(recognised(columns)) > 1, note=notes.append
    )
    named = recognised(table.column_names)
    has_header = len(named) > 1
    if has_header:
        spare = [column for column in table.column_names if column not in named.values()]
        lacking = [role for role in PAIR_COLUMNS if role not in named]
        if len(spare) == len(lacking) == 1 and "intent" not in named:
            named[lacking[0]] = spare[0]
    else:
        if is_file:
            notes.clear()
            table = read_table(source, encoding, header=False, note=notes.append)
        named = dict(zip(positional_roles, table.column_names, strict=False))
    for message in notes:
        note(message)
    cells = {
        role: table[column].combine_chunks().cast(pa.large_string()).fill_null("")
        for role, column in named.items()
    }
    texts = pa.table({role: fold_all(without_formula_guard(column)) for role, column in cells.items()})
    texts = texts.filter(np.any([np.asarray(pc.not_equal(column, "")) for column in texts.columns], axis=0))
    if not len(texts):
        raise QuerykinError(f"{name} has no rows.")
    return Sheet(name, {role: texts[role].combine_chunks() for role in named}, has_header)


def numbers(texts: pa.Array) -> Doubles:
    """Parse numbers, with NaN for other text. A comma is a decimal mark, as these need no thousands."""
    pointed = pc.replace_substring(texts, ",", ".")
    return np.asarray(
        pc.if_else(pc.match_substring_regex(pointed, _NUMBER), pointed, "nan").cast(pa.float64())
    )


class TextIds:
    """An id for every text: the model's ids below `known`, and then new ones up to `size` for the sheets."""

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

    def ids(self, column: pa.Array) -> Longs:
        ids: Longs = self._ids[np.asarray(pc.index_in(column, self._texts))]
        return ids

    def text(self, item: int) -> str:
        return self._known[item] if item < self.known else str(self._outside[int(item) - self.known].as_py())

    def padded(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Extend an array over the model's items with a zero for each of the other ids."""
        return np.pad(values, (0, self.size - self.known))


_COLUMNS = PAIR_COLUMNS | {"rank": ("rank", "position"), "score": ("score", "similarity", "weight")}
_LAYOUT = "A baseline's header names its columns: source, target and perhaps rank or score."


def read_baseline(source: Any, encoding: str | None, note: Callable[[str], None]) -> Sheet:
    """Read another system's lists: source, target and perhaps a rank or a score."""
    sheet = read_sheet(source, _COLUMNS, ("query", "candidate", "number"), encoding, note)
    if not sheet.columns.keys() >= PAIR_COLUMNS.keys() or not sheet.filled("candidate").any():
        raise sheet.refusal(f"it lacks sources or targets. {_LAYOUT}")
    if "number" in sheet.columns and sheet.starts_with_names("number"):
        sheet = sheet.without_first_row()
    sheet.require_text("query")
    return sheet


def baseline_lists(sheet: Sheet, text_ids: TextIds) -> Lists:
    """Return a baseline's lists by rank, else score, else file order, without repeats or the query itself."""
    sources, targets = (text_ids.ids(sheet.columns[role]) for role in PAIR_COLUMNS)
    rows = np.flatnonzero(sheet.filled("candidate") & (sources != targets))
    rows = rows[np.argsort(sources[rows], kind="stable")]
    if role := next((role for role in ("rank", "score", "number") if role in sheet.columns), None):
        values = _values(sheet, role, rows)
        if role == "number":
            _require_order(sheet, sources[rows], values)
        else:
            rows = rows[np.lexsort((values if role == "rank" else -values, sources[rows]))]
    rows = rows[np.sort(np.unique(sources[rows] * text_ids.size + targets[rows], return_index=True)[1])]
    offsets = offsets_of(np.bincount(sources[rows], minlength=text_ids.size))
    return Lists(offsets, targets[rows].astype(np.int32), np.zeros(len(rows), np.float32))


def _values(sheet: Sheet, role: str, rows: Longs) -> Doubles:
    values = numbers(sheet.columns[role])[rows]
    if len(invalid := rows[np.isnan(values)]):
        query, candidate, value = (sheet.cell(each, invalid[0]) for each in (*PAIR_COLUMNS, role))
        raise sheet.refusal(f"{query!r} and {candidate!r} have {value!r} where a number belongs. {_LAYOUT}")
    return values


def _require_order(sheet: Sheet, sources: Longs, values: Doubles) -> None:
    """Refuse lists in which an unnamed third column, which may be a rank or a score, is not sorted."""
    steps = np.diff(values)[np.diff(sources) == 0]
    if (steps > 0).any() and (steps < 0).any():
        raise sheet.refusal(
            f"its lists are not in order, and its third column could be a rank or a score. {_LAYOUT}"
        )
