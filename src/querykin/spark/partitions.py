"""What a task does with one partition of a table, which reaches it and leaves it as Arrow batches."""

import os
import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.core.scratch import temporary_files_in
from querykin.logs.engine import LEAST_BYTES, Engine, T, Unsigned, literal, open_engine

BATCH_ROWS = 2**16

Batches = Iterable[pa.RecordBatch]
Feed = Callable[[Engine, Batches], Iterator[None]]
"""Makes each piece of a partition in turn a table of the task's DuckDB, and yields while it is there."""


@contextmanager
def task_engine() -> Iterator[Engine]:
    """Opens a DuckDB whose files go among Spark's own, which Spark removes even if the task is killed."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0]
    with temporary_files_in(folder), open_engine(1, LEAST_BYTES) as engine:
        yield engine


def batches_for_spark(engine: Engine, sql: str) -> Batches:
    """Returns the result of a task's SQL with the 32-bit offsets that Spark expects."""
    engine.run("SET arrow_large_buffer_size = false")
    return engine.batches(sql, BATCH_ROWS)


def feed_batches(source: str, names: list[str], engine: Engine, batches: Batches) -> Iterator[None]:
    """A `Feed` for rows that come from Spark, whose columns get these names."""
    for batch in batches:
        engine.connection.register(source, pa.table(batch.rename_columns(names)))
        yield


def feed_scans(source: str, scans: list[list[str]], engine: Engine, numbers: Batches) -> Iterator[None]:
    """A `Feed` for rows that DuckDB reads itself. The partition holds only the task's place in `scans`."""
    for scan in (scan for batch in numbers for n in batch["id"].to_pylist() for scan in scans[n]):
        engine.define(source, f"FROM {scan}")
        yield


def run_sql(sql: str, feed: Feed, batches: Batches) -> Batches:
    """Yields the result of `sql` for each piece of the partition."""
    with task_engine() as engine:
        for _ in feed(engine, batches):
            yield from batches_for_spark(engine, sql)


def write_parquet(sql: str, feed: Feed, folder: Path, batches: Batches) -> Batches:
    """Writes the result of `sql` for each piece to a new file, and yields its `path` and `row_count`."""
    with task_engine() as engine:
        for _ in feed(engine, batches):
            path = str(folder / f"{secrets.token_hex(16)}.parquet")
            (rows,) = engine.row(f"COPY ({sql}) TO {literal(path)} (COMPRESSION uncompressed)")
            yield pa.record_batch({"path": [path], "row_count": [rows]})


def split_into_groups(split: Callable[[pa.RecordBatch], list[Unsigned]], batches: Batches) -> Batches:
    """The first half of `Engine.map_reduce`. Yields each group's `number` with a `part` of its values."""
    for parts in map(split, batches):
        yield pa.record_batch({"number": range(len(parts)), "part": [part.tobytes() for part in parts]})


def reduce_group(reduce: Callable[[int, Unsigned], T], batches: Batches) -> Iterator[T]:
    """The second half of `Engine.map_reduce`, for a partition that holds all parts of one group."""
    if own := list(batches):
        parts = [np.frombuffer(part.as_buffer(), np.uint64) for batch in own for part in batch["part"]]
        yield reduce(own[0]["number"][0].as_py(), np.concatenate(parts))


def build_shard(build: Callable[[Engine, str], T], batches: Batches) -> Iterator[T]:
    """Yields what `build` makes of the partition's rows, unless there are none."""
    if own := list(batches):
        with task_engine() as engine:
            yield build(engine, engine.broadcast(pa.Table.from_batches(own)))


def rows_of_shards(work: Callable[[Any], pa.Table], schema: pa.Schema, batches: Batches) -> Batches:
    """Yields the rows that `work` makes of each pickled value."""
    for value in unpickled(batches):
        yield from work(value).cast(schema).to_batches(BATCH_ROWS)


def pickled(work: Callable[[Batches], Iterable[object]], batches: Batches) -> Batches:
    """Yields a row with the column `pickle` for each value that `work` makes of the partition."""
    return (pa.record_batch({"pickle": [pickle.dumps(value, 5)]}) for value in work(batches))


def unpickled(batches: Batches) -> Iterator[Any]:
    return (pickle.loads(value.as_buffer()) for batch in batches for value in batch["pickle"])
