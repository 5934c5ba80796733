"""A method's lists as one table of pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bools, Lists, Texts
from querykin.core.results import RELATIONS
from querykin.core.settings import Level, require_count
from querykin.model.store import Store
from querykin.model.suggestions import showable_lists

SCHEMA = pa.schema(
    {
        "source": pa.large_string(),
        "target": pa.large_string(),
        "score": pa.float32(),
        "rank": pa.int32(),
        "relation": pa.string(),
    }
)
_PAIRS_PER_BATCH = 500_000


def pair_stream(
    store: Store,
    method: str | None,
    level: Level | None,
    top: int | None,
    min_score: float | None,
    include_rare: bool,
    showable: bool,
) -> Any:
    """An Arrow stream, in text order and then by rank."""
    level = store.choose_level(level, method)
    method = store.choose_method(level, method)
    if top is not None:
        require_count("top", top)
    lists, items = store.lists(method), store.vocabulary(level, method)
    store.verify()
    sources = ~items.personal if include_rare else items.offered
    if showable:
        lists = showable_lists(store, method, sources)
    return _batches(lists, items.texts, sources, top, min_score)


def _batches(lists: Lists, texts: Texts, sources: Bools, top: int | None, min_score: float | None) -> Any:
    strings, relations = texts.arrow(), pa.array([relation for relation, _ in RELATIONS])

    def batches() -> Iterator[Any]:
        for start in range(0, len(lists.targets), _PAIRS_PER_BATCH):
            stop = min(start + _PAIRS_PER_BATCH, len(lists.targets))
            first, last = np.searchsorted(lists.offsets, [start, stop - 1], side="right") - 1
            lengths = np.diff(lists.offsets[first : last + 2].clip(start, stop))
            places, owners = np.arange(start, stop), np.repeat(np.arange(first, last + 1), lengths)
            ranks = places - lists.offsets[owners] + 1
            kept = sources[owners]
            if top is not None:
                kept &= ranks <= top
            if min_score is not None:
                kept &= lists.scores[places] > np.float32(min_score)
            places = places[kept]
            yield pa.record_batch(
                [
                    strings.take(owners[kept]),
                    strings.take(lists.targets[places]),
                    lists.scores[places],
                    ranks[kept].astype(np.int32),
                    relations.take(lists.relations[places])
                    if len(lists.relations)
                    else pa.nulls(len(places)),
                ],
                schema=SCHEMA,
            )

    return pa.RecordBatchReader.from_batches(SCHEMA, batches())
