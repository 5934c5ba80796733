"""What querykin knows about a language: stems, word frequencies, stop words, numbers and word splitting.

Stems come from Snowball, frequencies from wordfreq and number words from num2words. Each is loaded on
first use, as most look-ups need none of them.
"""

import math
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec

from querykin.core.arrays import Bools, Texts
from querykin.core.errors import QuerykinError
from querykin.text.normalize import strip_accents

EUROPEAN = (
    "en",
    "de",
    "fr",
    "es",
    "pt",
    "it",
    "nl",
    "sv",
    "da",
    "nb",
    "fi",
    "pl",
    "cs",
    "hu",
    "ro",
    "ru",
    "tr",
)
_SEGMENTERS = {"zh": "jieba", "ja": "MeCab"}
LANGUAGES = (*EUROPEAN, *_SEGMENTERS)

_ROMAN_NUMERALS = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix"
ROMAN = {numeral: value for value, numeral in enumerate(_ROMAN_NUMERALS.split(), 1)}

_WORD_ZIPF = 3.0
"""Once in a million words. Below this, wordfreq's lists hold common typos too."""
_RARE_WORD_ZIPF = 1.5
_STOP_WORD_ZIPF = 6.3
"""Twice in a thousand words, which leaves articles, prepositions, pronouns and auxiliaries."""
_LONGEST_ENDING = 2
"""A longer ending makes another word more often than a plural: "lighting" is no form of "light"."""
_PLURAL_ACRONYM = re.compile(r"[b-df-hj-np-tv-xz]{2,}(?<!s)s")
_KANA, _HAN = re.compile("[\u3040-\u30ff]"), re.compile("[\u3400-\u9fff]")
_WORDS_FOR_DETECTION = 500
_PLAINLY_ENGLISH = 0.6
_LEAST_LEAD = 60
"""In hundredths of a Zipf unit for each word.

Names and jargon alone turn up in any language's list by chance.
"""
_STEMMING = threading.Lock()
"""A Snowball stemmer keeps state, and the server's threads share one."""


@dataclass(frozen=True)
class Language:
    """Get one from `language_named` or `detect_language`, so that its word lists are loaded once."""

    code: str

    @property
    def _library_code(self) -> str:
        """Snowball and num2words know Norwegian by its older code."""
        return "no" if self.code == "nb" else self.code

    @cached_property
    def _snowball(self) -> Callable[[str], str]:
        import Stemmer

        return Stemmer.Stemmer(self._library_code, 0).stemWord if self.code in EUROPEAN else str

    def stem(self, word: str) -> str:
        """Return the Snowball stem of a folded word, without accents."""
        # Snowball leaves "tvs" and "dvds" alone.
        if self.code == "en" and word.endswith("s") and _PLURAL_ACRONYM.fullmatch(word):
            return word[:-1]
        with _STEMMING:
            return strip_accents(self._snowball(word))

    def is_inflection(self, one: str, other: str) -> bool:
        """Return whether two different words are forms of one, as "battery" and "batteries" are."""
        near = one != other and abs(len(one) - len(other)) <= _LONGEST_ENDING
        return near and self.stem(one) == self.stem(other)

    @cached_property
    def frequencies(self) -> dict[str, float]:
        import wordfreq

        frequencies: dict[str, float] = wordfreq.get_frequency_dict(self.code)
        return frequencies

    def zipf(self, word: str) -> float:
        """Return how common a word is in general text: log10 of its uses in a billion words; 0 if unknown."""
        frequency = self.frequencies.get(word)
        return math.log10(frequency) + 9 if frequency else 0.0

    def is_word(self, word: str) -> bool:
        """Return whether a word is common in general text or, for English, occurs there and is in WordNet."""
        zipf = self.zipf(word)
        if zipf >= _WORD_ZIPF or not zipf or self.code != "en":
            return zipf >= _WORD_ZIPF
        from querykin.text.wordnet.database import shipped_wordnet

        # WordNet's rules for endings also accept slips such as "tilees" and "caseing".
        bases = shipped_wordnet().base_forms(word)
        return word in bases or (bool(bases) and zipf >= _RARE_WORD_ZIPF)

    def is_stop_word(self, word: str) -> bool:
        return self.zipf(word) >= _STOP_WORD_ZIPF

    @cached_property
    def numerals(self) -> dict[str, int]:
        """The small numbers that people write in letters: cardinals, ordinals and Roman numerals."""
        from num2words import num2words

        numerals = dict(ROMAN)
        if self.code in EUROPEAN:
            numerals |= {num2words(value, lang=self._library_code): value for value in range(21)}
            numerals |= {
                num2words(value, lang=self._library_code, to="ordinal"): value
                for value in range(1, 11)
                if self.code != "cs"  # num2words has no Czech ordinals
            }
        return numerals

    def numbers_among(self, words: Texts) -> Bools:
        """Return whether each word is a number, in digits or in letters."""
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        spelled = words.arrow()
        in_letters = pc.is_in(spelled, pa.array(self.numerals, spelled.type))
        return np.array(pc.or_(pc.match_substring_regex(spelled, r"^\pN"), in_letters), np.bool_)

    @property
    def lacks_segmenter(self) -> bool:
        """Whether the language is written without spaces, and the `cjk` extra is not installed."""
        return self.code in _SEGMENTERS and find_spec(_SEGMENTERS[self.code]) is None

    def segment(self, text: str) -> str:
        """Return the text with a space between its Chinese or Japanese words. Other text stays as it is."""
        if self.code not in _SEGMENTERS or self.lacks_segmenter:
            return text
        import logging

        import wordfreq

        logging.getLogger("jieba").disabled = True  # it reports loading its dictionary
        return _UNSPACED_RUN.sub(lambda run: " ".join(wordfreq.tokenize(run[0], self.code)), text)


