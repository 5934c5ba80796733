"""Sources as Spark's tables. It reads Parquet itself; any other file goes to a task, and the usual reader."""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.opening import Opened, open_source
from querykin.logs.roles import Recognizer
from querykin.logs.sources import Source, name_of, table_name
from querykin.spark.engine import SparkEngine
from querykin.spark.listing import File, list_files
from querykin.spark.parsing import parse_files
from querykin.spark.session import is_frame

_PARTITION = re.compile(r"/[^/]+=[^/]*/.*")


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
    data_sets: dict[str, list[File]] = defaultdict(list)
    for file in files.values():
        if file.is_parquet:  # A folder's parts belong together, as do its partitions such as day=1.
            data_sets[_PARTITION.sub("/", file.pattern).rpartition("/")[0]].append(file)
    for folder, parts in data_sets.items():
        yield from _open_parquet(engine, folder, parts, recognizer)
    if others := [file for file in files.values() if not file.is_parquet]:
        yield from parse_files(engine, others, settings)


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
    content.createGlobalTempView(view)
    database = engine.session.conf.get("spark.sql.globalTempDatabase")
    engine.cleanups.callback(engine.session.catalog.dropGlobalTempView, view)
    opened = Opened(name, True, 0)
    opened.add(engine.table_of(name, engine.session.table(f"{database}.{view}")), recognizer)
    return opened


def _open_parquet(
    engine: SparkEngine, folder: str, parts: list[File], recognizer: Recognizer
) -> list[Opened]:
    reader = engine.session.read.option("mergeSchema", "true")
    if any(_PARTITION.search(file.pattern) for file in parts):
        reader = reader.option("basePath", folder)
    opened = [Opened(file.name, file.named, file.size) for file in parts]
    table = engine.table_of(
        name_of([file.name for file in parts]), reader.parquet(*(file.pattern for file in parts))
    )
    for source in opened:
        source.add(table, recognizer)
    return opened
