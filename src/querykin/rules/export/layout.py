"""Files with one rule a line, so that they diff well."""

import json
from collections.abc import Iterable


def lines(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


def as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def json_lines(opening: str, items: Iterable[str], closing: str) -> str:
    return lines([opening, *filter(None, [",\n".join(f"  {item}" for item in items)]), closing])
