"""FolkRank's entry point, which chooses how much of the graph goes into one dense system.

In a small graph, every node does (`pagerank`), and in a large one with well-used terms, every term does
(`rank_one_schur`, or else `sampled_schur`). Otherwise the most frequent terms do, the *head* (`schur`), and
the lists of any other terms come from walks that end at the head (`monte_carlo`).
"""

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Lists, Longs
from querykin.measures.job import Job
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.monte_carlo import sample_tail
from querykin.measures.terms.folkrank.pagerank import baseline_visits, exact_solution
from querykin.measures.terms.folkrank.rank_one_schur import solve_by_rank_one
from querykin.measures.terms.folkrank.sampled_schur import solve_all_terms
from querykin.measures.terms.folkrank.schur import short_paths, solve_head
from querykin.measures.terms.folkrank.scores import TermNodes, term_degrees
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.simd_panels import PANEL_WIDTH
from querykin.measures.topk import keys_for, lists_of

_EXACT_NODES = 3000
_FEW_TERMS = 4096
"""Up to this many terms are all in the head, as inverting their system takes about a second."""
_HEAD_TERMS, _HEAD_TRIPLES = 8 * PANEL_WIDTH, 50
"""The head has this many terms, or down to half where terms with fewer triples, quick to sample, begin."""
_HEAD_VALUES = 2**27
"""The head is smaller where its solution would hold more values than this, which is 512 MiB."""
_DENSE_TERMS = 16_384
"""The most terms that are all in the head of a large graph. Their system then takes 1 GiB."""
_WELL_USED = 500
"""With fewer triples a term, scores stand far above the noise of sampling, which is then cheaper."""


def folkrank(matrices: TermMatrices, job: Job) -> Lists:
    """Rank terms by how much their PageRank rises when the source term is preferred."""
    posts, keys = matrices.posts, keys_for(job.cut)
    if len(posts.terms):
        is_small = posts.term_count + posts.user_count + posts.resource_count <= _EXACT_NODES
        with threadpool_limits(1, "blas"):  # or the rounding would depend on the number of threads
            keys[matrices.by_frequency] = (_exact_keys if is_small else _close_keys)(matrices, job)
    return lists_of(keys, job.cut)


def _exact_keys(matrices: TermMatrices, job: Job) -> Longs:
    values, baseline = exact_solution(matrices, job.damping)
    terms = TermNodes.of(matrices, job, baseline)
    return terms.best(terms.scores(values), np.arange(len(values)))


def _close_keys(matrices: TermMatrices, job: Job) -> Longs:
    count, parts = matrices.posts.term_count, Bipartition.of(matrices)
    terms = TermNodes.of(matrices, job, baseline_visits(parts, term_degrees(matrices), job.damping))
    if _HEAD_TERMS < count <= min(_DENSE_TERMS, len(matrices.posts.terms) / _WELL_USED):
        short = short_paths(parts, terms, job.workers)
        if (keys := solve_by_rank_one(parts, terms, short, job.workers)) is not None:
            return keys
        del parts  # Sampling lays the graph out in its own way, and the two need not be in memory together.
        return solve_all_terms(matrices, terms, short.weights)
    if count <= _FEW_TERMS:
        return solve_head(parts, terms, count, job.workers).keys
    head = solve_head(parts, terms, _head_size(matrices), job.workers)
    del parts
    return np.vstack([head.keys, sample_tail(matrices, terms, head)])


def _head_size(matrices: TermMatrices) -> int:
    """The number of head terms where others are sampled. They fill whole panels."""
    frequent = int(np.count_nonzero(matrices.frequency >= _HEAD_TRIPLES))
    size = min(max(frequent, _HEAD_TERMS // 2), _HEAD_TERMS, _HEAD_VALUES // matrices.posts.term_count)
    return PANEL_WIDTH * max(size // PANEL_WIDTH, 1)
