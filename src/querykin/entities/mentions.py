"""Keys for runs of words that ignore the spaces between them, and the search for the longest known run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Bytes, Floats, Ids, Longs, Texts, offsets_of, ranges
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.sparse import best_of_each
from querykin.core.workers import Span, Workers, spans
from querykin.entities.ontology import EXACT, TYPO
from querykin.text.hashing import AHEAD, BASE, KeyIndex, Keys, key_of_hash, place_of, places_of
from querykin.text.normalize import fold_all
from querykin.text.numerals import ROMAN
from querykin.text.symspell import near_spellings
from querykin.text.words import Words, plain_words, positions_in, split_words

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


LONGEST_PART = 3
_SHORTEST_PART_BYTES = 3
_MOST_ENTITIES_OF_A_PART = 20
# A lone i, v or x is more often a letter.
_ROMAN_NUMERALS = {word: str(value) for word, value in ROMAN.items() if len(word) > 1}


class Senses(NamedTuple):
    """The entities that each name can stand for, in a group for each number of words that it is spelt in."""

    first_groups: Longs
    """By name, and one more at the end."""
    lengths: Ids
    """By group."""
    offsets: Longs
    """Where each group's senses start."""
    entities: Ids
    aliases: Ids

    def groups_of(self, names: Ids, lengths: Ids) -> Longs:
        """The group that is spelt in so many words, else the name's first."""
        groups = self.first_groups[names]
        others = np.flatnonzero(self.lengths[groups] != lengths)
        while len(others):
            groups[others] += 1
            passed = groups[others] == self.first_groups[names[others] + 1]
            groups[others[passed]] = self.first_groups[names[others[passed]]]
            others = others[~passed & (self.lengths[groups[others]] != lengths[others])]
        return groups

    def followed_by(self, more: "Senses") -> "Senses":
        return Senses(
            np.concatenate([self.first_groups[:-1], more.first_groups + len(self.lengths)]),
            np.concatenate([self.lengths, more.lengths]),
            np.concatenate([self.offsets[:-1], more.offsets + len(self.entities)]),
            np.concatenate([self.entities, more.entities]),
            np.concatenate([self.aliases, more.aliases]),
        )


def words_of(texts: Texts) -> Words:
    """The plain words of texts that are not folded yet."""
    return folded_words_of(Texts.of(fold_all(texts.arrow())))


def folded_words_of(texts: Texts) -> Words:
    """The words that names are matched by: plain, and with digits for Roman numerals."""
    words = plain_words(split_words(texts))
    spelled = words.vocabulary.arrow()
    numerals = pc.index_in(spelled, value_set=pa.array(list(_ROMAN_NUMERALS)))
    if numerals.null_count == len(numerals):
        return words
    return words.respelled(pc.coalesce(pa.array(list(_ROMAN_NUMERALS.values())).take(numerals), spelled))


def whole_names(aliases: Words, owners: Ids) -> tuple[KeyIndex, Senses]:
    lengths = np.diff(aliases.offsets)
    chosen = np.flatnonzero(lengths)
    keys = keys_of(aliases, hashes_of(aliases.vocabulary), aliases.offsets[chosen], lengths[chosen])
    return _indexed(keys, owners[chosen], chosen, lengths[chosen], most_entities=len(keys))


def part_names(aliases: Words, owners: Ids, wanted: KeyIndex) -> tuple[KeyIndex, Senses]:
    """The `wanted` short runs within longer aliases, such as surnames, unless many entities share them."""
    whole = np.diff(aliases.offsets)
    runs = []
    for length in range(1, LONGEST_PART + 1):
        counts = np.where(whole > length, whole - length + 1, 0)
        _, starts = ranges(aliases.offsets[:-1], counts)
        runs.append((starts, np.repeat(np.arange(len(whole)), counts), np.full(len(starts), length)))
    starts, chosen, lengths = map(np.concatenate, zip(*runs, strict=True))
    keys = keys_of(aliases, hashes_of(aliases.vocabulary), starts, lengths)
    telling = (np.diff(aliases.vocabulary.offsets) >= _SHORTEST_PART_BYTES) & ~are_numbers(aliases.vocabulary)
    kept = np.flatnonzero(((lengths > 1) | telling[aliases.ids[starts]]) & (places_of(wanted, keys) >= 0))
    return _indexed(keys[kept], owners[chosen[kept]], chosen[kept], lengths[kept], _MOST_ENTITIES_OF_A_PART)


