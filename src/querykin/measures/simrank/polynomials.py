"""Polynomials of G, the two steps from stop to stop, that stand for a walk of any length.

With E the worth of meeting, the stops' scores are the sum over t of cᵗ Gᵗ E Gᵗᵀ. In G's eigenvalues that is
1 / (1 - c x y), which four products f(x) f(y) of polynomials match closely. So the scores are the sum of four
f(G) E f(G)ᵀ. The four are the *lanes* of a row.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from querykin.core.arrays import Doubles
from querykin.measures.simrank.lanes import LANES

_PAIR_FIT, _ROUGH_FIT, _VISIT_FIT = 0.0075, 0.02, 0.002
_LOWEST_SEEN = -0.25
"""Lower eigenvalues are possible in the query graph, but all but unknown."""
_MAX_DEGREE = 24
_NODES = np.cos(np.pi * (np.arange(200) + 0.5) / 200)


class Polynomials(NamedTuple):
    """In Newton's form, t₀ + (x - r₀)(t₁ + (x - r₁)(t₂ + ...)), which needs only one earlier row a round."""

    terms: Doubles
    roots: Doubles
    gains: Doubles
    """The most by which the rounds to come multiply what is dropped from each bracket."""


def pair_polynomials(decay: float, lowest: float, rough: bool) -> Polynomials:
    """The four f for eigenvalues from `lowest` to 1, of the least degree that fits."""
    x = lowest + (_NODES + 1) * (1 - lowest) / 2
    wanted = 1 / (1 - decay * np.outer(x, x))
    unit = 1 / np.sqrt(wanted.diagonal())
    weights = unit * np.where(x < _LOWEST_SEEN, 0.03, 1)
    for degree in range(LANES - 1, _MAX_DEGREE + 1):
        basis, triangle = np.linalg.qr(chebyshev.chebvander(_NODES, degree) * weights[:, None])
        values, vectors = np.linalg.eigh(basis.T @ (weights[:, None] * wanted * weights) @ basis)
        terms = np.linalg.solve(triangle, (vectors * np.sqrt(np.abs(values)))[:, : -LANES - 1 : -1])
        fitted = chebyshev.chebval(_NODES, terms)
        misfit = np.abs(unit[:, None] * (fitted.T @ fitted - wanted) * unit)[np.ix_(x > 0, x > 0)].max()
        if misfit < (_ROUGH_FIT if rough else _PAIR_FIT):
            break
    return _in_newton_form(terms * np.sign(fitted[0, 0]), lowest)


def visit_polynomial(decay: float) -> Polynomials:
    """1 / (1 - c x) on 0 to 1, in the first lane."""
    terms = chebyshev.chebfit(_NODES, 1 / (1 - decay * (_NODES + 1) / 2), _MAX_DEGREE)
    return _in_newton_form(np.outer(terms[terms > _VISIT_FIT], np.eye(LANES)[0]), 0.0)


def _in_newton_form(terms: Doubles, lowest: float) -> Polynomials:
    """From Chebyshev coefficients. Each root goes where the product so far is largest, which keeps it low.

    The first is 1. G's rows sum to 1, so what an inner bracket drops is then misplaced by a step, not lost.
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
