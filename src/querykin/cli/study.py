"""`querykin study`."""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import querykin
from querykin.cli.options import AsJson, ModelPath
from querykin.cli.reports import Delivery, PagePath, PlotFolder, PlotFormat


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
    delivery = Delivery(output, plots, plot_format, as_json)
    chosen = [term for row in csv.reader(terms.splitlines(), skipinitialspace=True) for term in row]
    second = querykin.load(other) if other else None
    delivery.deliver(querykin.load(model).study(second, terms=chosen, wordnet=wordnet))
