"""Printing. Queries are strangers' text, so nothing in them may steer the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from querykin import Rule
    from querykin.api.review import DecisionsFile

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str = "") -> None:
    print(_inert(text, sys.stdout.encoding))


def warn(text: str) -> None:
    print(_inert(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=asdict))


def table(rows: Iterable[Sequence[object]], align: str, indent: int = 2) -> str:
    """Lay rows out as columns of text. `align` has a `<` or `>` for each column."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map("{:{}{}}".format, row, align, widths)) for row in cells)
    return "\n".join(" " * indent + line.rstrip() for line in lines)


def score_text(score: float) -> str:
    if score >= 2 and score.is_integer():
        return f"{score:,.0f}"
    return f"{score:.3f}" if abs(score) >= 0.01 else f"{score:.2e}"


def name_decisions(file: "DecisionsFile") -> None:
    """Say which decisions file is used, so that nobody overlooks that it is the wrong one or missing."""
    warn(f"Decisions: {file.path}" if file.path.exists() else f"Decisions: none, as there is no {file.path}")


def rule_table(rules: "list[Rule]", remarks: list[str] | None = None) -> str:
    rows = [
        (rule.searches, f"{rule.confidence:.2f}", rule.id, rule.link, remark)
        for rule, remark in zip(rules, remarks or [rule.kind for rule in rules], strict=True)
    ]
    return table([("searches", "confidence", "id", "rule", ""), *rows], ">><<<")


def _inert(text: str, encoding: str) -> str:
    visible = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return visible.encode(encoding, "backslashreplace").decode(encoding)
