"""Running a measure, and the lists that it should give."""

import cloudpickle
import numpy as np

from querykin.core.workers import Workers
from querykin.measures.job import Job, TopKSpec
from querykin.measures.registry import METHODS
from querykin.measures.terms.matrices import TermMatrices


def rank(name, posts, cut, workers=None, **options):
    workers = workers or Workers(2)
    measure = METHODS[name.replace("_", "-")].load()
    return measure(TermMatrices(posts, workers), Job(cut, workers, **options))


def case(shape, seed):
    rng = np.random.default_rng(seed)
    posts = shape(rng)
    return posts, TopKSpec.of([10, 3, 1000][seed], rng.random(posts.term_count) < [1, 0.6, 0.9][seed])


def true_lists(scores, cut):
    for term, row in enumerate(scores):
        allowed = np.flatnonzero(~np.isnan(row) & cut.offered & (np.arange(len(row)) != term))
        yield term, row, allowed[np.argsort(-row[allowed].astype(np.float32), kind="stable")][: cut.top]


class Cluster(Workers):
    """Deals blocks out backwards to two copies of the work, and keeps the second try at each."""

    def spread(self, work, blocks):
        copies = [cloudpickle.loads(cloudpickle.dumps(work)) for _ in range(2)]
        tries = [[copies[at % 2](*block) for _ in range(2)] for at, block in enumerate(blocks[::-1])]
        return (second for _, second in tries[::-1])
