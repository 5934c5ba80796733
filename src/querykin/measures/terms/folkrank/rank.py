"""FolkRank: how much a preference for one term lifts the others' PageRank."""

from collections.abc import Callable
from typing import Any

import numpy as np

from querykin.core.arrays import Csr, Lists, offsets_of
from querykin.core.workers import spans
from querykin.measures.job import Job
from querykin.measures.terms.components import components_of
from querykin.measures.terms.drafts import Terms, best_of
from querykin.measures.terms.elimination import Eliminated, eliminate
from querykin.measures.terms.entries import keys_for, rank_entries
from querykin.measures.terms.folksonomy import Folksonomy
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.pagerank import exact_lifts
from querykin.measures.terms.settling import settle
from querykin.measures.terms.sides import Sides
from querykin.measures.terms.sweeps import LANES
from querykin.measures.terms.walks import walked_keys
from querykin.measures.topk import lists_of

_EXACT_NODES = 3000
_DENSE_TERMS = 16_384
"""A square of them takes 1 GiB."""
_WELL_USED = 35
"""With fewer triples a term, scores stand far above the noise of sampling, which is then cheaper."""
_PILOT_ERROR = 0.012
_PILOT_MISSES = 0.015


def folkrank(matrices: TermMatrices, job: Job) -> Lists:
    posts = matrices.posts
    if not len(posts.terms):
        return lists_of(keys_for(job.cut), job.cut)
    nodes = posts.term_count + posts.user_count + posts.resource_count
    # PageRank is linear, so adding a preference of `term_count` at one term only scales that term's lifts.
    boost = (1 - job.damping) * posts.term_count / (nodes + posts.term_count)
    return (_rank_exactly if nodes <= _EXACT_NODES else _rank_closely)(matrices, job, boost)


def _rank_exactly(matrices: TermMatrices, job: Job, boost: float) -> Lists:
    components = components_of(matrices.posts)
    joined = components == components[:, None]
    np.fill_diagonal(joined, False)
    scores = (boost * exact_lifts(matrices, job.damping)[joined]).astype(np.float32)
    targets = np.nonzero(joined)[1].astype(np.int32)
    return rank_entries(Csr(offsets_of(joined.sum(axis=1)), targets, scores, len(joined)), job)


def _rank_closely(matrices: TermMatrices, job: Job, boost: float) -> Lists:
    """By elimination where that suits the graph and a pilot bears it out; the other lists by walks."""
    keys, order, found = keys_for(job.cut), matrices.by_frequency, None
    if len(keys) <= min(_DENSE_TERMS, len(matrices.posts.terms) / _WELL_USED):
        terms, found = _eliminated(matrices, job, boost)
    else:
        terms = Terms.of(matrices, job, boost)
    graph, left = Folksonomy.of(matrices), np.arange(len(keys))
    if found and _pilot_agrees(graph, terms, found):
        keys[order], left = found.keys, np.flatnonzero(found.doubtful)
    keys[order[left]] = walked_keys(matrices, graph, terms, left, job.workers)
    return lists_of(keys, job.cut)


def _eliminated(matrices: TermMatrices, job: Job, boost: float) -> tuple[Terms, Eliminated]:
    _ = matrices.by_user, matrices.by_resource, matrices.post_sizes  # here, or both steps would build them
    steps: list[Callable[[], Any]] = [lambda: Terms.of(matrices, job, boost), lambda: Sides.of(matrices)]
    terms, sides = job.workers.map(lambda step, _: steps[step](), spans(len(steps), 1))
    return terms, eliminate(sides, terms, job.workers)


def _pilot_agrees(graph: Folksonomy, terms: Terms, found: Eliminated) -> bool:
    """Whether sweeps give the same lists for terms from the most frequent to the rarest."""
    trusted = np.flatnonzero(~found.doubtful)
    if not len(trusted):
        return False
    sources = np.unique(trusted[(np.linspace(0, 1, LANES) ** 2 * (len(trusted) - 1)).astype(np.int64)])
    values = settle(graph, terms, sources, as_yardstick=True).values
    _, _, best, listed = best_of(values, sources, terms)
    targets, lanes = found.targets[sources], np.arange(len(sources))[:, None]
    truth = terms.boost * (terms.degrees[targets] * values[targets, lanes] - terms.baseline[targets])
    largest = np.abs(best).max(axis=1, keepdims=True)
    wrong = np.abs(found.scores[sources] - truth) > _PILOT_ERROR * largest
    missed = truth < np.where(listed, best, np.inf).min(axis=1, keepdims=True) - 1e-5 * largest
    return bool(not (wrong & listed).any() and (missed & listed).sum() <= _PILOT_MISSES * listed.sum())
