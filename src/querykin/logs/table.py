"""The table that a file of any format is opened as, and what is known of its malformed rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.logs.column_names import find_column
from querykin.logs.engine import identifier

EXAMPLES = 3
_MAX_SHARE = 0.01
_FEW_ROWS = 3
"""A small file may lose this many, if they are at most a tenth of it."""


class NoTableError(QuerykinError):
    """A sound file that holds no table of the kind wanted. In a folder it is skipped, with a note."""


class EmptyFileError(NoTableError):
    """A file with nothing in it, which is skipped wherever there are others."""


@dataclass(frozen=True)
class Wanted:
    """What the reader of a file is told about the table that is sought in it."""

    accepts: Callable[[list[str]], bool] | None = None
    """Whether these column names will do, which tells a header from a title."""
    header: bool = True
    names: tuple[str, ...] = ()
    """The columns of a file that turns out to have no header."""
    ragged: Callable[[list[str]], bool] = lambda _names: True
    """Whether, under this header, rows may leave off their last fields."""
    encoding: str | None = None
    is_log: bool = False
    """Whether a log is sought, which may be a server's or list the results of each search."""


@dataclass
class Malformed:
    """The rows of one file that could not be read."""

    count: int = 0
    examples: list[str] = field(default_factory=list)


def report_malformed(count: int, rows: int, examples: list[str], note: Callable[[str], None]) -> None:
    """Notes that `count` of `rows` rows were left out, or raises if that is too many."""
    summary = f"{count:,} of {rows:,} rows {'is' if count == 1 else 'are'} malformed"
    listed = "; ".join(examples[:EXAMPLES])
    if are_too_many(count, rows):
        raise QuerykinError(
            f"{summary}, which is over the limit of {_MAX_SHARE:.0%}. {listed}. "
            "Correct or remove such rows, or export the file again."
        )
    if count:
        note(f"{summary} and left out. {listed}.")


def are_too_many(malformed: int, rows: int) -> bool:
    """Whether so many malformed rows suggest that the whole file is misread."""
    return malformed > max(rows * _MAX_SHARE, min(_FEW_ROWS, rows // 10))


@dataclass(frozen=True)
class Table:
    """A file, sheet or data frame as SQL can read it."""

    name: str
    """What messages call it."""
    sql: str
    """What follows FROM."""
    types: dict[str, str]
    """Column name to DuckDB type."""
    text_file: Path | None = None
    rows_above: int = 0
    """The lines, or the rows of a sheet, above the first record."""
    malformed: Malformed = field(default_factory=Malformed)
    quoted_separator: str = ""
    """The separator of a text whose fields may be quoted, and so may span lines."""
    size: int = 0
    """Roughly the bytes that its rows would take in the engine."""

    @property
    def names(self) -> list[str]:
        return list(self.types)

    def text(self, name: str) -> str:
        """A column as text. pandas turns a column of ids with a gap into floats, and 7.0 means 7."""
        column = identifier(name)
        if self.types[name].startswith(("DOUBLE", "FLOAT", "DECIMAL")):
            return (
                f"CASE WHEN {column} = try_cast({column} AS BIGINT) THEN {column}::BIGINT::VARCHAR "
                f"WHEN NOT isnan({column}) THEN {column}::VARCHAR END"
            )
        if self.types[name] == "BLOB":  # Hive and Impala write text so; a binary id stays escaped.
            return f"coalesce(try(decode({column})), {column}::VARCHAR)"
        return column if self.types[name] == "VARCHAR" else f"{column}::VARCHAR"

    def as_json(self, name: str) -> str:
        """A column of JSON text, or of lists and structs, as JSON."""
        return f"{'try_cast' if self.types[name] == 'VARCHAR' else 'cast'}({identifier(name)} AS JSON)"

    def all_as_text(self, clean: Callable[[str], str] = str) -> str:
        return ", ".join(f"{clean(self.text(name))} AS {identifier(name)}" for name in self.types)

    def numbered(self, names: list[str], *more: str) -> str:
        """These columns as text, called c0, c1 and so on, since common SQL holds none of the user's names."""
        own = {name.lower(): self.text(name) for name in self.types}
        cells = [f"{own.get(name.lower(), 'NULL::VARCHAR')} AS c{n}" for n, name in enumerate(names)]
        return f"SELECT {', '.join([*cells, *more])} FROM {self.sql}"

    @classmethod
    def of_numbered(cls, name: str, source: str, types: dict[str, str]) -> "Table":
        columns = ", ".join(f"c{n} AS {identifier(column)}" for n, column in enumerate(types))
        return cls(name, f"(SELECT {columns} FROM {source})", types)

    def any_of(self, *candidates: str) -> str:
        """As text, the first of these columns that is there and is filled."""
        found = dict.fromkeys(find_column(self.names, [candidate]) for candidate in candidates)
        filled = [f"nullif({self.text(name)}, '')" for name in found if name]
        return f"coalesce({', '.join([*filled, 'NULL::VARCHAR'])})"

    def with_columns(self, added: dict[str, str]) -> "Table":
        """Add text columns, in place of any of the same names."""
        kept = {name: kind for name, kind in self.types.items() if name.lower() not in added}
        columns = [
            *map(identifier, kept),
            *(f"({sql})::VARCHAR AS {identifier(n)}" for n, sql in added.items()),
        ]
        sql = f"(SELECT {', '.join(columns)} FROM {self.sql})"
        return replace(self, sql=sql, types=kept | dict.fromkeys(added, "VARCHAR"))
