"""Reads a web server's access log in the combined format of Apache and nginx as a table."""

import re

from querykin.logs.engine import path_literal
from querykin.logs.table import NoTableError, Table
from querykin.logs.textfile import MAX_LINE_BYTES, TextFile, refuse_long_line

BROKEN_LINE = "is_broken_line"
"""The column that is filled where a line is not in the format."""

MAY_MATTER = "may_matter"
"""The column that is empty where a line is plainly no search or click. Such lines need not even be split."""
ASSET_ENDINGS = "css|m?js|map|json|xml|txt|ico|png|jpe?g|gif|webp|avif|svg|woff2?|ttf|otf|eot|webmanifest"

_HEAD_LINES = 100
_REQUEST = rb'[^"\t,;]* \[[^]"]+\] "(?:[^"\\]|\\.)*" \d{3} '
_COMBINED = re.compile(_REQUEST + rb'\S+ "(?:[^"\\]|\\.)*" "')
_ANY_FORMAT = re.compile(_REQUEST + rb"|#Fields: .*cs-uri")
# Apache's vhost_combined has the site before the address.
_SITE = r"^[\w.-]+:\d+ "


def is_access_log(file: TextFile) -> bool:
    return any(map(_ANY_FORMAT.match, _first_lines(file)))


def _first_lines(file: TextFile) -> list[bytes]:
    return file.head.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]


def open_access_log(file: TextFile) -> Table:
    """Returns a row for each line, with the columns named as nginx names its variables.

    Further fields are ignored, apart from forwarded addresses right after the agent, where nginx puts them.
    """
    refuse_long_line(file)
    if not any(map(_COMBINED.match, _first_lines(file))):
        raise NoTableError(
            f"{file.name} is an access log, but not in the combined format, whose referrer tells which "
            "search led to a page. Log that format, or export a table with the columns url and referrer."
        )
    lines = f"""read_csv({path_literal(file.path)}, columns = {{line: VARCHAR}}, delim = '\x01', quote = '',
        escape = '', header = false, auto_detect = false, compression = 'none', hive_partitioning = false,
        store_rejects = true, rejects_line_size_limit = {2 * MAX_LINE_BYTES})"""
    # Splitting at the quotes is several times faster than a regular expression. Apache escapes inner ones.
    unescaped = r"""CASE WHEN contains(line, '\') THEN replace(replace(line, '\\', '%5C'), '\"', '%22')
        ELSE line END"""
    split = f"""SELECT string_split({unescaped}, '"') AS cells, line FROM {lines} WHERE line IS NOT NULL"""
    asset = rf'^[^"]*"[A-Z]+ [^ ?]*\.({ASSET_ENDINGS})[ ?]'
    sender = "cells[1]"
    if any(re.match(_SITE.encode() + rb"\S+ \S+ \S+ \[", line) for line in _first_lines(file)):
        sender = f"regexp_replace(cells[1], '{_SITE}', '')"
    columns = {
        "remote_addr": f"split_part({sender}, ' ', 1)",
        "time_local": "split_part(split_part(cells[1], '[', 2), ']', 1)",
        "request": "cells[2]",
        "status": "split_part(cells[3], ' ', 2)",
        "http_referer": "cells[4]",
        "http_user_agent": "cells[6]",
        "http_x_forwarded_for": "CASE WHEN cells[7] = ' ' THEN cells[8] END",
        BROKEN_LINE: "CASE WHEN len(cells) < 7 OR cells[5] <> ' ' THEN 'true' END",
        MAY_MATTER: f"""CASE WHEN NOT contains(line, '" "') THEN 'true'
            WHEN contains(line, '=') AND NOT regexp_matches(line, '{asset}') THEN 'true' END""",
    }
    selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    return Table(
        file.name, f"(SELECT {selected} FROM ({split}))", dict.fromkeys(columns, "VARCHAR"), file.path
    )
