import numpy as np
import pytest

from querykin.core.workers import Workers
from querykin.measures.terms.folkrank import inverse


@pytest.mark.parametrize("size", [1, 48, 200])
def test_the_inverse_by_tiles(size, as_if_large):
    half = np.random.default_rng(size).random((size, size))
    matrix = half @ half.T / size + np.eye(size)
    ours = np.triu(matrix).astype(np.float32)
    inverse.invert(ours, Workers(2))
    np.testing.assert_allclose(ours, np.linalg.inv(matrix), atol=1e-5)
