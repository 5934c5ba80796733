"""Any source as tables that SQL can read. A file's first bytes say what it is, never its name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.scratch import is_full, no_room
from querykin.core.workers import Workers
from querykin.logs.access_log import is_access_log, open_access_log
from querykin.logs.column_names import distinct_names
from querykin.logs.delimited import HEAD_ROWS, find_header, open_delimited
from querykin.logs.engine import Engine, first_line, identifier, is_interrupt, is_out_of_room, path_literal
from querykin.logs.json_records import MAX_RECORD_BYTES, is_json, open_json
from querykin.logs.sources import Source
from querykin.logs.table import EmptyFileError, Table, Wanted
from querykin.logs.textfile import open_text

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GROWTH_OF_TEXT = 1.6
_ROW_BYTES = 150


def open_tables(engine: Engine, source: Source, wanted: Wanted, note: Callable[[str], None]) -> list[Table]:
    """One table, or one for each sheet of a workbook. `source` must be unpacked."""
    if not isinstance(source.content, Path):
        return [_typed(engine, source.name, _register(engine, source.content))]
    if source.starts_with(b"PAR1"):
        return [open_parquet(engine, source)]
    if source.starts_with(*_WORKBOOKS):
        return _sheets(engine, source, wanted)
    file = open_text(engine, source, wanted.encoding, note)
    if is_json(file):
        table = open_json(engine, file, wanted)
    elif wanted.is_log and is_access_log(file):
        table = open_access_log(file)
    else:
        table = open_delimited(file, wanted)
    return [replace(table, size=int(_GROWTH_OF_TEXT * file.path.stat().st_size))]


def open_parquet(engine: Engine, source: Source, condition: str = "true") -> Table:
    """Opens the rows of a Parquet file that meet a condition, which may name their `file_row_number`."""
    return _typed(engine, source.name, f"read_parquet({path_literal(source.content)})", condition)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn what the system and the engine say about a file into a message that names it."""
    try:
        yield
    except OSError as error:
        if is_full(error):
            raise no_room(error) from None
        cause = error.strerror or first_line(error)
        raise QuerykinError(f"{name} cannot be read: {cause}. Check it and try again.") from error
    except duckdb.Error as error:
        if is_out_of_room(error) or is_interrupt(error):
            raise
        cause = first_line(error)
        if "maximum_object_size" in cause:
            cause = f"one JSON record is over the limit of {MAX_RECORD_BYTES // 2**20} MiB"
        raise QuerykinError(
            f"{name} cannot be read: {cause}. If it is cut off or damaged, copy or export it again."
        ) from error


def _register(engine: Engine, frame: Any) -> str:
    if hasattr(frame, "reset_index"):
        frame = frame.to_frame() if frame.ndim == 1 else frame
        frame = frame.reset_index() if set(frame.index.names) - {None, *frame.columns} else frame
    elif hasattr(frame, "collect_schema") and hasattr(frame, "lazy"):
        frame = frame.lazy().collect().to_arrow()
    elif hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
        import pyarrow as pa

        frame = pa.table(frame)  # A stream could be read only once.
    else:
        raise QuerykinError(
            f"A {type(frame).__name__} cannot be read. Pass a path, or a pandas, polars or Arrow table."
        )
    name = engine.new_name()
    engine.connection.register(name, frame)
    return name


def _typed(engine: Engine, name: str, scan: str, condition: str = "true") -> Table:
    """A table that knows its own types."""
    relation = engine.connection.sql(f"FROM {scan}")
    leaves = leaves_of(list(zip(relation.columns, relation.types, strict=True)))
    columns = (
        f"scanned.{'.'.join(map(identifier, keys))} AS {identifier(leaf)}"
        for leaf, (keys, _) in leaves.items()
    )
    types = {leaf: kind for leaf, (_, kind) in leaves.items()}
    sql = f"(SELECT {', '.join(columns)} FROM {scan} AS scanned WHERE {condition})"
    return Table(name, sql, types, size=_ROW_BYTES * len(relation))


def leaves_of(columns: list[tuple[str, Any]]) -> dict[str, tuple[tuple[str, ...], str]]:
    """The fields of structs become columns with dotted names, each with its path and type."""
    leaves = list(_leaves((), columns))
    names = distinct_names([".".join(keys).removeprefix("_source.") for keys, _ in leaves])
    return dict(zip(names, leaves, strict=True))


def _leaves(keys: tuple[str, ...], fields: list[tuple[str, Any]]) -> Iterator[tuple[tuple[str, ...], str]]:
    for key, kind in fields:
        if kind.id == "struct":
            yield from _leaves((*keys, key), kind.children)
        else:
            yield (*keys, key), str(kind)


def _sheets(engine: Engine, source: Source, wanted: Wanted) -> list[Table]:
    import fastexcel

    def load() -> dict[str, Any]:
        book = fastexcel.read_excel(source.content.read_bytes())
        return {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string", eager=True)
            for title in book.sheet_names
        }

    try:
        sheets = Workers(engine.threads).run(load)
    except fastexcel.FastExcelError as error:
        raise QuerykinError(
            f"{source.name} cannot be read as a workbook: {first_line(error)}. Save it again as xlsx or CSV."
        ) from error
    tables = []
    for title, cells in sheets.items():
        head = zip(*(column.to_pylist() for column in cells.slice(0, HEAD_ROWS).columns), strict=True)
        rows = [[cell or "" for cell in row] for row in head]
        if any("".join(row).strip() for row in rows):
            header = find_header(rows, wanted)
            body = _register(engine, cells.slice(header.rows_above).rename_columns(header.names))
            name = f"{source.name}, sheet {title}" if len(sheets) > 1 else source.name
            tables.append(Table(name, body, dict.fromkeys(header.names, "VARCHAR"), None, header.rows_above))
    if not tables:
        raise EmptyFileError(f"{source.name} is empty. Export it again.")
    return tables
