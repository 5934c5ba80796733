"""Precision, recall and coverage of lists, by group of queries."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import ceil
from typing import Any

import numpy as np

from querykin.core.arrays import Bools, Longs
from querykin.study.evaluation.judgments import BAD, GOOD, Judgments
from querykin.study.evaluation.results import CUTS, FIGURES, Score
from querykin.study.intervals import Ratio, clearly_behind, gaps_to_best
from querykin.study.rankings import ABSENT

HEAD_SHARE = 0.1


def in_head(frequency: Longs) -> Bools:
    """The most frequent tenth. Those that tie across its edge are all in the tail."""
    tail = len(frequency) - ceil(len(frequency) * HEAD_SHARE)
    bar = np.partition(frequency, tail - 1)[tail - 1] if tail else 0
    return np.greater(frequency, bar)


def scores(judgments: Judgments, rows: Mapping[str, Longs], groups: Mapping[str, Bools]) -> Iterator[Score]:
    """`rows` has each system's list for each test query, and `groups` marks test queries."""
    wanted, clusters = judgments.good_counts(), judgments.clusters()
    verdicts = {system: judgments.verdicts(judgments.queries[:, None], row) for system, row in rows.items()}
    for k in CUTS:
        parts = {system: _fractions(rows[system][:, :k], verdicts[system][:, :k], wanted) for system in rows}
        for (group, members), figure in product(groups.items(), FIGURES):
            ratios = {
                system: Ratio(part[figure][0][members], part[figure][1][members], clusters[members])
                for system, part in parts.items()
            }
            gaps = gaps_to_best(ratios)
            for system, ratio in ratios.items():
                gap = gaps.get(system)
                near_best = gap is not None and not clearly_behind(gap)
                yield Score(
                    **vars(ratio.share()),
                    group=group,
                    system=system,
                    k=k,
                    figure=figure,
                    gap=gap,
                    near_best=near_best,
                )


def _fractions(rows: Longs, verdicts: Longs, wanted: Longs) -> dict[str, tuple[Any, Any]]:
    """Each query's part of each figure's numerator and denominator."""
    good, bad, returned = (marks.sum(axis=1) for marks in (verdicts == GOOD, verdicts == BAD, rows != ABSENT))
    judged, everyone = good + bad, np.ones(len(rows))
    return {
        "judged_precision": (good / np.maximum(judged, 1), judged > 0),
        "strict_precision": (good / np.maximum(returned, 1), everyone),
        "recall": (good / np.maximum(wanted, 1), wanted > 0),
        "query_coverage": (returned > 0, everyone),
        "judged_coverage": (judged, returned),
    }
