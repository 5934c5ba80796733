"""How two runs of words resemble each other in writing alone."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Ids, Longs, Texts, offsets_of
from querykin.core.jit import helper, kernel
from querykin.lexicon.structures import ABBREVIATION, INFLECTION, SPACING, SPELLING
from querykin.text.hashing import BASE, Keys
from querykin.text.numerals import NUMERALS
from querykin.text.symspell import LONGEST_WORD, edit_distance
from querykin.text.words import positions_in

UNLIKE, JOINED, NUMERAL, SHORT_NUMERAL, PLURAL, TYPO, INITIALS, CONTRACTION, CUT = range(9)
"""`SHORT_NUMERAL` is one that may well be something else: v or 05 for 5, and 12 for 2012."""

KIND_OF_FORM = np.array([0, SPACING, SPELLING, SPELLING, INFLECTION, SPELLING, *[ABBREVIATION] * 3], np.uint8)

NOT_A_NUMBER, OTHER_NUMBER = -1, -2
_S, _E, _I, _Y, _F, _V = map(ord, "seiyfv")


class Alphabet(NamedTuple):
    """The letters of each word of a vocabulary."""

    offsets: Longs
    letters: Ids
    pairs: Keys
    """A bit for each two neighbouring letters, so that most unlike words need no closer look."""
    values: Ids
    """That of a small whole number, in digits or in letters."""
    digits: Bools

    @classmethod
    def of(cls, vocabulary: Texts) -> "Alphabet":
        words = vocabulary.arrow()
        offsets = offsets_of(pc.utf8_length(words).to_numpy())
        letters = np.frombuffer(vocabulary.utf8.tobytes().decode().encode("utf-32-le"), np.int32).copy()
        digits = np.array(pc.match_substring_regex(words, r"^\pN"), np.bool_)
        values = np.where(digits, OTHER_NUMBER, NOT_A_NUMBER).astype(np.int32)
        small = pc.match_substring_regex(words, "^[0-9]{1,4}$")
        values[np.array(small, np.bool_)] = words.filter(small).cast("int32").to_numpy()
        named = positions_in(vocabulary, Texts.of(list(NUMERALS)))
        values[named >= 0] = np.array(list(NUMERALS.values()))[named[named >= 0]]
        alphabet = cls(offsets, letters, np.zeros(len(values), np.uint64), values, digits)
        _mark_pairs(alphabet)
        return alphabet


def form_scratch() -> Longs:
    """The table of an edit distance, and under it a row for the letters of each side."""
    return np.zeros((LONGEST_WORD + 3, LONGEST_WORD + 1), np.int64)


def forms_of(alphabet: Alphabet, one: Ids, other: Ids) -> tuple[Longs, Longs]:
    """The form and the number of edits for each pair of padded rows."""
    forms, edits = np.zeros((2, len(one)), np.int64)
    _fill_forms(alphabet, one, other, form_scratch(), forms, edits)
    return forms, edits


@kernel
def _fill_forms(alphabet: Alphabet, one: Ids, other: Ids, scratch: Longs, forms: Longs, edits: Longs) -> None:
    for pair in range(len(one)):
        size = other_size = 0
        for place in range(one.shape[1]):
            size += one[pair, place] >= 0
            other_size += other[pair, place] >= 0
        forms[pair], edits[pair] = form_of(alphabet, one[pair, :size], other[pair, :other_size], scratch)


@kernel
def _mark_pairs(alphabet: Alphabet) -> None:
    for word in range(len(alphabet.pairs)):
        before = 0
        for place in range(alphabet.offsets[word], alphabet.offsets[word + 1]):
            pair = np.uint64(before * 65599 + alphabet.letters[place]) * BASE
            alphabet.pairs[word] |= np.uint64(1) << ((pair ^ pair >> np.uint64(29)) * BASE >> np.uint64(58))
            before = alphabet.letters[place]


@helper
def bit_count(bits: np.uint64) -> int:
    """LLVM turns this into one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@helper
