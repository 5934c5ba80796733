"""Co-occurrence and the three context cosines of Benz et al. (2009).

Each cosine is between two rows of a count matrix. `gram` supplies the dot products, and this module
normalises them and keeps the top k, computing each pair once.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Lists, Longs
from querykin.core.jit import helper, kernel
from querykin.core.workers import per_thread, spans
from querykin.measures.job import Job
from querykin.measures.terms.gram import STRIP_ROWS, GramMatrix, empty_strip
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.topk import EMPTY, keep_best, key_of, keys_for, lists_of, rank_entries, score_of

_ABOVE_ZERO = np.finfo(np.float32).tiny
_CHUNK = 32


def cooccurrence(matrices: TermMatrices, job: Job) -> Lists:
    """Rank terms by the number of posts that hold both."""
    return rank_entries(matrices.cooccurrence, job)


def tag_context(matrices: TermMatrices, job: Job) -> Lists:
    """Rank terms by the cosine of their co-occurrence counts."""
    return rank_cosines(matrices.cooccurrence, matrices.by_frequency, job)


def resource_context(matrices: TermMatrices, job: Job) -> Lists:
    """Rank terms by the cosine of their counts over resources."""
    return rank_cosines(matrices.by_resource, matrices.by_frequency, job)


def user_context(matrices: TermMatrices, job: Job) -> Lists:
    """Rank terms by the cosine of their counts over users."""
    return rank_cosines(matrices.by_user, matrices.by_frequency, job)


class _ThreadLists(NamedTuple):
    """One thread's lists so far, and the score that it takes to enter each."""

    keys: Longs
    thresholds: Floats


def rank_cosines(vectors: Csr, order: Ids, job: Job) -> Lists:
    """For each row of `vectors`, the top k other rows by cosine.

    `order` has the rows roughly from the fullest to the emptiest. It affects only the speed.
    """
    terms, cut = vectors.height, job.cut
    gram = GramMatrix(vectors, order)
    scales = np.empty(terms)
    _inverse_lengths(vectors, order, scales)
    offered, tie_rank = cut.offered[order], cut.tie_rank[order]

    @per_thread
    def scratch() -> tuple[Doubles, _ThreadLists]:
        return empty_strip(terms), _ThreadLists(keys_for(cut), np.full(terms, _ABOVE_ZERO))

    def block(start: int, stop: int) -> tuple[Longs, Longs]:
        """Score one strip. Returns the terms whose lists it entered, and this thread's keys for them."""
        (strip, best), entered = scratch(), np.zeros(terms, np.bool_)
        strip[:, start:] = 0
        gram.fill(strip, start, stop)
        _offer_pairs(strip, start, stop, scales, offered, tie_rank, best, entered)
        return order[entered].astype(np.int64), best.keys[entered]

    keys = keys_for(cut)
    for rows, found in job.workers.spread(block, spans(terms, STRIP_ROWS)):
        _merge(keys, rows, found)
    return lists_of(keys, cut)


@helper
def _keep_once(keys: Longs, row: int, key: int) -> bool:
    """As `keep_best`, for a key that may be there already, as when a cluster repeats a block."""
    if key < keys[row, -1]:
        return False
    for place in range(keys.shape[1]):
        if keys[row, place] == key:
            return True
    return keep_best(keys, row, key)


@kernel
def _merge(keys: Longs, rows: Longs, found: Longs) -> None:
    """Merge each top-k buffer `found[i]` into `keys[rows[i]]`."""
    for at in range(len(rows)):
        for place in range(found.shape[1]):
            if found[at, place] == EMPTY or not _keep_once(keys, rows[at], found[at, place]):
                break


@kernel
def _inverse_lengths(vectors: Csr, order: Ids, scales: Doubles) -> None:
    """Write one over the norm of each row, in `order`, to `scales`. An empty row gets 0."""
    for row in range(len(order)):
        squares = 0.0
        for entry in range(vectors.indptr[order[row]], vectors.indptr[order[row] + 1]):
            squares += np.float64(vectors.values[entry]) * vectors.values[entry]
        scales[row] = 1 / np.sqrt(squares) if squares else 0


@kernel
def _offer_pairs(
    strip: Doubles,
    start: int,
    stop: int,
    scales: Doubles,
    offered: Bools,
    tie_rank: Ids,
    best: _ThreadLists,
    entered: Bools,
) -> None:
    """Offer each pair right of the diagonal to the lists of both its terms."""
    keys, thresholds = best
    for row in range(start, stop):
        dots, scale = strip[row - start], scales[row]
        for first in range(row + 1, len(scales), _CHUNK):
            last, threshold, any_enters = min(first + _CHUNK, len(scales)), thresholds[row], False
            # Few pairs enter a list, so a chunk is first tested as a whole, in SIMD.
            for other in range(np.uint64(first), np.uint64(last)):
                score = np.float32(dots[other] * (scale * scales[other]))
                any_enters |= (score >= threshold) | (score >= thresholds[other])
            if not any_enters:
                continue
            for at in range(first, last):
                score = np.float32(dots[at] * (scale * scales[at]))
                for source, target in ((row, at), (at, row)):
                    if score >= thresholds[source] and offered[target]:
                        entered[source] |= _keep_once(keys, source, key_of(float(score), tie_rank[target]))
                        thresholds[source] = max(thresholds[source], score_of(keys[source, -1]))
