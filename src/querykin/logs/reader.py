"""Reads a log into the view `events`, and counts every row that is left out by its reason."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.logs.access_log import MAY_MATTER
from querykin.logs.cells import is_ambiguous_number
from querykin.logs.clean import (
    IMPRESSIONS,
    MAX_QUERY_CHARACTERS,
    Rows,
    drops_bots,
    matches,
    select_rows,
)
from querykin.logs.delimited import collect_rejects, holds_rows, other_header
from querykin.logs.drops import REASONS, Drop
from querykin.logs.engine import Engine, first_line, first_rows
from querykin.logs.formats import blaming
from querykin.logs.identity import ID_COLUMNS, find_bots, with_users
from querykin.logs.page_views import SOURCE
from querykin.logs.parts import Opener, Part, open_parts, open_sources
from querykin.logs.position_bias import find_position_clicks
from querykin.logs.search_pages import advice_on_pages, keep_site_searches
from querykin.logs.sources import name_of
from querykin.logs.table import EXAMPLES, Table, are_too_many, report_malformed
from querykin.logs.textfile import line_of_record
from querykin.logs.times import period

_METHODS_OVER_VISITS = {"session", "fused", "vote", "all"}
_EXPECTED = {"time": "a date (see --date-format)", "position": "a number"}
_ACTIONS_SHOWN = 10
_QUERIES_SAMPLED = 10_000


@dataclass
class Log:
    """A log, read into the engine as the table or view `events`.

    `events` always has these columns:

    - `query`: folded text, never empty; the tag in tagging data.
    - `resource`: NULL for a search with no click.
    - `clicks`: a whole number; 1 for a raw click, 0 for a search or a shown result with no click.

    It has each of these if `roles` names it, which it does only for what the job needs:

    - `user_id`: never NULL. It is the user, else the session; rows with neither have the id ''.
    - `is_named`: whether `user_id` is a user's. It comes with `user_id`.
    - `session`, `time` (TIMESTAMP in UTC), `position`.
    - `impressions` (of the pair), `query_impressions`, `resource_impressions`.
    - `conversion`: how many clicks a cart or a purchase counts for; NULL on other rows.
    """

    roles: frozenset[str]
    """Of "user", "session", "time", "clicks", "position", "conversion" and the three kinds of impressions."""
    tagging: bool
    """Whether `query` holds tags, which are never split into words."""
    rows: int
    """Rows read, dropped ones included."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Reason to number of rows."""
    inputs: dict[str, int] = field(default_factory=dict)
    """File name to size in bytes."""
    all_named: bool = False
    """Whether every row names its user."""
    has_totals: bool = False
    """Whether some row counts several clicks."""


def read_log(
    engine: Engine,
    sources: Sequence[Any],
    settings: Settings,
    progress: Progress,
    opener: Opener = open_sources,
) -> Log:
    """Defines the view `events` in the engine, and returns an account of it.

    `sources` are paths, folders, globs, "-" for standard input, or pandas, polars or Arrow tables.
    """
    period(settings)
    _check_exclusions(engine, settings)
    parts, inputs = open_parts(engine, opener(sources, engine, settings), settings, progress.note)
    tagging = _is_tagging(parts)
    roles = _roles_to_read(parts, settings, progress.note)
    engine.expect(sum(file.size for part in parts for file in part.files))
    selections = _load(engine, parts, roles, settings, progress)
    stored, tally = "log_rows", []
    if _has_pages(parts):  # most requests are dropped, and are set aside at once
        tally = _tally_of_requests(engine, parts)
        ids = [ID_COLUMNS[role] for role in _id_roles(parts)]
        stored = keep_site_searches(engine, _stored_columns(parts, roles), ids, settings, progress.note)
    marked = _define_events(engine, stored, parts, roles, settings, progress)
    rows, dropped = _account(engine, [*tally, *_tally(engine, marked)], selections, progress)
    _refuse_query_strings(engine, parts[0])
    if rows == sum(dropped.values()) or not _any_event(engine, "clicks > 0"):
        raise _nothing_left(engine, parts, list(inputs), rows, dropped)
    _refuse_lists(engine, parts[0])
    roles = _filled(engine, roles, progress)
    all_named = "user" in roles and not _any_event(engine, "NOT is_named")
    return Log(
        roles,
        tagging,
        rows,
        dropped,
        inputs,
        all_named,
        "clicks" in roles and _any_event(engine, "clicks > 1"),
    )


