"""The inverse of a symmetric positive definite matrix, in place, by Gauss-Jordan steps on tiles.

LAPACK's own would hold the GIL for seconds, and round differently for each number of threads.
"""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Floats
from querykin.core.workers import Workers, spans

_TILE = 512


def invert(matrix: Floats, workers: Workers) -> None:
    """Replace `matrix` with its inverse. Only its upper triangle is read."""
    tiles = spans(len(matrix), _TILE)

    def update(cross: Floats, inverse: Floats, start: int, stop: int) -> Floats:
        scaled: Floats = cross[:, start:stop].T @ inverse
        for first in range(start, len(matrix), 2 * _TILE):
            columns = slice(first, first + 2 * _TILE)
            matrix[start:stop, columns] -= scaled @ cross[:, columns]
        return scaled

    with threadpool_limits(1, "blas"):
        for start, stop in tiles:
            pivot = np.triu(matrix[start:stop, start:stop])
            inverse = np.linalg.inv(pivot + np.triu(pivot, 1).T)
            cross = np.hstack([matrix[:start, start:stop].T, matrix[start:stop, start:]])
            scaled = np.vstack(workers.map(partial(update, cross, inverse), tiles))
            matrix[:start, start:stop], matrix[start:stop, stop:] = scaled[:start], scaled[stop:].T
            matrix[start:stop, start:stop] = -inverse
    for start, stop in tiles:
        matrix[start:stop, start:] *= -1
        matrix[stop:, start:stop] = matrix[start:stop, stop:].T
