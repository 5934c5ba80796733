"""SimRank's diagonal correction: solve diag(S) = 1 for D in S = Σ_t cᵗ·Mᵗ·D·(Mᵗ)ᵀ.

SimRank counts only the first meeting of two walkers, while the series counts every meeting. Weighting a
meeting at node v by D(v) takes the later ones out again. Each node's score with itself is linear in D, so
this is one sparse linear system, which accelerated Jacobi iteration solves.
"""

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Floats
from querykin.core.workers import Workers, spans_by_cost
from querykin.measures.simrank.approx.polynomials import chebyshev_weights
from querykin.measures.simrank.approx.series import Chain
from querykin.measures.simrank.approx.sparse_rows import SparseRows, triple_product
from querykin.measures.simrank.csr_ops import (
    at_least,
    identity,
    row_view,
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
_DAMPING = 0.6
"""A step of the iteration is divided by 1 plus this share of its row's sum."""
_TOLERANCE = 0.1
"""The share of the first guess's error that may remain, at worst."""
_BLOCK = 1_000_000


def diagonal_correction(
    walk: Walk, chain: Chain, series: SparseRows, workers: Workers
) -> tuple[Floats, Floats]:
    """Returns D for the groups, times the decay of the step to them, and D for the intermediate nodes.

    `series` holds the rows of f_j(G).
    """
    out, back, groups = chain.out, chain.back, chain.out.shape[0]
    decay, at_nodes = walk.intermediates.decay, walk.intermediates.meet_chance
    # Many nodes have one neighbour, from whose score with itself their own follows. They need no row.
    only_node, only_group = out.indices[out.indptr[:-1]], back.indices[back.indptr[:-1]]
    is_single = (np.diff(out.indptr) == 1) & (at_nodes[only_node] == 1)
    private = np.flatnonzero((np.diff(back.indptr) == 1) & (at_nodes > 0) & ~is_single[only_group])
    owners, to_owner = only_group[private], decay * back.data[back.indptr[private]] ** 2
    known = np.float32(walk.groups.decay) * is_single * out.data[out.indptr[:-1]] ** 2
    has_row = at_nodes > 0
    has_row[private] = False
    squares, thin = _squares(walk, chain, series, ~is_single, has_row, workers)
    blocks = spans_by_cost(np.diff(squares.indptr) + 1, _BLOCK)
    parts, counted = {start: row_view(squares, start, stop) for start, stop in blocks}, has_row.any()

    def own_scores(weights: Floats, with_known: bool = True) -> Floats:
        """Each node's score with itself if D is `weights`, leaving out the meeting at the start."""
        given = np.concatenate([decay * weights[:groups], thin @ weights[:groups]])
        given[groups : len(weights)] += weights[groups:]
        scores: Floats = np.concatenate(workers.map(lambda start, _: parts[start] @ given, blocks))
        scores[:groups] += known * with_known
        if counted:
            scores[groups:] -= weights[groups:] * has_row
            scores[groups + private] = to_owner * (scores[owners] + weights[owners])
        return scores

    # D = meet_chance · (1 - that score). In Liu's graph it is 0 at intermediate nodes, which are left out.
    meet_chance = np.concatenate([walk.groups.meet_chance, at_nodes[: squares.shape[0] - groups]], dtype="f")
    before = weights = meet_chance / (1 + meet_chance * own_scores(meet_chance).clip(0))
    weights[:groups][is_single] = (meet_chance[:groups] * (1 - known))[is_single]
    stride = 1 / (1 + _DAMPING * meet_chance * own_scores(np.ones_like(weights), with_known=False).clip(0))
    # Walkers who never part give the largest row sum, and with it the error that fades most slowly.
    step_decay = walk.groups.decay
    slowest = (
        1 / (1 + _DAMPING * step_decay / (1 - step_decay)) / (1 if walk.is_projected else 1 + step_decay)
    )
    for updated, current, earlier in chebyshev_weights(1 - 1 / _DAMPING, 1 - slowest, _TOLERANCE).tolist():
        change = (meet_chance * (1 - own_scores(weights)) - weights) * stride
        before, weights = weights, updated * change + (updated + current) * weights + earlier * before
    weights = np.maximum(weights, 1e-6 * meet_chance)
    return decay * weights[:groups], weights[groups:] if counted else np.zeros(len(at_nodes), np.float32)


def _squares(
    walk: Walk, chain: Chain, series: SparseRows, wanted_groups: Bools, wanted_nodes: Bools, workers: Workers
) -> tuple[sp.csr_array, sp.csr_array]:
    """Entry (v, w) of the first matrix is what a unit of D at w adds to v's score with itself.

    Groups come before intermediate nodes. The second matrix turns D at the groups into D at the intermediate
    nodes, for the steps that are too thin to follow.
    """
    groups, size = chain.out.shape
    wide = identity(groups)[chain.is_wide]

    def thin() -> sp.csr_array:
        squares = (
            squares_below(chain.to_narrow, _THIN) + squares_below(chain.to_wide, chain.wide_cutoff) @ wide
        )
        return squares * np.float32(walk.intermediates.decay)

    def onward() -> Csr:
        steps = sp.hstack([at_least(chain.to_narrow, _THIN), identity(size)], format="csr")
        stays = sp.hstack([wide, zeros(wide.shape[0], size)], format="csr")
        return unsorted(scaled(sp.vstack([steps, stays], format="csr"), 1 / chain.units))

    def starts() -> Csr:
        rows = [rows_only(chain.out, wanted_groups) * np.float32(walk.groups.decay**0.5)]
        return unsorted(
            sp.vstack(
                rows + [rows_only(identity(size), wanted_nodes)] * bool(wanted_nodes.any()), format="csr"
            )
        )

    steps, first, too_thin = workers.side_by_side(onward, starts, thin)
    cutoff = np.full(first.height, max(_CUTOFF, _COARSER * chain.cutoff), np.float32)
    rows = triple_product(
        first, series, steps, cutoff, workers, lambda values: np.einsum("ij,ij->i", values, values)
    )
    return Csr(rows.indptr, rows.features, rows.values, groups + size).scipy(), too_thin
