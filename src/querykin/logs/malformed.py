"""What is said about rows that cannot be read, and how many of them are too many."""

from collections.abc import Callable

from querykin.core.errors import QuerykinError
from querykin.logs.cell_sql import is_ambiguous_number
from querykin.logs.delimited import EXAMPLES, holds_rows
from querykin.logs.engine import Engine, first_rows
from querykin.logs.rows import IMPRESSIONS, MAX_QUERY_CHARACTERS, Drop, Rows
from querykin.logs.table import Table
from querykin.logs.textfile import line_of_record

MAX_SHARE = 0.01
_EXPECTED = {"time": "a date (see --date-format)", "position": "a number"}


def account_for(
    engine: Engine, rows: Rows, read: int, faults: dict[tuple[int, bool], int], note: Callable[[str], None]
) -> int:
    """Report a part's bad rows, and return the number of those that never reached the table.

    `faults` counts rows by their `unreadable` and by whether it cost them their place.
    """
    part = rows.part
    examples = [
        f"{file.name}, {example}" for file in part.files for example in file.malformed.examples[:EXAMPLES]
    ]
    unparsed = sum(file.malformed.count for file in part.files)
    unparsed += _swallowed(engine, rows) if (0, True) in faults else 0
    count = unparsed + sum(number for (_, is_dropped), number in faults.items() if is_dropped)
    is_fatal = count > (read + unparsed) * MAX_SHARE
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
    if count:
        summary = f"{count:,} of {read + unparsed:,} rows {'is' if count == 1 else 'are'} malformed"
        listed = "; ".join(examples[:EXAMPLES])
        if is_fatal:
            raise QuerykinError(
                f"{summary}, which is over the limit of {MAX_SHARE:.0%}. {listed}. "
                "Correct or remove such rows, or export the log again."
            )
        note(f"{summary} and left out. {listed}.")
    return unparsed


def _swallowed(engine: Engine, rows: Rows) -> int:
    """The rows that went into the query of another."""
    found = engine.per_row(f"""SELECT len(split(raw_query, chr(10))) - 1 AS swallowed FROM {rows.sql}
        WHERE dropped = {Drop.MALFORMED:d} AND {_holds_rows(rows)}""")
    return engine.ask(f"SELECT sum(swallowed) FROM {found}")[0][0] or 0


def _holds_rows(rows: Rows) -> str:
    roles = rows.part.roles
    return holds_rows(rows.part.table, roles.get("query") or roles["tag"], "raw_query")


def _refuse_ambiguous(engine: Engine, rows: Rows, role: str) -> None:
    """However few they are: these would be the largest counts of the log."""
    for example in _examples(engine, rows, role, is_ambiguous_number(f"raw_{role}"), True, "a plain count"):
        raise QuerykinError(
            f"{example}: its dot may mark thousands or a fraction. "
            "Export whole numbers without thousands separators."
        )


def _examples(
    engine: Engine, rows: Rows, role: str, condition: str, quoting: bool, expected: str = ""
) -> list[str]:
    """Only an error may be `quoting`: a model keeps the notes, and a stray cell may be a user's id."""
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
        elif spans_rows:
            cause = "a stray quote takes the rows below it into the query"
        is_in_order = engine.is_local and not rows.part.layout.joined
        place = f", {_place(table, number, text)}" if is_in_order else ""
        examples.append(f"{table.name}{place}: {cause}")
    return examples


def _place(table: Table, number: int, text: str) -> str:
    if table.text_file is None:
        return f"row {table.rows_above + number}"
    line = line_of_record(table.text_file, table.rows_above, number, text.partition("\n")[0])
    return f"line {line or line_of_record(table.text_file, table.rows_above, number)}"
