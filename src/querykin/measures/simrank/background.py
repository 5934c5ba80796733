"""What two walkers gain from meeting anywhere at all.

Where queries have many resources, a walker soon spreads too thinly to follow, in much the same way from any
start. So rows lose mostly one direction, and along a single direction they are cheap to compute in full.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from querykin.core.arrays import Doubles, Floats
from querykin.measures.simrank.lanes import LANES
from querykin.measures.simrank.polynomials import Polynomials
from querykin.measures.simrank.series import Chain
from querykin.measures.simrank.vectors import Vectors, lane_of


def background(
    chain: Chain, terms: Polynomials, seeds: Any, stops: Vectors, overlap: Callable[[Doubles], Doubles]
) -> Floats:
    """Each group's length along that direction, by lane: first in full, then as far as it was kept."""
    width, starts = seeds.shape[1], chain.out.sum(axis=0, dtype=np.float64)
    lost = chain.dense_series(terms, starts, forwards=True)[:, 0] @ seeds - starts @ lane_of(stops, 0, width)
    lost = np.maximum(lost, 0)
    along = overlap(lost)
    along /= np.sqrt(max(along @ lost, 1e-300))
    kept = [lane_of(stops, lane, width) @ along for lane in range(LANES)]
    lengths = chain.out @ np.column_stack([chain.dense_series(terms, seeds @ along, forwards=False), *kept])
    return np.ascontiguousarray(lengths, np.float32)
