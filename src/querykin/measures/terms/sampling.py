"""FolkRank's lists for the terms past the head, each sampled until its own error is small enough.

Walks that meet a head term are known from the head's sweeps, as the graph is symmetric. The others are
pushed. The terms that may then earn a place are scored anew from all their neighbours' visits, which makes
the last step of a walk exact, as the first one is.
"""

import math
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.measures.terms.drafts import Terms
from querykin.measures.terms.folksonomy import Folksonomy
from querykin.measures.terms.pushes import SHARE, VARIANCE, VISITS, Pushed, clear, push
from querykin.measures.topk import EMPTY, keep_best, key_of, score_of

_FIRST_MASS = 8192.0
_FEWEST_SAMPLES = 8000
_LARGEST_MASS = 1e9
_DEVIATION = 0.005
"""The standard error allowed in a listed score, as a share of the list's largest."""
_MISSES = 0.035
"""The share of one list's places that may be expected to hold the wrong term. Most lists end far below it."""
_ECHO = 2.0
"""Variances are taken this much larger, as they do not follow an error that moves on with its mass."""
_DOUBT = 3.0
"""A term is scored anew unless it is this many standard errors from a place."""
_ENTRIES_A_SAMPLE = 8
_AHEAD = 32


class Sampler(NamedTuple):
    graph: Folksonomy
    terms: Terms
    head: int
    order: Ids
    """Each term node's row in the counts."""
    by_user: Csr
    by_resource: Csr
    budget: float
    """The samples past which sweeps are cheaper."""


class Hopefuls(NamedTuple):
    """One thread's scratch: the terms that may earn a place, with their scores."""

    nodes: Longs
    lifts: Doubles
    variances: Doubles

    @classmethod
    def of(cls, terms: int) -> "Hopefuls":
        return cls(np.empty(terms, np.int64), np.empty(terms), np.empty(terms))


@kernel
def sample(
    sampler: Sampler,
    sources: Longs,
    known: Floats,
    pushed: Pushed,
    hopefuls: Hopefuls,
    keys: Longs,
    settled: Bools,
) -> None:
    """Fill each source's keys, unless it proves too hard. `known` has its lifts through the head."""
    for row in range(len(sources)):
        source, own_keys = sources[row], keys[row : row + 1]
        mass, more, spent, settled[row] = 0.0, _FIRST_MASS, 0, False
        # Mass that takes few samples is caught in a small group, where errors echo longest and more is cheap.
        while (not settled[row] or spent < _FEWEST_SAMPLES) and mass < _LARGEST_MASS:
            if spent * more > sampler.budget * mass:
                break
            seed = source << 40 | int(mass) << 8
            spent += push(sampler.graph, sampler.terms.damping, source, more, seed, pushed)
            mass += more
            count, entries = _shortlist(sampler, source, known[row], mass, pushed.state, hopefuls, own_keys)
            # More samples shorten the list, and are cheaper than scoring a long one.
            need = entries / (_ENTRIES_A_SAMPLE * spent + _FIRST_MASS)
            if need > 1:
                settled[row], more = False, mass * min(need, 3)
                continue
            _rescore(sampler, count, known[row], mass, pushed.state, hopefuls, own_keys)
            need = _need(count, hopefuls, own_keys)
            growth = 8 if spent < _FEWEST_SAMPLES else need
            settled[row], more = need <= 1, mass * min(max(1.2 * growth - 1, 0.5), 7)
        clear(pushed)


@helper
def _shortlist(
    sampler: Sampler, source: int, known: Floats, mass: float, state: Floats, hopefuls: Hopefuls, keys: Longs
) -> tuple[int, int]:
    """How many terms may earn a place, and how many entries it takes to score them."""
    terms, (nodes, highs, _) = sampler.terms, hopefuls
    for place in range(keys.shape[1]):
        keys[0, place] = EMPTY
    found, bar = 0, -np.inf
    for node in range(len(known)):
        lift = known[node] * mass + state[node, VISITS]
        # A term that no sample has reached may still have a few samples' worth of visits.
        doubt = (_ECHO * state[node, VARIANCE] + 1) * (node >= sampler.head)
        if lift < bar and (bar - lift) ** 2 > _DOUBT**2 * doubt:
            continue
        if terms.offered[node] and node != source and terms.components[node] == terms.components[source]:
            nodes[found], highs[found] = node, lift + _DOUBT * math.sqrt(doubt)
            found += 1
            keep_best(keys, 0, key_of(lift - math.sqrt(doubt) - 1e-6 * abs(lift), 0))
            bar = score_of(keys[0, -1])
    count = entries = 0
    for place in range(found):
        if highs[place] >= bar:
            node = nodes[count] = nodes[place]
            count += 1
            entries += (node >= sampler.head) * int(terms.degrees[node])
    return count, entries


@helper
def _rescore(
    sampler: Sampler, count: int, known: Floats, mass: float, state: Floats, hopefuls: Hopefuls, keys: Longs
) -> None:
    terms, graph = sampler.terms, sampler.graph
    for place in range(keys.shape[1]):
        keys[0, place] = EMPTY
    step = terms.damping / mass
    for place in range(count):
        node, visits, variance = hopefuls.nodes[place], 0.0, 0.0
        if node >= sampler.head:
            for counts, first in (
                (sampler.by_user, graph.terms),
                (sampler.by_resource, graph.first_resource),
            ):
                row = sampler.order[node]
                for at in range(counts.indptr[row], counts.indptr[row + 1]):
                    prefetch(state, first + counts.indices[min(at + _AHEAD, len(counts.indices) - 1)])
                    owner = np.uint64(first + counts.indices[at])
                    share = counts.values[at] * state[owner, SHARE]
                    visits += share * state[owner, VISITS]
                    variance += share * share * state[owner, VARIANCE]
        hopefuls.lifts[place] = terms.boost * (known[node] + step * visits)
        hopefuls.variances[place] = _ECHO * variance * (terms.boost * step) ** 2
        keep_best(keys, 0, key_of(hopefuls.lifts[place], terms.tie_rank[node]))


@helper
def _need(count: int, hopefuls: Hopefuls, keys: Longs) -> float:
    """By what factor the mass has to grow, as variances fall in step with it."""
    _, lifts, variances = hopefuls
    top = min(count, keys.shape[1])
    if not top:
        return 0.0
    last, runner_up, worst = score_of(keys[0, top - 1]), -np.inf, 0.0
    for place in range(count):
        if np.float32(lifts[place]) >= last:
            worst = max(worst, variances[place])
        else:
            runner_up = max(runner_up, lifts[place])
    need = worst / (_DEVIATION * max(abs(score_of(keys[0, 0])), abs(last), 1e-30)) ** 2
    bar, growth = (last + runner_up) / 2, 1.0
    # One near tie would cost any number of samples, and is no sign of others; wider errors see past it.
    while growth < 8 and min(
        _misses(count, hopefuls, bar, 1 / growth), _misses(count, hopefuls, bar, 16 / growth) / 4
    ) > _MISSES * max(top, 10):
        growth *= 1.5
    return max(need, growth)


@helper
def _misses(count: int, hopefuls: Hopefuls, bar: float, factor: float) -> float:
    """The swaps across the bar to expect, were the variances this many times as large."""
    crossings = 0.0
    for place in range(count):
        if hopefuls.variances[place]:
            distance = abs(hopefuls.lifts[place] - bar) / math.sqrt(2 * factor * hopefuls.variances[place])
            crossings += math.erfc(distance) / 2
    return crossings / 2
