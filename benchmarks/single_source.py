"""Reference scores for sampled queries of a graph of any size. It shares no code with the engine.

A row of SimRank is the sum over t of Cᵗ Mᵗ D Mᵗᵀ e. The products are carried out on the plain graph, and D is
estimated at each node that the source's walker reaches by pairs of random walks, in proportion to its visits.
That leaves a noise of about 0.3% of a score.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numba
import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from querykin.core.arrays import Csr, Lists
from querykin.core.settings import Settings
from querykin.core.workers import Workers, spans
from querykin.measures.job import QueryLinks

DECAY, DAMPING = Settings.decay, Settings.damping
LAST_WEIGHT = 0.015
LEAST_MASS = 1e-4
"""As a share of the chance that two walkers from the source are at one node."""
PAIRS_OF_WALKS = 15_000
"""For each visit that the source's walker makes, discounted; it makes five."""


def _normalised(matrix: Any) -> Any:
    return sp.csr_array(sp.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-300)) @ matrix)


def _spread(rates: Any) -> Any:
    degrees = np.maximum((rates != 0).sum(axis=1), 1)
    return sp.diags_array(np.exp((rates.sum(axis=1) / degrees) ** 2 - rates.power(2).sum(axis=1) / degrees))


def _step_factors(clicks: Any, method: str) -> list[Any]:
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
        column = np.unique(pairs, return_inverse=True)[1]
        alone = np.bincount(column)[column] == 1  # all of a query's unshared pairs make one column
        column = np.unique(np.where(alone, -1 - query, column), return_inverse=True)[1]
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
        for _ in range(int(due[node] + rng.random())):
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
                    chances[node] += worth / due[node]
                    break
    return chances


def _batch(factors: list[Any], tables: Any, method: str, sources: np.ndarray) -> np.ndarray:
    """Nodes by sources."""
    decay, size = DAMPING if method == "walk" else DECAY, factors[0].shape[0]
    reverse, masses = [factor.T for factor in factors], []
    walkers = np.zeros((size, len(sources)), np.float32)
    walkers[sources, np.arange(len(sources))] = 1
    while decay ** (len(masses) + 1) > LAST_WEIGHT:
        walkers = reduce(lambda part, factor: factor @ part, reverse, walkers)
        kept = np.flatnonzero(walkers > LEAST_MASS * np.einsum("ij,ij->j", walkers, walkers))
        values = decay ** (len(masses) + 1) * walkers.ravel()[kept]
        masses.append(
            sp.coo_array((values, np.divmod(kept.astype(np.int32), len(sources))), shape=walkers.shape)
        )
    for mass in masses[-2:]:  # by now the walker hardly moves, so its last two steps stand for all later ones
        mass.data /= 1 - decay**2
    visits = sum(mass.tocsr() for mass in masses)
    if method == "walk":
        return (1 - DAMPING) * visits.toarray()
    most = visits.max(axis=1).toarray()
    due = PAIRS_OF_WALKS * most * np.clip(3 * most, 0.1, 1)  # the noise of many light nodes averages out
    diagonal = 1 - _meeting_again(tables, due, np.random.default_rng(sources))
    scores = np.zeros((size, len(sources)), np.float32)
    while masses:
        mass = masses.pop()
        scores[mass.row, mass.col] += mass.data * diagonal[mass.row]
        scores = reduce(lambda part, factor: factor @ part, factors[::-1], scores)
    return scores


class Reference(NamedTuple):
    sources: np.ndarray
    rows: Any
    """The sources' highest scores, among the offered queries and after any evidence."""
    unfiltered: np.ndarray
    """Each source's best score with any query, before entity evidence."""


