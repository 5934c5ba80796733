"""`cosine`, `jaccard`, `common-neighbors` and `session`."""

import numpy as np

from querykin.core.arrays import Csr, Lists, Longs
from querykin.core.errors import QuerykinError
from querykin.core.jit import kernel
from querykin.core.workers import per_thread, spans, spans_by_cost
from querykin.measures.job import Cut, Job, QueryLinks
from querykin.measures.onehop.columns import columns_of
from querykin.measures.onehop.layout import nearby_order, reordered, restored
from querykin.measures.onehop.overlap import Scratch, rank_rows
from querykin.measures.onehop.scores import COSINE, COUNT, JACCARD, rows_of
from querykin.measures.selection import empty_keys, join_lists, keep_best, key_of, lists_of

_BLOCK_STEPS = 30_000_000
_BLOCK_KEYS = 200_000


def cosine(links: QueryLinks, job: Job) -> Lists:
    """The cosine of two queries' click counts."""
    return _rank(links.clicks, COSINE, job)


def jaccard(links: QueryLinks, job: Job) -> Lists:
    """The resources that both queries clicked, as a share of those that either did."""
    return _rank(links.clicks, JACCARD, job)


def common_neighbors(links: QueryLinks, job: Job) -> Lists:
    """The number of resources that both queries clicked."""
    return _rank(links.clicks, COUNT, job)


def session(links: QueryLinks, job: Job) -> Lists:
    """Of the retypes that follow a query, the share that went to each other query.

    One is added to their total, so that a lone retype scores 0.5 rather than 1.
    """
    if (retypes := links.retypes) is None:
        raise QuerykinError(
            "`session` needs to know what was typed next: give the log a time column "
            "and a user or session column, or leave the method out of --methods."
        )

    cut, workers = job.cut, job.workers

    def rank_block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, cut.top)
        _rank_retypes(retypes, cut, start, keys)
        return lists_of(keys, cut)

    blocks = spans(retypes.height, _BLOCK_KEYS // cut.top)
    return join_lists(workers.spread(rank_block, blocks), workers.scratch)


def _rank(clicks: Csr, measure: int, job: Job) -> Lists:
    order = nearby_order(clicks, job.workers)
    rows = rows_of(reordered(clicks, order, job.workers), measure)
    # Tie ranks lead back to the queries' own ids, so only the lists' places need restoring.
    cut = job.cut._replace(offered=job.cut.offered.take(order), tie_rank=job.cut.tie_rank.take(order))
    columns = columns_of(rows, cut, job.workers)
    scratch = per_thread(lambda: Scratch.of(rows.clicks, cut.top))

    def rank_block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, cut.top)
        rank_rows(rows, columns, cut, scratch(), start, keys)
        return lists_of(keys, cut)

    steps = _scan_steps(rows.clicks, columns.ends - columns.starts[:-1])
    blocks = spans_by_cost(steps + cut.top * _BLOCK_STEPS // _BLOCK_KEYS, _BLOCK_STEPS)
    ranked = join_lists(job.workers.spread(rank_block, blocks), job.workers.scratch)
    return restored(ranked, order, job.workers)


def _scan_steps(clicks: Csr, lengths: Longs) -> Longs:
    """The most column entries that each query may have to read."""
    steps: Longs = clicks._replace(values=np.ones_like(clicks.values)).scipy() @ lengths.astype(np.float32)
    return np.where(clicks.degrees() > 1, steps, 0)


@kernel
def _rank_retypes(retypes: Csr, cut: Cut, start: int, keys: Longs) -> None:
    for row in range(len(keys)):
        query = start + row
        total = 1.0
        for entry in range(retypes.indptr[query], retypes.indptr[query + 1]):
            total += retypes.values[entry]
        for entry in range(retypes.indptr[query], retypes.indptr[query + 1]):
            target = retypes.indices[entry]
            if cut.offered[target] and target != query:
                keep_best(keys, row, key_of(retypes.values[entry] / total, cut.tie_rank[target]))
