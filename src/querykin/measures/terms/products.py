"""Rows of X·Xᵀ for a count matrix X, a strip at a time, so that no terms by terms matrix is ever held.

A short column adds its few pairs one by one. For the long columns the strip's own terms are laid out as a
dense panel, and each entry of another term then adds to all of the strip at once.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs, offsets_of
from querykin.core.jit import jit
from querykin.core.workers import per_thread
from querykin.measures.terms.machine import LANES, empty_panel, prefetch, sum_rows

_LONG_SHARE = 1 / 20
"""A column is long if it holds this share of the terms: about where the two ways cost the same."""
_RUN = 128
"""Products summed in float32 before the sum moves to float64. It bounds the error at 8e-6."""
_AHEAD = 12


class _Long(NamedTuple):
    indptr: Longs
    columns: Ids
    counts: Floats
    weights: Floats


class _Short(NamedTuple):
    indptr: Longs
    starts: Longs
    """For each entry of a row, where its partners start among the cells."""
    lengths: Ids
    factors: Floats
    cells: Ids
    """(row, count), column by column."""


class Products:
    """Rows and columns are numbered by their place in `order`, which should put the fullest rows first.

    With `weights` the product is X·diag(weights)·Xᵀ. With `upper`, only what lies right of the diagonal is valid.
    """

    def __init__(self, counts: Csr, order: Ids, weights: Floats | None = None, upper: bool = False) -> None:
        lengths = np.zeros(counts.width, np.int32)
        _count(counts.indices, lengths)
        is_long = lengths > _LONG_SHARE * counts.height
        long_count, long_size = int(is_long.sum()), int(lengths[is_long].sum())
        short_size = len(counts.indices) - long_size
        weights = np.ones(counts.width, np.float32) if weights is None else weights
        self._upper = upper
        self._long = _Long(
            np.zeros(len(order) + 1, np.int64),
            np.empty(long_size, np.int32),
            np.empty(long_size, np.float32),
            weights[is_long],
        )
        self._short = _Short(
            np.zeros(len(order) + 1, np.int64),
            np.zeros(short_size + _AHEAD, np.int64),
            np.empty(short_size, np.int32),
            np.empty(short_size, np.float32),
            np.empty((short_size, 2), np.int32),
        )
        bounds = offsets_of(np.where(is_long, 0, lengths))
        cursors = np.where(is_long, -np.cumsum(is_long), bounds[:-1])
        _split(counts, order, weights, upper, bounds, cursors, self._long, self._short)
        self._panel = per_thread(lambda: empty_panel(long_count))

    def add_to(self, strip: Doubles, start: int, stop: int) -> None:
        """Add rows `start` to `stop`, at most `LANES` of them, to a strip from `empty_strip`."""
        sums = np.empty(LANES, np.float32), np.empty(LANES)
        _add_long(self._long, start, stop, start if self._upper else 0, self._panel(), *sums, strip)
        _add_short(self._short, start, stop, strip)


def empty_strip(terms: int) -> Doubles:
    # Rows an odd number of cache lines apart do not evict each other.
    return np.zeros((LANES, (terms // 8 + 1 | 1) * 8))


@jit
def _count(columns: Ids, lengths: Ids) -> None:
    for column in columns:
        lengths[column] += 1


@jit
def _split(
    counts: Csr,
    order: Ids,
    weights: Floats,
    upper: bool,
    bounds: Longs,
    cursors: Longs,
    long: _Long,
    short: _Short,
) -> None:
    """A column's cursor is its next free cell, or for a long column the complement of its new number."""
    long_at = short_at = 0
    for row in range(len(order)):
        for entry in range(counts.indptr[order[row]], counts.indptr[order[row] + 1]):
            column, count = counts.indices[entry], counts.values[entry]
            cell = cursors[column]
            if cell < 0:
                long.columns[long_at], long.counts[long_at] = ~cell, count
                long_at += 1
                continue
            cursors[column] = cell + 1
            short.cells[cell, 0], short.cells[cell, 1] = row, count
            first = cell + 1 if upper else bounds[column]
            short.starts[short_at], short.lengths[short_at] = first, bounds[column + 1] - first
            short.factors[short_at] = count * weights[column]
            short_at += first < bounds[column + 1]
        long.indptr[row + 1], short.indptr[row + 1] = long_at, short_at


@jit
def _add_long(
    long: _Long, start: int, stop: int, first: int, panel: Floats, run: Floats, total: Doubles, strip: Doubles
) -> None:
    indptr, columns, counts, weights = long
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            panel[columns[entry], row - start] = counts[entry] * weights[columns[entry]]
    for other in range(first, len(indptr) - 1):
        end = indptr[other + 1]
        if indptr[other] == end:
            continue
        for lane in range(LANES):
            total[lane] = 0
        for entry in range(indptr[other], end, _RUN):
            sum_rows(run, panel, columns, counts, entry, min(entry + _RUN, end))
            for lane in range(LANES):
                total[lane] += run[lane]
        for lane in range(LANES):
            strip[lane, np.uint64(other)] += total[lane]
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            panel[columns[entry], row - start] = 0


@jit
def _add_short(short: _Short, start: int, stop: int, strip: Doubles) -> None:
    indptr, starts, lengths, factors, cells = short
    flat = cells.reshape(-1)
    for row in range(start, stop):
        sums = strip[row - start]
        for entry in range(indptr[row], indptr[row + 1]):
            for line in range(3):
                prefetch(cells, starts[entry + _AHEAD] + 8 * line)
            factor = np.float64(factors[entry])
            # Unsigned indices spare numba's test for negative ones.
            for cell in range(starts[entry], starts[entry] + lengths[entry]):
                sums[np.uint32(flat[np.uint64(2 * cell)])] += factor * flat[np.uint64(2 * cell + 1)]
