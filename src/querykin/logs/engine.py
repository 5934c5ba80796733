"""DuckDB with a scratch folder to spill into, and the quoting that keeps users' text out of the SQL."""

import glob
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from querykin.core.errors import QuerykinError
from querykin.core.scratch import scratch_folder
from querykin.core.spill import Spool, evict
from querykin.core.workers import usable_cores
from querykin.text.normalize import fold

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
U = TypeVar("U")
Unsigned = NDArray[np.uint64]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(literal, texts))


def path_literal(path: Path) -> str:
    """One local file, which DuckDB can take for neither a pattern nor a URL."""
    return literal(glob.escape(str(path.resolve())))


def first_line(error: Exception) -> str:
    """DuckDB's and Arrow's messages go on to advise options that users of querykin do not have."""
    return str(error).strip().split("\n")[0].rstrip(".")


# Beyond this the engine spills to disk, which leaves room for the graphs that are built beside it.
_MEMORY_BYTES = 7 * 2**29
_THREAD_BYTES = 2**29
LEAST_BYTES = 2**28
"""For each thread."""
_FOLDS_KEPT = 2**17
MAP_BATCH_ROWS = 2**20


class Engine:
    """DuckDB in this process.

    The log's own tables are reached only through the methods from `per_row` on, which Spark replaces.
    They take *common* SQL: one text that both engines run alike, and that holds none of the user's text.
    """

    is_local = True
    hash_type: type[np.integer[Any]] = np.uint64
    """The type of what `hashed` gives."""
    most_broadcast_rows = 2**22
    """The largest table of numbers that `broadcast` should be given."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path, threads: int) -> None:
        self.connection, self.scratch, self.threads = connection, scratch, threads
        self._numbers = count()
        self._kinds: dict[str, str] = {}
        self._memory, self._uses_files = 0, False

    def run(self, sql: str, *values: object) -> None:
        self.connection.execute(sql, values or None)

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, values or None).fetchall()

    def row(self, sql: str, *values: object) -> tuple[Any, ...]:
        return self.rows(sql, *values)[0]

    def arrays(self, sql: str) -> dict[str, Any]:
        """The result's columns as numpy arrays."""
        return dict(self.connection.execute(sql).fetchnumpy())

    def arrow(self, sql: str) -> Any:
        return self.connection.sql(sql).to_arrow_table()

    def batches(self, sql: str, size: int) -> Iterator[Any]:
        """The result as Arrow record batches, made as they are asked for and in no order."""
        with self._in_any_order():
            yield from self.connection.sql(sql).to_arrow_reader(size)

    def new_name(self) -> str:
        """Returns an unused name for a table or a scratch file."""
        return f"scratch_{next(self._numbers)}"

    def hold_to(self, size: int) -> None:
        """Spill whatever is over this many bytes, with no more threads than can work in them."""
        self._memory = size
        self.run(f"SET threads = {max(1, min(self.threads, size // LEAST_BYTES))}")
        self.run(f"SET memory_limit = '{max(size, LEAST_BYTES)}B'")

    def expect(self, size: int) -> None:
        """A log of more bytes than the memory is kept as Parquet, which is read twice as fast as a spill."""
        self._uses_files = size > self._memory

    @contextmanager
    def _in_any_order(self) -> Iterator[None]:
        self.run("SET preserve_insertion_order = false")
        yield
        self.run("RESET preserve_insertion_order")

    def per_row(self, sql: str) -> str:
        """DuckDB's SQL on one of the log's tables, as what follows FROM in common SQL.

        It may be run on any number of pieces of that table, so it must not rely on seeing all rows.
        """
        return f"({sql})"

    def as_table(self, common: str) -> str:
        """Turns common SQL into a table that the SQL of `per_row` can read."""
        return f"({common})"

    def gathered(self, common: str) -> str:
        """Brings the result of common SQL to this process, and returns what follows FROM in its DuckDB."""
        return f"({common})"

    def broadcast(self, table: "pa.Table") -> str:
        """Makes a small table of this process available to common SQL, and returns its name."""
        self.connection.register(name := self.new_name(), table)
        return name

    def map_reduce(
        self,
        common: str,
        groups: int,
        split: Callable[["pa.RecordBatch"], list[Unsigned]],
        reduce: Callable[[int, Unsigned], T],
    ) -> Iterator[T]:
        """Regroups numbers that need not fit in memory together, and yields a result for each group in turn.

        `split` turns a batch of the rows of `common` into one array for each group. `reduce` is given a
        group's number and all its values, which it may overwrite.
        """
        spool, ends = Spool(np.uint64, self.scratch), [0]
        for batch in self.batches(common, MAP_BATCH_ROWS):
            for part in split(batch):
                spool.extend(part)
                ends.append(spool.size)
        values = spool.finish()
        for group in range(groups):
            own = np.concatenate([values[ends[n] : ends[n + 1]] for n in range(group, len(ends) - 1, groups)])
            evict()
            yield reduce(group, own)

    def shards(self, common: str, key: str, build: Callable[["Engine", str], T]) -> "Shards[T]":
        """Divides the rows of common SQL by ranges of the expression `key`, and builds a value from each.

        `build` is given a local engine and what follows FROM in it. Here all rows are one shard.
        """
        return Shards(self, [build(self, f"({common})")])

    def hashed(self, column: str) -> str:
        """Common SQL for the 64-bit hash of one or more columns. Its values differ between engines."""
        return f"hash({column})"

    def ask(self, common: str) -> list[tuple[Any, ...]]:
        """Returns the rows of common SQL, which must be few."""
        return self.rows(common)

    def store(self, name: str, common: str) -> None:
        """Add rows to a table, which is made if need be."""
        with self._in_any_order():
            if self._uses_files:
                self._store_in_files(name, common)
            elif name in self._kinds:
                self.run(f"INSERT INTO {name} {common}")
            else:
                self.run(f"CREATE TABLE {name} AS {common}")
                self._kinds[name] = "TABLE"

    def store_per_row(self, name: str, sql: str) -> None:
        """Adds the result of SQL of the kind that `per_row` takes to a table."""
        self.store(name, f"SELECT * FROM {self.per_row(sql)}")

    def _store_in_files(self, name: str, common: str) -> None:
        (folder := self.scratch / name).mkdir(exist_ok=True)
        self.run(
            f"COPY ({common}) TO {literal(str(folder / self.new_name()))} (FORMAT parquet, COMPRESSION lz4)"
        )
        files = literal(glob.escape(str(folder)) + "/*")
        self.define(name, f"FROM read_parquet({files}, hive_partitioning = false)")

    def define(self, name: str, common: str) -> None:
        """Make or replace a view."""
        self.run(f"CREATE OR REPLACE VIEW {name} AS {common}")
        self._kinds[name] = "VIEW"

    def drop(self, name: str) -> None:
        self.run(f"DROP {self._kinds.pop(name)} {name}")
        shutil.rmtree(self.scratch / name, ignore_errors=True)


