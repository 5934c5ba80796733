"""The export formats, and the way from rules to an engine's file."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from querykin.core.arrays import Texts
from querykin.rules.export import engines
from querykin.rules.export.screening import (
    Analyser,
    Batch,
    add_punctuated_forms,
    doubt_stopped,
    leave_out_filler_of_own_rules,
    screen,
    standard_analyser,
)
from querykin.rules.rule import Link

_TEXT, _JSON = "text/plain; charset=utf-8", "application/json"


@dataclass(frozen=True)
class Format:
    """An export format. A new one needs a writer in `engines` and an entry in `FORMATS`."""

    description: str
    file_name: str
    media_type: str
    write: Callable[[Batch], str] | None = None
    """None for the two formats that are for people rather than for an engine."""
    lucene: bool = False
    """Whether rules pass through an analyser as they load."""
    synonyms: bool = True
    stop_words: bool = False
    whole_words: bool = False
    """Whether the engine splits a search at spaces alone, so that `t shirt` does not match `t-shirt`."""


FORMATS = {
    "solr": Format("Solr's and Lucene's synonyms.txt", "synonyms.txt", _TEXT, engines.solr, lucene=True),
    "elasticsearch": Format(
        "An Elasticsearch synonyms set", "elasticsearch.json", _JSON, engines.elasticsearch, lucene=True
    ),
    "opensearch": Format(
        "OpenSearch index settings",
        "opensearch.json",
        _JSON,
        engines.opensearch,
        lucene=True,
        stop_words=True,
    ),
    "querqy": Format(
        "Querqy common rules", "rules.txt", _TEXT, engines.querqy, stop_words=True, whole_words=True
    ),
    "algolia": Format("Algolia synonyms", "algolia.json", _JSON, engines.algolia),
    "typesense": Format(
        "A Typesense synonym set", "typesense.json", _JSON, engines.typesense, whole_words=True
    ),
    "meilisearch": Format("Meilisearch synonyms", "meilisearch.json", _JSON, engines.meilisearch),
    "stopwords": Format(
        "Filler words, one a line", "stopwords.txt", _TEXT, engines.stopwords, synonyms=False, stop_words=True
    ),
    "skos": Format("A SKOS vocabulary", "vocabulary.ttl", "text/turtle; charset=utf-8"),
    "csv": Format("Every rule, to review in a spreadsheet", "rules.csv", "text/csv; charset=utf-8"),
}


@dataclass(frozen=True)
class Export:
    """A file of rules, and what a user should know about it."""

    content: bytes
    file_name: str
    media_type: str
    written: int
    left_out: list[tuple[Link, str]] = field(default_factory=list)
    """Each rule with the reason."""
    flagged: list[tuple[Link, str]] = field(default_factory=list)
    """Accepted rules that were written although they have a flag or may not work, each with the reason."""
    stop_words_apart: int = 0
    """How many stop words this format cannot hold."""

    def __repr__(self) -> str:
        return f"<Export {self.file_name}: {self.written:,} written, {len(self.left_out):,} left out>"


def prepare(
    to: str,
    links: list[Link],
    own: Collection[Link] = frozenset(),
    *,
    stop_filter: bool = False,
    analyser: Analyser | None = None,
    texts: Iterable[Texts] = (),
) -> Batch:
    """Return the `links` that a format takes, screened for its engine. `own` are those that people wrote.

    The analyser is the one that docs/engines.md sets up, unless `stop_filter` adds English stop words to it
    or an index's `analyser` replaces it. `texts` are searches and titles, which show punctuation.
    """
    form, split = FORMATS[to], to == "solr" and analyser is None
    analyser = analyser or standard_analyser(stop_filter and (form.lucene or to == "querqy"), split)
    batch = screen([link for link in links if form.synonyms or not link.target], own, analyser, split)
    leave_out_filler_of_own_rules(batch, own)
    if form.lucene:
        doubt_stopped(batch, batch.stop_words(), unless_alone=form.stop_words)
    if not form.stop_words:
        batch.keep(lambda link: bool(link.target))
    if form.whole_words:
        add_punctuated_forms(batch, texts)
    return batch
