"""A method's lists as one table of pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bools, Lists, Texts
from querykin.core.results import RELATIONS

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


def pair_batches(lists: Lists, texts: Texts, sources: Bools, top: int | None, min_score: float | None) -> Any:
    """An Arrow stream of the lists of the chosen sources, in text order and then by rank."""
    strings, relations = texts.arrow(), pa.array([relation for relation, _ in RELATIONS])

    def batches() -> Iterator[Any]:
        for start in range(0, len(lists.targets), _PAIRS_PER_BATCH):
            places = np.arange(start, min(start + _PAIRS_PER_BATCH, len(lists.targets)))
            owners = np.searchsorted(lists.offsets, places, side="right") - 1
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
