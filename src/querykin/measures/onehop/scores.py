"""The three measures as functions of one dot product and the sizes of its two rows."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles
from querykin.core.jit import helper, kernel

COSINE, JACCARD, COUNT = range(3)


class Rows(NamedTuple):
    measure: int
    clicks: Csr
    """With every value 1, except for the cosine."""
    sizes: Doubles
    """Each row's `size_of`."""


def rows_of(clicks: Csr, measure: int) -> Rows:
    if measure != COSINE:
        clicks = clicks._replace(values=np.ones_like(clicks.values))
    rows = Rows(measure, clicks, np.empty(clicks.height))
    _fill_sizes(rows)
    return rows


@helper
def size_of(measure: int, squares: float) -> float:
    """The reciprocal of a row's length for the cosine; else its number of resources."""
    return 1 / np.sqrt(squares) if measure == COSINE else squares


@helper
def score(measure: int, dot: float, size: float, other_size: float) -> float:
    if measure == COSINE:
        return dot * size * other_size
    return dot / (size + other_size - dot) if measure == JACCARD else dot


@helper
def best_possible(measure: int, dot: float, size: float, other_size: float, unread_size: float) -> float:
    """A bound on a score whose dot product still lacks a part of the first row, of `unread_size`."""
    if measure == COSINE:
        return (dot * other_size + 1 / unread_size) * size * (1 + 1e-12)
    return score(measure, min(dot + unread_size, size, other_size), size, other_size)


@kernel
def _fill_sizes(rows: Rows) -> None:
    clicks = rows.clicks
    for query in range(len(rows.sizes)):
        squares = 0.0
        for entry in range(clicks.indptr[query], clicks.indptr[query + 1]):
            squares += np.float64(clicks.values[entry]) ** 2
        rows.sizes[query] = size_of(rows.measure, squares)
