"""Tag context: the cosine of two terms' co-occurrence counts."""

from querykin.core.arrays import Lists
from querykin.measures.job import Job
from querykin.measures.terms.cosines import rank_cosines
from querykin.measures.terms.matrices import TermMatrices


def rank(matrices: TermMatrices, job: Job) -> Lists:
    return rank_cosines(matrices.cooccurrence, matrices.by_frequency, job)
