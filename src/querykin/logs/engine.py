"""The embedded SQL engine, with a scratch folder to spill into."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from querykin.core.errors import QuerykinError
from querykin.core.workers import usable_cores
from querykin.logs.sql import first_line

# Beyond this the engine spills to disk, which leaves room for the graphs that are built beside it.
_MEMORY_BYTES = 7 * 2**29
_THREAD_BYTES = 2**29


@dataclass(frozen=True)
class Engine:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    threads: int
    _numbers: Iterator[int] = field(default_factory=count)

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
        self.run("SET preserve_insertion_order = false")
        yield from self.connection.sql(sql).to_arrow_reader(size)
        self.run("RESET preserve_insertion_order")

    def new_name(self) -> str:
        """For a table or a scratch file."""
        return f"scratch_{next(self._numbers)}"


@contextmanager
def open_engine(threads: int | None = None) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory(prefix="querykin-") as scratch:
        config: dict[str, Any] = {
            "threads": threads or usable_cores(),
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
            "arrow_large_buffer_size": True,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            engine = Engine(connection, Path(scratch), config["threads"])
            (available,) = engine.row("SELECT parse_formatted_bytes(current_setting('memory_limit'))")
            limit = min(available // 2, max(_MEMORY_BYTES, engine.threads * _THREAD_BYTES))
            engine.run(f"SET memory_limit = '{limit}B'")
            try:
                yield engine
            except duckdb.OutOfMemoryException as error:
                raise QuerykinError(
                    f"The log is too large for the memory and for the free space in {tempfile.gettempdir()}: "
                    f"{first_line(error)}. Set TMPDIR to a larger disk, or use fewer --threads."
                ) from error
            except RuntimeError as error:
                # DuckDB's form of Ctrl-C, which leaves its threads at work.
                if str(error) == "Query interrupted":
                    raise KeyboardInterrupt from None
                raise
            finally:
                connection.interrupt()