def form_of(alphabet: Alphabet, one: Ids, other: Ids, scratch: Longs) -> tuple[int, int]:
    """Both sides must have the same numbers, whatever else they share."""
    if len(one) == 0 or len(other) == 0:
        return UNLIKE, 0
    if len(one) == 1 and len(other) == 1 and alphabet.values[one[0]] >= 0 and alphabet.values[other[0]] >= 0:
        return _numeral_form(alphabet, one[0], other[0]), 0
    size, numbers = _spell(alphabet, one, scratch[-1])
    other_size, other_numbers = _spell(alphabet, other, scratch[-2])
    if numbers != other_numbers or max(size, other_size) > LONGEST_WORD:
        return UNLIKE, 0
    flipped = size > other_size
    short, long = (
        scratch[-1 - flipped, : min(size, other_size)],
        scratch[flipped - 2, : max(size, other_size)],
    )
    short_words, words = (len(other), one) if flipped else (len(one), other)
    shared = 0
    while shared < len(short) and short[shared] == long[shared]:
        shared += 1
    if shared == len(long):
        return JOINED, 0
    if shared >= 2 and _is_plural(short[shared:], long[shared:]):
        return PLURAL, 0
    surplus, allowed = len(long) - len(short), min(len(long) // 3, 3)
    if shared and surplus >= 2:
        if shared == len(short):
            return (CUT if short_words == 1 and len(words) == 1 and shared >= 3 else UNLIKE), 0
        form = _abbreviation_form(alphabet, short, words, long)
        if form != UNLIKE and (short_words == 1 or (short_words == len(short) and form == INITIALS)):
            return form, 0
    if surplus <= allowed and not (surplus >= 2 and _ends_with(long, short)):  # men and women; do and undo
        edits = edit_distance(short, long, scratch)  # type: ignore[arg-type]
        if edits <= allowed:
            return TYPO, edits
    return UNLIKE, 0


@helper
def _numeral_form(alphabet: Alphabet, one: int, other: int) -> int:
    low, high = alphabet.values[one], alphabet.values[other]
    if low > high:
        low, high = high, low
    if low != high:
        return SHORT_NUMERAL if 1900 <= high < 2100 and low >= 10 and high % 100 == low else UNLIKE
    for word in (one, other):
        letters = alphabet.offsets[word + 1] - alphabet.offsets[word]
        if letters > 1 + (low > 9) if alphabet.digits[word] else letters == 1:
            return SHORT_NUMERAL
    return NUMERAL


@helper
def _spell(alphabet: Alphabet, words: Ids, letters: Longs) -> tuple[int, int]:
    """Write the letters that fit. Returns how many there are, and a hash of the numbers among the words."""
    size = numbers = 0
    for word in words:
        if alphabet.digits[word] or (len(words) == 1 and alphabet.values[word] >= 0):
            numbers = numbers * 1_000_003 + word + 1
        for place in range(alphabet.offsets[word], alphabet.offsets[word + 1]):
            letters[min(size, LONGEST_WORD)] = alphabet.letters[place]
            size += 1
    return size, numbers


@helper
def _is_plural(short: Longs, long: Longs) -> bool:
    """Given what follows the letters that both start with."""
    if long[-1] != _S or len(long) > 3 or (len(long) > 1 and long[-2] != _E):
        return False
    if len(short) == 0:
        return len(long) < 3
    if len(long) < 3 or (len(short) > 1 and (len(short) > 2 or short[1] != _E)):
        return False
    return bool((short[0] == _Y and long[0] == _I) or (short[0] == _F and long[0] == _V))


@helper
def _ends_with(long: Longs, short: Longs) -> bool:
    matched = 0
    while matched < len(short) and short[-1 - matched] == long[-1 - matched]:
        matched += 1
    return matched == len(short)


@helper
def _abbreviation_form(alphabet: Alphabet, short: Longs, words: Ids, long: Longs) -> int:
    initials = 0
    for word in words:
        initials += initials < len(short) and short[initials] == alphabet.letters[alphabet.offsets[word]]
    last_initial = alphabet.letters[alphabet.offsets[words[-1]]]
    if initials == len(short) >= 2 and short[-1] == last_initial:
        return INITIALS if initials == len(words) else CONTRACTION
    # Else letters are left out, but neither the first word nor the last.
    if not 2 <= len(short) <= min(5 if len(words) == 1 else len(words) + 1, 0.6 * len(long)):
        return UNLIKE
    found = 0
    for letter in long:
        found += found < len(short) and letter == short[found]
    reaches_last = len(words) == 1
    for place in range(1, len(short)):
        reaches_last |= short[place] == last_initial
    return CONTRACTION if found == len(short) and reaches_last else UNLIKE
