"""Tables as files: CSV that is safe to open in a spreadsheet, or Parquet with the text untouched."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from querykin.core.files import Destination, writing
from querykin.core.spreadsheets import with_formula_guard

_CSV_OPTIONS = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)


def write_table(table: Any, destination: Destination, bom: bool = False) -> None:
    """Write an Arrow table or stream. Excel needs `bom` to see that a CSV file is UTF-8."""
    stream = table.to_reader() if isinstance(table, pa.Table) else table
    with writing(destination) as file:
        if isinstance(destination, str | Path) and str(destination).lower().endswith(".parquet"):
            _write_parquet(stream, file)
        else:
            file.write((",".join(stream.schema.names) + "\n").encode("utf-8-sig" if bom else "utf-8"))
            for batch in _one_ahead(map(_defused, stream)):
                pyarrow.csv.write_csv(batch, file, _CSV_OPTIONS)


def _defused(batch: Any) -> Any:
    texts = (pa.string(), pa.large_string())
    columns = [with_formula_guard(column) if column.type in texts else column for column in batch.columns]
    return pa.record_batch(columns, schema=batch.schema)


def _write_parquet(stream: Any, file: IO[bytes]) -> None:
    import pyarrow.parquet

    # Scores and targets seldom repeat, so a dictionary of them costs time and saves no space.
    repeating = [name for name in stream.schema.names if name not in ("score", "target")]
    with pyarrow.parquet.ParquetWriter(file, stream.schema, use_dictionary=repeating) as writer:
        for batch in _one_ahead(iter(stream)):
            writer.write_batch(batch)


def _one_ahead(batches: Iterator[Any]) -> Iterator[Any]:
    """Makes the next batch on another core while this one is written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch
