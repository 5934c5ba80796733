"""SimRank's diagonal correction: solve diag(S) = 1 for D in S = Σ_t cᵗ·Mᵗ·D·(Mᵗ)ᵀ.

SimRank counts only the first meeting of two walkers, while the series counts every meeting. Weighting a
meeting at node v by D(v) takes the later ones out again. Each node's score with itself is linear in D, so
this is one sparse linear system, which damped Jacobi iteration solves.
"""

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Csr, Floats
from querykin.core.workers import Workers
from querykin.measures.simrank.approx.series import Chain
from querykin.measures.simrank.approx.sparse_rows import SparseRows, triple_product
from querykin.measures.simrank.csr_ops import (
    at_least,
    identity,
    rows_only,
    scaled,
    squares_below,
    unsorted,
    zeros,
)
from querykin.measures.simrank.transitions import Walk

_CUTOFF, _COARSER = 0.025, 5
"""Chances are squared here, so the cutoff is the larger of the first and the second × `Chain.cutoff`."""
_THIN = 1 / 32
"""Walkers who step to a group with less chance than this meet there only if they come from the same node."""
_TOLERANCE = 2e-4
_MAX_ROUNDS = 60


def diagonal_correction(
    walk: Walk, chain: Chain, series: SparseRows, workers: Workers
) -> tuple[Floats, Floats]:
    """Returns D for the groups, times the decay of the step to them, and D for the intermediate nodes.

    `series` holds the rows of f_j(G).
    """
    groups, size, decay = walk.groups.step.height, walk.intermediates.step.height, walk.intermediates.decay
    wide = identity(groups)[chain.is_wide]
    thin = squares_below(chain.to_narrow, _THIN) + squares_below(chain.to_wide, chain.wide_cutoff) @ wide
    thin.eliminate_zeros()
    onward = [[at_least(chain.to_narrow, _THIN), identity(size)], [wide, zeros(wide.shape[0], size)]]
    starts = [
        walk.groups.step.scipy() * walk.groups.decay**0.5,
        rows_only(identity(size), walk.intermediates.meet_chance > 0),
    ]
    cutoff = np.full(groups + size, max(_CUTOFF, _COARSER * chain.cutoff), np.float32)
    # Entry (v, w) of `squares` is what a unit of D at w adds to v's score with itself.
    rows = triple_product(
        unsorted(sp.vstack(starts, format="csr")),
        series,
        unsorted(scaled(sp.block_array(onward, format="csr"), 1 / chain.units)),
        cutoff,
        workers,
        lambda values: np.einsum("ij,ij->i", values, values),
    )
    squares = Csr(rows.indptr, rows.features, rows.values, groups + size).scipy()

    def self_similarity_without_diagonal(weights: Floats) -> Floats:
        """Each node's score with itself if D is `weights`, leaving out the meeting at the start."""
        at_groups = decay * weights[:groups]
        scores: Floats = squares @ np.concatenate([at_groups, weights[groups:] + thin @ at_groups])
        scores[groups:] -= weights[groups:]
        return scores

    meet_chance = np.concatenate([walk.groups.meet_chance, walk.intermediates.meet_chance]).astype(np.float32)
    # D = meet_chance · (1 - that score). `slope` is the system's row sums, by which each step is damped.
    weights, slope = (
        meet_chance / (1 + meet_chance * self_similarity_without_diagonal(meet_chance).clip(0)),
        meet_chance * self_similarity_without_diagonal(np.ones_like(meet_chance)).clip(0),
    )
    for _ in range(_MAX_ROUNDS):
        change = (meet_chance * (1 - self_similarity_without_diagonal(weights)) - weights) / (1 + 0.6 * slope)
        weights += change
        if np.abs(change).mean() < _TOLERANCE:
            break
    weights = np.maximum(weights, 1e-6 * meet_chance)
    return decay * weights[:groups], weights[groups:]
