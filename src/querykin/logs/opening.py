"""Opening one source: the tables in it that are logs, and why its others are not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from querykin.core.settings import Settings
from querykin.logs.containers import blaming, open_tables
from querykin.logs.engine import Engine
from querykin.logs.roles import Recognizer
from querykin.logs.sources import Source, find_sources, unpack
from querykin.logs.table import EmptyFileError, NoTableError, Table


@dataclass
class Opened:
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
"""It takes what the user gave, and an engine of its own kind."""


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
