"""A large component's scores as the product of two sparse matrices, one for sources and one for targets."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Floats
from querykin.core.workers import Workers
from querykin.measures.simrank.background import background
from querykin.measures.simrank.heirs import heirs_of
from querykin.measures.simrank.lanes import LANES
from querykin.measures.simrank.matrices import (
    at_least,
    columns_only,
    identity,
    rows_only,
    scaled,
    unsorted,
    with_values,
    zeros,
)
from querykin.measures.simrank.meetings import meeting_weights
from querykin.measures.simrank.overlaps import Overlaps
from querykin.measures.simrank.polynomials import pair_polynomials, visit_polynomial
from querykin.measures.simrank.products import products
from querykin.measures.simrank.series import LEAST, Chain, Steps
from querykin.measures.simrank.vectors import Vectors, lane_of
from querykin.measures.simrank.walks import Walk

_WEAKEST = 1.5
"""`Factors.weakest`, in the least that a target's row keeps. It is lower where more precision is sought."""
_HUB_GROUPS = 16
"""For one walker, a stop is a hub if it has more groups than this."""
_HEAD_STOPS = 32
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
    weakest: Floats
    """A target is not sought through an entry shorter than its number here."""


def pair_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """Features are the stops and the wide groups. A meeting at any other group counts a step earlier."""
    chain = Chain(walk, offered)
    out, back, size = chain.out, chain.back, chain.back.shape[0]
    heirs = heirs_of(chain, walk.groups.meets, workers) if walk.is_projected else zeros(size, size)
    units = chain.units
    seeds = scaled(
        sp.hstack([heirs + identity(size), at_least(chain.to_wide, chain.faint)], format="csr"), columns=units
    )
    polynomials = pair_polynomials(walk.decay, walk.lowest, rough=walk.is_projected and chain.least == LEAST)
    steps = Steps.of(back, out, workers)
    # A row with no offered queries close by has low scores throughout, so it must keep lower entries.
    company = with_values(back, back.data * (1 - scaled(back, columns=walk.groups.meets).data)) @ offered
    least = chain.least * np.minimum(steps.leaving() + company, 1).astype(np.float32)
    stops = steps.series(polynomials, seeds, least * units[:size], workers)
    del steps, company

    overlaps = Overlaps(chain, heirs, *meeting_weights(walk, chain, stops, workers), workers)
    spread = _NO_BACKGROUND
    if chain.is_diffuse:
        spread = background(chain, polynomials, seeds, stops, overlaps.times)
    weights, onward = overlaps.own, overlaps.onward(chain.least / 3)
    del overlaps, heirs, seeds

    lightest = np.minimum.reduceat(
        np.where(out.data > 1e-7, out.data * units[out.indices], 1), out.indptr[:-1]
    )
    least = np.minimum(lightest / 2, chain.least * np.sqrt(out @ units[:size] ** 2)).astype(np.float32)
    targets = products(unsorted(rows_only(out, offered)), stops, onward, least, workers)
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
        np.float32(_WEAKEST * chain.least / LEAST) * least,
    )


def visit_factors(walk: Walk, offered: Bools, workers: Workers) -> Factors:
    """A source's walker is followed as far as its first hub. What leaves a hub is spread too thinly to
    follow, but the walk is reversible, so that part is read from each target's way to the hub."""
    chain = Chain(walk, offered)
    out, back = chain.out, chain.back
    clicks = out.T @ walk.clicks
    is_hub, terms = walk.stops.step.degrees() > _HUB_GROUPS, visit_polynomial(walk.decay)
    least = (chain.least / 4 * np.minimum(1, np.median(clicks) / clicks)).astype(np.float32)
    rows = Steps.of(back, out, workers).series(
        terms, rows_only(identity(len(clicks)), is_hub), least, workers
    )
    to_hubs = lane_of(rows, 0, len(clicks))
    del rows
    from_hubs = scaled(rows_only(out, offered) @ to_hubs, walk.clicks, 1 / clicks)
    # A head query's visits come through more stops than a row keeps, so it is a feature of its own.
    onward, is_head = rows_only(back, ~is_hub), offered & (walk.groups.step.degrees() > _HEAD_STOPS)
    direct = from_hubs + columns_only(onward, offered & ~is_head).T.tocsr()
    arrivals = unsorted(sp.hstack([direct, identity(len(offered))[:, is_head]], format="csr"))
    seeds = sp.hstack([identity(len(clicks)), onward[:, is_head]], format="csr")
    del to_hubs, from_hubs, direct
    lanes = np.zeros((len(arrivals.values), LANES), np.float32)
    lanes[:, 0] = arrivals.values
    targets = Vectors(arrivals.indptr, arrivals.indices, lanes)
    stops = Steps.of(onward, out, workers).series(terms, seeds, least, workers)
    weights = np.full(seeds.shape[1], walk.decay, np.float32)
    return Factors(
        walk.groups.step,
        stops,
        weights,
        targets,
        np.zeros(len(offered), np.float32),
        _NO_BACKGROUND,
        chain.is_diffuse,
        np.zeros(len(offered), np.float32),
    )
