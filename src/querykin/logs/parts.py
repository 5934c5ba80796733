"""From sources to the parts of a log: tables with one row for each event, and their roles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from querykin.core.settings import Settings
from querykin.logs.containers import blaming, open_tables
from querykin.logs.engine import Engine
from querykin.logs.layouts import Layout
from querykin.logs.roles import DeadEndError, Recognizer
from querykin.logs.sources import Source, unpack
from querykin.logs.table import EmptyFileError, NoTableError, Table

CLICK_ACTIONS = ("click", "click_through", "add_to_cart", "purchase")
_SKIPS_NAMED = 5


@dataclass(frozen=True)
class Part:
    table: Table
    files: list[Table]
    """What `table` is made of: itself, or the files that were joined."""
    layout: Layout
    roles: dict[str, str]


def click_actions(settings: Settings) -> tuple[str, ...]:
    return tuple(action.lower() for action in settings.actions) or CLICK_ACTIONS


def open_parts(
    engine: Engine, sources: Sequence[Source], settings: Settings, note: Callable[[str], None]
) -> tuple[list[Part], dict[str, int]]:
    """Also the size of each source that was used."""
    recognizer = Recognizer(settings)
    tables: list[Table] = []
    sizes: dict[str, int] = {}
    skipped: dict[str, NoTableError] = {}
    for source in sources:
        with blaming(source.name):
            found, refused = _logs_in(engine, source, recognizer, note)
        if source.named and not found and not all(isinstance(e, EmptyFileError) for e in refused.values()):
            raise _most_telling(refused, source.name)
        tables += found
        skipped |= refused
        sizes |= {source.name: source.size} if found else {}
    if not tables:
        raise _most_telling(skipped, sources[0].name)
    if skipped:
        more = f" and {len(skipped) - _SKIPS_NAMED:,} more" * (len(skipped) > _SKIPS_NAMED)
        note(f"Skipped, as empty or not a log: {', '.join(list(skipped)[:_SKIPS_NAMED])}{more}.")
    groups: dict[object, list[Table]] = {}
    for number, table in enumerate(tables):
        layout = recognizer.layout(table.names)
        groups.setdefault(layout.name if layout.joined else number, []).append(table)
    return [_part(engine, files, recognizer) for files in groups.values()], sizes


def _logs_in(
    engine: Engine, source: Source, recognizer: Recognizer, note: Callable[[str], None]
) -> tuple[list[Table], dict[str, NoTableError]]:
    found, refused = [], {}
    for file in unpack(engine, source):
        notes: list[str] = []
        try:
            tables = open_tables(engine, file, recognizer.wanted(), notes.append)
        except NoTableError as error:
            refused[file.name] = error
            continue
        for table in tables:
            if recognizer.accepts(table.names):
                found.append(table)
                for message in notes:
                    note(message)
            elif table.names == ["responseAggregationType"]:
                refused[table.name] = EmptyFileError(f"{table.name} is a Search Console reply with no rows.")
            else:
                refused[table.name] = recognizer.refusal(table, recognizer.layout(table.names))
    return found, refused


def _most_telling(refused: dict[str, NoTableError], name: str) -> NoTableError:
    """Of a folder's files, a text's refusal says least."""

    def rank(file: str) -> tuple[bool, ...]:
        error = refused[file]
        is_prose = file.lower().endswith((".txt", ".md"))
        return isinstance(error, DeadEndError), not isinstance(error, EmptyFileError), not is_prose

    return refused[max(refused, key=rank)] if refused else EmptyFileError(f"{name} holds no files.")


def _part(engine: Engine, files: list[Table], recognizer: Recognizer) -> Part:
    layout = recognizer.layout(files[0].names)
    table = _stacked(files) if layout.joined else files[0]
    if layout.reshape:
        with blaming(table.name):
            table = layout.reshape(engine, table, click_actions(recognizer.settings))
    return Part(table, files, layout, recognizer.roles(table, layout))


def _stacked(files: list[Table]) -> Table:
    selects = [f"SELECT {file.all_as_text()} FROM {file.sql}" for file in files]
    names = {name.lower(): name for file in reversed(files) for name in file.names}
    name = " and ".join(file.name for file in files) if len(files) < 3 else f"{files[0].name} and others"
    return Table(name, f"({' UNION ALL BY NAME '.join(selects)})", dict.fromkeys(names.values(), "VARCHAR"))
