"""The log's tables in Spark. It runs the common SQL itself, and its tasks run the SQL for single rows."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import StorageLevel

from querykin.core.scratch import temporary_files_in
from querykin.logs.engine import LEAST_BYTES, Engine, identifier, open_engine
from querykin.logs.formats import leaves_of
from querykin.logs.table import Table
from querykin.spark.tasks import relayed, spark_errors, streamed

BATCH_ROWS = 2**16


class SparkEngine(Engine):
    """Its own DuckDB holds an empty twin of each table, and what is gathered."""

    is_local = False

    def __init__(self, session: Any, local: Engine) -> None:
        super().__init__(local.connection, local.scratch, local.threads)
        self.session = session
        self.cleanups = ExitStack()
        self._frames: dict[str, Any] = {}
        self._stored: dict[str, Any] = {}

    def table_of(self, name: str, frame: Any) -> Table:
        """Any DataFrame of this session. The fields of structs become columns with dotted names."""
        plain = frame.toDF(*(f"c{n}" for n in range(len(frame.columns))))
        places = {column: n for n, column in enumerate(frame.columns)}
        empty = self.connection.from_arrow(plain.limit(0).toArrow())
        leaves = leaves_of(list(zip(frame.columns, empty.types, strict=True)))
        cells = []
        for (column, *keys), _ in leaves.values():
            cells.append(plain[f"c{places[column]}"])
            for key in keys:
                cells[-1] = cells[-1].getField(key)
        source = self._register(plain.select(*cells), list(leaves))
        return Table(name, source, {column: kind for column, (_, kind) in leaves.items()})

    def _register(self, frame: Any, names: list[str]) -> str:
        # No text of the user's can hold this name, by which `per_row` knows its table.
        source = f"rows_{secrets.token_hex(8)}"
        frame = frame.toDF(*(f"c{n}" for n in range(len(names))))
        self._frames[source] = frame, names
        self.connection.register(source, frame.limit(0).toArrow().rename_columns(names))
        return source

    def per_row(self, sql: str) -> str:
        (source,) = (source for source in self._frames if source in sql)
        frame, names = self._frames[source]
        # Only the columns that are named leave the JVM.
        used = [n for n, name in enumerate(names) if identifier(name) in sql or name in sql] or [0]
        schema = self.session.createDataFrame(self.arrow(sql)).schema
        task = partial(_run_on_batches, sql, source, [names[n] for n in used])
        view = self.new_name()
        frame.select(*(f"c{n}" for n in used)).mapInArrow(relayed(task), schema).createTempView(view)
        return view

    def as_table(self, common: str) -> str:
        frame = self.session.sql(common)
        return self._register(frame, frame.columns)

    def gathered(self, common: str) -> str:
        frame, name = self.session.sql(common), self.new_name()
        self.connection.from_arrow(frame.limit(0).toArrow()).create(name)
        for (batch,) in streamed(frame.mapInArrow(_serialized, "batch binary")):
            self.connection.from_arrow(pa.ipc.open_stream(batch).read_all()).insert_into(name)
        return name

    def hashed(self, column: str) -> str:
        return f"xxhash64({column})"

    def ask(self, common: str) -> list[tuple[Any, ...]]:
        with spark_errors():
            return [tuple(row) for row in self.session.sql(common).collect()]

    def store(self, name: str, common: str) -> None:
        frame = self.keep(self.session.sql(common))
        self._stored[name] = self._stored[name].union(frame) if name in self._stored else frame
        detached(self._stored[name]).createOrReplaceTempView(name)

    def keep(self, frame: Any) -> Any:
        """Compute a DataFrame onto the executors' disks. What a lost executor held is computed again."""
        self.cleanups.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
        with spark_errors():
            frame.count()
        return frame

    def define(self, name: str, common: str) -> None:
        self.session.sql(common).createOrReplaceTempView(name)

    def drop(self, name: str) -> None:
        del self._stored[name]  # Its files stay, as what was made from it may have to be made again.


def detached(frame: Any) -> Any:
    """The same rows under another plan, as dropping a view also drops the cache of its plan."""
    return frame.where("true")


@contextmanager
def spark_engine(session: Any, local: Engine) -> Iterator[SparkEngine]:
    engine = SparkEngine(session, local)
    with engine.cleanups:
        yield engine


@contextmanager
def task_engine() -> Iterator[Engine]:
    """Its files go among Spark's own, which Spark removes even if the task is killed."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0]
    with temporary_files_in(folder), open_engine(1, LEAST_BYTES) as engine:
        yield engine


def batches_for_spark(engine: Engine, sql: str) -> Iterator[Any]:
    engine.run("SET arrow_large_buffer_size = false")  # Spark expects 32-bit offsets.
    return engine.batches(sql, BATCH_ROWS)


def _run_on_batches(sql: str, source: str, names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    with task_engine() as engine:
        for batch in batches:
            engine.connection.register(source, pa.table(batch.rename_columns(names)))
            yield from batches_for_spark(engine, sql)


def _serialized(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch({"batch": [sink.getvalue().to_pybytes()]})
