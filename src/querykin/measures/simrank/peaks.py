"""The best targets of a source whose scores on one side of its component are all known."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.measures.simrank.cells import Cells, bar_of, offer_group

_PEAK = 0.125
"""Targets are sought through the nodes whose score is at least this share of the highest."""


class Targets(NamedTuple):
    rows: Csr
    """A target's score is its row times the source's scores on the solved side."""
    columns: Csr
    sums: Doubles
    largest_sum: float
    first: int

    @classmethod
    def of(cls, rows: Any, first: int) -> "Targets":
        sums = rows.sum(axis=1, dtype=np.float64)
        return cls(Csr.of(rows), Csr.of(rows.T), sums, float(sums.max()), first)


@helper
def _score(targets: Targets, target: int, scores: Doubles, row: int) -> float:
    total = 0.0
    for edge in range(targets.rows.indptr[target], targets.rows.indptr[target + 1]):
        total += targets.rows.values[edge] * scores[row, targets.rows.indices[edge]]
    return total


@kernel
def pick_targets(
    scores: Doubles, targets: Targets, cells: Cells, start: int, surplus: Doubles, found: Ids, keys: Longs
) -> None:
    """Score only the targets that could make the list, given what they get from the peaks of a row."""
    columns, size = targets.columns, len(targets.sums)
    for row in range(len(keys)):
        highest = level = 0.0
        for node in range(scores.shape[1]):
            highest = max(highest, scores[row, node])
        for node in range(scores.shape[1]):
            level = max(level, scores[row, node] if scores[row, node] <= _PEAK * highest else 0.0)
        count = 0
        for node in range(scores.shape[1]):
            if scores[row, node] > level:
                for edge in range(columns.indptr[node], columns.indptr[node + 1]):
                    found[count] = target = columns.indices[edge]
                    count += surplus[target] == 0
                    surplus[target] += columns.values[edge] * (scores[row, node] - level) + 1e-300
        bar = bar_of(keys, row)
        for at in range(count + size):
            if at == count and level * targets.largest_sum < bar:
                break
            target = found[at] if at < count else at - count
            if surplus[target] + level * targets.sums[target] >= bar and (at < count or not surplus[target]):
                offer_group(
                    cells,
                    keys,
                    row,
                    start + row,
                    targets.first + target,
                    _score(targets, target, scores, row),
                )
                bar = bar_of(keys, row)
        for at in range(count):
            surplus[found[at]] = 0.0
