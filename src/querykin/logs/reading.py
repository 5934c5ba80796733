"""From sources to the view `events`, with every row that is left out counted by its reason."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.logs.bots import find_bots
from querykin.logs.containers import blaming
from querykin.logs.delimited import collect_rejects
from querykin.logs.engine import Engine
from querykin.logs.log import Log
from querykin.logs.malformed import account_for
from querykin.logs.needs import is_tagging, roles_to_read
from querykin.logs.opening import Opener, open_sources
from querykin.logs.parts import Part, open_parts
from querykin.logs.rows import REASONS, Drop, Rows, drops_bots, matches, select_rows
from querykin.logs.sources import name_of
from querykin.logs.sql import first_line
from querykin.logs.times import period

_ACTIONS_SHOWN = 10


def read_log(
    engine: Engine,
    sources: Sequence[Any],
    settings: Settings,
    progress: Progress,
    opener: Opener = open_sources,
) -> Log:
    """`sources` are paths, folders, globs, "-" for standard input, or pandas, polars or Arrow tables."""
    period(settings)
    _check_exclusions(engine, settings)
    parts, inputs = open_parts(engine, opener(sources, engine, settings), settings, progress.note)
    tagging = is_tagging(parts)
    roles = roles_to_read(parts, settings, progress.note)
    columns = ["user_id" if role == "user" else role for role in sorted(roles - {"clicks"})]
    selections = [select_rows(engine, part, roles, settings, progress.note) for part in parts]
    engine.expect(sum(file.size for part in parts for file in part.files))
    _load(engine, selections, columns, progress)
    kept = ", ".join(["query", "resource", "clicks", *columns])
    marked = "(SELECT *, dropped AS reason FROM log_rows)"
    engine.define("events", f"SELECT {kept} FROM {marked} WHERE reason IS NULL")
    if (
        drops_bots(settings)
        and "user" in roles
        and (bots := find_bots(engine, "time" in roles and not tagging))
    ):
        marked = f"""(SELECT *, coalesce(dropped, CASE WHEN bot IS NOT NULL THEN {Drop.BOT:d} END) AS reason
            FROM log_rows LEFT JOIN bots ON user_id = bot)"""
        engine.define("events", f"SELECT {kept} FROM {marked} WHERE reason IS NULL")
        progress.note(f"Users dropped as bots, by their activity: {bots:,}. --keep-bots keeps them.")
    rows, dropped = _account(engine, marked, selections, progress)
    if rows == sum(dropped.values()) or not engine.ask("SELECT 1 FROM events WHERE clicks > 0 LIMIT 1"):
        raise _nothing_left(engine, parts, list(inputs), rows, dropped)
    _refuse_lists(engine, parts[0])
    return Log(_filled(engine, roles, progress), tagging, rows, dropped, inputs)


def _check_exclusions(engine: Engine, settings: Settings) -> None:
    for pattern in settings.exclude:
        try:
            engine.row(f"SELECT {matches(pattern)} FROM (SELECT '' AS query)")
        except duckdb.Error as error:
            raise QuerykinError(
                f"--exclude {pattern!r} is not a regular expression in RE2's syntax ({first_line(error)}). "
                "Put a backslash before a sign that stands for itself."
            ) from error


def _load(engine: Engine, selections: list[Rows], columns: list[str], progress: Progress) -> None:
    clicks = "CASE WHEN resource IS NULL THEN 0 ELSE clicks END AS clicks"
    stored = ", ".join(["query", "resource", clicks, *columns, "dropped", "unreadable"])
    for number, rows in enumerate(selections):
        with blaming(rows.part.table.name):
            cleaned = engine.per_row(f"SELECT {stored}, {number} AS part FROM {rows.sql}")
            engine.store("log_rows", f"SELECT * FROM {cleaned}")
        progress.advance(number + 1, len(selections))
    collect_rejects(engine, [file for rows in selections for file in rows.part.files])


def _account(
    engine: Engine, marked: str, selections: list[Rows], progress: Progress
) -> tuple[int, dict[str, int]]:
    """The rows read, and those dropped by reason."""
    read: Counter[int] = Counter()
    dropped: Counter[int] = Counter()
    faults: list[dict[tuple[int, bool], int]] = [{} for _ in selections]
    tally = engine.ask(f"SELECT part, reason, unreadable, count(*) FROM {marked} GROUP BY 1, 2, 3")
    for part, reason, unreadable, count in tally:
        if reason == Drop.OTHER_HEADER:
            raise QuerykinError(
                f"{selections[part].part.table.name} has a second header with the columns in another order, "
                "as if files had been joined. Name those files one by one."
            )
        read[part] += count
        dropped[reason] += count
        if unreadable is not None and reason in (None, Drop.MALFORMED):
            faults[part][unreadable, reason is not None] = count
    for number, rows in enumerate(selections):
        dropped[Drop.MALFORMED] += account_for(engine, rows, read[number], faults[number], progress.note)
    return dropped.total(), {text: dropped[reason] for reason, text in REASONS.items() if dropped[reason]}


def _refuse_lists(engine: Engine, part: Part) -> None:
    """Each list would pass for one id. Whether its items were clicked or only shown, nothing says."""
    if not engine.ask("SELECT 1 FROM events WHERE resource NOT LIKE '[%]' LIMIT 1"):
        raise QuerykinError(
            f"{part.table.name}: the column {part.roles['resource']} holds lists of results. "
            "Export one row for each clicked result, or name another column with --column resource=NAME."
        )


def _filled(engine: Engine, roles: frozenset[str], progress: Progress) -> frozenset[str]:
    """An empty column plays no role. Were it the user's, the whole log would count as one person."""
    tests = {role: f"{role} IS NOT NULL" for role in roles} | {"user": "user_id <> ''"}
    filled = frozenset(
        role for role in roles if engine.ask(f"SELECT 1 FROM events WHERE {tests[role]} LIMIT 1")
    )
    if "user" in roles - filled:
        progress.note("The column of users is empty, so clicks stand in for them.")
    elif "user" in roles and (nameless := engine.ask("SELECT count(*) FROM events WHERE user_id = ''")[0][0]):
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
