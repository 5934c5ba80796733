import numpy as np
import pyarrow as pa
import pytest

from querykin.core.arrays import Csr, Texts
from querykin.core.workers import Workers, spans, spans_by_cost


@pytest.mark.parametrize("seed", range(3))
def test_texts_find_exactly_their_members(seed):
    rng = np.random.default_rng(seed)
    words = sorted({"".join(rng.choice(list("ab é沙\uffff😀"), rng.integers(4))) for _ in range(200)})
    kept = words[::2]
    texts = Texts.of(pa.array(["skipped", *kept]).slice(1))
    assert texts.arrow().to_pylist() == kept
    assert [texts.find(word) for word in words] == [kept.index(w) if w in kept else None for w in words]


def test_csr_transposes():
    dense = np.array([[0, 2, 0], [0, 0, 0], [1, 0, 3], [0, 4, 0]])
    assert (Csr.of(dense).transposed().scipy().toarray() == dense.T).all()


@pytest.mark.parametrize("seed", range(3))
def test_blocks_by_cost_cover_every_row_once(seed):
    costs = np.random.default_rng(seed).zipf(1.5, 300) - 1
    assert [row for block in spans_by_cost(costs, 50) for row in range(*block)] == list(range(300))


def test_workers_keep_the_order_of_blocks():
    assert Workers(3).map(lambda start, stop: (start, stop), spans(7, 3)) == [(0, 3), (3, 6), (6, 7)]