class Shards(Generic[T]):
    """Values that were built from ranges of a table's rows, in order. They stay where they were built."""

    def __init__(self, engine: Engine, values: list[T]) -> None:
        self._engine, self._values = engine, values

    def map(self, work: Callable[[T], U]) -> "Shards[U]":
        """Returns the result of `work` for each value."""
        return Shards(self._engine, [work(value) for value in self._values])

    def table(self, work: Callable[[T], "pa.Table"], columns: str) -> str:
        """Returns the name in common SQL of all rows that `work` gives. `columns` declares their types."""
        import pyarrow as pa

        return self._engine.broadcast(pa.concat_tables(map(work, self._values)))

    def collect(self) -> list[T]:
        """Brings the values to this process."""
        return self._values


def is_interrupt(error: Exception) -> bool:
    """DuckDB's two forms of Ctrl-C: while it works, and while it is in `fold`."""
    return str(error) == "Query interrupted" or "UDF: KeyboardInterrupt" in first_line(error)


def is_out_of_room(error: Exception) -> bool:
    return isinstance(error, duckdb.OutOfMemoryException) or (
        isinstance(error, duckdb.IOException) and "Could not write" in str(error)
    )


def first_rows(engine: Engine, sql: str, most: int = 1) -> list[tuple[Any, ...]]:
    """Returns up to `most` rows of SQL of the kind that `per_row` takes."""
    return engine.ask(f"SELECT * FROM {engine.per_row(f'{sql} LIMIT {most}')} LIMIT {most}")


def usual_bytes() -> int:
    return min(machine_bytes() * 2 // 5, max(_MEMORY_BYTES, usable_cores() * _THREAD_BYTES))


@cache
def machine_bytes() -> int:
    """The memory of this machine or container, of which DuckDB would take four fifths."""
    (share,) = (
        duckdb.connect().execute("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    )
    return int(share[0] * 5 // 4)


@contextmanager
def open_engine(threads: int | None = None, memory: int | None = None) -> Iterator[Engine]:
    """`memory` is the engine's own share, in bytes."""
    threads = threads or usable_cores()
    memory = memory or usual_bytes()
    with scratch_folder() as scratch:
        config: dict[str, Any] = {
            "temp_directory": str(scratch),
            "autoinstall_known_extensions": False,
            "arrow_large_buffer_size": True,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            connection.create_function("fold", _folder(), ["VARCHAR"], "VARCHAR", type="arrow")  # type: ignore[call-overload]
            engine = Engine(connection, scratch, threads)
            engine.hold_to(memory)
            try:
                yield engine
            except (duckdb.Error, RuntimeError, OSError) as error:
                if is_interrupt(error):
                    raise KeyboardInterrupt from None
                if not is_out_of_room(error):
                    raise
                raise QuerykinError(
                    f"The log is too large for the memory and for the free space in {scratch.parent}: "
                    f"{first_line(error)}. Give a larger --temp-dir or --memory-limit, or fewer --threads."
                ) from error
            finally:
                connection.interrupt()  # Ctrl-C leaves its threads at work


def _folder() -> Any:
    """`fold` for SQL, which leaves it only the texts that need Unicode's tables."""
    import pyarrow as pa

    remembered = lru_cache(_FOLDS_KEPT)(fold)
    return lambda texts: pa.array(map(remembered, texts.to_pylist()), pa.string(), size=len(texts))