def _any_event(engine: Engine, condition: str) -> bool:
    return bool(engine.ask(f"SELECT 1 FROM events WHERE {condition} LIMIT 1"))


def _check_exclusions(engine: Engine, settings: Settings) -> None:
    for pattern in settings.exclude:
        try:
            engine.row(f"SELECT {matches(pattern)} FROM (SELECT '' AS query)")
        except duckdb.Error as error:
            raise QuerykinError(
                f"--exclude {pattern!r} is not a regular expression in RE2's syntax ({first_line(error)}). "
                "Put a backslash before a sign that stands for itself."
            ) from error


def _id_roles(parts: list[Part]) -> list[str]:
    return [role for role in ID_COLUMNS if any(role in part.roles for part in parts)]


def _has_pages(parts: list[Part]) -> bool:
    return any(part.layout.has_pages for part in parts)


def _stored_columns(parts: list[Part], roles: frozenset[str]) -> list[str]:
    """The columns of `log_rows`, apart from `clicks`, `dropped`, `part` and the sources of page views."""
    ids = [ID_COLUMNS[role] for role in _id_roles(parts)]
    return ["query", "resource", *sorted(roles - {"clicks", *ID_COLUMNS}), *ids, "search_kind", "unreadable"]


def _load(
    engine: Engine, parts: list[Part], roles: frozenset[str], settings: Settings, progress: Progress
) -> list[Rows]:
    """Stores the cleaned rows of all parts, dropped ones included, in the table `log_rows`."""
    clicks = "CASE WHEN resource IS NULL THEN 0 ELSE clicks END AS clicks"
    stored = ", ".join([*_stored_columns(parts, roles), clicks, "dropped"])
    # The spellings of dates are taken from the first rows. Only if that leaves some unread is the log read
    # again, with those of the whole column.
    for all_dates in (False, True):
        notes: list[str] = []
        selections = [select_rows(engine, part, roles, settings, notes.append, all_dates) for part in parts]
        for number, rows in enumerate(selections):
            blank = "" if rows.part.layout.has_pages else "NULL::VARCHAR AS "
            sources = "".join(f", {blank}{name}" for name in SOURCE if _has_pages(parts))
            where = f"WHERE {MAY_MATTER} IS NOT NULL" * (MAY_MATTER in rows.part.table.types)
            with blaming(rows.part.table.name):
                cleaned = f"SELECT {stored}{sources}, {number} AS part FROM {rows.sql} {where}"
                engine.store_per_row("log_rows", cleaned)
            progress.advance(number + 1, len(selections))
        unread = f"time IS NULL AND unreadable > 0 AND coalesce(dropped, 0) <> {Drop.HEADER:d}"
        if (
            all_dates
            or "time" not in roles
            or not engine.ask(f"SELECT 1 FROM log_rows WHERE {unread} LIMIT 1")
        ):
            break
        engine.drop("log_rows")
    for message in notes:
        progress.note(message)
    collect_rejects(engine, [file for part in parts for file in part.files])
    return selections


