import numpy as np
import pytest

from querykin.core import grouping


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def test_top_k_keeps_the_largest_and_of_equal_ones_the_earliest(rng):
    values = rng.integers(-2, 6, 40)
    ranked = sorted((n for n in range(40) if values[n] > 0), key=lambda n: -values[n])
    assert [grouping.top_k(values, k).tolist() for k in (7, 99)] == [ranked[:7], ranked]


def test_top_k_per_group_and_ranks(rng):
    groups, values = rng.integers(8, size=60), rng.integers(-5, 5, 60) / 2
    ranked = [sorted(np.flatnonzero(groups == group), key=lambda n: -values[n]) for group in range(8)]
    assert grouping.top_k_per_group(groups, values, 3).tolist() == [n for each in ranked for n in each[:3]]
    assert grouping.ranks_in_groups(groups, values).tolist() == [
        ranked[groups[n]].index(n) for n in range(60)
    ]


def test_joins_find_every_equal_pair(rng):
    keys, ascending = rng.integers(9, size=20), np.sort(rng.integers(6, size=15))
    expected = [(i, j) for i in range(20) for j in range(15) if keys[i] == ascending[j]]
    assert list(zip(*grouping.join_sorted(keys, ascending), strict=True)) == expected
    firsts = [next((j for i, j in expected if i == place), -1) for place in range(20)]
    assert grouping.find_sorted(ascending, keys).tolist() == firsts


@pytest.mark.parametrize("size", [0, 50, 5000])
@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (np.int32, -9, 9),
        (np.int64, -(2**63), 2**63 - 1),
        (np.uint64, 0, 2**64 - 1),
        (np.uint64, 2**63, 2**63 + 99),
    ],
)
def test_packed_sorting_is_a_stable_argsort(kind, low, high, size):
    random = np.random.default_rng(size)
    keys = random.choice(random.integers(low, high, 300, kind), size)
    keys ^= random.integers(2, size=size).astype(kind)  # some differ only in a bit that packing drops
    assert grouping.stable_argsort(keys).tolist() == np.argsort(keys, kind="stable").tolist()
