"""`querykin export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import querykin
from querykin.cli.options import MethodName, MinScore, ModelPath, Top
from querykin.core.settings import Level


def export(
    model: ModelPath,
    to: Annotated[str, Option("--to", metavar="FORMAT", help="pairs: every list as one table.")],
    output: Annotated[
        Path | None,
        Option(
            "-o", "--output", metavar="FILE", help="CSV, or Parquet if it ends in .parquet. [default: stdout]"
        ),
    ] = None,
    method: MethodName = None,
    level: Annotated[Level | None, Option(help="[default: the method's, else queries]")] = None,
    top: Top = None,
    min_score: MinScore = None,
    include_rare: Annotated[
        bool, Option("--include-rare", help="Add what is under the privacy floor, as sources only.")
    ] = False,
) -> None:
    """Write the results to a file."""
    querykin.load(model).export(
        to, output, method=method, level=level, top=top, min_score=min_score, include_rare=include_rare
    )
