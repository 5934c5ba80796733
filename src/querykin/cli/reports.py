"""`querykin study` and `querykin evaluate`."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import querykin
from querykin.cli.options import AsJson, DecisionsPath, ModelPath
from querykin.cli.output import say, say_json, table, warn
from querykin.core.errors import QuerykinError
from querykin.core.settings import Level

if TYPE_CHECKING:
    from querykin.api.report import Report

PagePath = Annotated[
    Path | None,
    Option("-o", "--output", metavar="REPORT.html", help="Write one self-contained page with plots."),
]
PlotFolder = Annotated[Path | None, Option("--plots", metavar="FOLDER", help="Save each plot as a file.")]
PlotFormat = Annotated[Literal["svg", "pdf"], Option("--plot-format", help="For --plots.")]


@dataclass(frozen=True)
class _Outputs:
    """Where a report goes: a web page, a folder of plots, and JSON or text on standard output."""

    page: Path | None
    plots: Path | None
    plot_format: str
    as_json: bool

    def __post_init__(self) -> None:
        """Refuse a bad path before the work is done."""
        from querykin.api.report import check_page_path

        if self.page:
            check_page_path(self.page)

    def write(self, report: "Report") -> None:
        """Write the files and print the report, or only its summary if there is a page."""
        if self.page:
            report.write_html(self.page)
            warn(f"Wrote {self.page}.")
        if self.plots:
            warn(f"Wrote {len(report.save_plots(self.plots, self.plot_format))} plots to {self.plots}.")
        if self.as_json:
            say_json(report.as_dict())
        else:
            sections = report.page().sections[: 1 if self.page else None]
            say("\n\n\n".join(section.text(table) for section in sections))


def study(
    model: ModelPath,
    other: Annotated[
        Path | None, Argument(metavar="[MODEL2]", help="A second model, to compare with.")
    ] = None,
    terms: Annotated[str, Option(metavar="A,B", help="The examples of Table 2.", show_default=False)] = "",
    wordnet: Annotated[
        Path | None, Option(metavar="FOLDER", help="WordNet's database files. [default: the built-in 3.0]")
    ] = None,
    output: PagePath = None,
    plots: PlotFolder = None,
    plot_format: PlotFormat = "svg",
    as_json: AsJson = False,
) -> None:
    """Show which term measure finds synonyms, siblings and broader terms."""
    outputs = _Outputs(output, plots, plot_format, as_json)
    chosen = [term for row in csv.reader(terms.splitlines(), skipinitialspace=True) for term in row]
    second = querykin.load(other) if other else None
    outputs.write(querykin.load(model).study(second, terms=chosen, wordnet=wordnet))


def evaluate(
    model: ModelPath,
    judgments: Annotated[
        list[Path] | None,
        Argument(metavar="JUDGMENTS...", help="Rows of query, similar query, 1 or 0; or of query, intent."),
    ] = None,
    baseline: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Another system's lists: source, target, rank.")
    ] = None,
    methods: Annotated[
        str,
        Option(
            metavar="A,B",
            help="Or `all`. They need not have been mined. [default: the model's]",
            show_default=False,
        ),
    ] = "",
    level: Annotated[Level | None, Option(help="[default: queries, or terms for tagging data]")] = None,
    sample: Annotated[
        Path | None, Option(metavar="FILE", help="Write unjudged pairs to label. Needs no JUDGMENTS.")
    ] = None,
    sample_size: Annotated[int, Option(metavar="N", min=1, help="How many queries the sample has.")] = 100,
    decisions: DecisionsPath = None,
    encoding: Annotated[
        str | None, Option(metavar="E", help="Overrule the detected encoding of judgments and baselines.")
    ] = None,
    output: PagePath = None,
    plots: PlotFolder = None,
    plot_format: PlotFormat = "svg",
    as_json: AsJson = False,
) -> None:
    """Measure precision and recall against judgments, beside other systems."""
    from querykin.api.evaluation import Evaluator

    if not judgments and (not sample or output or plots or as_json):
        raise QuerykinError(
            "Give a file of judgments. To make one, write pairs with --sample FILE and label them."
        )
    if sample:
        _check_sample_path(sample, output)
    outputs = _Outputs(output, plots, plot_format, as_json)
    loaded = querykin.load(model, decisions=decisions)
    evaluator = Evaluator(
        loaded.store,
        judgments or [],
        _baselines(baseline or []),
        methods,
        level,
        encoding=encoding,
    )
    if judgments:
        outputs.write(evaluator.evaluate())
    if sample:
        pairs = evaluator.write_sample(sample_size, loaded.refusals(), sample)
        if not len(pairs):
            warn(f"Did not write {sample}: no list has an unjudged pair that may be shown.")
            return
        queries = len(pairs["query"].unique())
        warn(f"Wrote {len(pairs):,} pairs for {queries:,} queries to {sample}. Put 1 or 0 under `label`.")


def _check_sample_path(sample: Path, page: Path | None) -> None:
    if sample.is_file():
        raise QuerykinError(f"{sample} exists and may hold someone's labels. Give --sample a new name.")
    if sample == page:
        raise QuerykinError(f"The sample and the page cannot both go to {sample}. Give each its own name.")


def _baselines(options: list[str]) -> dict[str, Path]:
    """Parse the NAME=FILE options."""
    files = {}
    for option in options:
        name, _, path = option.partition("=")
        if not name or not path or name in files:
            raise QuerykinError(
                f"--baseline takes NAME=FILE, with a different name for each, not {option!r}."
            )
        files[name] = Path(path)
    return files
