"""Users' text in SQL, where it must stay text."""

import glob
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(literal, texts))


def path_literal(path: Path) -> str:
    """One local file, which DuckDB can take for neither a pattern nor a URL."""
    return literal(glob.escape(str(path.resolve())))


def first_line(error: Exception) -> str:
    """DuckDB's and Arrow's messages go on to advise options that users of querykin do not have."""
    return str(error).strip().split("\n")[0].rstrip(".")
