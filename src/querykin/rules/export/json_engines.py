"""Algolia, Typesense and Meilisearch. In all three a search still finds the word that was typed."""

import re
from collections import defaultdict

from querykin.rules.export.layout import as_json, json_lines
from querykin.rules.export.safety import Batch
from querykin.rules.rule import Link

_ALGOLIA_RULES = 10_000
_MEILI_KEY_WORDS, _MEILI_SYNONYMS, _MEILI_WORDS = 3, 50, 100
_SENTENCE_BREAK = re.compile(r"\w.*?(?:[.,] |[;!?()\[\]{}]).*\w")


def algolia(batch: Batch) -> str:
    batch.limit(_ALGOLIA_RULES, "an Algolia index")
    rules = (
        {"objectID": name, "type": "synonym", "synonyms": list(link.pair)}
        if link.direction == "both"
        else {"objectID": name, "type": "onewaysynonym", "input": link.source, "synonyms": [link.target]}
        for name, link in batch.in_order()
    )
    return json_lines("[", map(as_json, rules), "]")


def typesense(batch: Batch) -> str:
    rules = (
        {"id": name, "synonyms": list(link.pair)}
        if link.direction == "both"
        else {"id": name, "root": link.source, "synonyms": [link.target]}
        for name, link in batch.in_order()
    )
    return json_lines('{"items": [', map(as_json, rules), "]}")


def meilisearch(batch: Batch) -> str:
    """Every rule is one-way here, so a mutual rule may be left out in one direction alone."""
    synonyms: dict[str, list[str]] = defaultdict(list)
    for link, written in list(batch.entries.items()):
        faults = {}
        for source, target in written.arrows:
            if fault := _meilisearch_fault(link, source, [*synonyms[source], target]):
                faults[Link(source, target, "one-way")] = fault
            else:
                synonyms[source].append(target)
        if len(faults) == len(written.arrows):
            del batch.entries[link]
            batch.left_out.append((link, fault))
        else:
            batch.left_out += faults.items()
    entries = (
        f"{as_json(key)}: {as_json(sorted(found))}" for key, found in sorted(synonyms.items()) if found
    )
    return json_lines("{", entries, "}")


def _meilisearch_fault(link: Link, key: str, targets: list[str]) -> str:
    if any(map(_SENTENCE_BREAK.search, link.pair)):
        return "Meilisearch matches no synonym across a comma, full stop or bracket"
    if _words(key) > _MEILI_KEY_WORDS:
        return f"Meilisearch ignores a term of over {_MEILI_KEY_WORDS} words"
    if len(targets) > _MEILI_SYNONYMS or _words(" ".join(targets)) > _MEILI_WORDS:
        return f"Meilisearch takes {_MEILI_SYNONYMS} synonyms and {_MEILI_WORDS} words for a term"
    return ""


def _words(text: str) -> int:
    """Meilisearch also parts words at these marks."""
    return 1 + sum(map(text.count, " .,;:'_"))
