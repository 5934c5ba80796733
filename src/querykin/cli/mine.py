"""`querykin mine`. Each flag is the field of `Settings` with the same name."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import querykin
from querykin.cli.info import summary
from querykin.cli.output import say
from querykin.core.errors import QuerykinError


def _flag(value: str, description: str) -> Any:
    return Option(metavar=value, help=description, show_default=False)


def mine(
    context: Context,
    logs: Annotated[list[str], Argument(metavar="LOG...", help="Files, folders or globs; - for stdin.")],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    column: Annotated[
        list[str] | None,
        _flag(
            "ROLE=NAME",
            "Name the column of query, tag, resource, user, session, time, clicks, position or impressions.",
        ),
    ] = None,
    layout: Annotated[
        str | None, _flag("L", "Name a layout that the file does not show, such as orcas or liu.")
    ] = None,
    encoding: Annotated[str | None, _flag("E", "Overrule the detected encoding.")] = None,
    actions: Annotated[list[str] | None, _flag("A,B", "The UBI events that count as a click.")] = None,
    date_format: Annotated[str | None, _flag("FORMAT", "How the log spells dates, such as %d/%m/%Y.")] = None,
    since: Annotated[str | None, _flag("DATE", "Keep rows from this date or time on.")] = None,
    until: Annotated[str | None, _flag("DATE", "Keep rows before this date or time.")] = None,
    where: Annotated[
        str | None, _flag("SQL", "Keep rows that meet a condition on the log's columns.")
    ] = None,
    exclude: Annotated[list[str] | None, _flag("REGEX", "Drop queries that match.")] = None,
    keep_bots: Annotated[bool, Option("--keep-bots", help="Keep users who behave like bots.")] = False,
    hosts: Annotated[bool | None, Option(help="Reduce each URL to its host.")] = None,
    methods: Annotated[list[str] | None, _flag("A,B", "The methods to compute, or all.")] = None,
    top: Annotated[int | None, _flag("K", "The length of each list. [default: 10]")] = None,
    preset: Annotated[str | None, _flag("liu|benz", "A paper's settings; other flags overrule them.")] = None,
    min_users: Annotated[int | None, _flag("N", "The privacy floor. [default: 3, and 1 for tags]")] = None,
    min_clicks: Annotated[int | None, _flag("N", "Drop edges with fewer clicks. [default: 1]")] = None,
    min_impressions: Annotated[int | None, _flag("N", "Drop queries and results shown fewer times.")] = None,
    max_position: Annotated[int | None, _flag("N", "Drop edges whose best position is past this.")] = None,
    max_terms: Annotated[int | None, _flag("N", "Keep the most frequent terms. [default: 10000]")] = None,
    decay: Annotated[float | None, _flag("C", "SimRank's decay. [default: 0.8]")] = None,
    damping: Annotated[float | None, _flag("D", "The damping of folkrank and walk. [default: 0.85]")] = None,
    catalog: Annotated[str | None, _flag("FILE", "Resource ids with titles, brands and categories.")] = None,
    entities: Annotated[str | None, _flag("FILE", "An ontology: CSV, SKOS or a Wikidata result.")] = None,
    threads: Annotated[int | None, _flag("N", "[default: every core]")] = None,
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no progress or warnings.")] = False,
) -> None:
    """Learn from a click log or tagging data, and write a model."""
    options = {name: value for name, value in context.params.items() if value not in ((), [])}
    for name in ("logs", "output", "column"):
        options.pop(name, None)
    model = querykin.mine(logs, output, columns=_roles(column or []), **options)
    say(summary(model.info()))
    say(f"Wrote {output} in {sum(model.info()['seconds'].values()):.1f} s.")


def _roles(assignments: list[str]) -> dict[str, str]:
    roles = {}
    for assignment in assignments:
        role, equals, name = assignment.partition("=")
        if not equals:
            raise QuerykinError(f"--column takes ROLE=NAME, such as query=search_term, not {assignment!r}.")
        roles[role.strip()] = name
    return roles
