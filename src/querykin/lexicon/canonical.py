"""Queries with every known respelling undone. Those that are then equal share one canonical query."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Doubles, Floats, Ids, Longs, offsets_of, ranges
from querykin.core.grouping import find_sorted
from querykin.core.jit import helper
from querykin.lexicon.click_similarity import Noise, proven_apart
from querykin.lexicon.corpus import Corpus, scrambled, text_keys
from querykin.lexicon.ngrams import keys_of, padded
from querykin.lexicon.standard_forms import StandardForms
from querykin.lexicon.structures import (
    ABBREVIATION,
    INFLECTION,
    LONGEST_PHRASE,
    SAME_ENTRY,
    SPACING,
    SPELLING,
)
from querykin.lexicon.substitutions import against_busiest
from querykin.lexicon.vocabulary import Entries
from querykin.text.words import Words

_ROUNDS = 3
"""Enough for a typo in the plural of a word that is written apart, and no more, so that nothing chains."""
_KINDS = ABBREVIATION - SPELLING + 1


class Changes(NamedTuple):
    """What was undone in each text."""

    marks: Bytes
    """Texts by kinds, from `SPELLING` on: a hash of the respellings, so that two texts can be compared."""
    trust: Floats
    """The probability that all of them are right."""
    misspelt: Bools


class Respellings(NamedTuple):
    """Each variant with its standard form, in normalised words."""

    variants: Words
    standards: Words
    kind: Bytes
    probability: Doubles
    misspelt: Bools

    @classmethod
    def of(cls, entries: Entries, forms: StandardForms) -> "Respellings":
        pairs = forms.pairs.at(forms.respellings)
        pairs = pairs.at(entries.lengths[pairs.variant] <= LONGEST_PHRASE)
        sides = entries.words.take(pairs.variant), entries.words.take(pairs.standard)
        return cls(
            *sides, pairs.kind, np.minimum(pairs.probability, SAME_ENTRY), forms.misspelt[pairs.variant]
        )


@dataclass(frozen=True)
class Canonical:
    corpus: Corpus
    """The canonical queries, each with the clicks of all its spellings."""
    of_query: Ids
    changes: Changes
    """By query."""


def canonical_queries(queries: Corpus, rules: Respellings, noise: Noise) -> Canonical:
    """Pool the queries that are equal once they are respelt.

    A query stays apart if its own clicks disagree, as those of "glasses" may with "glass".
    """
    words, changes = respelled(queries.words, rules)
    keys = text_keys(words, apart=True)
    pooled, heads, found = against_busiest(queries, keys, noise)
    apart = proven_apart(found.agreement, found.weight)
    if len(dissenters := pooled[apart]):
        exempt = np.zeros(len(queries), np.bool_)
        exempt[np.where(changes.trust[dissenters] < 1, dissenters, heads[apart])] = True
        words, changes = respelled(queries.words, rules, exempt)
        keys = text_keys(words, apart=True)
        alike_still = dissenters[keys[dissenters] == keys[heads[apart]]]  # they differ in punctuation alone
        keys[alike_still] = ~scrambled(alike_still)
    return Canonical(*queries.pooled(words, keys), changes)


def respelled(words: Words, rules: Respellings, exempt: Bools | None = None) -> tuple[Words, Changes]:
    """Put the standard form in place of each variant, in every text that is not `exempt`."""
    count = len(words.offsets) - 1
    changes = Changes(np.zeros((count, _KINDS), np.uint8), np.ones(count, np.float32), np.zeros(count, bool))
    variants = padded(rules.variants.ids, rules.variants.offsets[:-1], np.diff(rules.variants.offsets))
    for _ in range(_ROUNDS):
        texts, starts, lengths, rule = _matches(words, variants, exempt)
        if not len(rule):
            break
        np.add.at(changes.marks, (texts, rules.kind[rule] - SPELLING), (1 + rule % 127).astype(np.uint8))
        np.multiply.at(changes.trust, texts, rules.probability[rule].astype(np.float32))
        changes.misspelt[texts[rules.misspelt[rule]]] = True
        words = _spliced(words, texts, starts, lengths, rules.standards.take(rule))
    return words, changes


def _matches(words: Words, phrases: Ids, exempt: Bools | None = None) -> tuple[Longs, Longs, Longs, Longs]:
    """Return the text, start, length and number of each phrase that is found.

    The longest phrase at a place wins, and none overlap.
    """
    keys = keys_of(phrases)
    order, sizes = np.argsort(keys), np.count_nonzero(phrases >= 0, axis=1)
    opens = np.zeros(len(words.vocabulary), np.bool_)
    opens[phrases[:, 0]] = True
    starts = np.flatnonzero(opens[words.ids])
    texts = np.searchsorted(words.offsets, starts, side="right") - 1
    room = words.offsets[texts + 1] - starts
    if exempt is not None:
        room[exempt[texts]] = 0
    found = np.full(len(starts), -1)
    for length in range(1, LONGEST_PHRASE + 1):
        opens[:] = False
        opens[phrases[sizes == length, 0]] = True
        tried = np.flatnonzero((room >= length) & opens[words.ids[starts]])
        places = find_sorted(
            keys[order], keys_of(padded(words.ids, starts[tried], np.full(len(tried), length)))
        )
        found[tried[places >= 0]] = order[places[places >= 0]]
    texts, starts, found = texts[found >= 0], starts[found >= 0], found[found >= 0]
    clear = np.ones(len(starts), np.bool_)
    clear[1:] = starts[1:] >= np.maximum.accumulate(starts + sizes[found])[:-1]
    return texts[clear], starts[clear], sizes[found[clear]], found[clear]


def _spliced(words: Words, texts: Longs, starts: Longs, lengths: Longs, replacements: Words) -> Words:
    sizes = np.diff(replacements.offsets)
    growth = np.bincount(texts, sizes - lengths, len(words.offsets) - 1).astype(np.int64)
    rest = np.delete(words.ids, ranges(starts, lengths)[1])
    ids = np.insert(rest, np.repeat(starts - offsets_of(lengths)[:-1], sizes), replacements.ids)
    return Words(words.vocabulary, words.offsets + offsets_of(growth), ids)


@helper
def kind_between(changes: Changes, one: int, other: int, least: int) -> int:
    """Return the most telling kind of respelling in which two texts differ."""
    for kind in (ABBREVIATION, SPELLING, INFLECTION):
        if kind == least or changes.marks[one, kind - SPELLING] != changes.marks[other, kind - SPELLING]:
            return kind
    return SPACING


@helper
def trust_between(changes: Changes, one: int, other: int) -> float:
    """Return the confidence that two spellings of a query mean the same.

    It takes the geometric mean of their own, as the two often share a respelling.
    """
    return 0.99 * float(np.sqrt(changes.trust[one] * changes.trust[other]))
