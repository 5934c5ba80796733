import numpy as np
import pytest
import scipy.sparse as sp

from querykin.core.workers import Workers
from querykin.measures.simrank.approx import sparse_rows
from querykin.measures.simrank.approx.sparse_rows import SparseRows, matrix_of, triple_product
from querykin.measures.simrank.csr_ops import unsorted


@pytest.mark.parametrize("seed", range(3))
def test_products_match_scipy_while_their_room_grows(seed, monkeypatch):
    monkeypatch.setattr(sparse_rows, "_BLOCK", 20)
    monkeypatch.setattr(sparse_rows, "_USUAL_ENTRIES", 0)
    rng = np.random.default_rng(seed)
    left = sp.csr_array(rng.random((60, 40)) * (rng.random((60, 40)) < np.linspace(0, 0.3, 60)[:, None]))
    middle, right = (unsorted(sp.random_array((40, 40), density=0.5, format="csr", rng=rng)) for _ in "ab")
    given = SparseRows(middle.indptr, middle.indices, rng.random((len(middle.indices), 4), np.float32))
    found = triple_product(unsorted(left), given, right, np.zeros(60, np.float32), Workers(3))
    for j in range(4):
        wanted = left @ matrix_of(given, j, 40) @ right.scipy()
        assert matrix_of(found, j, 40).toarray() == pytest.approx(wanted.toarray(), rel=1e-4)
