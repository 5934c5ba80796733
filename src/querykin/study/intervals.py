"""95% confidence intervals for means and shares, and for the gap between two of them on the same cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

_ERROR_RATE = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean over no cases has no value, and one over too few has no interval."""

    value: float | None
    low: float | None
    high: float | None
    count: int


class Ratio:
    """A sum over a sum, by cases. Cases of one cluster may be alike; clusters are independent."""

    def __init__(
        self, tops: NDArray[Any], bottoms: NDArray[Any], clusters: NDArray[Any] | None = None
    ) -> None:
        self.count = int(np.count_nonzero(bottoms))
        clusters = np.arange(len(tops)) if clusters is None else clusters
        tops, bottoms = np.bincount(clusters, tops), np.bincount(clusters, bottoms)
        total = max(float(bottoms.sum()), 1)
        self.value = float(tops.sum()) / total
        self._errors = (tops - self.value * bottoms) / total
        # Clusters of unequal size tell as much as this many equal ones (Kish).
        self._worth = total**2 / max(float(np.square(bottoms).sum()), 1)

    def share(self) -> Estimate:
        """For values from 0 to 1: Wilson's interval, which stays honest at the ends and with few cases."""
        if not self.count:
            return Estimate(None, None, None, 0)
        spread = self.value * (1 - self.value)
        size = max(self._worth, spread / (self._variance(self._errors, self._worth) + 0.25 / self._worth**2))
        pull = float(ndtri(_ERROR_RATE / 2)) ** 2 / size
        middle, reach = self.value + pull / 2, (pull * spread + pull**2 / 4) ** 0.5
        low, high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
        return Estimate(
            self.value, float(np.clip(low, 0, self.value)), float(np.clip(high, self.value, 1)), self.count
        )

    def mean(self) -> Estimate:
        return _student(self.value, self._variance(self._errors, self._worth), self._worth, self.count)

    def minus(self, other: Self, comparisons: int = 1) -> Estimate:
        """The gap between two shares of the same cases, widened so that all `comparisons` hold at once."""
        worth = min(self._worth, other._worth)
        # A few cases that all happen to agree must not pass for certainty.
        variance = self._variance(self._errors - other._errors, worth) + 2 / worth**2
        return _student(self.value - other.value, variance, worth, min(self.count, other.count), comparisons)

    @staticmethod
    def _variance(errors: NDArray[Any], worth: float) -> float:
        return float(np.square(errors).sum()) * worth / max(worth - 1, 1)


def _student(value: float, variance: float, worth: float, count: int, comparisons: int = 1) -> Estimate:
    if worth < 2:
        return Estimate(value if count else None, None, None, count)
    reach = float(stdtrit(worth - 1, 1 - _ERROR_RATE / 2 / comparisons)) * variance**0.5
    return Estimate(value, value - reach, value + reach, count)


def gaps_to_best(shares: Mapping[str, Ratio]) -> dict[str, Estimate]:
    """Each share minus the highest, the highest first. Those without cases are left out."""
    ranked = sorted((name for name in shares if shares[name].count), key=lambda name: -shares[name].value)
    comparisons = max(len(ranked) - 1, 1)
    gaps = {name: shares[name].minus(shares[ranked[0]], comparisons) for name in ranked[1:]}
    return {name: Estimate(0.0, 0.0, 0.0, shares[name].count) for name in ranked[:1]} | gaps


def clearly_behind(gap: Estimate) -> bool:
    return gap.high is not None and gap.high < 0
