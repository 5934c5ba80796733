"""Texts with every known respelling undone. Those that then read alike have one reading."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Floats, Ids, Longs, offsets_of, ranges
from querykin.core.jit import helper, kernel
from querykin.lexicon.corpus import chosen, places_among
from querykin.lexicon.ngrams import as_words, keys_of, padded
from querykin.lexicon.respelling import Respellings
from querykin.lexicon.structures import (
    ABBREVIATION,
    INFLECTION,
    LONGEST_PHRASE,
    SPACING,
    SPELLING,
    widened,
)
from querykin.text.words import Words

_ROUNDS = 3
"""Enough for a typo in the plural of a word that is written apart, and no more, so that nothing chains."""
KINDS = 4
ACCENTED = np.uint8(128)
"""The bit of the spelling mark that tells whether a text has accents."""


class Changes(NamedTuple):
    """What was undone in each text."""

    marks: Bytes
    """Texts by kinds, from `SPELLING` on: a hash of the respellings, so that two texts can be compared."""
    trust: Floats
    misspelt: Bools


def respelled(
    words: Words, accented: Bools, rules: Respellings, digits: Bools, exempt: Bools | None = None
) -> tuple[Words, Changes]:
    count = len(words.offsets) - 1
    changes = Changes(np.zeros((count, KINDS), np.uint8), np.ones(count, np.float32), np.zeros(count, bool))
    standards = as_words(words.vocabulary, rules.standard)
    corrects = (rules.kind == SPELLING) & ~digits[rules.standard[:, 0]]
    for _ in range(_ROUNDS):
        texts, starts, lengths, rule = matches(words, rules.variant, exempt)
        if not len(rule):
            break
        np.add.at(changes.marks, (texts, rules.kind[rule] - SPELLING), (1 + rule % 127).astype(np.uint8))
        np.multiply.at(changes.trust, texts, rules.confidence[rule].astype(np.float32))
        changes.misspelt[texts[corrects[rule]]] = True
        words = _spliced(words, texts, starts, lengths, chosen(standards, rule))
    changes.marks[:, 0] = changes.marks[:, 0] & ~ACCENTED | accented * ACCENTED
    return words, changes


def matches(words: Words, phrases: Ids, exempt: Bools | None = None) -> tuple[Longs, Longs, Longs, Longs]:
    """The text, start, length and number of each phrase found: the longest at a place, and no overlaps."""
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
        places = places_among(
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
    """The most telling kind of respelling in which two texts differ."""
    for kind in (ABBREVIATION, SPELLING, INFLECTION):
        if kind == least or changes.marks[one, kind - SPELLING] != changes.marks[other, kind - SPELLING]:
            return kind
    return SPACING


@helper
def trust_between(changes: Changes, one: int, other: int) -> float:
    """Each respelling is at most a little in doubt, and two texts often share it."""
    return 0.99 * float(np.sqrt(changes.trust[one] * changes.trust[other]))


def likenesses(changes: Changes, one: Longs, other: Longs) -> tuple[Bytes, Floats]:
    """The kind and the confidence of pairs of texts that have one reading."""
    kinds, confidence = np.zeros(len(one), np.uint8), np.zeros(len(one), np.float32)
    _fill_likenesses(changes, one, other, kinds, confidence)
    return kinds, confidence


@kernel
def _fill_likenesses(changes: Changes, one: Longs, other: Longs, kinds: Bytes, confidence: Floats) -> None:
    for pair in range(len(one)):
        kinds[pair] = kind_between(changes, one[pair], other[pair], widened(SPACING))
        confidence[pair] = trust_between(changes, one[pair], other[pair])
