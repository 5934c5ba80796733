"""The input of every measure, which is a function `(links or matrices, job) -> Lists`."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Floats, Ids, Longs
from querykin.core.settings import Settings
from querykin.core.workers import Workers


class TopKSpec(NamedTuple):
    """How long a list is, which items may be on it, and how equal scores are ordered."""

    top: int
    offered: Bools
    """Only these items are listed. Every item gets a list."""
    tie_rank: Ids
    """Each item's place among equal scores, from 0."""
    by_tie_rank: Ids
    """The item at each place."""

    @classmethod
    def of(cls, top: int, offered: Bools, clicks: Longs | None = None) -> "TopKSpec":
        """Order ties by descending `clicks`, if given, and then by id, which is text order."""
        ids = np.arange(len(offered), dtype=np.int32)
        order = ids if clicks is None else _busiest_first(clicks, ids)
        tie_rank = np.empty_like(ids)
        tie_rank[order] = ids
        return cls(top, np.array(offered), tie_rank, order)


def _busiest_first(clicks: Longs, ids: Ids) -> Ids:
    """The ids by descending clicks, and in ascending order where clicks are equal."""
    if clicks.max(initial=0) >= 2**32:
        return np.argsort(-clicks, kind="stable").astype(np.int32)
    keys = -clicks.astype(np.int64, copy=False) << 31 | ids  # these sort six times as fast
    keys.sort()
    return (keys & 2**31 - 1).astype(np.int32)


@dataclass(frozen=True)
class Job:
    """The settings of one run of a measure, and the threads that it may use."""

    cut: TopKSpec
    workers: Workers = field(default_factory=Workers)
    decay: float = Settings.decay
    """SimRank's C."""
    damping: float = Settings.damping
    """The chance that the walker of `walk` or FolkRank goes on and does not restart."""


@dataclass(frozen=True)
class QueryLinks:
    """The input of the query measures. Rows and columns may be empty."""

    clicks: Csr
    """Queries by resources."""
    rates: Floats | None = None
    """Each edge's clicks per impression."""
    reformulations: Csr | None = None
    """Queries by the queries that were typed next."""
    entities: Csr | None = None
    """Queries by the entities that they name."""
