"""Whole commands beside 0.1.0's, on logs from a seed that nothing was tuned on."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.baseline import baseline_command
from benchmarks.harness import Bench, Row, Timed, timed_command
from benchmarks.interfaces import write_catalog
from benchmarks.term_inputs import SEARCH_SHAPES, search_log
from benchmarks.whole import stages

SEED = 23


def compared(job: str, ours: Timed, earlier: Timed | None, least: float) -> Row:
    if not earlier:
        return Row(job, ours)
    gain, peer = earlier.seconds / ours.seconds, f"0.1.0: {earlier.seconds:.3g} s, {earlier.peak_gib:.1f} GiB"
    return Row(job, ours, peer, f"{gain:.2f}× as fast", f"{least:g}×", gain >= least)


def mine_with_both(bench: Bench, log: Path, *flags: object) -> tuple[Timed, Timed | None]:
    """Leaves the models `ours` and `earlier` in the run's folder."""
    for name in ("ours", "earlier"):
        shutil.rmtree(bench.run_folder / name, ignore_errors=True)
    return (
        timed_command("mine", log, *flags, "-o", bench.run_folder / "ours"),
        baseline_command(bench, "mine", log, *flags, "-o", bench.run_folder / "earlier"),
    )


def compile_both(bench: Bench) -> None:
    mine_with_both(bench, bench.shared / "data/lastfm-hetrec/triples.tsv.gz")
    mine_with_both(bench, bench.log("aol", 0.002))


def first_run(bench: Bench) -> Iterator[Row]:
    shop = bench.shared / "data/bestbuy-xbox"
    mine = ("mine", shop / "clicks.csv", "--catalog", shop / "catalog.csv", "-o")
    for job, ours, earlier in (
        ("`demo`", ("demo",), ("demo",)),
        (
            "`mine` of Best Buy",
            (*mine, bench.run_folder / "first"),
            (*mine, bench.run_folder / "first-earlier"),
        ),
    ):
        with tempfile.TemporaryDirectory() as cache:
            for which in ("The first", "A later"):
                yield compared(
                    f"{which} {job}",
                    timed_command(*ours, NUMBA_CACHE_DIR=cache),
                    baseline_command(bench, *earlier, NUMBA_CACHE_DIR=cache),
                    2 if which == "The first" else 1 / 1.5,
                )


def default_shapes(bench: Bench) -> Iterator[Row]:
    compile_both(bench)
    for shape in SEARCH_SHAPES:
        runs = mine_with_both(bench, search_log(bench, shape, SEED))
        yield compared(f"`mine` of `{shape}` ({stages(bench.run_folder / 'ours')})", *runs, 2)


def replay_and_study(bench: Bench) -> Iterator[Row]:
    compile_both(bench)
    log, catalog = bench.log("aol", bench.scale / 10, SEED), bench.run_folder / "catalog.csv"
    ours, earlier = bench.run_folder / "ours", bench.run_folder / "earlier"
    write_catalog(log, catalog)
    yield compared("`mine` of a tenth of `aol`", *mine_with_both(bench, log, "--catalog", catalog), 1)
    for verb, *arguments in (("replay", log), ("study", "-o", bench.run_folder / "study.html")):
        runs = timed_command(verb, ours, *arguments), baseline_command(bench, verb, earlier, *arguments)
        yield compared(f"`{verb}` on it", *runs, 3)


def defaults(bench: Bench) -> Iterator[Row]:
    compile_both(bench)
    for shape in ("liu", "aol"):
        runs = mine_with_both(bench, bench.log(shape))
        yield compared(f"`mine` with no options on `{shape}` ({stages(bench.run_folder / 'ours')})", *runs, 1)


SECTIONS = {
    "first-run": first_run,
    "default-shapes": default_shapes,
    "replay-study": replay_and_study,
    "defaults": defaults,
}
