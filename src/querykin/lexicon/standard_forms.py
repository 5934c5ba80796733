"""Telling typos from words: from scored pairs to whether each entry is a variant, and of which standard form.

Variants point at a standard form, and so make trees. Synonyms stay pairs and never chain.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Doubles, Ids, Longs
from querykin.core.grouping import top_k_per_group
from querykin.lexicon.click_similarity import proven_apart
from querykin.lexicon.pairs import Pairs
from querykin.lexicon.structures import (
    ABBREVIATION,
    INFLECTION,
    LIKELY_FROM,
    SAME_FROM,
    SPACING,
    SPELLING,
    SYNONYM,
)
from querykin.text.variants import Variant

_ESTABLISHED_USERS = 10
"""A word that more than a handful of people type is a word of this site, in a dictionary or not."""
_CATALOG_MAJORITY, _MOST_SLIPS = 20, 5
"""Titles have typos too. One is told by the many more titles that have the dictionary's spelling."""
_LONGEST_CHAIN = 3
"""Enough for a typo in the plural of a word that is written apart."""
_KIND_OF = {
    Variant.NONE: SYNONYM,
    Variant.SPACING: SPACING,
    Variant.INFLECTION: INFLECTION,
    **dict.fromkeys((Variant.ACCENTS, Variant.NUMBER, Variant.TYPO), SPELLING),
    **dict.fromkeys((Variant.INITIALS, Variant.CLIPPING, Variant.CONTRACTION), ABBREVIATION),
}


class ScoredPairs(NamedTuple):
    """Pairs of entries. The variant is the misspelling or the abbreviation, or else the less used."""

    variant: Longs
    standard: Longs
    kind: Bytes
    """What kind of `same` the pair is, if it is the same."""
    probability: Doubles
    kept: Ids
    """The query contexts in which one stands in for the other and the clicks stay the same."""
    changed: Ids

    def at(self, places: Longs | Bools) -> "ScoredPairs":
        return ScoredPairs._make(column[places] for column in self)


@dataclass(frozen=True)
class StandardForms:
    pairs: ScoredPairs
    """Every candidate."""
    respellings: Longs
    """The places in `pairs` of the one pair by which each variant points at its standard form."""
    is_real: Bools
    """By entry: whether it may be a standard form. Typos and half-typed words may not."""
    misspelt: Bools
    """By entry: whether it is to be corrected."""
    doubtful: Bools
    """By entry: whether it is no word, and likely a typo or the start of one."""
    root: Longs
    """By entry: where its chain of standard forms ends, abbreviations apart."""
    trust: Doubles
    """By entry: the probability that it means what its root does."""


def decide(pairs: Pairs, probability: Doubles) -> StandardForms:
    """Work out from the scored pairs which entries are variants of which, and which are misspelt."""
    writing, users = pairs.writing, pairs.users
    # These hold whatever else speaks for a pair, and on logs unlike those that the classifier has seen.
    barred = writing.numbers_differ | writing.compounded | _proven_apart(pairs)
    probability = np.where(barred, np.minimum(probability, LIKELY_FROM / 2), probability)

    attested = _attested(pairs, probability)
    is_word = attested | pairs.in_dictionary
    half_typed, cut_shorter = _half_typed(pairs, probability, is_word)
    probability = np.where(cut_shorter, np.minimum(probability, LIKELY_FROM / 2), probability)
    established = pairs.evidence.entries.people[pairs.entries] >= _ESTABLISHED_USERS
    standing = _standing(pairs, attested, established & ~half_typed)
    low, high = np.where(
        standing[pairs.one] < standing[pairs.other], [pairs.one, pairs.other], [pairs.other, pairs.one]
    )
    kind = _kinds(pairs, is_word[low] | established[low])
    likely_slip = half_typed.copy()
    likely_slip[low[(kind == SPELLING) & (probability >= LIKELY_FROM)]] = True
    is_real = is_word | (~likely_slip & established)

    lengths = pairs.spellings.lengths
    is_number = writing.variant == Variant.NUMBER
    has_digits = np.array([any(map(str.isdigit, text)) for text in pairs.texts], np.bool_)
    turned = np.where(
        is_number,
        has_digits[low] & ~has_digits[high],
        (kind == ABBREVIATION) & (lengths[low] > lengths[high]),
    )
    variant, standard = np.where(turned, [high, low], [low, high])

    # A year and its last two digits, like two real words that look alike, are the same only in some queries.
    points = (probability >= SAME_FROM) & (kind != SYNONYM) & ~(is_number & has_digits[variant])
    points &= (kind != ABBREVIATION) | is_real[standard]
    merit = (
        probability
        + is_real[standard]
        - (kind == ABBREVIATION) / 2
        - writing.edits * np.where(kind == SPELLING, 0.1, 0.01)
    )
    respellings = np.flatnonzero(points)[top_k_per_group(variant[points], merit[points])]
    ends, _ = _follow(len(users), variant[respellings], standard[respellings], probability[respellings])
    respellings = respellings[ends[variant[respellings]] != variant[respellings]]
    # Queries are read with their abbreviations spelt out, but "tv" is a standard form beside "television".
    proper = respellings[kind[respellings] != ABBREVIATION]
    root, trust = _follow(len(users), variant[proper], standard[proper], probability[proper])

    # The catalogue is the authority on spelling. Without its word, a dictionary word is no mistake.
    wrong = (kind == SPELLING) & ~is_number & ~attested[variant]
    wrong &= ~pairs.in_dictionary[variant] | attested[standard] | (writing.variant == Variant.ACCENTS)
    misspelt = np.zeros(len(users), np.bool_)
    misspelt[variant[respellings[wrong[respellings]]]] = True

    entries, count = pairs.entries, len(pairs.evidence.entries)

    def by_entry(values: np.ndarray, others: np.ndarray) -> np.ndarray:
        others[entries] = values
        return others

    counts = pairs.swapped.kept_count, pairs.swapped.changed_count
    return StandardForms(
        ScoredPairs(entries[variant], entries[standard], kind, probability, *counts),
        respellings,
        by_entry(is_real & ~misspelt, np.ones(count, np.bool_)),
        by_entry(misspelt, np.zeros(count, np.bool_)),
        by_entry(likely_slip & ~is_word, np.zeros(count, np.bool_)),
        by_entry(entries[root], np.arange(count)),
        by_entry(trust, np.ones(count)),
    )


