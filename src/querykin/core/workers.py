"""A thread pool for kernels that release the GIL, which stops at Ctrl-C or at the memory limit."""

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
_POLL_SECONDS = 0.05
_QUEUED_BLOCKS = 8
"""How many blocks `spread` queues for each thread, so that one slow block leaves no thread idle."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(count: int, size: int) -> list[Span]:
    """Cut `range(count)` into blocks of `size`, each given as (start, stop)."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def spans_by_cost(costs: NDArray[Any], budget: float) -> list[Span]:
    """Cut rows into blocks that each cost about `budget`, whatever the number of threads."""
    spent = np.cumsum(costs, dtype=np.float64)
    if not len(spent):
        return []
    ends = np.searchsorted(spent, np.arange(budget, spent[-1], budget)) + 1
    return list(pairwise(np.unique([0, *ends, len(spent)]).tolist()))


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """Return a function that gives each thread its own result of `make`, such as scratch space."""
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
    """Runs blocks of work on threads. Results keep the order of the blocks, whatever the thread count."""

    def __init__(
        self, threads: int | None = None, progress: Progress | None = None, scratch: Path | None = None
    ) -> None:
        self.threads = threads or usable_cores()
        self.scratch = scratch
        """The folder that large results spill to (see `core.spill`), or None to keep them in memory."""
        self._progress = progress or Progress(quiet=True)
        self._stopped = threading.Event()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (1,)  # It is pickled only for a Spark task, which has one core.

    def map(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> list[T]:
        """Call `work(start, stop)` for each block, in this process, so it may write to shared arrays."""
        return list(self._in_threads(work, blocks, len(blocks)))

    def side_by_side(self, *jobs: Callable[[], T]) -> list[T]:
        """Call each of some independent jobs, and return their results in order."""
        return self.map(lambda job, _: jobs[job](), spans(len(jobs), 1))

    def spread(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> Iterator[T]:
        """Like `map`, for work that only returns a result, and so may be sent to other machines.

        Results are yielded in order, and few are held at a time. On Spark, each call costs about a second.
        """
        return self._in_threads(work, blocks, _QUEUED_BLOCKS * self.threads)

    def alone(self) -> "Workers":
        """Return single-threaded workers that stop when these do, for use inside a block."""
        workers = Workers(1, None, self.scratch)
        workers._stopped = self._stopped
        return workers

    def _in_threads(self, work: Callable[[int, int], T], blocks: Sequence[Span], ahead: int) -> Iterator[T]:
        def run_block(block: Span) -> T:
            self.check()
            return work(*block)

        if self.threads == 1:  # `run` has limited BLAS to one thread too.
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
        """Run a job on another thread, so that the caller can be interrupted in the middle of a kernel.

        An interrupted job is abandoned while it runs, so it must not write files.
        """

        def limited() -> T:
            # Set in the job's own thread, as threadpoolctl ignores a limit within another thread's.
            with threadpool_limits(self.threads, "blas"):
                return job()

        pool = ThreadPoolExecutor(1)
        try:
            future = pool.submit(copy_context().run, limited)
            while not wait([future], _POLL_SECONDS).done:
                self.check()
            return future.result()
        except KeyboardInterrupt:
            self.stop()
            raise
        finally:
            pool.shutdown(wait=False)

    def stop(self) -> None:
        """Let no further block start. Any thread may call this."""
        self._stopped.set()

    def check(self) -> None:
        """Raise CancelledError if `stop` has been called."""
        if self._stopped.is_set():
            raise CancelledError
