"""Whether two rows of clicks could come from one intent, and how much so few clicks can prove."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Longs
from querykin.core.jit import kernel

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
    """Compare the clicks of rows `one[i]` and `other[i]`."""
    one, other = one.astype(np.int64), other.astype(np.int64)
    dots, landed, landed_back = overlaps(profiles.clicks, one, other)
    totals, other_totals = (np.maximum(profiles.sizes[side, 0], 1e-9) for side in (one, other))
    collisions = dots / (totals * other_totals)
    return Agreements(
        *agree(profiles, one, other, dots), collisions, landed / totals, landed_back / other_totals
    )


def agree(profiles: Profiles, one: Longs, other: Longs, dots: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Return three figures from 0 to 1: the agreement, its weight, and if it is all that chance allows.

    The agreement is a cosine of the two intents rather than of their samples: a row's length comes from the
    chance that two different clicks of it collide. A row with few clicks borrows that chance from the other
    row, and that one from the log.
    """
    sizes, other_sizes, noise = profiles.sizes[one].T, profiles.sizes[other].T, profiles.noise
    (few, few_squares), (many, many_squares) = np.where(
        sizes[0] < other_sizes[0], [sizes, other_sizes], [other_sizes, sizes]
    )
    clicked, few, many = few > 0, np.maximum(few, 1), np.maximum(many, 1)
    focus = (np.maximum(many_squares - many, 0) + 1) / (many * (many - 1) + 1 / noise.collision)
    own_focus = (np.maximum(few_squares - few, 0) + 1) / (few * (few - 1) + 1 / focus)
    agreement = np.minimum(1, dots / (few * many * np.sqrt(focus * own_focus) * noise.agreement))
    telling = few / (1 + 1 / (many * focus))
    bar = 0.96 * telling / (telling + 0.8)
    keeps = np.clip((agreement - bar) / (0.1 * bar) + 0.7, 0, 1)
    return agreement, clicked * telling / (telling + _HALF_PROOF), keeps


def overlaps(matrix: Csr, one: Longs, other: Longs) -> Doubles:
    """Return three rows: each pair's dot product, and each side's sum over the columns that they share."""
    table = np.zeros((3, len(one)))
    _fill_overlaps(matrix, np.ascontiguousarray(one), np.ascontiguousarray(other), table)
    return table


@kernel
def _fill_overlaps(matrix: Csr, one: Longs, other: Longs, table: Doubles) -> None:
    indptr, columns, values = matrix.indptr, matrix.indices, matrix.values
    for pair in range(len(one)):
        flipped = indptr[one[pair] + 1] - indptr[one[pair]] > indptr[other[pair] + 1] - indptr[other[pair]]
        short, long = (other[pair], one[pair]) if flipped else (one[pair], other[pair])
        low, end = indptr[long], indptr[long + 1]
        for entry in range(indptr[short], indptr[short + 1]):
            step = 1
            while low + step < end and columns[low + step] <= columns[entry]:
                low, step = low + step, 2 * step
            while step > 1:
                step >>= 1
                if low + step < end and columns[low + step] <= columns[entry]:
                    low += step
            if columns[low] == columns[entry]:
                table[0, pair] += np.float64(values[entry]) * values[low]
                table[1 + flipped, pair] += values[entry]
                table[2 - flipped, pair] += values[low]


@kernel
def _fill_sizes(clicks: Csr, sizes: Doubles) -> None:
    for row in range(len(sizes)):
        for entry in range(clicks.indptr[row], clicks.indptr[row + 1]):
            sizes[row, 0] += clicks.values[entry]
            sizes[row, 1] += np.float64(clicks.values[entry]) ** 2


def proven_apart(agreement: Doubles, weight: Doubles) -> Bools:
    """Mark the pairs with enough clicks on other results to overrule any likeness of the text."""
    return (weight > 0.6) & (agreement < 0.4)
