"""Where the header is among the first rows of a text file or a sheet, and what the columns are called."""

from collections import Counter
from dataclasses import dataclass

from querykin.logs.column_names import distinct_names, numbered_names
from querykin.logs.table import Wanted

HEAD_ROWS = 100


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_above: int
    """The rows above the first record, the header included."""
    fit: tuple[bool, int]
    """Larger for a better reading of a text: whether it is accepted, and its rows of the usual width."""


def find_header(rows: list[list[str]], wanted: Wanted) -> Header:
    """`rows` must have some text in them."""
    filled = [(index, row) for index, row in enumerate(rows) if _cells_in_use(row)]
    widths = Counter(len(row) for _, row in filled)
    width = max(widths, key=lambda size: (size > 1, widths[size], size))
    agreement = widths[width] if width > 1 else 0
    first = next(index for index, row in filled if len(row) == width)
    if wanted.accepts:
        for index, row in (pair for pair in filled if len(pair[1]) > 1):
            if wanted.accepts(names := _names(row, width)) and _heads(names, rows[index + 1 :], wanted):
                return Header(names, index + 1, (True, agreement))
        for names in (list(wanted.names), numbered_names(width)):
            if len(names) == width and wanted.accepts(names):
                return Header(names, filled[0][0], (True, agreement))
    if not wanted.header:
        return Header(numbered_names(max(widths)), filled[0][0], (False, agreement))
    # A title fills few of the cells in its row, even where a spreadsheet has padded it with separators.
    most = max(_cells_in_use(row) for _, row in filled if len(row) == width)
    index = next((index for index, row in filled if _cells_in_use(row) > most / 2), first)
    return Header(_names(rows[index], width), index + 1, (False, agreement))


def _heads(names: list[str], below: list[list[str]], wanted: Wanted) -> bool:
    """A description may list the very names of a header, but has no such rows under them."""
    fits = [len(row) - len(names) in (0, 1) for row in below if _cells_in_use(row)]
    return wanted.ragged(names) or 2 * sum(fits) >= len(fits)


def _cells_in_use(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _names(row: list[str], width: int) -> list[str]:
    """A header may end in separators that the records do not have."""
    return distinct_names(row if _cells_in_use(row[width:]) else row[:width])
