"""Opens Parquet files, of which many tasks read a piece each. Files with one schema become one table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from querykin.core.arrays import offsets_of
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.logs.engine import Engine, path_literal
from querykin.logs.formats import blaming, open_parquet
from querykin.logs.parts import Opened
from querykin.logs.schema import Recognizer
from querykin.logs.sources import Source, name_of
from querykin.logs.table import Table
from querykin.spark.engine import PARTITION_ROWS, SparkEngine
from querykin.spark.files import File

_PARTITION = re.compile(r"/([^/=]+)=[^/]*(?=/)")
_FOOTERS_AT_ONCE = 16


def open_parquet_files(
    engine: SparkEngine, files: list[File], recognizer: Recognizer
) -> tuple[list[Opened], list[File]]:
    """Returns an account of each file that was opened, and the remote files that Spark cannot read."""
    opened = list(_open_shared(engine, [file for file in files if not file.is_remote], recognizer))
    unread: list[File] = []
    for (schema, folder, _), parts in _data_sets(engine, [file for file in files if file.is_remote]).items():
        if schema:
            opened += _open_remote(engine, folder, parts, recognizer)
        else:
            unread += parts
    return opened, unread


def _data_sets(engine: SparkEngine, files: list[File]) -> dict[tuple[str, str, str], list[File]]:
    """Groups files by their schema, the folder above their partitions such as day=1, and those keys."""

    def schema_of(file: File) -> str:
        try:
            return str(engine.session.read.parquet(file.pattern).schema.json())
        except (PySparkException, Py4JError):  # It is damaged, or has a type that Spark lacks.
            return ""

    found = defaultdict(list)
    schemas = Workers(_FOOTERS_AT_ONCE).map(lambda n, _: schema_of(files[n]), spans(len(files), 1))
    for file, schema in zip(files, schemas, strict=True):
        first = _PARTITION.search(file.pattern)
        folder = file.pattern[: first.start()] if first else ""
        found[schema, folder, "/".join(_PARTITION.findall(file.pattern))].append(file)
    return found


def _open_remote(engine: SparkEngine, folder: str, parts: list[File], recognizer: Recognizer) -> list[Opened]:
    reader = engine.session.read.options(**{"basePath": folder} if folder else {})
    frame = reader.parquet(*(file.pattern for file in parts))
    return _sharing(engine.table_of(name_of([file.name for file in parts]), frame), parts, recognizer)


def _open_shared(engine: SparkEngine, files: list[File], recognizer: Recognizer) -> Iterator[Opened]:
    """Opens files that tasks can reach, and so read with DuckDB, several times as fast as through the JVM."""
    alike: dict[str, list[tuple[File, Table, list[tuple[str, int]]]]] = defaultdict(list)
    for file in files:
        with blaming(file.name):
            source = Source(file.name, Path(file.place))
            table = open_parquet(engine, source)
            alike[repr(table.types)].append((file, table, _scans(engine, source, table)))
    for group in alike.values():
        parts, tables, of_files = zip(*group, strict=True)
        scans, rows = zip(*chain.from_iterable(of_files), strict=True)
        tasks = [list(scans[start:stop]) for start, stop in spans_by_cost(np.array(rows), PARTITION_ROWS)]
        like = replace(tables[0], name=name_of([file.name for file in parts]))
        yield from _sharing(engine.table_of_scans(like, tasks), parts, recognizer)


def _scans(engine: Engine, source: Source, table: Table) -> list[tuple[str, int]]:
    """Cuts a Parquet file between its row groups. Returns what follows FROM for each piece, and its rows."""
    groups = engine.rows(f"""SELECT any_value(row_group_num_rows)
        FROM parquet_metadata({path_literal(source.content)}) GROUP BY row_group_id ORDER BY row_group_id""")
    rows = np.array(groups, np.int64).ravel()
    pieces, starts = spans_by_cost(rows, PARTITION_ROWS), offsets_of(rows).tolist()
    # A column of the file's own would hide the row numbers.
    if len(pieces) < 2 or any(name.lower().startswith("file_row_number") for name in table.names):
        return [(table.sql, starts[-1])]
    bounds = [(starts[first], starts[last]) for first, last in pieces]
    return [
        (open_parquet(engine, source, f"file_row_number BETWEEN {start} AND {stop - 1}").sql, stop - start)
        for start, stop in bounds
    ]


def _sharing(table: Table, files: Sequence[File], recognizer: Recognizer) -> list[Opened]:
    """Returns an account of each file, all of which are read as this one table."""
    opened = [Opened(file.name, file.named, file.size) for file in files]
    for source in opened:
        source.add(table, recognizer)
    return opened
