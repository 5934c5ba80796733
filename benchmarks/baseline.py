"""Timing 0.1.0 beside this version, in processes of its own.

QUERYKIN_BASELINE names the `src` folder of a checkout of that release. Without it, nothing is run.
"""

import os
import sys

from benchmarks.harness import Bench, Timed, timed_process


def baseline_python(bench: Bench, *arguments: object, **variables: object) -> Timed | None:
    """Python with these arguments, where `import querykin` gives 0.1.0. The value is its standard output."""
    if not (source := os.environ.get("QUERYKIN_BASELINE")):
        return None
    settings = {"PYTHONPATH": source, "NUMBA_CACHE_DIR": bench.folder / "baseline-kernels"} | variables
    return timed_process(sys.executable, *arguments, **settings)


def baseline_command(bench: Bench, *arguments: object, **variables: object) -> Timed | None:
    """A command of 0.1.0. Its first run compiles its kernels, so run a small job before the timed one."""
    return baseline_python(bench, "-m", "querykin", *arguments, **variables)
