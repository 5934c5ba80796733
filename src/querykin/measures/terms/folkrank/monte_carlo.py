"""FolkRank for the terms past the head by Monte Carlo, each sampled until its standard error is small.

The graph is undirected, so the walks that reach a head term are known from the head's solution. `push`
samples the others. The terms that may make the list are then rescored from their neighbours' visits, which
makes a walk's last step exact, or its last two where it comes by way of a light node.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.gauss_seidel import PanelSolver
from querykin.measures.terms.folkrank.graph import Folksonomy
from querykin.measures.terms.folkrank.push import SHARE, VARIANCE, VISITS, PushState, clear_visits, push
from querykin.measures.terms.folkrank.schur import Head
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.simd_panels import PANEL_WIDTH, load, sum_of, zero_row
from querykin.measures.topk import clear_keys, keep_best, key_of, keys_for, score_of

_FIRST_MASS = 4096.0
_LARGEST_MASS = 1e9
_STANDARD_ERROR = 0.006
"""The standard error allowed in a listed score, as a share of the list's largest."""
_MISSES = 0.035
"""The share of one list's places that may be expected to hold the wrong term. Most lists end far below it."""
_VARIANCE_FACTOR = 2.0
"""Variances are multiplied by this, as the estimate ignores that an error travels on with its mass."""
_UNSEEN_VARIANCE = 0.4
"""A term that no sample has reached may still have a few samples' worth of visits."""
_SHORTLIST_ERRORS = 2.0
"""A term is rescored unless it is this many standard errors short of the list."""
_LIGHT_TRIPLES = 24
"""A user or resource with at most this many triples is light: one sample there moves its terms far."""
_SAMPLES_A_CANDIDATE = 32
"""Rescoring a term costs about as much as this many samples, and one for each unit of its degree."""
_SAMPLES_A_TRIPLE, _SAMPLES_A_TERM = 1 / 8, 3
"""Gauss-Seidel costs one source about as much as this many samples for each triple and for each term."""
_AHEAD = 16


class _Sampler(NamedTuple):
    """The read-only input of `_sample_lists`."""

    graph: Folksonomy
    terms: TermNodes
    order: Ids
    """Each term node's row in `by_user` and `by_resource`."""
    by_user: Csr
    by_resource: Csr
    values: Floats
    """y, as all terms by head terms, which fill whole panels."""
    bounds: Floats
    """See `_head_bounds`."""
    budget: float
    """The number of samples for one source past which Gauss-Seidel is cheaper."""


class _Candidates(NamedTuple):
    """One thread's working arrays: the terms that may make the list, with their estimated scores."""

    nodes: Longs
    scores: Doubles
    variances: Doubles

    @classmethod
    def of(cls, terms: int) -> "_Candidates":
        return cls(np.empty(terms, np.int64), np.empty(terms), np.empty(terms))


def sample_tail(matrices: TermMatrices, terms: TermNodes, head: Head) -> Longs:
    """The top-k keys of the terms past the head. Those that take too many samples go to Gauss-Seidel."""
    keys, converged = _sampled(matrices, terms, head)
    if not converged.all():
        sources = len(head.keys) + np.flatnonzero(~converged)
        keys[~converged] = _iterated(Bipartition.of(matrices), terms, head, sources, matrices.workers)
    return keys


def _sampled(matrices: TermMatrices, terms: TermNodes, head: Head) -> tuple[Longs, Bools]:
    """The keys of the terms past the head by Monte Carlo, and which of them converged."""
    workers, (count, size) = matrices.workers, head.values.shape
    budget = _SAMPLES_A_TRIPLE * len(matrices.posts.terms) + _SAMPLES_A_TERM * count
    counts = matrices.by_frequency, matrices.by_user, matrices.by_resource
    graph, system = Folksonomy.of(matrices), head.system
    sampler = _Sampler(graph, terms, *counts, head.values, _head_bounds(head, terms, workers), budget)
    scratch = per_thread(lambda: (PushState.of(graph, size), _Candidates.of(count)))

    def sample(start: int, stop: int) -> tuple[Longs, Bools]:
        sources = np.arange(size + start, size + stop)
        keys, converged = keys_for(terms.cut, len(sources)), np.empty(len(sources), np.bool_)
        _sample_lists(sampler, sources, sampler.values[sources] @ system, *scratch(), keys, converged)
        return keys, converged

    found = workers.spread(sample, spans(count - size, PANEL_WIDTH))
    keys, converged = map(np.concatenate, zip(*found, strict=True))
    return keys, converged


