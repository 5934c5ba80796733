"""Co-occurrence: the number of posts that hold both terms."""

from querykin.core.arrays import Lists
from querykin.measures.job import Job
from querykin.measures.terms.entries import rank_entries
from querykin.measures.terms.matrices import TermMatrices


def rank(matrices: TermMatrices, job: Job) -> Lists:
    return rank_entries(matrices.cooccurrence, job)
