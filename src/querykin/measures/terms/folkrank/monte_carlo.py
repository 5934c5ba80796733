"""FolkRank for the terms past the head by Monte Carlo, each sampled until its standard error is small.

The graph is undirected, so the walks that reach a head term are known from the head's SOR solutions. The
other walks are simulated by pushing mass, counted in samples, out from the source. A node with more mass than
triples passes it on exactly. Any other passes it to a random run of its triples, and nodes with very little
play Russian roulette. The estimate is unbiased, and the cost follows the mass, not the size of the graph.

The terms that may make the list are then rescored from all their neighbours' visits, so a walk's last step is
exact.
"""

import math
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.measures.terms.folkrank.graph import Folksonomy, random_unit
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.simd_panels import empty_panel
from querykin.measures.topk import clear_keys, keep_best, key_of, score_of

PENDING, VISITS, VARIANCE, SHARE = range(4)
"""The columns of `PushState.state`: mass yet to pass on, all mass so far, its variance, and one over the
degree.
"""
_ROULETTE_MASS = 4.0
"""A node with less mass sends this much or nothing, since reaching a node costs about this many samples."""
_AHEAD = 16
_QUEUE = 4096


class PushState(NamedTuple):
    """One thread's working arrays for pushing mass."""

    state: Floats
    frontier: Ids
    senders: Ids
    masses: Floats
    """The mass that each sender passes on, and the chance that it survived the roulette."""
    reached: Ids
    """The number of nodes that have visits, followed by those nodes."""
    queue: Ids
    portions: Floats
    """For each pair of nodes in the queue, the mass that each gets and its variance."""

    @classmethod
    def of(cls, graph: Folksonomy, head: int) -> "PushState":
        nodes = len(graph.indptr) - 1
        state = empty_panel(nodes, 4)
        state[:, SHARE] = 0.5 / np.maximum(np.diff(graph.indptr), 1)
        state[:head, PENDING] = 1  # Only a node with nothing pending joins the frontier.
        frontier, senders, reached = np.zeros((3, nodes + 2 * _AHEAD), np.int32)
        queue, portions = np.zeros((_QUEUE + _AHEAD, 2), np.int32), np.zeros((_QUEUE, 2), np.float32)
        return cls(state, frontier, senders, np.zeros((nodes, 2), np.float32), reached, queue, portions)


