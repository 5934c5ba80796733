"""Writing the results of a study or an evaluation as JSON, a web page or plot files."""

import os
from abc import ABC, abstractmethod
from dataclasses import Field, asdict
from pathlib import Path
from typing import Any, ClassVar

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home, writing
from querykin.study.report.page import Page

PLOT_FORMATS = ("svg", "pdf")


class Report(ABC):
    """The outputs that `Study` and `Evaluation` share. Both are dataclasses."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @abstractmethod
    def page(self) -> Page:
        """Return the report's sentences, tables and plots."""

    def as_dict(self) -> dict[str, Any]:
        """Return every number, ready for JSON."""
        return asdict(self)

    def html(self) -> str:
        """Return a web page that needs no other file, no script and no network."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        from querykin.study.report.plots import inline_svg

        pages = Environment(
            loader=PackageLoader("querykin.study.report", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return pages.get_template("page.html").render(page=self.page(), svg=inline_svg)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        check_page_path(Path(path))
        with writing(Path(path)) as file:
            file.write(self.html().encode(errors="replace"))

    def save_plots(self, folder: str | os.PathLike[str], file_format: str = "svg") -> list[Path]:
        """Write each plot to a file of its own, and return the paths."""
        from querykin.study.report.plots import render

        if file_format not in PLOT_FORMATS:
            raise QuerykinError(
                f"There is no plot format {file_format!r}. Choose {' or '.join(PLOT_FORMATS)}."
            )
        folder = with_home(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise QuerykinError(f"Cannot make the folder {folder} for the plots: {error.strerror}.") from None
        plots = [section.plot for section in self.page().sections if section.plot]
        paths = [folder / f"{plot.name}.{file_format}" for plot in plots]
        for plot, path in zip(plots, paths, strict=True):
            with writing(path) as file:
                file.write(render(plot, file_format))
        return paths


def check_page_path(path: Path) -> None:
    """Refuse a path that has no folder, or that holds something other than a page, such as judgments."""
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise QuerykinError(f"{path} exists and would be replaced by a web page. Name a .html file instead.")
    if not path.parent.is_dir():
        raise QuerykinError(f"Cannot write {path}: there is no folder {path.parent}.")
