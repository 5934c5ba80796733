"""The aliases of an ontology by key: whole ones, and the parts of them that may serve as short names."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Ids, Longs, Texts, offsets_of, ranges
from querykin.entities.spans import are_numbers, hashes_of, keys_of
from querykin.text.hashing import KeyIndex, Keys, places_of
from querykin.text.normalize import fold_all
from querykin.text.numerals import ROMAN
from querykin.text.words import Words, plain_words, split_words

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
