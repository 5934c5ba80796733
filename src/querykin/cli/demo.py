"""`querykin demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

import querykin
from querykin.cli.explain import explanation_text
from querykin.cli.info import summary
from querykin.cli.lookup import neighbor_table, rewrite_text
from querykin.cli.output import say, warn

_TOUR = (
    ("Other ways to say the same", "couch", 5, False),
    ("A model number, however it is typed", "voltix x200", 4, False),
    ("Related searches that are fit to show: the next model is a sibling", "voltix x200", 4, True),
    ("A word with two meanings", "monitor", 4, True),
    ("A query that is not in the log", "lether setee", 3, False),
)
_TERM, _REWRITTEN = "tv stand", "cheap portible ac"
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

    def announce(point: str, verb: str, *arguments: str) -> None:
        say(f"\n# {point}\n$ querykin {shlex.join([verb, folder, *arguments])}")

    for point, text, top, showable in _TOUR:
        announce(point, "similar", text, f"--top={top}", *["--showable"] * showable)
        say(neighbor_table(model.similar(text, top=top, showable=showable)))
    announce("Words and phrases", "related", _TERM)
    say(neighbor_table(model.related(_TERM)))
    announce("Any text, corrected and expanded", "rewrite", _REWRITTEN)
    say(rewrite_text(model.rewrite(_REWRITTEN)))
    announce("The evidence", "explain", *_EXPLAINED)
    say(explanation_text(model.explain(*_EXPLAINED)))
    if output is None:
        say(f"\nTo try these commands, keep the model: querykin demo -o {folder}")
    say("\nTo mine your own log: querykin mine clicks.csv -o MODEL")
