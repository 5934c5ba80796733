"""Cleans and types a log's rows in SQL, and marks each with the first reason for dropping it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from querykin.core.settings import Settings
from querykin.logs import cells, page_views
from querykin.logs.access_log import MAY_MATTER
from querykin.logs.column_names import USUAL_NAMES, name_key
from querykin.logs.delimited import holds_rows
from querykin.logs.drops import Drop, first_true
from querykin.logs.engine import Engine, first_rows, identifier, literal, literals
from querykin.logs.identity import ID_COLUMNS
from querykin.logs.parts import Part
from querykin.logs.reshaping import ORPHAN, click_actions
from querykin.logs.times import period, time_of
from querykin.logs.where import flag_rows

MAX_QUERY_CHARACTERS = 1000
IMPRESSIONS = ("impressions", "query_impressions", "resource_impressions")
SEARCH_ACTIONS = ("search", "view_search_results", "query", "request", "response")
"""The events that record a search. A log may have several for each, so only the first that it has counts."""
_CONVERSIONS = {"purchase|checkout|^(buy|order)": 4, "cart|basket": 2}
"""How many clicks an action of each name counts for in boosts. Each step towards a sale doubles it."""
_COUNTS = ("clicks", *IMPRESSIONS)
_INTEGERS = ("BIGINT", "INTEGER", "SMALLINT", "TINYINT")
# Cubot makes phones, so `bot` must end a product's name.
_ROBOT_AGENT = (
    r"(?i)bot([/;)-]|$)|crawl|spider|scrap[ey]|slurp|headless|lighthouse|googleother|\+https?://"
    r"|^(curl|wget|python|go-http|java/|libwww)"
)


@dataclass(frozen=True)
class Rows:
    """The cleaned rows of one part of a log."""

    part: Part
    sql: str
    """Has each role's value under its name and its text as `raw_ROLE`, and `dropped` and `unreadable`."""
    checked: list[str]
    """`unreadable` is the place in this list of the first role whose text makes no sense."""


def select_rows(
    engine: Engine,
    part: Part,
    roles: frozenset[str],
    settings: Settings,
    note: Callable[[str], None],
    all_dates: bool = False,
) -> Rows:
    """Returns the SQL that cleans a part. `roles` are those that the whole log has and the job needs.

    With `all_dates`, the spellings of dates are taken from the whole column and not from its first rows.
    """
    table = part.table
    columns = {"query" if role == "tag" else role: name for role, name in part.roles.items()}
    needed = (
        roles | {"query", "resource", "action", *ID_COLUMNS} | ({"agent"} if drops_bots(settings) else set())
    )
    columns = {role: name for role, name in columns.items() if role in needed}
    if part.layout.has_pages:
        columns.pop("action", None)  # `find_searches` has judged it
    raw = {f"raw_{role}": cells.trimmed(table.text(name)) for role, name in columns.items()}
    raw["raw_query"] = table.text(columns["query"])  # folding trims it
    typed = [role for role in _COUNTS if role in columns and table.types[columns[role]] in _INTEGERS]
    for role in typed:  # only one that is no count need be spelt out
        number = identifier(columns[role])
        is_count = f"{number} BETWEEN 0 AND {cells.MAX_COUNT}"
        raw[f"typed_{role}"] = f"CASE WHEN {is_count} THEN {number}::BIGINT END"
        raw[f"raw_{role}"] = f"CASE WHEN NOT {is_count} THEN {number}::VARCHAR END"
    if "time" in roles:
        raw["moment"] = time_of(engine, table, columns["time"], settings, note, all_dates)
    if ORPHAN in table.types:
        raw["orphan"] = identifier(ORPHAN)
    if part.layout.has_pages:
        raw = _of_page_views(raw) | ({MAY_MATTER: MAY_MATTER} if MAY_MATTER in table.types else {})
    source = f"(SELECT {', '.join(f'{sql} AS {name}' for name, sql in raw.items())} FROM {table.sql})"
    if settings.where:
        source = flag_rows(engine, table, settings, raw)
    values = _values(columns, roles, settings) | {role: f"typed_{role}" for role in typed}
    values["search_kind"] = "CAST(NULL AS TINYINT)"
    if part.layout.has_pages or ("action" in columns and not part.layout.joined):
        values["search_kind"] = (
            "kind" if part.layout.has_pages else _search_kind(values["resource"], settings)
        )
        values["resource"] = f"CASE WHEN {values['search_kind']} IS NULL THEN {values['resource']} END"
    # A value that nothing filters by is ignored when it cannot be read, and its row is kept.
    vital = {"clicks": True, "time": any(period(settings)), "position": bool(settings.max_position)}
    vital |= dict.fromkeys(IMPRESSIONS[1:], bool(settings.min_impressions))
    optional = [
        role for role in ("time", "position", *IMPRESSIONS) if role in columns and not vital.get(role)
    ]
    checked = ["query", *(role for role in columns if vital.get(role)), *optional]
    too_long = f"strlen(raw_query) > {MAX_QUERY_CHARACTERS} AND length(raw_query) > {MAX_QUERY_CHARACTERS}"
    faults = [f"({too_long}) OR {holds_rows(table, columns['query'], 'raw_query')}"]
    faults[0] += f" OR skipped = {Drop.MALFORMED:d}" * part.layout.has_pages
    faults += [cells.is_unread(role, f"raw_{role}", blank=False) for role in checked[1:]]
    drops = _drops(engine, part, columns, settings)
    drops[Drop.MALFORMED] = f"unreadable < {len(checked) - len(optional)}"
    drops |= {Drop.EXCLUDE: " OR ".join(map(matches, settings.exclude))} if settings.exclude else {}
    dropped = f"coalesce(skipped, {first_true(drops)})" if part.layout.has_pages else first_true(drops)
    sql = f"""(
        SELECT *, {dropped} AS dropped FROM (
            SELECT *, {first_true(dict(enumerate(faults)))} AS unreadable FROM (
                SELECT *, {", ".join(f"{sql} AS {role}" for role, sql in values.items())} FROM {source})))"""
    return Rows(part, sql, checked)