def _define_events(
    engine: Engine,
    stored: str,
    parts: list[Part],
    roles: frozenset[str],
    settings: Settings,
    progress: Progress,
) -> str:
    """Defines `events` on the table `stored`.

    Returns all of its rows, each with the `reason` for dropping it, as what follows FROM.
    """
    columns = ["user_id, is_named" if role == "user" else role for role in sorted(roles - {"clicks"})]
    kept = ", ".join(["query", "resource", "clicks", *columns])
    marked = f"(SELECT *, dropped AS reason FROM {stored})"
    if "user" in roles:
        marked = with_users(engine, marked, _id_roles(parts), progress.note)
    engine.define("events", f"SELECT {kept} FROM {marked} WHERE reason IS NULL")
    joins, reasons = [], []
    by_day = "time" in roles and "tag" not in parts[0].roles
    if drops_bots(settings) and "user" in roles and (bots := find_bots(engine, by_day)):
        joins.append("LEFT JOIN bots ON user_id = bot")
        reasons.append(f"WHEN bot IS NOT NULL THEN {Drop.BOT:d}")
        progress.note(f"Users dropped as bots, by their activity: {bots:,}. --keep-bots keeps them.")
    ((search_kind,),) = engine.ask(f"SELECT min(search_kind) FROM {stored} WHERE dropped IS NULL")
    if search_kind is not None:
        # A search event stays, as a search without a click, unless its user clicked a result of that query.
        user = "user_id" if "user" in roles else "''"
        clicked = f"SELECT DISTINCT {user} AS clicker, query AS clicked_query FROM events WHERE clicks > 0"
        engine.store("clicked_searches", clicked)
        joins.append(f"LEFT JOIN clicked_searches ON {user} = clicker AND query = clicked_query")
        reasons.append(f"WHEN search_kind > {search_kind} THEN {Drop.ACTION:d}")
        reasons.append(
            f"WHEN search_kind = {search_kind} AND clicker IS NOT NULL THEN {Drop.CLICKED_SEARCH:d}"
        )
    if joins:
        reason = f"coalesce(dropped, CASE {' '.join(reasons)} END)"
        marked = f"(SELECT {kept}, part, unreadable, {reason} AS reason FROM {marked} {' '.join(joins)})"
        engine.define("events", f"SELECT {kept} FROM {marked} WHERE reason IS NULL")
    has_positions = "position" in roles and not settings.counts_as_paper
    if has_positions and (biased := find_position_clicks(engine, roles)):
        reason = f"coalesce(reason, CASE WHEN biased_query IS NOT NULL THEN {Drop.POSITION:d} END)"
        marked = f"(SELECT {kept}, part, unreadable, {reason} AS reason FROM {marked} {biased})"
        engine.define("events", f"SELECT {kept} FROM {marked} WHERE reason IS NULL")
    return marked


def _tally(engine: Engine, marked: str) -> list[tuple[Any, ...]]:
    return engine.ask(f"SELECT part, reason, unreadable, count(*) FROM {marked} GROUP BY 1, 2, 3")


def _tally_of_requests(engine: Engine, parts: list[Part]) -> list[tuple[Any, ...]]:
    """As `_tally`, for the dropped rows of `log_rows` and the lines of access logs that never reached it."""
    tally = _tally(engine, "(SELECT *, dropped AS reason FROM log_rows)")
    for number, part in enumerate(parts):
        if MAY_MATTER in part.table.types:
            counts = engine.per_row(f"SELECT count(*) AS line_count FROM {part.files[0].sql}")
            ((lines,),) = engine.ask(f"SELECT sum(line_count) FROM {counts}")
            stored = sum(count for place, *_, count in tally if place == number)
            tally.append((number, Drop.NO_SEARCH, None, lines - stored))
    return [row for row in tally if row[1] is not None]


def _account(
    engine: Engine, tally: list[tuple[Any, ...]], selections: list[Rows], progress: Progress
) -> tuple[int, dict[str, int]]:
    """The rows read, and those dropped by reason."""
    read: Counter[int] = Counter()
    dropped: Counter[int] = Counter()
    faults: list[dict[tuple[int, bool], int]] = [{} for _ in selections]
    for part, reason, unreadable, count in tally:
        if reason == Drop.OTHER_HEADER:
            raise other_header(selections[part].part.table.name)
        read[part] += count
        dropped[reason] += count
        if unreadable is not None and reason in (None, Drop.MALFORMED):
            faults[part][unreadable, reason is not None] = count
    for number, rows in enumerate(selections):
        dropped[Drop.MALFORMED] += _account_for(engine, rows, read[number], faults[number], progress.note)
    return dropped.total(), {text: dropped[reason] for reason, text in REASONS.items() if dropped[reason]}


def _refuse_query_strings(engine: Engine, part: Part) -> None:
    """In a web server's log, the field `query` or `query_string` holds a URL's parameters, such as q=sofa."""
    ((parameters, sampled),) = engine.ask(
        f"""SELECT count(*) FILTER (WHERE query LIKE '_%=%' AND query NOT LIKE '% %'), count(*)
        FROM (SELECT query FROM events LIMIT {_QUERIES_SAMPLED})"""
    )
    if 2 * parameters > sampled and "query" in part.roles and not part.layout.has_pages:
        raise QuerykinError(
            f"{part.table.name} looks like a web server's access log: the column {part.roles['query']} holds "
            "the parameters of URLs, such as q=sofa, and not searches. Its referrer tells which search led "
            "to a page: log that, or name it with --column referrer=NAME."
        )


