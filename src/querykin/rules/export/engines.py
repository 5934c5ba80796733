"""One writer for each search engine. Each takes a screened batch and returns the text of a file.

Files have one rule a line, so that they diff well. Only the Lucene engines can replace a term; in the others
a search still finds the word that was typed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from querykin.core.remote import Json
from querykin.rules.export.screening import Batch
from querykin.rules.rule import Link
from querykin.text.normalize import fold
from querykin.text.standard_analyzer import analysed, loses_meaning

SYNONYM_FILTER, FILLER_FILTER = "querykin_synonyms", "querykin_filler"
"""The names of the two filters in an `opensearch` export."""

_ELASTICSEARCH_RULES = _ALGOLIA_RULES = 10_000
_MEILI_KEY_WORDS, _MEILI_SYNONYMS, _MEILI_WORDS = 3, 50, 100
_SENTENCE_BREAK = re.compile(r"\w.*?(?:[.,] |[;!?()\[\]{}]).*\w")
_LONGEST_FILLER_RUN = 8
_FILLER_BOOST = 0.1
"""Small, so that it orders only the results that nothing else tells apart."""


def solr(batch: Batch) -> str:
    """Return a `synonyms.txt`."""
    return _lines(rule for _, link in batch.in_order() for rule in _lucene_rules(link))


def stopwords(batch: Batch) -> str:
    """Return a `stopwords.txt`."""
    batch.leave_out_terms(lambda term: "a stop list takes single words" if " " in term else "")
    batch.leave_out_terms(lambda term: "a stop list would take it for a comment" if term[0] == "#" else "")
    return _lines(batch.stop_words())


def elasticsearch(batch: Batch) -> str:
    """Return the body of a request that sets a synonyms set."""
    batch.limit(_ELASTICSEARCH_RULES, "an Elasticsearch synonyms set", lambda link: len(_lucene_rules(link)))
    records = (
        _json({"id": _numbered(name, n), "synonyms": rule})
        for name, link in batch.in_order()
        for n, rule in enumerate(_lucene_rules(link))
    )
    return _json_lines('{"synonyms_set": [', records, "]}")


def opensearch(batch: Batch) -> str:
    """Return index settings with the search analyser `querykin`."""
    synonyms, filler = opensearch_filters(batch)
    # Searches must be stemmed as the index is, and rules load only before a stop filter.
    filters = ({SYNONYM_FILTER: synonyms} if synonyms else {}) | batch.analysis.lucene_filters()
    # An update is merged into an index's settings, so even an empty list must be stated.
    analyser = {
        "tokenizer": "standard",
        "char_filter": [FILLER_FILTER] if filler else [],
        "filter": ["lowercase", *filters],
    }
    analysis: Json = {"analyzer": {"querykin": analyser}}
    if filler:
        analysis["char_filter"] = {FILLER_FILTER: filler}
    if filters:
        analysis["filter"] = filters
    return _lines([_json({"analysis": analysis}, indent=2)])


def opensearch_filters(batch: Batch) -> tuple[Json, Json]:
    """Return the synonym filter and the character filter for filler. One with nothing to do is empty."""
    synonyms: Json = {}
    filler: Json = {}
    if links := [link for _, link in batch.in_order() if link.target]:
        synonyms = {"type": "synonym_graph", "synonyms": [r for link in links for r in _lucene_rules(link)]}
        if "" in analysed([fold(term) for link in links for term in link.terms]):
            synonyms["lenient"] = True  # an own term such as `&` would keep the index from opening
    if words := batch.stop_words():
        filler = {"type": "pattern_replace", "pattern": _filler_pattern(words), "replacement": "$1"}
    return synonyms, filler


def _filler_pattern(words: list[str]) -> str:
    """Return a Java pattern that deletes filler.

    Unlike a stop filter, it takes phrases, and keeps the first word of a search that is all filler.
    """
    choices = (r"\W*?".join(map(re.escape, word.split())) for word in sorted(words, key=len, reverse=True))
    filler = rf"(?<!\w)(?<!\w[.'’])(?:{'|'.join(choices)})(?![.'’]?\w)"
    return rf"(?iU)^\W*({filler})(?:\W+{filler}){{0,{_LONGEST_FILLER_RUN}}}\W*$|{filler}"


def _lucene_rules(link: Link) -> list[str]:
    def listed(terms: Iterable[str]) -> str:
        return ", ".join(re.sub(r"[\\,]|(?<==)>", r"\\\g<0>", term) for term in terms)

    if link.direction == "both":
        rules = [listed(link.terms)]
    elif link.direction == "replace":
        rules = [" => ".join(map(listed, link.sides))]
    else:
        rules = [
            f"{listed([one])} => {listed([one, *found])}" for one, found in link.targets_by_source.items()
        ]
    return [f"\\{rule}" if rule.startswith("#") else rule for rule in rules]


def querqy(batch: Batch) -> str:
    """Return Querqy's common rules."""
    batch.leave_out_terms(_querqy_fault)
    instructions: dict[str, dict[str, None]] = defaultdict(dict)
    for _, link in batch.in_order():
        for source, targets in link.targets_by_source.items():
            steps = [f"  SYNONYM: {_querqy_escaped(target)}" for target in targets]
            if not link.target:
                # A search that deletions have emptied finds nothing, unless it has a boost. Then it finds
                # everything, with the documents that hold the deleted words first.
                steps = ["  DELETE", f"  UP({_FILLER_BOOST}): {_querqy_escaped(source)}"]
            instructions[source] |= dict.fromkeys(steps)
    blocks = (
        _lines([f"{_querqy_escaped(source)} =>", *steps])
        for source, steps in sorted(instructions.items())
        if steps
    )
    return "\n".join(blocks)


