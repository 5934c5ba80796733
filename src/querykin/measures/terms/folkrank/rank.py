"""FolkRank's entry point, which chooses a solver for each term's list.

A small graph is one dense solve (`pagerank`). A graph with few, well-used terms goes to the Schur complement
(`schur`). All other lists come from Monte Carlo (`monte_carlo`), or from SOR (`sor`) where that is cheaper.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Bools, Csr, Floats, Lists, Longs, offsets_of
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.job import Job, run_together
from querykin.measures.terms.folkrank.graph import Folksonomy, components_of
from querykin.measures.terms.folkrank.monte_carlo import Candidates, PushState, Sampler, sample_lists
from querykin.measures.terms.folkrank.pagerank import exact_differences
from querykin.measures.terms.folkrank.schur import Bipartition, Eliminated, eliminate
from querykin.measures.terms.folkrank.scores import TermNodes, top_k_of
from querykin.measures.terms.folkrank.sor import SOR_WIDTH, iterate_until_stable
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.topk import empty_keys, keys_for, lists_of, rank_entries

_EXACT_NODES = 3000
_DENSE_TERMS = 16_384
"""The most terms for the Schur complement, which then takes 1 GiB."""
_WELL_USED = 35
"""With fewer triples a term, scores stand far above the noise of sampling, which is then cheaper."""
_PILOT_ERROR = 0.012
"""The most that a pilot score may differ, as a share of its list's largest."""
_PILOT_MISSES = 0.015
"""The share of the pilot's places that may hold the wrong term."""
_HEAD_TERMS = 4 * SOR_WIDTH
"""The most frequent terms are the *head*. SOR solves them, and Monte Carlo walks end at them."""
_BLOCK_TERMS = 64
_SAMPLES_A_TRIPLE, _SAMPLES_A_TERM = 1 / 6, 16
"""SOR costs one source about as much as this many samples for each triple and for each term."""


def folkrank(matrices: TermMatrices, job: Job) -> Lists:
    """Rank terms by how much their PageRank rises when the source term is preferred."""
    posts = matrices.posts
    if not len(posts.terms):
        return lists_of(keys_for(job.cut), job.cut)
    nodes = posts.term_count + posts.user_count + posts.resource_count
    # PageRank is linear, so adding a preference of `term_count` at one term only scales that term's scores.
    scale = (1 - job.damping) * posts.term_count / (nodes + posts.term_count)
    return (_rank_exactly if nodes <= _EXACT_NODES else _rank_approximately)(matrices, job, scale)


def _rank_exactly(matrices: TermMatrices, job: Job, scale: float) -> Lists:
    """The lists of a small graph, each limited to its term's component."""
    components = components_of(matrices.posts)
    joined = components == components[:, None]
    np.fill_diagonal(joined, False)
    scores = (scale * exact_differences(matrices, job.damping)[joined]).astype(np.float32)
    targets = np.nonzero(joined)[1].astype(np.int32)
    return rank_entries(Csr(offsets_of(joined.sum(axis=1)), targets, scores, len(joined)), job)


def _rank_approximately(matrices: TermMatrices, job: Job, scale: float) -> Lists:
    """Use the Schur complement where it suits the graph and passes the pilot, and other solvers elsewhere."""
    keys, order, found = keys_for(job.cut), matrices.by_frequency, None
    if len(keys) <= min(_DENSE_TERMS, len(matrices.posts.terms) / _WELL_USED):
        terms, found = _eliminated(matrices, job, scale)
    else:
        terms = TermNodes.of(matrices, job, scale)
    graph, left = Folksonomy.of(matrices), np.arange(len(keys))
    if found and _pilot_agrees(graph, terms, found):
        keys[order], left = found.keys, np.flatnonzero(found.uncertain)
    keys[order[left]] = _sample_or_iterate(matrices, graph, terms, left, job.workers)
    return lists_of(keys, job.cut)


def _eliminated(matrices: TermMatrices, job: Job, scale: float) -> tuple[TermNodes, Eliminated]:
    _ = matrices.by_user, matrices.by_resource, matrices.post_sizes  # or both tasks would build them
    terms, parts = run_together(
        job.workers, lambda: TermNodes.of(matrices, job, scale), lambda: Bipartition.of(matrices)
    )
    return terms, eliminate(parts, terms, job.workers)


