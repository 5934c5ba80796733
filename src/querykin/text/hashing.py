"""64-bit hashes of text that can be joined without the text, and an index of such keys for kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Bytes, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import spans

Keys = NDArray[np.uint64]

BASE = np.uint64(0x9E3779B97F4A7C15)
"""A text's hash is a polynomial in this odd number, so hash(ab) = hash(a) * BASE ** len(b) + hash(b)."""

_BLOCK_KEYS = 200_000
AHEAD = 16
"""How many probes ahead a kernel starts to load what it will need."""


class KeyIndex(NamedTuple):
    keys: Keys
    """Ascending."""
    buckets: Longs
    """Where the keys with each value of the leading bits start."""
    marks: Bytes
    """A bit for each value of five more leading bits: small enough for the cache, it answers most misses."""
    shift: np.uint64

    @classmethod
    def of(cls, ascending: Keys) -> "KeyIndex":
        bits = max(len(ascending).bit_length() - 1, 1)
        buckets, marks = np.zeros((1 << bits) + 1, np.int64), np.zeros(4 << bits, np.uint8)
        index = cls(ascending, buckets, marks, np.uint64(64 - bits))
        _fill_index(index)
        return index


class Numbering:
    """Gives keys the numbers 0, 1, 2 and so on, in order of first appearance."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((2, 2), np.uint64)

    def add(self, keys: Keys) -> tuple[Ids, Longs]:
        """Return each key's number, and where each new one first stands. Their leading bits must be mixed."""
        ids, firsts = np.empty(len(keys), np.int32), [np.empty(0, np.int64)]
        for start, stop in spans(len(keys), _BLOCK_KEYS):
            self._make_room(stop - start)
            new = np.empty(stop - start, np.int64)
            count = _number(self._slots, self._shift, keys[start:stop], self.count, ids[start:stop], new)
            firsts.append(start + new[: count - self.count])
            self.count = count
        return ids, np.concatenate(firsts)

    def _make_room(self, more: int) -> None:
        if 2 * (self.count + more) > len(self._slots) or not self.count:
            bits, taken = (3 * (self.count + more)).bit_length(), self._slots[self._slots[:, 1] > 0]
            keys = np.empty(self.count, np.uint64)
            keys[taken[:, 1] - 1] = taken[:, 0]
            self._slots, self._shift = np.zeros((1 << bits, 2), np.uint64), np.uint64(64 - bits)
            _number(
                self._slots,
                self._shift,
                keys,
                0,
                np.empty(self.count, np.int32),
                np.empty(self.count, np.int64),
            )


@kernel
def _number(slots: Keys, shift: np.uint64, keys: Keys, count: int, ids: Ids, new: Longs) -> int:
    """A slot holds a key and its number plus one. Returns the new count."""
    before = count
    for probe in range(len(keys)):
        prefetch(slots, keys[min(probe + AHEAD, len(keys) - 1)] >> shift)
        slot = np.int64(keys[probe] >> shift)
        while slots[slot, 1] and slots[slot, 0] != keys[probe]:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, 1]:
            new[count - before] = probe
            count += 1
            slots[slot, 0], slots[slot, 1] = keys[probe], count
        ids[probe] = np.int64(slots[slot, 1]) - 1
    return count


@helper
def mark_of(index: KeyIndex, key: np.uint64) -> int:
    return np.int64(key >> (index.shift - np.uint64(5)))  # type: ignore[return-value]


@helper
def may_hold(index: KeyIndex, key: np.uint64) -> bool:
    mark = mark_of(index, key)
    return (index.marks[mark >> 3] >> (mark & 7)) & 1 == 1  # type: ignore[no-any-return]


@kernel
def _fill_index(index: KeyIndex) -> None:
    for key in index.keys:
        mark = mark_of(index, key)
        index.marks[mark >> 3] |= 1 << (mark & 7)
        index.buckets[(mark >> 5) + 1] += 1
    for bucket in range(1, len(index.buckets)):
        index.buckets[bucket] += index.buckets[bucket - 1]


@helper
def key_of_hash(hashed: np.uint64) -> np.uint64:
    """Spread the last character over the leading bits too."""
    return (hashed ^ (hashed >> np.uint64(32))) * BASE


@helper
def bucket_of(index: KeyIndex, key: np.uint64) -> tuple[int, int]:
    """Return the places in which the key may stand."""
    bucket = np.int64(key >> index.shift)
    return index.buckets[bucket], index.buckets[bucket + 1]


@helper
def look_ahead(index: KeyIndex, keys: Keys, probe: int) -> None:
    """Start to load the buckets of the keys that follow."""
    prefetch(index.buckets, keys[min(probe + 2 * AHEAD, len(keys) - 1)] >> index.shift)
    prefetch(index.keys, bucket_of(index, keys[min(probe + AHEAD, len(keys) - 1)])[0])


@helper
def place_of(index: KeyIndex, key: np.uint64) -> int:
    """Return where the key first stands, or -1."""
    if not may_hold(index, key):
        return -1
    first, end = bucket_of(index, key)
    for place in range(first, end):
        if index.keys[place] == key:
            return place
    return -1


def places_of(index: KeyIndex, keys: Keys) -> Longs:
    places = np.empty(len(keys), np.int64)
    _fill_places(index, keys, places)
    return places


@kernel
def _fill_places(index: KeyIndex, keys: Keys, places: Longs) -> None:
    for probe in range(len(keys)):
        look_ahead(index, keys, probe)
        places[probe] = place_of(index, keys[probe])
