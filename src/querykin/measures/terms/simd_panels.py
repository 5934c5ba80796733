"""Products of a sparse row with a *panel*: a tall dense matrix with one column for each term of a batch.

The loops over a panel's columns become SIMD only while numba does not know their length, so the length always
comes from the arrays. `lines` is the number of cache lines in a row of the panel.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from querykin.core.arrays import Csr, Floats
from querykin.core.jit import helper, prefetch

Panel = NDArray[Any]
"""Of float32 for FolkRank, and of uint16 for the cosines."""
_LINE_BYTES = 64
_LINES_AHEAD = 128


def empty_panel(rows: int, columns: int, dtype: DTypeLike = np.float32) -> Panel:
    """A panel of zeros that starts on a cache line."""
    memory = np.zeros(rows * columns + _LINE_BYTES, dtype)
    skip = -memory.ctypes.data % _LINE_BYTES // memory.itemsize
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@helper
def fetch(panel: Panel, row: int, lines: int) -> None:
    """Prefetch one row of the panel."""
    for line in range(lines):
        prefetch(panel[np.uint32(row)], line * (panel.shape[1] // lines))


@helper
def gather(total: Floats, panel: Panel, lines: int, matrix: Csr, start: int, stop: int) -> None:
    """Add `value * panel[column]` to `total`, for each entry of `matrix` from `start` to `stop`."""
    _, rows, weights, _ = matrix
    at, end, last = np.uint64(start), np.uint64(stop), np.uint64(len(rows) - 1)
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    # Four at a time, as the total cannot stay in registers.
    while at + four <= end:
        soon = min(at + np.uint64(_LINES_AHEAD // lines), last - three)
        for place in range(4):
            fetch(panel, rows[soon + np.uint64(place)], lines)
        a, b = panel[np.uint32(rows[at])], panel[np.uint32(rows[at + one])]
        c, d = panel[np.uint32(rows[at + two])], panel[np.uint32(rows[at + three])]
        of_a, of_b, of_c, of_d = weights[at], weights[at + one], weights[at + two], weights[at + three]
        for column in range(len(total)):
            total[column] += (
                of_a * np.float32(a[column])
                + of_b * np.float32(b[column])
                + of_c * np.float32(c[column])
                + of_d * np.float32(d[column])
            )
        at += four
    while at < end:
        fetch(panel, rows[min(at + np.uint64(_LINES_AHEAD // lines), last)], lines)
        a, of_a = panel[np.uint32(rows[at])], weights[at]
        for column in range(len(total)):
            total[column] += of_a * np.float32(a[column])
        at += one


@helper
def scatter(values: Floats, panel: Floats, lines: int, matrix: Csr, start: int, stop: int) -> None:
    """Add `value * values` to `panel[column]`, for each entry of `matrix` from `start` to `stop`."""
    _, rows, weights, _ = matrix
    last = np.uint64(len(rows) - 1)
    for at in range(np.uint64(start), np.uint64(stop)):
        fetch(panel, rows[min(at + np.uint64(_LINES_AHEAD // lines), last)], lines)
        row, weight = panel[np.uint32(rows[at])], weights[at]
        for column in range(len(values)):
            row[column] += weight * values[column]
