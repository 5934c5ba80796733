"""FolkRank by the Schur complement: eliminating every other node leaves one dense system over the head terms.

With H the head and O the other nodes, that system is (D_H - W)·y = e_t, where

    W = d² · A_HO · (D_O - d·A_OO)⁻¹ · A_OH

is the weight of the paths between two head terms that pass through no other. Its columns are the inflows that
`gauss_seidel` finds. `solve_head` converges them all. `solve_in_one_pass` is for a graph too large for that.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Floats, Ids, Longs
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.gauss_seidel import PanelSolver
from querykin.measures.terms.folkrank.inverse import invert
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.simd_panels import PANEL_WIDTH
from querykin.measures.topk import lists_of

_FEW_TRIPLES = 20
"""The list of a term with fewer triples is always refined, as its paths are too few to spread evenly."""
_LEAST_ERROR_A_DOUBT = 0.15
"""A list's error is taken to be at least this share of its doubt. Well-mixed graphs measure 0.15 to 0.35."""
_LARGEST_ERROR = 0.025
"""A list is refined if a score's error could reach this share of the largest."""
_MOST_REFINED = 0.1
"""Past this share of the lists, refining them would cost more than sampling."""
_PILOT_ERROR = 0.015
"""The most by which a pilot list's error, as a share of its largest score, may exceed the expected."""
_PILOT_MISSES = 0.015
"""The share of the pilot's places that may hold the wrong term."""


class Head(NamedTuple):
    """The solution for the head terms."""

    values: Floats
    """y, as all terms by head terms."""
    system: Floats
    """The Schur complement, which is the inverse of the head's rows of `values`."""
    keys: Longs


def solve_head(parts: Bipartition, terms: TermNodes, head: int, workers: Workers) -> Head:
    """Solve for the `head` most frequent terms."""
    solver, blocks = per_thread(partial(PanelSolver, parts, terms, head)), spans(head, PANEL_WIDTH)
    values = np.empty((len(terms.degrees), head), np.float32)
    found = workers.spread(lambda start, stop: solver().from_head(start, stop), blocks)
    for (start, _), inflows in zip(blocks, found, strict=True):
        _place_columns(values, start, inflows)
    system = _subtract_from_degrees(values[:head], terms).copy()
    invert(values[:head], workers)

    def extend(start: int, stop: int) -> None:
        # An inflow over the term's degree is its chance of meeting that head term before any other.
        rows = slice(head + start, head + stop)
        values[rows] = values[rows] @ values[:head] / terms.degrees[rows, None]

    workers.map(extend, spans(len(values) - head, 8 * PANEL_WIDTH))

    def select(start: int, stop: int) -> Longs:
        return terms.best(terms.scores(values[:, start:stop].T), np.arange(start, stop))

    return Head(values, system, np.vstack(workers.map(select, blocks)))


def _place_columns(paths: Floats, start: int, inflows: Floats) -> None:
    """Write a block of columns from the diagonal down, and its mirror image."""
    stop = start + inflows.shape[1]
    paths[start:, start:stop] = inflows
    paths[start:stop, stop:] = inflows[stop - start : paths.shape[1] - start].T


def _subtract_from_degrees(paths: Floats, terms: TermNodes) -> Floats:
    """Turn W into D_H - W in place."""
    paths *= -1
    paths[np.diag_indices(len(paths))] += terms.degrees[: len(paths)]
    return paths


def solve_in_one_pass(parts: Bipartition, terms: TermNodes, workers: Workers) -> Longs | None:
    """Every term's top-k keys, or None if the graph does not mix well enough for this.

    The head is all the terms. The first panel of W is converged. The others get one pass, and a rank-one term
    supplies the rest of their known row sums. That has no bound, so one panel of lists is checked by
    iterative refinement. Half of them are a pilot from the most frequent term to the rarest. The other half
    are the most doubtful, whose errors tell which further lists to refine.
    """
    count, half = len(terms.degrees), PANEL_WIDTH // 2
    inverse, uneven = _approximate_system(parts, terms, workers)
    invert(inverse, workers)
    found = workers.map(partial(_lists_with_doubts, inverse, uneven, terms), spans(count, PANEL_WIDTH))
    keys, doubts = map(np.concatenate, zip(*found, strict=True))
    is_rare = terms.degrees < 2 * _FEW_TRIPLES
    trusted = np.flatnonzero(~is_rare & (_LEAST_ERROR_A_DOUBT * doubts <= _LARGEST_ERROR))
    if len(trusted) < (1 - _MOST_REFINED) * count:
        return None

    pilot = trusted[(np.linspace(0, 1, half) ** 2 * (len(trusted) - 1)).astype(np.int64)]
    checked = np.r_[pilot, np.argsort(-doubts * ~is_rare, kind="stable")[:half]]
    truth = terms.scores(_refined(parts, terms, inverse, checked, workers))
    errors, misses = _errors(keys[checked], truth, checked, terms)
    ratio = np.max(errors[half:] / doubts[checked[half:]], initial=_LEAST_ERROR_A_DOUBT)
    unexplained = errors[:half] - ratio * doubts[pilot]
    if unexplained.max() > _PILOT_ERROR or misses[:half].mean() > _PILOT_MISSES:
        return None
    keys[checked] = terms.best(truth, checked)

    left = np.setdiff1d(np.flatnonzero(is_rare | (ratio * doubts > _LARGEST_ERROR)), checked)
    if len(left) > _MOST_REFINED * count:
        return None
    if len(left):
        keys[left] = terms.best(terms.scores(_refined(parts, terms, inverse, left, workers)), left)
    return keys


