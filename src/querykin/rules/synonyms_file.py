"""Reading an existing `synonyms.txt`, as Lucene's parser does."""

import re
from itertools import combinations, product
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.rules.rule import Direction, Link
from querykin.text.normalize import fold

_MOST_TERMS = 200


def read_synonyms(path: Path, encoding: str | None = None) -> list[Link]:
    """Lines merge as in Lucene: a term is replaced only if no line keeps it, and nothing chains."""
    try:
        text = path.read_text(encoding or "utf-8-sig")
    except (UnicodeError, LookupError):
        raise QuerykinError(
            f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding."
        ) from None
    arrows: set[tuple[str, str]] = set()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            arrows.update(_arrows(line))
        except QuerykinError as error:
            raise QuerykinError(f"{path}, line {number}: {error} Nothing was changed.") from None
    links = set()
    for source, target in arrows:
        if source != target:
            direction: Direction = "one-way" if (source, source) in arrows else "replace"
            links.add(Link.of(source, target, "both" if (target, source) in arrows else direction))
    return sorted(links)


def _arrows(line: str) -> list[tuple[str, str]]:
    if not line.strip() or line.lstrip().startswith("#"):
        return []
    if "\0" in line:
        raise QuerykinError("this is not text, or it is UTF-16. Name its encoding with --encoding.")
    sides = [
        [term for piece in _split(side, ",") if (term := fold(re.sub(r"\\(.)", r"\1", piece)))]
        for side in _split(line, "=>")
    ]
    if len(sides) > 2 or not all(sides):
        raise QuerykinError("a rule has terms parted by commas, and at most one => with terms on both sides.")
    if sum(map(len, sides)) > _MOST_TERMS:
        raise QuerykinError(f"a rule can have at most {_MOST_TERMS} terms. Split it.")
    if len(sides) == 1 and len(sides[0]) == 1 and re.search(r"\t|;", line.strip()):
        raise QuerykinError("terms are parted by commas, not by tabs or semicolons.")
    for pair in combinations(dict.fromkeys(sides[0][:1] + sides[-1]), 2):
        Link.of(*pair)  # names the line of a term that no rule can have
    return list(product(sides[0], sides[-1]))


def _split(text: str, mark: str) -> list[str]:
    pieces = [""]
    for part in re.findall(rf"\\.|{mark}|.", text):
        if part == mark:
            pieces.append("")
        else:
            pieces[-1] += part
    return pieces
