"""What every section of the benchmark uses: generated logs, timers and the rows of the table."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

GIB = 2**30
MEMORY_CAP = 18 * GIB


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gib: float
    value: Any = None


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None where there is no target."""

    job: str
    ours: Timed
    peers: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None
    accuracy: str = ""


@dataclass(frozen=True)
class Bench:
    folder: Path
    """Where generated inputs are kept between runs."""
    scale: float
    run_folder: Path
    """For figures that the sections of one run share."""

    @property
    def shared(self) -> Path:
        if "QUERYKIN_SHARED" not in os.environ:
            sys.exit("Skipped: set QUERYKIN_SHARED to the folder with tools/make_log.py and data/.")
        return Path(os.environ["QUERYKIN_SHARED"]).resolve()

    def log(self, shape: str, scale: float | None = None, seed: int = 0) -> Path:
        """The generated `liu` or `aol` log, written on first use."""
        scale = scale or self.scale
        path = self.folder / f"{shape}-{scale:g}{f'-seed{seed}' if seed else ''}.tsv"
        if not path.exists():
            part = path.with_suffix(".part")
            maker = self.shared / "tools" / "make_log.py"
            arguments = [shape, part, "--scale", str(scale), "--seed", str(seed)]
            subprocess.run([sys.executable, maker, *arguments], check=True)
            part.rename(path)
        return path


def timed(job: Callable[[], Any], process: psutil.Process | None = None) -> Timed:
    """Wall time of a call, and the peak resident memory of the process meanwhile, inputs included."""
    watched, finished, peak = process or psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while True:
            try:
                peak[0] = max(peak[0], watched.memory_info().rss)
            except psutil.NoSuchProcess:
                return
            if peak[0] > MEMORY_CAP:
                print(f"Stopped: over the memory cap of {MEMORY_CAP // GIB} GiB.", file=sys.stderr)
                watched.kill()
            if finished.wait(0.02):
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    started = time.perf_counter()
    try:
        value = job()
        seconds = time.perf_counter() - started
    finally:
        finished.set()
        watcher.join()
    return Timed(seconds, peak[0] / GIB, value)


def timed_process(*command: object, **variables: object) -> Timed:
    """A whole process with these environment variables, start-up included. The value is its output."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    started = time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    )
    run = timed(process.communicate, process)
    output, errors = run.value
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}:\n{errors}")
    return Timed(time.perf_counter() - started, run.peak_gib, output)


def timed_command(*arguments: object, **variables: object) -> Timed:
    return timed_process(sys.executable, "-m", "querykin", *arguments, **variables)