def _approximate_system(parts: Bipartition, terms: TermNodes, workers: Workers) -> tuple[Floats, Doubles]:
    """D_H - W from one pass, and how far the rank-one term is from what each diagonal entry seems to lack."""
    count, damping = len(terms.degrees), terms.damping
    solver, blocks = per_thread(partial(PanelSolver, parts, terms, count)), spans(count, PANEL_WIDTH)

    def block(start: int, stop: int) -> tuple[Floats, Doubles]:
        if not start:
            return solver().from_head(start, stop), np.zeros(stop)
        inflows, missed = solver().first_pass(start, stop)
        return inflows[:, : stop - start].astype(np.float32), missed[: stop - start]

    paths, missed = np.empty((count, count), np.float32), np.empty(count)
    for (start, stop), (inflows, own) in zip(blocks, workers.spread(block, blocks), strict=True):
        _place_columns(paths, start, inflows)
        missed[start:stop] = own

    # Half of any node's edges lead to terms, which fixes each row sum of W.
    lacking = np.maximum(terms.degrees * damping**2 / (2 - damping) - paths.sum(axis=1, dtype=np.float64), 0)
    lacking[:PANEL_WIDTH] = 0
    shares = lacking / np.maximum(np.bincount(terms.components, lacking)[terms.components], 1e-30)

    def add_rank_one(start: int, stop: int) -> None:
        even = np.outer(lacking[start:stop].astype(np.float32), shares[start:].astype(np.float32))
        paths[start:stop, start:] += even * (terms.components[start:stop, None] == terms.components[start:])

    workers.map(add_rank_one, blocks)
    # A pass leaves at most d²/4 of what was missing.
    return _subtract_from_degrees(paths, terms), np.abs(missed / (1 - damping**2 / 4) - lacking * shares)


def _lists_with_doubts(
    inverse: Floats, uneven: Doubles, terms: TermNodes, start: int, stop: int
) -> tuple[Longs, Doubles]:
    """The keys of these terms, and each list's *doubt*: a rough guess at its error over its largest score."""
    keys = terms.best(terms.scores(inverse[start:stop]), np.arange(start, stop))
    lists = lists_of(keys, terms.cut)
    rows, targets = lists.sources(), lists.targets
    sources, returns = start + rows, np.maximum(inverse.diagonal() - 1 / terms.degrees, 1e-30)
    pairs = np.abs(inverse[sources, targets])
    # A pair's error is about that of its terms' diagonals if the two are alike, and smaller if not.
    likeness = pairs / np.sqrt(returns[sources] * returns[targets])
    direct = np.sqrt(uneven[sources] * uneven[targets] * likeness) / terms.degrees[sources]
    errors = terms.scale * (direct + pairs * uneven[targets]) / _largest(lists.scores, rows, len(keys))[rows]
    return keys, _largest(errors, rows, len(keys))


def _largest(values: Floats | Doubles, rows: Ids, count: int) -> Doubles:
    """The largest absolute value in each of `count` rows. It is never quite 0, so it can be divided by."""
    largest = np.full(count, 1e-30)
    np.maximum.at(largest, rows, np.abs(values))
    return largest


def _refined(
    parts: Bipartition, terms: TermNodes, inverse: Floats, sources: Longs, workers: Workers
) -> Floats:
    """The y of `sources`, as sources by terms, corrected by their residuals in the true system."""
    solver = per_thread(partial(PanelSolver, parts, terms, len(inverse)))
    values, blocks = inverse[sources], spans(len(sources), PANEL_WIDTH)
    inflows = workers.spread(lambda start, stop: solver().from_values(values[start:stop].T), blocks)
    residuals = np.hstack(list(inflows)).T - values * terms.degrees
    residuals[np.arange(len(sources)), sources] += 1
    corrections = workers.map(lambda start, stop: residuals[start:stop].astype(np.float32) @ inverse, blocks)
    return values + np.vstack(corrections)


def _errors(keys: Longs, truth: Floats, sources: Longs, terms: TermNodes) -> tuple[Doubles, Doubles]:
    """Each list's worst error over its largest score, and the share of its places that hold the wrong term.

    `truth` has the right scores, as sources by terms.
    """
    lists, best = lists_of(keys, terms.cut), lists_of(terms.best(truth, sources), terms.cut)
    rows = lists.sources()
    true_scores, largest = truth[rows, lists.targets], _largest(best.scores, rows, len(keys))[rows]
    missed = true_scores < best.scores[best.offsets[rows + 1] - 1] - 1e-5 * largest
    errors = _largest((lists.scores - true_scores) / largest, rows, len(keys))
    return errors, np.bincount(rows, missed, len(keys)) / keys.shape[1]
