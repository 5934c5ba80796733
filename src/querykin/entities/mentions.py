"""Mention detection: finding the runs of words in a text that are aliases of entities.

A phrase is looked up by its key, a polynomial hash of its letters that ignores spaces, so "new york" and
"newyork" have one key. A *name* is one such key in an index of aliases. A *sense* is one entity that a name
can stand for. Choosing between senses is left to `link`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Bytes, Floats, Ids, Longs, Texts, offsets_of, ranges
from querykin.core.grouping import top_k_per_group
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Span, Workers, spans
from querykin.entities.ontology import EXACT, TYPO
from querykin.text.hashing import AHEAD, BASE, KeyIndex, Keys, key_of_hash, place_of, places_of
from querykin.text.language import ROMAN
from querykin.text.normalize import fold_all
from querykin.text.symspell import near_spellings
from querykin.text.variants import ONE_EDIT_FROM
from querykin.text.words import Words, plain_words, positions_in, split_words

_BLOCK_TEXTS = 100_000
_LONGEST_MENTION = 64
_HASH, _POWER, _IS_NUMBER, _NAME = range(4)
"""The columns of `word_hashes`: the word's polynomial hash, BASE to the power of its length, whether it is a
number, and 1 + its position in the index of names (0 if it is no name), which `longest_mentions` fills in."""


class WordTable(NamedTuple):
    """The hashes of a vocabulary's words, and the alias word that each may be a typo of."""

    hashes: Keys
    """One row from `word_hashes` for each word, followed by rows for the corrections."""
    corrections: Ids
    """For each word, the row of `hashes` that holds its correction, or -1."""
    valid_alone: Bools
    """For each word, whether its correction counts even with no correctly typed word beside it."""

    @classmethod
    def without_corrections(cls, hashes: Keys) -> "WordTable":
        return cls(hashes, np.full(len(hashes), -1, np.int32), np.zeros(len(hashes), np.bool_))


class Mentions(NamedTuple):
    """The runs of words that are known names. Each array has one entry per mention."""

    texts: Ids
    starts: Longs
    """Where each mention starts in `Words.ids`."""
    lengths: Ids
    """In words."""
    names: Ids
    """Positions in the index of names."""
    matches: Bytes
    """Positions in `MATCHES`."""

    @classmethod
    def joined(cls, blocks: Sequence["Mentions"]) -> "Mentions":
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


def are_numbers(vocabulary: Texts) -> Bools:
    """Return whether each word starts with a digit, in any script."""
    firsts = vocabulary.utf8[vocabulary.offsets[:-1]]
    numbers, foreign = (firsts >= ord("0")) & (firsts <= ord("9")), np.flatnonzero(firsts > 127)
    numbers[foreign] = pc.utf8_is_numeric(pc.utf8_slice_codeunits(vocabulary.arrow().take(foreign), 0, 1))
    return numbers


def word_hashes(vocabulary: Texts) -> Keys:
    """Return a row for each word, from which the key of any phrase can be computed."""
    hashes = np.empty((len(vocabulary), 4), np.uint64)
    hashes[:, _IS_NUMBER] = are_numbers(vocabulary)
    _hash_words(np.array(vocabulary.offsets), np.array(vocabulary.utf8), hashes)
    return hashes


def phrase_keys(words: Words, hashes: Keys, starts: Longs, lengths: Longs | Ids) -> Keys:
    """Return the key of each phrase, given by its start in `words.ids` and its length in words."""
    keys = np.empty(len(starts), np.uint64)
    _fill_phrase_keys(words.ids, hashes, np.array(starts, np.int64), lengths.astype(np.int64), keys)
    return keys


def longest_mentions(
    words: Words, table: WordTable, names: KeyIndex, workers: Workers
) -> dict[Span, Mentions]:
    """Scan each text from the left for the longest names that do not overlap.

    Returns the mentions of each block of texts, under the block's range. A phrase that is no name as it was
    typed is tried again with its typos corrected.
    """
    offsets, blocks = words.offsets, spans(len(words.offsets) - 1, _BLOCK_TEXTS) or [(0, 0)]
    _look_up_words(table.hashes, names)

    def scan_block(start: int, stop: int) -> Mentions:
        capacity = offsets[stop] - offsets[start]
        kinds = (np.int32, np.int64, np.int32, np.int32, np.uint8)
        found = Mentions(*(np.empty(capacity, kind) for kind in kinds))
        count = _scan_for_names(offsets, words.ids, table, names, start, stop, found)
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
def _append_word(hashed: np.uint64, hashes: Keys, word: int, previous: int) -> np.uint64:
    """Return the hash of a phrase with `word` added. `previous` is its last word so far, or -1."""
    if previous >= 0 and hashes[word, _IS_NUMBER] and hashes[previous, _IS_NUMBER]:
        hashed = hashed * BASE + np.uint64(32)  # "1 2" is not "12"
    return np.uint64(hashed * hashes[word, _POWER] + hashes[word, _HASH])


