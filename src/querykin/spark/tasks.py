"""Runs functions in Spark's tasks, such as the blocks of a measure, and brings back results and errors."""

import io
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import duckdb
from threadpoolctl import threadpool_limits

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.workers import Span, T, Workers

_VERSION = "querykin:__version__"
_RELAYED = re.compile(r"querykin-error (\w+) ([0-9a-f]*)\.")
_JAVA_CAUSE = re.compile(r"(?:Exception|Error): (.+)")
_ADVICE = {
    "No module named": "Install querykin in the executors' Python, and name that in PYSPARK_PYTHON.",
    "FileSystem": "Give Spark that file system's connector, such as hadoop-aws for s3a.",
    "OutOfMemoryError": "Raise spark.executor.memory or spark.driver.memory.",
}


def relayed(task: Callable[..., Iterable[Any]]) -> Callable[..., Iterator[Any]]:
    """Wraps a task so that `spark_errors` can restore its errors, of which Spark hands on only the text."""
    driver_version = resolve_name(_VERSION)

    def run(*arguments: Any) -> Iterator[Any]:
        try:
            if (version := resolve_name(_VERSION)) != driver_version:
                raise QuerykinError(f"An executor has querykin {version}. Install {driver_version} on all.")
            yield from task(*arguments)
        except (QuerykinError, duckdb.Error) as error:
            kind = "sql" if isinstance(error, duckdb.Error) else "input"
            raise RuntimeError(
                f"querykin-error {kind} {str(error).encode(errors='replace').hex()}."
            ) from None

    return run


@contextmanager
def spark_errors() -> Iterator[None]:
    """Raises an error from a task as it was there, and one of Spark's own as one line."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as error:
        text = str(error)
        if match := _RELAYED.search(text):
            kind = duckdb.Error if match[1] == "sql" else QuerykinError
            raise kind(bytes.fromhex(match[2]).decode()) from None
        cause = (_JAVA_CAUSE.findall(text) or text.strip().splitlines()[:1])[-1].rstrip(".; ")
        advice = next((advice for sign, advice in _ADVICE.items() if sign in cause), "")
        raise QuerykinError(f"Spark failed: {cause}. {advice}".strip()) from error


def streamed(spread_out: Any) -> Iterator[Any]:
    """Computes an RDD's items or a DataFrame's rows in parallel, and yields them a partition at a time."""
    from pyspark import StorageLevel

    spread_out.persist(StorageLevel.DISK_ONLY)
    try:
        with spark_errors():
            spread_out.count()
            yield from spread_out.toLocalIterator(prefetchPartitions=True)
    finally:
        spread_out.unpersist()


def packed(value: Any) -> bytes:
    """Returns a pickle in which kernels go by name, so that an executor uses its compiled cache."""
    from numba.core.dispatcher import Dispatcher
    from pyspark import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, Dispatcher):
                return resolve_name, (f"{item.py_func.__module__}:{item.py_func.__qualname__}",)
            return super().reducer_override(item)

    stream = io.BytesIO()
    Pickler(stream, protocol=5).dump(value)
    return stream.getvalue()


_TASKS_A_CORE = 2
_MOST_BLOCKS_A_TASK = 64
"""The driver holds two tasks' results at a time."""


class SparkWorkers(Workers):
    """Workers whose `spread` runs blocks on the executors. All other work stays on the driver's threads."""

    def __init__(self, session: Any, threads: int | None, progress: Progress, scratch: Path) -> None:
        super().__init__(threads, progress, scratch)
        self._context = session.sparkContext

    def spread(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> Iterator[T]:
        if not blocks:
            return
        shared = self._context.broadcast(_Packed(work))

        def run_task(own: Iterable[Span]) -> Iterator[T]:
            work = shared.value
            with threadpool_limits(1, "blas"):  # or the rounding would depend on the executor's cores
                yield from starmap(work, own)

        tasks = max(_TASKS_A_CORE * self._context.defaultParallelism, len(blocks) // _MOST_BLOCKS_A_TASK)
        try:
            results = self._context.parallelize(blocks, min(tasks, len(blocks))).mapPartitions(
                relayed(run_task)
            )
            for done, result in enumerate(streamed(results), 1):
                self.check()
                self._progress.advance(done, len(blocks))
                yield result
        finally:
            shared.destroy()


class _Packed:
    """Has a broadcast value pickled by `packed`. Unpickling gives the value itself."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (packed(self._content),)