def _querqy_fault(term: str) -> str:
    if ":" in term:
        return "Querqy would read the text before a colon as a field"
    return r"Querqy has no escape for $1, => or a leading @" if re.search(r"\$\d|=>|^@", term) else ""


def _querqy_escaped(term: str) -> str:
    return re.sub(r'[\\*#"]', r"\\\g<0>", term)


def algolia(batch: Batch) -> str:
    """Return Algolia's synonym records."""
    batch.limit(_ALGOLIA_RULES, "an Algolia index", lambda link: len(_records(link)))
    records = (
        {"objectID": _numbered(name, n)}
        | ({"type": "onewaysynonym", "input": root} if root else {"type": "synonym"})
        | {"synonyms": terms}
        for name, link in batch.in_order()
        for n, (root, terms) in enumerate(_records(link))
    )
    return _json_lines("[", map(_json, records), "]")


def typesense(batch: Batch) -> str:
    """Return a Typesense synonym set."""
    terms = sorted({term for link in batch.entries.values() for term in link.terms})
    lossy = {term for term, loses in zip(terms, loses_meaning(terms), strict=True) if loses}
    items = []
    for name, link in batch.in_order():
        # Typesense drops symbols from a rule unless it lists them, and `c++` would then act on `c`.
        symbols = sorted(set(re.findall(r"[!-/:-@\[-`{-~]", " ".join(lossy.intersection(link.terms)))))
        for n, (root, found) in enumerate(_records(link)):
            item = {"id": _numbered(name, n), "root": root, "synonyms": found, "symbols_to_index": symbols}
            items.append(_json({key: value for key, value in item.items() if value}))
    return _json_lines('{"items": [', items, "]}")


def _records(link: Link) -> list[tuple[str, tuple[str, ...]]]:
    """Return a rule as records of an input and its synonyms. A mutual rule is one record with no input."""
    if link.direction == "both":
        return [("", link.terms)]
    return [(source, targets) for source, targets in link.targets_by_source.items() if targets]


def meilisearch(batch: Batch) -> str:
    """Return the synonyms setting."""
    entries = (  # Meilisearch ignores what is past its limit, so there a team's own order counts
        f"{_json(key)}: {_json(found if len(found) > _MEILI_SYNONYMS else sorted(found))}"
        for key, found in sorted(meilisearch_synonyms(batch, {}).items())
    )
    return _json_lines("{", entries, "}")


def meilisearch_synonyms(batch: Batch, existing: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Return each term's synonyms, after the `existing` ones. A mutual rule may lose just one direction."""
    synonyms = defaultdict(dict, {term: dict.fromkeys(found) for term, found in existing.items()})
    for link, written in list(batch.entries.items()):
        faults, arrows = {}, written.targets_by_source
        for source, targets in arrows.items():
            found = synonyms[source] | dict.fromkeys(targets)
            fault = _meilisearch_fault(link, source, list(found))
            if fault and link not in batch.own:
                faults[Link(source, targets[0], "one-way")] = fault
                continue
            synonyms[source] = found
            if fault:
                batch.warnings.setdefault(link, fault)
        if len(faults) == len(arrows):
            batch.leave_out(link, fault)
        else:
            batch.left_out += faults.items()
    return {term: list(found) for term, found in synonyms.items() if found}


def _meilisearch_fault(link: Link, key: str, targets: list[str]) -> str:
    if _meilisearch_words(key) > _MEILI_KEY_WORDS:
        return f"Meilisearch ignores a term of over {_MEILI_KEY_WORDS} words"
    if len(targets) > _MEILI_SYNONYMS or _meilisearch_words(" ".join(targets)) > _MEILI_WORDS:
        return f"Meilisearch takes {_MEILI_SYNONYMS} synonyms and {_MEILI_WORDS} words for a term"
    if any(map(_SENTENCE_BREAK.search, link.terms)):  # as people type them, since respelling drops the comma
        return "Meilisearch matches no synonym across a comma, full stop or bracket"
    return ""


def _meilisearch_words(text: str) -> int:
    return 1 + sum(map(text.count, " .,;:'_"))


def _numbered(name: str, n: int) -> str:
    return f"{name}-{n + 1}" if n else name


def _lines(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _json_lines(opening: str, items: Iterable[str], closing: str) -> str:
    return _lines([opening, *filter(None, [",\n".join(f"  {item}" for item in items)]), closing])
