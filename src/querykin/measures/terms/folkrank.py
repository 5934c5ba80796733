"""FolkRank: how much a preference for one term lifts the others' PageRank."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Csr, Lists, offsets_of
from querykin.core.workers import per_thread, spans
from querykin.measures.job import Job
from querykin.measures.selection import lists_of
from querykin.measures.terms.components import components_of
from querykin.measures.terms.drafts import Terms
from querykin.measures.terms.entries import keys_for, rank_entries
from querykin.measures.terms.folksonomy import Folksonomy
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.pagerank import exact_lifts, visits_from_anywhere
from querykin.measures.terms.settling import settled_keys
from querykin.measures.terms.sweeps import Sweeper

_EXACT_NODES = 3000


def rank(matrices: TermMatrices, job: Job) -> Lists:
    posts = matrices.posts
    if not len(posts.terms):
        return lists_of(keys_for(job.cut), job.cut)
    nodes = posts.term_count + posts.user_count + posts.resource_count
    # PageRank is linear, so adding a preference of `term_count` at one term only scales that term's lifts.
    boost = (1 - job.damping) * posts.term_count / (nodes + posts.term_count)
    return (_rank_exactly if nodes <= _EXACT_NODES else _rank_by_sweeps)(matrices, job, boost)


def _rank_exactly(matrices: TermMatrices, job: Job, boost: float) -> Lists:
    components = components_of(matrices.posts)
    joined = components == components[:, None]
    np.fill_diagonal(joined, False)
    scores = (boost * exact_lifts(matrices, job.damping)[joined]).astype(np.float32)
    targets = np.nonzero(joined)[1].astype(np.int32)
    return rank_entries(Csr(offsets_of(joined.sum(axis=1)), targets, scores, len(joined)), job)


def _rank_by_sweeps(matrices: TermMatrices, job: Job, boost: float) -> Lists:
    graph, order, cut = Folksonomy.of(matrices), matrices.by_frequency, job.cut
    steps: list[Callable[[], NDArray[Any]]] = [
        lambda: visits_from_anywhere(matrices, job.damping),
        lambda: components_of(matrices.posts),
    ]
    baseline, components = job.workers.map(lambda step, _: steps[step]()[order], spans(len(steps), 1))
    degrees = graph.degrees[: graph.terms]
    volumes = np.bincount(components, degrees)[components]
    keys, tie_rank = keys_for(cut), cut.tie_rank[order]
    terms = Terms(
        degrees,
        baseline,
        components,
        volumes,
        cut.offered[order],
        tie_rank,
        np.argsort(tie_rank),
        boost,
        job.damping,
        keys.shape[1],
    )
    keys[order] = settled_keys(per_thread(partial(Sweeper, graph, job.damping)), terms, job)
    return lists_of(keys, cut)
