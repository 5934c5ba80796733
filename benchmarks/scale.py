"""Logs larger than memory, and what Spark costs."""

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import querykin
from benchmarks.baseline import baseline_command
from benchmarks.harness import GIB, Bench, Row, timed_command
from benchmarks.unfiltered import unfiltered_log
from benchmarks.whole import stages
from querykin.core.memory import parse_size

LIMIT = "4GB"
PAIRS = 200_000_000
TWO_EXECUTORS = ("--master", "local-cluster[2,1,1024]")


def beyond_memory(bench: Bench) -> Iterator[Row]:
    folder, temp = bench.folder / "model-unfiltered", bench.folder / "temp"
    temp.mkdir(exist_ok=True)
    flags = ("-o", folder, "--preset", "liu", "--memory-limit", LIMIT, "--temp-dir", temp)
    logs = [unfiltered_log(bench, int(PAIRS * bench.scale / share)) for share in (10, 1)]
    timed_command("mine", bench.log("liu", 0.02), *flags)  # compiles the kernels
    tenth = timed_command("mine", logs[0], *flags)
    finished, free = threading.Event(), [shutil.disk_usage(temp).free]

    def watch_disk() -> None:
        while not finished.wait(0.5):
            free.append(shutil.disk_usage(temp).free)

    threading.Thread(target=watch_disk, daemon=True).start()
    whole = timed_command("mine", logs[1], *flags)
    finished.set()
    facts = querykin.load(folder).info()
    pairs = facts["before_filters"]["edges"]
    slower, of_limit = whole.seconds / tenth.seconds, whole.peak_gib * GIB / parse_size(LIMIT)
    yield Row(
        f"`mine --preset liu --memory-limit {LIMIT}` on {pairs:,} pairs ({stages(folder)})",
        whole,
        f"a tenth of the log: {tenth.seconds:.1f} s, {tenth.peak_gib:.1f} GiB",
        f"{of_limit:.2f}× the limit, {slower:.1f}× the time; {(free[0] - min(free)) / 1e9:.0f} GB of disk",
        "at most 1.25×; at most 12×",
        of_limit <= 1.25 and slower <= 12,
        f"{facts['edges']:,} edges kept",
    )


def beside_duckdb(bench: Bench, name: str, *arguments: object, most: int | None = None) -> Row:
    """Spark may take `most` times DuckDB's time. Peak memory is that of the driver's Python process."""
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    own, other = bench.run_folder / "duckdb", bench.run_folder / "spark"
    alone = timed_command("mine", *arguments, "-o", own)
    spread = timed_command("mine", *arguments, "-o", other, *TWO_EXECUTORS)
    slower, is_same = spread.seconds / alone.seconds, _digests(own) == _digests(other)
    row = Row(
        f"{name}, on two executors ({stages(other)})",
        spread,
        f"DuckDB: {alone.seconds:.1f} s, {alone.peak_gib:.1f} GiB",
        f"{slower:.1f}× its time",
        f"at most {most}×; the same model" if most else "the same model",
        is_same and (most is None or slower <= most),
        "every array is equal" if is_same else "the models differ",
    )
    for folder in (own, other):  # a model's rules say which are new since the one that it replaces
        shutil.rmtree(folder)
    return row


def spark_on_text(bench: Bench) -> Iterator[Row]:
    shop = bench.shared / "data/bestbuy-xbox/clicks.csv"
    querykin.mine(shop, quiet=True)  # compiles the kernels
    yield beside_duckdb(bench, "Best Buy, no options", shop)
    yield beside_duckdb(bench, "A tenth of `aol` in one file, no options", bench.log("aol", bench.scale / 10))


def spark_on_parquet(bench: Bench) -> Iterator[Row]:
    pairs, small, old = int(PAIRS * bench.scale / 10), bench.log("liu", 0.02), bench.run_folder / "baseline"
    querykin.mine(small, preset="liu", quiet=True)  # compiles the kernels
    job = (unfiltered_log(bench, pairs), "--preset", "liu")
    row = beside_duckdb(bench, f"{pairs:,} unfiltered pairs, `--preset liu`", *job, most=8)
    baseline_command(bench, "mine", small, "--preset", "liu", "-o", old)  # compiles its kernels
    if before := baseline_command(bench, "mine", *job, "-o", old, *TWO_EXECUTORS):
        row = replace(row, peers=f"{row.peers}; 0.1.0 on Spark: {before.seconds:.1f} s")
    yield row


def _digests(folder):
    return {
        key: hashlib.sha1(np.asarray(leaf).tobytes()).digest()
        for key, leaf in querykin.load(folder).store.leaves.items()
    }


SECTIONS = {"spark": spark_on_text, "spark-parquet": spark_on_parquet}
LONG_SECTIONS = {"beyond-memory": beyond_memory}
