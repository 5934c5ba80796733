"""Co-occurrence: the number of posts that hold both terms."""

from querykin.core.arrays import Csr, Lists, Longs
from querykin.core.jit import jit
from querykin.measures.job import Cut, Job
from querykin.measures.selection import empty_keys, keep_best, key_of, lists_of
from querykin.measures.terms.matrices import TermMatrices


def rank(matrices: TermMatrices, job: Job) -> Lists:
    counts = matrices.cooccurrence
    keys = empty_keys(counts.height, job.cut.top)
    _offer_counts(counts, job.cut, keys)
    return lists_of(keys, job.cut)


@jit
def _offer_counts(counts: Csr, cut: Cut, keys: Longs) -> None:
    for row in range(len(keys)):
        for entry in range(counts.indptr[row], counts.indptr[row + 1]):
            term = counts.indices[entry]
            if cut.offered[term]:
                keep_best(keys, row, key_of(counts.values[entry], cut.tie_rank[term]))
