"""CSV, TSV and their kin. The first rows settle the dialect, and DuckDB reads the file."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.logs.engine import Engine
from querykin.logs.header import HEAD_ROWS, find_header
from querykin.logs.sql import literal, path_literal
from querykin.logs.table import EmptyFileError, Table, Wanted
from querykin.logs.textfile import MAX_LINE_BYTES, TextFile, line_at

_SEPARATORS = ("\t", ",", ";", "|", "::")
_REJECTIONS = {
    "MISSING COLUMNS": "fewer fields than the header",
    "TOO MANY COLUMNS": "more fields than the header",
    "UNQUOTED VALUE": "a quote that does not close its field",
    "INVALID ENCODING": "bytes that are no character in its encoding",
    "LINE SIZE OVER MAXIMUM": "a quote that is never closed",
}
EXAMPLES = 3


def open_delimited(file: TextFile, wanted: Wanted) -> Table:
    if file.long_line_at is not None:
        raise QuerykinError(
            f"{file.name}, line {line_at(file.path, file.long_line_at)} is longer than the limit of "
            f"{MAX_LINE_BYTES // 2**20} MiB. Remove it, or check that the file has one row on each line."
        )
    head = file.head.decode(errors="replace")
    top = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    present = [separator for separator in _SEPARATORS if any(separator in line for line in top)] or [","]
    readings = {separator: _cells(top, separator) for separator in present}
    if not all(any("".join(row).strip() for row in rows) for rows in readings.values()):
        raise EmptyFileError(f"{file.name} is empty. Export it again.")
    headers = {separator: find_header(rows, wanted) for separator, rows in readings.items()}
    # Where two fit alike, a tab is the least likely to be part of the text.
    separator = max(headers, key=lambda mark: (*headers[mark].fit, mark == "\t", len(headers[mark].names)))
    header = headers[separator]
    quote, escape = _quoting(file.quoted.decode(errors="replace"), separator)
    if quote and file.open_quote_at is not None:
        raise QuerykinError(
            f"{file.name}, line {line_at(file.path, file.open_quote_at)} opens a quote that is not closed "
            f"within the limit of {MAX_LINE_BYTES // 2**20} MiB. Close or remove it."
        )
    ragged = wanted.ragged(header.names)
    options = (
        f"columns = {{{', '.join(literal(name) + ': VARCHAR' for name in header.names)}}}, "
        f"delim = {literal(separator)}, quote = '{quote}', escape = '{escape}', skip = {header.rows_above}, "
        f"null_padding = {ragged}, parallel = {not (ragged and quote)}, header = false, auto_detect = false, "
        "compression = 'none', hive_partitioning = false, store_rejects = true, "
        f"rejects_line_size_limit = {2 * MAX_LINE_BYTES}"
    )
    scan = f"read_csv({path_literal(file.path)}, {options})"
    types = dict.fromkeys(header.names, "VARCHAR")
    return Table(file.name, scan, types, file.path, header.rows_above, quoted_separator=quote and separator)


def holds_rows(table: Table, name: str, text: str) -> str:
    """SQL for whether the lines of a cell are whole rows, caught between a stray quote and an inch mark."""
    if not table.quoted_separator:
        return "false"
    before = table.names.index(name)
    field = f"[^{table.quoted_separator}\\n]*"
    more = f"([{table.quoted_separator}]{field})"
    rows = rf"{field}{more}{{{len(table.names) - 1 - before}}}\n(.*\n)*{field}{more}{{{before}}}"
    is_rows = f"regexp_full_match({text}, {literal(rows)})"
    return f"CASE WHEN contains({text}, chr(10)) THEN {is_rows} ELSE false END"


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    """Line by line, so that a stray quote spoils only its own row."""
    cut = (line[: csv.field_size_limit()].replace(separator, "\x1f") for line in lines)
    return [next(csv.reader([line], delimiter="\x1f", skipinitialspace=True)) for line in cut]


def _quoting(sample: str, separator: str) -> tuple[str, str]:
    """The quote and its escape. In a TSV quotes are text, unless a CSV writer plainly put them there."""
    if not sample or separator == "::":
        return "", ""
    if '\\"' in sample and not _parses(sample, separator, None) and _parses(sample, separator, "\\"):
        return '"', "\\"
    if separator == "\t":
        lines = sample.strip("\n").split("\n")
        needed = re.search(r'(?m)(^|\t)"[^"]*(""|[\t\n][^"]*"(\t|$))', sample)
        everywhere = all('"' in line for line in lines) and len(lines) > 1
        bare = re.search(r'(?m)(^|\t)[^"\t\n]+"[^\t\n]', sample)
        whole_rows = len({line.count("\t") for line in lines}) == 1 and '""' not in sample
        if bare or not (everywhere or (needed and not whole_rows)) or not _parses(sample, separator, None):
            return "", ""
    return '"', '"'


def _parses(sample: str, separator: str, escape: str | None) -> bool:
    rows = csv.reader(io.StringIO(sample), delimiter=separator, escapechar=escape, strict=True)
    try:
        list(islice(rows, HEAD_ROWS))
    except csv.Error:
        return False
    return True


def collect_rejects(engine: Engine, tables: list[Table]) -> None:
    """Book the lines that DuckDB has set aside since the last call. An open quote takes several along."""
    if not engine.row("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'reject_errors'")[0]:
        return
    by_path = {table.text_file.resolve(): table for table in tables if table.text_file}
    rejects = engine.rows(rf"""
        SELECT file_path, sum(lines), min((place, cause), {EXAMPLES}) FROM (
            SELECT file_path, min(error_type::VARCHAR) AS cause,
                max(line_byte_position + strlen(csv_line) - strlen(ltrim(csv_line, chr(10)))) AS place,
                max(len(split(trim(csv_line, chr(10)), chr(10)))) AS lines
            FROM reject_errors JOIN reject_scans USING (scan_id, file_id)
            WHERE regexp_matches(csv_line, '[^\s,;|"]') GROUP BY file_path, line
        ) GROUP BY file_path""")
    engine.run("DROP TABLE reject_errors; DROP TABLE reject_scans")
    for path, lines, examples in rejects:
        malformed = by_path[Path(path)].malformed
        malformed.count += lines
        malformed.examples += [
            f"line {line_at(Path(path), offset)}: {_REJECTIONS.get(cause, cause.lower())}"
            for offset, cause in examples
        ]
