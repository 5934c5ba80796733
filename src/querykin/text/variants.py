"""How two texts resemble each other in writing alone: spacing, numbers, inflection, typos, abbreviations.

This is the only classifier of variants. It says what a pair could be; the lexicon decides whether it is.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix
from rapidfuzz.process import cpdist

from querykin.core.arrays import Bools, Bytes, Ids, Longs
from querykin.text.language import Language
from querykin.text.normalize import LETTER, differing, strip_accents

ONE_EDIT_FROM, TWO_EDITS_FROM = 4, 7
"""The lengths from which a word may hold one typo, and two. Shorter words have too many near neighbours."""
_LONGEST_ABBREVIATION = 6
_PIECE = re.compile(rf"\d+(?:[.,/]\d+)*|{LETTER}+(?:\+\+|#)?")
_SOUNDS, _INNER_VOWELS, _REPEATS = (
    str.maketrans("kqzy", "ccsi"),
    re.compile("(?<=.)[aeiou]"),
    re.compile(r"(.)\1+"),
)
_IDEOGRAPH = re.compile("[\u3400-\u9fff]")
_NUMBER = re.compile(r"\d+(?:[.,/]\d+)*")
_YEAR = re.compile(r"(?:19(?=[3-9])|20(?=[0-2]))(\d\d)")
"""The years 1930 to 2029. Two digits stand for only one year, or 1911 would be the same as 2011."""


class Variant(IntEnum):
    """A pair gets the first kind that fits."""

    NONE = 0
    SPACING = 1
    """night stand, nightstand"""
    ACCENTS = 2
    NUMBER = 3
    """3, iii and three; 2012 and 12"""
    INFLECTION = 4
    TYPO = 5
    INITIALS = 6
    """cod, call of duty"""
    CLIPPING = 7
    """vac, vacuum"""
    CONTRACTION = 8
    """qt, quart"""


def allowed_edits(length: int) -> int:
    """How many typos a word of this length may hold."""
    return (length >= ONE_EDIT_FROM) + (length >= TWO_EDITS_FROM)


def consonant_skeleton(word: str) -> str:
    """A word's consonants, each once in a row, with those that sound alike as one. Many typos keep it."""
    return _REPEATS.sub(r"\1", _INNER_VOWELS.sub("", word.replace("ph", "f").translate(_SOUNDS)))


def pieces_of(text: str) -> list[str]:
    """The words of a folded text without punctuation, and with letters parted from numbers."""
    return [text] if text.isalpha() else _PIECE.findall(text.replace("'", ""))


class Resemblance(NamedTuple):
    """One entry for each pair. Letters are compared without spaces, punctuation or accents."""

    variant: Bytes
    edits: Ids
    """The optimal string alignment distance."""
    common_prefix: Ids
    common_suffix: Ids
    common_letters: Ids
    """The length of the longest common subsequence."""
    same_stems: Bools
    numbers_differ: Bools
    compounded: Bools
    """Whether one is the other with Chinese characters added, as "sofa bed" is "sofa" with a word added."""