def _proven_apart(pairs: Pairs) -> Bools:
    """Mark the pairs that lead to other results in a context with enough clicks, as "año" and "ano" do."""
    apart = proven_apart(pairs.pooled.agreement, pairs.pooled.weight) & (pairs.swapped.kept_count == 0)
    accents = pairs.writing.variant == Variant.ACCENTS
    return np.where(accents, apart | (pairs.swapped.disproved > 0), apart & (pairs.swapped.disproved > 0))


def _attested(pairs: Pairs, probability: Doubles) -> Bools:
    """Mark the entries that the catalogue spells so, other than by a slip of its own."""
    titles, attested = pairs.in_titles, pairs.in_titles > 0
    if not attested.any():
        return attested
    typo = (pairs.writing.variant == Variant.TYPO) & (probability >= LIKELY_FROM)
    for slip, word in ((pairs.one, pairs.other), (pairs.other, pairs.one)):
        outnumbered = (titles[word] >= _CATALOG_MAJORITY * titles[slip]) & (titles[slip] <= _MOST_SLIPS)
        outnumbered &= ~(pairs.title_evidence.own[slip] > 0.5)  # people who type it do want those titles
        attested[slip[typo & outnumbered & ~pairs.in_dictionary[slip] & pairs.in_dictionary[word]]] = False
    return attested


def _half_typed(pairs: Pairs, probability: Doubles, is_word: Bools) -> tuple[Bools, Bools]:
    """Mark the entries that are no word, but the start of one that means the same and is as much used.

    Also mark the pairs whose longer side is itself half-typed, and which are therefore of no use.
    """
    lengths, one, other = pairs.spellings.lengths, pairs.one, pairs.other
    short, long = np.where(lengths[one] < lengths[other], [one, other], [other, one])
    starts = (pairs.writing.common_prefix == lengths[short]) & (lengths[short] < lengths[long])
    starts &= pairs.writing.variant != Variant.INFLECTION
    followed = (short == one) & (
        pairs.pooled.landing > 0.5
    )  # most of its clicks go where the longer one's do
    completed = starts & (followed | (probability >= LIKELY_FROM))
    completed &= is_word[long] | (pairs.users[long] >= pairs.users[short])
    half_typed = np.zeros(len(is_word), np.bool_)
    half_typed[short[completed & (pairs.spellings.word_counts[long] == 1)]] = True
    half_typed &= ~is_word
    return half_typed, starts & half_typed[long]


def _standing(pairs: Pairs, attested: Bools, established: Bools) -> Longs:
    """Rank the entries as standard forms: the catalogue's win, then known words, then the most used."""
    known = pairs.in_dictionary | established
    order = np.lexsort((pairs.zipf, pairs.users, known, attested))
    return np.argsort(order)


def _kinds(pairs: Pairs, lesser_is_word: Bools) -> Bytes:
    writing = pairs.writing
    kind = np.array([_KIND_OF[variant] for variant in Variant], np.uint8)[writing.variant]
    # What is no word is a slip if it has most letters of the other, or breaks off in the middle of it.
    garbled = (kind == SYNONYM) & (2 * writing.edits < pairs.longer) & (pairs.unshared.shared == 0)
    kind[(garbled | (writing.variant == Variant.CLIPPING)) & ~lesser_is_word] = SPELLING
    kind[(pairs.share_base > 0) & (kind != SPACING)] = INFLECTION
    return kind


def _follow(count: int, variants: Longs, standards: Longs, probability: Doubles) -> tuple[Longs, Doubles]:
    """Return each entry's root and its trust in it.

    An entry whose chain does not end in time is its own root.
    """
    parent, step = np.arange(count), np.ones(count)
    parent[variants], step[variants] = standards, probability
    root, trust = np.arange(count), np.ones(count)
    for _ in range(_LONGEST_CHAIN):
        root, trust = parent[root], trust * step[root]
    ended = parent[root] == root
    return np.where(ended, root, np.arange(count)), np.where(ended, trust, 1)
