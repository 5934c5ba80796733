"""What it is worth that one walker is at one feature and the other at another: they may meet a step later."""

from typing import Any

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids
from querykin.core.jit import kernel, prefetch
from querykin.core.workers import Workers, per_thread, spans_by_cost
from querykin.measures.simrank.matrices import (
    row_squares,
    scaled,
    squares_below,
    stacked,
    together,
    unsorted,
    with_values,
)
from querykin.measures.simrank.series import Chain

_BLOCK = 2_000_000


class Overlaps:
    """Features by features, in the chain's units. Too large to hold, it is made a block at a time."""

    def __init__(
        self, chain: Chain, heirs: Any, at_groups: Floats, at_stops: Floats, workers: Workers
    ) -> None:
        back, at_wide, size = chain.to_narrow, at_groups[chain.is_wide], len(chain.units)
        later = row_squares(back, at_groups)
        at_stops = at_stops + squares_below(chain.to_wide, chain.faint) @ at_wide
        at_stops -= np.minimum(row_squares(heirs, later), later / 2)
        self.own = np.append(np.maximum(later + at_stops, 1e-30), at_wide).astype(np.float32) / chain.units**2
        """The diagonal."""
        units, own = chain.units[: len(later)], self.own[: len(later)]
        matrices = together(
            workers,
            lambda: scaled(back, 1 / (own * units), at_groups).T.tocsr(),
            lambda: scaled(back, 1 / units),
            lambda: heirs + heirs.T,
        )
        for matrix in matrices[1:]:
            matrix.resize(size, matrix.shape[1])
        self._arrivals, self._back, self._inherited = map(unsorted, matrices)
        links = with_values(matrices[1], np.ones(back.nnz, np.float32))
        self._costs = links @ self._arrivals.degrees() + 1
        self._blocks, self._workers = spans_by_cost(self._costs, _BLOCK), workers
        self._scratch = per_thread(lambda: (np.zeros(size, np.float32), np.empty(size + 1, np.int32)))

    def _rows(self, start: int, stop: int, least: float) -> Csr:
        room = int(self._costs[start:stop].sum() * 1.001) + 1
        indptr, indices, values = (
            np.zeros(stop - start + 1, np.int64),
            *(np.empty(room, kind) for kind in "if"),
        )
        given = self._back, self._arrivals, self._inherited, least, *self._scratch(), start
        used = _multiply(*given, Csr(indptr, indices, values, len(self.own)))
        return Csr(indptr, indices[:used].copy(), values[:used].copy(), len(self.own))

    def times(self, vector: Doubles) -> Doubles:
        vector = self.own * vector
        return np.concatenate(
            self._workers.map(lambda start, stop: self._rows(start, stop, 0.0).scipy() @ vector, self._blocks)
        )

    def onward(self, least: float) -> Csr:
        """Each column divided by its diagonal entry, without what is then under `least`."""
        return stacked(
            self._workers.map(lambda start, stop: self._rows(start, stop, least), self._blocks), self._workers
        )


@kernel
def _multiply(
    back: Csr, arrivals: Csr, inherited: Csr, least: float, sums: Floats, found: Ids, start: int, rows: Csr
) -> int:
    """Rows of `back @ arrivals` with 1 on the diagonal and nothing where `inherited` has entries."""
    used, last = 0, len(back.indices) - 1
    for row in range(start, start + len(rows.indptr) - 1):
        count = 0
        for edge in range(back.indptr[row], back.indptr[row + 1]):
            prefetch(arrivals.indptr, back.indices[min(edge + 16, last)])
            prefetch(arrivals.indices, arrivals.indptr[back.indices[min(edge + 8, last)]])
            prefetch(arrivals.values, arrivals.indptr[back.indices[min(edge + 8, last)]])
            for at in range(arrivals.indptr[back.indices[edge]], arrivals.indptr[back.indices[edge] + 1]):
                found[count] = other = arrivals.indices[at]
                count += sums[other] == 0
                sums[other] += back.values[edge] * arrivals.values[at] + np.float32(1e-30)
        for at in range(inherited.indptr[row], inherited.indptr[row + 1]):
            sums[inherited.indices[at]] = 0
        rows.indices[used], rows.values[used], sums[row] = row, 1, 0
        used += 1
        for at in range(count):
            rows.indices[used], rows.values[used] = found[at], sums[found[at]]
            used += sums[found[at]] > least
            sums[found[at]] = 0
        rows.indptr[row - start + 1] = used
    return used
