"""FolkRank's lists on the whole graph: sweeps for the head and the hard terms, sampling for the rest."""

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Bools, Floats, Longs
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.terms.drafts import Terms
from querykin.measures.terms.folksonomy import Folksonomy
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.pushes import Pushed
from querykin.measures.terms.sampling import Hopefuls, Sampler, sample
from querykin.measures.terms.settling import settle
from querykin.measures.terms.sweeps import LANES
from querykin.measures.topk import empty_keys

_HEAD_TERMS = 4 * LANES
_BLOCK_TERMS = 64
_SAMPLES_A_TRIPLE, _SAMPLES_A_TERM = 1 / 6, 16
"""So many samples cost about as much as a lane of sweeps."""


def walked_keys(
    matrices: TermMatrices, graph: Folksonomy, terms: Terms, sources: Longs, workers: Workers
) -> Longs:
    """The lists of these term nodes."""
    keys, left = empty_keys(graph.terms, terms.top), sources
    if len(sources) > _HEAD_TERMS:
        head = workers.spread(
            lambda start, stop: settle(graph, terms, np.arange(start, stop), as_yardstick=True),
            spans(_HEAD_TERMS, LANES),
        )
        head_keys, values = zip(*head, strict=True)
        keys[:_HEAD_TERMS], left = np.vstack(head_keys), sources[sources >= _HEAD_TERMS]
        budget = _SAMPLES_A_TRIPLE * len(matrices.posts.terms) + _SAMPLES_A_TERM * graph.terms
        counts = matrices.by_frequency, matrices.by_user, matrices.by_resource
        sampler = Sampler(graph, terms, _HEAD_TERMS, *counts, budget)
        with threadpool_limits(1, "blas"):  # or the rounding would depend on the number of threads
            keys[left], settled = _sampled(sampler, np.hstack(values), left, workers)
        left = left[~settled]
    blocks = spans(len(left), LANES)
    swept = workers.spread(lambda start, stop: settle(graph, terms, left[start:stop]).keys, blocks)
    for (start, stop), found in zip(blocks, swept, strict=True):
        keys[left[start:stop]] = found
    return keys[sources]


def _sampled(sampler: Sampler, from_head: Floats, sources: Longs, workers: Workers) -> tuple[Longs, Bools]:
    """The lists, and which of them are settled. `from_head` is terms by the head's lanes."""
    graph, terms = sampler.graph, sampler.terms
    # The chance of meeting each head term before any other.
    first_met = (from_head @ np.linalg.inv(from_head[: sampler.head].astype(float))).astype(np.float32)
    onward = (from_head * terms.degrees[:, None]).astype(np.float32)
    scratch = per_thread(lambda: (Pushed.of(graph, sampler.head), Hopefuls.of(graph.terms)))

    def block(start: int, stop: int) -> tuple[Longs, Bools]:
        keys, settled = empty_keys(stop - start, terms.top), np.empty(stop - start, np.bool_)
        known = first_met[sources[start:stop]] @ onward.T
        known -= terms.baseline.astype(np.float32)
        sample(sampler, sources[start:stop], known, *scratch(), keys, settled)
        return keys, settled

    keys, settled = zip(*workers.spread(block, spans(len(sources), _BLOCK_TERMS)), strict=True)
    return np.vstack(keys), np.concatenate(settled)
