"""Reference scores for sampled queries of a graph of any size. It shares no code with the engine.

A row of SimRank is the sum over t of Cᵗ Mᵗ D Mᵗᵀ e. The products are carried out on the plain graph, and D is
estimated at each node that the source's walker reaches by pairs of random walks, in proportion to its visits.
That leaves a noise of about 0.3% of a score.
"""

from typing import Any

import numba
import numpy as np
import scipy.sparse as sp

from querykin.core.jit import prefetch
from querykin.core.settings import Settings
from querykin.core.workers import per_thread

DECAY, DAMPING = Settings.decay, Settings.damping
BATCH = 32
LAST_WEIGHT = 0.015
LEAST_MASS, LEAST_MASS_IF_LARGE, LARGE = 1e-7, 1e-4, 1_000_000
"""As a share of the chance that two walkers from the source are at one node.

The second saves memory on a graph with that many nodes. It leaves the scores of distant targets too low.
"""
PAIRS_OF_WALKS = 15_000
"""For each visit that the source's walker makes, discounted; it makes five."""


def _normalised(matrix: Any) -> Any:
    return sp.csr_array(sp.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-300)) @ matrix)


def _spread(rates: Any) -> Any:
    degrees = np.maximum((rates != 0).sum(axis=1), 1)
    return sp.diags_array(np.exp((rates.sum(axis=1) / degrees) ** 2 - rates.power(2).sum(axis=1) / degrees))


def _renumbered(ids: np.ndarray) -> np.ndarray:
    """Each id's place among the distinct ones. Where they are dense, counting is quicker than sorting."""
    if ids.max() > 2 * len(ids):
        return np.unique(ids, return_inverse=True)[1]
    return (np.cumsum(np.bincount(ids) > 0, dtype=np.int32) - 1)[ids]


def step_factors(clicks: Any, method: str) -> list[Any]:
    """Matrices whose product is one step. The queries are the first nodes."""
    shares = _normalised(clicks)
    if method == "w-simrank":
        degrees = np.diff(shares.indptr)
        if np.square(np.bincount(shares.indices)).sum() < np.square(degrees, dtype=np.int64).sum():
            on_shared = shares @ shares.sign().T
            return [_normalised(on_shared.multiply(on_shared.T))]
        query = np.repeat(np.arange(len(degrees)), degrees**2)
        within = np.arange(len(query)) - np.repeat(np.cumsum(degrees**2) - degrees**2, degrees**2)
        one, other = (shares.indptr[query] + part for part in np.divmod(within, degrees[query]))
        pairs = shares.indices[one].astype(np.int64) * shares.shape[1] + shares.indices[other]
        column = _renumbered(pairs)
        del within, pairs
        alone = np.bincount(column)[column] == 1  # all of a query's unshared pairs make one column
        column = _renumbered(np.where(alone, query, len(degrees) + column))
        x = sp.csr_array((shares.data[one] * np.where(alone, shares.data[other], 1), (query, column)))
        y = sp.csr_array(
            (
                shares.data[other]
                / np.where(alone, shares.data[other] * np.bincount(query, alone).clip(1)[query], 1),
                (query, column),
            )
        )
        return [_normalised(x @ sp.diags_array(y.sum(axis=0))), _normalised(y.T)]
    out, back = shares, _normalised(clicks.T)
    if method == "simrank++":
        out, back = shares @ _spread(shares.T), _normalised(shares.T) @ _spread(shares)
    return [sp.block_array([[None, out], [back, None]], format="csr")]


@numba.njit(nogil=True)
def _meeting_again(factors, due, rng):
    """E[Cᵗ] for the time t at which two walkers from a node first meet again."""
    chances = np.zeros(len(due), np.float32)
    for node in range(len(due)):
        pairs = int(due[node] + rng.random()) if due[node] else 0
        for _ in range(pairs):
            one, other, worth = node, node, 1.0
            while one >= 0 and other >= 0 and (worth > 0.6 or rng.random() < DECAY):
                worth *= DECAY if worth > 0.6 else 1.0
                for indptr, indices, sums in factors:
                    for _ in range(2):
                        if one >= 0:
                            edge, end, draw = indptr[one], indptr[one + 1], rng.random()
                            draw, high = draw + sums[edge], end
                            while edge < high:
                                middle = (edge + high) // 2
                                edge, high = (
                                    (middle + 1, high) if sums[middle + 1] <= draw else (edge, middle)
                                )
                            one = indices[edge] if edge < end else -1
                        one, other = other, one
                if one == other >= 0:
                    chances[node] += worth / (pairs if due[node] >= 1 else due[node])
                    break
    return chances


