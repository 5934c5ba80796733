"""What was learnt of entries, said again of the terms that people typed: the lexicon that a model stores."""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Bools, Csr, Ids, Longs
from querykin.core.grouping import top_k_per_group
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.canonical import Respellings, respelled
from querykin.lexicon.corpus import links, text_keys
from querykin.lexicon.learn import Learning
from querykin.lexicon.ngrams import padded
from querykin.lexicon.spelling_index import build_spelling_index
from querykin.lexicon.standard_forms import ScoredPairs
from querykin.lexicon.structures import (
    ABBREVIATION,
    LIKELY_FROM,
    LONGEST_PHRASE,
    SAME_ENTRY,
    SAME_FROM,
    SPACING,
    SYNONYM,
    Lexicon,
    Swaps,
)
from querykin.lexicon.vocabulary import written
from querykin.text.words import positions_in

_QUERIES_KEPT = 100
_SURE_WORD = 0.8
"""Below this a respelling waits for review, so its phrases are worth keeping."""


@dataclass(frozen=True)
class Assembled:
    lexicon: Lexicon
    learnt_terms: Longs
    """For each stored term, its place among the terms of `Learning`."""


def assemble_lexicon(learning: Learning, queries: Vocabulary) -> Assembled:
    """Return the lexicon to store: what was learnt of entries, said of the terms that people typed."""
    entries, forms = learning.evidence.entries, learning.forms
    terms = entries.terms
    respelt, unchained = _usable_pairs(learning)
    same_entry = _other_spellings(learning)
    swaps = Swaps.joined([same_entry, _of_terms(learning, respelt), _of_terms(learning, unchained)])
    swaps = swaps.at(terms.public[swaps.variant] & terms.public[swaps.standard])
    likely = forms.pairs.at(forms.pairs.probability >= LIKELY_FROM)
    paired = entries.usual[np.r_[likely.variant, likely.standard]]
    kept = terms.whole.copy()
    kept[np.r_[swaps.variant, swaps.standard, paired[terms.typed.offered[paired]]]] = True
    stored, renumbered = np.flatnonzero(kept), np.cumsum(kept, dtype=np.int64) - 1

    in_swaps = np.zeros(len(kept), np.bool_)
    in_swaps[np.r_[swaps.variant, swaps.standard]] = True
    vocabulary = _with_catalog_terms(terms.typed.take(stored), in_swaps[stored])
    # What fewer people did than the floor asks is not told, even of a word of the catalogue.
    typed_enough = terms.typed.offered[swaps.variant] & terms.typed.offered[swaps.standard]
    swaps = swaps._replace(kept=swaps.kept * typed_enough, changed=swaps.changed * typed_enough)
    swaps = swaps._replace(variant=renumbered[swaps.variant], standard=renumbered[swaps.standard])
    swaps = swaps.at(np.lexsort((-swaps.confidence, swaps.variant)))
    entry = entries.of_term[stored]
    misspelt = forms.misspelt[entry]
    filler, kept_without, changed_without = _filler(learning, entry)
    return Assembled(
        Lexicon(
            vocabulary,
            swaps.at(swaps.confidence >= SAME_FROM),
            filler & vocabulary.offered & terms.whole[stored] & ~misspelt & (not learning.evidence.tagging),
            kept_without,
            changed_without,
            _holders(learning, vocabulary, queries),
            likely=swaps.at(swaps.confidence < SAME_FROM),
            misspelt=misspelt,
            in_titles=terms.titles[stored] > 0,
            spelling=build_spelling_index(learning, queries),
            language=learning.evidence.language.code,
        ),
        stored,
    )


def _usable_pairs(learning: Learning) -> tuple[ScoredPairs, ScoredPairs]:
    """Return the respellings that end in a real word, and the likely synonyms and abbreviations."""
    forms = learning.forms
    respelt = forms.pairs.at(forms.respellings)
    respelt = respelt.at(respelt.kind != ABBREVIATION)
    place = np.full(len(forms.root), -1)
    place[respelt.variant] = np.arange(len(respelt.variant))
    for _ in range(2):  # a typo of a typo goes on to the word
        onward = np.where(forms.is_real[respelt.standard], -1, place[respelt.standard])
        respelt = respelt._replace(
            standard=np.where(onward < 0, respelt.standard, respelt.standard[onward]),
            probability=respelt.probability * np.where(onward < 0, 1, respelt.probability[onward]),
        )
    synonyms = learning.synonyms.pairs
    usable = forms.is_real[synonyms.standard] & (forms.is_real[synonyms.variant] | (synonyms.kind != SYNONYM))
    return (
        respelt.at(forms.is_real[respelt.standard] & ~_follows_from_words(learning, respelt)),
        synonyms.at(usable & ~learning.synonyms.redundant & (synonyms.probability >= LIKELY_FROM)),
    )


