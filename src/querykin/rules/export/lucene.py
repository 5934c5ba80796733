"""Solr, Elasticsearch and OpenSearch, which share Lucene's rule syntax, and the stop list."""

import re
from typing import Any

from querykin.rules.export.layout import as_json, json_lines, lines
from querykin.rules.export.safety import Batch
from querykin.rules.rule import Link

_ELASTICSEARCH_RULES = 10_000
_LONGEST_FILLER_RUN = 8


def solr(batch: Batch) -> str:
    return lines(_rule(link) for _, link in batch.in_order())


def elasticsearch(batch: Batch) -> str:
    batch.limit(_ELASTICSEARCH_RULES, "an Elasticsearch synonyms set")
    rules = (as_json({"id": name, "synonyms": _rule(link)}) for name, link in batch.in_order())
    return json_lines('{"synonyms_set": [', rules, "]}")


def opensearch(batch: Batch) -> str:
    """Index settings with the search analyser `querykin`."""
    rules = [_rule(link) for _, link in batch.in_order() if link.target]
    # An update is merged into an index's settings, so even an empty list must be stated.
    analyser: dict[str, Any] = {"tokenizer": "standard", "char_filter": [], "filter": ["lowercase"]}
    analysis: dict[str, Any] = {"analyzer": {"querykin": analyser}}
    if words := batch.stop_words():
        analyser["char_filter"] = ["querykin_filler"]
        filler = {"type": "pattern_replace", "pattern": _filler_pattern(words), "replacement": "$1"}
        analysis["char_filter"] = {"querykin_filler": filler}
    if rules:  # an empty list is refused
        analyser["filter"].append("querykin_synonyms")
        analysis["filter"] = {"querykin_synonyms": {"type": "synonym_graph", "synonyms": rules}}
    return lines([as_json({"analysis": analysis}, indent=2)])


def stopwords(batch: Batch) -> str:
    batch.leave_out(lambda link: "a stop list takes single words" if " " in link.source else None)
    return lines(batch.stop_words())


def _filler_pattern(words: list[str]) -> str:
    """Unlike a stop filter, this takes phrases, and keeps the first word of a search that is all filler."""
    choices = (r"\W*?".join(map(re.escape, word.split())) for word in sorted(words, key=len, reverse=True))
    filler = rf"(?<!\w)(?<!\w[.'’])(?:{'|'.join(choices)})(?![.'’]?\w)"
    return rf"(?iU)^\W*({filler})(?:\W+{filler}){{0,{_LONGEST_FILLER_RUN}}}\W*$|{filler}"


def _rule(link: Link) -> str:
    source, target = (re.sub(r"[\\,]|(?<==)>|^#", r"\\\g<0>", term) for term in link.pair)
    if link.direction == "both":
        return f"{source}, {target}"
    return f"{source} => {target}" if link.direction == "replace" else f"{source} => {source}, {target}"
