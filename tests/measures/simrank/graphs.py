"""Seeded click graphs, and a way to run a method and its plain twin on one."""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Csr
from querykin.core.workers import Workers
from querykin.measures.job import Job, QueryLinks, TopKSpec
from querykin.measures.simrank import methods
from tests.measures.simrank import plain

METHODS = ("simrank", "w_simrank", "e_simrank", "simrank_plus_plus", "walk")


@dataclass
class Case:
    clicks: np.ndarray
    entities: np.ndarray
    offered: np.ndarray
    rates: np.ndarray | None = None
    top: int = 10
    decay: float = 0.8

    @property
    def cut(self):
        return TopKSpec.of(self.top, self.offered, self.clicks.sum(axis=1).astype(np.int64))

    def lists(self, method, workers=None):
        rates = None if self.rates is None else Csr.of(self.rates).values
        links = QueryLinks(Csr.of(self.clicks), rates, entities=Csr.of(self.entities))
        job = Job(self.cut, workers or Workers(2), self.decay, self.decay)
        return getattr(methods, method)(links, job)

    def truth(self, method):
        """The scores that a list may hold; all others are 0."""
        if method == "e_simrank":
            scores = plain.w_simrank(self.clicks, self.decay) * plain.entity_evidence(self.entities)
        elif method == "simrank_plus_plus":
            rates = plain.normalised(self.clicks) if self.rates is None else self.rates
            scores = plain.simrank_plus_plus(rates, self.decay)
        else:
            scores = getattr(plain, method)(self.clicks, self.decay)
        np.fill_diagonal(scores, 0)
        return scores * self.offered


def case_of(rng, clicks, offered=1.0, **options):
    """Queries name up to a few of 12 entities, most often one that goes with their favourite resource."""
    entities = rng.random((len(clicks), 12)) < 0.05
    entities[np.arange(len(clicks)), clicks.argmax(axis=1) % 12] |= rng.random(len(clicks)) < 0.7
    return Case(clicks, entities.astype(float), rng.random(len(clicks)) < offered, **options)


def random_clicks(rng, queries, resources, parts=1, extra=0.6):
    """Hubs, leaves, equal and proportional rows, private resources, and empty rows and columns."""
    clicks, width = np.zeros((queries, resources)), resources // parts
    for row in clicks:
        part = int(parts * rng.random() ** 2)
        ranks = (width + 1) ** rng.random(1 + rng.poisson(extra * rng.exponential())) - 1
        row[part * width + ranks.astype(int)] = np.minimum(rng.zipf(2.0, len(ranks)), 500)
    copies = rng.choice(queries, (2, queries // 10))
    clicks[copies[0]] = clicks[copies[1]] * rng.integers(1, 3, (queries // 10, 1))
    clicks[rng.choice(queries, queries // 20)] = 0
    return clicks


def errors_and_gaps(lists, truth, top, scales):
    """As shares of each row's scale: every listed score's error, and for each row how far the best
    that was left out beats the last entry (or 0, if the list is short)."""
    errors, gaps = [], []
    for query, row in enumerate(truth):
        targets, scores = lists.targets[lists.span(query)], lists.scores[lists.span(query)]
        assert len(targets) == len(set(targets)) <= top
        assert (np.diff(scores) <= 0).all() and (scores > 0).all()
        assert (row[targets] > 0).all(), "listed itself, a hidden query or one with no connection"
        if row.any():
            errors.extend(np.abs(scores - row[targets]) / scales[query])
            last = row[targets[-1]] if len(targets) == top else 0
            gaps.append((np.delete(row, targets).max() - last) / scales[query])
    return np.array(errors), np.array(gaps)
