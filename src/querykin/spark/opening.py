"""Sources as Spark's tables. It reads Parquet itself; any other file goes to a task, and the usual reader."""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.core.workers import Workers, spans
from querykin.logs.opening import Opened, open_source
from querykin.logs.roles import Recognizer
from querykin.logs.sources import Source, name_of, table_name
from querykin.spark.engine import SparkEngine, detached
from querykin.spark.listing import File, list_files
from querykin.spark.parsing import parse_files
from querykin.spark.session import is_frame

_PARTITION = re.compile(r"/([^/=]+)=[^/]*(?=/)")
_FOOTERS_AT_ONCE = 16


def open_on_spark(given: Sequence[Any], engine: SparkEngine, settings: Settings) -> Iterator[Opened]:
    recognizer = Recognizer(settings)
    files: dict[str, File] = {}
    for number, item in enumerate(given, 1):
        if isinstance(item, str | os.PathLike):
            files |= {file.place: file for file in list_files(engine, item) if file.place not in files}
        else:
            yield _open_table(engine, table_name(number, len(given)), item, recognizer)
    if not given:
        raise QuerykinError("There is nothing to read. Name at least one file, folder or table.")
    others = [file for file in files.values() if not file.is_parquet]
    for (schema, folder, _), parts in _data_sets(engine, [f for f in files.values() if f.is_parquet]).items():
        if schema:
            yield from _open_parquet(engine, folder, parts, recognizer)
        else:
            others += parts
    if others:
        yield from parse_files(engine, others, settings)


def _data_sets(engine: SparkEngine, files: list[File]) -> dict[tuple[str, str, str], list[File]]:
    """Parquet files by their schema, the folder above their partitions such as day=1, and those keys."""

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


def _open_table(engine: SparkEngine, name: str, content: Any, recognizer: Recognizer) -> Opened:
    if not is_frame(content):
        opened = open_source(engine, Source(name, content), recognizer)
        frames = [
            engine.session.createDataFrame(engine.arrow(f"FROM {table.sql}")) for table in opened.tables
        ]
        opened.tables = [engine.table_of(name, frame) for frame in frames]
        return opened
    # Only a global view passes from the caller's session to ours.
    view = f"querykin_{secrets.token_hex(8)}"
    detached(content).createGlobalTempView(view)
    database = engine.session.conf.get("spark.sql.globalTempDatabase")
    engine.cleanups.callback(engine.session.catalog.dropGlobalTempView, view)
    opened = Opened(name, True, 0)
    opened.add(engine.table_of(name, engine.session.table(f"{database}.{view}")), recognizer)
    return opened


def _open_parquet(
    engine: SparkEngine, folder: str, parts: list[File], recognizer: Recognizer
) -> list[Opened]:
    reader = engine.session.read.options(**{"basePath": folder} if folder else {})
    opened = [Opened(file.name, file.named, file.size) for file in parts]
    table = engine.table_of(
        name_of([file.name for file in parts]), reader.parquet(*(file.pattern for file in parts))
    )
    for source in opened:
        source.add(table, recognizer)
    return opened
