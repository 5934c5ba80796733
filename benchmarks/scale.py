"""Logs larger than memory, and what Spark costs."""

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator

import numpy as np

import querykin
from benchmarks.harness import GIB, Bench, Row, timed_command
from benchmarks.unfiltered import unfiltered_log
from benchmarks.whole import stages
from querykin.core.memory import parse_size

LIMIT = "4GB"
PAIRS = 200_000_000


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


def spark(bench: Bench) -> Iterator[Row]:
    """Peak memory is that of the driver's Python process."""
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    jobs = {
        "Best Buy, no options": (bench.shared / "data/bestbuy-xbox/clicks.csv",),
        "a tenth of `aol`, no options": (bench.log("aol", bench.scale / 10),),
        "20 million unfiltered pairs, `--preset liu`": (
            unfiltered_log(bench, int(PAIRS * bench.scale / 10)),
            *("--preset", "liu"),
        ),
    }
    own, other = bench.folder / "model-duckdb", bench.folder / "model-spark"
    for name, arguments in jobs.items():
        timed_command("mine", *arguments, "-o", own)  # compiles the kernels
        alone = timed_command("mine", *arguments, "-o", own)
        spread = timed_command("mine", *arguments, "-o", other, "--master", "local-cluster[2,1,1024]")
        same = _digests(own) == _digests(other)
        yield Row(
            f"{name}, on two executors ({stages(other)})",
            spread,
            f"DuckDB: {alone.seconds:.1f} s, {alone.peak_gib:.1f} GiB",
            f"{spread.seconds / alone.seconds:.1f}× its time",
            "the same model",
            same,
        )


def _digests(folder):
    return {
        key: hashlib.sha1(np.asarray(leaf).tobytes()).digest()
        for key, leaf in querykin.load(folder).store.leaves.items()
    }


SECTIONS = {"spark": spark}
LONG_SECTIONS = {"beyond-memory": beyond_memory}
