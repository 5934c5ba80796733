"""The flags that say how to read a log, which `mine` and `replay` share."""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Argument, Context, Option

from querykin.core.errors import QuerykinError

_READING = (
    "column",
    "layout",
    "encoding",
    "actions",
    "date_format",
    "since",
    "until",
    "where",
    "exclude",
    "keep_bots",
)


def flag(value: str, description: str) -> Any:
    return Option(metavar=value, help=description, show_default=False)


Logs = Annotated[list[str], Argument(metavar="LOG...", help="Files, folders or globs; - for stdin.")]
Columns = Annotated[
    list[str] | None,
    flag(
        "ROLE=NAME",
        "Name the column of query, tag, resource, user, session, time, clicks, position, action, agent, "
        "impressions, query_impressions or resource_impressions. ROLE= ignores one. Repeatable.",
    ),
]
Layout = Annotated[str | None, flag("L", "Name a layout that the file does not show, such as orcas or liu.")]
Encoding = Annotated[str | None, flag("E", "Overrule the detected encoding.")]
Actions = Annotated[
    list[str] | None,
    flag(
        "A,B",
        "The values of the action column that count as a click, in place of click, click_through, "
        "add_to_cart and purchase.",
    ),
]
DateFormat = Annotated[str | None, flag("FORMAT", "How the log spells dates, such as %d/%m/%Y.")]
Since = Annotated[str | None, flag("DATE", "Keep rows from this date or time on.")]
Until = Annotated[str | None, flag("DATE", "Keep rows before this date or time.")]
Where = Annotated[str | None, flag("SQL", "Keep rows that meet a condition on the log's columns.")]
Exclude = Annotated[list[str] | None, flag("REGEX", "Drop queries that match.")]
KeepBots = Annotated[bool, Option("--keep-bots", help="Keep users who behave like bots.")]


def options(context: Context, names: Iterable[str] = _READING) -> dict[str, Any]:
    """These flags of a command, as keywords of the library."""
    given = {name: context.params[name] for name in names if context.params[name] not in ((), [])}
    columns = _roles(given.pop("column", None) or [])
    return given | {"columns": columns}


def _roles(assignments: list[str]) -> dict[str, str]:
    found = {}
    for assignment in assignments:
        role, equals, name = assignment.partition("=")
        if not equals:
            raise QuerykinError(f"--column takes ROLE=NAME, such as query=search_term, not {assignment!r}.")
        found[role.strip()] = name
    return found
