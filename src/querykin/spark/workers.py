"""Workers whose blocks of rows and groups of components run on Spark's executors."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from querykin.core.progress import Progress
from querykin.core.workers import Span, T, Workers
from querykin.spark.tasks import packed, relayed, streamed

_TASKS_A_CORE = 2
_MOST_BLOCKS_A_TASK = 64
"""The driver holds two tasks' results at a time."""


class SparkWorkers(Workers):
    def __init__(self, session: Any, threads: int | None, progress: Progress, scratch: Path) -> None:
        super().__init__(threads, progress, scratch)
        self._context = session.sparkContext

    def spread(self, work: Callable[[int, int], T], blocks: Sequence[Span]) -> Iterator[T]:
        if not blocks:
            return
        shared = self._context.broadcast(_Parcel(work))

        def run_task(own: Iterable[Span]) -> Iterator[T]:
            work = shared.value
            with threadpool_limits(1, "blas"):  # or the rounding would depend on the executor's cores
                yield from starmap(work, own)

        tasks = max(_TASKS_A_CORE * self._context.defaultParallelism, len(blocks) // _MOST_BLOCKS_A_TASK)
        try:
            results = self._context.parallelize(blocks, min(tasks, len(blocks))).mapPartitions(
                relayed(run_task)
            )
            for done, result in enumerate(streamed(results), 1):
                self.check()
                self._progress.advance(done, len(blocks))
                yield result
        finally:
            shared.destroy()


class _Parcel:
    """It arrives as what it holds, which each of an executor's processes unpacks once."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (packed(self._content),)
