"""The entry points of `cosine`, `jaccard`, `common-neighbors` and `session`."""

import numpy as np

from querykin.core.arrays import Csr, Lists, Longs
from querykin.core.errors import QuerykinError
from querykin.core.jit import kernel
from querykin.core.workers import Workers, per_thread, spans, spans_by_cost
from querykin.measures.job import Job, QueryLinks, TopKSpec
from querykin.measures.onehop.index import InvertedIndex, Layout, inverted_index_of, layout_of, rank_columns
from querykin.measures.onehop.scores import COSINE, COUNT, JACCARD, Rows
from querykin.measures.onehop.search import Scratch, rank_rows
from querykin.measures.topk import empty_keys, expand_lists, join_lists, keep_best, key_of, lists_of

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
    """Of the reformulations that follow a query, the share that went to each other query.

    One is added to their total, so that a single reformulation scores 0.5 rather than 1.
    """
    if (reformulations := links.reformulations) is None:
        raise QuerykinError(
            "`session` needs to know what was typed next: give the log a time column "
            "and a user or session column, or leave the method out of --methods."
        )

    cut, workers = job.cut, job.workers

    def rank_block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, cut.top)
        _rank_reformulations(reformulations, cut, start, keys)
        return lists_of(keys, cut)

    blocks = spans(reformulations.height, _BLOCK_KEYS // cut.top)
    return join_lists(workers.spread(rank_block, blocks), workers.scratch)


def _rank(clicks: Csr, measure: int, job: Job) -> Lists:
    """Every query's list under `measure`, which is `COSINE`, `JACCARD` or `COUNT`."""
    layout = layout_of(clicks, measure, job.cut, job.workers)
    ranked = _rank_layout(layout, job.workers)
    sources = layout.sources
    del layout
    return expand_lists(sources, ranked, job.cut.top, job.workers)


def _rank_layout(layout: Layout, workers: Workers) -> Lists:
    """One list for each column, which its single-resource queries share, and then one for each row."""
    rows, index, cut, width = (
        layout.rows,
        inverted_index_of(layout, workers),
        layout.cut,
        layout.rows.clicks.width,
    )
    scratch = per_thread(lambda: Scratch.of(rows.clicks, cut.top))

    def rank_block(start: int, stop: int) -> Lists:
        keys = empty_keys(stop - start, cut.top + (start < width))
        if start < width:
            rank_columns(rows, index, cut, start, keys)
        else:
            rank_rows(rows, index, cut, scratch(), start - width, keys)
        return lists_of(keys, cut)

    costs = _scan_steps(rows, index) + cut.top * _BLOCK_STEPS // _BLOCK_KEYS
    blocks = spans(width, _BLOCK_KEYS // cut.top)
    blocks += [(width + start, width + stop) for start, stop in spans_by_cost(costs, _BLOCK_STEPS)]
    return join_lists(workers.spread(rank_block, blocks), workers.scratch)


def _scan_steps(rows: Rows, index: InvertedIndex) -> Longs:
    """The most column entries that each row may have to read."""
    lengths = index.ends - index.starts[:-1]
    steps: Longs = np.add.reduceat(lengths.take(rows.clicks.indices), rows.clicks.indptr[:-1])
    return steps - lengths.take(rows.longest)


@kernel
def _rank_reformulations(reformulations: Csr, cut: TopKSpec, start: int, keys: Longs) -> None:
    for row in range(len(keys)):
        query = start + row
        total = 1.0
        for entry in range(reformulations.indptr[query], reformulations.indptr[query + 1]):
            total += reformulations.values[entry]
        for entry in range(reformulations.indptr[query], reformulations.indptr[query + 1]):
            target = reformulations.indices[entry]
            if cut.offered[target] and target != query:
                keep_best(keys, row, key_of(reformulations.values[entry] / total, cut.tie_rank[target]))
