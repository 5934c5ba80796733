"""64-bit hashes of text that can be joined without the text, and an index of such keys for kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Longs, offsets_of
from querykin.core.jit import jit, jit_inline

Keys = NDArray[np.uint64]

BASE = np.uint64(0x9E3779B97F4A7C15)
"""A text's hash is a polynomial in this odd number, so hash(ab) = hash(a) * BASE ** len(b) + hash(b)."""


class KeyIndex(NamedTuple):
    keys: Keys
    """Ascending."""
    buckets: Longs
    """Where the keys with each value of the leading bits start."""
    shift: np.uint64

    @classmethod
    def of(cls, ascending: Keys) -> "KeyIndex":
        bits = max(len(ascending).bit_length(), 1)
        shift = np.uint64(64 - bits)
        counts = np.bincount((ascending >> shift).view(np.int64), minlength=1 << bits)
        return cls(ascending, offsets_of(counts), shift)


@jit_inline
def key_of_hash(hashed: np.uint64) -> np.uint64:
    """Spread the last character over the leading bits too."""
    return (hashed ^ (hashed >> np.uint64(32))) * BASE


@jit_inline
def bucket_of(index: KeyIndex, key: np.uint64) -> tuple[int, int]:
    """The places in which the key may stand."""
    bucket = np.int64(key >> index.shift)
    return index.buckets[bucket], index.buckets[bucket + 1]


@jit_inline
def place_of(index: KeyIndex, key: np.uint64) -> int:
    """Where the key first stands, or -1."""
    first, end = bucket_of(index, key)
    for place in range(first, end):
        if index.keys[place] == key:
            return place
    return -1


def places_of(index: KeyIndex, keys: Keys) -> Longs:
    places = np.empty(len(keys), np.int64)
    _fill_places(index, keys, places)
    return places


@jit
def _fill_places(index: KeyIndex, keys: Keys, places: Longs) -> None:
    for probe in range(len(keys)):
        places[probe] = place_of(index, keys[probe])
