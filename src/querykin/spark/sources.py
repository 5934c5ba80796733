"""Opens the files, DataFrames and tables that the user gave as tables of a Spark session."""

import os
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from querykin.core.settings import Settings
from querykin.logs.parts import Opened, open_source
from querykin.logs.schema import Recognizer
from querykin.logs.sources import Source, require_sources, table_name
from querykin.spark.engine import SparkEngine, detached
from querykin.spark.files import File, list_files
from querykin.spark.parquet import open_parquet_files
from querykin.spark.parsing import parse_files
from querykin.spark.session import is_frame


def open_on_spark(given: Sequence[Any], engine: SparkEngine, settings: Settings) -> Iterator[Opened]:
    """Yields an account of each source. This is Spark's `Opener`."""
    require_sources(given)
    recognizer = Recognizer(settings)
    files: dict[str, File] = {}
    for number, item in enumerate(given, 1):
        if isinstance(item, str | os.PathLike):
            files |= {file.place: file for file in list_files(engine, item) if file.place not in files}
        else:
            yield _open_table(engine, table_name(number, len(given)), item, recognizer)
    opened, unread = open_parquet_files(engine, [f for f in files.values() if f.is_parquet], recognizer)
    yield from opened
    if others := [file for file in files.values() if not file.is_parquet] + unread:
        yield from parse_files(engine, others, settings)


def _open_table(engine: SparkEngine, name: str, content: Any, recognizer: Recognizer) -> Opened:
    """Opens a DataFrame of the caller's session, or a pandas, polars or Arrow table."""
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
