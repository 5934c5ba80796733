"""The five methods, each solved exactly, one component at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from querykin.core.arrays import Doubles, Ids, Lists
from querykin.core.jit import jit
from querykin.measures.job import Cut, Job, QueryLinks
from querykin.measures.selection import empty_keys, keep_best, key_of, lists_of


def _normalised(matrix: Any) -> Any:
    return sp.csr_array(sp.diags_array(1 / matrix.sum(1)) @ matrix)


@jit
def _keep(scores: Doubles, ids: Ids, cut: Cut, keys: Any) -> None:
    for row in range(len(ids)):
        for column in range(len(ids)):
            if row != column and scores[row, column] > 0 and cut.offered[ids[column]]:
                keep_best(keys, ids[row], key_of(scores[row, column], cut.tie_rank[ids[column]]))


def _rank(weights: Any, job: Job, solve: Callable[[Any, Ids], Doubles]) -> Lists:
    weights = weights.astype(np.float64)
    height = weights.shape[0]
    labels = connected_components(sp.block_array([[None, weights], [weights.T, None]]))[1][:height]
    keys = empty_keys(height, job.cut.top)
    order = np.argsort(labels, kind="stable").astype(np.int32)
    for ids in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        if len(ids) > 1:
            part = weights[ids]
            _keep(np.ascontiguousarray(solve(part[:, np.unique(part.indices)], ids)), ids, job.cut, keys)
    return lists_of(keys, job.cut)


def _bipartite(out: Any, back: Any, decay: float) -> Doubles:
    stops, step = np.eye(out.shape[1]), back @ out
    for _ in range(int(np.log(1e-7) / np.log(decay**2))):
        rest = 1 - decay * out.multiply(out @ stops).sum(1)
        stops = decay**2 * (step @ (step @ stops).T) + decay * (back @ sp.diags_array(rest) @ back.T)
        np.fill_diagonal(stops, 1)
    return np.asarray(decay * (out @ (out @ stops).T))


def _projected(part: Any, decay: float) -> Doubles:
    shares, twin, counts = np.unique(
        _normalised(part).toarray().round(12), axis=0, return_inverse=True, return_counts=True
    )
    half = shares @ (shares > 0).T
    step = half * half.T * counts
    step /= step.sum(1, keepdims=True)
    scores, before, weight = np.eye(len(step)), np.eye(len(step)), 1.0
    for turn in range(24):
        after = decay * step @ scores @ step.T
        after += np.diag((1 - after.diagonal()) / counts)
        weight = 1 / (1 - decay**2 * weight / (2 if turn == 1 else 4)) if turn else 1.0
        scores, before = weight * after + (1 - weight) * before, scores
    return np.asarray((decay * step @ scores @ step.T)[np.ix_(twin, twin)])


def simrank(links: QueryLinks, job: Job) -> Lists:
    return _rank(
        links.clicks.scipy(),
        job,
        lambda part, _: _bipartite(_normalised(part), _normalised(part.T), job.decay),
    )


def w_simrank(links: QueryLinks, job: Job) -> Lists:
    return _rank(links.clicks.scipy(), job, lambda part, _: _projected(part, job.decay))


def e_simrank(links: QueryLinks, job: Job) -> Lists:
    assert links.entities is not None
    named = (links.entities.scipy() != 0).astype(np.float64)

    def solve(part: Any, ids: Ids) -> Doubles:
        shared = (named[ids] @ named[ids].T).toarray()
        larger = np.maximum.outer(shared.diagonal(), shared.diagonal())
        evidence = np.divide(1 - 0.5**shared, 1 - 0.5**larger, out=np.ones_like(shared), where=larger > 0)
        return np.asarray(evidence * _projected(part, job.decay))

    return _rank(links.clicks.scipy(), job, solve)


def simrank_plus_plus(links: QueryLinks, job: Job) -> Lists:
    def spread(rates: Any) -> Any:
        degrees = (rates != 0).sum(1)
        return sp.diags_array(np.exp((rates.sum(1) / degrees) ** 2 - rates.power(2).sum(1) / degrees))

    def solve(part: Any, _: Ids) -> Doubles:
        rates = _normalised(part) if links.rates is None else part
        linked = (part != 0).astype(np.float64)
        out, back = _normalised(rates) @ spread(rates.T), _normalised(rates.T) @ spread(rates)
        return np.asarray((1 - 0.5 ** (linked @ linked.T).toarray()) * _bipartite(out, back, job.decay))

    weights = links.clicks if links.rates is None else links.clicks._replace(values=links.rates)
    return _rank(weights.scipy(), job, solve)


def walk(links: QueryLinks, job: Job) -> Lists:
    def solve(part: Any, _: Ids) -> Doubles:
        out, back, onward = _normalised(part), _normalised(part.T), job.damping**2
        visits = np.linalg.inv(np.eye(part.shape[1]) - onward * (back @ out).toarray())
        return np.asarray((1 - job.damping) * onward * (out @ (visits @ back)))

    return _rank(links.clicks.scipy(), job, solve)
