"""Threads for kernels that release the GIL, and a way to stop them at Ctrl-C."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from querykin.core.progress import Progress

T = TypeVar("T")
Span = tuple[int, int]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(count: int, size: int) -> list[Span]:
    """Cut `range(count)` into blocks of `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def spans_by_cost(costs: NDArray[Any], budget: float) -> list[Span]:
    """Cut rows into blocks that each cost about `budget`, whatever the number of threads."""
    spent = np.cumsum(costs, dtype=np.float64)
    if not len(spent):
        return []
    ends = np.searchsorted(spent, np.arange(budget, spent[-1], budget)) + 1
    return list(pairwise(np.unique([0, *ends, len(spent)]).tolist()))


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """Scratch space that each thread makes once and reuses for all its blocks."""
    own: Callable[[int], T] = cache(lambda _thread: make())
    return lambda: own(threading.get_ident())


class Workers:
    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        self.threads = threads or usable_cores()
        self._progress = progress or Progress(quiet=True)
        self._stopped = False

    def map(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> list[T]:
        """Call `work(start, stop)` for each block, side by side, with BLAS held to one thread."""

        def run_block(block: Span) -> T:
            if self._stopped:
                raise CancelledError
            return work(*block)

        if len(blocks) < 2:
            return [run_block(block) for block in blocks]
        results: list[T] = []
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(self.threads) as pool:
            for result in pool.map(run_block, blocks):
                results.append(result)
                self._progress.advance(len(results), len(blocks))
        return results

    def run(self, job: Callable[[], T]) -> T:
        """Run a job that writes no files off the main thread, so that Ctrl-C need not wait for a kernel."""
        pool = ThreadPoolExecutor(1)
        try:
            with threadpool_limits(self.threads, "blas"):
                return pool.submit(job).result()
        except KeyboardInterrupt:
            self._stopped = True
            raise
        finally:
            pool.shutdown(wait=False)
