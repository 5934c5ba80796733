"""Precision, recall and coverage of lists by group of queries, and sampling the pairs to judge next."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from math import ceil

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bools, Lists, Longs
from querykin.study.evaluation.judgments import BAD, GOOD, UNJUDGED, Judgments
from querykin.study.evaluation.results import CUTS, FIGURES, Score
from querykin.study.evaluation.sheets import TextIds
from querykin.study.intervals import Counts, Ratio, clearly_behind, gaps_to_best
from querykin.study.rankings import ABSENT, leading

HEAD_SHARE = 0.1


def in_head(frequency: Longs) -> Bools:
    """Mark the most frequent tenth of the queries. Those that tie across its edge are all in the tail."""
    tail = len(frequency) - ceil(len(frequency) * HEAD_SHARE)
    threshold = np.partition(frequency, tail - 1)[tail - 1] if tail else 0
    return np.greater(frequency, threshold)


def scores(judgments: Judgments, rows: Mapping[str, Longs], groups: Mapping[str, Bools]) -> Iterator[Score]:
    """Yield each figure for each system, group and cut-off.

    `rows` holds each system's lists of the test queries, as from `leading`. `groups` are masks over them.
    """
    good_counts, clusters = judgments.good_counts(), judgments.clusters()
    verdicts = {system: judgments.verdicts(judgments.queries[:, None], row) for system, row in rows.items()}
    for k in CUTS:
        parts = {
            system: _fractions(rows[system][:, :k], verdicts[system][:, :k], good_counts) for system in rows
        }
        for (group, members), figure in product(groups.items(), FIGURES):
            ratios = {
                system: Ratio(part[figure][0][members], part[figure][1][members], clusters[members])
                for system, part in parts.items()
            }
            gaps = gaps_to_best(ratios)
            for system, ratio in ratios.items():
                share, gap = ratio.share(), gaps.get(system)
                near_best = gap is not None and not clearly_behind(gap)
                yield Score(
                    share.value, share.low, share.high, share.count, group, system, k, figure, gap, near_best
                )


def _fractions(rows: Longs, verdicts: Longs, good_counts: Longs) -> dict[str, tuple[Counts, Counts]]:
    """Return what each query adds to the numerator and the denominator of each figure."""
    good, bad, returned = (marks.sum(axis=1) for marks in (verdicts == GOOD, verdicts == BAD, rows != ABSENT))
    judged, everyone = good + bad, np.ones(len(rows))
    return {
        "judged_precision": (good / np.maximum(judged, 1), judged > 0),
        "strict_precision": (good / np.maximum(returned, 1), everyone),
        "recall": (good / np.maximum(good_counts, 1), good_counts > 0),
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
    text_ids: TextIds,
    head: Bools,
    offered: Bools,
    refuses: Callable[[str, str], bool],
) -> pa.Table:
    """Return a table of the unjudged pairs in the systems' top five, for up to `size` queries.

    It is stratified by frequency and difficulty as Liu's test set is. Test queries come first, because their
    unjudged pairs blur the figures. Other queries above the privacy floor fill the rest. A pair is left out
    if `refuses` says so of its two texts.
    """
    systems, random, tested = list(systems), np.random.default_rng(_SEED), judgments.queries
    listed = np.zeros(text_ids.size, np.bool_)
    for lists in systems:
        listed[: len(lists.offsets) - 1] |= np.diff(lists.offsets) > 0
    untested = np.setdiff1d(np.flatnonzero(offered & listed), tested, assume_unique=True)
    names = np.array([*judgments.difficulties, ""])  # ABSENT picks the last.
    difficulty = dict(zip(tested.tolist(), names[judgments.difficulty].tolist(), strict=True))

    def unjudged(queries: Longs) -> Longs:
        pooled = np.hstack([leading(lists, queries, _DEPTH) for lists in systems])
        pooled = np.where(judgments.verdicts(queries[:, None], pooled) == UNJUDGED, pooled, ABSENT)
        for row, column in np.argwhere(pooled != ABSENT).tolist():
            if refuses(text_ids.text(queries[row]), text_ids.text(pooled[row, column])):
                pooled[row, column] = ABSENT
        return pooled

    def with_unjudged(queries: Longs) -> list[int]:
        return list(queries[(unjudged(queries) != ABSENT).any(axis=1)].tolist())

    chosen: list[int] = []
    from_head = round(size * HEAD_SHARE)
    for band, quota in (head, from_head), (~head, size - from_head):
        known = with_unjudged(random.permutation(tested[band[tested]]))
        stratified = [
            query
            for name, share in _DIFFICULTY_SHARES.items()
            for query in [query for query in known if difficulty[query] == name][: round(quota * share)]
        ]
        others = with_unjudged(random.permutation(untested[band[untested]])[: 2 * quota])
        chosen += list(dict.fromkeys([*stratified, *known, *others]))[:quota]

    # Shuffled and without the systems' names, so that neither can sway the labels.
    queries = random.permutation(np.array(chosen, np.int64))
    rows = [
        (text_ids.text(query), text_ids.text(target), None, difficulty.get(query) or None)
        for query, pooled in zip(queries.tolist(), unjudged(queries), strict=True)
        for target in random.permutation(np.unique(pooled[pooled != ABSENT])).tolist()
    ]
    return pa.table(
        {name: pa.array([row[at] for row in rows], pa.string()) for at, name in enumerate(_COLUMNS)}
    )
