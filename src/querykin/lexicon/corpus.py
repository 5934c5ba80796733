"""Queries as word ids with their clicks, and hash keys by which equal runs of words are found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs, offsets_of, ranges
from querykin.core.grouping import factorize, top_k, top_k_per_group
from querykin.text.hashing import BASE, Keys
from querykin.text.words import Words

_FAVOURITES = 12
_LONGEST_ROW = 256


@dataclass(frozen=True)
class Corpus:
    """Texts with their clicks (texts by resources), users and reformulations (texts by texts)."""

    words: Words
    clicks: Csr
    users: Doubles
    reformulations: Csr

    @classmethod
    def without_clicks(cls, words: Words) -> Self:
        size, none = len(words.offsets) - 1, np.zeros(0, np.int32)
        return cls(words, links(none, none, (size, 1)), np.ones(size), links(none, none, (size, size)))

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def favourites(self) -> Csr:
        """Each text's most clicked resources, the first one first."""
        clicks = self.clicks
        best = top_k_per_group(
            np.repeat(np.arange(clicks.height), clicks.degrees()), clicks.values, _FAVOURITES
        )
        indptr = offsets_of(np.minimum(clicks.degrees(), _FAVOURITES))
        return Csr(indptr, clicks.indices[best], clicks.values[best], clicks.width)

    def busiest(self, count: int) -> Longs:
        """Return the places of the `count` most typed texts, ascending."""
        if len(self) <= count:
            return np.arange(len(self))
        # A fixed jitter settles ties, which would else go to the start of the alphabet.
        jitter = (scrambled(np.arange(len(self))) >> np.uint64(40)) / 2**24
        return np.sort(top_k(self.users + jitter, count))

    def take(self, rows: Longs) -> Self:
        """Return some of the texts. `rows` must ascend."""
        if len(rows) == len(self):
            return self
        clicks, reformulations = self.clicks.scipy()[rows], self.reformulations.scipy()[rows][:, rows]
        return type(self)(self.words.take(rows), Csr.of(clicks), self.users[rows], Csr.of(reformulations))

    def pooled(self, words: Words, keys: Keys | None = None) -> tuple[Self, Ids]:
        """Return one text for each distinct run of `words`, and where each went. Empty ones stay apart.

        `keys`, if given, say which texts are alike.
        """
        groups, firsts = factorize(text_keys(words, apart=True) if keys is None else keys)
        size = len(firsts)
        clicks = truncated(_regrouped(self.clicks, groups, self.clicks.indices, (size, self.clicks.width)))
        reformulations = _regrouped(
            self.reformulations, groups, groups[self.reformulations.indices], (size, size)
        )
        return type(self)(
            words.take(firsts), clicks, np.bincount(groups, self.users).astype(np.float64), reformulations
        ), groups


def _regrouped(matrix: Csr, groups: Ids, columns: Ids, shape: tuple[int, int]) -> Csr:
    return Csr.of(csr_array((matrix.values, (np.repeat(groups, matrix.degrees()), columns)), shape=shape))


def truncated(clicks: Csr) -> Csr:
    """Cut long rows to their most clicked resources, which bounds the cost of comparing two."""
    degrees = clicks.degrees()
    rows = np.flatnonzero(degrees > _LONGEST_ROW)
    long = ranges(clicks.indptr[rows], degrees[rows])[1]
    kept = np.ones(len(clicks.indices), np.bool_)
    kept[long] = False
    kept[long[top_k_per_group(np.repeat(rows, degrees[rows]), clicks.values[long], _LONGEST_ROW)]] = True
    indptr = offsets_of(np.minimum(degrees, _LONGEST_ROW))
    return Csr(indptr, clicks.indices[kept], clicks.values[kept], clicks.width)


def links(sources: Any, targets: Any, shape: tuple[int, int], values: Any = None) -> Csr:
    """Build a sparse matrix from its entries, which add up. Without `values`, each is 1."""
    values = np.ones(len(sources), np.float32) if values is None else values
    return Csr.of(csr_array((values, (sources, targets)), shape=shape))


def cells(matrix: Csr, rows: Longs | Ids, columns: Longs | Ids) -> Floats:
    """Return the value at each row and column."""
    return matrix.scipy()[rows, columns] if len(rows) else np.zeros(0, np.float32)


def scrambled(numbers: Any) -> Keys:
    """Return a hash of each whole number. That of -1 is 0."""
    keys = (numbers.astype(np.int64) + 1).view(np.uint64) * BASE
    keys ^= keys >> np.uint64(29)
    keys *= BASE
    keys ^= keys >> np.uint64(32)
    return keys


def keyed(keys: Keys, ids: Any) -> Keys:
    """Combine keys with ids. A plain sum would confuse an id with a word inside the key."""
    return scrambled(keys.view(np.int64)) * BASE + scrambled(ids)


def powers(count: int, inverse: bool = False) -> Keys:
    """Return the powers of `BASE`, or of its inverse, from 0 to `count` and modulo 2 ** 64."""
    factor = np.uint64(pow(int(BASE), -1, 2**64)) if inverse else BASE
    return np.cumprod(np.r_[np.uint64(1), np.full(count, factor)], dtype=np.uint64)


def places_in_text(words: Words) -> Longs:
    return np.arange(len(words.ids)) - np.repeat(words.offsets[:-1], np.diff(words.offsets))


def running_keys(words: Words) -> Keys:
    """Return running sums of hash(word) * BASE ** place, from which the key of any run of words follows."""
    terms = scrambled(np.arange(len(words.vocabulary)))[words.ids]
    terms *= powers(int(np.diff(words.offsets).max(initial=0)))[places_in_text(words)]
    sums = np.zeros(len(terms) + 1, np.uint64)
    np.cumsum(terms, out=sums[1:])
    return sums


def text_keys(words: Words, apart: bool = False) -> Keys:
    """Return keys that are equal for equal texts. With `apart`, each text without words has its own."""
    keys = np.diff(running_keys(words)[words.offsets])
    if apart:
        empty = np.flatnonzero(np.diff(words.offsets) == 0)
        keys[empty] = ~scrambled(empty)
    return keys
