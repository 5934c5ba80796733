"""A large component's scores as the product of two sparse matrices, one for sources and one for targets."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Floats
from querykin.core.workers import Workers
from querykin.measures.simrank.series import (
    Chain,
    pair_polynomials,
    unsorted,
    visit_polynomial,
    without_zeros,
)
from querykin.measures.simrank.vectors import LANES, Vectors, products
from querykin.measures.simrank.walks import Walk, scaled, with_values

LEAST = 0.004
LEAST_TARGET = 0.004
LEAST_MEETING = 0.03
THIN = 1 / 32
POWER = 1.0
_MEETING_ROUNDS = 12
HUB = 16
LEAST_WALK = 0.004


class Factors(NamedTuple):
    """score(g, h) = the sum over features and lanes of (out @ stops)[g] × weights × targets[h]."""

    out: Csr
    stops: Vectors
    weights: Floats
    targets: Vectors


def pair_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """Features are the stops and the wide groups. A meeting at any other group counts a step earlier."""
    chain, out, size = Chain(walk), walk.groups.step, walk.stops.step.height
    least = (LEAST * chain.leaving() ** POWER).astype(np.float32)
    seeds = sp.hstack([sp.eye_array(size, format="csr"), _from(chain.to_wide, LEAST / 2)], format="csr")
    stops = chain.series(pair_polynomials(walk.decay, walk.lowest), seeds, least, workers)
    at_groups, at_stops = _meetings(walk, chain, stops, workers)

    at_groups *= walk.stops.decay
    at_wide = at_groups[chain.is_wide]
    at_stops += _below(chain.to_wide, LEAST / 2).power(2) @ at_wide
    ahead = scaled(chain.to_narrow, columns=at_groups) @ chain.to_narrow.T + _diagonal(at_stops)
    ahead = sp.block_diag([ahead, _diagonal(at_wide)], format="csr")
    weights = np.maximum(ahead.diagonal(), 1e-30)
    onward = unsorted(_from(scaled(ahead, columns=1 / weights), LEAST_TARGET / 4))
    listed = unsorted(without_zeros(scaled(out.scipy(), offered)))
    targets = products(listed, stops, onward, np.full(out.height, LEAST_TARGET, np.float32), workers)
    return Factors(out, stops, (walk.groups.decay * weights).astype(np.float32), targets)


def _meetings(walk: Walk, chain: Chain, stops: Vectors, workers: Workers) -> tuple[Doubles, Doubles]:
    """SimRank's diagonal correction for each group and stop: what makes a node's score with itself 1."""
    groups, size = walk.groups.step.height, walk.stops.step.height
    wide = sp.eye_array(groups, format="csr")[chain.is_wide]
    thin = (_below(chain.to_narrow, THIN) + _below(chain.to_wide, LEAST / 2) @ wide).power(2)
    onward = sp.block_array([[_from(chain.to_narrow, THIN), sp.eye_array(size)], [wide, None]], format="csr")
    meets = np.concatenate([walk.groups.meets, walk.stops.meets]).astype(np.float32)
    starts = sp.vstack(
        [walk.groups.step.scipy() * walk.groups.decay**0.5, without_zeros(_diagonal(walk.stops.meets > 0))],
        format="csr",
    )
    least = np.full(groups + size, LEAST_MEETING, np.float32)
    rows = products(
        unsorted(starts),
        stops,
        unsorted(onward),
        least,
        workers,
        lambda lanes: np.einsum("ij,ij->i", lanes, lanes),
    )
    chances = Csr(rows.indptr, rows.features, rows.lanes, groups + size).scipy()
    own = np.concatenate([np.zeros(groups, np.float32), np.ones(size, np.float32)])
    decay = walk.stops.decay

    found = meets * (1 - walk.decay)
    slope = chances @ np.where(own > 0, 1, decay).astype(np.float32)
    for _ in range(_MEETING_ROUNDS):
        at_groups = decay * found[:groups]
        apart = chances @ np.concatenate([at_groups, found[groups:] + thin @ at_groups]) - own * found
        change = (meets * (1 - apart) - found) / (1 + meets * 0.5 * np.maximum(slope - own, 0))
        found += change
    found = np.maximum(found, 0).astype(np.float64)
    return found[:groups], found[groups:]


def visit_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """A source's walker is followed up to its first hub. What goes on from a hub is spread too thinly to
    follow, but the walk is reversible, so it is read from each target's way to that hub."""
    chain, out, back = Chain(walk), walk.groups.step.scipy(), walk.stops.step.scipy()
    clicks = out.T @ walk.clicks
    is_hub, terms = walk.stops.step.degrees() > HUB, visit_polynomial(walk.decay)
    least = (LEAST_WALK * np.minimum(1, np.median(clicks) / clicks)).astype(np.float32)
    stops = chain.series(terms, sp.eye_array(len(clicks), format="csr"), least, workers, ~is_hub)
    rows = chain.series(terms, without_zeros(_diagonal(is_hub)), least, workers)
    to_hubs = Csr(rows.indptr, rows.features, rows.lanes[:, 0].copy(), len(clicks)).scipy()
    del rows
    from_hubs = scaled(without_zeros(scaled(out, offered * walk.clicks)) @ to_hubs, columns=1 / clicks)
    arrivals = unsorted(from_hubs + scaled(back, ~is_hub, offered).T.tocsr())
    lanes = np.zeros((len(arrivals.values), LANES), np.float32)
    lanes[:, 0] = arrivals.values
    targets = Vectors(arrivals.indptr, arrivals.indices, lanes)
    return Factors(walk.groups.step, stops, np.full(len(clicks), walk.decay, np.float32), targets)


def _diagonal(values: Any) -> Any:
    ids = np.arange(len(values) + 1, dtype=np.int32)
    return sp.csr_array((values.astype(np.float32), ids[:-1], ids), shape=(len(values), len(values)))


def _from(matrix: Any, least: float) -> Any:
    return without_zeros(with_values(matrix, matrix.data * (matrix.data >= least)))


def _below(matrix: Any, least: float) -> Any:
    return without_zeros(with_values(matrix, matrix.data * (matrix.data < least)))
