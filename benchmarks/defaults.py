"""What the default methods cost at full size, against the papers' methods on the same logs."""

import shutil
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, timed_command
from benchmarks.whole import mining_seconds, stages

YARDSTICKS = {"liu": (("--methods", "simrank"), 3), "aol": (("--preset", "benz"), 2)}
MOST_GIB = 12


def defaults(bench: Bench) -> Iterator[Row]:
    folder = bench.folder / "model-defaults"
    for shape, (flags, most) in YARDSTICKS.items():
        for each in (flags, ()):  # compiles the kernels
            timed_command("mine", bench.log(shape, bench.scale / 100), "-o", folder, *each)
        yardstick = mining_seconds(bench, shape, folder, flags)
        default = timed_command("mine", bench.log(shape), "-o", folder)
        ratio = default.seconds / yardstick
        yield Row(
            f"`mine` with no options on `{shape}` ({stages(folder)})",
            default,
            f"`{' '.join(flags)}`: {yardstick:.1f} s",
            f"{ratio:.2f}×",
            f"at most {most}×; under {MOST_GIB} GiB",
            ratio <= most and default.peak_gib < MOST_GIB,
        )
        shutil.rmtree(folder)


SECTIONS = {"defaults": defaults}
