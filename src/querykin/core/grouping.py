"""Sorting, ranking and top-k over plain arrays, in numpy alone. Kernels use `measures.topk`."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Ids, Longs, ranges

Numbers = NDArray[Any]
Scalar = TypeVar("Scalar", bound=np.generic)
_LONG = 2000
"""Below this, the calls that packing takes cost more than it saves."""


def stable_argsort(keys: Numbers) -> Longs:
    """As numpy's stable `argsort` of integers, but several times as fast on many in no order.

    Each key's leading bits are packed with its place, and those numbers are sorted with SIMD. That leaves
    little out of order, which the stable sort then mends in one pass.
    """
    if len(keys) < _LONG:
        return np.argsort(keys, kind="stable")
    low, place_bits = keys.argmin(), len(keys).bit_length()
    dropped = max(0, (int(keys.max()) - int(keys[low])).bit_length() + place_bits - 64)
    packed = keys.astype(np.uint64)
    packed -= packed[low]
    packed >>= np.uint64(dropped)
    packed <<= np.uint64(place_bits)
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= np.uint64(2**place_bits - 1)
    order = packed.view(np.int64)
    return order[np.argsort(keys[order], kind="stable")] if dropped else order


def top_k(values: Numbers, k: int) -> Longs:
    """The places of the k largest values above 0, largest first. Of equal ones the earliest comes first."""
    least = np.partition(values, -k)[-k] if len(values) > k else 0
    places = np.flatnonzero((values >= least) & (values > 0))
    return places[np.argsort(-values[places], kind="stable")[:k]]


def top_k_per_group(groups: Numbers, values: Numbers, k: int = 1) -> Longs:
    """The places of each group's k largest values, by group and then largest first. Groups are ids."""
    order = order_by_group(groups, values)
    return order[ranks_in_runs(groups[order]) < k]


def order_by_group(groups: Numbers, values: Numbers) -> Longs:
    """Places by ascending group, then by descending value as a float32, then by place."""
    # Both go into one integer key, which sorts several times as fast as two keys.
    bits = values.astype(np.float32).view(np.int32).astype(np.int64)
    return np.argsort((groups.astype(np.int64) << 32) - (bits ^ (bits >> 31) & 0x7FFFFFFF), kind="stable")


def ranks_in_groups(groups: Numbers, values: Numbers) -> Longs:
    """Each value's rank within its group, 0 for the largest."""
    order = order_by_group(groups, values)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = ranks_in_runs(groups[order])
    return ranks


def ranks_in_runs(values: Numbers) -> Longs:
    """Each value's place in its run of equal neighbours: 0, 1, 2, 0, 1 for a, a, a, b, b."""
    places = np.arange(len(values))
    starts = np.ones(len(values), np.bool_)
    starts[1:] = values[1:] != values[:-1]
    return places - np.maximum.accumulate(places * starts)


def factorize(keys: Numbers) -> tuple[Ids, Longs]:
    """Number equal keys alike, in order of first use. Returns the numbers, and each one's first place."""
    order = stable_argsort(keys)
    ascending, starts = keys[order], np.ones(len(keys), np.bool_)
    starts[1:] = ascending[1:] != ascending[:-1]
    first = np.empty_like(order)
    first[order] = order[starts][np.cumsum(starts) - 1]
    is_first = first == np.arange(len(keys))
    return (np.cumsum(is_first, dtype=np.int32) - 1)[first], np.flatnonzero(is_first)


def sorted_unique(values: NDArray[Scalar]) -> NDArray[Scalar]:
    """Several times as fast as `np.unique`, which hashes."""
    values = np.sort(values)
    return values.compress(ranks_in_runs(values) == 0)


def find_sorted(ascending: Numbers, wanted: Numbers) -> Longs:
    """Where each wanted value first stands in an ascending array, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, -1)


def join_sorted(keys: Numbers, ascending: Numbers) -> tuple[Longs, Longs]:
    """Every pair of a place in `keys` and a place in `ascending` that hold the same value."""
    starts = np.searchsorted(ascending, keys)
    counts = np.searchsorted(ascending, keys, side="right") - starts
    return np.repeat(np.arange(len(keys)), counts), ranges(starts, counts)[1]


def with_earlier_in_run(values: Numbers, k: int) -> tuple[Longs, Longs]:
    """Pairs of places: each value with the first k before it in its run of equal neighbours."""
    ranks = ranks_in_runs(values)
    places, partners = np.arange(len(values)), np.minimum(ranks, k)
    return np.repeat(places, partners), ranges(places - ranks, partners)[1]
