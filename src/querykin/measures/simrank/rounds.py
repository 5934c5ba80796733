"""Chebyshev acceleration, which needs a third of the rounds that plain iteration does."""

import numpy as np

from querykin.core.arrays import Doubles
from querykin.measures.simrank.walks import Walk


def round_weights(walk: Walk, tolerance: float) -> Doubles:
    """For each round, the weights of the updated scores, the current ones and those of the round before."""
    low, high = walk.lowest * walk.decay, walk.decay
    stretch, radius = 2 / (2 - low - high), (high - low) / (2 - low - high)
    count = int(np.arccosh(1 / tolerance) / np.arccosh(1 / radius)) + 2
    growth = np.cosh(np.arange(count + 1) * np.arccosh(1 / radius))
    momentum = np.append(1, 2 / radius * growth[1:-1] / growth[2:])
    return np.column_stack([momentum * stretch, momentum * (1 - stretch), 1 - momentum])
