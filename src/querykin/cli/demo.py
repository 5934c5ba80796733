"""`querykin demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

import querykin
from querykin.cli.explain import explanation_text
from querykin.cli.info import summary
from querykin.cli.lookup import neighbor_table
from querykin.cli.output import say, warn

_LISTED = 5
_TOUR = (
    ("A synonym and a typo", "similar", "couch"),
    ("Other words for the same thing", "similar", "tv stand"),
    ("A model number, however it is typed", "similar", "voltix x200"),
    ("A word with two meanings", "similar", "monitor"),
    ("Single words", "related", "fridge"),
)
_EXPLAINED = ("tv stand", "media console")


def demo(
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="MODEL", help="Keep the model in this folder.")
    ] = None,
) -> None:
    """Mine a bundled, generated shop log and show the results."""
    warn("Mining a generated log of a shop that does not exist. The first run also compiles the kernels.")
    model, folder = querykin.demo(output), str(output or "shop")
    say(summary(model.info()))
    for point, verb, text in _TOUR:
        say(f"\n# {point}\n$ querykin {shlex.join([verb, folder, text])}")
        say(neighbor_table(getattr(model, verb)(text, top=_LISTED)))
    say(f"\n# The evidence\n$ querykin {shlex.join(['explain', folder, *_EXPLAINED])}")
    say(explanation_text(model.explain(*_EXPLAINED)))
    if output is None:
        say(f"\nTo try these commands, keep the model: querykin demo -o {folder}")
    say("\nTo mine your own log: querykin mine clicks.csv -o MODEL")
