import numpy as np
import pytest

from querykin.measures.simrank.approx.polynomials import simrank_polynomials


@pytest.mark.parametrize("lowest", [0.0, -1.0])
@pytest.mark.parametrize("decay", [0.1, 0.64, 0.8, 0.9])
def test_polynomials_fit_and_suit_float32(decay, lowest):
    terms, roots, gains = simrank_polynomials(decay, lowest, 0.0075)
    x = np.linspace(0, 1, 50)
    values = np.cumprod([np.ones(50), *(x - root for root in roots[:-1])], axis=0).T @ terms
    wanted = 1 / (1 - decay * np.outer(x, x))
    assert (np.abs(values @ values.T - wanted) < 0.02 * np.sqrt(np.outer(*[wanted.diagonal()] * 2))).all()
    assert np.abs(terms * gains[:, None]).max() < 20


def test_the_roughest_fit_is_close_where_walkers_stay_on_a_hub():
    terms = simrank_polynomials(0.8, -1.0, 0.02).terms
    assert terms[0] @ terms[0] == pytest.approx(1 / (1 - 0.8), rel=0.0075)  # the first root is 1
