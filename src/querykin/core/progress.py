"""Timing the stages of a run, and showing their progress on standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_TERMINAL_TICK = 0.5
_LOG_FILE_TICK = 10.0
_SILENT_START = 1.0
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Records each stage's seconds and the notes for the user, and prints them unless it is quiet."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.seconds: dict[str, float] = {}
        self.notes: list[str] = []
        self.latest = ""
        """The stage that began last."""
        self._share: float | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage. Its progress is shown only if it takes more than a second."""
        started, finished = time.perf_counter(), threading.Event()
        self.latest, self._share = name, None
        ticker = threading.Thread(target=self._tick, args=(name, started, finished), daemon=True)
        ticker.start()
        try:
            yield
        finally:
            finished.set()
            ticker.join()
            self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - started, 3)

    def advance(self, done: float, total: float) -> None:
        """Record how much of the stage's current step is done."""
        self._share = done / total if done < total else None

    def note(self, message: str) -> None:
        """Tell the user something that they should know; the model keeps it for `info`."""
        self.notes.append(message)
        self._show(message, keep=True)

    def _tick(self, name: str, started: float, finished: threading.Event) -> None:
        if finished.wait(_SILENT_START):
            return
        while not finished.is_set():
            share = "" if self._share is None else f", this step {self._share:.0%}"
            self._show(f"{name}: running, {time.perf_counter() - started:.0f} s{share}", keep=False)
            finished.wait(_TERMINAL_TICK if sys.stderr.isatty() else _LOG_FILE_TICK)
        self._show(f"{name}: {time.perf_counter() - started:.1f} s", keep=True)

    def _show(self, line: str, keep: bool) -> None:
        if self.quiet:
            return
        terminal = sys.stderr.isatty()
        end = "" if terminal and not keep else "\n"
        print(_CLEAR_LINE * terminal + line, end=end, file=sys.stderr, flush=True)
