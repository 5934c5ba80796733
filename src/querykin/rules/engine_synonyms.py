"""The synonyms that Meilisearch, Algolia, Typesense and Elasticsearch give out as JSON, in Solr's format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.rules.rule import RULE_ID

_LISTS = ("synonyms_set", "items", "hits", "synonyms")
"""The keys under which Elasticsearch, Typesense 30, Algolia and earlier Typesense list their records."""
_TOTALS = ("count", "nbHits")
_EXPORTED_ID = re.compile(rf"{RULE_ID.pattern}(-\d+)?")


def as_solr_lines(path: Path, lines: list[str]) -> list[str] | None:
    """Return the rules of a file, given as its lines, or None if it is no such JSON.

    Records that querykin exported are passed over, since importing would make mined rules the team's own.
    """
    try:
        content = json.loads(" ".join(lines))
    except (ValueError, RecursionError):
        try:
            content = [json.loads(line) for line in lines]  # Algolia's command line writes a record a line
        except (ValueError, RecursionError):
            return None
    try:
        return list(_rules_in(path, content)) if lines else None
    except (LookupError, TypeError):
        return None


def _rules_in(path: Path, content: object) -> Iterator[str]:
    if isinstance(content, list):
        for record in content:
            yield from _rules_in(path, record)
    elif not isinstance(content, dict):
        raise TypeError
    elif all(map(_is_terms, content.values())) and not any(content.get(key) == [] for key in _LISTS):
        yield from (_one_way(term, found) for term, found in content.items() if found)  # Meilisearch
    elif key := next((key for key in _LISTS if key in content and _is_records(content[key])), None):
        if any(content.get(total, 0) > len(content[key]) for total in _TOTALS):
            raise QuerykinError(
                f"{path} is one page of a longer list. Ask the engine for all rules. Nothing was changed."
            )
        yield from _rules_in(path, content[key])
    elif not _EXPORTED_ID.fullmatch(str(content.get("id") or content.get("objectID"))):
        yield _rule_of(path, content)


def _rule_of(path: Path, record: dict[str, object]) -> str:
    if record.get("type") == "placeholder":
        raise QuerykinError(
            f"{path}: no rule can stand for the placeholder {record.get('objectID')}. "
            "Take it out of the file. Nothing was changed."
        )
    found = record.get("corrections") or record["synonyms"]
    if isinstance(found, str):
        return found
    source = record.get("input") or record.get("root") or record.get("word")
    return _one_way(source, found) if source else _listed(found)


def _one_way(term: object, found: object) -> str:
    return f"{_listed([term])} => {_listed([term])}, {_listed(found)}"


def _listed(terms: object) -> str:
    if not (isinstance(terms, list) and _is_terms(terms)):
        raise TypeError
    return ", ".join(re.sub(r"[\\,#>;]", r"\\\g<0>", " ".join(term.split())) for term in terms)


def _is_terms(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(term, str) for term in value)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(record, dict) for record in value)