def _follows_from_words(learning: Learning, pairs: ScoredPairs) -> Bools:
    """Return whether a pair of phrases only repeats what surer respellings of their words say."""
    entries = learning.evidence.entries
    rules = Respellings.of(entries, learning.forms)
    sure = np.flatnonzero((np.diff(rules.variants.offsets) == 1) & (rules.probability >= _SURE_WORD))
    rules = Respellings(
        rules.variants.take(sure),
        rules.standards.take(sure),
        rules.kind[sure],
        rules.probability[sure],
        rules.misspelt[sure],
    )
    sides = [entries.words.take(side) for side in (pairs.variant, pairs.standard)]
    one, other = (text_keys(respelled(side, rules)[0]) for side in sides)
    ends = [
        side.ids[np.minimum(place, len(side.ids) - 1)]
        for side in sides
        for place in (side.offsets[:-1], side.offsets[1:] - 1)
    ]
    share_an_end = (ends[0] == ends[2]) | (ends[1] == ends[3])
    return (one == other) & share_an_end & ~entries.whole[pairs.variant]


def _of_terms(learning: Learning, pairs: ScoredPairs) -> Swaps:
    """Turn pairs of entries into swaps from the most typed variant to the standard's usual spelling."""
    entries = learning.evidence.entries
    typed = entries.terms.typed
    most_typed = top_k_per_group(entries.of_term, np.log1p(typed.frequency) + 100 * typed.offered)
    variant = np.where(typed.offered[most_typed], most_typed, entries.usual)[pairs.variant]
    confidence = np.minimum(pairs.probability, SAME_ENTRY).astype(np.float32)
    return Swaps(variant, entries.usual[pairs.standard], pairs.kind, confidence, pairs.kept, pairs.changed)


def _other_spellings(learning: Learning) -> Swaps:
    """Pair each typed term with its entry's usual spelling, unless that only repeats a shorter pair."""
    entries = learning.evidence.entries
    terms, usual = entries.terms, entries.usual[entries.of_term]
    variant = np.flatnonzero((usual != np.arange(len(usual))) & terms.typed.offered)
    texts = terms.typed.texts
    words = [
        (texts[a].split(), texts[b].split())
        for a, b in zip(variant.tolist(), usual[variant].tolist(), strict=True)
    ]
    minimal = np.array([one[0] != other[0] and one[-1] != other[-1] for one, other in words], np.bool_)
    variant = variant[minimal | learning.evidence.tagging]
    kinds, confidence = (
        np.full(len(variant), SPACING, np.uint8),
        np.full(len(variant), SAME_ENTRY, np.float32),
    )
    return Swaps(variant, usual[variant], kinds, confidence, *np.zeros((2, len(variant)), np.int32))


def _with_catalog_terms(items: Vocabulary, in_swaps: Bools) -> Vocabulary:
    """Offer the catalogue's words that take part in a swap, without the counts of their few users."""
    by_catalog = in_swaps & ~items.offered
    return Vocabulary(
        items.texts,
        items.frequency * ~by_catalog,
        items.users * ~by_catalog,
        items.personal & ~by_catalog,
        items.offered | by_catalog,
    )


def _filler(learning: Learning, entry: Ids) -> tuple[Bools, Ids, Ids]:
    """Return whether each entry is filler, and how often leaving it out keeps the clicks and changes them."""
    words, deletions = learning.evidence.entries.words.take(learning.forms.root[entry]), learning.deletions
    lengths = np.diff(words.offsets)
    rows = padded(words.ids, words.offsets[:-1], lengths * (lengths <= LONGEST_PHRASE))
    filler = (rows[:, 0] >= 0) & np.r_[deletions.filler, True][rows].all(axis=1)
    kept, changed = (
        np.r_[counts, 0][rows[:, 0]].astype(np.int32) * (filler | (lengths == 1))
        for counts in (deletions.kept_count, deletions.changed_count)
    )
    return filler, kept, changed


def _holders(learning: Learning, terms: Vocabulary, queries: Vocabulary) -> Csr:
    """Return a matrix of the offered terms by the busiest offered queries that hold them."""
    typed, rows = learning.teaching.typed, learning.teaching.rows
    words = np.flatnonzero(typed.lengths == 1)
    term = positions_in(written(typed, words), terms.texts)
    known = (term >= 0) & np.r_[terms.offered, False][term]
    uses, which = typed.uses(words[known])
    holder = rows[typed.texts[uses]]
    term, holder = term[known][which[queries.offered[holder]]], holder[queries.offered[holder]]
    best = top_k_per_group(term, queries.frequency[holder], _QUERIES_KEPT)
    return links(term[best], holder[best], (len(terms.offered), len(queries.offered)))