def _indexed(
    keys: Keys, entities: Ids, aliases: Longs, lengths: Longs, most_entities: int
) -> tuple[KeyIndex, Senses]:
    """Of an entity's aliases with one key and length, the first stands for all."""
    distinct, names = np.unique(keys, return_inverse=True)
    spellings = names << 32 | lengths
    order = np.lexsort((aliases, spellings))
    spellings, entities, aliases = spellings[order], entities[order], aliases[order]
    kept = (np.diff(spellings, prepend=-1) != 0) | (np.diff(entities, prepend=-1) != 0)
    specific = np.bincount(spellings[kept] >> 32, minlength=len(distinct)) <= most_entities
    kept &= specific[spellings >> 32]
    groups, sizes = np.unique(spellings[kept], return_counts=True)
    first_groups = offsets_of(np.bincount(groups >> 32, minlength=len(distinct))[specific])
    senses = Senses(
        first_groups,
        groups.astype(np.int32),
        offsets_of(sizes),
        entities[kept],
        aliases[kept].astype(np.int32),
    )
    return KeyIndex.of(distinct[specific]), senses


_SHORTEST_TYPO = 4
_SHORTEST_LONE_TYPO = 5
_RARE_USES = 3


def near_words(
    typed: Texts, typed_mask: Bools, known: Texts, known_mask: Bools, workers: Workers
) -> tuple[Longs, Longs, Floats]:
    """The pairs of chosen words that are spelt nearly alike, and their edits. Numbers have no typos."""
    rows, columns = (
        np.flatnonzero(typed_mask & ~are_numbers(typed)),
        np.flatnonzero(known_mask & ~are_numbers(known)),
    )
    chosen = Texts.of(typed.arrow().take(rows)), Texts.of(known.arrow().take(columns))
    near = near_spellings(*chosen, workers, one_from=_SHORTEST_TYPO)
    return np.repeat(rows, near.degrees()), columns[near.indices], near.values


def start_alike(typed: Texts, rows: Longs, known: Texts, columns: Longs) -> Bools:
    """Few typos are in the first letter, where many real words differ: "cable", "fable", "table"."""
    one, other = (pc.utf8_slice_codeunits(words.arrow(), 0, 1) for words in (typed, known))
    return np.array(pc.equal(one.take(rows), other.take(columns)), np.bool_)


def read_typos(queries: Words, alias_words: Texts, workers: Workers) -> Readings:
    """The nearest word, and among equals the most used."""
    vocabulary, alias_hashes = queries.vocabulary, hashes_of(alias_words)
    uses = np.bincount(queries.ids, minlength=len(vocabulary))
    in_aliases = positions_in(vocabulary, alias_words)
    alias_uses = np.zeros(len(alias_words), np.int64)
    alias_uses[in_aliases[in_aliases >= 0]] = uses[in_aliases >= 0]

    everything = np.ones(len(alias_words), np.bool_)
    typed, meant, edits = near_words(vocabulary, in_aliases < 0, alias_words, everything, workers)
    # The fraction breaks ties whatever the order of the aliases.
    merits = alias_uses[meant] - 2.0**32 * edits.astype(np.float64) + alias_hashes[meant, 0] % 999_983 / 1e6
    best = best_of_each(typed, merits, len(vocabulary))
    typed, meant = typed[best[best >= 0]], meant[best[best >= 0]]

    plausible = start_alike(vocabulary, typed, alias_words, meant)
    plausible &= uses[typed] <= np.maximum(alias_uses[meant], _RARE_USES)
    plausible &= np.array(pc.utf8_length(vocabulary.arrow()))[typed] >= _SHORTEST_LONE_TYPO
    readings = Readings.as_typed(np.concatenate([hashes_of(vocabulary), alias_hashes[meant]]))
    readings.meant[typed] = len(vocabulary) + np.arange(len(typed))
    readings.plausible[typed] = plausible
    return readings