def _pilot_agrees(graph: Folksonomy, terms: TermNodes, found: Eliminated) -> bool:
    """Whether SOR confirms the Schur complement's lists on a sample from the most frequent term to the
    rarest.
    """
    trusted = np.flatnonzero(~found.uncertain)
    if not len(trusted):
        return False
    sources = np.unique(trusted[(np.linspace(0, 1, SOR_WIDTH) ** 2 * (len(trusted) - 1)).astype(np.int64)])
    values = iterate_until_stable(graph, terms, sources, strict=True).values
    _, _, best, listed = top_k_of(values, sources, terms)
    targets, columns = found.targets[sources], np.arange(len(sources))[:, None]
    truth = terms.scale * (terms.degrees[targets] * values[targets, columns] - terms.baseline[targets])
    largest = np.abs(best).max(axis=1, keepdims=True)
    wrong = np.abs(found.scores[sources] - truth) > _PILOT_ERROR * largest
    missed = truth < np.where(listed, best, np.inf).min(axis=1, keepdims=True) - 1e-5 * largest
    return bool(not (wrong & listed).any() and (missed & listed).sum() <= _PILOT_MISSES * listed.sum())


def _sample_or_iterate(
    matrices: TermMatrices, graph: Folksonomy, terms: TermNodes, sources: Longs, workers: Workers
) -> Longs:
    """The top-k keys of the term nodes `sources`: by SOR for the head and where Monte Carlo gives up."""
    keys, left = empty_keys(graph.terms, terms.top), sources
    if len(sources) > _HEAD_TERMS:
        head = workers.spread(
            lambda start, stop: iterate_until_stable(graph, terms, np.arange(start, stop), strict=True),
            spans(_HEAD_TERMS, SOR_WIDTH),
        )
        head_keys, values = zip(*head, strict=True)
        keys[:_HEAD_TERMS], left = np.vstack(head_keys), sources[sources >= _HEAD_TERMS]
        budget = _SAMPLES_A_TRIPLE * len(matrices.posts.terms) + _SAMPLES_A_TERM * graph.terms
        counts = matrices.by_frequency, matrices.by_user, matrices.by_resource
        sampler = Sampler(graph, terms, _HEAD_TERMS, *counts, budget)
        with threadpool_limits(1, "blas"):  # or the rounding would depend on the number of threads
            keys[left], converged = _sampled(sampler, np.hstack(values), left, workers)
        left = left[~converged]
    blocks = spans(len(left), SOR_WIDTH)
    swept = workers.spread(
        lambda start, stop: iterate_until_stable(graph, terms, left[start:stop]).keys, blocks
    )
    for (start, stop), found in zip(blocks, swept, strict=True):
        keys[left[start:stop]] = found
    return keys[sources]


def _sampled(sampler: Sampler, from_head: Floats, sources: Longs, workers: Workers) -> tuple[Longs, Bools]:
    """The keys of `sources` by Monte Carlo, and which of them converged.

    `from_head` is y, terms by head terms.
    """
    graph, terms = sampler.graph, sampler.terms
    # The chance of meeting each head term before any other.
    first_met = (from_head @ np.linalg.inv(from_head[: sampler.head].astype(float))).astype(np.float32)
    onward = (from_head * terms.degrees[:, None]).astype(np.float32)
    scratch = per_thread(lambda: (PushState.of(graph, sampler.head), Candidates.of(graph.terms)))

    def block(start: int, stop: int) -> tuple[Longs, Bools]:
        keys, converged = empty_keys(stop - start, terms.top), np.empty(stop - start, np.bool_)
        known = first_met[sources[start:stop]] @ onward.T
        known -= terms.baseline.astype(np.float32)
        sample_lists(sampler, sources[start:stop], known, *scratch(), keys, converged)
        return keys, converged

    keys, converged = zip(*workers.spread(block, spans(len(sources), _BLOCK_TERMS)), strict=True)
    return np.vstack(keys), np.concatenate(converged)
