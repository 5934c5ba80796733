"""The approximate solver's entry point: find candidates in the inverted index, and score the best in full."""

from collections.abc import Callable

import numpy as np

from querykin.core.arrays import Bools, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import per_thread
from querykin.measures.job import Job
from querykin.measures.simrank.approx.factorize import Factors, simrank_factors, walk_factors
from querykin.measures.simrank.approx.inverted_index import (
    Candidates,
    InvertedIndex,
    find_candidates,
    inverted_index_of,
    next_batch,
)
from querykin.measures.simrank.approx.series import FEW_EDGES
from querykin.measures.simrank.approx.sparse_rows import Accumulator, accumulators, add_product, clear, fetch
from querykin.measures.simrank.expand import (
    ENTITY_EVIDENCE,
    NO_EVIDENCE,
    Cells,
    evidence_for,
    offer,
    threshold_of,
)
from querykin.measures.simrank.simd import RANK, dot, set_scaled
from querykin.measures.simrank.transitions import Walk
from querykin.measures.topk import key_of, score_of, tie_rank_of

_DEEP_DEGREE = 4
"""With more intermediate nodes a group, the best targets are on many posting lists and first on none."""
_SHALLOW, _DEEP = (16, 0.3), (96, 0.12)
"""How many more targets than `top` a posting list holds, and `InvertedIndex.of_last`."""
_STRIDE = 0.6
"""A batch takes the candidates whose gain is at least this share of the highest that is left."""


def approximate_ranker(
    walk: Walk, cells: Cells, first: int, offered: Bools, job: Job
) -> Callable[[int, Longs], None]:
    """Factorise and index one component, whose groups start at `first`.

    Returns a function `(start, keys)` that fills the keys of the cells from `start` on.
    """
    size = cells.starts[first + len(offered)] - cells.starts[first] + 1
    factors = (simrank_factors if walk.paired else walk_factors)(walk, offered, job.workers)
    edges = len(factors.out.indices)
    # With merged pairs a target is on several lists for each of its resources, so short lists find it.
    is_dense = not walk.is_merged and (factors.is_diffuse or edges > _DEEP_DEGREE * len(offered))
    spare, of_last = _DEEP if is_dense or edges < FEW_EDGES else _SHALLOW
    index = inverted_index_of(
        factors.targets,
        len(factors.weights),
        factors.index_cutoff,
        cells,
        first,
        job.cut.top + spare,
        of_last,
        job.workers,
    )
    sums = accumulators(len(factors.weights))
    kinds, remembered = (
        (np.float32, np.int32) * 2 + (np.float32,),
        len(offered) * (cells.rule == ENTITY_EVIDENCE),
    )
    candidates = per_thread(
        lambda: Candidates._make([*(np.zeros(size, kind) for kind in kinds), np.zeros(remembered, np.int64)])
    )
    return lambda start, keys: _search(factors, index, cells, first, sums(), candidates(), start, keys)


@helper
def _rank_one_term(factors: Factors, one: int, other: int) -> float:
    """What pruning lost of two groups' score, according to the rank-one correction."""
    lengths, total = factors.rank_one, 0.0
    for j in range(RANK if len(lengths) else 0):
        total += lengths[one, j] * lengths[other, j] - lengths[one, RANK + j] * lengths[other, RANK + j]
    return max(total, 0.0)


@helper
def _score(factors: Factors, source: Accumulator, own: int, group: int) -> float:
    """The score of the group `own`, whose row is in `source`, with `group`."""
    targets, total = factors.targets, _rank_one_term(factors, own, group)
    for at in range(targets.indptr[group], targets.indptr[group + 1]):
        place = np.uint64(at)
        slot = source.slot[np.uint32(targets.features[place])]  # -1 is the slot of zeros
        total += dot(source.values, slot if slot >= 0 else len(source.features), targets.values, at)
    return total


@helper
def _is_known(known: Longs, own: int, group: int) -> bool:
    return len(known) > 0 and tie_rank_of(known[group]) == own


@helper
def _known_score(factors: Factors, source: Accumulator, own: int, group: int, known: Longs) -> float:
    """`_score`, kept in `known` if that has room, as the cells of one group have many targets in common."""
    if _is_known(known, own, group):
        return score_of(known[group])
    score = np.float32(max(_score(factors, source, own, group), 0.0))
    if len(known):
        known[group] = key_of(float(score), own)
    return float(score)


@helper
def _load_source(factors: Factors, source: Accumulator, group: int) -> tuple[int, float]:
    """Build a group's row in `source`. Returns its size, and the factor that makes `within_group` exact."""
    size = add_product(source, 0, factors.out, group, factors.series)
    for at in range(size):
        set_scaled(source.values, at, source.values, at, factors.weights[source.features[at]])
    own_score = _score(factors, source, group, group) if factors.within_group[group] else 0.0
    return size, factors.within_group[group] / own_score if own_score > 0 else 1.0


@kernel
def _search(
    factors: Factors,
    index: InvertedIndex,
    cells: Cells,
    first: int,
    source: Accumulator,
    candidates: Candidates,
    start: int,
    keys: Longs,
) -> None:
    """Fill `keys` for the cells from `start` on, scoring candidates in batches by descending bound."""
    base, batch, loaded, size, scale = cells.starts[first], candidates.batch, -1, 0, 1.0
    for row in range(len(keys)):
        cell = start + row
        if cells.group[cell] != loaded:
            clear(source, size)
            loaded = cells.group[cell]
            size, scale = _load_source(factors, source, loaded - first)
        count, unseen = find_candidates(
            index, cells, cell, cell - base, keys.shape[1] - 1, source, size, candidates
        )
        highest, unseen = 0.0, unseen + _rank_one_term(factors, loaded - first, loaded - first)
        for at in range(count):
            candidates.bounds[at] = candidates.gain[candidates.found[at]] + unseen
            candidates.gain[candidates.found[at]] = 0.0
            highest = max(highest, candidates.bounds[at])
        while count:  # the most promising go first, and raise the threshold for the rest
            threshold = threshold_of(keys, row) / scale
            level = max(threshold, unseen + (highest - unseen) * _STRIDE if highest > 1.05 * unseen else 0.0)
            taken, count, highest = next_batch(candidates, count, level, threshold)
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
                if not _is_known(candidates.known, loaded - first, cells.group[base + batch[at]] - first):
                    fetch(factors.targets, cells.group[base + batch[at]] - first)
            for at in range(taken):
                target = base + batch[at]
                group = cells.group[target] - first
                score = scale * _known_score(factors, source, loaded - first, group, candidates.known)
                offer(
                    cells,
                    keys,
                    row,
                    target,
                    score if cells.rule == NO_EVIDENCE else score * candidates.evidence[at],
                )
    clear(source, size)
