"""Two data sets on the terms that they share."""

from statistics import correlation

import numpy as np

from querykin.core.arrays import Longs
from querykin.study.benz.lists import frequency_ranks, mean_overlap
from querykin.study.benz.results import Comparison
from querykin.study.benz.subject import Subject
from querykin.study.rankings import ABSENT, leading

_FEWEST_SHARED = 3


def compare(first: Subject, second: Subject) -> Comparison:
    in_second = {second.words[term]: term for term in second.terms.tolist()}
    shared = [
        (term, in_second[word]) for term in first.terms.tolist() if (word := first.words[term]) in in_second
    ]
    here, there = np.array(shared, np.int64).reshape(-1, 2).T
    ranks = np.column_stack([first.ranks[here], second.ranks[there]])
    enough = len(shared) >= _FEWEST_SHARED
    measures = [measure for measure in first.measures if enough and measure in second.measures]
    rows = {measure: (_among(first, measure, here), _among(second, measure, there)) for measure in measures}
    return Comparison(
        shared_terms=len(shared),
        in_wordnet=float(first.grounding.covered[here].mean()) if shared else None,
        rank_pairs=sorted(ranks.tolist()),
        rank_correlation=correlation(*(frequency_ranks(-side).tolist() for side in ranks.T))
        if enough
        else None,
        overlap={measure: mean_overlap(*pair) for measure, pair in rows.items()},
        overlap_by_chance={measure: _chance_overlap(*pair) for measure, pair in rows.items()},
    )


def _chance_overlap(first: Longs, second: Longs) -> float:
    return float(np.mean((first != ABSENT).sum(axis=1) * (second != ABSENT).sum(axis=1))) / (len(first) - 1)


def _among(subject: Subject, measure: str, shared: Longs) -> Longs:
    """Each shared term's top ten of the shared terms, as places in `shared`."""
    place = np.full(len(subject.words), ABSENT)
    place[shared] = np.arange(len(shared))
    rows = leading(subject.rankings.lists(measure, place != ABSENT), shared)
    return np.where(rows == ABSENT, ABSENT, place[rows])
