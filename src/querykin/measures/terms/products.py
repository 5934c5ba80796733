"""The upper triangle of X·Xᵀ for a count matrix X, a strip of rows at a time, so that it is never held whole.

A short column adds its few pairs one by one. For the long columns the strip's own terms are laid out as a
dense panel, and each entry of a later term then adds to all of the strip at once. As later terms are
rarer, that is far less work than a dense product.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr, Doubles, Ids, Longs, offsets_of
from querykin.core.jit import jit, prefetch
from querykin.core.workers import per_thread
from querykin.measures.terms.panels import Panel, empty_panel, gather

LANES = 128
_PANEL_BITS = 16
_LINES = LANES * _PANEL_BITS // 512
_LONG_SHARE = 1 / 50
"""A column is long if it holds this share of the terms: about where the two ways cost the same."""
_RUN = 128
"""Products summed in float32 before the sum moves to float64. It bounds the error at 8e-6."""
_AHEAD = 12


class _Short(NamedTuple):
    cells: NDArray[np.uint32]
    """Column by column, each a count above `row_bits` bits of row."""
    row_bits: int
    indptr: Longs
    entries: Longs
    """Row by row, each the number of later cells in its column above `_CELL_BITS` bits of its own cell."""


_CELL_BITS = 40


class Products:
    """Rows and columns are numbered by their place in `order`, which should put the fullest rows first."""

    def __init__(self, counts: Csr, order: Ids) -> None:
        row_bits = counts.height.bit_length()
        lengths = np.zeros(counts.width, np.int32)
        _count(counts.indices, lengths)
        is_long = lengths > _LONG_SHARE * counts.height
        is_long[counts.indices[counts.values >= 2 ** (32 - row_bits)]] = True  # too large for a cell
        long_count, long_size = int(is_long.sum()), int(lengths[is_long].sum())
        lengths[is_long] = 0
        starts, short_size = offsets_of(lengths), len(counts.indices) - long_size
        cursors = starts[:-1] + (lengths.astype(np.int64) - 1 << _CELL_BITS)
        cursors[is_long] = ~np.arange(long_count)

        long_indptr, short_indptr = np.zeros((2, len(order) + 1), np.int64)
        self._long = Csr(
            long_indptr, np.empty(long_size, np.int32), np.empty(long_size, np.float32), long_count
        )
        entries = np.zeros(short_size + _AHEAD, np.int64)
        self._short = _Short(np.empty(short_size, np.uint32), row_bits, short_indptr, entries)
        _split(counts, order, cursors, self._long, self._short)
        self._panel = per_thread(lambda: empty_panel(long_count, LANES, np.uint16))

    def fill(self, strip: Doubles, start: int, stop: int) -> None:
        """Write at most `LANES` rows into a strip of zeros. Only the upper triangle is valid."""
        long, panel = self._long, self._panel()
        largest = long.values[long.indptr[start] : long.indptr[stop]].max(initial=0)
        for shift in range(0, int(largest).bit_length(), _PANEL_BITS):
            panel[:] = 0
            _add_long(long, start, stop, shift, panel, strip)
        _add_short(self._short, start, stop, strip)


def empty_strip(terms: int) -> Doubles:
    # Rows an odd number of cache lines apart do not evict each other.
    return np.zeros((LANES, (terms // 8 + 1 | 1) * 8))


@jit
def _count(columns: Ids, lengths: Ids) -> None:
    for column in columns:
        lengths[column] += 1


@jit
def _split(counts: Csr, order: Ids, cursors: Longs, long: Csr, short: _Short) -> None:
    """A short column's cursor is its next entry; a long one's is the complement of its new number."""
    indptr, columns, values, _ = counts
    long_at = short_at = 0
    for row in range(len(order)):
        end = indptr[order[row] + 1]
        for at in range(indptr[order[row]], end):
            prefetch(cursors, columns[min(at + 4 * _AHEAD, end - 1)])
            prefetch(short.cells, cursors[columns[min(at + 2 * _AHEAD, end - 1)]] & (1 << _CELL_BITS) - 1)
            entry = cursors[columns[at]]
            if entry < 0:
                long.indices[long_at], long.values[long_at] = ~entry, values[at]
                long_at += 1
                continue
            cursors[columns[at]] = entry + 1 - (1 << _CELL_BITS)
            short.cells[entry & (1 << _CELL_BITS) - 1] = np.int64(values[at]) << short.row_bits | row
            short.entries[short_at] = entry
            short_at += entry >> _CELL_BITS > 0
        long.indptr[row + 1], short.indptr[row + 1] = long_at, short_at


@jit
def _add_long(long: Csr, start: int, stop: int, shift: int, panel: Panel, strip: Doubles) -> None:
    """For the `_PANEL_BITS` bits from `shift` up of the strip's own counts, which a panel holds exactly."""
    indptr, columns, counts, _ = long
    for row in range(start, stop):
        for at in range(indptr[row], indptr[row + 1]):
            panel[columns[at], row - start] = np.uint16(np.int64(counts[at]) >> shift)
    run, total = np.zeros(len(strip), np.float32), np.zeros(len(strip))
    for other in range(start + 1, len(indptr) - 1):
        end = indptr[other + 1]
        if indptr[other] == end:
            continue
        for at in range(indptr[other], end, _RUN):
            gather(run, panel, _LINES, long, at, min(at + _RUN, end))
            for lane in range(len(run)):
                total[lane] += run[lane]
                run[lane] = 0
        for lane in range(len(run)):
            strip[lane, np.uint64(other)] += total[lane] * (1 << shift)
            total[lane] = 0


@jit
def _add_short(short: _Short, start: int, stop: int, strip: Doubles) -> None:
    cells, row_bits, indptr, entries = short
    # Unsigned indices spare numba's test for negative ones.
    shift, row_mask = np.uint64(row_bits & 31), np.uint64((1 << row_bits) - 1)
    for row in range(start, stop):
        sums = strip[row - start]
        for at in range(indptr[row], indptr[row + 1]):
            for line in range(4):
                prefetch(cells, (entries[at + _AHEAD] & (1 << _CELL_BITS) - 1) + 16 * line)
            own = entries[at] & (1 << _CELL_BITS) - 1
            count = np.int64(cells[own] >> shift)
            for place in range(np.uint64(own + 1), np.uint64(own + 1 + (entries[at] >> _CELL_BITS))):
                sums[cells[place] & row_mask] += count * np.int64(cells[place] >> shift)
