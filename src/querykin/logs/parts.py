"""Opens the sources of a log as parts: tables with one row for each event, whose columns have roles."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from querykin.core.settings import Settings
from querykin.logs.engine import Engine
from querykin.logs.formats import blaming, open_tables
from querykin.logs.schema import Layout, Recognizer, UnminableExportError
from querykin.logs.sources import Source, find_sources, unpack
from querykin.logs.table import EmptyFileError, NoTableError, Table


@dataclass
class Opened:
    """One source: the tables in it that are logs, and why the others are not."""

    name: str
    named: bool
    """Whether the user asked for this very file."""
    size: int
    tables: list[Table] = field(default_factory=list)
    refused: dict[str, NoTableError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, table: Table, recognizer: Recognizer, notes: Iterable[str] = ()) -> None:
        if recognizer.accepts(table.names):
            self.tables.append(table)
            self.notes += notes
        elif table.names == ["responseAggregationType"]:
            self.refused[table.name] = EmptyFileError(f"{table.name} is a Search Console reply with no rows.")
        else:
            self.refused[table.name] = recognizer.refusal(table, recognizer.layout(table.names))


Opener = Callable[[Sequence[Any], Any, Settings], Iterable[Opened]]
"""Opens the sources that the user gave. DuckDB and Spark each have one, which takes that engine."""


def open_sources(given: Sequence[Any], engine: Engine, settings: Settings) -> Iterator[Opened]:
    with blaming("The log"):
        sources = find_sources(engine, given)
    return (open_source(engine, source, Recognizer(settings)) for source in sources)


def open_source(engine: Engine, source: Source, recognizer: Recognizer) -> Opened:
    with blaming(source.name):
        opened = Opened(source.name, source.named, source.size)
        for file in unpack(engine, source):
            notes: list[str] = []
            try:
                tables = open_tables(engine, file, recognizer.wanted(), notes.append)
            except NoTableError as error:
                opened.refused[file.name] = error
                continue
            for table in tables:
                opened.add(table, recognizer, notes)
    return opened


_SKIPS_NAMED = 5


@dataclass(frozen=True)
class Part:
    table: Table
    files: list[Table]
    """What `table` is made of: itself, or the files that were joined."""
    layout: Layout
    roles: dict[str, str]


def open_parts(
    engine: Engine, sources: Iterable[Opened], settings: Settings, note: Callable[[str], None]
) -> tuple[list[Part], dict[str, int]]:
    """Returns the parts, and the size in bytes of each source that was used."""
    recognizer = Recognizer(settings)
    tables: dict[str, Table] = {}  # On Spark, files with the same columns share one.
    sizes: dict[str, int] = {}
    skipped: dict[str, NoTableError] = {}
    for source in sources:
        is_empty = all(isinstance(error, EmptyFileError) for error in source.refused.values())
        if source.named and not source.tables and not is_empty:
            raise _most_telling(source.refused, source.name)
        for message in source.notes:
            note(message)
        tables |= {table.sql: table for table in source.tables}
        skipped |= source.refused
        sizes |= {source.name: source.size} if source.tables else {}
    if not tables:
        raise _most_telling(skipped, source.name)
    if skipped:
        more = f" and {len(skipped) - _SKIPS_NAMED:,} more" * (len(skipped) > _SKIPS_NAMED)
        note(f"Skipped, as empty or not a log: {', '.join(list(skipped)[:_SKIPS_NAMED])}{more}.")
    groups: dict[object, list[Table]] = {}
    for number, table in enumerate(tables.values()):
        layout = recognizer.layout(table.names)
        groups.setdefault(layout.name if layout.joined else number, []).append(table)
    return [_part(engine, files, recognizer) for files in groups.values()], sizes


def _most_telling(refused: dict[str, NoTableError], name: str) -> NoTableError:
    """The refusal that helps most: that of a known export, and last those of empty files and prose."""

    def rank(file: str) -> tuple[bool, ...]:
        error = refused[file]
        is_prose = file.lower().endswith((".txt", ".md"))
        return isinstance(error, UnminableExportError), not isinstance(error, EmptyFileError), not is_prose

    return refused[max(refused, key=rank)] if refused else EmptyFileError(f"{name} holds no files.")


def _part(engine: Engine, files: list[Table], recognizer: Recognizer) -> Part:
    layout = recognizer.layout(files[0].names)
    table = _stacked(engine, files) if layout.joined else files[0]
    if layout.reshape:
        with blaming(table.name):
            table = layout.reshape(engine, table, recognizer.settings)
    return Part(table, files, layout, recognizer.roles(table, layout))


def _stacked(engine: Engine, files: list[Table]) -> Table:
    names = list({name.lower(): name for file in reversed(files) for name in file.names}.values())
    selects = [f"SELECT * FROM {engine.per_row(file.numbered(names))}" for file in files]
    name = " and ".join(file.name for file in files) if len(files) < 3 else f"{files[0].name} and others"
    return Table.of_numbered(
        name, engine.as_table(" UNION ALL ".join(selects)), dict.fromkeys(names, "VARCHAR")
    )