def _of_page_views(raw: dict[str, str]) -> dict[str, str]:
    """Adds what `find_searches` found. Most rows are skipped, and their cells are never looked at."""
    return {
        **{name: f"CASE WHEN {page_views.SKIPPED} IS NULL THEN {sql} END" for name, sql in raw.items()},
        **{name: name for name in page_views.SOURCE},
        "skipped": f"{page_views.SKIPPED}::TINYINT",
        "kind": f"{page_views.SEARCH_KIND}::TINYINT",
    }


def matches(pattern: str) -> str:
    """SQL for whether a pattern of --exclude is found in `query`."""
    return f"regexp_matches(query, {literal('(?i)' + pattern)})"


def drops_bots(settings: Settings) -> bool:
    return not settings.counts_as_paper and not settings.keep_bots


def _values(columns: dict[str, str], roles: frozenset[str], settings: Settings) -> dict[str, str]:
    counts = {role: cells.whole_number(f"raw_{role}") for role in _COUNTS if role in columns}
    values = {
        "query": cells.folded("raw_query"),
        "resource": cells.clean_resource("raw_resource", settings.hosts),
        "clicks": "CAST(1 AS BIGINT)",
        **counts,
    }
    for role, column in ID_COLUMNS.items():
        values[column] = cells.clean_user(f"raw_{role}") if role in columns else "NULL::VARCHAR"
    if "time" in roles:
        values["time"] = "moment"
    if "position" in roles:
        values["position"] = cells.decimal_number("raw_position")
    if "conversion" in roles:
        action = "lower(raw_action)" if "action" in columns else "''"
        cases = (f"WHEN regexp_matches({action}, '{name}') THEN {n}" for name, n in _CONVERSIONS.items())
        values["conversion"] = f"CAST(CASE {' '.join(cases)} END AS TINYINT)"
    return values


def _search_kind(resource: str, settings: Settings) -> str:
    """SQL for the place of a row's action among `SEARCH_ACTIONS`; NULL if the row is no search event."""
    is_click = f"lower(raw_action) IN ({literals(click_actions(settings))}) AND {resource} IS NOT NULL"
    kind = f"list_position([{literals(SEARCH_ACTIONS)}], lower(raw_action))"
    return f"CAST(CASE WHEN NOT ({is_click}) THEN {kind} END AS TINYINT)"


