"""Opens a log's sources as Spark tables. Spark reads Parquet; tasks give other files to the usual reader."""

import hashlib
import os
import pickle
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.core.settings import Settings
from querykin.core.workers import Workers, spans
from querykin.logs.clean import has_actions
from querykin.logs.delimited import collect_rejects
from querykin.logs.engine import Engine
from querykin.logs.formats import blaming
from querykin.logs.parts import Opened, Part, open_source
from querykin.logs.schema import Recognizer
from querykin.logs.sources import Source, find_sources, is_shown, is_url, name_of, require_sources, table_name
from querykin.logs.table import Malformed, Table
from querykin.logs.times import time_of
from querykin.spark.engine import SparkEngine, batches_for_spark, detached, task_engine
from querykin.spark.session import is_frame
from querykin.spark.tasks import relayed


@dataclass(frozen=True)
class File:
    name: str
    named: bool
    size: int
    place: str
    """A path that the executors share, or a URL."""
    is_parquet: bool

    @property
    def pattern(self) -> str:
        """For Spark's readers, which take any path for a glob."""
        url = unquote(self.place) if self.is_remote else f"file://{self.place}"
        return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", url)

    @property
    def is_remote(self) -> bool:
        return not Path(self.place).is_absolute()


def list_files(engine: SparkEngine, path: str | os.PathLike[str]) -> list[File]:
    name = os.fspath(path)
    if is_url(name):
        return _remote_files(engine.session, name)
    local = with_home(name)
    if name == "-" or (local.exists() and not local.is_file() and not local.is_dir()):
        raise QuerykinError(
            "Spark's executors cannot read a pipe. Save it as a file, or drop --engine spark."
        )
    with blaming(name):
        return [
            File(
                found.name, found.named, found.size, str(found.content.resolve()), found.starts_with(b"PAR1")
            )
            for found in find_sources(engine, [path])
        ]


def _remote_files(session: Any, url: str) -> list[File]:
    found = session.read.format("binaryFile").option("recursiveFileLookup", "true").load(url)
    rows = sorted(found.select("path", "length").collect())
    files = [
        File(unquote(path), len(rows) == 1, size, path, path.lower().endswith((".parquet", ".parq", ".pq")))
        for path, size in rows
        if len(rows) == 1 or is_shown(Path(PurePosixPath(path).name))
    ]
    if not files:
        raise QuerykinError(f"Spark finds no files at {url}. Name a log or a folder of logs.")
    return files


MAX_REMOTE_BYTES = 2**31 - 1
"""Spark hands a file over as one Java array."""
_SCHEMA = "shape string, cells array<string>, report binary"


def parse_files(engine: SparkEngine, files: list[File], settings: Settings) -> list[Opened]:
    """Tables of one shape become one table."""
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


def _handed_out(session: Any, files: list[File]) -> Any:
    """A row for each file: its place, and its content if a task cannot open it."""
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
    """The same for tables that would be read alike one by one."""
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


def _joined(engine: SparkEngine, parsed: Any, tables: list[Table]) -> Table:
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


def _parse(files: dict[str, File], settings: Settings, batches: Iterable[Any]) -> Iterator[Any]:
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


_PARTITION = re.compile(r"/([^/=]+)=[^/]*(?=/)")
_FOOTERS_AT_ONCE = 16


def open_on_spark(given: Sequence[Any], engine: SparkEngine, settings: Settings) -> Iterator[Opened]:
    """Opens the sources that the user gave as tables of the Spark session."""
    require_sources(given)
    recognizer = Recognizer(settings)
    files: dict[str, File] = {}
    for number, item in enumerate(given, 1):
        if isinstance(item, str | os.PathLike):
            files |= {file.place: file for file in list_files(engine, item) if file.place not in files}
        else:
            yield _open_table(engine, table_name(number, len(given)), item, recognizer)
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
