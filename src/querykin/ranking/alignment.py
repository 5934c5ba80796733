"""Pairing off the words of two canonical queries, and what is then left of each.

Each step is a kernel of its own over all pairs, as kernels that call each other deeply compile slowly.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Floats, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.lexicon.structures import SAME_FROM, widened

_SAME_DOUBT = -float(np.log(SAME_FROM))
MOST_WORDS = 24
"""Longer texts are compared by their first words, and are never the same."""


class WordFacts(NamedTuple):
    """By word of the canonical queries, but for the last three fields."""

    is_number: Bools
    cost: Floats
    """Minus the logarithm of the chance that leaving the word out keeps the clicks."""
    rarity: Floats
    filler: Bools
    resource_shares: Csr
    """Words by the few resources to which they lead most, with the share of their clicks."""
    synonyms: Csr
    """Words by the rows of `sides` that start with them, with minus the logarithm of the confidence."""
    sides: Ids
    """Padded phrases. Rows 2n and 2n + 1 are synonyms."""
    side_kinds: Bytes


class Pairs(NamedTuple):
    """Pairs of canonical queries, with the words of all canonical queries."""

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
    """The doubt in words paired because the lexicon calls them the same."""
    guessed: Doubles
    """The doubt in words paired because it finds that likely."""
    reordered: Bools

    @classmethod
    def empty(cls, count: int) -> "Pairing":
        unpaired, kinds = np.zeros((count, 2), np.int64), np.zeros(count, np.uint8)
        return cls(unpaired, kinds, np.zeros(count), np.zeros(count), np.zeros(count, np.bool_))


class Leftovers(NamedTuple):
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
    """Return where the words of one side of a pair are in `pairs.words`."""
    start = pairs.offsets[pairs.sides[pair, side]]
    return slice(start, min(pairs.offsets[pairs.sides[pair, side] + 1], start + MOST_WORDS))


@helper
def run_of(start: int, size: int) -> int:
    """Return the bits of a run of words."""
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
                    if fresh or not facts.is_number[one[place]]:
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
                        doubts = pairing.guessed if synonyms.values[entry] > _SAME_DOUBT else pairing.swapped
                        doubts[pair] += synonyms.values[entry]
        pairing.unpaired[pair, 0], pairing.unpaired[pair, 1] = own, far


@helper
def _run_at(phrases: Ids, phrase: int, text: Ids, start: int) -> int:
    """Return the words that a phrase covers if it stands there, else 0."""
    size = 0
    while size < phrases.shape[1] and phrases[phrase, size] >= 0:
        if start + size >= len(text) or text[start + size] != phrases[phrase, size]:
            return 0
        size += 1
    return run_of(start, size)


def leftovers_of(facts: WordFacts, pairs: Pairs, unpaired: Longs) -> Leftovers:
    """Add up the words of each side that have no partner."""
    table = np.zeros((len(Leftovers._fields), len(unpaired), 2))
    _fill_leftovers(facts, pairs, unpaired, leftovers := Leftovers(*table))
    return leftovers


@kernel
def _fill_leftovers(facts: WordFacts, pairs: Pairs, unpaired: Longs, leftovers: Leftovers) -> None:
    for pair in range(len(unpaired)):
        for side in range(2):
            text = pairs.words[span_of(pairs, pair, side)]
            for place in range(len(text)):
                word, left = text[place], unpaired[pair, side] >> place & 1
                if facts.filler[word]:
                    leftovers.filler[pair, side] += left
                    continue
                leftovers.rarity[pair, side] += facts.rarity[word]
                if not left:
                    leftovers.paired_rarity[pair, side] += facts.rarity[word]
                    continue
                leftovers.words[pair, side] += 1
                leftovers.numbers[pair, side] += facts.is_number[word]
                leftovers.cost[pair, side] += facts.cost[word]
                leftovers.worst[pair, side] = max(leftovers.worst[pair, side], facts.cost[word])