def _iterated(parts: Bipartition, terms: TermNodes, head: Head, sources: Longs, workers: Workers) -> Longs:
    """The keys of `sources`, with the walks that avoid the head summed by Gauss-Seidel."""
    count, size = head.values.shape
    solver = per_thread(partial(PanelSolver, parts, terms, size))

    def block(start: int, stop: int) -> Longs:
        own, given = sources[start:stop], np.zeros((count, stop - start), np.float32)
        given[own, np.arange(len(own))] = 1 / terms.degrees[own]
        values = head.values[own] @ head.system @ head.values.T
        values[:, size:] += solver().from_values(given)[size:].T / terms.degrees[size:]
        return terms.best(terms.scores(values), own)

    return np.vstack(list(workers.spread(block, spans(len(sources), PANEL_WIDTH))))


def _head_bounds(head: Head, terms: TermNodes, workers: Workers) -> Floats:
    """A row (a, b) for each term: t's visits to s by way of the head are (a_t·a_s ± b_t·b_s) / degree(t).

    That part of y is an inner product of t and s. With both scaled by degree, a is the component along the
    mean term, and b is the length of the rest, which bounds it by Cauchy-Schwarz.
    """
    mean = terms.degrees.astype(np.float32) @ head.values
    mean /= np.sqrt(mean @ head.system @ mean)

    def block(start: int, stop: int) -> Doubles:
        values = head.values[start:stop]
        first_met = (values @ head.system).astype(float)
        along = first_met @ mean
        across = np.sqrt(np.maximum(np.einsum("th,th->t", first_met, values) - along**2, 0))
        degrees = terms.degrees[start:stop]
        return np.column_stack([degrees * along, degrees * across])

    return np.vstack(workers.map(block, spans(len(head.values), 8 * PANEL_WIDTH)), dtype=np.float32)


@kernel
def _sample_lists(
    sampler: _Sampler,
    sources: Longs,
    first_met: Floats,
    work: PushState,
    candidates: _Candidates,
    keys: Longs,
    converged: Bools,
) -> None:
    """Fill `keys` for each source, and set `converged` unless it ran over the budget.

    `first_met` is sources by head terms: the chance of meeting that one before any other.
    """
    for row in range(len(sources)):
        source, own_keys = sources[row], keys[row : row + 1]
        mass, more, spent, converged[row] = 0.0, _FIRST_MASS, 0, False
        # Mass that takes few samples circles in a small cluster, where errors compound and more is cheap.
        while (not converged[row] or spent < _FIRST_MASS) and mass < _LARGEST_MASS:
            if spent * more > sampler.budget * mass:
                break
            seed = source << 40 | int(mass) << 8
            spent += push(sampler.graph, sampler.terms.damping, source, more, seed, work)
            mass += more
            count, cost = _shortlist(sampler, source, mass, work.state, candidates, own_keys)
            # More samples shorten the list, and are cheaper than scoring a long one.
            need = cost / (spent + _FIRST_MASS)
            if need > 1:
                converged[row], more = False, mass * min(math.sqrt(need) - 0.5, 3)
                continue
            _rescore(sampler, first_met[row], count, mass, work.state, candidates, own_keys)
            need = _growth_needed(count, candidates, own_keys)
            growth = 8 if spent < _FIRST_MASS else need
            converged[row], more = need <= 1, mass * min(max(1.2 * growth - 1, 0.5), 7)
        clear_visits(work)


@helper
def _shortlist(
    sampler: _Sampler, source: int, mass: float, state: Floats, candidates: _Candidates, keys: Longs
) -> tuple[int, int]:
    """Fill `candidates` with the terms that may make the list.

    Returns their number, and the cost in samples of rescoring those beyond the list's own length.
    """
    terms, (nodes, upper, _), bounds, head = (
        sampler.terms,
        candidates,
        sampler.bounds,
        sampler.values.shape[1],
    )
    along, across = (
        bounds[source, 0] / terms.degrees[source],
        bounds[source, 1] / terms.degrees[source] * mass,
    )
    clear_keys(keys, 0)
    found, threshold = 0, -np.inf
    for node in range(len(bounds)):
        if node < head:
            known, slack, variance = terms.degrees[node] * sampler.values[source, node], 0.0, 0.0
        else:
            known, slack = along * bounds[node, 0], across * bounds[node, 1]
            variance = _VARIANCE_FACTOR * state[node, VARIANCE] + _UNSEEN_VARIANCE
        score = (known - terms.baseline[node]) * mass + state[node, VISITS]
        gap = threshold - score - slack
        if gap * abs(gap) > _SHORTLIST_ERRORS**2 * variance:
            continue
        if terms.cut.offered[node] and node != source and terms.components[node] == terms.components[source]:
            nodes[found], upper[found] = node, score + slack + _SHORTLIST_ERRORS * math.sqrt(variance)
            found += 1
            keep_best(keys, 0, key_of(score - slack - math.sqrt(variance) - 1e-6 * abs(score), 0))
            threshold = score_of(keys[0, -1])
    count = cost = 0
    for place in range(found):
        if upper[place] >= threshold:
            node = nodes[count] = nodes[place]
            count += 1
            cost += (node >= head) * (int(terms.degrees[node]) + _SAMPLES_A_CANDIDATE)
    return count, cost - cost * keys.shape[1] // max(count, keys.shape[1])


