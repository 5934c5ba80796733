"""An inverted index from features to targets, and the candidates that it gives for a source.

Each posting list is truncated to the targets with the longest entries for its feature. A target's *gain* from
a list is the length of its entry times that of the source's, which bounds what the feature adds to their
score.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Floats, Ids, Longs
from querykin.core.jit import helper, jit, kernel, prefetch
from querykin.core.workers import Workers, spans, spans_by_cost
from querykin.measures.simrank.approx.sparse_rows import Accumulator, SparseRows, square
from querykin.measures.simrank.csr_ops import zeros
from querykin.measures.simrank.expand import (
    ENTITY_EVIDENCE,
    LINK_EVIDENCE,
    NO_EVIDENCE,
    Cells,
    offered_by_label,
)
from querykin.measures.topk import RaggedTopK, empty_ragged, keep_best_ragged, key_of, score_of, tie_rank_of

_FULL_LISTS_PER_TARGET = 6
"""A target is listed by label for this many features. With fewer, head queries are missed from their hubs."""
_MOST_LINKS = 8
"""For SimRank++, a cell with more resources than this is on no list by label, as it would need too many."""
_FEW_TARGETS = 48
"""Scoring this many targets takes about as long as reading a source's posting lists."""
_SIGNATURE_BITS = 16
_QUEUE = 4096


class InvertedIndex(NamedTuple):
    """Posting lists of top-k keys, whose score is an entry's length and whose tie rank is a cell.

    Cells are counted from the component's first.
    """

    by_feature: RaggedTopK
    by_label: RaggedTopK
    """Lists by feature and label, as a full list may lack the targets that get the most evidence."""
    by_entity: Csr
    """For E-SimRank, the result of `offered_by_label`."""
    depth: int
    """The most targets in a list."""
    of_last: float
    """Lists are read down to this share of the highest gain that any one of them gives to top + 1 targets."""


