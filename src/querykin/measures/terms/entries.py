"""Lists from scores that are all at hand."""

from querykin.core.arrays import Csr, Lists, Longs
from querykin.core.jit import jit
from querykin.core.workers import spans_by_cost
from querykin.measures.job import Job, TopKSpec
from querykin.measures.topk import empty_keys, join_lists, keep_best, key_of, lists_of

_BLOCK_ENTRIES = 5_000_000


def keys_for(cut: TopKSpec, rows: int | None = None) -> Longs:
    """Empty places for so many lists, or for every term's."""
    terms = len(cut.offered)
    return empty_keys(terms if rows is None else rows, max(1, min(cut.top, terms)))


def rank_entries(scores: Csr, job: Job) -> Lists:
    cut = job.cut

    def block(start: int, stop: int) -> Lists:
        keys = keys_for(cut, stop - start)
        _offer_entries(scores, start, cut, keys)
        return lists_of(keys, cut)

    blocks = spans_by_cost(scores.degrees() + 1, _BLOCK_ENTRIES)
    return join_lists(job.workers.spread(block, blocks), job.workers.scratch)


@jit
def _offer_entries(scores: Csr, start: int, cut: TopKSpec, keys: Longs) -> None:
    for row in range(len(keys)):
        for entry in range(scores.indptr[start + row], scores.indptr[start + row + 1]):
            term = scores.indices[entry]
            if cut.offered[term]:
                keep_best(keys, row, key_of(scores.values[entry], cut.tie_rank[term]))
