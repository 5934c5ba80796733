"""FolkRank by the Schur complement: eliminating every other node leaves one dense system over the head terms.

With H the head and O the other nodes, that system is (D_H - W)·y = e_t, where

    W = d² · A_HO · (D_O - d·A_OO)⁻¹ · A_OH

is the weight of the paths between two head terms that pass through no other. Its columns are the inflows that
`gauss_seidel` finds. Where the head is too large for that, one pass sums the *short* paths, which visit at
most one kept node (see `bipartition`). `rank_one_schur` or `sampled_schur` then estimates the *long* ones.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Floats, Longs
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.gauss_seidel import PanelSolver
from querykin.measures.terms.folkrank.inverse import invert
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.simd_panels import PANEL_WIDTH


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
        place_columns(values, start, inflows)
    system = subtract_from_degrees(values[:head], terms).copy()
    invert(values[:head], workers)

    def extend(start: int, stop: int) -> None:
        # An inflow over the term's degree is its chance of meeting that head term before any other.
        rows = slice(head + start, head + stop)
        values[rows] = values[rows] @ values[:head] / terms.degrees[rows, None]

    workers.map(extend, spans(len(values) - head, 8 * PANEL_WIDTH))

    def select(start: int, stop: int) -> Longs:
        return terms.best(terms.scores(values[:, start:stop].T), np.arange(start, stop))

    return Head(values, system, np.vstack(workers.map(select, blocks)))


def place_columns(paths: Floats, start: int, inflows: Floats) -> None:
    """Write a block of columns from the diagonal down, and its mirror image."""
    stop = start + inflows.shape[1]
    paths[start:, start:stop] = inflows
    paths[start:stop, stop:] = inflows[stop - start : paths.shape[1] - start].T


def subtract_from_degrees(paths: Floats, terms: TermNodes) -> Floats:
    """Turn W into D_H - W in place."""
    paths *= -1
    paths[np.diag_indices(len(paths))] += terms.degrees[: len(paths)]
    return paths


class ShortPaths(NamedTuple):
    """What one pass finds, with every term in the head."""

    weights: Floats
    """The short paths' part of W, which is about nine tenths of it."""
    missed: Doubles
    """About what a second pass would add to each diagonal entry."""
    first_panel: Floats
    """The first columns of W itself, converged."""


def short_paths(parts: Bipartition, terms: TermNodes, workers: Workers) -> ShortPaths:
    """Make one pass from every term."""
    count = len(terms.degrees)
    solver, blocks = per_thread(partial(PanelSolver, parts, terms, count)), spans(count, PANEL_WIDTH)

    def block(start: int, stop: int) -> tuple[Floats, Doubles, list[Floats]]:
        inflows, missed = solver().first_pass(start, stop)
        converged = [] if start else [solver().from_head(start, stop)]
        return inflows[:, : stop - start].astype(np.float32), missed[: stop - start], converged

    weights, missed, panels = np.empty((count, count), np.float32), np.empty(count), []
    for (start, stop), (inflows, own, converged) in zip(blocks, workers.spread(block, blocks), strict=True):
        place_columns(weights, start, inflows)
        missed[start:stop] = own
        panels += converged
    return ShortPaths(weights, missed, panels[0])


def refined(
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
