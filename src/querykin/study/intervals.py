"""95% confidence intervals for means and shares, and for the gap between two of them on the same cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from querykin.core.arrays import Bools, Doubles, Longs

Counts = Bools | Longs | Doubles
_ERROR_RATE = 0.05


@dataclass(frozen=True)
class Estimate:
    """A value with its interval, from `count` cases. No cases give no value, and too few no interval."""

    value: float | None
    low: float | None
    high: float | None
    count: int


class Ratio:
    """A ratio estimator: the sum of the cases' numerators over the sum of their denominators.

    Cases in one cluster may be correlated, and clusters are independent. By default each case is its own.
    """

    def __init__(self, numerators: Counts, denominators: Counts, clusters: Longs | None = None) -> None:
        self.count = int(np.count_nonzero(denominators))
        clusters = np.arange(len(numerators)) if clusters is None else clusters
        numerators, denominators = np.bincount(clusters, numerators), np.bincount(clusters, denominators)
        total = max(float(denominators.sum()), 1)
        self.value = float(numerators.sum()) / total
        self._residuals = (numerators - self.value * denominators) / total
        # Kish's effective sample size: unequal clusters tell as much as this many equal ones.
        self._size = total**2 / max(float(np.square(denominators).sum()), 1)

    def share(self) -> Estimate:
        """Return a share with Wilson's interval, which holds even near 0 or 1 and for few cases."""
        if not self.count:
            return Estimate(None, None, None, 0)
        spread = self.value * (1 - self.value)
        variance = self._variance(self._residuals, self._size) + 0.25 / self._size**2
        effective = max(self._size, spread / variance)
        shrinkage = float(ndtri(_ERROR_RATE / 2)) ** 2 / effective
        middle, margin = self.value + shrinkage / 2, (shrinkage * spread + shrinkage**2 / 4) ** 0.5
        low, high = (middle - margin) / (1 + shrinkage), (middle + margin) / (1 + shrinkage)
        return Estimate(
            self.value, float(np.clip(low, 0, self.value)), float(np.clip(high, self.value, 1)), self.count
        )

    def mean(self) -> Estimate:
        """Return the ratio with Student's t interval."""
        return _t_interval(self.value, self._variance(self._residuals, self._size), self._size, self.count)

    def minus(self, other: Self, comparisons: int = 1) -> Estimate:
        """Return the paired difference of two shares, with Bonferroni's correction for `comparisons`."""
        size = min(self._size, other._size)
        # A few cases that all happen to agree must not pass for certainty.
        variance = self._variance(self._residuals - other._residuals, size) + 2 / size**2
        return _t_interval(
            self.value - other.value, variance, size, min(self.count, other.count), comparisons
        )

    @staticmethod
    def _variance(residuals: Doubles, size: float) -> float:
        return float(np.square(residuals).sum()) * size / max(size - 1, 1)


def _t_interval(value: float, variance: float, size: float, count: int, comparisons: int = 1) -> Estimate:
    if size < 2:
        return Estimate(value if count else None, None, None, count)
    margin = float(stdtrit(size - 1, 1 - _ERROR_RATE / 2 / comparisons)) * variance**0.5
    return Estimate(value, value - margin, value + margin, count)


def gaps_to_best(shares: Mapping[str, Ratio]) -> dict[str, Estimate]:
    """Return each share minus the highest, the highest first. Those without cases are left out."""
    ranked = sorted((name for name in shares if shares[name].count), key=lambda name: -shares[name].value)
    comparisons = max(len(ranked) - 1, 1)
    gaps = {name: shares[name].minus(shares[ranked[0]], comparisons) for name in ranked[1:]}
    return {name: Estimate(0.0, 0.0, 0.0, shares[name].count) for name in ranked[:1]} | gaps


def clearly_behind(gap: Estimate) -> bool:
    """Return whether the whole interval of a gap is below zero."""
    return gap.high is not None and gap.high < 0
