"""What the lists show by themselves: how far they agree, and how frequent their terms are."""

from itertools import pairwise

import numpy as np

from querykin.core.arrays import Longs
from querykin.study.benz.results import RankBand, RankProfile
from querykin.study.rankings import ABSENT

_BANDS_PER_DECADE = 5


def frequency_ranks(frequency: Longs) -> Longs:
    """From 1. Ties go by id, which is text order."""
    ranks = np.empty(len(frequency), np.int64)
    ranks[np.argsort(-frequency, kind="stable")] = np.arange(1, len(frequency) + 1)
    return ranks


def mean_overlap(first: Longs, second: Longs) -> float:
    """How many entries a row of one has in common with the same row of the other."""
    common = (first[:, :, None] == second[:, None, :]).any(axis=2) & (first != ABSENT)
    return float(common.sum() / len(first))


def rank_profile(terms: Longs, rows: Longs, ranks: Longs) -> RankProfile:
    listed = rows != ABSENT
    lengths = listed.sum(axis=1)
    own = ranks[terms[lengths > 0]]
    means = (ranks[rows] * listed).sum(axis=1)[lengths > 0] / lengths[lengths > 0]

    def band(first: int, end: int) -> RankBand:
        inside = means[(own >= first) & (own < end)]
        return RankBand(first, end - 1, len(inside), float(inside.mean()) if len(inside) else None)

    end = int(ranks[terms].max()) + 1
    powers = 10 ** (np.arange(np.log10(end - 1) * _BANDS_PER_DECADE) / _BANDS_PER_DECADE)
    edges = np.unique([1, *powers.round().astype(int), end]).tolist()
    fifth = (end + 3) // 5 + 1
    bands = [band(*span) for span in pairwise(edges)]
    return RankProfile(int(lengths.sum()), [b for b in bands if b.terms], band(1, fifth), band(fifth, end))
