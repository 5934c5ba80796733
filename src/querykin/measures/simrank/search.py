"""A large component's lists: find likely targets through shared features, then score those in full."""

from collections.abc import Callable

import numpy as np

from querykin.core.arrays import Bools, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import per_thread
from querykin.measures.job import Job
from querykin.measures.simrank.candidates import Candidates, gather, next_batch
from querykin.measures.simrank.cells import NO_EVIDENCE, Cells, bar_of, evidence_for, offer
from querykin.measures.simrank.factors import Factors, pair_factors, visit_factors
from querykin.measures.simrank.lanes import LANES, dot, set_lanes
from querykin.measures.simrank.postings import (
    Postings,
    postings_of,
)
from querykin.measures.simrank.series import FEW_EDGES
from querykin.measures.simrank.vectors import Tally, add_product, clear, fetch, tallies
from querykin.measures.simrank.walks import Walk

_DEEP_DEGREE = 4
"""With more stops a group than this, the best targets draw on many shelves and head none."""
_SHALLOW, _DEEP = (16, 0.3), (96, 0.12)
"""How many more targets a shelf holds than a list, and `Postings.of_last`."""
_STRIDE = 0.6
"""A batch takes the candidates whose promise is at least this share of the highest that is left."""


def sparse_ranker(
    walk: Walk, cells: Cells, first: int, offered: Bools, job: Job
) -> Callable[[int, Longs], None]:
    """Factor one component, whose groups start at `first`. The result fills the keys of a run of cells."""
    size = cells.starts[first + len(offered)] - cells.starts[first] + 1
    factors = (pair_factors if walk.paired else visit_factors)(walk, offered, job.workers)
    edges = len(factors.out.indices)
    deep = factors.is_diffuse or edges > _DEEP_DEGREE * len(offered) or edges < FEW_EDGES
    spare, of_last = _DEEP if deep else _SHALLOW
    postings = postings_of(
        factors.targets,
        len(factors.weights),
        factors.weakest,
        cells,
        first,
        job.cut.top + spare,
        of_last,
        job.workers,
    )
    tally = tallies(len(factors.weights))
    candidates = per_thread(
        lambda: Candidates(*(np.zeros(size, kind) for kind in (np.float32, np.int32) * 2 + (np.float32,)))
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
        total += dot(source.lanes, slot if slot >= 0 else len(source.features), targets.lanes, at)
    return total


@helper
def _load(factors: Factors, source: Tally, group: int) -> tuple[int, float]:
    """Build a source's row. Returns its size, and the factor that makes its score with a twin exact."""
    size = add_product(source, 0, factors.out, group, factors.stops)
    for at in range(size):
        set_lanes(source.lanes, at, source.lanes, at, factors.weights[source.features[at]])
    twin = _score(factors, source, group, group) if factors.twins[group] else 0.0
    return size, factors.twins[group] / twin if twin > 0 else 1.0


@kernel
def _search(
    factors: Factors,
    postings: Postings,
    cells: Cells,
    first: int,
    source: Tally,
    candidates: Candidates,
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
        count, unseen = gather(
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
            taken, count, highest = next_batch(candidates, count, level, bar)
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
