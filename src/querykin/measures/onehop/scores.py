"""The three measures as functions of one dot product and the sizes of its two rows."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids
from querykin.core.jit import helper

COSINE, JACCARD, COUNT = range(3)


class Rows(NamedTuple):
    measure: int
    clicks: Csr
    """With every value 1, except for the cosine."""
    sizes: Doubles
    """Each row's `size_of`."""
    busiest: Ids
    """Each row's longest column."""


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
