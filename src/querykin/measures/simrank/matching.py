"""Finding the rows of a matrix that are in the same proportions."""

from functools import partial
from typing import Any

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Ids
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import spans
from querykin.measures.job import Job

_AHEAD = 32
_BLOCK = 500_000


def match_rows(weights: Csr, totals: Doubles, shared: Bools, job: Job) -> tuple[Ids, Ids]:
    """Number the sets of proportional rows, and name each one's first. A row with nothing `shared` is -1."""
    marks, order, workers = np.empty(weights.height, np.uint64), job.cut.by_tie_rank, job.workers
    workers.map(partial(_fingerprint, weights, totals, shared, marks), spans(len(marks), _BLOCK))
    marks = np.concatenate(
        workers.map(lambda start, stop: marks[order[start:stop]], spans(max(len(marks), 1), _BLOCK))
    )
    linked, marks = order[is_linked := marks != 0], marks[is_linked]
    numbers, firsts = np.full(weights.height, -1, np.int32), np.empty(len(linked), np.int32)
    table = np.full(1 << (3 * len(linked) // 2).bit_length(), -1, np.int32)
    return numbers, firsts[: _match(weights, totals, linked, marks, table, numbers, firsts)]


@kernel
def _fingerprint(weights: Csr, totals: Doubles, shared: Bools, marks: Any, start: int, stop: int) -> None:
    """An odd hash of each row's proportions, or 0 if it has no shared resource."""
    for row in range(start, stop):
        mark, linked = np.uint64(0), False
        for edge in range(weights.indptr[row], weights.indptr[row + 1]):
            share = np.float64(weights.values[edge] / totals[row]).view(np.uint64)
            mark = (mark + share + np.uint64(weights.indices[edge])) * np.uint64(0x9E3779B97F4A7C15)
            mark ^= mark >> np.uint64(29)
            prefetch(shared, weights.indices[min(edge + 2 * _AHEAD, len(weights.indices) - 1)])
            linked |= shared[weights.indices[edge]]
        marks[row] = mark << np.uint64(1) | np.uint64(1) if linked else np.uint64(0)


@helper
def _proportional(weights: Csr, totals: Doubles, one: int, other: int) -> bool:
    start, shift = weights.indptr[one], weights.indptr[other] - weights.indptr[one]
    if weights.indptr[other + 1] - weights.indptr[one + 1] != shift:
        return False
    for edge in range(start, weights.indptr[one + 1]):
        if weights.indices[edge] != weights.indices[edge + shift]:
            return False
        if weights.values[edge] / totals[one] != weights.values[edge + shift] / totals[other]:
            return False
    return True


@kernel
def _match(
    weights: Csr, totals: Doubles, rows: Ids, marks: Any, table: Ids, of_query: Ids, firsts: Ids
) -> int:
    """Give each row the group of the first row with its proportions. Returns the number of groups."""
    count, mask = 0, len(table) - 1
    for at in range(len(rows)):
        prefetch(table, np.int64(marks[min(at + _AHEAD, len(rows) - 1)] >> np.uint64(1)) & mask)
        soon = table[np.int64(marks[min(at + _AHEAD // 2, len(rows) - 1)] >> np.uint64(1)) & mask]
        prefetch(marks, soon)
        prefetch(rows, soon)
        slot = np.int64(marks[at] >> np.uint64(1)) & mask
        while table[slot] >= 0:
            seen = table[slot]
            if marks[seen] == marks[at] and _proportional(weights, totals, rows[seen], rows[at]):
                of_query[rows[at]] = of_query[rows[seen]]
                break
            slot = (slot + 1) & mask
        else:
            table[slot], of_query[rows[at]], firsts[count] = at, count, rows[at]
            count += 1
    return count