def inverted_index_of(
    targets: SparseRows,
    width: int,
    index_cutoff: Floats,
    cells: Cells,
    first: int,
    depth: int,
    of_last: float,
    workers: Workers,
) -> InvertedIndex:
    """Index the `targets` of a component whose groups start at `first`, over `width` features."""
    starts = cells.starts[first : first + len(targets.indptr)]
    no_lists = empty_ragged(np.zeros(0, np.int64), depth)
    counts = np.zeros(width, np.int32)
    ranges = spans(width, -(-width // min(workers.threads, 4)))
    workers.map(
        lambda low, high: _fill_by_feature(targets, index_cutoff, cells, starts, low, high, counts, no_lists),
        ranges,
    )
    by_feature = empty_ragged(counts, depth)
    ranges = spans_by_cost(counts + 1, (counts.sum() + width) / workers.threads)
    workers.map(
        lambda low, high: _fill_by_feature(
            targets, index_cutoff, cells, starts, low, high, counts, by_feature
        ),
        ranges,
    )
    by_entity = (
        offered_by_label(cells, *starts[[0, -1]]) if cells.rule == ENTITY_EVIDENCE else Csr.of(zeros(0, 0))
    )
    if cells.rule == NO_EVIDENCE:
        return InvertedIndex(by_feature, no_lists, by_entity, depth, of_last)

    pairs = int(starts[-1] - starts[0] + np.ptp(cells.labels.indptr[starts[[0, -1]]]))
    entries, is_full = np.zeros(1 << pairs.bit_length(), np.int32), counts >= depth
    _fill_by_label(targets, cells, starts, is_full, entries, no_lists)
    by_label = empty_ragged(entries, depth)
    _fill_by_label(targets, cells, starts, is_full, entries, by_label)
    return InvertedIndex(by_feature, by_label, by_entity, depth, of_last)


@helper
def _factor(cells: Cells, cell: int) -> float:
    """The factor of the cell's best offered member, or 0 if it has none."""
    start = cells.members.offsets[cell]
    return score_of(cells.members.keys[start]) if start < cells.members.offsets[cell + 1] else 0.0


@helper
def _signature_of(cells: Cells, cell: int) -> int:
    """A Bloom filter of the cell's entities, placed in the lowest bits of a key's score.

    Two cells with any entity evidence have a bit in common.
    """
    start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    bits = np.int64(start == stop)
    for at in range(start, stop):
        bits |= 2 << (cells.labels.indices[at] * 0x9E3779B1 >> 8) % (_SIGNATURE_BITS - 1)
    return int(bits << 32)


@jit
def _fill_by_feature(
    targets: SparseRows,
    index_cutoff: Floats,
    cells: Cells,
    starts: Longs,
    low: int,
    high: int,
    counts: Ids,
    postings: RaggedTopK,
) -> None:
    """Fill the posting lists of the features from `low` to `high`. Given no lists, count their entries."""
    signed, filling = cells.rule == ENTITY_EVIDENCE, len(postings.offsets) > 1
    digits, count = ~(2**_SIGNATURE_BITS - 1 << 32) if signed else -1, 0
    room = _QUEUE
    for group in range(len(starts) - 1):
        room = max(room, _QUEUE + targets.indptr[group + 1] - targets.indptr[group])
    features, keys = np.empty(room, np.int32), np.empty(room, np.int64)
    for group in range(len(starts) - 1):
        for cell in range(starts[group], starts[group + 1]):
            factor, signature = _factor(cells, cell), _signature_of(cells, cell) if signed else 0
            for at in range(targets.indptr[group], targets.indptr[group + 1] if factor else 0):
                features[count], length = targets.features[at], np.sqrt(square(targets.values, at))
                keys[count] = key_of(factor * length, cell - starts[0]) & digits | signature
                count += (low <= features[count]) & (features[count] < high) & (length > index_cutoff[group])
            if count < _QUEUE and cell < starts[-1] - 1:
                continue
            for at in range(count):  # in bulk, so that their lists can be prefetched
                if filling:
                    prefetch(postings.offsets, features[min(at + 32, count - 1)])
                    prefetch(postings.keys, postings.offsets[features[min(at + 16, count - 1)] + 1] - 1)
                    keep_best_ragged(postings, features[at], keys[at])
                else:
                    counts[features[at]] += 1
            count = 0


@helper
def _label_list(cells: Cells, cell: int, which: int, feature: int, list_count: int) -> int:
    """Hash a feature and the cell's label number `which` to a list. One past the last means them all."""
    start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    hashed = np.uint64(feature + 1) * np.uint64(0x9E3779B97F4A7C15)
    for at in range(start, stop):
        if which == stop - start or which == at - start:
            hashed = (hashed ^ np.uint64(cells.labels.indices[at] + 1)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(hashed >> np.uint64(32)) & (list_count - 1)  # type: ignore[return-value]


@helper
def _label_list_count(cells: Cells, cell: int) -> int:
    """The number of lists in `by_label` that a cell has for each feature."""
    size = cells.labels.indptr[cell + 1] - cells.labels.indptr[cell]
    if cells.rule == LINK_EVIDENCE:  # these lists are for finding a second shared resource
        return size if 1 < size <= _MOST_LINKS else 0
    return size + (size != 1)  # type: ignore[no-any-return]


@kernel
def _fill_by_label(
    targets: SparseRows, cells: Cells, starts: Longs, is_full: Bools, counts: Ids, postings: RaggedTopK
) -> None:
    """As `_fill_by_feature`, for each target's longest entries among the features whose lists are full."""
    for group in range(len(starts) - 1):
        taken = np.iinfo(np.int64).max
        for _ in range(_FULL_LISTS_PER_TARGET):
            best, feature = -1, -1
            for at in range(targets.indptr[group], targets.indptr[group + 1]):
                key = key_of(np.sqrt(square(targets.values, at)), targets.features[at])
                if best < key < taken and is_full[targets.features[at]]:
                    best, feature = key, targets.features[at]
            taken = best
            for cell in range(starts[group], starts[group + 1] if feature >= 0 else 0):
                count = _label_list_count(cells, cell) if _factor(cells, cell) else 0
                for which in range(count):
                    list_id = _label_list(cells, cell, which, feature, len(counts))
                    if len(postings.offsets) == 1:
                        counts[list_id] += 1
                    else:  # a smaller set gets more evidence for what it shares
                        keep_best_ragged(
                            postings, list_id, key_of(score_of(best) * (1 + 0.5**count), cell - starts[0])
                        )


_OF_BEST = 0.004
"""Lists are read no further than this share of the highest gain of any target."""


class Candidates(NamedTuple):
    """One thread's working arrays for the candidates of one source."""

    gain: Floats
    """Each cell's summed gain from the lists on which it was seen. It is 0 between sources."""
    found: Ids
    bounds: Floats
    """An estimated upper bound on the score of each cell in `found`."""
    batch: Ids
    evidence: Floats
    known: Longs
    """For E-SimRank, each group's latest score and the source group that it was for, as a key."""


@helper
def _scan(
    postings: RaggedTopK,
    list_id: int,
    signature: int,
    weight: float,
    rest: float,
    cutoff: float,
    candidates: Candidates,
    count: int,
) -> int:
    """Add each listed target's gain, less the `rest` that an unlisted one could get. Returns the count."""
    for at in range(postings.offsets[list_id], postings.offsets[list_id + 1]):
        key = postings.keys[np.uint64(at)]
        gain, cell = weight * score_of(key), np.uint32(tie_rank_of(key))
        if gain < cutoff:
            break
        if key & signature:
            candidates.found[count] = cell
            count += candidates.gain[cell] == 0
            candidates.gain[cell] += max(gain - rest, 0.01 * cutoff)
    return count


@helper
def _scan_cutoff(
    index: InvertedIndex, cells: Cells, own: int, top: int, source: Accumulator, size: int
) -> float:
    """The gain below which this source stops reading a posting list."""
    postings, strongest, last = index.by_feature, 0.0, 0.0
    for at in range(size):
        prefetch(postings.keys, postings.offsets[source.features[at]])
    for at in range(size):
        head, end = postings.offsets[source.features[at]], postings.offsets[source.features[at] + 1]
        weight = np.sqrt(square(source.values, at))
        if head + top < end and cells.rule == NO_EVIDENCE:
            last = max(last, weight * score_of(postings.keys[head + top]))
        head += head < end and tie_rank_of(postings.keys[head]) == own
        if head < end:
            strongest = max(strongest, weight * score_of(postings.keys[head]))
    return max(_OF_BEST * strongest, index.of_last * last, 1e-20)


@helper
def _take_all_with_entities(
    by_entity: Csr, cells: Cells, cell: int, base: int, candidates: Candidates
) -> int:
    """Take all targets that share an entity with `cell`. Returns their number, or -1 if it is too high."""
    start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    total = count = 0
    for entity in cells.labels.indices[start:stop]:
        total += by_entity.indptr[entity + 1] - by_entity.indptr[entity]
    if start == stop or total > _FEW_TARGETS:
        return -1
    for entity in cells.labels.indices[start:stop]:
        for at in range(by_entity.indptr[entity], by_entity.indptr[entity + 1]):
            candidates.found[count] = target = by_entity.indices[at] - base
            count += candidates.gain[target] == 0
            candidates.gain[target] = 1.0
    return count


@helper
def find_candidates(
    index: InvertedIndex,
    cells: Cells,
    cell: int,
    own: int,
    top: int,
    source: Accumulator,
    size: int,
    candidates: Candidates,
) -> tuple[int, float]:
    """Read the posting lists of the `size` features in `source`, the row of `cell`, into `candidates`.

    Returns their number, and an estimate of the most that a target gets from lists on which it was not seen.
    """
    if cells.rule == ENTITY_EVIDENCE:
        count = _take_all_with_entities(index.by_entity, cells, cell, cell - own, candidates)
        if count >= 0:
            return count, 0.0
    postings, count, unseen = index.by_feature, 0, 0.0
    cutoff = _scan_cutoff(index, cells, own, top, source, size)
    signature = _signature_of(cells, cell) if cells.rule == ENTITY_EVIDENCE else -1
    for at in range(size):
        feature, weight, rest = source.features[at], np.sqrt(square(source.values, at)), 0.0
        if postings.offsets[feature + 1] - postings.offsets[feature] == index.depth:
            rest = weight * score_of(postings.keys[postings.offsets[feature + 1] - 1])
            unseen += rest if rest > cutoff else 0.0
            for which in range(_label_list_count(cells, cell) if cells.rule and rest > cutoff else 0):
                list_id = _label_list(cells, cell, which, feature, len(index.by_label.offsets) - 1)
                count = _scan(index.by_label, list_id, -1, weight, rest, cutoff, candidates, count)
        count = _scan(
            postings, feature, signature, weight, rest if rest > cutoff else 0.0, cutoff, candidates, count
        )
    # A target may also be on a few lists below the point to which they were read.
    return count, unseen + cutoff * max(2, size / 12)


@helper
def next_batch(candidates: Candidates, count: int, level: float, threshold: float) -> tuple[int, int, float]:
    """Move the candidates whose bound reaches `level` to `batch`, and drop those under `threshold`.

    Returns how many were moved, how many still wait, and the highest bound of those.
    """
    taken, waiting, highest = 0, 0, 0.0
    for at in range(count):
        target, bound = candidates.found[at], candidates.bounds[at]
        candidates.batch[taken], candidates.found[waiting], candidates.bounds[waiting] = target, target, bound
        waits = (bound < level) & (bound >= threshold)
        taken, waiting, highest = taken + (bound >= level), waiting + waits, max(highest, bound * waits)
    return taken, waiting, highest
