import numpy as np
import pytest

from querykin.core.arrays import Lists, offsets_of
from querykin.core.jit import jit
from querykin.core.workers import Workers
from querykin.measures.job import TopKSpec
from querykin.measures.topk import (
    empty_keys,
    empty_ragged,
    expand_lists,
    keep_best,
    keep_best_ragged,
    key_of,
    lists_of,
    lower_bound,
)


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


@jit
def fill_ragged(buffers, owners, keys):
    for at in range(len(keys)):
        keep_best_ragged(buffers, owners[at], keys[at])


@jit
def lower_bounds(ascending, low, high, wanted):
    return [lower_bound(ascending, low, high, value) for value in wanted]


def test_ragged_buffers_each_keep_their_own_best():
    rng = np.random.default_rng(0)
    owners, keys = rng.geometric(0.2, 200), rng.permutation(200)
    buffers = empty_ragged(np.bincount(owners), 5)
    fill_ragged(buffers, owners, keys)
    for owner, kept in enumerate(np.split(buffers.keys, buffers.offsets[1:-1])):
        assert kept.tolist() == sorted(keys[owners == owner], reverse=True)[:5]


@pytest.mark.parametrize(("low", "high"), [(0, 30), (7, 19), (4, 4)])
def test_binary_search_agrees_with_numpy(low, high):
    ascending, wanted = np.sort(np.random.default_rng(0).integers(20, size=30)), np.arange(-1, 22)
    expected = low + np.searchsorted(ascending[low:high], wanted)
    assert lower_bounds(ascending, low, high, wanted) == expected.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_an_item_gets_the_shared_list_without_itself(seed):
    rng = np.random.default_rng(seed)
    rows = [rng.choice(12, length, replace=False).astype(np.int32) for length in range(6)]
    targets, list_of = np.concatenate(rows), rng.integers(-1, 6, 12, np.int32)
    shared = Lists(offsets_of(np.arange(6)), targets, targets.astype(np.float32))
    lists = expand_lists(list_of, shared, 4, Workers(2))
    for item, row in enumerate(list_of):
        expected = [target for target in rows[row] if target != item][:4] if row >= 0 else []
        assert lists.targets[lists.span(item)].tolist() == expected
    assert np.array_equal(lists.scores, lists.targets)
