"""The upper triangle of the Gram matrix X·Xᵀ of a count matrix X, a strip of rows at a time.

A short column of X adds its few pairs one by one. For the long columns, the strip's own rows are laid out as
a dense panel, and each entry of a later row then adds to the whole strip in one SIMD loop. Later rows are
rarer terms, so that is far less work than a dense product.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs, offsets_of
from querykin.core.jit import kernel, prefetch
from querykin.core.workers import per_thread
from querykin.measures.terms.simd_panels import PANEL_WIDTH, Panel, empty_panel, gather, store, zero_row

STRIP_ROWS = PANEL_WIDTH
_PANEL_BITS = 16
_LONG_SHARE = 1 / 50
"""A column is long if it holds this share of the terms: about where the two ways cost the same."""
_RUN = 128
"""Products summed in float32 before the sum moves to float64. It bounds the error at 8e-6."""
_AHEAD = 12


class _ShortColumns(NamedTuple):
    """The short columns of X, bit-packed so that they take few cache lines."""

    packed: NDArray[np.uint32]
    """The entries, column by column. Each holds its count above `row_bits` bits of row."""
    row_bits: int
    indptr: Longs
    entries: Longs
    """The entries, row by row. Each holds the number of later entries in its column, above `_PLACE_BITS` bits
    of its own place in `packed`.
    """


_PLACE_BITS = 40


class GramMatrix:
    """X·Xᵀ for X = `counts`, with rows renumbered by their place in `order`, which has the fullest first."""

    def __init__(self, counts: Csr, order: Ids) -> None:
        row_bits = counts.height.bit_length()
        lengths = np.zeros(counts.width, np.int32)
        np.add.at(lengths, counts.indices, np.int32(1))
        is_long = lengths > _LONG_SHARE * counts.height
        is_long[counts.indices[counts.values >= 2 ** (32 - row_bits)]] = True  # too large to pack
        long_count, long_size = int(is_long.sum()), int(lengths[is_long].sum())
        lengths[is_long] = 0
        starts, short_size = offsets_of(lengths), len(counts.indices) - long_size
        cursors = starts[:-1] + (lengths.astype(np.int64) - 1 << _PLACE_BITS)
        cursors[is_long] = ~np.arange(long_count)

        long_indptr, short_indptr = np.zeros((2, len(order) + 1), np.int64)
        self._long = Csr(
            long_indptr, np.empty(long_size, np.int32), np.empty(long_size, np.float32), long_count
        )
        entries = np.zeros(short_size + _AHEAD, np.int64)
        self._short = _ShortColumns(np.empty(short_size, np.uint32), row_bits, short_indptr, entries)
        _split_columns(counts, order, cursors, self._long, self._short)
        self._panel = per_thread(lambda: empty_panel(long_count, np.uint16))

    def fill(self, strip: Doubles, start: int, stop: int) -> None:
        """Write at most `STRIP_ROWS` rows into a strip of zeros. Only the upper triangle is valid."""
        long, panel = self._long, self._panel()
        run, total = np.empty(STRIP_ROWS, np.float32), np.zeros(STRIP_ROWS)
        largest = long.values[long.indptr[start] : long.indptr[stop]].max(initial=0)
        for shift in range(0, int(largest).bit_length(), _PANEL_BITS):
            panel[:] = 0
            _add_long(long, start, stop, shift, panel, run, total, strip)
        _add_short(self._short, start, stop, strip)


def empty_strip(terms: int) -> Doubles:
    """Zeros for `GramMatrix.fill`, with at least `terms` columns."""
    # Rows an odd number of cache lines apart do not evict each other.
    return np.zeros((STRIP_ROWS, (terms // 8 + 1 | 1) * 8))


@kernel
def _split_columns(counts: Csr, order: Ids, cursors: Longs, long: Csr, short: _ShortColumns) -> None:
    """Copy each entry of `counts` to `long` or `short`.

    A short column's cursor is its next value for `short.entries`. A long one's is the complement of its
    number in `long`.
    """
    indptr, columns, values, _ = counts
    long_at = short_at = 0
    for row in range(len(order)):
        end = indptr[order[row] + 1]
        for at in range(indptr[order[row]], end):
            prefetch(cursors, columns[min(at + 4 * _AHEAD, end - 1)])
            prefetch(short.packed, cursors[columns[min(at + 2 * _AHEAD, end - 1)]] & (1 << _PLACE_BITS) - 1)
            entry = cursors[columns[at]]
            if entry < 0:
                long.indices[long_at], long.values[long_at] = ~entry, values[at]
                long_at += 1
                continue
            cursors[columns[at]] = entry + 1 - (1 << _PLACE_BITS)
            short.packed[entry & (1 << _PLACE_BITS) - 1] = np.int64(values[at]) << short.row_bits | row
            short.entries[short_at] = entry
            short_at += entry >> _PLACE_BITS > 0
        long.indptr[row + 1], short.indptr[row + 1] = long_at, short_at


@kernel
def _add_long(
    long: Csr, start: int, stop: int, shift: int, panel: Panel, run: Floats, total: Doubles, strip: Doubles
) -> None:
    """Add the long columns' products to the strip.

    A panel holds 16-bit integers, so one call covers the `_PANEL_BITS` bits from `shift` up of the strip's
    own counts. `run` and `total` are working space for one column of the strip.
    """
    indptr, columns, counts, _ = long
    for row in range(start, stop):
        for at in range(indptr[row], indptr[row + 1]):
            panel[columns[at], row - start] = np.uint16(np.int64(counts[at]) >> shift)
    for other in range(start + 1, len(indptr) - 1):
        end = indptr[other + 1]
        if indptr[other] == end:
            continue
        for at in range(indptr[other], end, _RUN):
            store(run, 0, gather(zero_row(), panel, long, at, min(at + _RUN, end)))
            for strip_row in range(len(run)):
                total[strip_row] += run[strip_row]
        for strip_row in range(len(run)):
            strip[strip_row, np.uint64(other)] += total[strip_row] * (1 << shift)
            total[strip_row] = 0


@kernel
def _add_short(short: _ShortColumns, start: int, stop: int, strip: Doubles) -> None:
    """Add the short columns' products to the strip: each entry times the later entries of its column."""
    packed, row_bits, indptr, entries = short
    # Unsigned indices spare numba's test for negative ones.
    shift, row_mask = np.uint64(row_bits & 31), np.uint64((1 << row_bits) - 1)
    for row in range(start, stop):
        sums = strip[row - start]
        for at in range(indptr[row], indptr[row + 1]):
            for line in range(4):
                prefetch(packed, (entries[at + _AHEAD] & (1 << _PLACE_BITS) - 1) + 16 * line)
            own = entries[at] & (1 << _PLACE_BITS) - 1
            count = np.int64(packed[own] >> shift)
            for place in range(np.uint64(own + 1), np.uint64(own + 1 + (entries[at] >> _PLACE_BITS))):
                sums[packed[place] & row_mask] += count * np.int64(packed[place] >> shift)
