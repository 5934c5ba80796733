"""Tables as files: CSV that is safe to open in a spreadsheet, or Parquet with the text untouched."""

from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from querykin.core.files import Destination, writing

# A text that already starts with apostrophes gets one more, so that reading back is unambiguous.
_FORMULA_START = "'*[=+\\-@＝＋－＠\t\r\n]"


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


def without_formula_guard(texts: Any) -> Any:
    """Take off the apostrophe that a CSV file from `write_table` has before a would-be formula."""
    return pc.replace_substring_regex(texts, f"^'({_FORMULA_START})", "\\1")


def _defused(column: Any) -> Any:
    if column.type not in (pa.string(), pa.large_string()):
        return column
    if not pc.any(pc.match_substring_regex(column, f"^{_FORMULA_START}")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^({_FORMULA_START})", "'\\1")


def _write_parquet(stream: Any, file: IO[bytes]) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(file, stream.schema) as writer:
        for batch in stream:
            writer.write_batch(batch)
