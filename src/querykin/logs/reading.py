"""From sources to the view `events`, with every row that is left out counted by its reason."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.logs.bots import find_bots
from querykin.logs.cleaning import fold_rest
from querykin.logs.containers import blaming
from querykin.logs.delimited import collect_rejects
from querykin.logs.engine import Engine
from querykin.logs.log import Log
from querykin.logs.malformed import account_for
from querykin.logs.needs import is_tagging, roles_to_read
from querykin.logs.parts import Part, open_parts
from querykin.logs.rows import REASONS, Drop, Rows, drops_bots, select_rows
from querykin.logs.sources import find_sources
from querykin.logs.sql import first_line, literal
from querykin.logs.times import period

_ACTIONS_SHOWN = 10


def read_log(engine: Engine, sources: Sequence[Any], settings: Settings, progress: Progress) -> Log:
    """`sources` are paths, folders, globs, "-" for standard input, or pandas, polars or Arrow tables."""
    period(settings)
    excluded = _exclusion(engine, settings)
    with blaming("The log"):
        found = find_sources(engine, sources)
    parts, inputs = open_parts(engine, found, settings, progress.note)
    tagging = is_tagging(parts)
    roles = roles_to_read(parts, settings, progress.note)
    columns = ["user_id" if role == "user" else role for role in sorted(roles - {"clicks"})]
    selections = [select_rows(engine, part, roles, settings, progress.note) for part in parts]
    _load(engine, selections, columns, progress)
    if fold_rest(engine, "log_rows"):
        _drop(engine, Drop.NO_QUERY, "query = ''")
    if excluded:
        _drop(engine, Drop.EXCLUDE, excluded)
    kept = ", ".join(["query", "resource", "clicks", *columns])
    engine.run(f"CREATE VIEW events AS SELECT {kept} FROM log_rows WHERE dropped IS NULL")
    if drops_bots(settings) and "user" in roles:
        _drop_bots(engine, "time" in roles and not tagging, progress)
    rows, dropped = _account(engine, selections, progress)
    if rows == sum(dropped.values()) or not engine.rows("SELECT 1 FROM events WHERE clicks > 0 LIMIT 1"):
        raise _nothing_left(engine, parts, list(inputs), rows, dropped)
    _refuse_lists(engine, parts[0])
    return Log(_filled(engine, roles, progress), tagging, rows, dropped, inputs)


def _exclusion(engine: Engine, settings: Settings) -> str:
    tests = []
    for pattern in settings.exclude:
        tests.append(f"regexp_matches(query, {literal('(?i)' + pattern)})")
        try:
            engine.row(f"SELECT {tests[-1]} FROM (SELECT '' AS query)")
        except duckdb.Error as error:
            raise QuerykinError(
                f"--exclude {pattern!r} is not a regular expression in RE2's syntax ({first_line(error)}). "
                "Put a backslash before a sign that stands for itself."
            ) from error
    return " OR ".join(tests)


def _load(engine: Engine, selections: list[Rows], columns: list[str], progress: Progress) -> None:
    clicks = "CASE WHEN resource IS NULL THEN 0 ELSE clicks END AS clicks"
    stored = ", ".join(["query", "resource", clicks, *columns, "dropped", "unreadable"])
    for number, rows in enumerate(selections):
        target = "INSERT INTO log_rows" if number else "CREATE TABLE log_rows AS"
        with blaming(rows.part.table.name):
            engine.run(f"{target} SELECT {stored}, {number} AS part FROM {rows.sql}")
        progress.advance(number + 1, len(selections))
    collect_rejects(engine, [file for rows in selections for file in rows.part.files])


def _drop(engine: Engine, reason: Drop, condition: str) -> None:
    engine.run(f"UPDATE log_rows SET dropped = {reason:d} WHERE dropped IS NULL AND ({condition})")


def _drop_bots(engine: Engine, by_day: bool, progress: Progress) -> None:
    if count := find_bots(engine, "events", by_day):
        _drop(engine, Drop.BOT, "user_id IN (SELECT user_id FROM bots)")
        progress.note(f"Users dropped as bots, by their activity: {count:,}. --keep-bots keeps them.")


def _account(engine: Engine, selections: list[Rows], progress: Progress) -> tuple[int, dict[str, int]]:
    """The rows read, and those dropped by reason."""
    read: Counter[int] = Counter()
    dropped: Counter[int] = Counter()
    faults: list[dict[tuple[int, bool], int]] = [{} for _ in selections]
    tally = engine.rows("SELECT part, dropped, unreadable, count(*) FROM log_rows GROUP BY 1, 2, 3")
    for part, reason, unreadable, count in tally:
        read[part] += count
        dropped[reason] += count
        if unreadable is not None and reason in (None, Drop.MALFORMED):
            faults[part][unreadable, reason is not None] = count
    for number, rows in enumerate(selections):
        dropped[Drop.MALFORMED] += account_for(engine, rows, read[number], faults[number], progress.note)
    return dropped.total(), {text: dropped[reason] for reason, text in REASONS.items() if dropped[reason]}


def _refuse_lists(engine: Engine, part: Part) -> None:
    """Each list would pass for one id. Whether its items were clicked or only shown, nothing says."""
    if not engine.rows("SELECT 1 FROM events WHERE resource NOT LIKE '[%]' LIMIT 1"):
        raise QuerykinError(
            f"{part.table.name}: the column {part.roles['resource']} holds lists of results. "
            "Export one row for each clicked result, or name another column with --column resource=NAME."
        )


def _filled(engine: Engine, roles: frozenset[str], progress: Progress) -> frozenset[str]:
    """An empty column plays no role. Were it the user's, the whole log would count as one person."""
    tests = {role: f"{role} IS NOT NULL" for role in roles} | {"user": "user_id <> ''"}
    filled = frozenset(
        role for role in roles if engine.rows(f"SELECT 1 FROM events WHERE {tests[role]} LIMIT 1")
    )
    if "user" in roles - filled:
        progress.note("The column of users is empty, so clicks stand in for them.")
    elif "user" in roles and (nameless := engine.row("SELECT count(*) FROM events WHERE user_id = ''")[0]):
        progress.note(f"Rows that name no user or session count as one user between them: {nameless:,}.")
    return filled


def _nothing_left(
    engine: Engine, parts: list[Part], files: list[str], rows: int, dropped: dict[str, int]
) -> QuerykinError:
    causes = [f"{reason} ({count:,})" for reason, count in sorted(dropped.items(), key=lambda pair: -pair[1])]
    table, roles = parts[0].table, parts[0].roles
    advice = "Loosen that filter, or check the columns (see --column)."
    if unclicked := rows - sum(dropped.values()):
        causes.append(f"no click on a result in the column {roles['resource']} ({unclicked:,})")
    if REASONS[Drop.ACTION] in dropped and "action" in roles:
        seen = engine.rows(f"""SELECT {table.any_of(roles["action"])} AS action FROM {table.sql}
            GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_ACTIONS_SHOWN}""")
        names = ", ".join(action[:40] for (action,) in seen if action)
        advice = f"The column {roles['action']} holds {names}: name the clicks among them with --actions."
    what = f"Its {rows:,} rows went to: {'; '.join(causes)}. {advice}"
    name = files[0] + f" and {len(files) - 1:,} more" * (len(files) > 1)
    return QuerykinError(f"Nothing is left to mine in {name}. {what if rows else 'It has no rows.'}")
