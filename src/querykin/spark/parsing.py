"""Parses files that cannot be read in pieces, such as text. Each goes to the usual reader in one task."""

import hashlib
import pickle
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.clean import has_actions
from querykin.logs.delimited import collect_rejects
from querykin.logs.engine import Engine
from querykin.logs.formats import blaming
from querykin.logs.parts import Opened, Part, open_source
from querykin.logs.schema import Recognizer
from querykin.logs.sources import Source, name_of
from querykin.logs.table import Malformed, Table
from querykin.logs.times import time_of
from querykin.spark.engine import SparkEngine
from querykin.spark.files import File
from querykin.spark.partitions import Batches, batches_for_spark, task_engine
from querykin.spark.tasks import relayed

MAX_REMOTE_BYTES = 2**31 - 1
"""Spark hands a file over as one Java array."""
_SCHEMA = "shape string, cells array<string>, report binary"


def parse_files(engine: SparkEngine, files: list[File], settings: Settings) -> list[Opened]:
    """Parses each file in a task, and returns an account of each. Tables of one shape become one table."""
    by_place = {file.place: file for file in files}
    parsed = _handed_out(engine.session, files).mapInArrow(
        relayed(partial(_parse, by_place, settings)), _SCHEMA
    )
    engine.keep(parsed)
    reports = dict(pickle.loads(row.report) for row in parsed.where("report IS NOT NULL").collect())
    sources: list[tuple[Opened, list[str]]] = [reports[place] for place in by_place]
    alike: dict[str, list[Table]] = {}
    for source, shapes in sources:
        for table, shape in zip(source.tables, shapes, strict=True):
            alike.setdefault(shape, []).append(table)
    joined = {shape: _joined(engine, parsed.where(parsed["shape"] == shape), alike[shape]) for shape in alike}
    return [replace(source, tables=[joined[shape] for shape in shapes]) for source, shapes in sources]


def _handed_out(session: SparkSession, files: list[File]) -> DataFrame:
    """Returns a row for each file: its place, and its content if a task cannot open it."""
    frames = []
    if shared := [(file.place, None) for file in files if not file.is_remote]:
        one_a_task = session.sparkContext.parallelize(shared, len(shared))
        frames.append(session.createDataFrame(one_a_task, "path string, content binary"))
    if remote := [file for file in files if file.is_remote]:
        for file in (file for file in remote if file.size > MAX_REMOTE_BYTES):
            raise QuerykinError(
                f"{file.name} is over the limit of 2 GiB for a remote file that is not Parquet. "
                "Write it in parts or as Parquet, or pass the library a DataFrame."
            )
        contents = session.read.format("binaryFile").load([file.pattern for file in remote])
        frames.append(contents.select("path", "content"))
    return reduce(lambda one, other: one.union(other), frames)


def _shape(engine: Engine, table: Table, recognizer: Recognizer) -> str:
    """Returns a text that is the same for tables which would be read alike one by one."""
    traits: list[object] = [table.names, table.quoted_separator]
    if not (layout := recognizer.layout(table.names)).reshape:
        part = Part(table, [table], layout, recognizer.roles(table, layout))
        if "time" in part.roles:
            traits.append(
                time_of(
                    engine, table, part.roles["time"], recognizer.settings, lambda _: traits.append("doubt")
                )
            )
        traits.append("action" in part.roles and has_actions(engine, part))
    return hashlib.sha256(repr(traits).encode()).hexdigest()[:16]


def _joined(engine: SparkEngine, parsed: DataFrame, tables: list[Table]) -> Table:
    """Returns one table for the parsed rows of all these tables, which have one shape."""
    first = tables[0]
    rows = parsed.select(*(parsed["cells"][n].alias(name) for n, name in enumerate(first.names)))
    examples = [
        example if len(tables) == 1 else f"in {table.name}, {example}"
        for table in tables
        for example in table.malformed.examples
    ]
    return replace(
        engine.table_of(name_of([table.name for table in tables]), rows),
        malformed=Malformed(sum(table.malformed.count for table in tables), examples),
        quoted_separator=first.quoted_separator,
    )


def _parse(files: dict[str, File], settings: Settings, batches: Batches) -> Batches:
    """Runs in a task. Yields the cells of each file's rows, and then one row with a report on the file."""
    recognizer = Recognizer(settings)
    for place, content in (row for batch in batches for row in zip(*batch.columns, strict=True)):
        file = files[place.as_py()]
        with task_engine() as engine, blaming(file.name):
            path = Path(file.place)
            if content.is_valid:
                path = engine.scratch / engine.new_name()
                path.write_bytes(content.as_buffer())
            opened = open_source(engine, Source(file.name, path, file.named), recognizer)
            shapes = [_shape(engine, table, recognizer) for table in opened.tables]
            for table, shape in zip(opened.tables, shapes, strict=True):
                cells = ", ".join(map(table.text, table.names))
                columns = f"'{shape}' AS shape, [{cells}] AS cells, NULL::BLOB AS report"
                yield from batches_for_spark(engine, f"SELECT {columns} FROM {table.sql}")
            collect_rejects(engine, opened.tables)
        nothing = [pa.nulls(1, pa.string()), pa.nulls(1, pa.list_(pa.string()))]
        yield pa.record_batch(
            [*nothing, [pickle.dumps((file.place, (opened, shapes)))]], ["shape", "cells", "report"]
        )
