"""Precision, recall and coverage of lists, by group of queries."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bools, Lists, Longs
from querykin.study.evaluation.judgments import BAD, GOOD, UNJUDGED, Judgments
from querykin.study.evaluation.results import CUTS, FIGURES, Score
from querykin.study.evaluation.sheets import Numbering
from querykin.study.intervals import Ratio, clearly_behind, gaps_to_best
from querykin.study.rankings import ABSENT, leading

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


_DEPTH = 5
_DIFFICULTY_SHARES = {"easy": 0.2, "hard": 0.8}
_SEED = 0
_COLUMNS = ("query", "similar_query", "label", "difficulty")


def draw_sample(
    size: int,
    systems: Iterable[Lists],
    judgments: Judgments,
    numbering: Numbering,
    head: Bools,
    offered: Bools,
) -> Any:
    """Test queries come first, as their gaps blur the figures; then other queries above the privacy floor."""
    systems, random, tested = list(systems), np.random.default_rng(_SEED), judgments.queries
    listed = np.zeros(numbering.size, np.bool_)
    for lists in systems:
        listed[: len(lists.offsets) - 1] |= np.diff(lists.offsets) > 0
    fresh = np.setdiff1d(np.flatnonzero(offered & listed), tested, assume_unique=True)
    difficulty = dict(
        zip(
            tested.tolist(),
            np.array([*judgments.difficulties, ""])[judgments.difficulty].tolist(),
            strict=True,
        )
    )

    def unjudged(queries: Longs) -> Longs:
        pooled = np.hstack([leading(lists, queries, _DEPTH) for lists in systems])
        return np.where(judgments.verdicts(queries[:, None], pooled) == UNJUDGED, pooled, ABSENT)

    def open_ones(queries: Longs) -> list[int]:
        return list(queries[(unjudged(queries) != ABSENT).any(axis=1)].tolist())

    chosen: list[int] = []
    from_head = round(size * HEAD_SHARE)
    for band, quota in (head, from_head), (~head, size - from_head):
        known = open_ones(random.permutation(tested[band[tested]]))
        stratified = [
            query
            for name, share in _DIFFICULTY_SHARES.items()
            for query in [query for query in known if difficulty[query] == name][: round(quota * share)]
        ]
        others = open_ones(random.permutation(fresh[band[fresh]])[: 2 * quota])
        chosen += list(dict.fromkeys([*stratified, *known, *others]))[:quota]

    # Shuffled and without the systems' names, so that neither can sway the labels.
    queries = random.permutation(np.array(chosen, np.int64))
    rows = [
        (numbering.text(query), numbering.text(target), None, difficulty.get(query) or None)
        for query, pooled in zip(queries.tolist(), unjudged(queries), strict=True)
        for target in random.permutation(np.unique(pooled[pooled != ABSENT])).tolist()
    ]
    return pa.table(
        {name: pa.array([row[at] for row in rows], pa.string()) for at, name in enumerate(_COLUMNS)}
    )
