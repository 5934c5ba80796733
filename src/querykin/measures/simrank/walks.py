"""Every method as one walk of two steps, from a group of queries to a stop and back."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from querykin.core.arrays import Csr, Doubles, Longs
from querykin.measures.simrank.groups import Groups
from querykin.measures.simrank.matrices import scaled


class Side(NamedTuple):
    """The groups or the stops. Their scores are `decay * step @ (the other side's scores) @ step.T`."""

    step: Csr
    decay: float
    meets: Doubles
    """The chance that two walkers at a node have met. It is below 1 where a node stands for several."""

    def part(self, own: slice, other: slice) -> "Side":
        indptr = self.step.indptr[own.start : own.stop + 1]
        edges = slice(indptr[0], indptr[-1])
        indices = self.step.indices[edges] - other.start
        step = Csr(indptr - indptr[0], indices, self.step.values[edges], other.stop - other.start)
        return Side(step, self.decay, self.meets[own])


@dataclass(frozen=True)
class Walk:
    groups: Side
    stops: Side
    group_starts: Longs
    """Where each component's groups start, and where the last end."""
    stop_starts: Longs
    clicks: Doubles
    """Each group's."""
    paired: bool = True
    """Two walkers who may meet, as in SimRank, or one whose visits are counted."""
    is_projected: bool = False
    """Liu's query graph: walkers meet only at queries, and the two steps may have negative eigenvalues."""

    @property
    def lowest(self) -> float:
        """No eigenvalue of the two steps together is below this."""
        return -1.0 if self.is_projected else 0.0

    @property
    def decay(self) -> float:
        return self.groups.decay * self.stops.decay

    def component(self, index: int) -> Self:
        """One component, numbered from 0."""
        groups = slice(*self.group_starts[index : index + 2].tolist())
        stops = slice(*self.stop_starts[index : index + 2].tolist())
        sides = self.groups.part(groups, stops), self.stops.part(stops, groups)
        return replace(self, groups=sides[0], stops=sides[1], clicks=self.clicks[groups])


def _spread(sums: Doubles, squares: Doubles, counts: Any) -> Any:
    """SimRank++'s exp(-variance) of the weights on each node's edges."""
    counts = np.maximum(counts, 1)
    return np.exp(-np.maximum(squares / counts - (sums / counts) ** 2, 0))


def click_walk(groups: Groups, decay: float, rates: Csr | None = None) -> Walk:
    """The walk along clicks. Given SimRank++'s `rates`, each step is weakened by the spread at its end."""
    out, pull = groups.shares, groups.totals
    if rates is not None:
        weights = rates.scipy().astype(np.float64)
        squares, counts = weights.power(2), np.bincount(rates.indices, minlength=rates.width)
        out = scaled(out, columns=_spread(weights.sum(axis=0), squares.sum(axis=0), counts))
        pull = pull * _spread(groups.totals, squares.sum(axis=1), rates.degrees())
    stop_at, stops = groups.stop_of[out.indices], len(groups.private)
    values = out.data.astype(np.float64)
    merged = np.bincount(stop_at, values**2, stops) / np.bincount(stop_at, values, stops) ** 2

    shares = groups.by_stop(groups.shares)
    inward, pulls, clicks = shares.T.tocsr(), groups.sum(pull), groups.sum(groups.totals)
    back = scaled(inward, 1 / (inward @ clicks), pulls)
    return Walk(
        Side(Csr.of(shares if rates is None else groups.by_stop(out)), decay, groups.sum(pull**2) / pulls**2),
        Side(Csr.of(back), decay, np.where(groups.private, merged, 1.0)),
        groups.group_starts,
        groups.stop_starts,
        clicks,
    )
