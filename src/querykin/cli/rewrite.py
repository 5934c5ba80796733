"""`querykin rewrite`."""

from typing import Annotated

from typer import Argument

import querykin
from querykin.cli.options import AsJson, ModelPath
from querykin.cli.output import say, say_json, score_text, table
from querykin.core.results import Change, Rewrite


def rewrite(
    model: ModelPath, query: Annotated[str, Argument(metavar="QUERY")], as_json: AsJson = False
) -> None:
    """Correct and expand any text, whether or not the log has it."""
    rewritten = querykin.load(model).rewrite(query)
    if as_json:
        say_json(rewritten)
    else:
        say(rewrite_text(rewritten))


def rewrite_text(rewritten: Rewrite) -> str:
    how = "; ".join(map(_change_text, rewritten.corrections))
    rows = [("corrected", rewritten.corrected, how) if how else ("as typed", rewritten.corrected, "")]
    if rewritten.without_filler != rewritten.corrected:
        rows.append(("without filler", rewritten.without_filler, ""))
    rows += [("expanded", each.text, _change_text(each.change)) for each in rewritten.expansions]
    return table(rows, "<<<")


def _change_text(change: Change) -> str:
    return f"{change.typed} -> {change.written} ({change.kind}, {score_text(change.confidence)})"
