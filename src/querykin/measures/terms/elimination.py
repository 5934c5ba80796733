"""FolkRank by eliminating the users and resources, which leaves one dense system over the terms.

The head's crossings are worked out in full. The other terms get a pass or two, and the little that these miss
is spread evenly. That suits a well-mixed graph. The lists for which it may not do are named as doubtful.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Doubles, Floats, Longs
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.terms.crossings import LANES, Crosser
from querykin.measures.terms.drafts import Terms, best_of
from querykin.measures.terms.inverse import invert
from querykin.measures.terms.sides import Sides

_HEAD_TERMS = LANES
_HEAD_ERROR = 3e-4
_SLOW_MIXING = 0.12
"""Of 0.25 at most."""
_DOUBT = 0.05
"""A list is doubtful if a score's error could reach this share of the largest."""
_FEW_TRIPLES = 20
"""So is that of a term with fewer, whose walks are too few to spread evenly."""


class Eliminated(NamedTuple):
    """Arrays are by term node."""

    keys: Longs
    targets: Longs
    scores: Doubles
    doubtful: Bools


def eliminate(sides: Sides, terms: Terms, workers: Workers) -> Eliminated:
    # Where walks often come straight back, the graph is made of small groups, and mixes slowly.
    passes = 1 + (sides.loops.sum() > _SLOW_MIXING * sides.kept_degrees.sum())
    system, missed = _crossings(sides, terms.damping, int(passes), workers)
    uneven = _make_system(system, missed, terms, workers)
    invert(system, workers)
    returns = np.maximum(system.diagonal() - 1 / terms.degrees, 1e-30)

    def block(start: int, stop: int) -> Eliminated:
        sources, values = np.arange(start, stop), np.ascontiguousarray(system[start:stop].T)
        keys, targets, scores, listed = best_of(values, sources, terms)
        pairs = np.abs(values[targets, sources[:, None] - start])
        # A pair misses about what each term misses of itself if the two go together, and less if not.
        likeness = pairs / np.sqrt(returns[sources, None] * returns[targets])
        direct = np.sqrt(uneven[sources, None] * uneven[targets] * likeness) / terms.degrees[sources, None]
        errors = terms.boost * ((direct + pairs * uneven[targets]) * listed).max(axis=1)
        doubtful = (errors > _DOUBT * np.abs(scores).max(axis=1)) | (
            terms.degrees[sources] < 2 * _FEW_TRIPLES
        )
        return Eliminated(keys, targets, scores, doubtful)

    blocks = workers.map(block, spans(len(system), LANES))
    return Eliminated(*map(np.concatenate, zip(*blocks, strict=True)))


def _crossings(sides: Sides, damping: float, passes: int, workers: Workers) -> tuple[Floats, Doubles]:
    """Their upper triangle, and about what another pass would add to each term's own."""
    crosser, count = per_thread(partial(Crosser, sides, damping)), sides.kept_terms.width
    rate = damping**2 / 4  # A pass leaves at most this share of what was missing.
    full = max(passes, int(np.ceil(np.log(_HEAD_ERROR) / np.log(rate))))

    def block(start: int, stop: int) -> tuple[Floats, Doubles]:
        weights, missed = crosser().cross(start, full if start < _HEAD_TERMS else passes)
        return weights[:, : stop - start], missed[: stop - start] * (start >= _HEAD_TERMS) * rate ** (
            passes - 1
        )

    crossings, missed, blocks = np.zeros((count, count), np.float32), np.empty(count), spans(count, LANES)
    for (start, stop), (weights, own) in zip(blocks, workers.spread(block, blocks), strict=True):
        crossings[start:stop, start:], missed[start:stop] = weights.T, own
        crossings[stop:, start:stop] = weights[stop - start :]
    return crossings, missed


def _make_system(crossings: Floats, missed: Doubles, terms: Terms, workers: Workers) -> Doubles:
    """Turn the crossings into the degrees less them. Returns what each term misses beyond an even spread."""
    damping = terms.damping
    # Half of any node's edges lead to terms, which fixes each term's crossings in all.
    lacking = terms.degrees * damping**2 / (2 - damping) - crossings.sum(axis=1, dtype=np.float64)
    lacking[:_HEAD_TERMS] = 0
    lacking = np.maximum(lacking, 0)
    shares = lacking / np.maximum(np.bincount(terms.components, lacking)[terms.components], 1e-30)

    def block(start: int, stop: int) -> None:
        rows = crossings[start:stop, start:]
        even = np.outer(lacking[start:stop].astype(np.float32), shares[start:].astype(np.float32))
        rows += even * (terms.components[start:stop, None] == terms.components[start:])
        rows *= -1

    workers.map(block, spans(len(crossings), LANES))
    crossings[np.diag_indices(len(crossings))] += terms.degrees
    uneven: Doubles = np.abs(missed / (1 - damping**2 / 4) - lacking * shares)
    return uneven
