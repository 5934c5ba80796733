"""A large component's lists: find likely targets through shared features, then score those in full."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.core.prefetch import prefetch
from querykin.core.workers import per_thread
from querykin.measures.job import Job
from querykin.measures.selection import score_of, tie_rank_of
from querykin.measures.simrank.cells import ENTITY_EVIDENCE, NO_EVIDENCE, Cells, bar_of, evidence_for, offer
from querykin.measures.simrank.factors import Factors, pair_factors, visit_factors
from querykin.measures.simrank.postings import (
    Postings,
    entity_shelf,
    entity_shelves,
    postings_of,
    signature_of,
)
from querykin.measures.simrank.shelves import Shelves
from querykin.measures.simrank.vectors import LANES, Tally, add_product, clear, fetch, square, tallies
from querykin.measures.simrank.walks import Walk

_DEEP_DEGREE = 4
"""With more stops a group than this, the best targets draw on many shelves and head none."""
_SHALLOW, _DEEP = (16, 0.3), (96, 0.12)
"""How many more targets a shelf holds than a list, and `Postings.of_last`."""
_OF_BEST = 0.004
"""Shelves are read no further than this share of the most that one promises any target."""
_STRIDE = 0.6


class _Candidates(NamedTuple):
    promise: Floats
    """For each cell, a bound on what it gets from the shelves on which it was seen; 0 between sources."""
    found: Ids
    bounds: Floats
    batch: Ids
    evidence: Floats


def sparse_ranker(
    walk: Walk, cells: Cells, first: int, offered: Bools, job: Job
) -> Callable[[int, Longs], None]:
    """Factor one component, whose groups start at `first`. The result fills the keys of a run of cells."""
    size = cells.starts[first + len(offered)] - cells.starts[first] + 1
    factors = (pair_factors if walk.paired else visit_factors)(walk, offered, job.workers)
    deep = factors.is_diffuse or len(factors.out.indices) > _DEEP_DEGREE * len(offered)
    spare, of_last = _DEEP if deep else _SHALLOW
    postings = postings_of(
        factors.targets, len(factors.weights), cells, first, job.cut.top + spare, of_last, job.workers
    )
    tally = tallies(len(factors.weights))
    candidates = per_thread(
        lambda: _Candidates(*(np.zeros(size, kind) for kind in (np.float32, np.int32) * 2 + (np.float32,)))
    )
    return lambda start, keys: _search(factors, postings, cells, first, tally(), candidates(), start, keys)


@helper
def _background(factors: Factors, one: int, other: int) -> float:
    lengths, total = factors.background, 0.0
    for lane in range(LANES if len(lengths) else 0):
        total += (
            lengths[one, lane] * lengths[other, lane]
            - lengths[one, LANES + lane] * lengths[other, LANES + lane]
        )
    return max(total, 0.0)


@helper
def _score(factors: Factors, source: Tally, own: int, group: int) -> float:
    targets, total = factors.targets, _background(factors, own, group)
    for at in range(targets.indptr[group], targets.indptr[group + 1]):
        place = np.uint64(at)
        slot = source.slot[np.uint32(targets.features[place])]  # -1 is the slot of zeros
        total += (
            source.lanes[slot, 0] * targets.lanes[place, 0] + source.lanes[slot, 1] * targets.lanes[place, 1]
        ) + (
            source.lanes[slot, 2] * targets.lanes[place, 2] + source.lanes[slot, 3] * targets.lanes[place, 3]
        )
    return total


@helper
def _scan(
    shelves: Shelves,
    shelf: int,
    signature: int,
    weight: float,
    rest: float,
    faint: float,
    candidates: _Candidates,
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
def _gather(
    postings: Postings,
    cells: Cells,
    cell: int,
    own: int,
    top: int,
    source: Tally,
    size: int,
    candidates: _Candidates,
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
def _load(factors: Factors, source: Tally, group: int) -> tuple[int, float]:
    """Build a source's row. Returns its size, and the factor that makes its score with a twin exact."""
    size = add_product(source, 0, factors.out, group, factors.stops)
    for at in range(size):
        for lane in range(LANES):
            source.lanes[at, lane] *= factors.weights[source.features[at]]
    twin = _score(factors, source, group, group) if factors.twins[group] else 0.0
    return size, factors.twins[group] / twin if twin > 0 else 1.0


@helper
def _next_batch(candidates: _Candidates, count: int, level: float, bar: float) -> tuple[int, int, float]:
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


@kernel
def _search(
    factors: Factors,
    postings: Postings,
    cells: Cells,
    first: int,
    source: Tally,
    candidates: _Candidates,
    start: int,
    keys: Longs,
) -> None:
    base, batch, loaded, size, scale = cells.starts[first], candidates.batch, -1, 0, 1.0
    for row in range(len(keys)):
        cell = start + row
        if cells.group[cell] != loaded:
            clear(source, size)
            loaded = cells.group[cell]
            size, scale = _load(factors, source, loaded - first)
        count, unseen = _gather(
            postings, cells, cell, cell - base, keys.shape[1] - 1, source, size, candidates
        )
        highest, unseen = 0.0, unseen + _background(factors, loaded - first, loaded - first)
        for at in range(count):
            candidates.bounds[at] = candidates.promise[candidates.found[at]] + unseen
            candidates.promise[candidates.found[at]] = 0.0
            highest = max(highest, candidates.bounds[at])
        while count:  # the most promising go first, and raise the bar for the rest
            bar = bar_of(keys, row) / scale
            level = max(bar, unseen + (highest - unseen) * _STRIDE if highest > 1.05 * unseen else 0.0)
            taken, count, highest = _next_batch(candidates, count, level, bar)
            for at in range(taken):
                prefetch(cells.group, base + batch[at])
                prefetch(cells.members.offsets, base + batch[at])
                if cells.rule != NO_EVIDENCE:
                    prefetch(cells.labels.indptr, base + batch[at])
            if cells.rule != NO_EVIDENCE:
                found, taken = taken, 0
                for at in range(found):
                    prefetch(cells.labels.indices, cells.labels.indptr[base + batch[at]])
                for at in range(found):
                    batch[taken] = batch[at]
                    candidates.evidence[taken] = evidence_for(cells, cell, base + batch[at])
                    taken += candidates.evidence[taken] > 0
            for at in range(taken):
                prefetch(factors.targets.indptr, cells.group[base + batch[at]] - first)
                prefetch(cells.members.keys, cells.members.offsets[base + batch[at]])
            for at in range(taken):
                fetch(factors.targets, cells.group[base + batch[at]] - first)
            scored, score = -1, 0.0
            for at in range(taken):
                target = base + batch[at]
                if cells.group[target] != scored:
                    scored = cells.group[target]
                    score = scale * _score(factors, source, loaded - first, scored - first)
                offer(
                    cells,
                    keys,
                    row,
                    target,
                    score if cells.rule == NO_EVIDENCE else score * candidates.evidence[at],
                )
    clear(source, size)
