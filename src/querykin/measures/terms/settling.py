"""Sweeping a panel of terms until its last changes show that little error is left."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Floats, Longs
from querykin.measures.terms.drafts import Terms, drafts
from querykin.measures.terms.folksonomy import Folksonomy
from querykin.measures.terms.sweeps import sweeps

_TOLERANCE = 0.015
"""The error that may be left in any listed score, as a share of the list's largest."""
_MISSES = 0.012
"""The share of the places that may be left with the wrong term."""
_FASTEST_RATE = 0.3
"""A sweep is never trusted to have shrunk the error to less than this share."""
_YARDSTICK_STRICTNESS = 3
_YARDSTICK_MOVE = 1e-3
"""The most that the last sweep may change the visits between two terms."""


class Settled(NamedTuple):
    keys: Longs
    values: Floats
    """Terms by lanes: visits per unit of degree."""


def settle(graph: Folksonomy, terms: Terms, sources: Longs, as_yardstick: bool = False) -> Settled:
    """A yardstick is for other lists to rest on, so its unlisted values have to settle too."""
    series = drafts(sweeps(graph, terms.damping, sources), terms, sources)
    _, draft = islice(series, 2)
    for later in series:
        rates = np.clip(later.changes / draft.changes, _FASTEST_RATE, max(terms.damping**2, _FASTEST_RATE))
        to_come, before, draft = rates / (1 - rates), draft.values, later
        if as_yardstick:
            to_come *= _YARDSTICK_STRICTNESS
            moves = np.abs(draft.values - before) * np.maximum(terms.degrees[:, None], terms.degrees[sources])
            if moves.max() > _YARDSTICK_MOVE:
                continue
        if (draft.changes * to_come).max() <= _TOLERANCE and (draft.newcomers * to_come).mean() <= _MISSES:
            break
    return Settled(draft.keys, draft.values)
