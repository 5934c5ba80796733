"""Two corrections for the score that is lost when the series is pruned: around hubs, and on dense graphs."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Doubles, Floats
from querykin.core.jit import kernel
from querykin.core.workers import Workers
from querykin.measures.simrank.approx.polynomials import Polynomials
from querykin.measures.simrank.approx.series import Chain
from querykin.measures.simrank.approx.sparse_rows import SparseRows, matrix_of
from querykin.measures.simrank.csr_ops import by_blocks, by_row, entries_only, row_squares, scaled, unsorted
from querykin.measures.simrank.simd import RANK
from querykin.measures.topk import lower_bound

_HUB_MEETING = 0.05
"""An intermediate node is a hub if two walkers from it meet at the next step with less chance than this."""
_HUB_RATIO = 3
_WEAK_OVERLAP = 0.15
_MOST_HUBS = 12
"""Only this many of a node's heaviest hubs are checked for overlap with its others."""


def hub_overlap_correction(chain: Chain, meet_chance: Doubles, workers: Workers) -> sp.csr_array:
    """Returns H, where H[s, h] is the share of a visit to intermediate node s that is credited to hub h.

    In Liu's query graph, scores around a hub are all low. The many small nodes that overlap it add to them,
    though each is too light to survive pruning. Crediting their visits to the hub keeps their sum.
    """
    back = chain.to_narrow
    own = np.maximum(row_squares(back, meet_chance), 1e-30)
    hubs = np.flatnonzero(own < _HUB_MEETING).astype(np.int32)
    arrivals = scaled(back[hubs], columns=meet_chance).T.tocsr()

    def credited_overlaps(overlaps: sp.csr_array, own_rows: Floats) -> sp.csr_array:
        mine, theirs = by_row(overlaps, own_rows), own[hubs][overlaps.indices]
        weak = (theirs * _HUB_RATIO < mine) & (overlaps.data < _WEAK_OVERLAP * mine)
        return entries_only(overlaps, weak & (overlaps.data > chain.wide_cutoff * theirs))

    among = back[hubs] @ arrivals
    passed = credited_overlaps(among, own[hubs])
    among = Csr.of(among - passed - passed.T)

    def block(start: int, stop: int) -> sp.csr_array:
        wanted = credited_overlaps(back[start:stop] @ arrivals, own[start:stop])
        shares, credited = scaled(wanted, columns=1 / own[hubs]), wanted.data.copy()
        _add_shared_credit(unsorted(shares), among, credited)
        parts = (shares.data * wanted.data / credited, hubs[wanted.indices], wanted.indptr)
        return sp.csr_array(parts, shape=(stop - start, len(own)))

    return by_blocks(block, back, workers)


@kernel
def _add_shared_credit(shares: Csr, among: Csr, credited: Floats) -> None:
    """Add to `credited` what each entry of `shares` also gets through the heaviest other hubs of its row.

    `among` has the hubs' overlaps, in sorted rows. Dividing by the result avoids crediting the same queries
    twice.
    """
    for row in range(len(shares.indptr) - 1):
        first, last = shares.indptr[row], shares.indptr[row + 1]
        least, count = 0.0, last - first
        while count > _MOST_HUBS:  # all pairs of a long row would cost too much
            least, count = max(1.5 * least, 1e-4), 0
            for other in range(first, last):
                count += shares.values[other] >= least
        for other in range(first, last):
            for one in range(first, last if shares.values[other] >= least else first):
                hub, far = shares.indices[other], shares.indices[one]
                at = lower_bound(among.indices, among.indptr[hub], among.indptr[hub + 1], far)
                if one != other and at < among.indptr[hub + 1] and among.indices[at] == far:
                    credited[one] += shares.values[other] * among.values[at]


def rank_one_correction(
    chain: Chain,
    terms: Polynomials,
    seeds: sp.csr_array,
    series: SparseRows,
    overlap: Callable[[Doubles], Doubles],
) -> Floats:
    """A rank-one correction for the score that pruning loses on a dense graph.

    Where queries have many resources, a walker soon spreads too thinly to follow, in much the same way from
    any start. So rows lose mostly one direction, and along a single direction they are cheap to compute in
    full. `overlap` multiplies by the meeting matrix K.

    Returns each group's projection on that direction: `RANK` columns without pruning, then `RANK` with it.
    """
    width, starts = seeds.shape[1], chain.out.sum(axis=0, dtype=np.float64)
    lost = chain.dense_series(terms, starts, forwards=True)[:, 0] @ seeds - starts @ matrix_of(
        series, 0, width
    )
    lost = np.maximum(lost, 0)
    along = overlap(lost)
    along /= np.sqrt(max(along @ lost, 1e-300))
    kept = [matrix_of(series, j, width) @ along for j in range(RANK)]
    lengths = chain.out @ np.column_stack([chain.dense_series(terms, seeds @ along, forwards=False), *kept])
    return np.ascontiguousarray(lengths, np.float32)
