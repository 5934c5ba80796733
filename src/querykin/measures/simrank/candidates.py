"""The targets that share features with a source, and a rough bound on the score of each."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Floats, Ids
from querykin.core.jit import helper, kernel, prefetch
from querykin.measures.simrank.cells import ENTITY_EVIDENCE, NO_EVIDENCE, Cells
from querykin.measures.simrank.postings import (
    Postings,
    entity_shelf,
    entity_shelves,
    signature_of,
)
from querykin.measures.simrank.shelves import Shelves
from querykin.measures.simrank.vectors import Tally, square
from querykin.measures.topk import score_of, tie_rank_of

_OF_BEST = 0.004
"""Shelves are read no further than this share of the most that one promises any target."""


class Candidates(NamedTuple):
    promise: Floats
    """For each cell, a bound on what it gets from the shelves on which it was seen; 0 between sources."""
    found: Ids
    bounds: Floats
    batch: Ids
    evidence: Floats


@helper
def _scan(
    shelves: Shelves,
    shelf: int,
    signature: int,
    weight: float,
    rest: float,
    faint: float,
    candidates: Candidates,
    count: int,
) -> int:
    """Note what a shelf promises each target beyond the `rest` that any target may get from it."""
    for at in range(shelves.offsets[shelf], shelves.offsets[shelf + 1]):
        key = shelves.keys[np.uint64(at)]
        promise, cell = weight * score_of(key), np.uint32(tie_rank_of(key))
        if promise < faint:
            break
        if key & signature:
            candidates.found[count] = cell
            count += candidates.promise[cell] == 0
            candidates.promise[cell] += max(promise - rest, 0.01 * faint)
    return count


@helper
def _faintest(postings: Postings, cells: Cells, own: int, top: int, source: Tally, size: int) -> float:
    """The least that a shelf must promise a target to be read that far."""
    shelves, strongest, last = postings.by_feature, 0.0, 0.0
    for at in range(size):
        prefetch(shelves.keys, shelves.offsets[source.features[at]])
    for at in range(size):
        head, end = shelves.offsets[source.features[at]], shelves.offsets[source.features[at] + 1]
        weight = np.sqrt(square(source.lanes, at))
        if head + top < end and cells.rule == NO_EVIDENCE:
            last = max(last, weight * score_of(shelves.keys[head + top]))
        head += head < end and tie_rank_of(shelves.keys[head]) == own
        if head < end:
            strongest = max(strongest, weight * score_of(shelves.keys[head]))
    return max(_OF_BEST * strongest, postings.of_last * last, 1e-20)


@kernel
def gather(
    postings: Postings,
    cells: Cells,
    cell: int,
    own: int,
    top: int,
    source: Tally,
    size: int,
    candidates: Candidates,
) -> tuple[int, float]:
    """Returns the number of candidates, and the most that full shelves give a target that is not on them."""
    shelves, faint, count, unseen = (
        postings.by_feature,
        _faintest(postings, cells, own, top, source, size),
        0,
        0.0,
    )
    signed = cells.rule == ENTITY_EVIDENCE
    signature = signature_of(cells, cell) if signed else -1
    for at in range(size):
        feature, weight, rest = source.features[at], np.sqrt(square(source.lanes, at)), 0.0
        if shelves.offsets[feature + 1] - shelves.offsets[feature] == postings.depth:
            rest = weight * score_of(shelves.keys[shelves.offsets[feature + 1] - 1])
            unseen += rest if rest > faint else 0.0
            for which in range(entity_shelves(cells, cell) if signed and rest > faint else 0):
                shelf = entity_shelf(cells, cell, which, feature, len(postings.by_entity.offsets) - 1)
                count = _scan(postings.by_entity, shelf, -1, weight, rest, faint, candidates, count)
        count = _scan(
            shelves, feature, signature, weight, rest if rest > faint else 0.0, faint, candidates, count
        )
    return count, unseen + faint * max(2, size / 12)  # a few shelves hold it below where they were read


@helper
def next_batch(candidates: Candidates, count: int, level: float, bar: float) -> tuple[int, int, float]:
    """Take out those whose bound reaches `level`, and drop those under `bar`.

    Returns how many were taken, how many still wait, and the highest bound of those.
    """
    taken, waiting, highest = 0, 0, 0.0
    for at in range(count):
        target, bound = candidates.found[at], candidates.bounds[at]
        candidates.batch[taken], candidates.found[waiting], candidates.bounds[waiting] = target, target, bound
        waits = (bound < level) & (bound >= bar)
        taken, waiting, highest = taken + (bound >= level), waiting + waits, max(highest, bound * waits)
    return taken, waiting, highest
