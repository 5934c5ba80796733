"""Cosine, Jaccard and common neighbours as functions of a dot product and the sizes of its two rows."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids
from querykin.core.jit import helper

COSINE, JACCARD, COUNT = range(3)


class Rows(NamedTuple):
    """The queries that clicked several resources, at least one of which another query clicked too."""

    measure: int
    clicks: Csr
    """Rows by columns. The values are clicks for the cosine, and 1 for the other measures."""
    sizes: Doubles
    """Each row's `size_of`."""
    longest: Ids
    """Each row's column with the most offered rows."""


@helper
def size_of(measure: int, squares: float) -> float:
    """From a row's sum of squares: one over its norm for the cosine, or else its number of resources."""
    return 1 / np.sqrt(squares) if measure == COSINE else squares


@helper
def score(measure: int, dot: float, size: float, other_size: float) -> float:
    """The score of two rows, from their dot product and the `size_of` each."""
    if measure == COSINE:
        return dot * size * other_size
    return dot / (size + other_size - dot) if measure == JACCARD else dot


@helper
def upper_bound(measure: int, dot: float, size: float, other_size: float, unread_size: float) -> float:
    """The highest score that two rows can still reach, given a partial dot product.

    `unread_size` is the `size_of` the part of the first row that `dot` leaves out. For the cosine this is the
    Cauchy-Schwarz inequality.
    """
    if measure == COSINE:
        return (dot * other_size + 1 / unread_size) * size * (1 + 1e-12)
    return score(measure, min(dot + unread_size, size, other_size), size, other_size)