@helper
def _push(graph: Folksonomy, damping: float, source: int, mass: float, seed: int, work: PushState) -> int:
    """Push `mass` more from `source` until none is pending, adding up visits. Returns the samples taken."""
    indptr, ends = graph.indptr, graph.ends
    if indptr[source] == indptr[source + 1]:
        return 0
    senders, masses, queue, portions = work.senders, work.masses, work.queue, work.portions
    work.state[source, PENDING], work.frontier[0] = mass, source
    waiting, samples = 1, 0
    while waiting:
        count = _choose_senders(waiting, random_unit(seed + samples), work)
        waiting = queued = 0
        for sender in range(count):
            prefetch(indptr, senders[sender + _AHEAD])
            ahead = senders[sender + _AHEAD // 2]
            prefetch(
                ends, indptr[ahead] + int(random_unit(seed + ahead) * (indptr[ahead + 1] - indptr[ahead]))
            )
            node = senders[sender]
            start, stop = indptr[node], indptr[node + 1]
            taken = min(stop - start, int(masses[sender, 0]))
            portion = damping * masses[sender, 0] / (2 * taken)
            variance = portion * portion * (1 - masses[sender, 1] * taken / (stop - start))
            at = start + int(random_unit(seed + node) * (stop - start))
            for _ in range(taken):
                queue[queued, 0], queue[queued, 1] = ends[at, 0], ends[at, 1]
                portions[queued, 0], portions[queued, 1] = portion, variance
                at, queued = at + 1 if at + 1 < stop else start, queued + 1
                if queued == _QUEUE:
                    waiting, queued = _deliver(queued, waiting, work), 0
            samples += taken
        waiting = _deliver(queued, waiting, work)
        seed += len(indptr)
    return samples


@helper
def _choose_senders(waiting: int, credit: float, work: PushState) -> int:
    """Count the frontier's mass as visits, and list the nodes that pass it on. Returns their number.

    The roulette is systematic sampling, which starts from the random number `credit`.
    """
    state, frontier, reached = work.state, work.frontier, work.reached
    count, seen = 0, np.int64(reached[0])
    for place in range(waiting):
        prefetch(state, frontier[place + _AHEAD])
        node = np.uint32(frontier[place])
        mass = state[node, PENDING]
        reached[seen + 1] = node
        seen += state[node, VISITS] == 0
        state[node, VISITS] += mass
        state[node, PENDING] = 0
        turn = min(mass / _ROULETTE_MASS, 1.0)
        credit += turn
        work.senders[count] = node
        work.masses[count, 0], work.masses[count, 1] = max(mass, _ROULETTE_MASS), turn
        sends = credit >= 1
        count, credit = count + sends, credit - sends
    reached[0] = seen
    return count


@helper
def _deliver(queued: int, waiting: int, work: PushState) -> int:
    """Add the queued portions to their nodes' pending mass. Returns the new size of the frontier."""
    state, frontier, queue, portions = work.state, work.frontier, work.queue, work.portions
    for place in range(queued):
        for end in range(2):
            prefetch(state, queue[place + _AHEAD, end])
            node = np.uint32(queue[place, end])
            frontier[np.uint64(waiting)] = node
            waiting += state[node, PENDING] == 0
            state[node, PENDING] += portions[place, 0]
            state[node, VARIANCE] += portions[place, 1]
    return waiting


@helper
def _clear(work: PushState) -> None:
    """Reset the visits and variances for the next source."""
    state, reached = work.state, work.reached
    for place in range(1, reached[0] + 1):
        prefetch(state, reached[place + _AHEAD])
        state[reached[place], VISITS] = state[reached[place], VARIANCE] = 0
    reached[0] = 0


_FIRST_MASS = 8192.0
_FEWEST_SAMPLES = 8000
_LARGEST_MASS = 1e9
_STANDARD_ERROR = 0.005
"""The standard error allowed in a listed score, as a share of the list's largest."""
_MISSES = 0.035
"""The share of one list's places that may be expected to hold the wrong term. Most lists end far below it."""
_VARIANCE_FACTOR = 2.0
"""Variances are multiplied by this, as the estimate ignores that an error travels on with its mass."""
_SHORTLIST_ERRORS = 3.0
"""A term is rescored unless it is this many standard errors short of the list."""
_ENTRIES_A_SAMPLE = 8
_COUNTS_AHEAD = 32


class Sampler(NamedTuple):
    """The read-only input of `sample_lists`."""

    graph: Folksonomy
    terms: TermNodes
    head: int
    """The number of head terms."""
    order: Ids
    """Each term node's row in `by_user` and `by_resource`."""
    by_user: Csr
    by_resource: Csr
    budget: float
    """The number of samples for one source past which SOR is cheaper."""


class Candidates(NamedTuple):
    """One thread's working arrays: the terms that may make the list, with their estimated scores."""

    nodes: Longs
    scores: Doubles
    variances: Doubles

    @classmethod
    def of(cls, terms: int) -> "Candidates":
        return cls(np.empty(terms, np.int64), np.empty(terms), np.empty(terms))


@kernel
def sample_lists(
    sampler: Sampler,
    sources: Longs,
    known: Floats,
    work: PushState,
    candidates: Candidates,
    keys: Longs,
    converged: Bools,
) -> None:
    """Fill `keys` for each source, and set `converged` unless it ran over the budget.

    `known` is sources by terms: the visits by walks that reach the head, less the baseline.
    """
    for row in range(len(sources)):
        source, own_keys = sources[row], keys[row : row + 1]
        mass, more, spent, converged[row] = 0.0, _FIRST_MASS, 0, False
        # Mass that takes few samples circles in a small cluster, where errors compound and more is cheap.
        while (not converged[row] or spent < _FEWEST_SAMPLES) and mass < _LARGEST_MASS:
            if spent * more > sampler.budget * mass:
                break
            seed = source << 40 | int(mass) << 8
            spent += _push(sampler.graph, sampler.terms.damping, source, more, seed, work)
            mass += more
            count, entries = _shortlist(sampler, source, known[row], mass, work.state, candidates, own_keys)
            # More samples shorten the list, and are cheaper than scoring a long one.
            need = entries / (_ENTRIES_A_SAMPLE * spent + _FIRST_MASS)
            if need > 1:
                converged[row], more = False, mass * min(need, 3)
                continue
            _rescore(sampler, count, known[row], mass, work.state, candidates, own_keys)
            need = _growth_needed(count, candidates, own_keys)
            growth = 8 if spent < _FEWEST_SAMPLES else need
            converged[row], more = need <= 1, mass * min(max(1.2 * growth - 1, 0.5), 7)
        _clear(work)


@helper
def _shortlist(
    sampler: Sampler,
    source: int,
    known: Floats,
    mass: float,
    state: Floats,
    candidates: Candidates,
    keys: Longs,
) -> tuple[int, int]:
    """Fill `candidates` with the terms that may make the list. Returns their number and summed degree."""
    terms, (nodes, upper, _) = sampler.terms, candidates
    clear_keys(keys, 0)
    found, threshold = 0, -np.inf
    for node in range(len(known)):
        score = known[node] * mass + state[node, VISITS]
        # A term that no sample has reached may still have a few samples' worth of visits.
        variance = (_VARIANCE_FACTOR * state[node, VARIANCE] + 1) * (node >= sampler.head)
        if score < threshold and (threshold - score) ** 2 > _SHORTLIST_ERRORS**2 * variance:
            continue
        if terms.offered[node] and node != source and terms.components[node] == terms.components[source]:
            nodes[found], upper[found] = node, score + _SHORTLIST_ERRORS * math.sqrt(variance)
            found += 1
            keep_best(keys, 0, key_of(score - math.sqrt(variance) - 1e-6 * abs(score), 0))
            threshold = score_of(keys[0, -1])
    count = entries = 0
    for place in range(found):
        if upper[place] >= threshold:
            node = nodes[count] = nodes[place]
            count += 1
            entries += (node >= sampler.head) * int(terms.degrees[node])
    return count, entries


@helper
def _rescore(
    sampler: Sampler,
    count: int,
    known: Floats,
    mass: float,
    state: Floats,
    candidates: Candidates,
    keys: Longs,
) -> None:
    """Estimate each candidate's score and variance from its users' and resources' visits, and fill `keys`."""
    terms, graph = sampler.terms, sampler.graph
    clear_keys(keys, 0)
    step = terms.damping / mass
    for place in range(count):
        node, visits, variance = candidates.nodes[place], 0.0, 0.0
        if node >= sampler.head:
            for counts, first in (
                (sampler.by_user, graph.terms),
                (sampler.by_resource, graph.first_resource),
            ):
                row = sampler.order[node]
                for at in range(counts.indptr[row], counts.indptr[row + 1]):
                    prefetch(state, first + counts.indices[min(at + _COUNTS_AHEAD, len(counts.indices) - 1)])
                    owner = np.uint64(first + counts.indices[at])
                    share = counts.values[at] * state[owner, SHARE]
                    visits += share * state[owner, VISITS]
                    variance += share * share * state[owner, VARIANCE]
        candidates.scores[place] = terms.scale * (known[node] + step * visits)
        candidates.variances[place] = _VARIANCE_FACTOR * variance * (terms.scale * step) ** 2
        keep_best(keys, 0, key_of(candidates.scores[place], terms.tie_rank[node]))


@helper
def _growth_needed(count: int, candidates: Candidates, keys: Longs) -> float:
    """The factor by which the mass must grow to meet `_STANDARD_ERROR` and `_MISSES`; at most 1 if it has."""
    _, scores, variances = candidates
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
def _expected_swaps(count: int, candidates: Candidates, threshold: float, factor: float) -> float:
    """The expected swaps across `threshold`, if errors are normal and variances `factor` times as large."""
    swaps = 0.0
    for place in range(count):
        if candidates.variances[place]:
            distance = abs(candidates.scores[place] - threshold) / math.sqrt(
                2 * factor * candidates.variances[place]
            )
            swaps += math.erfc(distance) / 2
    return swaps / 2
