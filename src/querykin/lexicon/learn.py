"""Learning the lexicon, step by step. Start reading here.

1. `vocabulary` collects the terms of the log and the catalogue, and `evidence` what is known of each.
2. `candidates` pairs them, `features` describes each pair, and `classifier` gives its probability.
3. `standard_forms` decides which entries are variants of which.
4. `canonical` rewrites every query in standard forms, and `stopwords` finds the filler among them.
5. `synonyms` pairs the standard forms that mean the same, and `assembly` makes the stored lexicon.
"""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Bools, Ids, Longs, Texts
from querykin.core.grouping import sorted_unique, top_k
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.candidates import find_candidates
from querykin.lexicon.canonical import Canonical, Respellings, canonical_queries
from querykin.lexicon.classifier import Classifier, shipped_classifier
from querykin.lexicon.click_similarity import Noise
from querykin.lexicon.corpus import Corpus, links
from querykin.lexicon.evidence import Evidence, TermMeasures
from querykin.lexicon.features import feature_table
from querykin.lexicon.ngrams import Phrases
from querykin.lexicon.pairs import Pairs
from querykin.lexicon.standard_forms import StandardForms, decide
from querykin.lexicon.stopwords import WordDeletionStats, learn_filler
from querykin.lexicon.substitutions import SubstitutionStats
from querykin.lexicon.synonyms import Synonyms, find_synonyms
from querykin.lexicon.titles import Titles
from querykin.lexicon.vocabulary import Entries, collect_terms
from querykin.text.encoder import Encoder
from querykin.text.language import Language
from querykin.text.words import Words, normalized_words, words_in

TEACHING_QUERIES = 300_000
"""Words are learnt from the most typed queries, which hold nearly all that can be proved."""
_RARE_WORDS = 20_000
"""Of the words that those queries lack, the most used bring one query each."""


@dataclass(frozen=True)
class Inputs:
    graph: ClickGraph
    language: Language
    tagging: bool = False
    measures: TermMeasures | None = None
    titles: tuple[Texts, Ids] | None = None
    """The catalogue's titles, and the title of each resource of the graph or -1."""
    encoder: Encoder | None = None


@dataclass(frozen=True)
class Teaching:
    """The queries from which words are learnt."""

    rows: Longs
    """Their places among all queries."""
    typed: Phrases
    """Their phrases as they were typed."""


@dataclass(frozen=True)
class Learning:
    teaching: Teaching
    evidence: Evidence
    forms: StandardForms
    noise: Noise
    canonical: Canonical
    busiest: Longs
    """The most typed canonical queries."""
    phrases: Phrases
    """Those of the busiest canonical queries."""
    is_number: Bools
    """By word."""
    deletions: WordDeletionStats
    synonyms: Synonyms


def learn(inputs: Inputs, workers: Workers, classifier: Classifier | None = None) -> Learning:
    """Run the steps above on a log, and return all that they found."""
    classifier = classifier or shipped_classifier()
    queries, teaching, evidence = gather_evidence(inputs, workers)
    pairs = Pairs(evidence, find_candidates(evidence))
    forms = decide(pairs, classifier.probabilities(feature_table(pairs, classifier.features), workers))
    noise = pairs.noise
    del pairs
    canonical = canonical_queries(queries, Respellings.of(evidence.entries, forms), noise)
    busiest = canonical.corpus.busiest(TEACHING_QUERIES)
    phrases = Phrases.of(canonical.corpus.take(busiest))
    is_number = inputs.language.numbers_among(evidence.entries.words.vocabulary)
    deletions = learn_filler(SubstitutionStats(phrases, noise), is_number)
    synonyms = find_synonyms(forms, evidence.entries, deletions.filler)
    return Learning(
        teaching, evidence, forms, noise, canonical, busiest, phrases, is_number, deletions, synonyms
    )


def gather_evidence(inputs: Inputs, workers: Workers) -> tuple[Corpus, Teaching, Evidence]:
    """Return all queries in normalised words, the teaching ones, and the evidence on each entry."""
    graph, language, size = inputs.graph, inputs.language, inputs.graph.clicks.height
    reformulations = graph.reformulations or links(np.zeros(0, np.int32), np.zeros(0, np.int32), (size, size))
    typed = Corpus(
        words_in(graph.queries.texts, language),
        graph.clicks,
        graph.queries.users.astype(np.float64),
        reformulations,
    )
    normalized, rows = normalized_words(typed.words), _teaching_rows(typed)
    sample = typed.take(rows)
    as_typed, phrases = workers.side_by_side(
        lambda: Phrases.of(sample), lambda: Phrases.of(sample.pooled(normalized.take(rows))[0])
    )
    teaching = Teaching(rows, as_typed)
    titles = Titles.of(*inputs.titles, phrases.corpus, language) if inputs.titles else None
    terms = collect_terms(
        teaching.typed,
        graph.queries.take(rows),
        phrases,
        inputs.measures.terms if inputs.measures else None,
        titles.terms if titles else None,
        inputs.tagging,
    )
    entries = Entries.of(terms, phrases, language, inputs.tagging)
    evidence = Evidence(
        entries, phrases, language, inputs.tagging, titles, inputs.measures, inputs.encoder, workers
    )
    words = Words(entries.words.vocabulary, normalized.offsets, normalized.ids)
    return Corpus(words, typed.clicks, typed.users, reformulations), teaching, evidence


def _teaching_rows(queries: Corpus) -> Longs:
    rows, words = queries.busiest(TEACHING_QUERIES), queries.words
    if len(rows) == len(queries):
        return rows
    uses = np.bincount(words.ids, minlength=len(words.vocabulary))
    uses[words.take(rows).ids] = 0
    holder = np.empty(len(uses), np.int64)
    holder[words.ids] = words.owners()
    return sorted_unique(np.r_[rows, holder[top_k(uses, _RARE_WORDS)]])
