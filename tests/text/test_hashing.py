import numpy as np
import pytest

from querykin.text.hashing import KeyIndex, Numbering, places_of


@pytest.mark.parametrize(("seed", "size"), list(enumerate([0, 1, 50, 3000])))
def test_an_index_finds_its_keys_and_no_others(seed, size):
    keys = np.random.default_rng(seed).integers(2**64, size=size + 100, dtype=np.uint64)
    known = np.sort(keys[:size])
    places = places_of(KeyIndex.of(known), np.concatenate([known, keys[size:]]))
    assert places.tolist() == [*range(size), *[-1] * 100]


@pytest.mark.parametrize("seed", range(3))
def test_numbering_follows_first_appearance_as_it_grows(seed):
    rng = np.random.default_rng(seed)
    pool, numbering, numbers = rng.integers(2**64, size=5000, dtype=np.uint64), Numbering(), {}
    for size in (0, 1, 10, 300, 8000):
        keys, before = rng.choice(pool, size), len(numbers)
        ids, firsts = numbering.add(keys)
        assert ids.tolist() == [numbers.setdefault(key, len(numbers)) for key in keys.tolist()]
        assert ids[firsts].tolist() == list(range(before, len(numbers)))
