"""A Spark session of querykin's own, on the caller's cluster or on one that is started for the run."""

import logging
import os
import secrets
import shutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from querykin.core.errors import QuerykinError
from querykin.core.scratch import scratch_folder
from querykin.spark.tasks import spark_errors

_SQL_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_NTZ",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "131072",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    # Stored tables would otherwise keep all 200 partitions of a shuffle, however small.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    # Choosing an encoding for each column doubles the time to store a table, and texts hardly shrink.
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # Below this, ORDER BY with LIMIT sets aside room for that many rows, however few there are.
    "spark.sql.execution.topKSortFallbackThreshold": "1000000",
    # Each plan holds those of the tables before it, and Spark spells it out after every stage.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "8192",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "false",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # sku=007 is not sku=7
}
_PLANNING_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m"
"""For a driver that runs no tasks, the JVM's optimising compiler costs more time than it saves."""


def is_frame(source: object) -> bool:
    """Returns whether this is a Spark DataFrame, without importing pyspark."""
    return any(kind.__module__.startswith("pyspark.sql") for kind in type(source).__mro__)


@contextmanager
def spark_session(master: str | None, given: Any = None) -> Iterator[Any]:
    """Yields a new session on the given, the active or a new context, and leaves the caller's as it was."""
    if not (find_spec("pyspark") and find_spec("pandas")):
        raise QuerykinError(
            '--engine spark needs the spark extra. In querykin\'s folder: pip install ".[spark]"'
        )
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # only Arrow is used
    from pyspark.sql import SparkSession

    with ExitStack() as stack:
        stack.enter_context(spark_errors())
        host = given or SparkSession.getActiveSession() or stack.enter_context(started(master))
        if not type(host).__module__.startswith("pyspark.sql.session"):
            raise QuerykinError("querykin needs a classic SparkSession, which Spark Connect does not give.")
        if master and host.sparkContext.master != master:
            raise QuerykinError(
                f"Spark is already running on {host.sparkContext.master}. Drop --master {master}."
            )
        session = host.newSession()
        inherited = session.conf.getAll
        for key, value in (host.conf.getAll | _SQL_SETTINGS).items():
            if inherited.get(key) != value:  # such as the keys to a bucket
                session.conf.set(key, value)
        tag = f"querykin-{secrets.token_hex(4)}"
        session.sparkContext.addJobTag(tag)
        stack.callback(session.sparkContext.removeJobTag, tag)
        stack.callback(session.sparkContext.cancelJobsWithTag, tag)
        yield session


@contextmanager
def started(master: str | None) -> Iterator[Any]:
    """Starts Spark, yields its session, and stops it afterwards."""
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    no_java = QuerykinError(
        "--engine spark needs Java 17 or 21. Install it, such as with apt install default-jre."
    )
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=home and f"{home}/bin"):
        raise no_java
    if master is None or master.startswith("local"):  # executors on this machine need this Python
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with scratch_folder() as scratch:
        builder = SparkSession.builder.appName("querykin").config(
            map={
                "spark.local.dir": str(scratch),
                "spark.sql.warehouse.dir": str(scratch / "warehouse"),
                "spark.ui.showConsoleProgress": "false",
                "spark.ui.enabled": "false",  # it would show the log to the network
                "spark.log.level": "OFF",
            }
        )
        on_interrupt = signal.getsignal(signal.SIGINT)
        try:
            runs_tasks = master is None or master.partition("[")[0] == "local"
            with _jvm_options("" if runs_tasks else _PLANNING_JVM):
                session = (builder.master(master) if master else builder).getOrCreate()
        except PySparkRuntimeError as error:
            raise no_java from error
        # Spark's own handler calls the JVM from within a call to it, and py4j logs every Ctrl-C as a crash.
        if on_interrupt and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
        logging.root.addFilter(_is_not_py4j)
        try:
            yield session
        finally:
            session.stop()
            logging.root.removeFilter(_is_not_py4j)


@contextmanager
def _jvm_options(options: str) -> Iterator[None]:
    """Gives these options to a driver that is started meanwhile. The user's own come later, and so win."""
    own = os.environ.get("SPARK_SUBMIT_OPTS", "")
    os.environ["SPARK_SUBMIT_OPTS"] = f"{options} {own}"
    try:
        yield
    finally:
        os.environ["SPARK_SUBMIT_OPTS"] = own


def _is_not_py4j(record: logging.LogRecord) -> bool:
    return "py4j" not in record.pathname
