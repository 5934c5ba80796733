"""Splitting millions of texts into words, and numbering those."""

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bytes, Ids, Longs, Texts, ranges
from querykin.core.jit import kernel
from querykin.core.workers import spans
from querykin.text.hashing import Keys, Numbering, key_of_hash

_BLOCK_TEXTS = 50_000
_SPACE = ord(" ")


def number_words(texts: Texts) -> tuple[Texts, Longs, Ids]:
    """Return the vocabulary in order of first use, where each text's words start, and their ids."""
    numbering, offsets = Numbering(), np.zeros(len(texts) + 1, np.int64)
    ids, spellings = [np.empty(0, np.int32)], [pa.array([], pa.large_string())]
    for start, stop in spans(len(texts), _BLOCK_TEXTS):
        ends = texts.offsets[start + 1 : stop + 1] - texts.offsets[start]
        utf8 = np.array(texts.utf8[texts.offsets[start] : texts.offsets[stop]])
        room = (len(utf8) + len(ends)) // 2
        keys, places = np.empty(room, np.uint64), np.empty((room, 2), np.int64)
        count = _find_words(ends, utf8, keys, places, offsets[start : stop + 1])
        numbers, new = numbering.add(keys[:count])
        new_offsets, letters = ranges(places[new, 0], places[new, 1])
        ids.append(numbers)
        spellings.append(Texts(new_offsets, utf8[letters]).arrow())
    return (Texts.of(pa.concat_arrays(spellings)), offsets, np.concatenate(ids))


@kernel
def _find_words(ends: Longs, utf8: Bytes, keys: Keys, places: Longs, offsets: Longs) -> int:
    """Return each word's key, start and length. `offsets` counts on from its first entry."""
    count = place = 0
    for text in range(len(ends)):
        while place < ends[text]:
            start, key = place, np.uint64(0)
            while place < ends[text] and utf8[place] != _SPACE:
                key = key_of_hash(key + np.uint64(utf8[place]) + np.uint64(1))
                place += 1
            if place > start:
                keys[count], places[count, 0], places[count, 1] = key, start, place - start
                count += 1
            else:
                place += 1
        offsets[text + 1] = offsets[0] + count
    return count