def references(links: QueryLinks, offered: np.ndarray, method: str, count: int) -> dict[str, Reference]:
    """For random queries of the largest component. With entities, `w-simrank` brings `e-simrank` along."""
    methods = [method, *["e-simrank"] * (method == "w-simrank" and links.entities is not None)]
    whole, height = links.clicks.scipy().astype(np.float64), links.clicks.height
    labels = connected_components(sp.block_array([[None, whole], [whole.T, None]]))[1]
    queries, resources = map(np.flatnonzero, np.split(labels == np.bincount(labels).argmax(), [height]))
    matrix = whole[queries][:, resources]
    marks = (links.entities.scipy()[queries] if "e-simrank" in methods else matrix).sign().astype(np.float32)
    factors = [Csr.of(factor).scipy() for factor in _step_factors(matrix, method)]
    tables = tuple((f.indptr, f.indices, np.append(0, np.cumsum(f.data, dtype=np.float64))) for f in factors)
    sources = np.random.default_rng(1).choice(len(queries), min(count, len(queries)), replace=False)
    shown, sizes = offered[queries], np.diff(marks.indptr)

    def row(method: str, source: int, scores: np.ndarray) -> tuple[Any, float]:
        scores = scores.copy()
        scores[source] = 0
        if method in ("simrank++", "e-simrank"):
            evidence = 1 - 0.5 ** (marks @ marks[[source]].toarray()[0])
        if method == "simrank++":
            scores *= evidence
        unfiltered = scores.max()
        if method == "e-simrank":
            scores *= evidence / (1 - 0.5 ** sizes.clip(sizes[source])) if sizes[source] else sizes == 0
        scores *= shown
        kept = np.flatnonzero(scores > np.partition(scores, -50)[-50] / 2)
        return sp.csr_array((scores[kept], queries[kept], [0, len(kept)]), shape=(1, height)), unfiltered

    def batch(start: int, stop: int) -> list[list[tuple[Any, float]]]:
        columns = np.ascontiguousarray(_batch(factors, tables, method, sources[start:stop])[: len(queries)].T)
        return [
            [row(name, *pair) for name in methods] for pair in zip(sources[start:stop], columns, strict=True)
        ]

    found, solved = {}, list(chain(*Workers().map(batch, spans(len(sources), 32))))
    for at, name in enumerate(methods):
        rows, unfiltered = zip(*(each[at] for each in solved), strict=True)
        found[name] = Reference(queries[sources], sp.vstack(rows, format="csr"), np.array(unfiltered))
    return found


@dataclass(frozen=True)
class Accuracy:
    mean_error: float
    close_scores: float
    """The share of scores within 4%."""
    whole_lists: float
    """The share of lists that leave out nothing 4% above their last entry, or above 2% if they are short."""

    @property
    def met(self) -> bool:
        return self.mean_error <= 0.01 and self.close_scores >= 0.99 and self.whole_lists >= 0.99

    def __str__(self) -> str:
        return (
            f"mean error {self.mean_error:.2%}, {self.close_scores:.1%} of scores within 4%, "
            f"{self.whole_lists:.1%} of lists whole"
        )


def accuracy(lists: Lists, reference: Reference, top: int, unfiltered: bool = False) -> Accuracy:
    """Errors are shares of the best score that a list could hold, or of the best before any filter."""
    errors, whole, rows = [], [], reference.rows
    for at, source in enumerate(reference.sources):
        ids, truth = (part[rows.indptr[at] : rows.indptr[at + 1]] for part in (rows.indices, rows.data))
        if not len(ids):
            continue
        targets, scores = lists.targets[lists.span(source)], lists.scores[lists.span(source)]
        places = np.searchsorted(ids, targets) % len(ids)
        wanted = truth[places] * (ids[places] == targets)
        best = reference.unfiltered[at] if unfiltered else truth.max()
        errors.extend(np.abs(scores - wanted) / best)
        bar = wanted[-1] + 0.04 * best if len(targets) == top else 0.02 * best
        whole.append(truth[~np.isin(ids, targets)].max(initial=0) <= bar)
    return Accuracy(np.mean(errors), np.mean(np.array(errors) <= 0.04), np.mean(whole))
