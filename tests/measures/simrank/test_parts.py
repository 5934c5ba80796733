"""The parts of the solver for large components that its accuracy alone would not show to be wrong."""

import numpy as np
import pytest
import scipy.sparse as sp

from querykin.core.workers import Workers
from querykin.measures.simrank import piles
from querykin.measures.simrank.matrices import unsorted
from querykin.measures.simrank.polynomials import pair_polynomials
from querykin.measures.simrank.products import products
from querykin.measures.simrank.vectors import Vectors, lane_of


@pytest.mark.parametrize("lowest", [0.0, -1.0])
@pytest.mark.parametrize("decay", [0.1, 0.64, 0.8, 0.9])
def test_polynomials_fit_and_suit_float32(decay, lowest):
    terms, roots, gains = pair_polynomials(decay, lowest, rough=False)
    x = np.linspace(0, 1, 50)
    lanes = np.cumprod([np.ones(50), *(x - root for root in roots[:-1])], axis=0).T @ terms
    wanted = 1 / (1 - decay * np.outer(x, x))
    assert (np.abs(lanes @ lanes.T - wanted) < 0.02 * np.sqrt(np.outer(*[wanted.diagonal()] * 2))).all()
    assert np.abs(terms * gains[:, None]).max() < 20


@pytest.mark.parametrize("seed", range(3))
def test_products_match_scipy_while_their_room_grows(seed, monkeypatch):
    monkeypatch.setattr(piles, "_BLOCK", 20)
    monkeypatch.setattr(piles, "_USUAL", 0)
    rng = np.random.default_rng(seed)
    left = sp.csr_array(rng.random((60, 40)) * (rng.random((60, 40)) < np.linspace(0, 0.3, 60)[:, None]))
    middle, right = (unsorted(sp.random_array((40, 40), density=0.5, format="csr", rng=rng)) for _ in "ab")
    given = Vectors(middle.indptr, middle.indices, rng.random((len(middle.indices), 4), np.float32))
    found = products(unsorted(left), given, right, np.zeros(60, np.float32), Workers(3))
    for lane in range(4):
        wanted = left @ lane_of(given, lane, 40) @ right.scipy()
        assert lane_of(found, lane, 40).toarray() == pytest.approx(wanted.toarray(), rel=1e-4)
