import numpy as np
import pytest

from querykin.measures.job import TopKSpec
from querykin.measures.topk import empty_keys, keep_best, key_of, lists_of


@pytest.mark.parametrize("seed", range(5))
def test_order_is_score_then_clicks_then_id_despite_float_noise(seed):
    rng = np.random.default_rng(seed)
    scores, clicks = rng.choice([-0.7, -0.1, 1e-12, 0.3, 12.0], 40), rng.integers(3, size=40)
    cut, keys = TopKSpec.of(30, np.ones(40, bool), clicks), empty_keys(2, 30)
    for item in rng.permutation(40):
        keep_best(keys, 1, key_of(scores[item] * (1 + 1e-15 * rng.normal()), cut.tie_rank[item]))
    lists = lists_of(keys, cut)
    expected = sorted(range(40), key=lambda item: (-scores[item], -clicks[item], item))[:30]
    assert lists.offsets.tolist() == [0, 0, 30]
    assert lists.targets.tolist() == expected
    assert lists.scores == pytest.approx(scores[expected])
