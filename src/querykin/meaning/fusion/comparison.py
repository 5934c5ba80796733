"""Pairing off the words of two readings, and what is then left of each."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Floats, Ids, Longs
from querykin.meaning.fusion import forms
from querykin.meaning.fusion.forms import NOT_A_NUMBER, Alphabet, form_of
from querykin.meaning.fusion.kernels import kernel
from querykin.meaning.fusion.structures import ABBREVIATION, INFLECTION, SPACING, SPELLING, SYNONYM

MOST_WORDS = 24
"""Longer texts are compared by their first words, and are never the same."""
_OPEN, _EQUAL, _ALIKE = range(3)


class WordFacts(NamedTuple):
    alphabet: Alphabet
    cost: Floats
    """Minus the logarithm of the chance that leaving the word out keeps the clicks."""
    rarity: Floats
    filler: Bools
    established: Bools
    """In the dictionary or much used, and so unlikely to be a slip."""
    synonyms: Csr
    """Words by the rows of `sides` that start with them, with minus the logarithm of the confidence."""
    sides: Ids
    """Padded phrases. Rows 2n and 2n + 1 are synonyms."""


class Pairing(NamedTuple):
    kind: int
    """Of the greatest liberty taken."""
    guessed: float
    """The doubt in words paired by their look alone."""
    risky: bool
    """Whether some such pair is of two real words, or of very short ones."""
    swapped: float
    """The doubt in words paired as synonyms."""
    reordered: bool


class Rest(NamedTuple):
    """Of one side."""

    words: int
    """Unpaired and not filler."""
    numbers: int
    cost: float
    worst: float
    """The greatest cost of one word."""
    filler: int
    paired_rarity: float
    rarity: float


@kernel
def pair_off(facts: WordFacts, one: Ids, other: Ids, marks: Ids, scratch: Longs) -> Pairing:
    """Leaves in the first two rows of `marks` which words found a partner; the other two are scratch."""
    for place in range(len(one)):
        marks[0, place] = _OPEN
    for place in range(len(other)):
        marks[1, place] = _OPEN
    open_one, open_other, last, reordered = len(one), len(other), -1, False
    for place in range(len(one)):
        for twin in range(len(other)):
            # A word typed twice adds nothing, but a number does: 2 x 2 is not 2 x 4.
            if one[place] == other[twin] and not (
                facts.alphabet.digits[one[place]] and (marks[0, place] or marks[1, twin])
            ):
                if not (marks[0, place] or marks[1, twin] or facts.filler[one[place]]):
                    reordered, last = reordered or twin < last, twin
                open_one -= marks[0, place] == _OPEN
                open_other -= marks[1, twin] == _OPEN
                marks[0, place] = marks[1, twin] = _EQUAL
    swapped = _pair_synonyms(facts, one, other, marks) if open_one or open_other else 0.0
    kind, guessed, risky = SYNONYM if swapped else 0, 0.0, False
    if open_one and open_other:
        likeness, guessed, risky = _pair_lookalikes(facts, one, other, marks, scratch)
        kind = max(kind, likeness)
    return Pairing(kind, guessed, risky, swapped, reordered)


@kernel
def _pair_synonyms(facts: WordFacts, one: Ids, other: Ids, marks: Ids) -> float:
    doubt = 0.0
    for place in range(len(one)):
        for entry in range(facts.synonyms.indptr[one[place]], facts.synonyms.indptr[one[place] + 1]):
            side = facts.synonyms.indices[entry]
            size = _stands_at(facts.sides[side], one, place)
            for twin in range(len(other) if size else 0):
                other_size = _stands_at(facts.sides[side ^ 1], other, twin)
                if other_size and _close(marks[0], place, size) + _close(marks[1], twin, other_size):
                    doubt += facts.synonyms.values[entry]
    return doubt


@kernel
def _stands_at(phrase: Ids, text: Ids, start: int) -> int:
    """The phrase's length if it does, else 0."""
    size = 0
    while size < len(phrase) and phrase[size] >= 0:
        if start + size >= len(text) or text[start + size] != phrase[size]:
            return 0
        size += 1
    return size


@kernel
def _close(marks: Ids, start: int, size: int) -> int:
    closed = 0
    for place in range(start, start + size):
        if marks[place] == _OPEN:
            marks[place] = _ALIKE
            closed += 1
    return closed


@kernel
def _pair_lookalikes(
    facts: WordFacts, one: Ids, other: Ids, marks: Ids, scratch: Longs
) -> tuple[int, float, bool]:
    """Tries one open word against a run of open words, either way round."""
    alphabet, kind, doubt, risky = facts.alphabet, 0, 0.0, False
    for side in range(2):
        own, far = (one, other) if side == 0 else (other, one)
        for place in range(len(own)):
            word = own[place]
            for start in range(len(far) if marks[side, place] == _OPEN else 0):
                end, pairs = start, np.uint64(0)
                while end < len(far) and marks[1 - side, end] == _OPEN and marks[side, place] == _OPEN:
                    pairs |= alphabet.pairs[far[end]]
                    end += 1
                    if (side and end == start + 1) or not _may_resemble(alphabet, word, far[start], pairs):
                        continue
                    form, edits = form_of(alphabet, own[place : place + 1], far[start:end], scratch)
                    if form == forms.UNLIKE or (end > start + 1 and form == forms.TYPO and edits > 1):
                        continue
                    _close(marks[side], place, 1)
                    _close(marks[1 - side], start, end - start)
                    letters = alphabet.offsets[word + 1] - alphabet.offsets[word]
                    real = facts.established[word] and facts.established[far[start]]
                    if form >= forms.INITIALS:
                        kind, doubt = ABBREVIATION, doubt + 0.5 + real
                        risky |= real
                    elif form == forms.TYPO:
                        kind, doubt = max(kind, SPELLING), doubt + 2 * edits / letters + real
                        risky |= real or 4 * edits > letters
                    else:
                        own_kind = SPACING if form == forms.JOINED else INFLECTION
                        kind = max(kind, own_kind if form in (forms.JOINED, forms.PLURAL) else SPELLING)
                        doubt += 0.2
    return kind, doubt, risky


@kernel
def _may_resemble(alphabet: Alphabet, word: int, first: int, pairs: np.uint64) -> bool:
    """Abbreviations keep the first letter, and typos most pairs of letters."""
    if alphabet.letters[alphabet.offsets[word]] == alphabet.letters[alphabet.offsets[first]]:
        return True
    if alphabet.values[word] >= 0:
        return bool(alphabet.values[first] >= 0)
    return 2 * bit_count(alphabet.pairs[word] & pairs) >= bit_count(alphabet.pairs[word] | pairs) - 3


@kernel
def bit_count(bits: np.uint64) -> int:
    """LLVM turns this into one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def rest_of(facts: WordFacts, text: Ids, marks: Ids) -> Rest:
    words = numbers = filler = 0
    cost = worst = paired_rarity = rarity = 0.0
    for place in range(len(text)):
        word = text[place]
        if facts.filler[word]:
            filler += marks[place] == _OPEN
            continue
        rarity += facts.rarity[word]
        if marks[place] != _OPEN:
            paired_rarity += facts.rarity[word]
            continue
        words += 1
        numbers += facts.alphabet.values[word] != NOT_A_NUMBER
        cost, worst = cost + facts.cost[word], max(worst, facts.cost[word])
    return Rest(words, numbers, cost, worst, filler, paired_rarity, rarity)
