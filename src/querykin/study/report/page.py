"""The content of a report (sentences, tables and plots), which a browser, a file or a terminal can show."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from querykin.study.intervals import Estimate

NOT_AVAILABLE = "n/a"
_TERMINAL_WIDTH = 100


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """Shown small, after the text."""
    strong: bool = False


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    groups: Sequence[Sequence[Sequence[Cell | str]]]
    """Groups of rows, with a rule between them."""
    caption: str = ""
    text_columns: int = 1
    """How many columns at the left hold words; the others hold numbers."""


@dataclass(frozen=True)
class Curves:
    """A panel of lines or points, with the x and y values of each named series."""

    kind: Literal["lines", "scatter"]
    title: str
    x_label: str
    y_label: str
    series: dict[str, tuple[Sequence[float], Sequence[float]]]
    logarithmic: bool = False


@dataclass(frozen=True)
class Bars:
    """A panel with a row for each label, which shows its values as dots with intervals or as stacked bars."""

    kind: Literal["dots", "stacks"]
    title: str
    x_label: str
    labels: Sequence[str]
    series: dict[str, Sequence[Estimate]]
    percent: bool = False


@dataclass(frozen=True)
class Plot:
    """A grid of panels with one legend."""

    name: str
    """Its file name, without the ending."""
    rows: Sequence[Sequence[Curves | Bars]]
    same_scale: bool = True
    """Whether the panels of a row can be compared, and so share their axes."""


@dataclass(frozen=True)
class Section:
    """One part of a report. `paper` says what the paper found, for comparison."""

    title: str
    findings: Sequence[str] = ()
    """Sentences computed from the data."""
    plot: Plot | None = None
    tables: Sequence[Table] = ()
    about: str = ""
    """What is measured, and how."""
    paper: str = ""

    def text(self, format_table: Callable[[list[Sequence[str]], str], str]) -> str:
        """The section for a terminal. `format_table` takes rows and a `<` or `>` to align each column."""
        parts = [f"{self.title}\n{'=' * len(self.title)}", *map(_wrapped, self.findings)]
        for table in self.tables:
            rows = [
                [_cell_text(cell, at >= table.text_columns) for at, cell in enumerate(row)]
                for group in table.groups
                for row in group
            ]
            align = ("<" * table.text_columns).ljust(len(table.head), ">")
            parts.append(f"{table.caption}\n{format_table([table.head, *rows], align)}".lstrip("\n"))
        return "\n\n".join(filter(None, [*parts, _wrapped(self.about)]))


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: list[Section] = field(default_factory=list)
    credit: str = ""


def number(value: float | None, form: str = ",.0f") -> str:
    """Format a number, or None as "n/a"."""
    return NOT_AVAILABLE if value is None else format(value, form)


def with_interval(estimate: Estimate, form: str, scale: float = 1, strong: bool = False) -> Cell:
    """Return a cell with an estimate's value, and its interval in small print."""
    value, low, high = (
        number(None if part is None else part * scale, form)
        for part in (estimate.value, estimate.low, estimate.high)
    )
    return Cell(value, "" if estimate.low is None else f"{low} to {high}", strong)


def counted(count: int, one: str, many: str = "") -> str:
    """Write a count with its noun: "1 query", "2 queries"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def in_words(names: Sequence[str]) -> str:
    """Join names as in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def highest(values: Mapping[str, float], digits: int = 2) -> list[str]:
    """Return every name whose value is the highest when rounded to the digits that a reader is shown."""
    most = round(max(values.values()), digits)
    return [name for name, value in values.items() if round(value, digits) == most]


def lowest(values: Mapping[str, float], digits: int = 2) -> list[str]:
    return highest({name: -value for name, value in values.items()}, digits)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _TERMINAL_WIDTH, break_on_hyphens=False)


def _cell_text(cell: Cell | str, numeric: bool) -> str:
    if isinstance(cell, str):
        return cell
    return f"{'*' * (cell.strong and numeric)}{cell.text} {f'({cell.aside})' if cell.aside else ''}".strip()
