"""The export formats, and the way from rules to an engine's file."""

from collections.abc import Callable
from dataclasses import dataclass, field

from querykin.rules.export import json_engines, lucene, querqy
from querykin.rules.export.safety import Analyser, Batch, leave_out_stopped, screen, usual_analyser
from querykin.rules.rule import Link
from querykin.text.standard_analyzer import analysed

_TEXT, _JSON = "text/plain; charset=utf-8", "application/json"


@dataclass(frozen=True)
class Format:
    description: str
    file_name: str
    media_type: str
    write: Callable[[Batch], str] | None = None
    """None for the two formats that are for people rather than for an engine."""
    lucene: bool = False
    """Whether rules pass through an analyser as they load."""
    synonyms: bool = True
    stop_words: bool = False


FORMATS = {
    "solr": Format("Solr's and Lucene's synonyms.txt", "synonyms.txt", _TEXT, lucene.solr, lucene=True),
    "elasticsearch": Format(
        "An Elasticsearch synonyms set", "elasticsearch.json", _JSON, lucene.elasticsearch, lucene=True
    ),
    "opensearch": Format(
        "OpenSearch index settings", "opensearch.json", _JSON, lucene.opensearch, lucene=True, stop_words=True
    ),
    "querqy": Format("Querqy common rules", "rules.txt", _TEXT, querqy.querqy, stop_words=True),
    "algolia": Format("Algolia synonyms", "algolia.json", _JSON, json_engines.algolia),
    "typesense": Format("A Typesense synonym set", "typesense.json", _JSON, json_engines.typesense),
    "meilisearch": Format("Meilisearch synonyms", "meilisearch.json", _JSON, json_engines.meilisearch),
    "stopwords": Format(
        "Filler words, one a line", "stopwords.txt", _TEXT, lucene.stopwords, synonyms=False, stop_words=True
    ),
    "skos": Format("A SKOS vocabulary", "vocabulary.ttl", "text/turtle; charset=utf-8"),
    "csv": Format("Every rule, to review in a spreadsheet", "rules.csv", "text/csv; charset=utf-8"),
}


@dataclass(frozen=True)
class Export:
    content: bytes
    file_name: str
    media_type: str
    written: int
    left_out: list[tuple[Link, str]] = field(default_factory=list)
    """Each rule with the reason."""
    flagged: list[tuple[Link, str]] = field(default_factory=list)
    """Accepted rules that were written although they have faded, are contradicted or find nothing."""
    stop_words_apart: int = 0
    """How many stop words this format cannot hold."""


def prepare(to: str, links: list[Link], stop_filter: bool = True, analyser: Analyser | None = None) -> Batch:
    """The rules that the format takes and its engine's analyser leaves whole."""
    chosen = FORMATS[to]
    taken = [link for link in links if (chosen.synonyms if link.target else chosen.stop_words)]
    batch = screen(taken, analyser or usual_analyser(stop_filter and chosen.lucene, split=to == "solr"))
    if chosen.lucene:
        stop_words = set(analysed([link.source for link in links if not link.target]))
        leave_out_stopped(batch, stop_words, unless_alone=chosen.stop_words)
    return batch
