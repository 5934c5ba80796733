"""From rows of scores to lists."""

from collections.abc import Callable

import numpy as np

from querykin.core.arrays import Csr, Doubles, Lists, Longs
from querykin.core.jit import jit
from querykin.core.workers import spans
from querykin.measures.job import Cut, Job
from querykin.measures.selection import empty_keys, join_lists, keep_best, key_of, lists_of


@jit
def _select(scores: Doubles, first: int, cut: Cut, keys: Longs) -> None:
    for row in range(len(scores)):
        for term in range(scores.shape[1]):
            if scores[row, term] != 0 and cut.offered[term] and term != first + row:
                keep_best(keys, row, key_of(scores[row, term], cut.tie_rank[term]))


def rank_rows(scores: Callable[[int, int], Doubles], job: Job) -> Lists:
    def block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, job.cut.top)
        _select(np.ascontiguousarray(scores(start, stop), np.float64), start, job.cut, keys)
        return lists_of(keys, job.cut)

    return join_lists(job.workers.map(block, spans(len(job.cut.offered), 64)))


def rank_cosines(vectors: Csr, job: Job) -> Lists:
    rows = vectors.scipy().astype(np.float64)
    columns = rows.T.tocsr()
    scale = 1 / np.sqrt(np.maximum(rows.multiply(rows).sum(axis=1), 1))
    return rank_rows(lambda a, b: (rows[a:b] @ columns).toarray() * scale * scale[a:b, None], job)
