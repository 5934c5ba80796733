"""An n-gram index: every short run of words in a corpus, with the contexts in which it stands.

A context is what is left of a text without the phrase. The empty phrase is number 0, and its contexts
are the texts themselves, so leaving a phrase out is swapping it for the empty one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs, Texts, offsets_of, ranges
from querykin.core.grouping import find_sorted, stable_argsort, top_k_per_group
from querykin.lexicon.corpus import Corpus, keyed, links, places_in_text, powers, running_keys, scrambled
from querykin.lexicon.structures import LONGEST_PHRASE
from querykin.text.hashing import Keys
from querykin.text.words import Words

EMPTY_PHRASE = 0
START, END = 1, 0
"""The edges of a text, as the place in a bigram of the word that would stand there."""
_HARDLY_EVER_LAST, _NEARLY_ALWAYS = 0.97, 0.8
_LONGEST_TEXT = 16
_CONTEXTS_TRIED = 300


@dataclass(frozen=True)
class Phrases:
    corpus: Corpus
    keys: Keys
    """Ascending."""
    words: Ids
    """Phrases by places, filled up with -1."""
    offsets: Longs
    """Where each phrase's uses start in `texts` and `contexts`."""
    texts: Ids
    contexts: Keys
    neighbors: Ids
    """Uses by sides: the word before and the word after, or -1."""

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        words = corpus.words
        text, start, length = _runs(words)
        sums, inverse = running_keys(words), powers(_LONGEST_TEXT, inverse=True)
        first, end = words.offsets[text], words.offsets[text + 1]
        keys = (sums[start + length] - sums[start]) * inverse[start - first]
        contexts = sums[start] - sums[first] + (sums[end] - sums[start + length]) * inverse[length]
        order = stable_argsort(keys)
        keys = keys[order]
        offsets = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True]) if len(keys) else np.zeros(2, int)
        examples = order[offsets[:-1]] if len(keys) else order
        rows = padded(words.ids, start[examples], length[examples]) if len(keys) else np.full((1, 4), -1)
        rows = rows.astype(np.int32)
        ids = np.r_[words.ids, np.int32(-1)]
        beside = (
            ids[np.where(start > first, start - 1, -1)],
            ids[np.where(start + length < end, start + length, -1)],
        )
        uses = text[order].astype(np.int32), contexts[order], np.stack(beside, axis=1)[order]
        return cls(corpus, keys_of(rows), rows, offsets, *uses)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def lengths(self) -> Longs:
        return np.count_nonzero(self.words >= 0, axis=1)

    @cached_property
    def owners(self) -> Longs:
        """The phrase of each use."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def users(self) -> Doubles:
        return np.bincount(self.owners, self.corpus.users[self.texts], len(self)).astype(np.float64)

    def find(self, rows: Ids) -> Longs:
        """Return the number of each padded phrase, or -1."""
        return find_sorted(self.keys, keys_of(rows))

    def spelled(self, phrases: Any) -> Texts:
        return joined(self.corpus.words.vocabulary, self.words[phrases])

    def uses(self, phrases: Any, most: int | None = None) -> tuple[Longs, Longs]:
        """Return the places of the phrases' uses, evenly thinned to `most`, and whose each is."""
        starts = self.offsets[phrases]
        counts = self.offsets[phrases + 1] - starts
        taken = counts if most is None else np.minimum(counts, most)
        which = np.repeat(np.arange(len(starts)), taken)
        _, steps = ranges(np.zeros_like(starts), taken)
        return starts[which] + steps * counts[which] // taken[which], which

    def dangling(self, edge: int, optional: Bools) -> Bools:
        """Mark the words that a finished text hardly ever has at this edge, `START` or `END`.

        That holds too for a word that nearly always has one and the same word beyond it. A word that is
        `optional`, such as a number, completes nothing.
        """
        single, double = (np.flatnonzero(self.lengths == length) for length in (1, 2))
        word, beyond, size = self.words[:, edge], self.words[:, 1 - edge], len(optional)
        users = np.bincount(self.words[single, 0], self.users[single], size)
        double = double[~optional[beyond[double]]]
        continued = np.bincount(word[double], self.users[double], size)
        usual = double[top_k_per_group(word[double], self.users[double])]
        completed = np.bincount(word[usual], self.users[usual], size)
        return ((continued > _HARDLY_EVER_LAST * users) | (completed > _NEARLY_ALWAYS * users)) & ~optional

    def holders(self, phrases: Any) -> Csr:
        """Return a matrix of the given phrases by the texts that hold them."""
        uses, which = self.uses(phrases)
        return links(which, self.texts[uses], (len(phrases), len(self.corpus)))

    def shared_contexts(self, one: Any, other: Any) -> tuple[Longs, Ids, Ids]:
        """Return the pair and its two texts for each context in which both its phrases stand."""
        counts = np.diff(self.offsets)
        flipped = counts[one] > counts[other]
        uses, pair = self.uses(np.where(flipped, other, one), _CONTEXTS_TRIED)
        wanted = keyed(self.contexts[uses], np.where(flipped, one, other)[pair])
        ascending, texts = self._by_context
        order = stable_argsort(wanted)  # searching in order spares most cache misses
        found = np.empty(len(order), np.int64)
        found[order] = find_sorted(ascending, wanted[order])
        pair, own, twin = pair[found >= 0], self.texts[uses[found >= 0]], texts[found[found >= 0]]
        return pair, np.where(flipped[pair], twin, own), np.where(flipped[pair], own, twin)

    @cached_property
    def _by_context(self) -> tuple[Keys, Ids]:
        keys = keyed(self.contexts, self.owners)
        order = stable_argsort(keys)
        return keys[order], self.texts[order]


def _runs(words: Words) -> tuple[Longs, Longs, Longs]:
    """Return the text, start and length of each phrase, the empty one included."""
    sizes, owners = np.diff(words.offsets), words.owners()
    usable = (sizes > 0) & (sizes <= _LONGEST_TEXT)
    room = np.where(usable[owners], sizes[owners] - places_in_text(words), 0)
    starts = [words.offsets[:-1][usable], *(np.flatnonzero(room > n) for n in range(LONGEST_PHRASE))]
    start = np.concatenate(starts)
    return owners[start].astype(np.int64), start, np.repeat(np.arange(len(starts)), [*map(len, starts)])


def padded(ids: Ids | Longs, starts: Any, lengths: Any) -> Ids:
    """Return runs of `ids` as rows of `LONGEST_PHRASE` words, filled up with -1."""
    rows = np.full((len(starts), LONGEST_PHRASE), -1, np.int32)
    for place in range(LONGEST_PHRASE):
        rows[lengths > place, place] = ids[starts[lengths > place] + place]
    return rows


def keys_of(rows: Ids) -> Keys:
    """Return the key of each padded phrase, which is the one that `text_keys` gives its text."""
    return (scrambled(rows) * powers(LONGEST_PHRASE - 1)).sum(axis=1)


def as_words(vocabulary: Texts, rows: Ids) -> Words:
    return Words(vocabulary, offsets_of(np.count_nonzero(rows >= 0, axis=1)), rows[rows >= 0])


def joined(vocabulary: Texts, rows: Ids, gap: str = " ") -> Texts:
    return Texts.of(as_words(vocabulary, rows).joined(gap))
