"""`querykin deploy`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option, confirm

import querykin
from querykin.cli import options
from querykin.cli.output import name_decisions, say, table, warn
from querykin.cli.replay import FAILED_GATE, MaxWorse, passes_gate, run_replay
from querykin.cli.settings_file import context_of, is_own
from querykin.core.errors import QuerykinError

if TYPE_CHECKING:
    from querykin.api.deploy import Deployment

_USUAL_MAX_WORSE = 0.005
"""On Best Buy's log the mined rules rank 0.01% of clicks worse, and two bad ones among them 2%."""


def deploy(
    context: Context,
    model: options.ModelPath,
    url: Annotated[
        str,
        Argument(
            metavar="URL",
            help="HOST/INDEX for OpenSearch, HOST/solr/CORE for Solr, HOST/indexes/INDEX for Meilisearch.",
        ),
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Show the change, and stop.")] = False,
    rollback: Annotated[bool, Option("--rollback", help="Undo the latest deploy.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask before interrupting searches.")] = False,
    replay: Annotated[
        list[str] | None, options.flag("LOG", "Replay this log first, and stop if the rules do harm.")
    ] = None,
    max_worse: MaxWorse = None,
    since: Annotated[str | None, options.flag("DATE", "Replay the log from this date on.")] = None,
    catalog: Annotated[str | None, options.flag("FILE", "The replay's titles. [default: as mined]")] = None,
    field: Annotated[
        list[str] | None,
        options.flag("NAME", "A field to search with the rules. [default: every text field]"),
    ] = None,
    record: Annotated[
        Path | None,
        options.flag("FILE", "[default: querykin-deployed.json, beside the decisions or the model]"),
    ] = None,
    decisions: options.DecisionsPath = None,
    accepted_only: options.AcceptedOnly = False,
    narrower: options.Narrower = False,
    min_score: Annotated[
        float | None,
        options.flag("S", f"The least confidence of an undecided rule. {options.ONLY_SAFE_RULES}"),
    ] = None,
    top: Annotated[int | None, options.flag("K", "At most this many undecided rules.")] = None,
) -> None:
    """Put the rules into a search engine, beside what it already has.

    With --replay, at most 0.5% of the clicks may rank worse, unless --max-worse says otherwise.
    """
    from querykin.api.deploy import deployer_for, shipment_of
    from querykin.api.review import Choice

    deployer = deployer_for(url, model, decisions, record, field or ())
    approve = partial(_approve, asks=not (yes or dry_run))
    if rollback:
        _report(deployer.roll_back(approve, dry_run), "Rolled back.", dry_run)
        return
    review = querykin.load(model).review(decisions)
    choice = Choice(accepted_only=accepted_only, narrower=narrower, min_score=min_score, top=top)
    shipment = shipment_of(review.store, review.shipped(choice))
    name_decisions(review.file)
    if replay:
        # The log is read as `querykin replay` would read it, with that command's settings.
        own = [name for name in ("since", "catalog", "max_worse") if is_own(context, name)]
        flags = [f"--{name.replace('_', '-')}={context.params[name]}" for name in own]
        replaying = context_of(context, "replay", [*flags, "--", str(model), *replay])
        limit = _USUAL_MAX_WORSE if replaying.params["max_worse"] is None else replaying.params["max_worse"]
        if not passes_gate(run_replay(replaying, review, choice), limit):
            warn("Nothing was deployed.")
            raise Exit(FAILED_GATE)
    elif is_own(context, "max_worse"):
        raise QuerykinError("--max-worse needs a log to measure it on. Name one with --replay LOG.")
    done = deployer.deploy(shipment, approve, dry_run)
    proof = done.proof or "none, as the index holds nothing that a synonym rule points to"
    _report(done, f"Deployed. Proof: {proof}.", dry_run)


def _approve(change: "Deployment", asks: bool) -> None:
    from querykin.api.deploy import refuse_interruption

    for note in change.notes:
        warn(note)
    if change.left_out:
        warn(f"Left out {len(change.left_out):,}:\n{table(change.left_out, '<<')}")
    if change.steps:
        say(f"{change.index}: {len(change.added):,} added, {len(change.removed):,} removed.")
        for line in (*(f"- {line}" for line in change.removed), *(f"+ {line}" for line in change.added)):
            say(line)
        say(f"Steps: {'; '.join(change.steps)}.")
    if asks and change.interrupts_searches:
        if not sys.stdin or not sys.stdin.isatty():
            refuse_interruption(change)
        elif not confirm("Searches will fail while the index is closed. Go on?", err=True):
            raise QuerykinError("Nothing was changed.")


def _report(change: "Deployment", success: str, dry_run: bool) -> None:
    if change.applied:
        say(success)
    else:
        say(
            "A dry run: nothing was changed."
            if dry_run and change.steps
            else f"{change.index} needs no change."
        )
