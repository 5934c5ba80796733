"""Sorting texts, which gives them ids in code-point order and finds the equal ones in the same pass.

It is a radix sort from the front. Each text is stood in for by a key of its next seven bytes, so most
passes read no text, and a prefix that a whole group shares, as URLs do, costs one pass for seven bytes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Bytes, Ids, Longs, Texts, offsets_of
from querykin.core.jit import jit, jit_inline

_KEY_BYTES = 7
_LENGTH_BITS = 4
_GOES_ON = _KEY_BYTES + 1
_SMALL = 24
_MAX_BITS = 16


def number_texts(texts: Texts) -> tuple[Texts, Ids]:
    """The distinct texts in order, and each text's place among them."""
    count = len(texts)
    order, is_first = np.arange(count, dtype=np.int32), np.zeros(count, np.bool_)
    if count:
        keys = np.empty(count, np.int64)
        # Waiting groups do not overlap and have two members or more.
        stack = np.empty((count // 2 + 1, 3), np.int32)
        offsets, utf8 = _frozen(texts)
        ends = np.empty(2**_MAX_BITS + 1, np.int32)
        _sort(offsets, utf8, order, keys, is_first, stack, np.empty_like(keys), np.empty_like(order), ends)
        del keys, stack
    ids = np.empty(count, np.int32)
    ids[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return take_texts(texts, order[is_first]), ids


def take_texts(texts: Texts, places: NDArray[np.integer]) -> Texts:
    starts = texts.offsets[places]
    offsets = offsets_of(texts.offsets[1:][places] - starts)
    utf8 = np.empty(offsets[-1], np.uint8)
    _copy(_frozen(texts)[1], starts, offsets, utf8)
    return Texts(offsets, utf8)


def _frozen(texts: Texts) -> tuple[Longs, Bytes]:
    """Some buffers are read-only, and numba would compile once for each kind."""
    offsets, utf8 = texts.offsets.view(), texts.utf8.view()
    offsets.flags.writeable = utf8.flags.writeable = False
    return offsets, utf8


@jit
def _copy(utf8: Bytes, starts: Longs, offsets: Longs, out: Bytes) -> None:
    for index in range(len(starts)):
        source, target = np.uint64(starts[index]), np.uint64(offsets[index])
        for step in range(np.uint64(offsets[index + 1] - offsets[index])):
            out[target + step] = utf8[source + step]


@jit
def _sort(
    offsets: Longs,
    utf8: Bytes,
    order: Ids,
    keys: Longs,
    is_first: Bools,
    stack: Ids,
    spare_keys: Longs,
    spare_order: Ids,
    ends: Ids,
) -> None:
    """A group on the stack is (start, stop, depth): its keys hold the bytes from `depth` on."""
    _load_keys(offsets, utf8, order, keys, np.int64(0))
    is_first[0] = True
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, len(order), 0
    height = 1
    while height:
        height -= 1
        start, stop, depth = stack[height, 0], stack[height, 1], np.int64(stack[height, 2])
        own_keys, own_order = keys[start:stop], order[start:stop]
        differing = _differing_bits(own_keys)
        while not differing and own_keys[0] & (2**_LENGTH_BITS - 1) == _GOES_ON:
            depth += _KEY_BYTES
            _load_keys(offsets, utf8, own_order, own_keys, depth)
            differing = _differing_bits(own_keys)
        if not differing:
            continue
        shift = 0
        if stop - start <= _SMALL:
            _insertion_sort(own_keys, own_order)
        else:
            shift = _distribute(own_keys, own_order, differing, spare_keys, spare_order, ends)
        run = 0
        for place in range(1, len(own_keys) + 1):
            if place == len(own_keys) or own_keys[place] >> shift != own_keys[run] >> shift:
                is_first[start + run] = True
                if place - run > 1:
                    stack[height, 0], stack[height, 1], stack[height, 2] = start + run, start + place, depth
                    height += 1
                run = place


@jit_inline
def _load_keys(offsets: Longs, utf8: Bytes, order: Ids, keys: Longs, depth: Any) -> None:
    """Below the bytes goes the length that is left, which tells a text's end from a zero byte."""
    # Two loops, so that the cache misses of each can overlap.
    for place in range(len(order)):
        first = offsets[order[place]] + depth
        keys[place] = first << _LENGTH_BITS | min(offsets[order[place] + 1] - first, _GOES_ON)
    for place in range(len(order)):
        first, left = keys[place] >> _LENGTH_BITS, keys[place] & (2**_LENGTH_BITS - 1)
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
    bits, shift = 8, 0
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
