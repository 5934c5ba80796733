"""W-SimRank for a large component in which most queries have many resources, as in a busy shop.

There a walker spreads over thousands of queries in one step, so no row can be pruned, and W is too large to
hold. With M the step and D the diagonal correction, the scores are split by when two walkers meet:

    S = C·M·D·Mᵀ + Σ_{t ≥ 2} Cᵗ·Mᵗ·D·(Mᵗ)ᵀ

The first step makes most of a score and decides the order, so it is summed from the clicks for each source's
best candidates. The later steps are smooth, and become a dot product of two dense rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.job import Job
from querykin.measures.simrank.approx.simd import (
    PANEL,
    RANK,
    add_panel_product,
    add_panel_row,
    dot,
    empty_panel,
    new_panel_row,
    set_panel_row,
    set_scaled,
)
from querykin.measures.simrank.collapse import Part
from querykin.measures.simrank.csr_ops import unsorted
from querykin.measures.simrank.expand import Cells, evidence_for, offer, offered_by_label
from querykin.measures.topk import EMPTY, clear_keys, empty_keys, keep_best, key_of, score_of, tie_rank_of

_USUAL_SHARE, _LEAST_RESOURCES, _LEAST_PATHS = 0.9, 4, 500
"""This share of the groups must have that many resources, and that many paths through one to any group.

With fewer, a group's best targets need not share a resource with it.
"""
_MOST_PATHS, _PAIR_COST = 1e11, 50
"""The most paths in all, as each is followed. A pair of one group's resources takes as long as that many."""
_EIGENVECTORS, _POWER_ROUNDS = 128, 4
"""A shop has about one slowly fading eigenvector for each category."""
_LEAST_COLUMNS, _MOST_COLUMNS, _PROJECTION_WORK = 256, 1024, 5e10
"""The random projection has as many columns as that many multiplications allow, within these limits."""
_TOLERANCE = 0.01
"""Outside the leading eigenvectors, steps are followed until they weigh this share of the first."""
_SPARE_CANDIDATES = 50
"""At least this many more candidates than `top` are scored, as they are chosen by an estimate."""
_MOST_DISTANT = 2_000
"""Cells that share no resource with a source are tried if no more than this many have one of its entities."""
_SAMPLE = 2_200
"""About this many of a source's neighbours are summed over. The heavy ones are always among them."""

_WORTH, _LENGTH, _SCALE = range(3)
"""What a meeting at a group is worth (C·D·members²), the length of its shares, and 1 over its sum in W."""


class Graph(NamedTuple):
    """Liu's W for one component, held as the shares of clicks that it is made from."""

    rows: Csr
    """Groups by resources."""
    columns: Csr
    overlap: Floats
    """For each entry of `columns`, the share of its neighbours' other clicks on the group's resources."""
    traits: Floats
    """For each group, its `_WORTH`, `_LENGTH` and `_SCALE`, and a 0 to fill a SIMD register."""
    later: Floats
    """Rows [V, H, Z]. The later steps add V_q·H_r + H_q·V_r + Z_q·Z_r to a score."""
    rank: int
    """The number of columns in V, and in H."""


class _Neighbours(NamedTuple):
    """The groups that share a resource with one source. All but `place` are compact, to stay in the cache."""

    place: Ids
    """Where each group is among them, or -1."""
    groups: Ids
    paths: Ids
    """The place of each entry of the source's columns."""
    shared: Floats
    """The source's share of clicks on the resources that both have, and the neighbour's. W is the product."""

    @classmethod
    def empty(cls, rows: Csr, columns: Csr) -> "_Neighbours":
        most = int(np.add.reduceat(columns.degrees()[rows.indices], rows.indptr[:-1]).max()) + 1
        ids = (np.empty(most, np.int32) for _ in range(2))
        return cls(np.full(rows.height, -1, np.int32), *ids, np.zeros((most, 2), np.float32))


