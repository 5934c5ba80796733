"""FolkRank by the Schur complement: eliminating users and resources leaves one dense system over the terms.

With T the terms and O the other nodes, that system is (D_T - W)·y = e_t, where

    W = d² · A_TO · (D_O - d·A_OO)⁻¹ · A_OT

is the weight of the paths between two terms that pass through no other term. W comes from passes of block
Gauss-Seidel over O. The most frequent terms get enough passes to converge. The others get one or two, and a
rank-one term supplies the rest of their known row sums. That suits a well-mixed graph, and the lists for
which it may not do are flagged.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Workers, per_thread, spans, spans_by_cost
from querykin.measures.terms.folkrank.inverse import invert
from querykin.measures.terms.folkrank.scores import TermNodes, top_k_of
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.simd_panels import empty_panel, fetch, gather, scatter

_HUBS = 8192
"""So many rows of a panel fit in the cache."""


class Bipartition(NamedTuple):
    """The users and the resources as the two parts of a bipartite graph, laid out for elimination.

    The part with fewer nodes is *kept* in a panel. The other is *streamed* past it, except for its hubs,
    which have a small panel of their own. Streamed nodes are numbered hubs first, and then the tail by rarest
    term. Terms go by falling frequency.
    """

    kept_terms: Csr
    """Kept nodes by terms."""
    streamed_terms: Csr
    rarest: Ids
    """The rarest term of each node in the tail."""
    hub_posts: Csr
    """Kept nodes by hubs."""
    tail_posts: Csr
    """Streamed nodes by kept nodes. The hubs' rows are empty."""
    kept_degrees: Floats
    streamed_degrees: Floats
    loops: Floats
    """The weight of a kept node's paths to a streamed node and straight back, undamped."""

    @classmethod
    def of(cls, matrices: TermMatrices) -> "Bipartition":
        kept, streamed, posts = matrices.by_user, matrices.by_resource, matrices.post_sizes.scipy()
        if kept.width > streamed.width:
            kept, streamed, posts = streamed, kept, posts.T
        order = matrices.by_frequency
        kept_terms, streamed_terms = (counts.scipy()[order].T.tocsr() for counts in (kept, streamed))
        posts = posts.T.tocsr()
        # Sorting by size makes the loops' lengths easy to predict, and keeps the busy nodes cached.
        by_size = np.argsort(-np.bincount(posts.indices, minlength=kept.width), kind="stable")
        kept_terms, posts = kept_terms[by_size], posts[:, by_size]
        degrees, hubs = _degrees(posts), min(_HUBS, streamed.width)
        loops = posts.power(2).T @ (1 / degrees)

        rarest = streamed_terms.indices[streamed_terms.indptr[1:] - 1]
        rarest[np.argpartition(-degrees, hubs - 1)[:hubs]] = -1
        places = np.argsort(rarest.astype(np.min_scalar_type(-len(order))), kind="stable")
        streamed_terms, light = Csr.of(streamed_terms[places]), Csr.of(posts[places[hubs:]])
        return cls(
            Csr.of(kept_terms),
            streamed_terms,
            rarest[places[hubs:]].astype(np.int32),
            Csr.of(posts[places[:hubs]].T),
            light._replace(indptr=np.r_[np.zeros(hubs, np.int64), light.indptr]),
            _degrees(kept_terms),
            degrees[places],
            loops,
        )


def _degrees(counts: csr_array) -> Floats:
    degrees: Floats = np.maximum(2 * counts.sum(axis=1), 1)
    return degrees


_PANEL_WIDTH = 128
_LINES = _PANEL_WIDTH // 16
_AHEAD = 8
_RUN_ENTRIES = 1_000_000
"""Entries summed in float32 before the terms' sums move to float64."""


class _Panels(NamedTuple):
    """The working arrays of `_SchurPanel`. `kept` and `hubs` hold visits per unit of degree."""

    kept: Floats
    arriving: Floats
    """What the tail sends to the kept nodes. In the first pass it is `kept` itself."""
    hubs: Floats
    hub_sums: Floats
    term_sums: Floats
    """An extra row sums each source's paths back to itself by way of a second kept node."""
    seeds: Floats
    total: Floats
    own: Floats