@helper
def _rescore(
    sampler: _Sampler,
    first_met: Floats,
    count: int,
    mass: float,
    state: Floats,
    candidates: _Candidates,
    keys: Longs,
) -> None:
    """Estimate each candidate's score and its variance, and fill `keys`."""
    terms, head = sampler.terms, sampler.values.shape[1]
    clear_keys(keys, 0)
    for place in range(count):
        node, products = candidates.nodes[place], zero_row()
        for part in range(head // PANEL_WIDTH):
            products = products + load(first_met, part) * load(sampler.values[node], part)
        known = terms.degrees[node] * sum_of(products) - terms.baseline[node]
        visits, variance = _from_neighbours(sampler, node, state) if node >= head else (0.0, 0.0)
        candidates.scores[place] = terms.scale * (known + visits / mass)
        candidates.variances[place] = _VARIANCE_FACTOR * variance * (terms.scale / mass) ** 2
        keep_best(keys, 0, key_of(candidates.scores[place], terms.cut.tie_rank[node]))


@helper
def _from_neighbours(sampler: _Sampler, node: int, state: Floats) -> tuple[float, float]:
    """A term's visits and their variance, from the visits to its users and resources.

    A light one's visits come in turn from its own neighbours. Terms that always occur together get equal
    results, and so tie as they should.
    """
    graph, damping, row = sampler.graph, sampler.terms.damping, sampler.order[node]
    visits = variance = 0.0
    for (indptr, owners, counts, _), first in (
        (sampler.by_user, graph.terms),
        (sampler.by_resource, graph.first_resource),
    ):
        for at in range(indptr[row], indptr[row + 1]):
            later = first + owners[min(at + _AHEAD, len(owners) - 1)]
            prefetch(state, later)
            prefetch(graph.indptr, later)
            prefetch(graph.ends, graph.indptr[first + owners[min(at + _AHEAD // 2, len(owners) - 1)]])
            owner = first + owners[at]
            share = counts[at] * state[owner, SHARE]
            if state[owner, SHARE] < np.float32(0.5 / _LIGHT_TRIPLES):
                visits += share * state[owner, VISITS]
                variance += share * share * state[owner, VARIANCE]
                continue
            # Triples of one post share their other owner, so those errors add up rather than cancel.
            arrived = of_terms = of_owners = np.float32(0)
            for triple in range(np.uint64(graph.indptr[owner]), np.uint64(graph.indptr[owner + 1])):
                term, other = np.uint32(graph.ends[triple, 0]), np.uint32(graph.ends[triple, 1])
                weight = state[term, SHARE]
                arrived += weight * state[term, VISITS] + state[other, SHARE] * state[other, VISITS]
                of_terms += weight * weight * state[term, VARIANCE]
                of_owners += state[other, SHARE] * math.sqrt(state[other, VARIANCE])
            visits += damping * share * arrived
            variance += (damping * share) ** 2 * (of_terms + of_owners * of_owners)
    return damping * visits, damping**2 * variance


@helper
def _growth_needed(count: int, candidates: _Candidates, keys: Longs) -> float:
    """The factor by which the mass must grow to meet `_STANDARD_ERROR` and `_MISSES`; at most 1 if it has."""
    scores, variances = candidates.scores, candidates.variances
    top = min(count, keys.shape[1])
    if not top:
        return 0.0
    last, runner_up, worst = score_of(keys[0, top - 1]), -np.inf, 0.0
    for place in range(count):
        if np.float32(scores[place]) >= last:
            worst = max(worst, variances[place])
        else:
            runner_up = max(runner_up, scores[place])
    need = worst / (_STANDARD_ERROR * max(abs(score_of(keys[0, 0])), abs(last), 1e-30)) ** 2
    threshold, growth = (last + runner_up) / 2, 1.0
    # Resolving one near tie could take any number of samples, so the test may also pass on wider errors.
    while growth < 8 and min(
        _expected_swaps(count, candidates, threshold, 1 / growth),
        _expected_swaps(count, candidates, threshold, 16 / growth) / 4,
    ) > _MISSES * max(top, 10):
        growth *= 1.5
    return max(need, growth)


@helper
def _expected_swaps(count: int, candidates: _Candidates, threshold: float, factor: float) -> float:
    """The expected swaps across `threshold`, if errors are normal and variances `factor` times as large."""
    swaps = 0.0
    for place in range(count):
        if candidates.variances[place]:
            distance = abs(candidates.scores[place] - threshold) / math.sqrt(
                2 * factor * candidates.variances[place]
            )
            swaps += math.erfc(distance) / 2
    return swaps / 2
