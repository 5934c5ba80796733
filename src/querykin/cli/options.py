"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A folder that `mine` wrote.")]
MethodName = Annotated[
    str | None, Option("--method", metavar="M", help="One of the mined methods; `info` lists them.")
]
Top = Annotated[int | None, Option("--top", metavar="K", help="At most this many per list.")]
MinScore = Annotated[float | None, Option("--min-score", metavar="S", help="Only scores above this.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Showable = Annotated[
    bool,
    Option("--showable", help="Related searches fit to show: no restatements, typos or half-typed queries."),
]
