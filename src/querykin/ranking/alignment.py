"""Pairing off the words of two readings, and what is then left of each.

Each step is a kernel of its own over all pairs, as kernels that call each other deeply compile slowly.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.lexicon import forms
from querykin.lexicon.forms import NOT_A_NUMBER, Alphabet, bit_count, form_of
from querykin.lexicon.structures import LONGEST_PHRASE, widened

MOST_WORDS = 24
"""Longer texts are compared by their first words, and are never the same."""


class WordFacts(NamedTuple):
    alphabet: Alphabet
    cost: Floats
    """Minus the logarithm of the chance that leaving the word out keeps the clicks."""
    rarity: Floats
    filler: Bools
    established: Bools
    """In the dictionary or much used, and so unlikely to be a slip."""
    homes: Csr
    """Words by the few resources to which they lead most, with the share of their clicks."""
    synonyms: Csr
    """Words by the rows of `sides` that start with them, with minus the logarithm of the confidence."""
    sides: Ids
    """Padded phrases. Rows 2n and 2n + 1 are synonyms."""
    side_kinds: Bytes


class Pairs(NamedTuple):
    """Pairs of readings, with the words of all readings."""

    sides: Longs
    """Pairs by source and target."""
    offsets: Longs
    words: Ids


class Pairing(NamedTuple):
    unpaired: Longs
    """Pairs by sides: a bit for each word that has no partner."""
    kind: Bytes
    """Of the greatest liberty taken."""
    swapped: Doubles
    """The doubt in words paired as synonyms."""
    guessed: Doubles
    """The doubt in words paired by their look alone."""
    risky: Bools
    """Whether some such pair is of two real words or very short ones, or is an abbreviation."""
    reordered: Bools

    @classmethod
    def empty(cls, count: int) -> "Pairing":
        flags = np.zeros((2, count), np.bool_)
        return cls(np.zeros((count, 2), np.int64), np.zeros(count, np.uint8), *np.zeros((2, count)), *flags)


class Rests(NamedTuple):
    """Each is pairs by sides. Filler counts only in `filler`."""

    words: Doubles
    numbers: Doubles
    cost: Doubles
    worst: Doubles
    """The greatest cost of one word."""
    filler: Doubles
    paired_rarity: Doubles
    rarity: Doubles


@helper
def span_of(pairs: Pairs, pair: int, side: int) -> slice:
    start = pairs.offsets[pairs.sides[pair, side]]
    return slice(start, min(pairs.offsets[pairs.sides[pair, side] + 1], start + MOST_WORDS))


@helper
def run_of(start: int, size: int) -> int:
    """The bits of a run of words."""
    return ((1 << size) - 1) << start


@kernel
def pair_known(facts: WordFacts, pairs: Pairs, pairing: Pairing) -> None:
    """Pair equal words, and then synonyms."""
    synonyms = facts.synonyms
    for pair in range(len(pairs.sides)):
        one, other = pairs.words[span_of(pairs, pair, 0)], pairs.words[span_of(pairs, pair, 1)]
        own, far, last = run_of(0, len(one)), run_of(0, len(other)), -1
        for place in range(len(one)):
            for twin in range(len(other)):
                if one[place] == other[twin]:
                    fresh = own >> place & far >> twin & 1
                    if fresh and not facts.filler[one[place]]:
                        pairing.reordered[pair] |= twin < last
                        last = twin
                    # A word typed twice adds nothing, but a number does: 2 x 2 is not 2 x 4.
                    if fresh or not facts.alphabet.digits[one[place]]:
                        own, far = own & ~(1 << place), far & ~(1 << twin)
        for place in range(len(one)):
            for entry in range(synonyms.indptr[one[place]], synonyms.indptr[one[place] + 1]):
                side = widened(synonyms.indices[entry])
                run = _run_at(facts.sides, side, one, place)
                for twin in range(len(other) if run else 0):
                    other_run = _run_at(facts.sides, side ^ 1, other, twin)
                    if other_run and (own & run or far & other_run):
                        own, far = own & ~run, far & ~other_run
                        pairing.kind[pair] = max(pairing.kind[pair], facts.side_kinds[side])
                        pairing.swapped[pair] += synonyms.values[entry]
        pairing.unpaired[pair, 0], pairing.unpaired[pair, 1] = own, far


@helper
def _run_at(phrases: Ids, phrase: int, text: Ids, start: int) -> int:
    """The words that a phrase covers if it stands there, else 0."""
    size = 0
    while size < phrases.shape[1] and phrases[phrase, size] >= 0:
        if start + size >= len(text) or text[start + size] != phrases[phrase, size]:
            return 0
        size += 1
    return run_of(start, size)


def rests_of(facts: WordFacts, pairs: Pairs, unpaired: Longs) -> Rests:
    table = np.zeros((len(Rests._fields), len(unpaired), 2))
    _fill_rests(facts, pairs, unpaired, rests := Rests(*table))
    return rests


@kernel
def _fill_rests(facts: WordFacts, pairs: Pairs, unpaired: Longs, rests: Rests) -> None:
    for pair in range(len(unpaired)):
        for side in range(2):
            text = pairs.words[span_of(pairs, pair, side)]
            for place in range(len(text)):
                word, left = text[place], unpaired[pair, side] >> place & 1
                if facts.filler[word]:
                    rests.filler[pair, side] += left
                    continue
                rests.rarity[pair, side] += facts.rarity[word]
                if not left:
                    rests.paired_rarity[pair, side] += facts.rarity[word]
                    continue
                rests.words[pair, side] += 1
                rests.numbers[pair, side] += facts.alphabet.values[word] != NOT_A_NUMBER
                rests.cost[pair, side] += facts.cost[word]
                rests.worst[pair, side] = max(rests.worst[pair, side], facts.cost[word])


@kernel
def pair_lookalikes(facts: WordFacts, pairs: Pairs, tried: Longs, pairing: Pairing, scratch: Longs) -> None:
    """Try one unpaired word against a run of unpaired words, either way round."""
    alphabet, unpaired = facts.alphabet, pairing.unpaired
    for pair in tried:
        for side in range(2):
            own, far = pairs.words[span_of(pairs, pair, side)], pairs.words[span_of(pairs, pair, 1 - side)]
            for place in range(len(own)):
                for start in range(len(far) if unpaired[pair, side] >> place & 1 else 0):
                    word, end, sketch = own[place], start, np.uint64(0)
                    while unpaired[pair, 1 - side] >> end & unpaired[pair, side] >> place & 1:
                        sketch |= alphabet.pairs[far[end]]
                        end += 1
                        if end > start + LONGEST_PHRASE or (side and end == start + 1):
                            continue
                        if not _may_resemble(alphabet, word, far[start], sketch):
                            continue
                        form, edits = form_of(alphabet, own[place : place + 1], far[start:end], scratch)
                        if form == forms.UNLIKE or (end > start + 1 and edits > 1):
                            continue
                        unpaired[pair, side] &= ~(1 << place)
                        unpaired[pair, 1 - side] &= ~run_of(start, end - start)
                        letters = alphabet.offsets[word + 1] - alphabet.offsets[word]
                        real = (
                            form >= forms.TYPO and facts.established[word] and facts.established[far[start]]
                        )
                        shortened = form >= forms.INITIALS
                        pairing.kind[pair] = max(pairing.kind[pair], forms.KIND_OF_FORM[form])
                        pairing.guessed[pair] += max(0.2, 2 * edits / letters) + 0.3 * shortened + real
                        pairing.risky[pair] |= real or shortened or 4 * edits > letters


@helper
def _may_resemble(alphabet: Alphabet, word: int, first: int, sketch: np.uint64) -> bool:
    """Abbreviations keep the first letter, and typos most pairs of letters."""
    if alphabet.letters[alphabet.offsets[word]] == alphabet.letters[alphabet.offsets[first]]:
        return True
    if alphabet.values[word] >= 0:
        return bool(alphabet.values[first] >= 0)
    return 2 * bit_count(alphabet.pairs[word] & sketch) >= bit_count(alphabet.pairs[word] | sketch) - 3
