"""A large component's scores as the product of two sparse matrices, one for sources and one for targets."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Floats
from querykin.core.workers import Workers
from querykin.measures.simrank.background import background
from querykin.measures.simrank.matrices import (
    at_least,
    by_row,
    diagonal,
    identity,
    only,
    rows_only,
    scaled,
    squares_below,
    unsorted,
    with_values,
    zeros,
)
from querykin.measures.simrank.meetings import meeting_weights
from querykin.measures.simrank.series import Chain, pair_polynomials, visit_polynomial
from querykin.measures.simrank.vectors import LANES, Vectors, lane_of, products
from querykin.measures.simrank.walks import Walk

_HUB_MEETING = 0.05
"""In the query graph, a stop is a hub if two walkers from it meet at once with less chance than this."""
_HUB_RATIO = 3
_FAINT_OVERLAP = 0.15
_HUB_GROUPS = 16
"""For one walker, a stop is a hub if it has more groups than this."""
_NO_BACKGROUND = np.zeros((0, 2 * LANES), np.float32)


class Factors(NamedTuple):
    """score(g, h) is the sum over features and lanes of (out @ stops)[g] × weights × targets[h]."""

    out: Csr
    stops: Vectors
    weights: Floats
    targets: Vectors
    twins: Floats
    """The score of two members of a group where it is known exactly, or 0."""
    background: Floats
    """Empty unless two walkers are on a diffuse graph."""
    is_diffuse: bool


def pair_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """Features are the stops and the wide groups. A meeting at any other group counts a step earlier."""
    chain, out, back = Chain(walk, offered), walk.groups.step.scipy(), walk.stops.step.scipy()
    # A row with no offered queries close by has low scores throughout, so it must keep lower entries.
    company = with_values(back, back.data * (1 - scaled(back, columns=walk.groups.meets).data)) @ offered
    least = chain.least * np.minimum(chain.leaving() + company, 1).astype(np.float32)
    size = len(least)
    heirs = _heirs(chain.overlaps(walk.groups.meets), chain.faint) if walk.is_projected else zeros(size, size)
    seeds = sp.hstack([heirs + identity(size), at_least(chain.to_wide, chain.faint)], format="csr")
    terms = pair_polynomials(walk.decay, walk.lowest)
    stops = chain.series(terms, seeds, least, workers)

    at_groups, at_stops = meeting_weights(walk, chain, stops, workers)
    overlaps, at_wide = chain.overlaps(at_groups), at_groups[chain.is_wide]
    at_stops += squares_below(chain.to_wide, chain.faint) @ at_wide
    if heirs.nnz:
        inherited, own = with_values(heirs, np.ones(heirs.nnz)), overlaps.diagonal()
        at_stops -= np.minimum(heirs.power(2) @ own, own / 2)
        overlaps -= overlaps.multiply(inherited + inherited.T)
    overlaps += diagonal(at_stops)
    weights = np.append(np.maximum(overlaps.diagonal(), 1e-30), at_wide).astype(np.float32)
    onward = at_least(scaled(overlaps, columns=1 / weights[:size]), chain.least / 4)
    onward.resize(size, len(weights))
    onward = sp.vstack([onward, identity(len(weights))[size:]], format="csr")
    spread = _NO_BACKGROUND
    if chain.is_diffuse:
        spread = background(
            out,
            chain,
            terms,
            seeds,
            stops,
            lambda row: np.append(overlaps @ row[:size], at_wide * row[size:]),
        )

    lightest = np.minimum.reduceat(np.where(out.data > 1e-7, out.data, 1), out.indptr[:-1])
    least = np.minimum(lightest / 2, chain.least).astype(np.float32)
    targets = products(unsorted(rows_only(out, offered)), stops, unsorted(onward), least, workers)
    first = out.indptr[:-1]
    known = offered & (np.diff(out.indptr) == 1) & (walk.stops.meets[out.indices[first]] == 1)
    twins = np.float32(walk.groups.decay) * known * out.data[first] ** 2
    return Factors(
        walk.groups.step,
        stops,
        np.float32(walk.groups.decay) * weights,
        targets,
        twins,
        spread * np.float32(walk.groups.decay**0.5),
        chain.is_diffuse,
    )


def _heirs(overlaps: Any, least: float) -> Any:
    """How much of each much larger hub a stop stands for.

    Scores around a hub of the query graph are all low, and the many small stops that overlap it add to them,
    though each is too light to keep. Counting a visit to one as part of a visit to the hub keeps their sum.
    """
    own = np.maximum(overlaps.diagonal(), 1e-30)
    mine, theirs = by_row(overlaps, own), own[overlaps.indices]
    faint = (theirs < _HUB_MEETING) & (theirs * _HUB_RATIO < mine) & (overlaps.data < _FAINT_OVERLAP * mine)
    wanted = only(overlaps, faint & (overlaps.data > least * theirs))
    heirs = scaled(wanted, columns=1 / own)
    # Hubs that overlap each other would each be credited with the same queries.
    among_hubs = rows_only(overlaps - wanted - wanted.T, own < _HUB_MEETING)
    credited = heirs @ only(among_hubs, own[among_hubs.indices] < _HUB_MEETING)
    return heirs.multiply(wanted).multiply(with_values(credited, 1 / credited.data))


def visit_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """A source's walker is followed as far as its first hub. What leaves a hub is spread too thinly to
    follow, but the walk is reversible, so that part is read from each target's way to the hub."""
    chain, out, back = Chain(walk, offered), walk.groups.step.scipy(), walk.stops.step.scipy()
    clicks = out.T @ walk.clicks
    is_hub, terms = walk.stops.step.degrees() > _HUB_GROUPS, visit_polynomial(walk.decay)
    least = (chain.least / 2 * np.minimum(1, np.median(clicks) / clicks)).astype(np.float32)
    rows = chain.series(terms, rows_only(identity(len(clicks)), is_hub), least, workers)
    to_hubs = lane_of(rows, 0, len(clicks))
    del rows
    from_hubs = scaled(rows_only(out, offered) @ to_hubs, walk.clicks, 1 / clicks)
    arrivals = unsorted(from_hubs + scaled(back, ~is_hub, offered).T.tocsr())
    del to_hubs, from_hubs
    lanes = np.zeros((len(arrivals.values), LANES), np.float32)
    lanes[:, 0] = arrivals.values
    targets = Vectors(arrivals.indptr, arrivals.indices, lanes)
    stops = chain.series(terms, identity(len(clicks)), least, workers, moves=~is_hub)
    weights = np.full(len(clicks), walk.decay, np.float32)
    return Factors(
        walk.groups.step,
        stops,
        weights,
        targets,
        np.zeros(len(offered), np.float32),
        _NO_BACKGROUND,
        chain.is_diffuse,
    )
