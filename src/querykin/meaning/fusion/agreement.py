"""Whether two rows of clicks could come from one intent, and how much so few clicks can prove."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Longs
from querykin.meaning.fusion.kernels import kernel

_HALF_PROOF = 3.0
"""The telling clicks at which a comparison counts half."""


class Noise(NamedTuple):
    """How alike the clicks of one intent are in this log, as measured on its trivial restatements."""

    collision: float = 0.3
    """The chance that two of them are on the same resource."""
    agreement: float = 1.0


class Profiles(NamedTuple):
    clicks: Csr
    sizes: Doubles
    """Each row's sum, and the sum of its squares."""
    noise: Noise

    @classmethod
    def of(cls, clicks: Csr, noise: Noise) -> "Profiles":
        profiles = cls(clicks, np.zeros((clicks.height, 2)), noise)
        _fill_sizes(clicks, profiles.sizes)
        return profiles


class Agreements(NamedTuple):
    agreement: Doubles
    weight: Doubles
    keeps: Doubles
    collision: Doubles
    landing: Doubles
    """The share of the first row's clicks that are on resources of the second."""
    landing_back: Doubles

    def at(self, places: Any) -> "Agreements":
        return Agreements(*(column[places] for column in self))


def agreements(profiles: Profiles, one: Any, other: Any) -> Agreements:
    table = np.zeros((len(Agreements._fields), len(one)))
    _fill_agreements(profiles, one.astype(np.int64), other.astype(np.int64), table)
    return Agreements(*table)


@kernel
def _fill_sizes(clicks: Csr, sizes: Doubles) -> None:
    for row in range(len(sizes)):
        for entry in range(clicks.indptr[row], clicks.indptr[row + 1]):
            sizes[row, 0] += clicks.values[entry]
            sizes[row, 1] += np.float64(clicks.values[entry]) ** 2


@kernel
def _fill_agreements(profiles: Profiles, one: Longs, other: Longs, table: Doubles) -> None:
    for pair in range(len(one)):
        total, other_total = profiles.sizes[one[pair], 0], profiles.sizes[other[pair], 0]
        if total and other_total:
            dot, landed, landed_back = overlap(profiles.clicks, one[pair], other[pair])
            table[0, pair], table[1, pair], table[2, pair] = agree(profiles, one[pair], other[pair], dot)
            table[3, pair] = dot / (total * other_total)
            table[4, pair], table[5, pair] = landed / total, landed_back / other_total


@kernel
def overlap(clicks: Csr, one: int, other: int) -> tuple[float, float, float]:
    """The dot product of two rows, and each one's clicks on the resources that they share."""
    flipped = clicks.indptr[one + 1] - clicks.indptr[one] > clicks.indptr[other + 1] - clicks.indptr[other]
    short, long = (other, one) if flipped else (one, other)
    low, end = clicks.indptr[long], clicks.indptr[long + 1]
    dot = of_short = of_long = 0.0
    for entry in range(clicks.indptr[short], clicks.indptr[short + 1]):
        resource, step = clicks.indices[entry], 1
        while low + step < end and clicks.indices[low + step] <= resource:
            low, step = low + step, 2 * step
        while step > 1:
            step //= 2
            if low + step < end and clicks.indices[low + step] <= resource:
                low += step
        if low < end and clicks.indices[low] == resource:
            dot += np.float64(clicks.values[entry]) * clicks.values[low]
            of_short += clicks.values[entry]
            of_long += clicks.values[low]
    return (dot, of_long, of_short) if flipped else (dot, of_short, of_long)


@kernel
def agree(profiles: Profiles, one: int, other: int, dot: float) -> tuple[float, float, float]:
    """Three figures from 0 to 1: the agreement, its weight, and whether it is all that chance allows.

    The agreement is a cosine of the two intents rather than of their samples: a row's length comes from
    the chance that two different clicks of it collide. A row with few clicks borrows that chance from
    the other row, and that one from the log.
    """
    sizes, noise = profiles.sizes, profiles.noise
    few, many = (one, other) if sizes[one, 0] < sizes[other, 0] else (other, one)
    count, total = sizes[few, 0], sizes[many, 0]
    if count == 0:
        return 0.0, 0.0, 0.0
    focus = (sizes[many, 1] - total + 1) / (total * (total - 1) + 1 / noise.collision)
    own_focus = (sizes[few, 1] - count + 1) / (count * (count - 1) + 1 / focus)
    agreement = min(1.0, dot / (count * total * np.sqrt(focus * own_focus) * noise.agreement))
    telling = count / (1 + 1 / (total * focus))
    bar = 0.96 * telling / (telling + 0.8)
    keeps = min(1.0, max(0.0, (agreement - bar) / (0.1 * bar) + 0.7))
    return agreement, telling / (telling + _HALF_PROOF), keeps
