"""Correcting a word from the site's own words and the rest of the query.

Each way to read the word (as typed, respelt, split, or joined to the next) is scored by a log-linear
noisy-channel model: how likely the typo is, and how well the result fits its neighbours.
scripts/fitting/spelling.py fits the weights.
"""

import json
import math
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from querykin.core.arrays import Ids
from querykin.lexicon.structures import SpellingIndex
from querykin.text.language import Language
from querykin.text.normalize import strip_accents
from querykin.text.variants import allowed_edits, consonant_skeleton

WEIGHTS_FILE = Path(__file__).with_name("spelling_weights.json")
_LONGEST_WORD = 40
_MOST_RESPELLINGS = 30
_LETTERS_PER_EDIT = 3
_MOST_EDITS = 3
_TEXTS_READ = 2000
"""Of a word's texts, an even sample, to see which other words it goes with."""
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEY_PLACES = {
    key: (row, column + row / 3) for row, keys in enumerate(_KEYBOARD) for column, key in enumerate(keys)
}


class Reading(NamedTuple):
    """What one typed word, or two, may stand for."""

    words: tuple[str, ...]
    typed_words: int
    features: dict[str, float]


@cache
def shipped_weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))


class Corrector:
    """Finds and scores the ways to read a word. `weights` replace the shipped ones, for fitting."""

    def __init__(
        self, index: SpellingIndex, language: Language, weights: Mapping[str, float] | None = None
    ) -> None:
        self._index, self._language, self._weights = index, language, weights

    def probabilities(self, readings: Sequence[Reading], log_priors: Sequence[float]) -> list[float]:
        """Return each reading's probability. They add up to 1."""
        weights = self._weights or shipped_weights()
        scores = [
            prior + sum(weights[name] * value for name, value in reading.features.items())
            for reading, prior in zip(readings, log_priors, strict=True)
        ]
        odds = [math.exp(score - max(scores)) for score in scores]
        return [each / sum(odds) for each in odds]

    def readings(self, words: Sequence[str], place: int, joinable: bool) -> list[Reading]:
        """Return the ways to read `words[place]`, the first as it was typed; none if it is beyond doubt.

        `joinable` says whether only a space parts it from the next word.
        """
        word, index = words[place], self._index
        found = list(self._joins(word, words[place + 1])) if joinable else []
        if self._may_be_misspelt(word):
            found += [*self._respellings(word), *self._splits(word)]
        if not found:
            return []
        is_word = self._language.is_word(word)
        as_typed = {
            "as typed": 1.0,
            "as typed: general frequency": self._language.zipf(word),
            "as typed: in the dictionary": is_word,
            "as typed: typed by others": math.log1p(self._count(word)),
            "as typed: short": 3 / max(len(word), 3),
            "as typed: no catalogue": not index.has_titles,
        }
        readings = [Reading((word,), 1, as_typed)]
        for reading in found:
            readings.append(reading._replace(features=reading.features | self._frequency(reading.words)))
        for reading in readings:
            reading.features.update(
                self._fit(reading.words, words[:place], words[place + reading.typed_words :])
            )
        # A word of the language is changed only where its neighbours ask for it.
        return [
            reading
            for number, reading in enumerate(readings)
            if not (number and is_word and reading.typed_words == 1)
            or reading.features["neighbours that fit"]
        ]

    def are_forms(self, one: str, other: str) -> bool:
        return one == other or self._language.is_inflection(one, other)

    def inflections(self, word: str) -> list[str]:
        """Return the site's other forms of a word, the most used first."""
        words, start = self._index.words, word[: max(2, len(word) - 3)]
        near = range(bisect_left(words, start), bisect_left(words, start + "\U0010ffff"))
        return sorted(
            (words[n] for n in near if self._language.is_inflection(word, words[n])), key=self._count
        )[::-1]

    def _may_be_misspelt(self, word: str) -> bool:
        """Return whether a word is in doubt. The catalogue decides, and without one the log does."""
        known = self._index.words.find(word)
        if known is not None and (self._index.in_titles[known] or not self._index.has_titles):
            return False
        # One sign changes the meaning of a size such as xxl, and of a word in Chinese, Japanese or Korean.
        wide = any(unicodedata.east_asian_width(sign) == "W" for sign in word)
        return len(set(word)) > 2 and len(word) <= _LONGEST_WORD and not wide

    def _near(self, word: str, most: int) -> list[tuple[str, int]]:
        found = process.extract(
            word, self._index.alphabetic, scorer=OSA.distance, score_cutoff=most, limit=None
        )
        # Letters added in front make another word: "men" and "women", "do" and "undo".
        near = [
            (w, int(edits))
            for w, edits, _ in found
            if edits < 2 or not (word.endswith(w) or w.endswith(word))
        ]
        return sorted(near, key=lambda each: (each[1], -self._count(each[0])))[:_MOST_RESPELLINGS]

    def _respellings(self, word: str) -> Iterator[Reading]:
        most = min((len(word) + 1) // _LETTERS_PER_EDIT, _MOST_EDITS)
        for written, edits in self._near(word, most):
            # Another form of a real word is no correction of it.
            inflected = self._language.is_inflection(word, written)
            is_form = inflected and (word == f"{written}s" or self._language.is_word(word))
            # Two words that were run together need a space, and must not lose the second.
            is_cut = edits > 1 and word.startswith(written) and self._bigram(written, word[len(written) :])
            if edits and not (is_form or is_cut):
                yield Reading((written,), 1, _channel(word, written, edits))

    def _splits(self, word: str) -> Iterator[Reading]:
        """Yield splits into two known words, or into one and a mistyped word that often stands by it."""
        for cut in range(1, len(word)):
            halves = word[:cut], word[cut:]
            known = [self._count(half) > 0 for half in halves]
            if all(known):
                yield self._split(halves, {})
            elif any(known) and min(map(len, halves)) > 2:
                wrong = known.index(False)
                for written, edits in self._near(halves[wrong], min(allowed_edits(len(halves[wrong])), 1)):
                    mended = (written, halves[1]) if wrong == 0 else (halves[0], written)
                    if self._bigram(*mended):
                        yield self._split(mended, _channel(halves[wrong], written, edits))

    def _split(self, halves: tuple[str, str], channel: dict[str, float]) -> Reading:
        seen = self._bigram(*halves)
        features = {
            "split": 1.0,
            "split: seen together": seen > 0,
            "split: times together": math.log1p(seen),
            "split: the whole is a word": self._language.is_word("".join(halves)),
            "split: a tiny half": max(4 - min(map(len, halves)), 0),
        }
        return Reading(halves, 1, features | channel)

    def _joins(self, word: str, following: str) -> Iterator[Reading]:
        index, joined = self._index, word + following
        known = [index.words.find(each) for each in (word, following)]
        unlisted = sum(each is None or (index.has_titles and not index.in_titles[each]) for each in known)
        whole, apart = self._count(joined), self._bigram(word, following)
        if whole > apart:
            features = {"join": 1.0, "join: unknown halves": unlisted, "join: seen apart": apart > 0}
            yield Reading(
                (joined,), 2, features | {"join: a tiny half": max(4 - min(len(word), len(following)), 0)}
            )

    def _frequency(self, written: tuple[str, ...]) -> dict[str, float]:
        ids = [self._index.words.find(word) or 0 for word in written]
        return {
            "frequency here": math.log(min(map(self._count, written))),
            "typed by others": all(self._index.in_queries[word] for word in ids),
            "not in the catalogue": self._index.has_titles
            and not all(self._index.in_titles[word] for word in ids),
            "general frequency": min(map(self._language.zipf, written)),
        }

    def _fit(self, written: tuple[str, ...], before: Sequence[str], after: Sequence[str]) -> dict[str, float]:
        """Return how well some words go with the rest of the query."""
        bigrams = [self._bigram(word, written[0]) for word in before[-1:]]
        bigrams += [self._bigram(written[-1], word) for word in after[:1]]
        own = self._texts(min(written, key=self._count))
        own = own[:: len(own) // _TEXTS_READ + 1]
        others = [texts for word in (*before, *after) if word.isalpha() and len(texts := self._texts(word))]
        shared = [int((texts[np.searchsorted(texts, own) % len(texts)] == own).sum()) for texts in others]
        return {
            "neighbours that fit": sum(count > 0 for count in bigrams),
            "times beside them": sum(map(math.log1p, bigrams)),
            "other words that fit": sum(count > 0 for count in shared) / max(len(shared), 1),
            "times with the other words": sum(map(math.log1p, shared)) / max(len(shared), 1),
        }

    def _count(self, word: str) -> int:
        known = self._index.words.find(word)
        return 0 if known is None else int(self._index.in_titles[known] + self._index.in_queries[known])

    def _texts(self, word: str) -> Ids:
        index, known = self._index, self._index.words.find(word)
        return (
            index.texts[:0] if known is None else index.texts[index.offsets[known] : index.offsets[known + 1]]
        )

    def _bigram(self, first: str, second: str) -> int:
        index = self._index
        one, other = index.words.find(first), index.words.find(second)
        if one is None or other is None:
            return 0
        place = int(np.searchsorted(index.bigrams, key := one << 32 | other))
        return (
            int(index.bigram_counts[place])
            if place < len(index.bigrams) and index.bigrams[place] == key
            else 0
        )


def _channel(typed: str, written: str, edits: int) -> dict[str, float]:
    """Return the features of the slip that turns the written word into the typed one."""
    typed, written = strip_accents(typed), strip_accents(written)
    edits = min(edits, OSA.distance(typed, written))
    changed = [pair for pair in zip(typed, written, strict=False) if pair[0] != pair[1]]
    substituted = len(typed) == len(written) and len(changed) == 1
    return {
        "edits": edits,
        "edits per letter": 5 * edits / len(typed),
        "first letter differs": typed[0] != written[0],
        "last letter differs": typed[-1] != written[-1],
        "final s differs": typed.endswith(("s", "z")) != written.endswith(("s", "z")),
        "doubling alone": _undoubled(typed) == _undoubled(written),
        "vowel for vowel": substituted and set(changed[0]) <= set("aeiouy"),
        "letters left out": max(len(written) - len(typed), 0),
        "letters swapped": sorted(typed) == sorted(written),
        "sounds alike": consonant_skeleton(typed) == consonant_skeleton(written),
        "neighbouring key": substituted and _are_neighboring_keys(*changed[0]),
    }


def _undoubled(word: str) -> list[str]:
    return [letter for letter, _ in groupby(word)]


def _are_neighboring_keys(one: str, other: str) -> bool:
    return (
        one in _KEY_PLACES and other in _KEY_PLACES and math.dist(_KEY_PLACES[one], _KEY_PLACES[other]) < 1.5
    )
