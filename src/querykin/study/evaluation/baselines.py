"""Another system's lists, from a file."""

from typing import Any

import numpy as np

from querykin.core.arrays import Doubles, Lists, Longs, offsets_of
from querykin.study.evaluation.sheets import PAIR_COLUMNS, Numbering, Sheet, numbers, read_sheet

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
