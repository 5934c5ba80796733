"""Side tables, such as a catalogue or judgments, read with the same tolerance as logs."""

import os
from collections.abc import Callable

import pyarrow as pa

from querykin.core.errors import QuerykinError
from querykin.logs.cells import clean_resource, trimmed
from querykin.logs.column_names import find_column
from querykin.logs.delimited import collect_rejects
from querykin.logs.engine import identifier, open_engine
from querykin.logs.formats import blaming, open_tables
from querykin.logs.sources import Source, find_sources, unpack
from querykin.logs.table import Table, Wanted, report_malformed

__all__ = ["clean_resources", "find_column", "read_table"]


def read_table(
    source: object,
    encoding: str | None = None,
    header: bool = True,
    accepts: Callable[[list[str]], bool] | None = None,
    note: Callable[[str], None] | None = None,
    convert: Callable[[Source], Source] = lambda file: file,
) -> pa.Table:
    """An Arrow table of trimmed text, with null for an empty cell and without blank rows.

    `accepts` says whether some column names are the ones sought, and so finds them under any title, on any
    sheet or in any list of a JSON document. `note` hears of a legacy encoding and of the few malformed rows
    that are left out. Without it a malformed row is an error, as nobody would hear of its loss. `convert` may
    turn an unpacked file of some other format into a table.
    """
    wanted = Wanted(accepts, header, encoding=encoding)
    name = str(source) if isinstance(source, str | os.PathLike) else "The table"
    with open_engine() as engine, blaming(name):
        tables = []
        for packed in find_sources(engine, [source]):
            for file in unpack(engine, packed):
                sheets = open_tables(engine, convert(file), wanted, note or (lambda _: None))
                tables.append(next((t for t in sheets if accepts and accepts(t.names)), sheets[0]))
        cells = engine.arrow(" UNION ALL BY NAME ".join(map(_as_text, tables)))
        collect_rejects(engine, tables)
    malformed = sum(table.malformed.count for table in tables)
    examples = [f"{table.name}, {example}" for table in tables for example in table.malformed.examples]
    if note:
        report_malformed(malformed, len(cells) + malformed, examples, note)
    elif malformed:
        raise QuerykinError(f"{examples[0]}. Correct or remove that row.")
    return cells


def _as_text(table: Table) -> str:
    filled = f"coalesce({', '.join(map(identifier, table.names))}) IS NOT NULL"
    return f"SELECT * FROM (SELECT {table.all_as_text(trimmed)} FROM {table.sql}) WHERE {filled}"


def clean_resources(resources: pa.Array | pa.ChunkedArray, hosts: bool = False) -> pa.Array:
    """An Arrow array of resource ids, cleaned exactly as a log's are."""
    with open_engine() as engine:
        engine.connection.register("given", pa.table({"id": resources}))
        cleaned = (
            f"SELECT {clean_resource('id', hosts)} FROM (SELECT {trimmed('id::VARCHAR')} AS id FROM given)"
        )
        return engine.arrow(cleaned).column(0).combine_chunks()
