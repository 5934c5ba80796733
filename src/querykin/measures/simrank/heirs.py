"""How much of each much larger hub a stop of the query graph stands for.

Scores around a hub are all low, and the many small stops that overlap it add to them, though each is too
light to keep. Counting a visit to one as part of a visit to the hub keeps their sum.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Doubles, Floats
from querykin.core.jit import kernel
from querykin.core.workers import Workers
from querykin.measures.simrank.cells import first_from
from querykin.measures.simrank.matrices import by_blocks, by_row, only, row_squares, scaled, unsorted
from querykin.measures.simrank.series import Chain

_HUB_MEETING = 0.05
"""A stop is a hub if two walkers from it meet at once with less chance than this."""
_HUB_RATIO = 3
_FAINT_OVERLAP = 0.15


def heirs_of(chain: Chain, meets: Doubles, workers: Workers) -> Any:
    """Stops by stops."""
    back = chain.to_narrow
    own = np.maximum(row_squares(back, meets), 1e-30)
    hubs = np.flatnonzero(own < _HUB_MEETING).astype(np.int32)
    arrivals = scaled(back[hubs], columns=meets).T.tocsr()

    def inherited(overlaps: Any, own_rows: Floats) -> Any:
        mine, theirs = by_row(overlaps, own_rows), own[hubs][overlaps.indices]
        faint = (theirs * _HUB_RATIO < mine) & (overlaps.data < _FAINT_OVERLAP * mine)
        return only(overlaps, faint & (overlaps.data > chain.faint * theirs))

    among = back[hubs] @ arrivals
    passed = inherited(among, own[hubs])
    among = Csr.of(among - passed - passed.T)

    def block(start: int, stop: int) -> Any:
        wanted = inherited(back[start:stop] @ arrivals, own[start:stop])
        shares, credited = scaled(wanted, columns=1 / own[hubs]), wanted.data.copy()
        _credit(unsorted(shares), among, credited)
        parts = (shares.data * wanted.data / credited, hubs[wanted.indices], wanted.indptr)
        return sp.csr_array(parts, shape=(stop - start, len(own)))

    return by_blocks(block, back, workers)


@kernel
def _credit(shares: Csr, among: Csr, credited: Floats) -> None:
    """Add what each entry of `shares` gets through the others: hubs that overlap have the same queries."""
    for row in range(len(shares.indptr) - 1):
        for one in range(shares.indptr[row], shares.indptr[row + 1]):
            for other in range(shares.indptr[row], one):
                few, many = shares.indices[one], shares.indices[other]
                if among.indptr[few + 1] - among.indptr[few] > among.indptr[many + 1] - among.indptr[many]:
                    few, many = many, few
                at = first_from(among.indices, among.indptr[few], among.indptr[few + 1], many)
                if at < among.indptr[few + 1] and among.indices[at] == many:
                    credited[one] += shares.values[other] * among.values[at]
                    credited[other] += shares.values[one] * among.values[at]
