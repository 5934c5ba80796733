"""What was learnt in plain words, said again of the words and phrases that people typed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from querykin.core.arrays import Csr, Ids, Longs
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.canonical import ACCENTED, likenesses
from querykin.lexicon.corpus import distinct, keyed, leading, links, places_among, text_keys
from querykin.lexicon.learn import Learning
from querykin.lexicon.ngrams import Phrases, keys_of
from querykin.lexicon.structures import ABBREVIATION, INFLECTION, SPELLING, Lexicon, Swaps
from querykin.lexicon.substitutions import SubstitutionStats
from querykin.lexicon.terms import Audience, Terms, collect_terms

_QUERIES_KEPT = 100


@dataclass(frozen=True)
class Terminology:
    lexicon: Lexicon
    terms: Terms
    swaps: Swaps
    """Also those whose variant is under the privacy floor."""


def terminology_of(
    learning: Learning, queries: Vocabulary, measured: Vocabulary | None, audience: Audience
) -> Terminology:
    typed = Phrases.of(learning.typed)
    terms = collect_terms(learning, typed, queries, measured, audience)
    parts: Any = _respellings(terms, SubstitutionStats(typed, learning.noise)), _synonyms(terms, learning)
    swaps = Swaps(*map(np.concatenate, zip(*parts, strict=True)))
    kept = terms.whole.copy()
    kept[swaps.variant] = kept[swaps.standard] = True
    terms, renumbered = terms.at(np.flatnonzero(kept)), np.cumsum(kept, dtype=np.int64) - 1
    swaps = swaps._replace(variant=renumbered[swaps.variant], standard=renumbered[swaps.standard])
    swaps = swaps.at(np.lexsort((-swaps.confidence, swaps.variant)))

    offered, rows, droppings = terms.vocabulary.offered, terms.rows(), learning.droppings
    used = rows >= 0
    filler = used[:, 0] & (np.r_[droppings.filler, True][rows]).all(axis=1) & offered & terms.whole
    filler &= ~terms.changes.misspelt & (not audience.tagging)
    kept_without, changed_without = (
        np.r_[counts, 0][rows[:, 0]].astype(np.int32) * (filler | ~used[:, 1])
        for counts in (droppings.kept_count, droppings.changed_count)
    )
    holders = _holders(terms, typed, queries, learning.typed_rows)
    lexicon = Lexicon(
        terms.vocabulary, swaps.at(offered[swaps.variant]), filler, kept_without, changed_without, holders
    )
    return Terminology(lexicon, terms, swaps)


def _respellings(terms: Terms, trials: SubstitutionStats) -> Swaps:
    """A term's standard is the nearest well-spelt one: "cabnets" has "cabinets", and that has "cabinet"."""
    items, marks = terms.vocabulary, terms.changes.marks
    fit = items.offered & ~terms.changes.misspelt
    everyone: Longs = np.arange(len(fit))
    standard, keys = everyone, text_keys(terms.readings, apart=True)
    merit = np.log1p(items.frequency) - 100 * marks[:, [INFLECTION - SPELLING]].any(axis=1)
    merit -= 200 * marks[:, [ABBREVIATION - SPELLING]].any(axis=1) + 50 * (marks[:, 0] & ~ACCENTED > 0)
    for kinds in ([], [ABBREVIATION], [ABBREVIATION, INFLECTION]):
        apart = marks[:, [kind - SPELLING for kind in kinds]] @ np.array([1, 256][: len(kinds)], np.int64)
        groups, firsts = distinct(keyed(keys, apart))
        heads = np.full(len(firsts), -1)
        best = everyone[fit][leading(groups[fit], merit[fit])]
        heads[groups[best]] = best
        standard = np.where((heads[groups] >= 0) & (heads[groups] != everyone), heads[groups], standard)
    variant = np.flatnonzero((standard != everyone) & (terms.whole | terms.whole[standard]))
    variant = variant[terms.whole[variant] | ~terms.changes.misspelt[variant]]
    standard = standard[variant]
    kept, changed = np.zeros((2, len(variant)), np.int32)
    typed = (terms.typed[variant] >= 0) & (terms.typed[standard] >= 0)
    outcomes = trials.outcomes(terms.typed[variant[typed]], terms.typed[standard[typed]])
    kept[typed], changed[typed] = outcomes.kept_count, outcomes.changed_count
    return Swaps(variant, standard, *likenesses(terms.changes, variant, standard), kept, changed)


def _synonyms(terms: Terms, learning: Learning) -> Swaps:
    """Each side is written in the way that is most usual."""
    items, synonyms = terms.vocabulary, learning.synonyms
    fit = np.flatnonzero(items.offered & ~terms.changes.misspelt & (np.diff(terms.readings.offsets) > 0))
    keys = text_keys(terms.readings)[fit]
    usual = leading(distinct(keys)[0], items.frequency[fit])
    usual = usual[np.argsort(keys[usual])]

    def written(rows: Ids) -> Longs:
        return np.r_[fit[usual], -1][places_among(keys[usual], keys_of(rows))]  # type: ignore[no-any-return]

    one, other = written(synonyms.one), written(synonyms.other)
    sizes = np.diff(items.texts.offsets)
    one, other = np.where(
        (synonyms.kind == ABBREVIATION) & (sizes[one] > sizes[other]), [other, one], [one, other]
    )
    swaps = Swaps(
        one,
        other,
        synonyms.kind,
        synonyms.confidence.astype(np.float32),
        synonyms.kept_count,
        synonyms.changed_count,
    )
    return swaps.at((one >= 0) & (other >= 0))


def _holders(terms: Terms, typed: Phrases, queries: Vocabulary, rows: Longs) -> Csr:
    known = np.flatnonzero((terms.typed >= 0) & terms.vocabulary.offered)
    uses, which = typed.uses(terms.typed[known])
    holder = rows[typed.texts[uses]]
    term, holder = known[which[queries.offered[holder]]], holder[queries.offered[holder]]
    best = leading(term, queries.frequency[holder], _QUERIES_KEPT)
    return links(term[best], holder[best], (len(terms.typed), len(queries.offered)))
