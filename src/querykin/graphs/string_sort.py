"""Sorting texts, which gives them ids in code-point order and finds the equal ones in the same pass.

It is a radix sort from the front. Each text is stood in for by a key of its next seven bytes, so most
passes read no text, and a prefix that a whole group shares, as URLs do, costs one pass for seven bytes.
"""

from typing import Any

import numpy as np

from querykin.core.arrays import Bytes, Ids, Longs, Texts
from querykin.core.jit import jit, jit_inline, prefetch

_KEY_BYTES = 7
_LENGTH_BITS = 4
_LENGTH_MASK = 2**_LENGTH_BITS - 1
_GOES_ON = _KEY_BYTES + 1
_SMALL = 24
_MAX_BITS = 16
_FETCHED = 512
_AHEAD = 16


def number_texts(texts: Texts) -> tuple[Texts, Ids]:
    """The distinct texts in order, and each text's place among them."""
    count = len(texts)
    ids, order, keys = np.empty(count, np.int32), np.arange(count, dtype=np.int32), np.empty(count, np.int64)
    # These have room for the worst case, but only the pages that are written to take memory.
    out_offsets, out = np.zeros(count + 1, np.int64), np.empty(len(texts.utf8), np.uint8)
    stack, ends = np.empty((count + 1, 3), np.int32), np.empty(2**_MAX_BITS + 1, np.int32)
    # Some buffers are read-only, and numba would compile once for each kind.
    offsets, utf8 = texts.offsets.view(), texts.utf8.view()
    offsets.flags.writeable = utf8.flags.writeable = False
    spare = np.empty_like(keys), np.empty_like(order), ends
    distinct = _sort(offsets, utf8, order, keys, stack, spare, ids, out_offsets, out)
    return Texts(out_offsets[: distinct + 1], out[: out_offsets[distinct]]), ids


@jit
def _sort(
    offsets: Longs,
    utf8: Bytes,
    order: Ids,
    keys: Longs,
    stack: Ids,
    spare: tuple[Longs, Ids, Ids],
    ids: Ids,
    out_offsets: Longs,
    out: Bytes,
) -> int:
    """A group on the stack is (start, stop, depth): its keys hold the bytes from `depth` on.

    Groups come off the stack in order, so each text is copied out while it is still in the cache.
    """
    _load_keys(offsets, utf8, order, keys, np.int64(0))
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, len(order), 0
    height, distinct, fetched = min(len(order), 1), 0, 0
    while height:
        height -= 1
        start, stop, depth = stack[height, 0], stack[height, 1], np.int64(stack[height, 2])
        if stop - start <= _FETCHED and stop > fetched:
            first, fetched = max(start, fetched), min(start + _FETCHED, len(order))
            _fetch(offsets, utf8, order[first:fetched], ids)
        own_keys, own_order = keys[start:stop], order[start:stop]
        differing = _differing_bits(own_keys)
        while not differing and stop - start > 1 and own_keys[0] & _LENGTH_MASK == _GOES_ON:
            depth += _KEY_BYTES
            _load_keys(offsets, utf8, own_order, own_keys, depth)
            differing = _differing_bits(own_keys)
        if not differing:
            source, target = offsets[own_order[0]], out_offsets[distinct]
            length = offsets[own_order[0] + 1] - source
            for step in range(length):
                out[np.uint64(target + step)] = utf8[np.uint64(source + step)]
            for place in range(len(own_order)):
                ids[own_order[place]] = distinct
            distinct += 1
            out_offsets[distinct] = target + length
            continue
        shift = 0
        if stop - start <= _SMALL:
            _insertion_sort(own_keys, own_order)
        else:
            shift = _distribute(own_keys, own_order, differing, *spare)
        for place in range(len(own_keys) - 1, -1, -1):
            if not place or own_keys[place] >> shift != own_keys[place - 1] >> shift:
                stack[height, 0], stack[height, 1], stack[height, 2] = start + place, stop, depth
                height, stop = height + 1, start + place
    return distinct


@jit_inline
def _fetch(offsets: Longs, utf8: Bytes, order: Ids, ids: Ids) -> None:
    """Small groups would wait for memory one text at a time, so ask for many groups' texts at once."""
    for place in range(len(order)):
        prefetch(offsets, order[place])
        prefetch(ids, order[place])
    for place in range(len(order)):
        prefetch(utf8, offsets[order[place]])
        prefetch(utf8, offsets[order[place] + 1] - 1)


@jit_inline
def _load_keys(offsets: Longs, utf8: Bytes, order: Ids, keys: Longs, depth: Any) -> None:
    """Below the bytes goes the length that is left, which tells a text's end from a zero byte."""
    for place in range(len(order)):
        if place + 2 * _AHEAD < len(order):
            prefetch(offsets, order[place + 2 * _AHEAD])
            prefetch(utf8, offsets[order[place + _AHEAD]] + depth)
        first = offsets[order[place]] + depth
        left = min(offsets[order[place] + 1] - first, _GOES_ON)
        key, used = 0, min(left, _KEY_BYTES)
        if first + _KEY_BYTES <= len(utf8):
            for step in range(_KEY_BYTES):
                key = key << 8 | utf8[np.uint64(first + step)]
            key >>= 8 * (_KEY_BYTES - used)
        else:
            for step in range(used):
                key = key << 8 | utf8[first + step]
        keys[place] = key << 8 * (_KEY_BYTES - used) << _LENGTH_BITS | left


@jit_inline
def _differing_bits(keys: Longs) -> int:
    bits = 0
    for place in range(len(keys)):
        bits |= keys[place] ^ keys[0]
    return bits


@jit_inline
def _insertion_sort(keys: Longs, order: Ids) -> None:
    for place in range(1, len(keys)):
        key, text, hole = keys[place], order[place], place
        while hole and keys[hole - 1] > key:
            keys[hole], order[hole] = keys[hole - 1], order[hole - 1]
            hole -= 1
        keys[hole], order[hole] = key, text


@jit_inline
def _distribute(
    keys: Longs, order: Ids, differing: int, spare_keys: Longs, spare_order: Ids, ends: Ids
) -> int:
    """A counting sort by the highest bits that differ. Returns the number of bits below them."""
    bits, shift = 6, 0
    while bits < _MAX_BITS and len(keys) >> bits > 1:
        bits += 1
    while differing >> shift >> bits:
        shift += 1
    mask = (1 << bits) - 1
    for digit in range(mask + 2):
        ends[digit] = 0
    for place in range(len(keys)):
        ends[np.uint64((keys[place] >> shift & mask) + 1)] += 1
    for digit in range(mask):
        ends[digit + 1] += ends[digit]
    for place in range(len(keys)):
        bucket = np.uint64(keys[place] >> shift & mask)
        target = np.uint64(ends[bucket])
        ends[bucket] += 1
        spare_keys[target], spare_order[target] = keys[place], order[place]
    for place in range(len(keys)):
        keys[place], order[place] = spare_keys[place], spare_order[place]
    return shift
