"""A low-rank polynomial approximation that sums SimRank's series over walks of every length.

For two eigenvalues x and y of G, the series Σ_t cᵗ·Gᵗ·E·(Gᵗ)ᵀ has the factor 1 / (1 - c·x·y). Four
polynomials match that closely as Σ_j f_j(x)·f_j(y), so the series is about Σ_j f_j(G)·E·f_j(G)ᵀ.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from querykin.core.arrays import Doubles
from querykin.measures.simrank.simd import RANK

_WALK_FIT = 0.002
_LOWEST_SEEN = -0.25
"""The query graph can have lower eigenvalues, but they are so rare that the fit gives them little weight."""
_STAYING, _STAYING_WEIGHT = 0.995, 3
"""Eigenvalues close to 1 count this many times. They make all of a score on a hub, where walkers stay."""
_MAX_DEGREE = 24
_NODES = np.cos(np.pi * (np.arange(200) + 0.5) / 200)


class Polynomials(NamedTuple):
    """In Newton's form, t₀ + (x - r₀)(t₁ + (x - r₁)(t₂ + ...)), which needs only one earlier row a round."""

    terms: Doubles
    """The t, with a column for each polynomial."""
    roots: Doubles
    gains: Doubles
    """The most by which the rounds to come multiply what is dropped from each bracket."""


def simrank_polynomials(decay: float, lowest: float, most_misfit: float) -> Polynomials:
    """The four f_j for eigenvalues from `lowest` to 1, of the least degree that fits closely enough."""
    x = lowest + (_NODES + 1) * (1 - lowest) / 2
    wanted = 1 / (1 - decay * np.outer(x, x))
    unit = 1 / np.sqrt(wanted.diagonal())
    weights = unit * np.where(x < _LOWEST_SEEN, 0.03, 1) * np.where(x > _STAYING, _STAYING_WEIGHT, 1)
    for degree in range(RANK - 1, _MAX_DEGREE + 1):
        basis, triangle = np.linalg.qr(chebyshev.chebvander(_NODES, degree) * weights[:, None])
        values, vectors = np.linalg.eigh(basis.T @ (weights[:, None] * wanted * weights) @ basis)
        terms = np.linalg.solve(triangle, (vectors * np.sqrt(np.abs(values)))[:, : -RANK - 1 : -1])
        fitted = chebyshev.chebval(_NODES, terms)
        misfit = np.abs(unit[:, None] * (fitted.T @ fitted - wanted) * unit)[np.ix_(x > 0, x > 0)].max()
        if misfit < most_misfit:
            break
    return _in_newton_form(terms * np.sign(fitted[0, 0]), lowest)


def walk_polynomial(decay: float) -> Polynomials:
    """A single walker needs only f_0(x) ≈ 1 / (1 - c·x), from 0 to 1. The other three are zero."""
    terms = chebyshev.chebfit(_NODES, 1 / (1 - decay * (_NODES + 1) / 2), _MAX_DEGREE)
    return _in_newton_form(np.outer(terms[terms > _WALK_FIT], np.eye(RANK)[0]), 0.0)


def _in_newton_form(terms: Doubles, lowest: float) -> Polynomials:
    """Convert from Chebyshev coefficients, taking Leja points as roots so that partial products stay small.

    The first root is 1. G's rows sum to 1, so what an inner bracket drops is then misplaced by a step, not
    lost.
    """
    x = np.linspace(1, max(lowest, _LOWEST_SEEN), 401)
    products, roots = [np.ones(len(x))], []
    for _ in terms:
        roots.append(x[np.abs(products[-1]).argmax()])
        products.append(products[-1] * (x - roots[-1]))
    gains = np.abs(products[:-1]).max(axis=1)
    values = chebyshev.chebval(2 * (x - lowest) / (1 - lowest) - 1, terms).T
    fitted = np.linalg.lstsq(np.column_stack(products[:-1]) / gains, values)[0]
    return Polynomials(fitted / gains[:, None], np.array(roots), gains)


def chebyshev_weights(low: float, high: float, tolerance: float) -> Doubles:
    """Accelerate a linear iteration whose eigenvalues lie from `low` to `high`.

    Returns, for each round, the weights of the updated values, the current ones and the previous ones.
    """
    stretch, radius = 2 / (2 - low - high), (high - low) / (2 - low - high)
    count = int(np.arccosh(1 / tolerance) / np.arccosh(1 / radius)) + 2
    growth = np.cosh(np.arange(count + 1) * np.arccosh(1 / radius))
    momentum = np.append(1, 2 / radius * growth[1:-1] / growth[2:])
    return np.column_stack([momentum * stretch, momentum * (1 - stretch), 1 - momentum])
