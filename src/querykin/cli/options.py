"""Arguments and options that several commands take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from querykin.core.errors import QuerykinError
from querykin.core.settings import ASSIGNING_FLAGS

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


_READING = (
    "column",
    "layout",
    "encoding",
    "query_parameter",
    "actions",
    "date_format",
    "since",
    "until",
    "where",
    "exclude",
    "keep_bots",
)
_ASSIGNMENTS = {
    "column": "ROLE=NAME, such as query=search_term",
    "catalog_column": "ROLE=NAME, such as id=upc",
    "field_weight": "ROLE=N, such as brand=2",
}


def flag(value: str, description: str) -> Any:
    return Option(metavar=value, help=description, show_default=False)


Logs = Annotated[list[str], Argument(metavar="LOG...", help="Files, folders or globs; - for stdin.")]
Columns = Annotated[
    list[str] | None,
    flag(
        "ROLE=NAME",
        "Name the column of query, tag, resource, user, device, session, time, clicks, position, action, "
        "agent, impressions, query_impressions or resource_impressions; in page views, of page, referrer or "
        "address. ROLE= ignores one. Repeatable.",
    ),
]
Layout = Annotated[str | None, flag("L", "Name a layout that the file does not show, such as orcas or liu.")]
Encoding = Annotated[str | None, flag("E", "Overrule the detected encoding.")]
QueryParameter = Annotated[
    list[str] | None,
    flag(
        "NAME", "In a server's log or page views, the URL parameter of the search. [default: q and the like]"
    ),
]
Actions = Annotated[
    list[str] | None,
    flag(
        "A,B",
        "The values of the action column that count as a click, in place of click, click_through, "
        "search_click, add_to_cart and purchase.",
    ),
]
DateFormat = Annotated[str | None, flag("FORMAT", "How the log spells dates, such as %d/%m/%Y.")]
Since = Annotated[str | None, flag("DATE", "Keep rows from this date or time on.")]
Until = Annotated[str | None, flag("DATE", "Keep rows before this date or time.")]
Where = Annotated[str | None, flag("SQL", "Keep rows that meet a condition on the log's columns.")]
Exclude = Annotated[list[str] | None, flag("REGEX", "Drop queries that match.")]
KeepBots = Annotated[bool, Option("--keep-bots", help="Keep users who behave like bots.")]
CatalogColumns = Annotated[
    list[str] | None,
    flag(
        "ROLE=NAME",
        "Name the catalogue's column of id, title, brand, category, text or available. ROLE= ignores one. "
        "Repeatable, and text may have several.",
    ),
]
FieldWeights = Annotated[
    list[str] | None,
    flag(
        "ROLE=N",
        "How much searches count a field, if at all. [default: title=3 brand=2 category=2 text=1]",
    ),
]
Analysis = Annotated[
    str | None,
    flag(
        "STEP,STEP",
        "What your engine does to words: standard, english, stem=LANGUAGE, accents, stop or "
        "'stop=WORD WORD'. Rules that this makes needless are left out.",
    ),
]
CheckUrl = Annotated[
    str | None,
    flag("URL", "Ask this OpenSearch or Elasticsearch index how it analyses text. Only reads."),
]
IndexName = Annotated[str | None, flag("NAME", "The index, if the URL does not end in it.")]
AnalyzerName = Annotated[str | None, flag("NAME", "Its analyser, if it has several.")]


def options(context: Context, names: Iterable[str] = _READING) -> dict[str, Any]:
    """These flags of a command, as keywords of the library."""
    given = {name: context.params[name] for name in names if context.params[name] not in ((), [])}
    assigned = {
        name: _roles(flag, given.pop(flag)) for name, flag in ASSIGNING_FLAGS.items() if given.get(flag)
    }
    return {name: value for name, value in given.items() if name not in ASSIGNING_FLAGS.values()} | assigned


def _roles(flag: str, assignments: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for assignment in assignments:
        role, equals, value = assignment.partition("=")
        if not equals:
            raise QuerykinError(f"--{flag.replace('_', '-')} takes {_ASSIGNMENTS[flag]}, not {assignment!r}.")
        role = role.strip()
        is_further = (flag, role) == ("catalog_column", "text") and role in found
        found[role] = f"{found[role]},{value}" if is_further else value
    return found


DecisionsPath = Annotated[
    Path | None,
    Option(
        "--decisions", metavar="FILE", help="[default: querykin-decisions.jsonl, here or beside the model]"
    ),
]
ONLY_SAFE_RULES = "Unless S is under 0.7, an engine gets only the safe rules, for which a synonym needs 0.9."
AcceptedOnly = Annotated[bool, Option("--accepted-only", help="Leave out every undecided rule.")]
Narrower = Annotated[bool, Option("--narrower", help="Let a broader term also find its narrower ones.")]
StopFilter = Annotated[
    bool,
    Option(
        "--stop-filter/--no-stop-filter",
        help="Whether your analyser drops words such as 'of' and 'the' before it applies synonyms.",
    ),
]
