"""Lists from scores that are all at hand."""

from querykin.core.arrays import Csr, Lists, Longs
from querykin.core.jit import jit
from querykin.measures.job import Cut
from querykin.measures.selection import empty_keys, keep_best, key_of, lists_of


def keys_for(cut: Cut) -> Longs:
    """Empty places for every term's list."""
    terms = len(cut.offered)
    return empty_keys(terms, max(1, min(cut.top, terms)))


def rank_entries(scores: Csr, cut: Cut) -> Lists:
    keys = keys_for(cut)
    _offer_entries(scores, cut, keys)
    return lists_of(keys, cut)


@jit
def _offer_entries(scores: Csr, cut: Cut, keys: Longs) -> None:
    for row in range(len(keys)):
        for entry in range(scores.indptr[row], scores.indptr[row + 1]):
            term = scores.indices[entry]
            if cut.offered[term]:
                keep_best(keys, row, key_of(scores.values[entry], cut.tie_rank[term]))
