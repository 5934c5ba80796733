"""Many short lists of selection keys in one array, each kept best first."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Longs, offsets_of
from querykin.core.jit import helper
from querykin.measures.topk import EMPTY


class Shelves(NamedTuple):
    offsets: Longs
    keys: Longs


def empty_shelves(counts: Any, depth: int) -> Shelves:
    """Room for the best `depth` of `counts` keys."""
    offsets = offsets_of(np.minimum(counts, depth))
    return Shelves(offsets, np.full(offsets[-1], EMPTY, np.int64))


@helper
def shelve(shelves: Shelves, shelf: int, key: int) -> None:
    start, place = shelves.offsets[shelf], shelves.offsets[shelf + 1] - 1
    if key > shelves.keys[place]:
        while place > start and shelves.keys[place - 1] < key:
            shelves.keys[place] = shelves.keys[place - 1]
            place -= 1
        shelves.keys[place] = key
