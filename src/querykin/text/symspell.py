"""Finding the words that are a typo or two apart, among millions.

Two words within n edits become equal once at most n letters are deleted from each. So the known words
are indexed by the hashes of their deletions, and each hit is then checked.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Csr, Ids, Longs, Texts, offsets_of
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Workers, spans
from querykin.text.hashing import AHEAD, BASE, KeyIndex, Keys, bucket_of, key_of_hash, look_ahead

LONGEST_WORD = 32
_BLOCK_WORDS = 20_000


class _Spelled(NamedTuple):
    offsets: Longs
    letters: Ids
    edits: Longs
    """How many each word allows; -1 if it is too long to take part."""


def near_spellings(typed: Texts, known: Texts, workers: Workers, one_from: int = 5, two_from: int = 9) -> Csr:
    """Return a matrix of typed by known words, with the edits between those that are near but not equal.

    An edit adds, drops or changes a letter, or swaps two neighbours. A pair may differ by one edit if the
    longer word has `one_from` letters, and by two if it has `two_from`.
    """
    typed_words, known_words = (_spelled(texts, one_from, two_from) for texts in (typed, known))
    # A key's last bits give way to its word's id, so that a plain sort builds the index.
    id_mask = np.uint64((1 << len(known).bit_length()) - 1)
    entries, owners = _deletions(known_words, 0, len(known))
    entries &= ~id_mask
    entries |= owners.view(np.uint32)
    entries.sort()
    index = KeyIndex.of(entries)

    def search_block(start: int, stop: int) -> Longs:
        keys, owners = _deletions(typed_words, start, stop)
        pairs = np.empty(len(keys), np.int64)
        while (count := _collect_hits(index, id_mask, keys, owners, pairs)) > len(pairs):
            pairs = np.empty(count, np.int64)
        pairs = np.sort(pairs[:count])
        edits = np.zeros(count, np.int64)
        _count_edits(typed_words, known_words, pairs, np.empty((LONGEST_WORD + 1,) * 2, np.int64), edits)
        return np.stack([pairs, edits])[:, edits > 0]

    blocks = workers.map(search_block, spans(len(typed), _BLOCK_WORDS))
    pairs, edits = np.concatenate([np.empty((2, 0), np.int64), *blocks], axis=1)
    indptr = offsets_of(np.bincount(pairs >> 32, minlength=len(typed)))
    return Csr(indptr, pairs.astype(np.int32), edits.astype(np.float32), len(known))


def _spelled(texts: Texts, one_from: int, two_from: int) -> _Spelled:
    lengths = pc.utf8_length(texts.arrow()).to_numpy()
    letters = np.frombuffer(texts.utf8.tobytes().decode().encode("utf-32-le"), np.int32)
    edits = (lengths >= one_from).astype(np.int64) + (lengths >= two_from)
    return _Spelled(offsets_of(lengths), letters, np.where(lengths > LONGEST_WORD, -1, edits))


def _deletions(words: _Spelled, start: int, stop: int) -> tuple[Keys, Ids]:
    """Return the keys of each word with every allowed choice of letters deleted, and the word of each."""
    lengths, edits = np.diff(words.offsets[start : stop + 1]), words.edits[start:stop]
    counts = (edits >= 0) + (edits >= 1) * lengths + (edits >= 2) * (lengths * (lengths - 1) // 2)
    keys = np.empty(counts.sum(), np.uint64)
    _hash_deletions(words, start, stop, keys)
    return keys, np.repeat(np.arange(start, stop, dtype=np.int32), counts)


@kernel
def _hash_deletions(words: _Spelled, start: int, stop: int, keys: Keys) -> None:
    filled = 0
    for word in range(start, stop):
        first, end, edits = words.offsets[word], words.offsets[word + 1], words.edits[word]
        if edits < 0:
            continue
        # Deleting at `end` deletes nothing.
        for one in range(first if edits >= 1 else end, end + 1):
            for two in range(min(one + 1, end) if edits >= 2 else end, end + 1):
                hashed = np.uint64(0)
                for place in range(first, end):
                    if place != one and place != two:
                        hashed = hashed * BASE + np.uint64(words.letters[place])
                keys[filled] = key_of_hash(hashed)
                filled += 1


@kernel
def _collect_hits(index: KeyIndex, id_mask: np.uint64, keys: Keys, owners: Ids, pairs: Longs) -> int:
    """Write as many (typed, known) pairs as fit, and return how many there are."""
    count = 0
    for probe in range(len(keys)):
        look_ahead(index, keys, probe)
        first, end = bucket_of(index, keys[probe])
        for place in range(first, end):
            if (index.keys[place] ^ keys[probe]) <= id_mask:
                if count < len(pairs):
                    pairs[count] = np.int64(owners[probe]) << 32 | np.int64(index.keys[place] & id_mask)
                count += 1
    return count


@kernel
def _count_edits(typed: _Spelled, known: _Spelled, pairs: Longs, table: Longs, edits: Longs) -> None:
    """Fill `edits` for the first of each run of equal pairs, if it has no more than it allows."""
    for place in range(len(pairs)):
        prefetch(known.offsets, pairs[min(place + 2 * AHEAD, len(pairs) - 1)] & 0xFFFFFFFF)
        prefetch(known.letters, known.offsets[pairs[min(place + AHEAD, len(pairs) - 1)] & 0xFFFFFFFF])
        if place == 0 or pairs[place] != pairs[place - 1]:
            one, other = pairs[place] >> 32, pairs[place] & 0xFFFFFFFF
            distance = edit_distance(
                typed.letters[typed.offsets[one] : typed.offsets[one + 1]],
                known.letters[known.offsets[other] : known.offsets[other + 1]],
                table,
            )
            if distance <= typed.edits[one] or (distance <= 2 and distance <= known.edits[other]):
                edits[place] = distance


@helper
def edit_distance(one: Ids, other: Ids, table: Longs) -> int:
    """Return the optimal string alignment distance, worked out on the part where the words differ."""
    skip, rows, columns = 0, len(one), len(other)
    while rows and columns and one[skip] == other[skip]:
        skip, rows, columns = skip + 1, rows - 1, columns - 1
    while rows and columns and one[skip + rows - 1] == other[skip + columns - 1]:
        rows, columns = rows - 1, columns - 1
    for row in range(rows + 1):
        for column in range(columns + 1):
            best, i, j = row + column, skip + row - 1, skip + column - 1
            if row and column:
                changed = table[row - 1, column - 1] + (one[i] != other[j])
                best = min(changed, table[row - 1, column] + 1, table[row, column - 1] + 1)
                if row > 1 and column > 1 and one[i] == other[j - 1] and one[i - 1] == other[j]:
                    best = min(best, table[row - 2, column - 2] + 1)
            table[row, column] = best
    return int(table[rows, columns])