def _refuse_lists(engine: Engine, part: Part) -> None:
    """Each list would pass for one id. Whether its items were clicked or only shown, nothing says."""
    if not _any_event(engine, "resource NOT LIKE '[%]'"):
        raise QuerykinError(
            f"{part.table.name}: the column {part.roles['resource']} holds lists of results. "
            "Export one row for each clicked result, or name another column with --column resource=NAME."
        )


def _filled(engine: Engine, roles: frozenset[str], progress: Progress) -> frozenset[str]:
    """Returns the roles whose columns are not empty."""
    tests = {role: f"{role} IS NOT NULL" for role in roles} | {"user": "user_id <> ''"}
    filled = frozenset(role for role in roles if _any_event(engine, tests[role]))
    if "user" in roles - filled:
        progress.note("The column of users is empty, so clicks stand in for them.")
    elif "user" in roles and (nameless := engine.ask("SELECT count(*) FROM events WHERE user_id = ''")[0][0]):
        progress.note(f"Rows that name no user or session, and so count by their clicks: {nameless:,}.")
    return filled


def _nothing_left(
    engine: Engine, parts: list[Part], files: list[str], rows: int, dropped: dict[str, int]
) -> QuerykinError:
    causes = [f"{reason} ({count:,})" for reason, count in sorted(dropped.items(), key=lambda pair: -pair[1])]
    table, roles = parts[0].table, parts[0].roles
    advice = "Loosen that filter, or check the columns (see --column)."
    has_pages = parts[0].layout.has_pages
    if unclicked := rows - sum(dropped.values()):
        column = "" if has_pages else f" in the column {roles['resource']}"
        causes.append(f"no click on a result{column} ({unclicked:,})")
    if has_pages:
        advice = advice_on_pages(bool(unclicked))
    elif REASONS[Drop.ACTION] in dropped and "action" in roles:
        actions = engine.per_row(f"SELECT {table.any_of(roles['action'])} AS action FROM {table.sql}")
        seen = engine.ask(
            f"SELECT action FROM {actions} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_ACTIONS_SHOWN}"
        )
        names = ", ".join(action[:40] for (action,) in seen if action)
        advice = f"The column {roles['action']} holds {names}: name the clicks among them with --actions."
    what = f"Its {rows:,} rows went to: {'; '.join(causes)}. {advice}"
    return QuerykinError(
        f"Nothing is left to mine in {name_of(files)}. {what if rows else 'It has no rows.'}"
    )


def _is_tagging(parts: list[Part]) -> bool:
    if difference := _difference(parts, "tag"):
        raise QuerykinError(f"{difference[0]} holds tags and {difference[1]} searches. Mine them apart.")
    return "tag" in parts[0].roles


def _roles_to_read(parts: list[Part], settings: Settings, note: Callable[[str], None]) -> frozenset[str]:
    if difference := _difference(parts, "user", "session"):
        raise QuerykinError(
            f"{difference[0]} has a column of users or sessions and {difference[1]} has none, so their "
            "clicks would count differently. Mine them apart, or ignore users with --column user= "
            "--column session=."
        )
    demanded = {"time": "--since or --until"} if settings.since or settings.until else {}
    demanded |= {"position": "--max-position"} if settings.max_position else {}
    demanded |= {"action": "--actions"} if settings.actions else {}
    for role, flag in demanded.items():
        for table in (part.table for part in parts if role not in part.roles):
            raise QuerykinError(
                f"{flag} needs the {role} of each row, and {table.name} has no column known as that. "
                f"Name it with --column {role}=NAME. The columns are: {', '.join(table.names)}."
            )
    over_visits = not settings.counts_as_paper or not _METHODS_OVER_VISITS.isdisjoint(settings.methods)
    wanted = {"time", "session"} if over_visits and "tag" not in parts[0].roles else set()
    if not settings.counts_as_paper and parts[0].roles.keys() & {"clicks", "impressions"}:
        wanted.add("position")
    roles = set()
    for role in sorted(wanted | set(IMPRESSIONS) | demanded.keys() - {"action"}):
        if difference := _difference(parts, role):
            note(f"The {role} is not used: {difference[0]} has that column, but {difference[1]} has not.")
        elif role in parts[0].roles:
            roles.add(role)
    if parts[0].roles.keys() & {"user", "session"}:
        roles.add("user")
    if any("clicks" in part.roles for part in parts):
        roles.add("clicks")
    if not settings.counts_as_paper and any("action" in part.roles for part in parts):
        roles.add("conversion")
    return frozenset(roles)


