"""Whole commands, as a user runs them: mining at full size, look-ups and small logs."""

import json
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import querykin
from benchmarks.harness import Bench, Row, Timed, timed, timed_command

PAPER_RUNS = {"aol": ("--preset", "benz"), "liu": ("--methods", "simrank", "--min-users", "1")}


def model_folder(bench: Bench, shape: str, scale: float | None = None) -> Path:
    return bench.folder / f"model-{shape}-{scale or bench.scale:g}"


def mine_as_paper(bench: Bench, shape: str, scale: float | None = None) -> Timed:
    folder = model_folder(bench, shape, scale)
    shutil.rmtree(folder, ignore_errors=True)
    return timed_mine(bench, shape, folder, PAPER_RUNS[shape], scale)


def timed_mine(
    bench: Bench, shape: str, folder: Path, flags: tuple[str, ...], scale: float | None = None
) -> Timed:
    run = timed_command("mine", bench.log(shape, scale), "-o", folder, *flags)
    _figure(bench, shape, flags, scale).write_text(str(run.seconds))
    return run


def mining_seconds(bench: Bench, shape: str, folder: Path, flags: tuple[str, ...]) -> float:
    """From earlier in this run of the benchmark, if a section has timed the same command."""
    if not (kept := _figure(bench, shape, flags, None)).exists():
        timed_mine(bench, shape, folder, flags)
    return float(kept.read_text())


def _figure(bench: Bench, shape: str, flags: tuple[str, ...], scale: float | None) -> Path:
    return bench.run_folder / f"{shape}-{scale or bench.scale:g}{''.join(flags)}"


def large_model(bench: Bench, shape: str = "liu") -> Path:
    """The model that `mining` leaves behind, or else a new one."""
    if not model_folder(bench, shape).exists():
        mine_as_paper(bench, shape)
    return model_folder(bench, shape)


def demo_model(bench: Bench) -> Path:
    querykin.demo(bench.folder / "model-demo", methods="simrank", quiet=True)
    return bench.folder / "model-demo"


def sample_queries(folder: Path, count: int) -> list[str]:
    queries = querykin.load(folder).store.vocabulary("queries")
    return [queries.texts[n] for n in np.random.default_rng(0).choice(np.flatnonzero(queries.offered), count)]


def median_command(*arguments: object) -> Timed:
    runs = [timed_command(*arguments) for _ in range(9)]
    return Timed(statistics.median(run.seconds for run in runs), max(run.peak_gib for run in runs))


def stages(folder: Path) -> str:
    seconds = querykin.load(folder).info()["seconds"]
    return ", ".join(f"{stage} {spent:.1f} s" for stage, spent in seconds.items() if spent >= 0.05)


def mining(bench: Bench) -> Iterator[Row]:
    for shape, flags in PAPER_RUNS.items():
        mine_as_paper(bench, shape, bench.scale / 50)  # compiles the kernels
        tenth, whole = mine_as_paper(bench, shape, bench.scale / 10), mine_as_paper(bench, shape)
        slower, larger = whole.seconds / tenth.seconds, whole.peak_gib / tenth.peak_gib
        yield Row(
            f"`mine {' '.join(flags)}` on `{shape}` ({stages(model_folder(bench, shape))})",
            whole,
            f"a tenth of the log: {tenth.seconds:.1f} s, {tenth.peak_gib:.1f} GiB",
            f"{slower:.1f}× the time, {larger:.1f}× the memory",
            "under 8 GiB; at most 12×",
            whole.peak_gib < 8 and max(slower, larger) <= 12,
        )


def look_ups(bench: Bench) -> Iterator[Row]:
    large, small = large_model(bench), demo_model(bench)
    queries = sample_queries(large, 10_000)
    on_demo, on_large = (
        median_command("similar", small, "couch"),
        median_command("similar", large, queries[0]),
    )
    ratio = on_large.seconds / on_demo.seconds
    yield Row(
        "`similar` on the `liu` model, whole process",
        on_large,
        f"on the demo model: {on_demo.seconds:.3f} s",
        f"{ratio:.2f}×",
        "at most 1.5×; under 0.5 s",
        ratio <= 1.5 and on_large.seconds < 0.5,
    )
    helped = median_command("--help")
    yield Row("`--help`", helped, target="under 0.25 s", met=helped.seconds < 0.25)
    model = querykin.load(large)
    calls = timed(lambda: [model.similar(query) for query in queries])
    yield Row("10,000 calls of `Model.similar` on it", calls, result=f"{calls.seconds * 100:.0f} µs each")
    yield Row("`explain` on it", median_command("explain", large, *queries[:2]))
    yield Row("`info` on it", median_command("info", large))
    for suffix in ("csv", "parquet"):
        target = bench.folder / f"pairs.{suffix}"
        exported = timed_command("export", large, "--to", "pairs", "-o", target)
        target.unlink()
        yield Row(
            f"`export --to pairs` as {suffix}", exported, result=f"{model.info()['pairs']['simrank']:,} pairs"
        )


def small_logs(bench: Bench) -> Iterator[Row]:
    data, folder = bench.shared / "data", bench.folder / "model-small"
    depot = ("--column", "query=search_term", "--column", "resource=product_uid")
    for name, arguments in {
        "Best Buy": (data / "bestbuy-xbox/clicks.csv",),
        "Home Depot": (data / "homedepot/train.csv.gz", *depot),
        "Last.fm": (data / "lastfm-hetrec/triples.tsv.gz",),
        "Last.fm, `--preset benz`": (data / "lastfm-hetrec/triples.tsv.gz", "--preset", "benz"),
    }.items():
        timed_command("mine", *arguments, "-o", folder)
        second = timed_command("mine", *arguments, "-o", folder)
        options = json.loads(timed_command("info", folder, "--json").value)["settings"]
        querykin.mine(arguments[0], folder, quiet=True, **options)
        warm = timed(lambda: querykin.mine(arguments[0], folder, quiet=True, **options))  # noqa: B023
        yield Row(
            f"A second `mine` of {name}, whole process",
            second,
            f"the library call, all loaded: {warm.seconds:.2f} s",
            f"{second.seconds - warm.seconds:.2f} s to import and load kernels",
        )


def interrupts(bench: Bench) -> Iterator[Row]:
    for shape, flags in PAPER_RUNS.items():
        folder = bench.folder / "model-interrupted"
        command = [sys.executable, "-m", "querykin", "mine", bench.log(shape), "-o", folder, "-q", *flags]
        waits = []
        for delay in (3, 11, 27):
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                time.sleep(delay * bench.scale)
                process.send_signal(signal.SIGINT)
                wait = timed(process.wait)
            waits += [wait] if wait.value == 130 else []
        slowest = max(waits, key=lambda wait: wait.seconds)
        job = f"Ctrl-C during `mine` on `{shape}`, slowest of {len(waits)} moments"
        yield Row(job, slowest, target="within 1 s", met=slowest.seconds <= 1)


SECTIONS = {"mining": mining, "look-ups": look_ups, "small-logs": small_logs, "interrupts": interrupts}
