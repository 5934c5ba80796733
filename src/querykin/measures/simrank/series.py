"""Where the walker from each stop goes, over all time, as one short row."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats
from querykin.core.jit import kernel
from querykin.core.workers import Workers
from querykin.measures.simrank.matrices import (
    by_blocks,
    by_row,
    columns_only,
    only,
    row_squares,
    unsorted,
)
from querykin.measures.simrank.piles import blocks_of, in_blocks
from querykin.measures.simrank.polynomials import Polynomials
from querykin.measures.simrank.vectors import (
    Tally,
    Vectors,
    add,
    add_product,
    add_row,
    no_vectors,
    tallies,
    write_row,
)
from querykin.measures.simrank.walks import Walk

LEAST = 0.012
_SCANT, _FINE = 3, 12
"""How many times lower `LEAST` is where lists go down to low scores, and where precision is cheap."""
_LEAST_UNIT = 0.1
_RELAY_DEGREE = 3
FEW_EDGES = 100_000
"""With fewer, more precision costs little."""
_DIFFUSE = 0.05
"""A graph is diffuse if wide groups have more than this share of its edges."""
_PAIRS_PER_EDGE = 8
_FREE_PAIRS = 2_000_000


class Chain:
    """The two steps from stop to stop. *Wide* groups have too many stops to list the pairs of them."""

    def __init__(self, walk: Walk, offered: Bools) -> None:
        self.out, self.back = walk.groups.step.scipy(), walk.stops.step.scipy()
        degrees = walk.groups.step.degrees()
        counts = np.bincount(degrees)
        pairs = np.cumsum(counts * np.arange(len(counts)) ** 2)
        self.is_wide = (pairs > _PAIRS_PER_EDGE * self.out.nnz + _FREE_PAIRS)[degrees]
        self.to_wide = self.back[:, self.is_wide]
        self.to_narrow = columns_only(self.back, ~self.is_wide) if self.to_wide.nnz else self.back
        self.is_diffuse = bool(self.to_wide.nnz > _DIFFUSE * self.back.nnz)
        scant = self.is_diffuse or offered.mean() < 0.5  # either way, lists go down to lower scores
        fine = self.back.nnz < FEW_EDGES or (walk.is_projected and scant)
        self.least = LEAST / (_FINE if fine else _SCANT if scant else 1)
        """A walker is not followed to where it has less chance of being than this."""
        worth = row_squares(self.back, walk.groups.meets) + walk.stops.meets
        units = np.sqrt(worth, dtype=np.float32).clip(_LEAST_UNIT, 1)
        self.units = np.append(units, np.ones(self.to_wide.shape[1], np.float32))
        """Rows hold each feature's chance times this, which is low where walkers seldom meet. So a row keeps
        less of a distant hub, and a hub's own row, whose scores are all low, keeps more of everything."""
        self.faint = self.least / 2
        """Walkers who step to a wide group with less chance than this meet only if they share a stop."""

    def dense_series(self, polynomials: Polynomials, vector: Doubles, forwards: bool) -> Doubles:
        """The polynomials of G, each times one vector, with nothing dropped."""
        basis = [vector]
        for root in polynomials.roots[:-1]:
            moved = basis[-1] @ self.back @ self.out if forwards else self.back @ (self.out @ basis[-1])
            basis.append(moved - root * basis[-1])
        return np.column_stack(basis) @ polynomials.terms


class Steps(NamedTuple):
    """G, multiplied out except through the groups with many stops, which are *relays*."""

    staying: Floats
    direct: Csr
    to_relays: Csr
    from_relays: Csr

    @classmethod
    def of(cls, back: Any, out: Any, workers: Workers) -> "Steps":
        is_relay, staying = np.diff(out.indptr) > _RELAY_DEGREE, np.empty(back.shape[0], np.float32)

        def moving(start: int, stop: int) -> Any:
            both = columns_only(back[start:stop], ~is_relay) @ out
            staying[start:stop] = both.diagonal(start)
            return only(both, both.indices != by_row(both, np.arange(start, stop, dtype=np.int32)))

        direct = by_blocks(moving, back, workers)
        return cls(staying, *map(unsorted, (direct, back[:, is_relay], out[is_relay])))

    def leaving(self) -> Any:
        """The chance that two steps take a walker from each stop to another."""
        there, back = self.to_relays.scipy(), self.from_relays.scipy()
        ones = np.ones(len(self.staying), np.float32)
        moving = self.direct.scipy() @ ones + there @ (back @ ones) - there.multiply(back.T).sum(axis=1)
        return np.clip(moving, 1e-5, 1)

    def series(self, polynomials: Polynomials, seeds: Any, least: Floats, workers: Workers) -> Vectors:
        """The polynomials of G times `seeds`, without entries that are no longer than their row's `least`."""
        tally, seeds = tallies(seeds.shape[1]), unsorted(seeds)
        blocks, relay_blocks = blocks_of(self.direct, self.to_relays), blocks_of(self.from_relays)
        relay_least = self.from_relays.scipy() @ least
        rows, spent, relayed = no_vectors(len(least)), None, None
        for term, root, gain in reversed(list(zip(*polynomials, strict=True))):
            relay = partial(_relay, self.from_relays, rows, relay_least, 1 / gain)
            relayed = in_blocks(partial(_with_tally, relay, tally), relay_blocks, workers, spent=relayed)
            given = (self, rows, relayed, seeds, term[None].astype(np.float32), root, least, 1 / gain)
            advance = partial(_with_tally, partial(_advance, *given), tally)
            rows, spent = in_blocks(advance, blocks, workers, spent=spent), rows
        return rows


def _with_tally(fill: Callable[..., None], tally: Callable[[], Tally], start: int, rows: Vectors) -> None:
    fill(tally(), start, rows)


@kernel
def _relay(
    onward: Csr, current: Vectors, least: Floats, scale: float, tally: Tally, start: int, rows: Vectors
) -> None:
    for row in range(len(rows.indptr) - 1):
        write_row(
            tally, add_product(tally, 0, onward, start + row, current), scale * least[start + row], rows, row
        )


@kernel
def _advance(
    steps: Steps,
    current: Vectors,
    relayed: Vectors,
    seeds: Csr,
    term: Floats,
    root: float,
    least: Floats,
    scale: float,
    tally: Tally,
    start: int,
    rows: Vectors,
) -> None:
    for stop in range(start, start + len(rows.indptr) - 1):
        count = 0
        if len(current.features):
            count = add_row(tally, count, steps.staying[stop] - root, current, stop)
            count = add_product(tally, count, steps.direct, stop, current)
            count = add_product(tally, count, steps.to_relays, stop, relayed)
        for edge in range(seeds.indptr[stop], seeds.indptr[stop + 1]):
            count = add(tally, count, seeds.indices[edge], seeds.values[edge], term, 0)
        write_row(tally, count, scale * least[stop], rows, stop - start)
