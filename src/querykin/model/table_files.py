"""Tables as files: CSV that is safe to open in a spreadsheet, or Parquet with the text untouched."""

from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from querykin.core.files import Destination, writing
from querykin.core.spreadsheets import with_formula_guard


def write_table(table: Any, destination: Destination, bom: bool = False) -> None:
    """Write an Arrow table or stream. Excel needs `bom` to see that a CSV file is UTF-8."""
    stream = table.to_reader() if isinstance(table, pa.Table) else table
    with writing(destination) as file:
        if isinstance(destination, str | Path) and str(destination).lower().endswith(".parquet"):
            _write_parquet(stream, file)
        else:
            file.write((",".join(stream.schema.names) + "\n").encode("utf-8-sig" if bom else "utf-8"))
            for batch in stream:
                safe = pa.record_batch([_defused(column) for column in batch.columns], schema=stream.schema)
                pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=False))


def _defused(column: Any) -> Any:
    return with_formula_guard(column) if column.type in (pa.string(), pa.large_string()) else column


def _write_parquet(stream: Any, file: IO[bytes]) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(file, stream.schema) as writer:
        for batch in stream:
            writer.write_batch(batch)
