"""Co-occurrence and the three context cosines of Benz et al. (2009)."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Lists, Longs
from querykin.core.jit import helper, jit
from querykin.core.workers import per_thread, spans
from querykin.measures.job import Job
from querykin.measures.terms.entries import keys_for, rank_entries
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.products import LANES, Products, empty_strip
from querykin.measures.topk import EMPTY, keep_best, key_of, lists_of, score_of


def cooccurrence(matrices: TermMatrices, job: Job) -> Lists:
    return rank_entries(matrices.cooccurrence, job)


_ABOVE_ZERO = np.finfo(np.float32).tiny
_STRETCH = 32


class _Best(NamedTuple):
    """One thread's lists so far, and the score that it takes to enter each."""

    keys: Longs
    bars: Floats


def rank_cosines(vectors: Csr, order: Ids, job: Job) -> Lists:
    """`order` has the rows roughly from the fullest to the emptiest. It affects speed alone."""
    terms, cut = vectors.height, job.cut
    products = Products(vectors, order)
    scales = np.empty(terms)
    _inverse_lengths(vectors, order, scales)
    offered, tie_rank = cut.offered[order], cut.tie_rank[order]

    @per_thread
    def scratch() -> tuple[Doubles, _Best]:
        return empty_strip(terms), _Best(keys_for(cut), np.full(terms, _ABOVE_ZERO))

    def block(start: int, stop: int) -> tuple[Longs, Longs]:
        """The lists that these rows' pairs have a place in, as this thread knows them."""
        (strip, best), entered = scratch(), np.zeros(terms, np.bool_)
        strip[:, start:] = 0
        products.fill(strip, start, stop)
        _offer_pairs(strip, start, stop, scales, offered, tie_rank, best, entered)
        return order[entered].astype(np.int64), best.keys[entered]

    keys = keys_for(cut)
    for rows, found in job.workers.spread(block, spans(terms, LANES)):
        _merge(keys, rows, found)
    return lists_of(keys, cut)


@helper
def _keep_once(keys: Longs, row: int, key: int) -> bool:
    """Whether the key now has a place. It may be offered twice, as when a cluster repeats a block."""
    if key < keys[row, -1]:
        return False
    for place in range(keys.shape[1]):
        if keys[row, place] == key:
            return True
    return keep_best(keys, row, key)


@jit
def _merge(keys: Longs, rows: Longs, found: Longs) -> None:
    for at in range(len(rows)):
        for place in range(found.shape[1]):
            if found[at, place] == EMPTY or not _keep_once(keys, rows[at], found[at, place]):
                break


@jit
def _inverse_lengths(vectors: Csr, order: Ids, scales: Doubles) -> None:
    for row in range(len(order)):
        squares = 0.0
        for entry in range(vectors.indptr[order[row]], vectors.indptr[order[row] + 1]):
            squares += np.float64(vectors.values[entry]) * vectors.values[entry]
        scales[row] = 1 / np.sqrt(squares) if squares else 0


@jit
def _offer_pairs(
    strip: Doubles,
    start: int,
    stop: int,
    scales: Doubles,
    offered: Bools,
    tie_rank: Ids,
    best: _Best,
    entered: Bools,
) -> None:
    """Offer each pair right of the diagonal to the lists of both its terms."""
    keys, bars = best
    for row in range(start, stop):
        dots, scale = strip[row - start], scales[row]
        for first in range(row + 1, len(scales), _STRETCH):
            last, bar, hopeful = min(first + _STRETCH, len(scales)), bars[row], False
            # Few pairs enter a list, so a stretch is first tested as a whole, in SIMD.
            for other in range(np.uint64(first), np.uint64(last)):
                score = np.float32(dots[other] * (scale * scales[other]))
                hopeful |= (score >= bar) | (score >= bars[other])
            if not hopeful:
                continue
            for at in range(first, last):
                score = np.float32(dots[at] * (scale * scales[at]))
                for source, target in ((row, at), (at, row)):
                    if score >= bars[source] and offered[target]:
                        entered[source] |= _keep_once(keys, source, key_of(float(score), tie_rank[target]))
                        bars[source] = max(bars[source], score_of(keys[source, -1]))


def tag_context(matrices: TermMatrices, job: Job) -> Lists:
    return rank_cosines(matrices.cooccurrence, matrices.by_frequency, job)


def resource_context(matrices: TermMatrices, job: Job) -> Lists:
    return rank_cosines(matrices.by_resource, matrices.by_frequency, job)


def user_context(matrices: TermMatrices, job: Job) -> Lists:
    return rank_cosines(matrices.by_user, matrices.by_frequency, job)
