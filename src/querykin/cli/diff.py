"""`querykin diff`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import querykin
from querykin.cli.options import AsJson, DecisionsPath, Narrower
from querykin.cli.output import name_decisions, rule_table, say, say_json


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="The model that was reviewed.")],
    new: Annotated[Path, Argument(metavar="NEW", help="A later one.")],
    decisions: DecisionsPath = None,
    narrower: Narrower = False,
    as_json: AsJson = False,
) -> None:
    """List the rules gained, lost and changed, apart from those already decided."""
    review = querykin.load(new).review(decisions)
    changes = review.since(querykin.load(old), narrower)
    name_decisions(review.file)
    if as_json:
        say_json(changes.as_dict())
        return
    say(f"{len(changes.gained):,} gained, {len(changes.lost):,} lost, {len(changes.changed):,} changed.")
    for title, rules in (("Gained", changes.gained), ("Lost", changes.lost)):
        if rules:
            say(f"\n{title}\n{rule_table(rules)}")
    if changed := changes.changed:
        say(f"\nChanged\n{rule_table([entry.new for entry in changed], [entry.what for entry in changed])}")
