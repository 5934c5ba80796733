"""Times as exports spell them, and the period that --since and --until ask for."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.cells import trimmed
from querykin.logs.column_names import find_column
from querykin.logs.engine import Engine, first_line, first_rows, identifier, literal, literals
from querykin.logs.table import Table

_YEARS = ("%y", "%Y")  # In this order, as %Y would read 24 as the year 24.
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/-." for year in _YEARS]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in _YEARS]
_NAMED = [
    weekday + day.replace("%b", month).replace("%Y", year)
    for weekday in ("", "%a, ", "%A, ")
    for day in ("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y")
    for month in ("%b", "%B")
    for year in _YEARS
]
_CLOCKS = [""] + [
    gap + clock
    for gap in (" ", ", ", " @ ", ":")
    for clock in (
        "%H:%M:%S",
        "%H:%M",
        "%H:%M:%S.%f",
        "%I:%M:%S %p",
        "%I:%M %p",
        "%H:%M:%S %z",
        "%H:%M:%S GMT",
    )
]
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"]
_ISO = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:[\d:.]+ ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?"
_NUMBER = r"-?\d+(\.\d+)?"
_SAMPLE = 1000
_SHAPES = 100


def period(settings: Settings) -> tuple[datetime | None, datetime | None]:
    """The first moment to keep and the first one after them, in UTC, so that one date splits a log in two."""
    since, until = _moment("since", settings.since), _moment("until", settings.until)
    if since and until and since >= until:
        raise QuerykinError(
            f"--since {settings.since} is not before --until {settings.until}, where the log is to end."
        )
    return since, until


def _moment(flag: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise QuerykinError(
            f"--{flag} must look like 2025-01-31 or 2025-01-31T14:00, not {text!r}."
        ) from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def time_of(
    engine: Engine,
    table: Table,
    name: str,
    settings: Settings,
    note: Callable[[str], None],
    whole_column: bool = False,
) -> str:
    """Returns SQL for a column as a TIMESTAMP in UTC, which is NULL where a value cannot be read.

    It knows ISO 8601, numbers, and the spellings found in the first rows or in the `whole_column`.
    """
    if table.types[name].startswith(("TIMESTAMP", "DATE")):
        return f"{identifier(name)}::TIMESTAMP"
    text = trimmed(table.text(name))
    sample = _sample(engine, table, text)
    day = find_column(table.names, ["date", "day"])
    if day and sample and all(re.fullmatch(r"\d\d?:[\d:.]+( [AP]M)?", value) for value in sample):
        text = f"(({trimmed(table.text(day))}) || ' ' || ({text}))"
        sample = _sample(engine, table, text)
    if settings.date_format:
        return _as_told(engine, text, settings.date_format)
    sample = _one_of_each_shape(engine, table, text) if whole_column else sample
    odd = [value for value in sample if not re.fullmatch(f"{_ISO}|{_NUMBER}", value)]
    spelled = _spellings(engine, odd) if odd else []
    parts = [f"try_strptime({text}, [{literals(spelled)}])::TIMESTAMP"] if spelled else []
    if any(form.startswith(("%d", "%m")) and "%m" in form for form in spelled):
        parts = [_settle_order(engine, table, name, text, spelled, settings, note)]
    if "%d/%b/%Y" in spelled:  # as web servers write it, which is worth trying first
        parts.insert(0, f"try_strptime({text}, '%d/%b/%Y:%H:%M:%S %z')::TIMESTAMP")
    # The plain cast is fast, but ignores an offset and a PM.
    return f"""CASE
        WHEN strlen({text}) = 19 AND {text} LIKE '____-__-__%:__:__' THEN try_cast({text} AS TIMESTAMP)
        WHEN regexp_full_match({text}, '{_ISO}') THEN CASE
            WHEN regexp_matches({text}, ':.*[+-]')
            THEN try_cast(regexp_replace({text}, ' ([+-])', '\\1') AS TIMESTAMPTZ)::TIMESTAMP
            ELSE try_cast({text} AS TIMESTAMP) END
        ELSE coalesce({", ".join([_from_number(text), *parts])}) END"""


def _sample(engine: Engine, table: Table, text: str) -> list[str]:
    filled = f"SELECT value FROM (SELECT {text} AS value FROM {table.sql}) WHERE value IS NOT NULL"
    return [value[:100].replace("\0", "") for (value,) in first_rows(engine, filled, _SAMPLE)]


def _one_of_each_shape(engine: Engine, table: Table, text: str) -> list[str]:
    """A value for each of the commonest patterns of digits, letters and signs in the whole column."""
    shape = "regexp_replace(regexp_replace(value, '[0-9]', '0', 'g'), '[A-Za-z]', 'a', 'g')"
    shaped = engine.per_row(
        f"SELECT value, {shape} AS shape FROM (SELECT left({text}, 100) AS value FROM {table.sql})"
    )
    found = engine.ask(f"""SELECT min(value), max(value) FROM {shaped} WHERE value IS NOT NULL
        GROUP BY shape ORDER BY count(*) DESC, shape LIMIT {_SHAPES}""")
    return [value.replace("\0", "") for pair in found for value in pair]


def _as_told(engine: Engine, text: str, form: str) -> str:
    """A format that names only the date also takes a time of day after it."""
    forms = literals([form] if re.search("%-?[HI]", form) else [form + clock for clock in _CLOCKS])
    try:
        engine.row(f"SELECT try_strptime('', [{forms}]) IS NULL")
    except duckdb.Error as error:
        raise QuerykinError(f"--date-format {form}: {first_line(error)}. An example: %d/%m/%Y") from error
    return f"try_strptime({text}, [{forms}])::TIMESTAMP"


def _spellings(engine: Engine, values: list[str]) -> list[str]:
    """Each way to write a date that fits some value, with every way to write the time after it."""
    shapes = {re.sub(r"\d", "0", value): value for value in values}
    examples = [*list(shapes.values())[: 2 * _SHAPES], *values[:: len(values) // 10 + 1]]
    days = [*_YEAR_FIRST, *_DAY_FIRST, *_MONTH_FIRST, *_NAMED]
    fitting = engine.rows(f"""
        SELECT DISTINCT list_position([{", ".join(_fits(day) for day in days)}], true)
        FROM unnest([{literals(examples)}]) AS examples(value)""")
    found = {days[place - 1] for (place,) in fitting if place}
    # Which of day and month comes first is a matter for the whole column.
    found |= {_swapped(day) for day in found}
    # Otherwise a later year of two digits would be read as one of the first century.
    found |= {day.replace("%Y", "%y") for day in found}
    return [day + clock for clock in _CLOCKS for day in days if day in found]


def _fits(day: str) -> str:
    return f"year(try_strptime(value, [{literals([day + clock for clock in _CLOCKS])}])) > 1900"


def _swapped(day: str) -> str:
    return re.sub(r"^(%[dm])(.)(%[dm])", r"\3\2\1", day)


def _settle_order(
    engine: Engine,
    table: Table,
    name: str,
    text: str,
    forms: list[str],
    settings: Settings,
    note: Callable[[str], None],
) -> str:
    """SQL that reads the day or the month first, whichever fits more of the column's values."""
    day_first, month_first = (
        f"try_strptime({text}, [{literals([f for f in forms if not f.startswith(other)])}])::TIMESTAMP"
        for other in ("%m", tuple(day[:3] + "%m" for day in _DAY_FIRST if "." not in day))
    )
    both = f"SELECT {day_first} AS one, {month_first} AS other, {text} AS value FROM {table.sql}"
    ((by_day, by_month, doubtful),) = engine.ask(
        f"SELECT count(one), count(other), min(value) FILTER (WHERE one <> other) FROM {engine.per_row(both)}"
    )
    if by_day == by_month and doubtful:
        doubt = f"{table.name}: {doubtful!r} in the column {name} may have the day or the month first."
        advice = f"Say which with --date-format {literal('%d/%m/%Y')} or {literal('%m/%d/%Y')}."
        if settings.since or settings.until or name.lower() in (settings.where or "").lower():
            raise QuerykinError(f"{doubt} {advice}")
        note(f"{doubt} Times serve only to order each day's searches here, which either reading does.")
    return day_first if by_day >= by_month else month_first


def _from_number(text: str) -> str:
    """20250131, a spreadsheet's day number, or time since 1970 in whichever unit lands after 1973."""
    number = f"try_cast({text} AS DOUBLE)"
    units = " ".join(
        f"WHEN {number} < 1e{11 + zeros} THEN make_timestamp(({number} * 1e{6 - zeros})::BIGINT)"
        for zeros in (0, 3, 6, 9)
    )
    return f"""CASE WHEN {number} IS NULL THEN NULL
        WHEN {number} BETWEEN 20000 AND 80000
            THEN TIMESTAMP '1899-12-30' + to_milliseconds(({number} * 864e5)::BIGINT)
        WHEN {number} < 1e8 THEN try_strptime({text}, '%Y%m%d')
        WHEN {number} BETWEEN 1.97e13 AND 2.1e13 THEN try_strptime({text}, '%Y%m%d%H%M%S') {units} END"""
