"""`querykin evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import querykin
from querykin.cli.options import AsJson, ModelPath
from querykin.cli.output import warn
from querykin.cli.reports import Delivery, PagePath, PlotFolder, PlotFormat
from querykin.core.errors import QuerykinError
from querykin.core.settings import Level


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
    output: PagePath = None,
    plots: PlotFolder = None,
    plot_format: PlotFormat = "svg",
    as_json: AsJson = False,
) -> None:
    """Measure precision and recall against judgements, beside other systems."""
    from querykin.api.evaluation import Evaluator
    from querykin.model.tables import write_table

    if not judgments and (not sample or output or plots or as_json):
        raise QuerykinError(
            "Give a file of judgements. To make one, write pairs with --sample FILE and label them."
        )
    if sample:
        _check_sample_path(sample, output)
    delivery = Delivery(output, plots, plot_format, as_json)
    contest = Evaluator(
        querykin.load(model).store, judgments or [], _baselines(baseline or []), methods, level
    )
    if judgments:
        delivery.deliver(contest.evaluate())
    if sample:
        pairs = contest.sample(sample_size)
        if not len(pairs):
            warn(f"Did not write {sample}: no list has an unjudged pair that may be shown.")
            return
        write_table(pairs, sample, bom=True)
        queries = len(pairs["query"].unique())
        warn(f"Wrote {len(pairs):,} pairs for {queries:,} queries to {sample}. Put 1 or 0 under `label`.")


def _check_sample_path(sample: Path, page: Path | None) -> None:
    if sample.is_file():
        raise QuerykinError(f"{sample} exists and may hold someone's labels. Give --sample a new name.")
    if sample == page:
        raise QuerykinError(f"The sample and the page cannot both go to {sample}. Give each its own name.")


def _baselines(options: list[str]) -> dict[str, Path]:
    files = {}
    for option in options:
        name, _, path = option.partition("=")
        if not name or not path or name in files:
            raise QuerykinError(
                f"--baseline takes NAME=FILE, with a different name for each, not {option!r}."
            )
        files[name] = Path(path)
    return files
