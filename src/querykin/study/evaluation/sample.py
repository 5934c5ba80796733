"""Unjudged pairs for someone to label, stratified as Liu's test set is."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bools, Lists, Longs
from querykin.study.evaluation.judgments import UNJUDGED, Judgments
from querykin.study.evaluation.scoring import HEAD_SHARE
from querykin.study.evaluation.sheets import Numbering
from querykin.study.rankings import ABSENT, leading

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
