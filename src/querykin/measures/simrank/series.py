"""Where the walker from each stop goes, over all time, as one short row.

With G the two steps from stop to stop and E the worth of meeting, the stops' scores are the sum over t of
cᵗ Gᵗ E Gᵗᵀ. In G's eigenvalues that is 1 / (1 - c x y), which four products f(x) f(y) of polynomials match
closely. So the scores are the sum of four f(G) E f(G)ᵀ. The four are the *lanes* of a row.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from querykin.core.arrays import Bools, Csr, Doubles, Floats
from querykin.core.jit import kernel
from querykin.core.workers import Workers
from querykin.measures.simrank.matrices import identity, only, scaled, unsorted
from querykin.measures.simrank.vectors import (
    LANES,
    Tally,
    Vectors,
    add,
    add_product,
    in_blocks,
    no_vectors,
    products,
    tallies,
    write_row,
)
from querykin.measures.simrank.walks import Walk

LEAST = 0.004
_FEW_EDGES = 100_000
"""With fewer, more precision costs little."""
_DIFFUSE = 0.05
"""A graph is diffuse if wide groups have more than this share of its edges."""
_FIT = 0.0075
_MAX_DEGREE = 24
_NODES = np.cos(np.pi * (np.arange(200) + 0.5) / 200)
_PAIRS_PER_EDGE = 8
_FREE_PAIRS = 2_000_000


def pair_polynomials(decay: float, lowest: float) -> Doubles:
    """The four f, as Chebyshev coefficients on `lowest` to 1, of the least degree that fits."""
    x = lowest + (_NODES + 1) * (1 - lowest) / 2
    wanted = 1 / (1 - decay * np.outer(x, x))
    unit = 1 / np.sqrt(wanted.diagonal())
    weights = unit * np.where(x < -0.25, 0.03, 1)  # eigenvalues so low are possible, but all but unknown
    for degree in range(LANES - 1, _MAX_DEGREE + 1):
        basis, triangle = np.linalg.qr(chebyshev.chebvander(_NODES, degree) * weights[:, None])
        values, vectors = np.linalg.eigh(basis.T @ (weights[:, None] * wanted * weights) @ basis)
        terms = np.linalg.solve(triangle, (vectors * np.sqrt(np.abs(values)))[:, : -LANES - 1 : -1])
        fitted = chebyshev.chebval(_NODES, terms)
        if np.abs(unit[:, None] * (fitted.T @ fitted - wanted) * unit)[np.ix_(x > 0, x > 0)].max() < _FIT:
            break
    return np.asarray(terms * np.sign(fitted[0, 0]))


def visit_polynomial(decay: float) -> Doubles:
    """1 / (1 - c x) on 0 to 1, in the first lane."""
    terms = chebyshev.chebfit(_NODES, 1 / (1 - decay * (_NODES + 1) / 2), _MAX_DEGREE)
    return np.outer(terms[terms > _FIT / 4], np.eye(LANES)[0])


class Chain:
    """G, multiplied out except through *wide* groups, whose many stops would fill it."""

    def __init__(self, walk: Walk, offered: Bools) -> None:
        out, back, degrees = walk.groups.step.scipy(), walk.stops.step.scipy(), walk.groups.step.degrees()
        counts = np.bincount(degrees)
        pairs = np.cumsum(counts * np.arange(len(counts)) ** 2)
        self.is_wide = (pairs > _PAIRS_PER_EDGE * out.nnz + _FREE_PAIRS)[degrees]
        self.to_wide, self.from_wide = back[:, self.is_wide], out[self.is_wide]
        self.to_narrow = only(back, ~self.is_wide[back.indices])
        self.direct, self.lowest = self.to_narrow @ out, walk.lowest
        self.is_diffuse = bool(self.to_wide.nnz > _DIFFUSE * back.nnz)
        scant = self.is_diffuse or offered.mean() < 0.5  # either way, lists go down to lower scores
        fine = walk.is_projected or back.nnz < _FEW_EDGES  # the query graph's scores are low around hubs
        self.least = LEAST / (4 if fine else 2 if scant else 1)
        """A walker is not followed to where it has less chance of being than this."""
        self.faint = self.least / 2
        """Walkers who step to a wide group with less chance than this meet only if they share a stop."""

    def leaving(self) -> Any:
        """The chance that two steps take a walker from each stop to another."""
        staying = self.direct.diagonal() + self.to_wide.multiply(self.from_wide.T).sum(axis=1)
        moving = self.direct.sum(axis=1) + self.to_wide @ self.from_wide.sum(axis=1)
        return np.clip(moving - staying, 1e-5, 1)

    def overlaps(self, weights: Any) -> Any:
        """For two stops, the chance that their walkers step to one narrow group, times its weight."""
        return scaled(self.to_narrow, columns=weights) @ self.to_narrow.T

    def dense_series(self, terms: Doubles, vector: Doubles, forwards: bool) -> Doubles:
        """The polynomials of G, each times one vector, with nothing dropped."""

        def step(values: Doubles) -> Any:
            if forwards:
                moved = values @ self.direct + values @ self.to_wide @ self.from_wide
            else:
                moved = self.direct @ values + self.to_wide @ (self.from_wide @ values)
            return (2 * moved - (1 + self.lowest) * values) / (1 - self.lowest)

        basis = [vector, step(vector)]
        while len(basis) < len(terms):
            basis.append(2 * step(basis[-1]) - basis[-2])
        return np.column_stack(basis) @ terms

    def series(self, terms: Doubles, seeds: Any, least: Floats, workers: Workers, moves: Any = 1) -> Vectors:
        """The polynomials of G times `seeds`, by Clenshaw's recurrence. Walkers go on where `moves`."""
        size, width = seeds.shape
        stretch, shift = 4 / (1 - self.lowest), 2 * (1 + self.lowest) / (1 - self.lowest)
        factors = np.full(size, stretch) * moves
        direct = scaled(self.direct, factors)
        direct = direct - shift * identity(size) if shift else direct
        steps = _Steps(unsorted(direct), unsorted(scaled(self.to_wide, factors)), unsorted(seeds), least)
        from_wide, same = unsorted(self.from_wide), unsorted(identity(width))
        wide_least = (self.from_wide @ least / stretch).astype(np.float32)
        tally, costs = tallies(width), steps.direct.degrees() + steps.to_wide.degrees()

        def advance(current: Vectors, before: Vectors, degree: int) -> Vectors:
            wide = products(from_wide, current, same, wide_least, workers)
            given = (steps, current, wide, before, terms[[degree]].astype(np.float32), degree == 0)
            return in_blocks(lambda start, rows: _recur(*given, tally(), start, rows), costs, workers)

        current = before = no_vectors(size)
        for degree in reversed(range(len(terms))):
            current, before = advance(current, before, degree), current
        return current


class _Steps(NamedTuple):
    direct: Csr
    to_wide: Csr
    seeds: Csr
    least: Floats


@kernel
def _recur(
    steps: _Steps,
    current: Vectors,
    wide: Vectors,
    before: Vectors,
    term: Floats,
    last: bool,
    tally: Tally,
    start: int,
    rows: Vectors,
) -> None:
    direct, to_wide, seeds, least = steps
    for stop in range(start, start + len(rows.indptr) - 1):
        count = add_product(tally, 0, direct, stop, current)
        count = add_product(tally, count, to_wide, stop, wide)
        if last:
            for at in range(count):
                for lane in range(LANES):
                    tally.lanes[at, lane] *= np.float32(0.5)
        for at in range(before.indptr[stop], before.indptr[stop + 1]):
            count = add(tally, count, before.features[at], np.float32(-1), before.lanes, at)
        for edge in range(seeds.indptr[stop], seeds.indptr[stop + 1]):
            count = add(tally, count, seeds.indices[edge], seeds.values[edge], term, 0)
        write_row(tally, count, least[stop], rows, stop - start)