class _Scratch(NamedTuple):
    neighbours: _Neighbours
    traits: Floats
    """The neighbours' rows of `Graph.traits`."""
    weights: Floats
    """The source's row of W, times the worth of a meeting."""
    estimates: Floats
    """A rough first step for each neighbour, by which the candidates are chosen."""
    sample: Ids
    sample_weights: Floats
    candidates: Longs
    panel: Floats
    """Two rows for each resource: the candidates' shares of clicks on it, and 1 where they have any."""
    sums: Floats
    """The first step of each candidate in `panel`."""

    @classmethod
    def empty(cls, graph: Graph, candidates: int) -> "_Scratch":
        neighbours = _Neighbours.empty(graph.rows, graph.columns)
        most = len(neighbours.groups)
        weights, estimates, sample_weights = np.zeros((3, most), np.float32)
        traits, sample = np.empty((most, RANK), np.float32), np.empty(most, np.int32)
        panels = empty_panel(2 * graph.rows.width), empty_panel(1)
        return cls(
            neighbours, traits, weights, estimates, sample, sample_weights, empty_keys(1, candidates), *panels
        )


def suits_diffuse(part: Part) -> bool:
    """Whether a component suits this solver."""
    degrees = np.diff(part.shares.indptr)
    if np.quantile(degrees, 1 - _USUAL_SHARE) < _LEAST_RESOURCES:
        return False
    paths = np.add.reduceat(np.bincount(part.node_at)[part.node_at], part.shares.indptr[:-1])
    work = max(paths.sum(), _PAIR_COST * np.square(degrees, dtype=np.int64).sum())
    return bool(np.quantile(paths, 1 - _USUAL_SHARE) >= _LEAST_PATHS and work <= _MOST_PATHS)


