"""Reads CSV, TSV and their kin. The first rows settle the dialect and the header; DuckDB reads the rest."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.logs.column_names import distinct_names, name_key, numbered_names
from querykin.logs.engine import Engine, literal, path_literal
from querykin.logs.table import EXAMPLES, EmptyFileError, Table, Wanted
from querykin.logs.textfile import MAX_LINE_BYTES, TextFile, line_at, refuse_long_line

HEAD_ROWS = 100


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_above: int
    """The rows above the first record, the header included."""
    fit: tuple[bool, int]
    """Larger for a better reading of a text: whether it is accepted, and its rows of the usual width."""


def find_header(rows: list[list[str]], wanted: Wanted) -> Header:
    """Returns the header among the first rows of a file or sheet, which must hold some text."""
    filled = [(index, row) for index, row in enumerate(rows) if _cells_in_use(row)]
    widths = Counter(len(row) for _, row in filled)
    width = max(widths, key=lambda size: (size > 1, widths[size], size))
    agreement = widths[width] if width > 1 else 0
    first = next(index for index, row in filled if len(row) == width)
    if wanted.accepts:
        for index, row in (pair for pair in filled if len(pair[1]) > 1):
            if wanted.accepts(names := _names(row, width)) and _heads(names, rows[index + 1 :], wanted):
                return Header(names, index + 1, (True, agreement))
        for names in (list(wanted.names), numbered_names(width)):
            if len(names) == width and wanted.accepts(names):
                return Header(names, filled[0][0], (True, agreement))
    if not wanted.header:
        return Header(numbered_names(max(widths)), filled[0][0], (False, agreement))
    # A title fills few of the cells in its row, even where a spreadsheet has padded it with separators.
    most = max(_cells_in_use(row) for _, row in filled if len(row) == width)
    index = next((index for index, row in filled if _cells_in_use(row) > most / 2), first)
    return Header(_names(rows[index], width), index + 1, (False, agreement))


def _heads(names: list[str], below: list[list[str]], wanted: Wanted) -> bool:
    """Whether the rows below fit these names, as they do not below a title that merely lists them."""
    fits = [len(row) - len(names) in (0, 1) for row in below if _cells_in_use(row)]
    return wanted.ragged(names) or 2 * sum(fits) >= len(fits)


def _cells_in_use(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _names(row: list[str], width: int) -> list[str]:
    """A header may end in separators that the records do not have."""
    return distinct_names(row if _cells_in_use(row[width:]) else row[:width])


_SEPARATORS = ("\t", ",", ";", "|", "::")
_REJECTIONS = {
    "MISSING COLUMNS": "fewer fields than the header",
    "TOO MANY COLUMNS": "more fields than the header",
    "UNQUOTED VALUE": "a quote that does not close its field",
    "INVALID ENCODING": "bytes that are no character in its encoding",
    "LINE SIZE OVER MAXIMUM": "a quote that is never closed",
}


def open_delimited(file: TextFile, wanted: Wanted) -> Table:
    """Returns the file as a table of text columns, with the separator that gives the best header."""
    refuse_long_line(file)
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


def other_header(name: str) -> QuerykinError:
    return QuerykinError(
        f"{name} has a second header with the columns in another order, as if files had been joined. "
        "Name those files one by one."
    )


def _refuse_joined_header(engine: Engine, table: Table, path: str) -> None:
    """After a file with no last line end, `cat` leaves the next header at the end of a rejected row."""
    names = [name_key(name) for name in table.names]
    if len(names) > 1 and engine.rows(
        r"""SELECT 1 FROM (
            SELECT regexp_replace(lower(csv_line), '[^\pL\pN]', '', 'g') AS letters
            FROM reject_errors JOIN reject_scans USING (scan_id, file_id) WHERE file_path = $1)
        WHERE NOT contains(letters, $2)
            AND list_bool_and([contains(right(letters, length($2)), name) FOR name IN $3])""",
        path,
        "".join(names),
        names,
    ):
        raise other_header(table.name)


def collect_rejects(engine: Engine, tables: list[Table]) -> None:
    """Adds the lines that DuckDB rejected since the last call to each table's count of malformed rows."""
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
    for path, *_ in rejects:
        _refuse_joined_header(engine, by_path[Path(path)], path)
    engine.run("DROP TABLE reject_errors; DROP TABLE reject_scans")
    for path, lines, examples in rejects:
        malformed = by_path[Path(path)].malformed
        malformed.count += lines
        malformed.examples += [
            f"line {line_at(Path(path), offset)}: {_REJECTIONS.get(cause, cause.lower())}"
            for offset, cause in examples
        ]
