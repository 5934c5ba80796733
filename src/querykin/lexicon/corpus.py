"""Texts with their clicks, and the pooling of those that read alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs, offsets_of, ranges
from querykin.text.hashing import BASE, Keys
from querykin.text.words import Words

_FAVOURITES = 12
_LONGEST_ROW = 256


@dataclass(frozen=True)
class Corpus:
    words: Words
    clicks: Csr
    users: Doubles
    reformulations: Csr

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def favourites(self) -> Csr:
        """Each text's most clicked resources, the first one first."""
        clicks = self.clicks
        best = leading(np.repeat(np.arange(clicks.height), clicks.degrees()), clicks.values, _FAVOURITES)
        indptr = offsets_of(np.minimum(clicks.degrees(), _FAVOURITES))
        return Csr(indptr, clicks.indices[best], clicks.values[best], clicks.width)

    def busiest(self, count: int) -> tuple[Self, Longs]:
        """The `count` most typed texts, and their places here."""
        if len(self) <= count:
            return self, np.arange(len(self))
        # A fixed jitter settles ties, which would else go to the start of the alphabet.
        jitter = (scrambled(np.arange(len(self))) >> np.uint64(40)) / 2**24
        rows = np.sort(np.argpartition(-(self.users + jitter), count)[:count])
        clicks, reformulations = self.clicks.scipy()[rows], self.reformulations.scipy()[rows][:, rows]
        return type(self)(
            chosen(self.words, rows), Csr.of(clicks), self.users[rows], Csr.of(reformulations)
        ), rows

    def pooled(self, words: Words, keys: Keys | None = None) -> tuple[Self, Ids]:
        """One text for each distinct run of `words`, and where each text went. Empty ones stay apart.

        `keys`, if given, say which texts are alike.
        """
        groups, firsts = distinct(text_keys(words, apart=True) if keys is None else keys)
        size = len(firsts)
        clicks = _heads(_regrouped(self.clicks, groups, self.clicks.indices, (size, self.clicks.width)))
        reformulations = _regrouped(
            self.reformulations, groups, groups[self.reformulations.indices], (size, size)
        )
        return type(self)(
            chosen(words, firsts), clicks, np.bincount(groups, self.users).astype(np.float64), reformulations
        ), groups


def _regrouped(matrix: Csr, groups: Ids, columns: Ids, shape: tuple[int, int]) -> Csr:
    return Csr.of(csr_array((matrix.values, (np.repeat(groups, matrix.degrees()), columns)), shape=shape))


def _heads(clicks: Csr) -> Csr:
    """Long rows are cut to their most clicked resources, which bounds the cost of comparing two."""
    degrees = clicks.degrees()
    rows = np.flatnonzero(degrees > _LONGEST_ROW)
    long = ranges(clicks.indptr[rows], degrees[rows])[1]
    kept = np.ones(len(clicks.indices), np.bool_)
    kept[long] = False
    kept[long[leading(np.repeat(rows, degrees[rows]), clicks.values[long], _LONGEST_ROW)]] = True
    indptr = offsets_of(np.minimum(degrees, _LONGEST_ROW))
    return Csr(indptr, clicks.indices[kept], clicks.values[kept], clicks.width)


def links(sources: Any, targets: Any, shape: tuple[int, int], values: Any = None) -> Csr:
    """A matrix from its entries, which add up; each is 1 without `values`."""
    values = np.ones(len(sources), np.float32) if values is None else values
    return Csr.of(csr_array((values, (sources, targets)), shape=shape))


def chosen(words: Words, rows: Any) -> Words:
    return words.runs(words.offsets[rows], words.offsets[rows + 1] - words.offsets[rows])


def without(words: Words, dropped: Bools) -> Words:
    """Leave out the words of the vocabulary that `dropped` marks."""
    kept = ~dropped[words.ids]
    return Words(words.vocabulary, offsets_of(kept.view(np.uint8))[words.offsets], words.ids[kept])


def distinct(keys: Keys) -> tuple[Ids, Longs]:
    """Number equal keys alike, in order of first use. Also gives each number's first place."""
    order = np.argsort(keys)
    ascending, starts = keys[order], np.ones(len(keys), np.bool_)
    starts[1:] = ascending[1:] != ascending[:-1]
    first = np.empty_like(order)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    is_first = first == np.arange(len(keys))
    return (np.cumsum(is_first, dtype=np.int32) - 1)[first], np.flatnonzero(is_first)


def ascending_distinct(numbers: Any) -> Any:
    """Several times as fast as `np.unique`, which hashes."""
    numbers = np.sort(numbers)
    return numbers[ranks_within(numbers) == 0]


def scrambled(numbers: Any) -> Keys:
    """A hash of each whole number; that of -1 is 0."""
    keys = (numbers.astype(np.int64) + 1).view(np.uint64) * BASE
    keys ^= keys >> np.uint64(29)
    keys *= BASE
    keys ^= keys >> np.uint64(32)
    return keys  # type: ignore[no-any-return]


def keyed(keys: Keys, ids: Any) -> Keys:
    """One key for a key and an id. A plain sum would confuse the id with a word inside the key."""
    return scrambled(keys.view(np.int64)) * BASE + scrambled(ids)


def powers(count: int, inverse: bool = False) -> Keys:
    factor = np.uint64(pow(int(BASE), -1, 2**64)) if inverse else BASE
    return np.cumprod(np.r_[np.uint64(1), np.full(count, factor)], dtype=np.uint64)


def places_in_text(words: Words) -> Longs:
    return np.arange(len(words.ids)) - np.repeat(words.offsets[:-1], np.diff(words.offsets))


def running_keys(words: Words) -> Keys:
    """Running sums of hash(word) * BASE ** place, from which the key of any run of words follows."""
    terms = scrambled(np.arange(len(words.vocabulary)))[words.ids]
    terms *= powers(int(np.diff(words.offsets).max(initial=0)))[places_in_text(words)]
    sums = np.zeros(len(terms) + 1, np.uint64)
    np.cumsum(terms, out=sums[1:])
    return sums


def text_keys(words: Words, apart: bool = False) -> Keys:
    """Equal for equal runs of words. With `apart`, each text without words has a key of its own."""
    keys = np.diff(running_keys(words)[words.offsets])
    if apart:
        empty = np.flatnonzero(np.diff(words.offsets) == 0)
        keys[empty] = ~scrambled(empty)
    return keys


def places_among(ascending: Any, keys: Any) -> Longs:
    """Where each key first stands, or -1."""
    if not len(ascending):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(ascending, keys), len(ascending) - 1)
    return np.where(ascending[places] == keys, places, -1)


def leading(groups: Any, merits: Any, count: int = 1) -> Longs:
    """The places of each group's `count` greatest merits, by group and then best first. Groups are ids."""
    order = ordered(groups, merits)
    return order[ranks_within(groups[order]) < count]


def ordered(groups: Any, merits: Any) -> Longs:
    """By group, and then from the greatest merit down. One key sorts several times as fast as two."""
    bits = merits.astype(np.float32).view(np.int32).astype(np.int64)
    return np.argsort((groups.astype(np.int64) << 32) - (bits ^ (bits >> 31) & 0x7FFFFFFF), kind="stable")


def ranks_within(grouped: Any) -> Longs:
    """Each value's place in its run of equal values."""
    places = np.arange(len(grouped))
    starts = np.ones(len(grouped), np.bool_)
    starts[1:] = grouped[1:] != grouped[:-1]
    return places - np.maximum.accumulate(places * starts)
