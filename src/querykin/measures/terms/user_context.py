"""User context: the cosine of two terms' counts over users."""

from querykin.core.arrays import Lists
from querykin.measures.job import Job
from querykin.measures.terms.cosines import rank_cosines
from querykin.measures.terms.matrices import TermMatrices


def rank(matrices: TermMatrices, job: Job) -> Lists:
    return rank_cosines(matrices.by_user, matrices.by_frequency, job)