class _SchurPanel:
    """One thread's solver for `_PANEL_WIDTH` columns of W at a time.

    W is symmetric, so a panel needs only the rows from its first term on. Those terms are rarer, which leaves
    few entries to read. One pass finds every path that visits just one kept node, however often.
    """

    def __init__(self, parts: Bipartition, damping: float) -> None:
        self._sides, self._damping = parts, damping
        terms, hubs = parts.kept_terms.width, parts.hub_posts.width
        kept = empty_panel(parts.kept_terms.height, _PANEL_WIDTH)
        others = (empty_panel(rows, _PANEL_WIDTH) for rows in (hubs, hubs, terms + 1))
        self._panels = _Panels(kept, kept, *others, *empty_panel(3, _PANEL_WIDTH))
        self._kept_runs, self._streamed_runs = (
            spans_by_cost(counts.degrees(), _RUN_ENTRIES)
            for counts in (parts.kept_terms, parts.streamed_terms)
        )

    def solve(self, first: int, passes: int) -> tuple[Floats, Doubles]:
        """Returns `W[first:, first : first + _PANEL_WIDTH]`, and what a second pass would add to its
        diagonal.
        """
        parts, damping, panels = self._sides, self._damping, self._panels
        hubs, nodes, sums = parts.hub_posts.width, parts.streamed_terms.height, panels.term_sums[first:]
        # The nodes of the tail before this one have none of these terms.
        needed = hubs + int(np.searchsorted(parts.rarest, first))
        panels.kept.fill(0)
        _first_steps(parts, first, needed, panels.kept)
        weights = np.zeros(sums.shape)
        for done in range(passes):
            if done == 1:
                panels = panels._replace(arriving=empty_panel(*panels.kept.shape))
            _update_streamed(parts, damping, first, 0, nodes if done else hubs, False, panels)
            for start, stop in self._kept_runs:
                _update_kept(parts, damping, first, start, stop, done > 0, done == passes - 1, panels)
                weights += sums
                sums.fill(0)
        for start, stop in self._streamed_runs:
            _update_streamed(parts, damping, first, start, min(stop, hubs), True, panels)
            _update_streamed(parts, damping, first, max(start, needed), stop, True, panels)
            weights += sums
            sums.fill(0)
        return (damping**2 * weights[:-1]).astype(np.float32), damping**4 * weights[-1]


@helper
def _seed(counts: Csr, node: int, first: int, total: Floats) -> int:
    """Add the node's counts of the panel's terms to `total`. Returns its first entry from term `first` on."""
    soon = counts.indptr[min(node + _AHEAD, len(counts.indptr) - 1)] - 1
    prefetch(counts.indices, soon)
    prefetch(counts.values, soon)
    at = counts.indptr[node + 1]
    while at > counts.indptr[node] and counts.indices[at - 1] >= first:
        at -= 1
        if counts.indices[at] < first + _PANEL_WIDTH:
            total[counts.indices[at] - first] += counts.values[at]
    return int(at)


@kernel
def _first_steps(parts: Bipartition, first: int, needed: int, kept: Floats) -> None:
    """Add the paths from the panel's terms through the tail to `kept`. They are too sparse for SIMD."""
    counts, (indptr, ends, weights, _) = parts.streamed_terms, parts.tail_posts
    for node in range(needed, len(parts.streamed_degrees)):
        at = counts.indptr[node + 1] - 1
        while at >= counts.indptr[node] and counts.indices[at] >= first:
            column = np.uint64(counts.indices[at] - first)
            if column < _PANEL_WIDTH:
                value = counts.values[at] / parts.streamed_degrees[node]
                for post in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                    kept[np.uint32(ends[post]), column] += weights[post] * value
            at -= 1


@kernel
def _update_streamed(
    parts: Bipartition, damping: float, first: int, start: int, stop: int, last: bool, panels: _Panels
) -> None:
    """Update these streamed nodes, and send their values to the kept nodes or, if `last`, to the terms."""
    posts, counts, missed = parts.tail_posts, parts.streamed_terms, panels.term_sums[-1]
    seeds, onward = panels.seeds, np.float32(damping)
    for node in range(start, stop):
        later = _seed(counts, node, first, seeds)
        is_hub, share = node < len(panels.hubs), np.float32(1) / parts.streamed_degrees[node]
        total = panels.hub_sums[node] if is_hub else panels.total
        own, counted = panels.hubs[node] if is_hub else panels.own, share if last else np.float32(0)
        gather(total, panels.kept, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])
        for column in range(len(own)):
            arrived = total[column]
            own[column] = share * (seeds[column] + onward * arrived)
            missed[column] += counted * arrived * arrived
            seeds[column] = total[column] = 0
        if last:
            scatter(own, panels.term_sums, _LINES, counts, later, counts.indptr[node + 1])
        else:
            scatter(own, panels.arriving, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])


@kernel
def _update_kept(
    parts: Bipartition,
    damping: float,
    first: int,
    start: int,
    stop: int,
    again: bool,
    last: bool,
    panels: _Panels,
) -> None:
    """Update these kept nodes, their loops in closed form. Send to the hubs and, if `last`, the terms."""
    posts, counts, missed = parts.hub_posts, parts.kept_terms, panels.term_sums[-1]
    seeds, onward = panels.seeds, np.float32(damping)
    for node in range(start, stop):
        fetch(panels.kept, min(node + 2, stop - 1), _LINES)
        own, loop = panels.kept[node], parts.loops[node]
        later = _seed(counts, node, first, seeds)
        if again:  # What comes back of its own last value is in the closed form.
            for column in range(len(own)):
                own[column] = panels.arriving[node, column] - onward * loop * own[column]
                panels.arriving[node, column] = 0
        gather(own, panels.hubs, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])
        share = np.float32(1) / (parts.kept_degrees[node] - onward * onward * loop)
        counted = loop if last else np.float32(0)
        for column in range(len(own)):
            value = own[column] = share * (seeds[column] + onward * own[column])
            missed[column] -= counted * value * value
            seeds[column] = 0
        scatter(own, panels.hub_sums, _LINES, posts, posts.indptr[node], posts.indptr[node + 1])
        if last:
            scatter(own, panels.term_sums, _LINES, counts, later, counts.indptr[node + 1])


