"""Threads for kernels that release the GIL, and a way to stop them at Ctrl-C."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from querykin.core.progress import Progress

T = TypeVar("T")
Span = tuple[int, int]
_PATIENCE_SECONDS = 0.05
_AHEAD = 8
"""Blocks in hand for each thread, so that one slow block leaves none idle."""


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
    return _PerThread(make)


class _PerThread(Generic[T]):
    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._own: dict[int, T] = {}

    def __call__(self) -> T:
        if (thread := threading.get_ident()) not in self._own:
            self._own[thread] = self._make()
        return self._own[thread]

    def __reduce__(self) -> tuple[Any, ...]:
        return per_thread, (self._make,)


class Workers:
    def __init__(
        self, threads: int | None = None, progress: Progress | None = None, scratch: Path | None = None
    ) -> None:
        self.threads = threads or usable_cores()
        self.scratch = scratch
        """Where large results are kept; see `core.room`."""
        self._progress = progress or Progress(quiet=True)
        self._stopped = threading.Event()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (1,)  # in a task on a cluster, which has one core

    def map(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> list[T]:
        """Call `work(start, stop)` for each block, side by side in this process. It may fill arrays."""
        return list(self._in_threads(work, blocks, len(blocks)))

    def spread(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> Iterator[T]:
        """Like `map`, for work that only returns a result, and so may be sent to other machines.

        Results come in order, and few are held at a time. A call costs a cluster a second or so.
        """
        return self._in_threads(work, blocks, _AHEAD * self.threads)

    def alone(self) -> "Workers":
        """For use within a block, where the other cores are taken."""
        workers = Workers(1, None, self.scratch)
        workers._stopped = self._stopped
        return workers

    def _in_threads(self, work: Callable[[int, int], T], blocks: Sequence[Span], ahead: int) -> Iterator[T]:
        def run_block(block: Span) -> T:
            self.check()
            return work(*block)

        if self.threads == 1:  # and so has BLAS
            yield from map(run_block, blocks)
            return
        pool, waiting = ThreadPoolExecutor(self.threads), iter(blocks)
        with threadpool_limits(1, "blas"):
            try:
                running = deque(pool.submit(run_block, block) for block in islice(waiting, ahead))
                for done in range(1, len(blocks) + 1):
                    result = running.popleft().result()
                    running.extend(pool.submit(run_block, block) for block in islice(waiting, 1))
                    self._progress.advance(done, len(blocks))
                    yield result
            finally:
                pool.shutdown(cancel_futures=True)

    def run(self, job: Callable[[], T]) -> T:
        """Run a job that writes no files off the main thread, so that stopping need not wait for a kernel."""

        def limited() -> T:
            # Set in the job's own thread, as threadpoolctl ignores a limit within another thread's.
            with threadpool_limits(self.threads, "blas"):
                return job()

        pool = ThreadPoolExecutor(1)
        try:
            future = pool.submit(copy_context().run, limited)
            while not wait([future], _PATIENCE_SECONDS).done:
                self.check()
            return future.result()
        except KeyboardInterrupt:
            self.stop()
            raise
        finally:
            pool.shutdown(wait=False)

    def stop(self) -> None:
        """From any thread. No further block starts."""
        self._stopped.set()

    def check(self) -> None:
        if self._stopped.is_set():
            raise CancelledError
