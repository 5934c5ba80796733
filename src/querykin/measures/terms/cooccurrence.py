"""Co-occurrence: the number of posts that hold both terms."""

from querykin.core.arrays import Lists
from querykin.measures.job import Job
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.ranking import rank_rows


def rank(matrices: TermMatrices, job: Job) -> Lists:
    counts = matrices.cooccurrence.scipy()
    return rank_rows(lambda start, stop: counts[start:stop].toarray(), job)
