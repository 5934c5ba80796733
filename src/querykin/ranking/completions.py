"""Building the index by which queries are completed from their beginnings."""

from collections import Counter

import numpy as np

from querykin.core.arrays import Ids, Longs, Texts
from querykin.core.grouping import (
    top_k_per_group,
)
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.structures import (
    KEY_BYTES,
    Completions,
    completion_key,
)
from querykin.ranking.fit_queries import (
    Queries,
)

_SPELLINGS_INDEXED = 5
_TEXTS_FOR_ALPHABET = 10_000
_ALPHABET = 64
"""The commonest letters, with which a typo is mended."""


def completions(
    graph: ClickGraph, queries: Queries, leader: Longs, row_of: Ids, offered: Longs
) -> Completions:
    """Return the index of completions.

    `row_of` has the fit query that each query of the graph counts towards, or -1.
    """
    clicks = graph.clicks
    recent = clicks if graph.recent_clicks is None else clicks._replace(values=graph.recent_clicks)
    counted = np.flatnonzero(row_of >= 0)
    weights = np.bincount(row_of[counted], recent.scipy()[counted].sum(axis=1), len(queries))
    order = np.lexsort((queries.shown, -weights))
    place = np.argsort(order)

    spellings = offered[row_of[offered] >= 0]
    spellings = spellings[
        top_k_per_group(row_of[spellings], graph.queries.users[spellings], _SPELLINGS_INDEXED)
    ]
    own, others = (
        list(map(completion_key, graph.queries.texts.arrow().take(chosen).to_pylist()))
        for chosen in (queries.shown[order], spellings)
    )
    entries = list(zip(own, range(len(own)), strict=True))
    entries += [
        (key, len(own) + n)
        for key, n in zip(others, place[row_of[spellings]].tolist(), strict=True)
        if key != own[n]
    ]
    entries += [(rest, 2 * len(own) + n) for n, key in enumerate(own) for rest in _later_words(key)]
    keys = np.array([key.encode() for key, _ in entries], f"S{KEY_BYTES}")
    by_key = np.argsort(keys, kind="stable")
    letters = Counter(filter(str.isalpha, "".join(own[:_TEXTS_FOR_ALPHABET])))
    return Completions(
        Texts.of(graph.queries.texts.arrow().take(queries.shown[order])),
        np.ceil(weights[order]).clip(1, 2**31 - 1).astype(np.int32),
        place[leader[order]].astype(np.int32),
        keys[by_key].view(np.uint8),
        np.array([rank for _, rank in entries], np.int32)[by_key],
        "".join(letter for letter, _ in letters.most_common(_ALPHABET)),
    )


def _later_words(key: str) -> list[str]:
    """Return a key from its second word on, from its third word on, and so forth."""
    words = key.split()
    return [" ".join(words[start:]) for start in range(1, len(words))]