def _difference(parts: list[Part], *roles: str) -> tuple[str, str] | None:
    """A part that has one of these roles and a part that has none, if there are both."""
    names = {not part.roles.keys().isdisjoint(roles): part.table.name for part in reversed(parts)}
    return (names[True], names[False]) if len(names) > 1 else None


def _account_for(
    engine: Engine, rows: Rows, read: int, faults: dict[tuple[int, bool], int], note: Callable[[str], None]
) -> int:
    """Reports a part's malformed rows, and returns the number of those that never reached the table.

    `faults` counts rows by their column `unreadable` and by whether they were dropped for it.
    """
    part = rows.part
    examples = [
        f"{file.name}, {example}" for file in part.files for example in file.malformed.examples[:EXAMPLES]
    ]
    unparsed = sum(file.malformed.count for file in part.files)
    unparsed += _swallowed(engine, rows) if (0, True) in faults else 0
    count = unparsed + sum(number for (_, is_dropped), number in faults.items() if is_dropped)
    is_fatal = are_too_many(count, read + unparsed)
    for (place, is_dropped), number in sorted(faults.items()):
        role = rows.checked[place]
        if role in ("clicks", *IMPRESSIONS):
            _refuse_ambiguous(engine, rows, role)
        state = f"dropped = {Drop.MALFORMED:d}" if is_dropped else "dropped IS NULL"
        found = _examples(engine, rows, role, f"unreadable = {place} AND {state}", is_fatal and is_dropped)
        if is_dropped:
            examples += found
        else:
            note(f"{found[0]}. Rows with such a value are kept without it: {number:,}.")
    report_malformed(count, read + unparsed, examples, note)
    return unparsed


def _swallowed(engine: Engine, rows: Rows) -> int:
    """The number of rows that a stray quote took into the query of another row."""
    found = engine.per_row(f"""SELECT len(split(raw_query, chr(10))) - 1 AS swallowed FROM {rows.sql}
        WHERE dropped = {Drop.MALFORMED:d} AND {_holds_rows(rows)}""")
    return engine.ask(f"SELECT sum(swallowed) FROM {found}")[0][0] or 0


def _holds_rows(rows: Rows) -> str:
    roles = rows.part.roles
    return holds_rows(rows.part.table, roles.get("query") or roles["tag"], "raw_query")


def _refuse_ambiguous(engine: Engine, rows: Rows, role: str) -> None:
    """Refuses even one count such as 1.234, since such counts would be the largest of the log."""
    for example in _examples(engine, rows, role, is_ambiguous_number(f"raw_{role}"), True, "a plain count"):
        raise QuerykinError(
            f"{example}: its dot may mark thousands or a fraction. "
            "Export whole numbers without thousands separators."
        )


def _examples(
    engine: Engine, rows: Rows, role: str, condition: str, quoting: bool, expected: str = ""
) -> list[str]:
    """Describes the first rows that meet `condition`, with their values if `quoting`.

    Only an error may quote: a model keeps the notes, and a stray cell may be a user's id.
    """
    table = rows.part.table
    found = f"""SELECT number, left(raw_{role}, 40), {_holds_rows(rows)}
        FROM (SELECT row_number() OVER () AS number, * FROM {rows.sql}) WHERE {condition}"""
    examples = []
    for number, text, spans_rows in first_rows(engine, found, EXAMPLES):
        cause = f"the query is over the limit of {MAX_QUERY_CHARACTERS:,} characters"
        if role != "query":
            wanted = expected or _EXPECTED.get(role, "a whole number of zero or more")
            value = repr(text) if quoting else "the value"
            cause = f"{value} in the column {rows.part.roles[role]} is not {wanted}"
        elif text is None:
            cause = "not a request in the combined format"
        elif spans_rows:
            cause = "a stray quote takes the rows below it into the query"
        is_in_order = engine.is_local and not rows.part.layout.joined
        place = f", {_place(table, number, text or '')}" if is_in_order else ""
        examples.append(f"{table.name}{place}: {cause}")
    return examples


def _place(table: Table, number: int, text: str) -> str:
    if table.text_file is None:
        return f"row {table.rows_above + number}"
    line = line_of_record(table.text_file, table.rows_above, number, text.partition("\n")[0])
    return f"line {line or line_of_record(table.text_file, table.rows_above, number)}"
