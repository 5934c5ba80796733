"""The resources of a run of `mine`: a SQL engine, threads or a cluster, scratch files, a memory limit."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import duckdb

from querykin.api.budget import Budget
from querykin.api.plan import Plan
from querykin.api.precompile import compiling_ahead
from querykin.core.errors import OverLimitError
from querykin.core.memory import watching
from querykin.core.progress import Progress
from querykin.core.scratch import is_full, no_room, temp_dir, temporary_files_in
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.logs.engine import Engine, open_engine
from querykin.logs.parts import Opener, open_sources
from querykin.logs.reader import Log, read_log
from querykin.spark.session import spark_session

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass
class Run:
    """What each stage of mining works with. Get one from `running`."""

    settings: Settings
    progress: Progress
    budget: Budget
    workers: Workers
    spark: "SparkSession | None" = None
    _engine: Engine | None = None

    @property
    def plan(self) -> Plan:
        return self.budget.plan

    @contextmanager
    def reading(self, sources: list[Any]) -> Iterator[tuple[Engine, Log]]:
        """Open a SQL engine and read the sources into it. The engine is closed afterwards."""
        with ExitStack() as stack:
            engine = stack.enter_context(open_engine(self.workers.threads, self.budget.for_engine))
            self._engine = engine
            opener: Opener = open_sources
            if self.spark:
                from querykin.spark.engine import spark_engine
                from querykin.spark.sources import open_on_spark

                engine, opener = stack.enter_context(spark_engine(self.spark, engine)), open_on_spark
            with self.progress.stage("read"):
                log = read_log(engine, sources, self.settings, self.progress, opener)
            yield engine, log

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage that cannot be cancelled midway, and check for cancellation after it."""
        with self.progress.stage(name):
            yield
            self.workers.check()

    def stop(self) -> None:
        """Cancel the running query and the blocks that have not started. Any thread may call this."""
        self.workers.stop()
        if self._engine:
            with suppress(duckdb.ConnectionException):  # The connection is already closed.
                self._engine.connection.interrupt()


@contextmanager
def running(settings: Settings, progress: Progress, session: "SparkSession | None" = None) -> Iterator[Run]:
    """Set up a run, and turn exceeding the memory limit or filling the disk into a clear error.

    `session` is the caller's own SparkSession, if there is one.
    """
    budget, over_limit = Budget.of(settings, Plan.of(settings)), threading.Event()
    threads = settings.threads or budget.threads
    with temporary_files_in(settings.temp_dir), ExitStack() as stack:
        run = Run(settings, progress, budget, Workers(threads, progress, temp_dir()))
        if run.plan.reads_text and not settings.memory_limit:  # A limit leaves no room for more processes.
            stack.enter_context(compiling_ahead(threads))
        if settings.engine == "spark":
            with progress.stage("spark"):
                run.spark = stack.enter_context(spark_session(settings.master, session))
            from querykin.spark.tasks import SparkWorkers

            run.workers = SparkWorkers(run.spark, threads, progress, temp_dir())

        def stop() -> None:
            over_limit.set()
            run.stop()

        try:
            with watching(budget.limit, stop):
                yield run
        except Exception as error:
            if over_limit.is_set():
                problem = f"The stage {progress.latest} needed more memory than was foreseen"
                raise budget.refusal(problem, OverLimitError) from None
            if is_full(error):
                raise no_room(error) from None
            raise
