"""The aliases of an ontology by key: whole ones, and the parts of them that may serve as short names."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Ids, Longs, Texts, offsets_of
from querykin.core.text import fold_all
from querykin.meaning.entities.spans import are_numbers, hashes_of, keys_of
from querykin.meaning.hashing import KeyIndex, Keys
from querykin.meaning.words import Words, plain_words, ranges, split_words

LONGEST_PART = 3
_SHORTEST_PART_BYTES = 3
_MOST_ENTITIES_OF_A_PART = 20
# A lone i, v or x is more often a letter.
_ROMAN_NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}


class Senses(NamedTuple):
    """What each name can stand for, in order of entity."""

    offsets: Longs
    entities: Ids
    aliases: Ids
    lengths: Ids
    """In words, as the alias spells it."""

    def followed_by(self, more: "Senses") -> "Senses":
        offsets = np.concatenate([self.offsets, more.offsets[1:] + self.offsets[-1]])
        return Senses(offsets, *map(np.concatenate, zip(self[1:], more[1:], strict=True)))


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
    keys, _ = keys_of(aliases, hashes_of(aliases.vocabulary), aliases.offsets[chosen], lengths[chosen])
    return _indexed(keys, owners[chosen], chosen, lengths[chosen], most_entities=len(keys))


def part_names(aliases: Words, owners: Ids) -> tuple[KeyIndex, Senses]:
    """Short runs within longer aliases, such as surnames, unless many entities share them."""
    whole = np.diff(aliases.offsets)
    runs = []
    for length in range(1, LONGEST_PART + 1):
        counts = np.where(whole > length, whole - length + 1, 0)
        _, starts = ranges(aliases.offsets[:-1], counts)
        runs.append((starts, np.repeat(np.arange(len(whole)), counts), np.full(len(starts), length)))
    starts, chosen, lengths = map(np.concatenate, zip(*runs, strict=True))
    keys, sizes = keys_of(aliases, hashes_of(aliases.vocabulary), starts, lengths)
    lone_number = (lengths == 1) & are_numbers(aliases.vocabulary)[aliases.ids[starts]]
    kept = np.flatnonzero((sizes >= _SHORTEST_PART_BYTES) & ~lone_number)
    kept = kept[np.argsort(chosen[kept], kind="stable")]
    return _indexed(keys[kept], owners[chosen[kept]], chosen[kept], lengths[kept], _MOST_ENTITIES_OF_A_PART)


def _indexed(
    keys: Keys, entities: Ids, aliases: Longs, lengths: Longs, most_entities: int
) -> tuple[KeyIndex, Senses]:
    """`entities` must be ascending."""
    distinct, names = np.unique(keys, return_inverse=True)
    order = np.sort(names << 32 | np.arange(len(names))) & 0xFFFFFFFF
    names, entities, aliases, lengths = (column[order] for column in (names, entities, aliases, lengths))
    new_entity = (np.diff(names, prepend=-1) != 0) | (np.diff(entities, prepend=-1) != 0)
    specific = np.bincount(names[new_entity], minlength=len(distinct)) <= most_entities
    kept = specific[names] & (new_entity | (np.diff(lengths, prepend=0) != 0))
    offsets = offsets_of(np.bincount(names[kept], minlength=len(distinct))[specific])
    columns = (column[kept].astype(np.int32) for column in (entities, aliases, lengths))
    return KeyIndex.of(distinct[specific]), Senses(offsets, *columns)