class Spellings:
    """Folded texts, each prepared once for comparison with any of the others."""

    def __init__(self, texts: Sequence[str], language: Language) -> None:
        stem, number = cache(language.stem), cache(partial(in_digits, numerals=language.numerals))
        self._language = language
        self._pieces = pieces = [pieces_of(text) for text in texts]
        accented = list(map("".join, pieces))
        self.letters = np.array(list(map(strip_accents, accented)), object)
        self.lengths: Ids = np.fromiter(map(len, self.letters), np.int32, len(texts))
        self.word_counts: Ids = np.fromiter(map(len, pieces), np.int32, len(texts))
        self._last_word_starts = self.lengths - np.array(
            [len(words[-1]) if words else 0 for words in pieces], np.int32
        )
        self._ends_in_ideograph = np.array([bool(_IDEOGRAPH.match(text[-1:])) for text in accented], np.bool_)
        self._accented = _numbered(accented)
        self._stems = _numbered(["".join(map(stem, words)) for words in pieces])
        # A text that starts with "i" starts with the pronoun, not with the Roman numeral.
        digits = [
            " ".join(["i", *map(number, words[1:])] if words[:1] == ["i"] else map(number, words))
            for words in pieces
        ]
        self._in_digits = _numbered(digits)
        self._numbers = _numbered([" ".join(_NUMBER.findall(text)) for text in texts])
        self._values = _numbered(["", *(" ".join(_NUMBER.findall(text)) for text in digits)])[1:]
        self._initials = np.array([_initials(words) if len(words) > 1 else "" for words in pieces], object)

    def compare(self, one: Longs, other: Longs) -> Resemblance:
        """Compare the texts at `one[i]` and `other[i]`. The result is the same either way round."""
        short, long = np.where(self.lengths[one] <= self.lengths[other], [one, other], [other, one])
        few, letters = self.lengths[short], (self.letters[short], self.letters[long])
        edits, prefix, suffix, common = (
            cpdist(*letters, scorer=scorer, dtype=np.int32)
            for scorer in (OSA.distance, Prefix.similarity, Postfix.similarity, LCSseq.similarity)
        )
        same_value = self._in_digits[one] == self._in_digits[other]
        same_stems, same_numbers = (keys[one] == keys[other] for keys in (self._stems, self._numbers))
        # "ii" and "iii" are no typos of each other. A lone numeral may be a letter or a word, as in "x box".
        values = self._values[one], self._values[other]
        numbers_differ = ~(same_numbers | same_value) | (
            (values[0] != values[1]) & (np.minimum(*values) > 0) & (edits > 0)
        )
        compounded = (prefix == few) & (edits > 0) & self._ends_in_ideograph[long]
        shortened = (prefix > 0) & (few >= 2) & (common == few)
        one_word = self.word_counts[long] == 1
        # Of a phrase, a contraction keeps little more than a letter for each word, the last word's included.
        spans_words = shortened & ~one_word & (few <= self.word_counts[long] + 1)
        spans_words[spans_words] = [
            self._initials[phrase][-1] in text[1:]
            for phrase, text in zip(long[spans_words], letters[0][spans_words], strict=True)
        ]
        within_last_word = (self.word_counts[short] == self.word_counts[long]) & (
            few > self._last_word_starts[long]
        )
        variant = np.select(
            [
                (few == 0) | numbers_differ | compounded,
                self._accented[one] == self._accented[other],
                edits == 0,
                same_value,
                self._inflected(short, long, same_stems),
                self._mistyped(short, long, edits, suffix.copy()),
                shortened & (letters[0] == self._initials[long]),
                shortened & (prefix == few) & (few >= 3) & within_last_word,
                shortened
                & (few <= _LONGEST_ABBREVIATION)
                & ((prefix < few) | one_word)
                & (one_word | spans_words),
            ],
            list(Variant),
            Variant.NONE,
        )
        return Resemblance(
            variant.astype(np.uint8), edits, prefix, suffix, common, same_stems, numbers_differ, compounded
        )

    def _mistyped(self, short: Longs, long: Longs, edits: Ids, suffix: Ids) -> Bools:
        """Of two phrases, only the words that differ count, and there even a short word may hold one typo."""
        few, many = self.lengths[short], self.lengths[long]
        mistyped = (edits <= allowed_edits(TWO_EDITS_FROM)) & (many >= ONE_EDIT_FROM)
        phrases = mistyped & (np.minimum(self.word_counts[short], self.word_counts[long]) > 1)
        for pair in np.flatnonzero(phrases).tolist():
            cores = differing(" ".join(self._pieces[short[pair]]), " ".join(self._pieces[long[pair]]))
            shorter, longer = sorted((core.replace(" ", "") for core in cores), key=len)
            few[pair], many[pair], suffix[pair] = (
                len(shorter),
                len(longer),
                Postfix.similarity(shorter, longer),
            )
        # Letters added in front make another word: "men" and "women", "do" and "undo".
        prefixed = (suffix == few) & ((many - few >= 2) | (few == 0))
        mistyped &= (edits <= 1 + (many >= TWO_EDITS_FROM)) & ~prefixed
        return mistyped

    def _inflected(self, one: Longs, other: Longs, same_stems: Bools) -> Bools:
        inflected, is_inflection = same_stems.copy(), self._language.is_inflection
        for pair in np.flatnonzero(same_stems).tolist():
            words, other_words = self._pieces[one[pair]], self._pieces[other[pair]]
            if len(words) != len(other_words):
                words, other_words = ["".join(words)], ["".join(other_words)]
            inflected[pair] = all(
                a == b or is_inflection(a, b) for a, b in zip(words, other_words, strict=True)
            )
        return inflected


def variants_of(pairs: Sequence[tuple[str, str]], language: Language) -> list[Variant]:
    """Classify pairs of folded texts. For many pairs over few texts, `Spellings` is quicker."""
    places = np.arange(2 * len(pairs))
    spellings = Spellings([text for pair in pairs for text in pair], language)
    return [Variant(code) for code in spellings.compare(places[::2], places[1::2]).variant.tolist()]


def in_digits(word: str, numerals: dict[str, int]) -> str:
    """A number as digits without its century or leading zeros; any other word as it is."""
    if not word.isdigit():
        return str(numerals.get(word, word))
    year = _YEAR.fullmatch(word)
    return (year[1] if year else word).lstrip("0") or "0"


def _initials(words: list[str]) -> str:
    return "".join(word if word[0].isdigit() else word[0] for word in words)


def _numbered(texts: list[str]) -> NDArray[np.int32]:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