_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"
_UNSPACED_RUN = re.compile(f"{_UNSPACED}+")
_SPACE_IN_UNSPACED_TEXT = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


def unsegment(text: str) -> str:
    """Return the text without the spaces that `Language.segment` puts in."""
    return text if text.isascii() else _SPACE_IN_UNSPACED_TEXT.sub("", text)


@cache
def language_named(code: str) -> Language:
    """Return the language with this code. A region is ignored, so pt-BR is Portuguese."""
    base = re.split("[-_]", code.lower())[0]
    base = "nb" if base == "no" else base
    if base not in LANGUAGES:
        raise QuerykinError(f"There is no language {code!r}. Choose from: {', '.join(LANGUAGES)}.")
    return Language(base) if base == code else language_named(base)


def detect_language(words: Sequence[str]) -> Language:
    """Return the language in which a log's words, given most used first, are commonest.

    English wins a near tie.
    """
    import wordfreq

    sample = [
        word
        for word in words[:_WORDS_FOR_DETECTION]
        if word.isalpha() and not (word.isascii() and len(word) < 3)
    ]
    japanese, chinese = (sum(bool(script.search(word)) for word in sample) for script in (_KANA, _HAN))
    if japanese + chinese > len(sample) / 2:
        return language_named("ja" if japanese > chinese / 4 else "zh")
    wanted, english = set(sample), language_named("en")
    if sum(english.zipf(word) >= _WORD_ZIPF for word in wanted) >= _PLAINLY_ENGLISH * len(wanted):
        return english  # without loading the other languages' lists

    @cache
    def familiarity(code: str) -> int:
        """Return the sum of the words' Zipf values, in hundredths.

        The list has a band for each, from 9 down.
        """
        bands = wordfreq.get_frequency_list(code, "small")
        return sum((900 - band) * len(wanted.intersection(members)) for band, members in enumerate(bands))

    likeliest = max(EUROPEAN, key=familiarity)
    lead = (familiarity(likeliest) - familiarity("en")) / len(wanted)
    return language_named(likeliest) if lead > _LEAST_LEAD else english