def diffuse_ranker(part: Part, members: Doubles, cells: Cells, job: Job) -> Callable[[int, Longs], None]:
    """Prepare one component, whose groups have these numbers of `members`.

    Returns a function `(start, keys)` that fills the keys of the cells from `start` on.
    """
    shares, first = unsorted(part.by_intermediate(part.shares)), part.groups.start
    with threadpool_limits(1, "blas"):
        graph = _graph_of(shares, members, job)
    candidates = -(-(job.cut.top + _SPARE_CANDIDATES) // PANEL) * PANEL
    scratch = per_thread(lambda: _Scratch.empty(graph, candidates))
    by_label = offered_by_label(cells, *cells.starts[[first, part.groups.stop]])
    return lambda start, keys: _rank(graph, cells, by_label, first, scratch(), _SAMPLE, start, keys)


def _graph_of(rows: Csr, members: Doubles, job: Job) -> Graph:
    """Find W's row sums, the later steps and the diagonal correction."""
    columns, counts = rows.transposed(), members.astype(np.float32)
    degrees, squares = np.zeros((2, rows.height))
    overlap = np.empty_like(columns.values)
    _weigh_edges(rows, columns, counts, np.zeros(rows.width), overlap, degrees)
    neighbours = per_thread(lambda: _Neighbours.empty(rows, columns))
    job.workers.map(
        lambda start, stop: _sum_squares(rows, columns, counts, neighbours(), start, stop, squares),
        spans(rows.height, 4096),
    )
    # D is (1 - a group's score with itself) / members. The later steps need it only roughly.
    first_step = job.decay * squares / degrees**2
    rough = 1 / (members + members * first_step)
    later, rank = _later_steps(rows, columns, members, degrees, rough, job)
    own = np.einsum("ij,ij->i", later[:, :rank], later[:, rank : 2 * rank]) * 2
    own += np.einsum("ij,ij->i", later[:, 2 * rank :], later[:, 2 * rank :])
    diagonal = 1 / (members + members * (first_step + own))
    lengths = np.sqrt(np.add.reduceat(rows.values**2, rows.indptr[:-1]))
    traits = np.column_stack([job.decay * diagonal * members**2, lengths, 1 / degrees, 0 * degrees])
    return Graph(rows, columns, overlap, traits.astype(np.float32), later, rank)


def _later_steps(
    rows: Csr, columns: Csr, members: Doubles, degrees: Doubles, diagonal: Doubles, job: Job
) -> tuple[Floats, int]:
    """Returns `Graph.later` and `Graph.rank`.

    M is similar to a symmetric A. With V and Λ its leading eigenpairs, Aᵗ = V·Λᵗ·Vᵀ + R_t. All terms that
    hold V are summed exactly into H. The products of R_t with itself are estimated without bias by a random
    projection Z, so the eigenpairs need not be precise.
    """
    size, decay, workers = rows.height, job.decay, job.workers
    scale = np.sqrt(members / degrees).astype(np.float32)[:, None]
    scratch = per_thread(lambda: (empty_panel(rows.width), *np.zeros((2, rows.width + 1), np.int32)))

    def times_a(panel: Floats) -> Floats:
        workers.check()
        given, product = empty_panel(size), empty_panel(size)
        np.multiply(scale, panel, out=given[:, : panel.shape[1]])
        _multiply(rows, columns, given, *scratch(), product)
        return scale * product[:, : panel.shape[1]]

    vectors, values = _eigenpairs(times_a, size, workers)
    rank, worth = len(values), (members * degrees * diagonal).astype(np.float32)[:, None]
    # R_t·R_tᵀ shrinks by about this factor a step, which gives the last step that matters.
    fading = decay * np.clip(np.abs(values).min(), 0.01, 1) ** 2
    last = max(2, int(np.ceil(np.log(_TOLERANCE * (1 - fading)) / np.log(fading))))
    width = np.clip(_PROJECTION_WORK / last / np.square(rows.degrees()).sum(), _LEAST_COLUMNS, _MOST_COLUMNS)
    later = np.empty((size, 2 * rank + int(width) // PANEL * PANEL), np.float32)
    sign_size = np.sqrt(worth / (later.shape[1] - 2 * rank))

    def add_remainder(start: int, stop: int) -> None:
        """Write these columns of Σ_t R_t·B_t by Horner's rule. B_t is from V for H, and signs for Z."""
        rng, total, leading = np.random.default_rng(start), np.float32(0), np.float32(0)
        for step in range(last, 1, -1):
            if start < 2 * rank:
                own = slice(start - rank, stop - rank)
                term = worth * vectors[:, own] * (decay * values[own]) ** step
            else:
                signs = 2 * rng.integers(2, size=(size, stop - start), dtype=np.int8) - 1
                term = sign_size * decay ** (step / 2) * signs
            total, leading = times_a(total + term), leading + values[:, None] ** step * (vectors.T @ term)
        later[:, start:stop] = times_a(total) - vectors @ leading

    blocks = [(rank + start, rank + stop) for start, stop in spans(rank, PANEL)]
    workers.map(add_remainder, blocks + [(at, at + PANEL) for at in range(2 * rank, later.shape[1], PANEL)])
    # The terms with V on both sides are geometric series. H takes half, as it is used twice.
    rates = decay * np.outer(values, values)
    later[:, rank : 2 * rank] += vectors @ (vectors.T @ (worth * vectors) * rates**2 / (1 - rates) / 2)
    later[:, :rank] = vectors
    later /= np.sqrt(members * degrees).astype(np.float32)[:, None]
    return later, rank


def _eigenpairs(times_a: Callable[[Floats], Floats], size: int, workers: Workers) -> tuple[Floats, Floats]:
    """A's leading eigenvectors and eigenvalues, roughly, by subspace iteration from a fixed random start."""
    product = np.random.default_rng(0).standard_normal((size, min(size, _EIGENVECTORS)), np.float32)
    for _ in range(_POWER_ROUNDS + 1):
        squares, turn = np.linalg.eigh((product.T @ product).astype(np.float64))
        kept = squares > 1e-5 * squares[-1]  # the rest is rounding noise
        basis = product @ (turn[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
        panels = [basis[:, start:stop] for start, stop in spans(basis.shape[1], PANEL)]
        product = np.hstack(workers.map(lambda at, _: times_a(panels[at]), spans(len(panels), 1)))  # noqa: B023
    values, turn = np.linalg.eigh(basis.T @ product)
    spare = -len(values) % RANK  # rows are read a SIMD register at a time
    return np.pad(basis @ turn, [(0, 0), (0, spare)]), np.pad(values.clip(-1, 1), (0, spare))


@helper
def _fetch_row(rows: Csr, groups: Ids, at: int) -> None:
    """Prefetch the rows of the groups that come a little after `groups[at]`."""
    prefetch(rows.indptr, groups[min(at + 8, len(groups) - 1)])
    start = rows.indptr[groups[min(at + 4, len(groups) - 1)]]
    for line in (0, 16):
        prefetch(rows.indices, start + line)
        prefetch(rows.values, start + line)


@helper
def _fetch_panel_row(panel: Floats, row: int) -> None:
    prefetch(panel, row)
    prefetch(panel[:, PANEL // 2 :], row)


@kernel
def _multiply(
    rows: Csr, columns: Csr, given: Floats, sums: Floats, seen: Ids, partners: Ids, product: Floats
) -> None:
    """Add `W @ given` to `product`. For one resource u at a time, `sums` has a row for each pair (u, v)."""
    for resource in range(len(columns.indptr) - 1):
        start, stop, count = columns.indptr[resource], columns.indptr[resource + 1], 0
        for back in range(start, stop):
            _fetch_row(rows, columns.indices, back)
            _fetch_panel_row(given, columns.indices[min(back + 4, stop - 1)])
            group, own = columns.indices[back], new_panel_row()
            set_panel_row(own, 0, given, group, 1.0)
            for edge in range(np.uint64(rows.indptr[group]), np.uint64(rows.indptr[group + 1])):
                partners[np.uint64(count)] = other = np.uint32(rows.indices[edge])
                count += 1 - seen[other]
                seen[other] = 1
                add_panel_row(sums, other, own, 0, rows.values[edge])
        for back in range(start, stop):
            _fetch_panel_row(product, columns.indices[min(back + 4, stop - 1)])
            group, total = columns.indices[back], new_panel_row()
            for edge in range(np.uint64(rows.indptr[group]), np.uint64(rows.indptr[group + 1])):
                add_panel_row(total, 0, sums, rows.indices[edge], 1.0)
            add_panel_row(product, group, total, 0, columns.values[back])
        for at in range(count):
            seen[partners[at]] = 0
            set_panel_row(sums, partners[at], new_panel_row(), 0, 1.0)


@kernel
def _weigh_edges(
    rows: Csr, columns: Csr, members: Floats, sums: Doubles, overlap: Floats, degrees: Doubles
) -> None:
    """Fill in `Graph.overlap`, and add the sum of each row of W to `degrees`."""
    for resource in range(len(columns.indptr) - 1):
        start, stop, others = columns.indptr[resource], columns.indptr[resource + 1], 1e-30
        for back in range(start, stop):
            group = columns.indices[back]
            others += members[group] * (1 - columns.values[back])
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                sums[rows.indices[edge]] += members[group] * rows.values[edge]
        for back in range(start, stop):
            group, total = columns.indices[back], 0.0
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                total += sums[rows.indices[edge]]
            degrees[group] += columns.values[back] * total
            overlap[back] = (total - sums[resource]) / others
        for back in range(start, stop):
            for edge in range(rows.indptr[columns.indices[back]], rows.indptr[columns.indices[back] + 1]):
                sums[rows.indices[edge]] = 0.0


@helper
def _find_neighbours(rows: Csr, columns: Csr, group: int, found: _Neighbours) -> int:
    """Fill `found` for one source, and return its size. The caller sets `found.shared` back to 0."""
    count = path = 0
    for edge in range(rows.indptr[group], rows.indptr[group + 1]):
        resource, share = rows.indices[edge], rows.values[edge]
        for back in range(np.uint64(columns.indptr[resource]), np.uint64(columns.indptr[resource + 1])):
            prefetch(found.place, columns.indices[min(np.int64(back) + 24, len(columns.indices) - 1)])
            other = np.uint32(columns.indices[back])
            known = found.place[other]
            place = np.uint32(count if known < 0 else known)
            found.place[other], found.groups[place], found.paths[np.uint64(path)] = place, other, place
            found.shared[place, 0] += share
            found.shared[place, 1] += columns.values[back]
            count, path = count + (known < 0), path + 1
    for at in range(count):
        found.place[np.uint32(found.groups[at])] = -1
    return count


@kernel
def _sum_squares(
    rows: Csr, columns: Csr, members: Floats, found: _Neighbours, start: int, stop: int, sums: Doubles
) -> None:
    """Write the sum of the squares of these rows of W, counting every member of a group."""
    for group in range(start, stop):
        total = np.float32(0)
        for at in range(_find_neighbours(rows, columns, group, found)):
            weight = found.shared[at, 0] * found.shared[at, 1]
            total += members[np.uint32(found.groups[at])] * weight * weight
            found.shared[at, 0] = found.shared[at, 1] = 0
        sums[group] = total


@helper
def _weigh_neighbours(graph: Graph, group: int, scratch: _Scratch, count: int) -> float:
    """Fill in the neighbours' traits and weights. Returns the sum of the weights times the lengths."""
    found, traits, total = scratch.neighbours, scratch.traits, np.float32(0)
    for at in range(count):
        set_scaled(traits, at, graph.traits, found.groups[at], 1.0)
    for at in range(count):
        weight = found.shared[at, 0] * found.shared[at, 1]
        found.shared[at, 0] = found.shared[at, 1] = 0
        scratch.weights[at] = weight * traits[at, _WORTH]
        # The start of the estimate: two walkers meet if one stays where it is and the other steps there.
        scratch.estimates[at] = scratch.weights[at] + weight * graph.traits[group, _WORTH]
        total += scratch.weights[at] * traits[at, _LENGTH]
    return total


@helper
def _sample_neighbours(scratch: _Scratch, count: int, rate: float) -> int:
    """Draw a systematic sample, with a chance of `rate` times weight times length. Returns its size.

    A neighbour whose clicks are concentrated has a higher length, and can weigh more with any candidate.
    """
    due, size = 0.5, 0
    for at in range(count):
        chance = min(np.float32(rate) * scratch.weights[at] * scratch.traits[at, _LENGTH], np.float32(1))
        scratch.sample[np.uint64(size)] = scratch.neighbours.groups[at]
        scratch.sample_weights[np.uint64(size)] = scratch.weights[at] / chance
        due += chance
        size = int(due)
    return size


@helper
def _estimate_first_step(graph: Graph, group: int, scratch: _Scratch) -> None:
    """Add to each neighbour's estimate what it gets through the resources that it has with the source."""
    rows, columns, done = graph.rows, graph.columns, 0
    for edge in range(rows.indptr[group], rows.indptr[group + 1]):
        start, stop = columns.indptr[rows.indices[edge]], columns.indptr[rows.indices[edge] + 1]
        places = scratch.neighbours.paths[done : done + stop - start]
        shares, overlap = columns.values[start:stop], graph.overlap[start:stop]
        here = total = np.float32(0)
        for at in range(len(places)):
            here += scratch.weights[np.uint32(places[at])] * shares[at]
            total += scratch.weights[np.uint32(places[at])]
        for at in range(len(places)):
            scratch.estimates[np.uint32(places[at])] += shares[at] * (here + (total - here) * overlap[at])
        done += stop - start


@helper
def _choose_candidates(cells: Cells, first: int, cell: int, scratch: _Scratch, count: int) -> None:
    """Fill `scratch.candidates` with the offered cells whose estimates, times their evidence, are highest."""
    clear_keys(scratch.candidates, 0)
    least = -np.inf
    for at in range(count):
        estimate = scratch.estimates[at] * scratch.traits[at, _SCALE]
        if estimate <= least:
            continue
        other = first + scratch.neighbours.groups[at]
        for target in range(cells.starts[other], cells.starts[other + 1]):
            if cells.members.offsets[target] < cells.members.offsets[target + 1]:
                evidence = evidence_for(cells, cell, target)
                if evidence > 0:
                    keep_best(scratch.candidates, 0, key_of(estimate * evidence, target))
        least = score_of(scratch.candidates[0, -1])


@helper
def _mark_candidates(
    rows: Csr, cells: Cells, first: int, scratch: _Scratch, start: int, weight: float
) -> None:
    """Write the candidates from `start` on into `scratch.panel`, or clear them if `weight` is 0."""
    for lane in range(PANEL):
        if scratch.candidates[0, start + lane] != EMPTY:
            group = cells.group[tie_rank_of(scratch.candidates[0, start + lane])] - first
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                scratch.panel[2 * rows.indices[edge], lane] = weight * rows.values[edge]
                scratch.panel[2 * rows.indices[edge] + 1, lane] = weight


@helper
def _sum_first_step(rows: Csr, scratch: _Scratch, size: int) -> None:
    """For each marked candidate, sum the sample's weights times its row of W into `scratch.sums`."""
    panel, sample, total = scratch.panel, scratch.sample[:size], new_panel_row()
    for at in range(size):
        _fetch_row(rows, sample, at)
        mine, theirs, weight = new_panel_row(), new_panel_row(), scratch.sample_weights[at]
        for edge in range(np.uint64(rows.indptr[sample[at]]), np.uint64(rows.indptr[sample[at] + 1])):
            add_panel_row(mine, 0, panel, 2 * rows.indices[edge], weight)
            add_panel_row(theirs, 0, panel, 2 * rows.indices[edge] + 1, rows.values[edge])
        add_panel_product(total, 0, mine, 0, theirs, 0)
    set_panel_row(scratch.sums, 0, total, 0, 1.0)


@helper
def _later_score(graph: Graph, one: int, other: int) -> float:
    """V_q·H_r + H_q·V_r + Z_q·Z_r for two groups."""
    width, rank, total = graph.later.shape[1] // RANK, graph.rank // RANK, 0.0
    for at in range(width):
        partner = at + rank if at < rank else at - rank if at < 2 * rank else at
        total += dot(graph.later, one * width + at, graph.later, other * width + partner)
    return total


@helper
def _add_distant_cells(
    graph: Graph, cells: Cells, by_label: Csr, first: int, cell: int, candidates: Longs
) -> None:
    """Fill the empty places of `candidates` with the cells that score best by the later steps alone."""
    start = stop = taken = 0
    if cells.rule:
        start, stop = cells.labels.indptr[cell], cells.labels.indptr[cell + 1]
    for place in range(candidates.shape[1]):
        taken += candidates[0, place] != EMPTY
    for at in range(start, max(stop, start + 1) if taken < candidates.shape[1] else start):
        label = cells.labels.indices[at] if at < stop else len(by_label.indptr) - 2
        low, high = by_label.indptr[label], by_label.indptr[label + 1]
        for entry in range(low, high if high - low <= _MOST_DISTANT else low):
            target, is_new = by_label.indices[entry], True
            for place in range(candidates.shape[1]):
                is_new &= candidates[0, place] == EMPTY or tie_rank_of(candidates[0, place]) != target
            if is_new:
                score = _later_score(graph, cells.group[cell] - first, cells.group[target] - first)
                # Scaled down, so that it displaces no neighbour.
                keep_best(candidates, 0, key_of(1e-15 * score * evidence_for(cells, cell, target), target))


@kernel
def _rank(
    graph: Graph,
    cells: Cells,
    by_label: Csr,
    first: int,
    scratch: _Scratch,
    sample: int,
    start: int,
    keys: Longs,
) -> None:
    """Fill `keys` for the cells from `start` on."""
    for row in range(len(keys)):
        cell = start + row
        group = cells.group[cell] - first
        count = _find_neighbours(graph.rows, graph.columns, group, scratch.neighbours)
        total = _weigh_neighbours(graph, group, scratch, count)
        size = _sample_neighbours(scratch, count, sample / total if count > sample else np.inf)
        _estimate_first_step(graph, group, scratch)
        _choose_candidates(cells, first, cell, scratch, count)
        _add_distant_cells(graph, cells, by_label, first, cell, scratch.candidates)
        for place in range(scratch.candidates.shape[1]):
            if scratch.candidates[0, place] == EMPTY:
                break
            if place % PANEL == 0:
                _mark_candidates(graph.rows, cells, first, scratch, place, 1.0)
                _sum_first_step(graph.rows, scratch, size)
                _mark_candidates(graph.rows, cells, first, scratch, place, 0.0)
            target = tie_rank_of(scratch.candidates[0, place])
            other = cells.group[target] - first
            score = scratch.sums[0, place % PANEL] * graph.traits[group, _SCALE] * graph.traits[other, _SCALE]
            score += _later_score(graph, group, other)
            offer(cells, keys, row, target, score * evidence_for(cells, cell, target))
