"""--where: the user's SQL condition on the log's own columns, which a text file gives no types."""

from itertools import islice, product

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.cells import NO_ID, trimmed, whole_number
from querykin.logs.engine import Engine, first_line, identifier, literal, literals
from querykin.logs.table import Table
from querykin.logs.times import time_of

_MAX_TRIES = 81
_DATE = r"^(\d{4}([-/.]\d\d?){2}|(\d\d?[-/]){2}\d\d(\d\d)?|(\d\d?\.){2}\d{4})($|[T ,])"
_NAMED_DATE = r"(?i)^(\w+, )?(\d\d?[ /-])?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[ /-]\d"


def flag_rows(engine: Engine, table: Table, settings: Settings, kept: dict[str, str]) -> str:
    """SQL for the expressions `kept`, under their names, and `selected`: whether the condition holds.

    A column is a number if all its values are, else a time if most are dates, and otherwise text, unless the
    condition needs another type.
    """
    condition = settings.where or ""
    _refuse_more_than_a_condition(engine, table, condition)
    aliases = [f"{sql} AS _kept_{name}" for name, sql in kept.items()]
    columns = ", ".join(f"_kept_{name} AS {name}" for name in kept)
    mentioned = [name for name in table.names if name.lower() in _words(condition)]
    failure: duckdb.Error | None = None
    for readings in islice(
        product(*(_readings(engine, table, name, settings) for name in mentioned)), _MAX_TRIES
    ):
        typed = [f"{sql} AS {identifier(name)}" for name, sql in zip(mentioned, readings, strict=True)]
        try:
            test = f"coalesce(({duckdb.SQLExpression(condition)})::BOOLEAN, false)"
            sql = f"""(SELECT {columns}, {test} AS selected
                FROM (SELECT {", ".join(aliases + typed)} FROM {table.sql}))"""
            engine.ask(f"SELECT bool_or(selected) FROM {engine.per_row(f'SELECT selected FROM {sql}')}")
        except duckdb.Error as error:
            failure = failure or error
        else:
            return sql
    raise _refusal(table, condition, first_line(failure or Exception()))


def _refuse_more_than_a_condition(engine: Engine, table: Table, condition: str) -> None:
    """What the engine would accept, but is no test of the row's own columns."""
    tree, alias = engine.row(
        "SELECT tree, tree ->> '$.statements[0].node.select_list[0].alias' "
        "FROM (SELECT json_serialize_sql(?) AS tree)",
        f"SELECT {condition}",
    )
    if '"class":"SUBQUERY"' in tree:
        raise _refusal(table, condition, "it may not hold a subquery")
    if alias:
        raise _refusal(table, condition, f"AND or OR is missing before {alias}")
    # Without such a column, `user` is the engine's own account, and the same in every row.
    if "user" in _words(condition) - set(map(str.lower, table.names)):
        raise _refusal(table, condition, "there is no column user")


def _refusal(table: Table, condition: str, cause: str) -> QuerykinError:
    return QuerykinError(
        f"--where {condition!r} does not work on {table.name}: {cause}. "
        f"Write an SQL condition, with 'text' in single quotes, on its columns: {', '.join(table.names)}."
    )


def _words(condition: str) -> set[str]:
    encoded = condition.encode()
    starts = [start for start, _ in duckdb.tokenize(condition)]
    tokens = (encoded[start:end].decode() for start, end in zip(starts, [*starts[1:], None], strict=False))
    return {token.strip().strip('"').lower() for token in tokens}


def _readings(engine: Engine, table: Table, name: str, settings: Settings) -> list[str]:
    """SQL for a column in each type that it may have, the likeliest first."""
    if table.types[name] != "VARCHAR":
        return [identifier(name), table.text(name)]
    text = trimmed(identifier(name))
    # Ids with leading zeros, or too long for a float, are text that only looks like numbers.
    number = f"coalesce(try_cast({text} AS DOUBLE), {whole_number(text)})"
    cells = engine.per_row(f"""
        SELECT {number} IS NOT NULL AND regexp_matches({text}, '^[-.]?\\d')
            AND NOT regexp_matches({text}, '^(0\\d|\\d{{16}})') AS is_number,
            regexp_matches({text}, {literal(f"{_DATE}|{_NAMED_DATE}")}) AS is_date
        FROM {table.sql} WHERE NOT list_contains([{literals(NO_ID)}], {text})""")
    ((numeric, dated),) = engine.ask(
        f"SELECT bool_and(is_number), 2 * count_if(is_date) > count(*) FROM {cells}"
    )
    if dated and not numeric:
        return [time_of(engine, table, name, settings, lambda _: None, whole_column=True), text]
    moment = f"try_cast({text} AS TIMESTAMPTZ)"
    return [number, text, moment] if numeric else [text, number, moment]
