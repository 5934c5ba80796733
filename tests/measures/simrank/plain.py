"""The five methods as their definitions read: dense, in float64, iterated until nothing moves."""

import numpy as np


def normalised(matrix):
    sums = matrix.sum(axis=1, keepdims=True)
    return np.divide(matrix, sums, out=np.zeros(matrix.shape), where=sums > 0)


def with_unit_diagonal(scores):
    np.fill_diagonal(scores, 1)
    return scores


def converged(step, decay):
    scores = np.eye(len(step))
    while True:
        scores, before = with_unit_diagonal(decay * step @ scores @ step.T), scores
        if np.abs(scores - before).max() < 1e-9:
            return scores


def bipartite(out, back, decay):
    queries, resources = np.eye(len(out)), np.eye(len(back))
    while True:
        resources = with_unit_diagonal(decay * back @ queries @ back.T)
        queries, before = with_unit_diagonal(decay * out @ resources @ out.T), queries
        if np.abs(queries - before).max() < 1e-9:
            return queries


def simrank(clicks, decay=0.8):
    return bipartite(normalised(clicks), normalised(clicks.T), decay)


def w_simrank(clicks, decay=0.8):
    on_shared = normalised(clicks) @ (clicks > 0).T
    return converged(normalised(on_shared * on_shared.T), decay)


def entity_evidence(entities):
    shared = entities @ entities.T
    larger = np.maximum.outer(shared.diagonal(), shared.diagonal())
    return np.divide(1 - 0.5**shared, 1 - 0.5**larger, out=np.ones(shared.shape), where=larger > 0)


def simrank_plus_plus(rates, decay=0.8):
    def spreads(matrix):
        return np.array([np.exp(-row[row > 0].var()) if row.any() else 1.0 for row in matrix])

    scores = bipartite(normalised(rates) * spreads(rates.T), normalised(rates.T) * spreads(rates), decay)
    linked = (rates > 0).astype(float)
    return scores * (1 - 0.5 ** (linked @ linked.T))


def walk(clicks, damping=0.85):
    queries, resources = clicks.shape
    step = np.block([[np.zeros((queries, queries)), clicks], [clicks.T, np.zeros((resources, resources))]])
    visits = np.linalg.inv(np.eye(len(step)) - damping * normalised(step))
    return (1 - damping) * visits[:queries, :queries]
