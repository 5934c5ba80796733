"""Keys for runs of words that ignore the spaces between them, and the search for the longest known run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Bytes, Ids, Longs, Texts
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Span, Workers, spans
from querykin.entities.linked import EXACT, TYPO
from querykin.text.hashing import AHEAD, BASE, KeyIndex, Keys, key_of_hash, place_of
from querykin.text.words import Words

_BLOCK_TEXTS = 100_000
_LONGEST_RUN = 64
_HASH, _POWER, _IS_NUMBER, _NAME = range(4)
"""The columns of `hashes_of`. The scan fills the last with the word's own place among the names, plus 1."""


class Readings(NamedTuple):
    """The words' hashes, and what each word may be a typo of."""

    hashes: Keys
    """A row for each word, from `hashes_of`; further rows may follow for the words in `meant`."""
    meant: Ids
    """Another row of `hashes`, or -1."""
    plausible: Bools
    """Whether that correction may stand without a correctly typed word beside it."""

    @classmethod
    def as_typed(cls, hashes: Keys) -> "Readings":
        return cls(hashes, np.full(len(hashes), -1, np.int32), np.zeros(len(hashes), np.bool_))


class Mentions(NamedTuple):
    """Runs of words that are known names, in order of position."""

    texts: Ids
    starts: Longs
    """Positions in `Words.ids`."""
    lengths: Ids
    names: Ids
    matches: Bytes

    @classmethod
    def joined(cls, blocks: Sequence["Mentions"]) -> "Mentions":
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


def are_numbers(vocabulary: Texts) -> Bools:
    firsts = vocabulary.utf8[vocabulary.offsets[:-1]]
    numbers, foreign = (firsts >= ord("0")) & (firsts <= ord("9")), np.flatnonzero(firsts > 127)
    numbers[foreign] = pc.utf8_is_numeric(pc.utf8_slice_codeunits(vocabulary.arrow().take(foreign), 0, 1))
    return numbers


def hashes_of(vocabulary: Texts) -> Keys:
    hashes = np.empty((len(vocabulary), 4), np.uint64)
    hashes[:, _IS_NUMBER] = are_numbers(vocabulary)
    _hash_words(np.array(vocabulary.offsets), np.array(vocabulary.utf8), hashes)
    return hashes


def keys_of(words: Words, hashes: Keys, starts: Longs, lengths: Longs | Ids) -> Keys:
    """The key of each run of words."""
    keys = np.empty(len(starts), np.uint64)
    _key_runs(words.ids, hashes, np.array(starts, np.int64), lengths.astype(np.int64), keys)
    return keys


def longest_mentions(
    words: Words, readings: Readings, names: KeyIndex, workers: Workers
) -> dict[Span, Mentions]:
    """By block of texts, the longest runs that are names, from the left and without overlaps."""
    offsets, blocks = words.offsets, spans(len(words.offsets) - 1, _BLOCK_TEXTS) or [(0, 0)]
    _look_up_words(readings.hashes, names)

    def scan_block(start: int, stop: int) -> Mentions:
        room = offsets[stop] - offsets[start]
        kinds = (np.int32, np.int64, np.int32, np.int32, np.uint8)
        found = Mentions(*(np.empty(room, kind) for kind in kinds))
        count = _scan(offsets, words.ids, readings, names, start, stop, found)
        return Mentions._make(column[:count].copy() for column in found)

    return dict(zip(blocks, workers.map(scan_block, blocks), strict=True))


@kernel
def _look_up_words(hashes: Keys, names: KeyIndex) -> None:
    for word in range(len(hashes)):
        hashes[word, _NAME] = place_of(names, key_of_hash(hashes[word, _HASH])) + 1


@kernel
def _hash_words(offsets: Longs, utf8: Bytes, hashes: Keys) -> None:
    for word in range(len(hashes)):
        hashed, power = np.uint64(0), np.uint64(1)
        for place in range(offsets[word], offsets[word + 1]):
            hashed, power = hashed * BASE + np.uint64(utf8[place]), power * BASE
        hashes[word, _HASH], hashes[word, _POWER] = hashed, power


@helper
def _extended(hashed: np.uint64, hashes: Keys, word: int, previous: int) -> np.uint64:
    if previous >= 0 and hashes[word, _IS_NUMBER] and hashes[previous, _IS_NUMBER]:
        hashed = hashed * BASE + np.uint64(32)  # "1 2" is not "12"
    return np.uint64(hashed * hashes[word, _POWER] + hashes[word, _HASH])


@kernel
def _key_runs(ids: Ids, hashes: Keys, starts: Longs, lengths: Longs, keys: Keys) -> None:
    for run in range(len(starts)):
        hashed, previous = np.uint64(0), -1
        for place in range(starts[run], starts[run] + lengths[run]):
            hashed = _extended(hashed, hashes, ids[place], previous)
            previous = ids[place]
        keys[run] = key_of_hash(hashed)


@kernel
def _scan(
    offsets: Longs, ids: Ids, readings: Readings, names: KeyIndex, start: int, stop: int, found: Mentions
) -> int:
    count, loaded = 0, offsets[start]
    for text in range(start, stop):
        first, end = offsets[text], offsets[text + 1]
        while first < end:
            while loaded < min(first + AHEAD, len(ids)):
                prefetch(readings.hashes, ids[loaded])
                prefetch(readings.meant, ids[loaded])
                prefetch(readings.hashes, readings.meant[ids[max(loaded - AHEAD // 2, 0)]])
                loaded += 1
            typed = meant = np.uint64(0)
            typos, length, previous = 0, 0, -1
            for place in range(first, min(end, first + _LONGEST_RUN)):
                word, run = ids[place], place + 1 - first
                correction = readings.meant[word]
                typos += correction >= 0
                typed = _extended(typed, readings.hashes, word, previous)
                meant = _extended(meant, readings.hashes, correction if correction >= 0 else word, previous)
                previous = word
                name = (
                    place_of(names, key_of_hash(typed))
                    if run > 1
                    else np.int64(readings.hashes[word, _NAME]) - 1
                )
                match = EXACT
                if name < 0 and typos and (run > 1 or readings.plausible[word]):
                    name, match = place_of(names, key_of_hash(meant)), TYPO
                if name >= 0:
                    length, found.names[count], found.matches[count] = run, name, match
            if length:
                found.texts[count], found.starts[count], found.lengths[count] = text, first, length
                count += 1
            first += max(length, 1)
    return count