@kernel
def _fill_phrase_keys(ids: Ids, hashes: Keys, starts: Longs, lengths: Longs, keys: Keys) -> None:
    for run in range(len(starts)):
        hashed, previous = np.uint64(0), -1
        for place in range(starts[run], starts[run] + lengths[run]):
            hashed = _append_word(hashed, hashes, ids[place], previous)
            previous = ids[place]
        keys[run] = key_of_hash(hashed)


@kernel
def _scan_for_names(
    offsets: Longs,
    ids: Ids,
    table: WordTable,
    names: KeyIndex,
    start: int,
    stop: int,
    found: Mentions,
) -> int:
    """Write the mentions in the texts from `start` to `stop` into `found`, and return their number."""
    count, loaded = 0, offsets[start]
    for text in range(start, stop):
        first, end = offsets[text], offsets[text + 1]
        while first < end:
            while loaded < min(first + AHEAD, len(ids)):
                prefetch(table.hashes, ids[loaded])
                prefetch(table.corrections, ids[loaded])
                prefetch(table.hashes, table.corrections[ids[max(loaded - AHEAD // 2, 0)]])
                loaded += 1
            # The hashes of the words from `first` on, as they were typed and with their typos corrected.
            typed = meant = np.uint64(0)
            typos, length, previous = 0, 0, -1
            for place in range(first, min(end, first + _LONGEST_MENTION)):
                word, run = ids[place], place + 1 - first
                correction = table.corrections[word]
                typos += correction >= 0
                typed = _append_word(typed, table.hashes, word, previous)
                meant = _append_word(meant, table.hashes, correction if correction >= 0 else word, previous)
                previous = word
                name = (
                    place_of(names, key_of_hash(typed))
                    if run > 1
                    else np.int64(table.hashes[word, _NAME]) - 1
                )
                match = EXACT
                if name < 0 and typos and (run > 1 or table.valid_alone[word]):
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
    """The entities that each name can stand for.

    A name's senses are grouped by the number of words in their aliases, so that the query "new york" prefers
    the alias "New York" to the alias "NewYork".
    """

    first_groups: Longs
    """For each name, its first group. One more entry ends the last name."""
    lengths: Ids
    """For each group, the number of words that its aliases are written in."""
    offsets: Longs
    """For each group, its first sense. One more entry ends the last group."""
    entities: Ids
    """For each sense, its entity."""
    aliases: Ids
    """For each sense, the alias that it comes from."""

    def groups_of(self, names: Ids, lengths: Ids) -> Longs:
        """Return the group of each name that has the given number of words, or else its first group."""
        groups = self.first_groups[names]
        others = np.flatnonzero(self.lengths[groups] != lengths)
        while len(others):
            groups[others] += 1
            passed = groups[others] == self.first_groups[names[others] + 1]
            groups[others[passed]] = self.first_groups[names[others[passed]]]
            others = others[~passed & (self.lengths[groups[others]] != lengths[others])]
        return groups

    def followed_by(self, more: "Senses") -> "Senses":
        """Return the senses of both, with the names of `more` numbered after these."""
        return Senses(
            np.concatenate([self.first_groups[:-1], more.first_groups + len(self.lengths)]),
            np.concatenate([self.lengths, more.lengths]),
            np.concatenate([self.offsets[:-1], more.offsets + len(self.entities)]),
            np.concatenate([self.entities, more.entities]),
            np.concatenate([self.aliases, more.aliases]),
        )


def tokenize(texts: Texts) -> Words:
    """Fold texts and split them as `tokenize_folded` does."""
    return tokenize_folded(Texts.of(fold_all(texts.arrow())))


def tokenize_folded(texts: Texts) -> Words:
    """Split folded texts into words without accents or punctuation, with digits for Roman numerals."""
    words = plain_words(split_words(texts))
    spelled = words.vocabulary.arrow()
    numerals = pc.index_in(spelled, value_set=pa.array(list(_ROMAN_NUMERALS)))
    if numerals.null_count == len(numerals):
        return words
    return words.respelled(pc.coalesce(pa.array(list(_ROMAN_NUMERALS.values())).take(numerals), spelled))


def index_aliases(aliases: Words, owners: Ids) -> tuple[KeyIndex, Senses]:
    """Return an index of whole aliases, and their senses. `owners` holds each alias's entity."""
    lengths = np.diff(aliases.offsets)
    chosen = np.flatnonzero(lengths)
    keys = phrase_keys(aliases, word_hashes(aliases.vocabulary), aliases.offsets[chosen], lengths[chosen])
    return _index_senses(keys, owners[chosen], chosen, lengths[chosen], most_entities=len(keys))


def index_alias_parts(aliases: Words, owners: Ids, wanted: KeyIndex) -> tuple[KeyIndex, Senses]:
    """Return an index of the short phrases inside longer aliases, such as surnames, and their senses.

    Only the keys in `wanted` are indexed. A part that many entities share is left out.
    """
    whole = np.diff(aliases.offsets)
    runs = []
    for length in range(1, LONGEST_PART + 1):
        counts = np.where(whole > length, whole - length + 1, 0)
        _, starts = ranges(aliases.offsets[:-1], counts)
        runs.append((starts, np.repeat(np.arange(len(whole)), counts), np.full(len(starts), length)))
    starts, chosen, lengths = map(np.concatenate, zip(*runs, strict=True))
    keys = phrase_keys(aliases, word_hashes(aliases.vocabulary), starts, lengths)
    distinctive = (np.diff(aliases.vocabulary.offsets) >= _SHORTEST_PART_BYTES) & ~are_numbers(
        aliases.vocabulary
    )
    kept = np.flatnonzero(((lengths > 1) | distinctive[aliases.ids[starts]]) & (places_of(wanted, keys) >= 0))
    return _index_senses(
        keys[kept], owners[chosen[kept]], chosen[kept], lengths[kept], _MOST_ENTITIES_OF_A_PART
    )


def _index_senses(
    keys: Keys, entities: Ids, aliases: Longs, lengths: Longs, most_entities: int
) -> tuple[KeyIndex, Senses]:
    """Index aliases by key, leaving out the keys that have more than `most_entities` senses.

    Where an entity has several aliases with the same key and length, only the first is kept.
    """
    distinct, names = np.unique(keys, return_inverse=True)
    # Each distinct pair of a name and a length becomes one group.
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


_SEARCH_TWO_EDITS_FROM = 9
"""Later than `text.variants` allows two edits, because this search covers a log's whole vocabulary, in which
shorter words have so many neighbours at two edits that it would take several times as long."""
_SHORTEST_LONE_TYPO = 5
_RARE_USES = 3
"""A word that is used no more often than this may be a typo even of a rarer word."""


def typo_pairs(
    typed: Texts, typed_mask: Bools, known: Texts, known_mask: Bools, workers: Workers
) -> tuple[Longs, Longs, Floats]:
    """Return the pairs of masked words that are a typo apart: typed word, known word and edit distance.

    Numbers are left out, because a different digit makes a different number.
    """
    rows, columns = (
        np.flatnonzero(typed_mask & ~are_numbers(typed)),
        np.flatnonzero(known_mask & ~are_numbers(known)),
    )
    chosen = Texts.of(typed.arrow().take(rows)), Texts.of(known.arrow().take(columns))
    near = near_spellings(*chosen, workers, ONE_EDIT_FROM, _SEARCH_TWO_EDITS_FROM)
    return np.repeat(rows, near.degrees()), columns[near.indices], near.values


def same_first_letter(typed: Texts, rows: Longs, known: Texts, columns: Longs) -> Bools:
    """Return whether `typed[rows]` and `known[columns]` start with the same letter.

    Few typos are in the first letter, where many real words differ: "cable", "fable", "table".
    """
    one, other = (pc.utf8_slice_codeunits(words.arrow(), 0, 1) for words in (typed, known))
    return np.array(pc.equal(one.take(rows), other.take(columns)), np.bool_)


def correct_typos(queries: Words, alias_words: Texts, workers: Workers) -> WordTable:
    """Correct each query word that no alias has to the nearest alias word, and among ties the most used."""
    vocabulary, alias_hashes = queries.vocabulary, word_hashes(alias_words)
    uses = np.bincount(queries.ids, minlength=len(vocabulary))
    in_aliases = positions_in(vocabulary, alias_words)
    alias_uses = np.zeros(len(alias_words), np.int64)
    alias_uses[in_aliases[in_aliases >= 0]] = uses[in_aliases >= 0]

    everything = np.ones(len(alias_words), np.bool_)
    typed, meant, edits = typo_pairs(vocabulary, in_aliases < 0, alias_words, everything, workers)
    # Fewer edits count most, then more uses. The hash breaks ties whatever the order of the aliases.
    preference = np.argsort(np.lexsort((alias_hashes[:, _HASH], alias_uses)))
    best = top_k_per_group(typed, preference[meant] - len(preference) * edits)
    typed, meant = typed[best], meant[best]

    valid_alone = same_first_letter(vocabulary, typed, alias_words, meant)
    valid_alone &= uses[typed] <= np.maximum(alias_uses[meant], _RARE_USES)
    valid_alone &= np.array(pc.utf8_length(vocabulary.arrow()))[typed] >= _SHORTEST_LONE_TYPO
    table = WordTable.without_corrections(np.concatenate([word_hashes(vocabulary), alias_hashes[meant]]))
    table.corrections[typed] = len(vocabulary) + np.arange(len(typed))
    table.valid_alone[typed] = valid_alone
    return table