@numba.njit(nogil=True, fastmath=True)
def _multiply(matrix, given, into):
    """A sparse matrix times some columns. Each of the two has a flag for its rows that are not zero.

    Returns each column's sum of squares.
    """
    (indptr, indices, weights), (values, live), (sums, reached) = matrix, given, into
    total, squares, last = np.zeros(BATCH, np.float32), np.zeros(BATCH, np.float32), len(indices) - 1
    for row in range(len(indptr) - 1):
        found = False
        for edge in range(indptr[row], indptr[row + 1]):
            soon, other, weight = indices[min(edge + 24, last)], np.uint32(indices[edge]), weights[edge]
            if live[soon]:
                prefetch(values, soon)
                prefetch(values[:, BATCH // 2 :], soon)
            if live[other]:
                found = True
                for column in range(values.shape[1]):
                    total[column] += weight * values[other, column]
        reached[row] = found
        for column in range(values.shape[1] if found else 0):
            value = total[column] if total[column] > np.float32(1e-16) else np.float32(0)  # no slow denormals
            sums[row, column], total[column] = value, 0
            squares[column] += value * value
    return squares


@numba.njit(nogil=True, fastmath=True)
def _heavy(values, live, least):
    """The rows, columns and values of the entries above their column's `least`."""
    rows, columns, kept = [], [], []
    for row in range(len(live)):
        count = 0
        for column in range(values.shape[1] if live[row] else 0):
            count += values[row, column] > least[column]
        for column in range(BATCH if count else 0):
            if values[row, column] > least[column]:
                rows.append(np.int32(row))
                columns.append(np.uint8(column))
                kept.append(values[row, column])
    return np.array(rows), np.array(columns), np.array(kept)


@numba.njit(nogil=True)
def _add(values, live, rows, columns, amounts):
    for at, row in enumerate(rows):
        if not live[row]:
            values[row], live[row] = 0, True
        values[row, columns[at]] += amounts[at]


class Steps:
    """The factors of a step, as the kernels take them."""

    def __init__(self, factors: list[Any]) -> None:
        self.size, longest = factors[0].shape[0], max(factors[0].shape)
        self.tables = tuple(
            (f.indptr, f.indices, np.append(0, np.cumsum(f.data, dtype=np.float64))) for f in factors
        )
        self.forwards = [(f.indptr, f.indices, f.data) for f in (factor.T.tocsr() for factor in factors)]
        self.backwards = [(f.indptr, f.indices, f.data) for f in factors[::-1]]
        self.blocks = per_thread(
            lambda: [(np.zeros((longest, BATCH), np.float32), np.zeros(longest, bool)) for _ in range(2)]
        )

    def take(self, factors: list[Any]) -> np.ndarray:
        """Multiply this thread's first block, in place."""
        blocks = self.blocks()
        for factor in factors:
            squares = _multiply(factor, *blocks)
            blocks.reverse()
        return squares

    def block(self, clean: bool = False) -> tuple[np.ndarray, np.ndarray]:
        values, live = self.blocks()[0]
        live &= not clean
        return values[: self.size], live[: self.size]


def _diagonal(steps: Steps, visits: np.ndarray, live: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """D at each node, from more pairs of walks the more it matters to any source."""
    rows, most, beside_best = np.flatnonzero(live), np.zeros(len(live)), np.zeros(len(live))
    visits = visits[rows]
    most[rows] = visits.max(axis=1)
    due = PAIRS_OF_WALKS * most * np.clip(3 * most, 0.1, 1)  # the noise of many light nodes averages out
    # Beside a hub all scores are low, and a light node at which walkers linger can make most of one.
    visits /= np.einsum("ij,ij->j", visits, visits).clip(1e-30) / 2
    beside_best[rows] = visits.max(axis=1).clip(max=1)
    lingering = _meeting_again(steps.tables, 4.0 * (beside_best > 0.05), rng)
    return 1 - _meeting_again(steps.tables, due + PAIRS_OF_WALKS / 10 * beside_best**2 * lingering**2, rng)


def solve(steps: Steps, method: str, sources: np.ndarray) -> np.ndarray:
    """Nodes by sources."""
    decay, masses = DAMPING if method == "walk" else DECAY, []
    least_mass = LEAST_MASS_IF_LARGE if steps.size > LARGE else LEAST_MASS
    _add(*steps.block(clean=True), sources, np.arange(len(sources)), np.ones(len(sources)))
    while decay ** (len(masses) + 1) > LAST_WEIGHT:
        least = least_mass * steps.take(steps.forwards)
        masses.append(_heavy(*steps.block(), least))
    visits = steps.block(clean=True)
    for step, (rows, columns, values) in enumerate(masses, 1):
        # By now the walker hardly moves, so its last two steps stand for all later ones.
        values *= decay**step / (1 - decay**2 if step >= len(masses) - 1 else 1)
        _add(*visits, rows, columns, values * (1 - DAMPING if method == "walk" else 1))
    if method != "walk":
        diagonal = _diagonal(steps, *visits, np.random.default_rng(sources))
        steps.block(clean=True)
        for rows, columns, values in reversed(masses):
            _add(*steps.block(), rows, columns, values * diagonal[rows])
            steps.take(steps.backwards)
    scores, live = steps.block()
    scores[~live] = 0
    return scores
