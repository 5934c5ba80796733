"""SimRank's diagonal correction in a large component.

Summing over every time that two walkers are at one node counts their later meetings too. Weighing each node
so that its score with itself comes to 1 takes those out again.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Floats
from querykin.core.workers import Workers
from querykin.measures.simrank.matrices import (
    at_least,
    identity,
    rows_only,
    scaled,
    squares_below,
    unsorted,
    zeros,
)
from querykin.measures.simrank.products import products
from querykin.measures.simrank.series import Chain
from querykin.measures.simrank.vectors import Vectors
from querykin.measures.simrank.walks import Walk

_LEAST, _COARSER = 0.025, 5
"""Chances are squared here, so only those matter that are over this, and over that many `Chain.least`."""
_THIN = 1 / 32
"""Walkers who step to a group with less chance than this are taken to meet only if they share a stop."""
_SETTLED = 2e-4
_MAX_ROUNDS = 60


def meeting_weights(walk: Walk, chain: Chain, stops: Vectors, workers: Workers) -> tuple[Floats, Floats]:
    """What a meeting at each group and at each stop is worth to two walkers on the stops."""
    groups, size, decay = walk.groups.step.height, walk.stops.step.height, walk.stops.decay
    wide = identity(groups)[chain.is_wide]
    thin = squares_below(chain.to_narrow, _THIN) + squares_below(chain.to_wide, chain.faint) @ wide
    thin.eliminate_zeros()
    onward = [[at_least(chain.to_narrow, _THIN), identity(size)], [wide, zeros(wide.shape[0], size)]]
    starts = [
        walk.groups.step.scipy() * walk.groups.decay**0.5,
        rows_only(identity(size), walk.stops.meets > 0),
    ]
    least = np.full(groups + size, max(_LEAST, _COARSER * chain.least), np.float32)
    rows = products(
        unsorted(sp.vstack(starts, format="csr")),
        stops,
        unsorted(scaled(sp.block_array(onward, format="csr"), 1 / chain.units)),
        least,
        workers,
        lambda lanes: np.einsum("ij,ij->i", lanes, lanes),
    )
    together = Csr(rows.indptr, rows.features, rows.lanes, groups + size).scipy()

    def apart(weights: Floats) -> Any:
        """Each node's score with itself, for two walkers who have not met there."""
        at_groups = decay * weights[:groups]
        scores = together @ np.concatenate([at_groups, weights[groups:] + thin @ at_groups])
        scores[groups:] -= weights[groups:]
        return scores

    meets = np.concatenate([walk.groups.meets, walk.stops.meets]).astype(np.float32)
    weights, slope = meets / (1 + meets * apart(meets).clip(0)), meets * apart(np.ones_like(meets)).clip(0)
    for _ in range(_MAX_ROUNDS):
        change = (meets * (1 - apart(weights)) - weights) / (1 + 0.6 * slope)
        weights += change
        if np.abs(change).mean() < _SETTLED:
            break
    weights = np.maximum(weights, 1e-6 * meets)
    return decay * weights[:groups], weights[groups:]
