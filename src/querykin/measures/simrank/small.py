"""Small components, which are nearly all of them, solved exactly in one compiled loop."""

import numpy as np

from querykin.core.arrays import Doubles, Longs
from querykin.core.jit import helper, kernel
from querykin.measures.simrank.cells import Cells, offer_group
from querykin.measures.simrank.rounds import round_weights
from querykin.measures.simrank.walks import Side, Walk

_TOLERANCE = 1e-6


def rank_small(walk: Walk, cells: Cells, start: int, stop: int, keys: Longs) -> None:
    """Fill `keys` for the cells of the components from `start` to `stop`."""
    group_starts, stop_starts = walk.group_starts[start : stop + 1], walk.stop_starts[start : stop + 1]
    widest = max(np.diff(group_starts).max(), np.diff(stop_starts).max())
    weights, scratch = round_weights(walk, _TOLERANCE), np.empty((5, widest * widest))
    _solve(walk.groups, walk.stops, group_starts, stop_starts, walk.paired, weights, scratch, cells, keys)


@helper
def _step(
    side: Side, first: int, count: int, offset: int, width: int, scratch: Doubles, given: int, into: int
) -> None:
    """`scratch[into] = (step @ scratch[given]).T`, for a matrix of `width` columns and `count` nodes."""
    step = side.step
    for node in range(count):
        start, stop = step.indptr[first + node], step.indptr[first + node + 1]
        for column in range(width):
            total = 0.0
            for edge in range(start, stop):
                total += step.values[edge] * scratch[given, (step.indices[edge] - offset) * width + column]
            scratch[into, column * count + node] = total


@kernel
def _solve(
    groups: Side,
    stops: Side,
    group_starts: Longs,
    stop_starts: Longs,
    paired: bool,
    weights: Doubles,
    scratch: Doubles,
    cells: Cells,
    keys: Longs,
) -> None:
    current, before, updated, halfway, across = 0, 1, 2, 3, 4
    base = cells.starts[group_starts[0]]
    for component in range(len(group_starts) - 1):
        group, stop = group_starts[component], stop_starts[component]
        size, width = group_starts[component + 1] - group, stop_starts[component + 1] - stop
        for at in range(size * size):
            scratch[current, at] = scratch[before, at] = 0.0
        for turn in range(len(weights) + 1):
            _step(stops, stop, width, group, size, scratch, current, halfway)
            if paired:
                _step(stops, stop, width, group, width, scratch, halfway, across)
                for node in range(width):
                    apart = scratch[across, node * (width + 1)]
                    scratch[across, node * (width + 1)] += stops.meets[stop + node] * (
                        1 / stops.decay - apart
                    )
                _step(groups, group, size, stop, width, scratch, across, halfway)
            else:
                for at in range(size * width):
                    scratch[across, at] = scratch[halfway, at % size * width + at // size]
                halfway, across = across, halfway
            _step(groups, group, size, stop, size, scratch, halfway, updated)
            if turn == len(weights):
                break
            decay = groups.decay * stops.decay
            for one in range(size):
                for other in range(size):
                    at = one * size + other
                    score = decay * scratch[updated, other * size + one]
                    if one == other:
                        score += groups.meets[group + one] * (1 - score) if paired else 1.0
                    score = weights[turn, 0] * score + weights[turn, 1] * scratch[current, at]
                    scratch[before, at] = score + weights[turn, 2] * scratch[before, at]
            current, before = before, current
        for source in range(cells.starts[group], cells.starts[group + size]):
            for other in range(size):
                score = (
                    groups.decay * stops.decay * scratch[updated, other * size + cells.group[source] - group]
                )
                offer_group(cells, keys, source - base, source, group + other, score)