_HEAD_TERMS = _PANEL_WIDTH
_HEAD_ERROR = 3e-4
"""The share of their paths' weight that the first `_HEAD_TERMS` terms may miss."""
_SLOW_MIXING = 0.12
"""A graph gets two passes if its `loops` are more than this share of its degrees. The most is 0.25."""
_UNCERTAIN_ERROR = 0.05
"""A list is uncertain if a score's error could reach this share of the largest."""
_FEW_TRIPLES = 20
"""So is the list of a term with fewer triples, whose paths are too few to spread evenly."""


class Eliminated(NamedTuple):
    """Each term node's list, and whether another solver should redo it."""

    keys: Longs
    targets: Longs
    scores: Doubles
    uncertain: Bools


def eliminate(parts: Bipartition, terms: TermNodes, workers: Workers) -> Eliminated:
    """Build the Schur complement, invert it, and read off every term's list with an estimate of its error."""
    # Where walks often come straight back, the graph is made of small groups, and mixes slowly.
    passes = 1 + (parts.loops.sum() > _SLOW_MIXING * parts.kept_degrees.sum())
    system, missed = _path_weights(parts, terms.damping, int(passes), workers)
    uneven = _schur_complement(system, missed, terms, workers)
    invert(system, workers)
    returns = np.maximum(system.diagonal() - 1 / terms.degrees, 1e-30)

    def block(start: int, stop: int) -> Eliminated:
        sources, values = np.arange(start, stop), np.ascontiguousarray(system[start:stop].T)
        keys, targets, scores, listed = top_k_of(values, sources, terms)
        pairs = np.abs(values[targets, sources[:, None] - start])
        # A pair's error is about that of its terms' diagonals if the two are alike, and smaller if not.
        likeness = pairs / np.sqrt(returns[sources, None] * returns[targets])
        direct = np.sqrt(uneven[sources, None] * uneven[targets] * likeness) / terms.degrees[sources, None]
        errors = terms.scale * ((direct + pairs * uneven[targets]) * listed).max(axis=1)
        uncertain = (errors > _UNCERTAIN_ERROR * np.abs(scores).max(axis=1)) | (
            terms.degrees[sources] < 2 * _FEW_TRIPLES
        )
        return Eliminated(keys, targets, scores, uncertain)

    blocks = workers.map(block, spans(len(system), _PANEL_WIDTH))
    return Eliminated(*map(np.concatenate, zip(*blocks, strict=True)))


def _path_weights(
    parts: Bipartition, damping: float, passes: int, workers: Workers
) -> tuple[Floats, Doubles]:
    """W as far as `passes` find it, and about what another pass would add to its diagonal."""
    panel, count = per_thread(partial(_SchurPanel, parts, damping)), parts.kept_terms.width
    rate = damping**2 / 4  # A pass leaves at most this share of what was missing.
    full = max(passes, int(np.ceil(np.log(_HEAD_ERROR) / np.log(rate))))

    def block(start: int, stop: int) -> tuple[Floats, Doubles]:
        weights, missed = panel().solve(start, full if start < _HEAD_TERMS else passes)
        return weights[:, : stop - start], missed[: stop - start] * (start >= _HEAD_TERMS) * rate ** (
            passes - 1
        )

    paths, missed, blocks = np.zeros((count, count), np.float32), np.empty(count), spans(count, _PANEL_WIDTH)
    for (start, stop), (weights, own) in zip(blocks, workers.spread(block, blocks), strict=True):
        paths[start:stop, start:], missed[start:stop] = weights.T, own
        paths[stop:, start:stop] = weights[stop - start :]
    return paths, missed


def _schur_complement(paths: Floats, missed: Doubles, terms: TermNodes, workers: Workers) -> Doubles:
    """Turn the upper triangle of `paths` from W into D_T - W in place, adding the rank-one term.

    Returns how far that term is from what each diagonal entry is estimated to lack.
    """
    damping = terms.damping
    # Half of any node's edges lead to terms, which fixes each row sum of W.
    lacking = terms.degrees * damping**2 / (2 - damping) - paths.sum(axis=1, dtype=np.float64)
    lacking[:_HEAD_TERMS] = 0
    lacking = np.maximum(lacking, 0)
    shares = lacking / np.maximum(np.bincount(terms.components, lacking)[terms.components], 1e-30)

    def block(start: int, stop: int) -> None:
        rows = paths[start:stop, start:]
        even = np.outer(lacking[start:stop].astype(np.float32), shares[start:].astype(np.float32))
        rows += even * (terms.components[start:stop, None] == terms.components[start:])
        rows *= -1

    workers.map(block, spans(len(paths), _PANEL_WIDTH))
    paths[np.diag_indices(len(paths))] += terms.degrees
    uneven: Doubles = np.abs(missed / (1 - damping**2 / 4) - lacking * shares)
    return uneven
