"""Reading and writing memory sizes, and holding this process to `--memory-limit`."""

import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from querykin.core.errors import QuerykinError

_SIZE = re.compile(r"(\d+\.?\d*) *([kmgt])(i?b?)", re.IGNORECASE)
_WATCH_SECONDS = 0.02
_EVICT_FROM = 0.85
"""The share of the limit from which mapped files and Arrow's unused memory are released."""


def parse_size(text: str) -> int:
    """Return a size in bytes. 4GB is 4 × 10⁹; 4GiB, and 4g as Docker and Spark write it, are 4 × 2³⁰."""
    if not (match := isinstance(text, str) and _SIZE.fullmatch(text.strip())) or not float(match[1]):
        raise QuerykinError(f"--memory-limit must be a size such as 4GB, 512MB or 1.5GiB, not {text!r}.")
    base = 1000 if match[3].lower() == "b" else 1024
    return int(float(match[1]) * base ** ("kmgt".index(match[2].lower()) + 1))


def spell_size(size: float) -> str:
    """Write a number of bytes in GB, rounded up so that it would do as a limit."""
    return f"{math.ceil(size / 1e8) / 10:g}GB"


def resident_bytes() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


@contextmanager
def watching(limit: int, stop: Callable[[], None]) -> Iterator[None]:
    """Watch this process's resident memory from a background thread.

    Near `limit` bytes, it releases what can be read back from disk. Above it, it keeps calling `stop`.
    """
    import pyarrow as pa

    from querykin.core.spill import evict

    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_WATCH_SECONDS):
            if resident_bytes() > _EVICT_FROM * limit:
                evict()
                pa.default_memory_pool().release_unused()
                if resident_bytes() > limit:
                    stop()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