def _header_rows(part: Part, columns: dict[str, str]) -> dict[int, str]:
    """The conditions for a second header, as `cat` leaves it, with the columns in another or the same order.

    Its cells for the query and the resource hold column names, however spelt, and no cell holds a number.
    """
    if part.layout.has_pages or any(
        part.table.types[columns[role]] != "VARCHAR" for role in ("query", "resource")
    ):
        return {}
    own = [name_key(name) for name in part.table.names]
    usual = {role: [name_key(name) for name in names] for role, names in USUAL_NAMES.items()}
    known = f"[{literals([*own, *(key for keys in usual.values() for key in keys)])}]"
    key = {role: rf"regexp_replace(lower(raw_{role}), '[^\pL\pN]', '', 'g')" for role in columns}
    is_known = {role: f"list_contains({known}, {key[role]})" for role in columns}
    tests = [is_known["query"], is_known["resource"], f"{key['query']} <> {key['resource']}"]
    tests += [
        f"({is_known[role]} OR NOT regexp_matches(raw_{role}, '[0-9]'))"
        for role in columns
        if role not in _COUNTS
    ]
    moved = " OR ".join(
        f"({is_known[role]} AND NOT list_contains([{literals([name_key(name), *usual[role]])}], {key[role]}))"
        for role, name in columns.items()
    )
    # Most results have a digit or a slash, which spares their rows the other tests.
    is_data = (
        "false"
        if re.search("[0-9/]", "".join(part.table.names))
        else "contains(raw_resource, '/') OR regexp_matches(raw_resource, '[0-9]')"
    )
    is_header = f"""CASE WHEN raw_resource IS NULL OR {is_data} THEN false
        WHEN {is_known["query"]} THEN ({" AND ".join(tests)}) IS NOT FALSE ELSE false END"""
    return {Drop.OTHER_HEADER: f"CASE WHEN {is_header} THEN {moved} ELSE false END", Drop.HEADER: is_header}


def _drops(engine: Engine, part: Part, columns: dict[str, str], settings: Settings) -> dict[int, str]:
    """Each reason with its condition, in the order in which they are tried."""
    since, until = period(settings)
    withheld = f" OR query = {literal(part.layout.blank_query)}" * bool(part.layout.blank_query)
    has_action = "action" in columns
    drops = {
        **_header_rows(part, columns),
        Drop.WHERE: settings.where and "NOT selected",
        Drop.ACTION: has_action and f"search_kind IS NULL AND {_is_other_action(engine, part, settings)}",
        Drop.ORPHAN: ORPHAN in part.table.types and "orphan",
        Drop.NO_QUERY: f"query IS NULL OR query = ''{withheld}",
        Drop.NO_RESULT: has_action and "raw_action IS NOT NULL AND search_kind IS NULL AND resource IS NULL",
        Drop.NO_COUNT: "clicks" in columns
        and f"resource IS NOT NULL AND {cells.is_unread('clicks', 'raw_clicks', blank=True)}",
        Drop.NO_TIME: (since or until) and cells.is_unread("time", "raw_time", blank=True),
        Drop.SINCE: since and f"time < TIMESTAMP '{since}'",
        Drop.UNTIL: until and f"time >= TIMESTAMP '{until}'",
        Drop.AGENT: "agent" in columns and f"regexp_matches(raw_agent, '{_ROBOT_AGENT}')",
    }
    return {reason: condition for reason, condition in drops.items() if condition}


def _is_other_action(engine: Engine, part: Part, settings: Settings) -> str:
    """A result with no action is no click either, unless the whole column is empty."""
    other = f"lower(raw_action) NOT IN ({literals(click_actions(settings))})"
    if part.layout.joined or settings.actions or has_actions(engine, part):
        return f"coalesce({other}, resource IS NOT NULL)"
    return other


def has_actions(engine: Engine, part: Part) -> bool:
    """Whether the column of actions holds any."""
    action = part.table.text(part.roles["action"])
    return bool(first_rows(engine, f"SELECT 1 FROM {part.table.sql} WHERE {action} <> ''"))
