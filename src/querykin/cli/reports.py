"""How `study` and `evaluate` hand over their results."""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from querykin.cli.output import say, say_json, table, warn

if TYPE_CHECKING:
    from querykin.study.report.document import Report
    from querykin.study.report.page import Cell, Section

PagePath = Annotated[
    Path | None,
    Option("-o", "--output", metavar="REPORT.html", help="Write one self-contained page with plots."),
]
PlotFolder = Annotated[Path | None, Option("--plots", metavar="FOLDER", help="Save each plot as a file.")]
PlotFormat = Annotated[Literal["svg", "pdf"], Option("--plot-format", help="For --plots.")]

_LINE = 100


@dataclass(frozen=True)
class Delivery:
    page: Path | None
    plots: Path | None
    plot_format: str
    as_json: bool

    def __post_init__(self) -> None:
        """Refuses a bad path before the work rather than after it."""
        from querykin.study.report.document import check_page_path

        if self.page:
            check_page_path(self.page)

    def deliver(self, report: "Report") -> None:
        if self.page:
            report.write_html(self.page)
            warn(f"Wrote {self.page}.")
        if self.plots:
            warn(f"Wrote {len(report.save_plots(self.plots, self.plot_format))} plots to {self.plots}.")
        if self.as_json:
            say_json(report.as_dict())
        else:
            sections = report.page().sections
            say("\n\n\n".join(map(_section_text, sections[:1] if self.page else sections)))


def _section_text(section: "Section") -> str:
    parts = [f"{section.title}\n{'=' * len(section.title)}"]
    parts += [textwrap.fill(text, _LINE, break_on_hyphens=False) for text in section.findings]
    for shown in section.tables:
        rows = [
            [_cell_text(cell, at >= shown.words) for at, cell in enumerate(row)]
            for group in shown.groups
            for row in group
        ]
        align = ("<" * shown.words).ljust(len(shown.head), ">")
        parts.append(f"{shown.caption}\n{table([shown.head, *rows], align)}".lstrip("\n"))
    if section.about:
        parts.append(textwrap.fill(section.about, _LINE, break_on_hyphens=False))
    return "\n\n".join(parts)


def _cell_text(cell: "Cell | str", numeric: bool) -> str:
    if isinstance(cell, str):
        return cell
    return f"{'*' * (cell.strong and numeric)}{cell.text} {f'({cell.aside})' if cell.aside else ''}".strip()
