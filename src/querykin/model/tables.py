"""A model's lists and completions as tables, and tables as CSV or Parquet files."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from querykin.core.arrays import Bools, Lists, Texts, offsets_of
from querykin.core.files import Destination, with_formula_guard, writing
from querykin.core.grouping import factorize
from querykin.core.results import RELATIONS
from querykin.core.settings import Level, require_count
from querykin.model.store import Store
from querykin.model.suggestions import completions_of, showable_lists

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
_CSV_OPTIONS = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)


def pair_stream(
    store: Store,
    method: str | None,
    level: Level | None,
    top: int | None,
    min_score: float | None,
    include_rare: bool,
    showable: bool,
) -> pa.RecordBatchReader:
    """Return a method's lists as rows of `SCHEMA`, in text order and then by rank. No decision applies."""
    level = store.choose_level(level, method)
    method = store.choose_method(level, method)
    if top is not None:
        require_count("top", top)
    lists, items = store.lists(method), store.vocabulary(level, method)
    store.verify()
    sources = ~items.personal if include_rare else items.offered
    if showable:
        chosen = showable_lists(store, method, np.flatnonzero(sources))
        lengths = np.zeros(len(sources), np.int64)
        lengths[sources] = np.diff(chosen.offsets)
        lists = chosen._replace(offsets=offsets_of(lengths))
    return _batches(lists, items.texts, sources, top, min_score)


def _batches(
    lists: Lists, texts: Texts, sources: Bools, top: int | None, min_score: float | None
) -> pa.RecordBatchReader:
    strings, relations = texts.arrow(), pa.array([relation for relation, _ in RELATIONS])

    def batches() -> Iterator[pa.RecordBatch]:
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


def completion_table(store: Store, blocked: Callable[[list[str]], list[bool]], top: int | None) -> pa.Table:
    """Return `text` and `weight`, the heaviest first, for a suggester that cannot tell what means the same.

    Of the queries of one intent that start with the same two letters, only the heaviest is there.
    """
    completions = completions_of(store)
    if top is not None:
        require_count("top", top)
    store.verify()
    table = pa.table({"text": completions.texts.arrow(), "weight": completions.weights})
    allowed = np.flatnonzero(~np.array(blocked(table["text"].to_pylist()), np.bool_))
    starts = np.array(pc.utf8_slice_codeunits(completions.texts.arrow(), 0, 2).dictionary_encode().indices)
    firsts = factorize((completions.intents.astype(np.int64) << 32 | starts)[allowed])[1]
    return table.take(allowed[firsts][:top])


def write_table(table: pa.Table | pa.RecordBatchReader, destination: Destination, bom: bool = False) -> None:
    """Write an Arrow table or stream. Excel needs `bom` to see that a CSV file is UTF-8."""
    stream = table.to_reader() if isinstance(table, pa.Table) else table
    with writing(destination) as file:
        if isinstance(destination, str | Path) and str(destination).lower().endswith(".parquet"):
            _write_parquet(stream, file)
        else:
            file.write((",".join(stream.schema.names) + "\n").encode("utf-8-sig" if bom else "utf-8"))
            for batch in _prefetched(map(_without_formulas, stream)):
                pyarrow.csv.write_csv(batch, file, _CSV_OPTIONS)


def _without_formulas(batch: pa.RecordBatch) -> pa.RecordBatch:
    texts = (pa.string(), pa.large_string())
    columns = [with_formula_guard(column) if column.type in texts else column for column in batch.columns]
    return pa.record_batch(columns, schema=batch.schema)


def _write_parquet(stream: pa.RecordBatchReader, file: IO[bytes]) -> None:
    import pyarrow.parquet

    # Scores and targets seldom repeat, so a dictionary of them costs time and saves no space.
    repeating = [name for name in stream.schema.names if name not in ("score", "target")]
    with pyarrow.parquet.ParquetWriter(file, stream.schema, use_dictionary=repeating) as writer:
        for batch in _prefetched(iter(stream)):
            writer.write_batch(batch)


def _prefetched(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Make the next batch on another core while this one is written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch
