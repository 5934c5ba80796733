"""The log's tables in Spark. It runs the common SQL itself, and its tasks run the SQL for single rows."""

import pickle
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import expr
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from querykin.logs.engine import Engine, Shards, T, U, Unsigned, identifier
from querykin.logs.formats import leaves_of
from querykin.logs.table import Table
from querykin.spark import partitions
from querykin.spark.partitions import Batches, Feed
from querykin.spark.tasks import relayed, spark_errors, streamed

PARTITION_ROWS = 2**19
"""A task is given about this many rows, which an executor of 1 GB can group without spilling."""
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"

_Source = Callable[[str], tuple[DataFrame, Feed]]
"""Gives, for SQL that reads a table, the DataFrame whose partitions become tasks, and how they feed it."""


class SparkEngine(Engine):
    """Spark, with a DuckDB on the driver that holds what is gathered, and an empty copy of each source.

    `Engine` describes the methods that are replaced here.
    """

    is_local = False
    hash_type = np.int64
    most_broadcast_rows = 2**18

    def __init__(self, session: SparkSession, local: Engine) -> None:
        super().__init__(local.connection, local.scratch, local.threads)
        self.session = session
        self.cleanups = ExitStack()
        self._sources: dict[str, _Source] = {}
        self._stored: dict[str, DataFrame] = {}
        self._rows, self._partitions = 0, 1
        self._sets_partitions = _SHUFFLE_PARTITIONS not in session.conf.getAll

    def table_of(self, name: str, frame: DataFrame) -> Table:
        """Opens a DataFrame of this session. The fields of structs become columns with dotted names."""
        plain = _numbered(frame)
        places = {column: n for n, column in enumerate(frame.columns)}
        empty = self.connection.from_arrow(_no_rows(plain))
        leaves = leaves_of(list(zip(frame.columns, empty.types, strict=True)))
        cells = []
        for (column, *keys), _ in leaves.values():
            cells.append(plain[f"c{places[column]}"])
            for key in keys:
                cells[-1] = cells[-1].getField(key)
        source = self._register(plain.select(*cells), list(leaves))
        return Table(name, source, {column: kind for column, (_, kind) in leaves.items()})

    def table_of_scans(self, like: Table, scans: list[list[str]]) -> Table:
        """Opens a table that tasks read with DuckDB. `scans` lists, for each task, what follows FROM."""
        source, numbers = _source_name(), self.session.range(len(scans), numPartitions=len(scans))
        self.run(f"CREATE VIEW {source} AS FROM {like.sql} LIMIT 0")
        self._sources[source] = lambda _: (numbers, partial(partitions.feed_scans, source, scans))
        return replace(like, sql=source)

    def _register(self, frame: DataFrame, names: list[str]) -> str:
        source, frame = _source_name(), _numbered(frame)

        def tasks(sql: str) -> tuple[DataFrame, Feed]:
            # Only the columns that are named leave the JVM.
            used = [n for n, name in enumerate(names) if identifier(name) in sql or name in sql] or [0]
            feed = partial(partitions.feed_batches, source, [names[n] for n in used])
            return frame.select(*(f"c{n}" for n in used)), feed

        self._sources[source] = tasks
        self.connection.register(source, _no_rows(frame).rename_columns(names))
        return source

    def view_of(self, frame: DataFrame) -> str:
        """Returns a new name by which common SQL can read a DataFrame."""
        frame.createTempView(name := self.new_name())
        return name

    def per_row(self, sql: str) -> str:
        frame, feed, schema = self._tasks_for(sql)
        return self.view_of(frame.mapInArrow(relayed(partial(partitions.run_sql, sql, feed)), schema))

    def store_per_row(self, name: str, sql: str) -> None:
        """Executors on this machine write Parquet, which is quicker to fill and scan than Spark's cache."""
        if not self.session.sparkContext.master.startswith("local"):
            return super().store_per_row(name, sql)
        frame, feed, schema = self._tasks_for(sql)
        task = partial(partitions.write_parquet, sql, feed, self.scratch.resolve())
        with spark_errors():  # Only the files of attempts that finished are named here.
            files = frame.mapInArrow(relayed(task), "path string, row_count long").collect()
        self._fit_shuffles(sum(rows for _, rows in files))
        patterns = (escaped(f"file://{path}") for path, _ in files)
        return self._add(name, self.session.read.schema(schema).parquet(*patterns))

    def _tasks_for(self, sql: str) -> tuple[DataFrame, Feed, StructType]:
        """Returns the tasks for the one source that `sql` reads, and the schema of its result."""
        ((frame, feed),) = (tasks(sql) for source, tasks in self._sources.items() if source in sql)
        return frame, feed, from_arrow_schema(self.arrow(sql).schema, prefer_timestamp_ntz=True)

    def as_table(self, common: str) -> str:
        frame = self.session.sql(common)
        return self._register(frame, frame.columns)

    def gathered(self, common: str) -> str:
        frame, name = self.session.sql(common), self.new_name()
        self.connection.from_arrow(_no_rows(frame)).create(name)
        for batch in _fetched(_pickled_results(frame, iter)):
            self.connection.from_arrow(batch).insert_into(name)
        return name

    def broadcast(self, table: pa.Table) -> str:
        return self.view_of(self.session.createDataFrame(table).hint("broadcast"))

    def map_reduce(
        self,
        common: str,
        groups: int,
        split: Callable[[pa.RecordBatch], list[Unsigned]],
        reduce: Callable[[int, Unsigned], T],
    ) -> Iterator[T]:
        task = relayed(partial(partitions.split_into_groups, split))
        parts = self.session.sql(common).mapInArrow(task, "number long, part binary")
        grouped = parts.repartitionById(groups, parts["number"].cast("int"))
        return iter(list(_fetched(_pickled_results(grouped, partial(partitions.reduce_group, reduce)))))

    def shards(self, common: str, key: str, build: Callable[[Engine, str], T]) -> Shards[T]:
        ranges = self.session.sql(common).repartitionByRange(self._partitions, expr(key))
        return SparkShards(self, _pickled_results(ranges, partial(partitions.build_shard, build)))

    def hashed(self, column: str) -> str:
        return f"xxhash64({column})"

    def ask(self, common: str) -> list[tuple[Any, ...]]:
        with spark_errors():
            return [tuple(row) for row in self.session.sql(common).collect()]

    def store(self, name: str, common: str) -> None:
        self._add(name, self.keep(self.session.sql(common)))

    def _add(self, name: str, frame: DataFrame) -> None:
        self._stored[name] = self._stored[name].union(frame) if name in self._stored else frame
        detached(self._stored[name]).createOrReplaceTempView(name)

    def keep(self, frame: DataFrame) -> DataFrame:
        """Computes a DataFrame onto the executors' disks."""
        with spark_errors():
            self._fit_shuffles(self.persisted(frame).count())
        return frame

    def _fit_shuffles(self, rows: int) -> None:
        """Notes that so many rows were stored. The number of partitions follows the total."""
        self._rows += rows
        self._partitions = max(self.session.sparkContext.defaultParallelism, self._rows // PARTITION_ROWS)
        if self._sets_partitions:
            self.session.conf.set(_SHUFFLE_PARTITIONS, self._partitions)

    def persisted(self, frame: DataFrame) -> DataFrame:
        """Has a DataFrame kept on the executors' disks from its first use. What is lost is computed again."""
        self.cleanups.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
        return frame

    def define(self, name: str, common: str) -> None:
        self.session.sql(common).createOrReplaceTempView(name)

    def drop(self, name: str) -> None:
        del self._stored[name]  # Its files stay, as what was made from it may have to be made again.


class SparkShards(Shards[T]):
    """Each value is pickled in a partition of its own, on an executor's disk."""

    def __init__(self, engine: SparkEngine, pickles: DataFrame) -> None:
        self._spark, self._pickles = engine, engine.persisted(pickles)

    def map(self, work: Callable[[T], U]) -> Shards[U]:
        results = _pickled_results(self._pickles, lambda batches: map(work, partitions.unpickled(batches)))
        return SparkShards(self._spark, results)

    def table(self, work: Callable[[T], pa.Table], columns: str) -> str:
        schema = StructType.fromDDL(columns)
        task = partial(partitions.rows_of_shards, work, to_arrow_schema(schema))
        return self._spark.view_of(self._pickles.mapInArrow(relayed(task), schema))

    def collect(self) -> list[T]:
        return list(_fetched(self._pickles))


@contextmanager
def spark_engine(session: SparkSession, local: Engine) -> Iterator[SparkEngine]:
    """Opens the engine, and afterwards frees what it has stored on the executors."""
    engine = SparkEngine(session, local)
    with engine.cleanups:
        yield engine


def detached(frame: DataFrame) -> DataFrame:
    """Returns the same rows under another plan, as dropping a view also drops the cache of its plan."""
    return frame.where("true")


def escaped(url: str) -> str:
    """Returns the pattern that matches only this URL, as Spark's readers take any path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", url)


def _source_name() -> str:
    """Returns a name that no text of the user's can hold, by which `per_row` knows its table."""
    return f"rows_{secrets.token_hex(8)}"


def _numbered(frame: DataFrame) -> DataFrame:
    """Names the columns c0, c1 and so on, as Spark would read the dots and quotes in the user's names."""
    return frame.toDF(*(f"c{n}" for n in range(len(frame.columns))))


def _no_rows(frame: DataFrame) -> pa.Table:
    return to_arrow_schema(frame.schema, timezone="UTC").empty_table()


def _pickled_results(frame: DataFrame, work: Callable[[Batches], Iterable[object]]) -> DataFrame:
    """Returns a DataFrame with a row for each value that `work` makes of a partition of `frame`."""
    return frame.mapInArrow(relayed(partial(partitions.pickled, work)), "pickle binary")


def _fetched(pickles: DataFrame) -> Iterator[Any]:
    """Brings the values of `_pickled_results` to the driver, in order."""
    return (pickle.loads(value) for (value,) in streamed(pickles))
