"""Whether what was typed could be, by its letters alone, a way to write some words of a title."""

import re
import unicodedata
from typing import NamedTuple, Self

from rapidfuzz.distance import OSA

from querykin.text.numerals import NUMERALS
from querykin.text.standard_analyzer import ENGLISH_STOP_WORDS

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_VALUES = {word: str(value) for value, word in enumerate(_ORDINALS.split(), 1)}
_VALUES |= {word: str(value) for word, value in NUMERALS.items()}
_MARKS, _NUMBER = re.compile(r"[ .,:;'·_]"), re.compile(r"\d+(?:\.\d+)?")
_YEAR = re.compile(r"(?:19|20)(\d\d)")
LONGEST_CLIPPING = 4


class Kinship(NamedTuple):
    kind: str
    prior: float
    """How likely such a likeness is to be meant, before any click is counted."""
    by_chance: bool
    """Whether words of different meaning are often alike in this way."""


class Spelled(NamedTuple):
    text: str
    key: str
    """Its letters and digits alone, without accents."""
    letters: int
    numbers: tuple[str, ...]
    value: str | None
    """Where it is a number or a year, its digits without the century."""

    @classmethod
    def of(cls, text: str) -> Self:
        bare = text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        value = (text[2:] if _YEAR.fullmatch(text) else text) if text.isdigit() else _VALUES.get(text)
        key = _MARKS.sub("", bare)
        return cls(text, key, sum(map(str.isalpha, key)), tuple(_NUMBER.findall(text)), value)


def kinship(typed: Spelled, title: Spelled) -> Kinship | None:
    if typed.value and typed.value == title.value:
        plainly = typed.text.isdigit() and not title.text.isdigit() and len(title.text) > 1
        return Kinship("number", 0.7, not plainly)
    if typed.numbers != title.numbers:
        return None
    if typed.key == title.key:
        accents_only = typed.text.isascii() != title.text.isascii()
        return Kinship("spelling" if accents_only else "spacing", 0.9, False)
    short, long = sorted((typed, title), key=lambda spelled: len(spelled.key))
    letters = short.letters
    if " " in typed.text and typed.text.count(" ") == title.text.count(" "):
        return None  # each word gets a rule of its own
    if letters >= 3 and long.key in (f"{short.key}s", f"{short.key}es", re.sub("y$", "ies", short.key)):
        return Kinship("inflection", 0.85, False)
    edits = OSA.distance(typed.key, title.key, score_cutoff=2)
    if (edits == 1 and letters >= 4) or (edits == 2 and letters >= 5 and typed.key[0] == title.key[0]):
        if _has_spare_word(typed, title, edits) or _has_spare_word(title, typed, edits):
            return None
        return Kinship("spelling", 0.8 if edits == 1 or letters >= 8 else 0.5, True)
    # A longer piece of the typed word is more often a word of its own, as "door" is in "doorbell".
    longest = LONGEST_CLIPPING - (short is title and " " not in long.text)
    if 2 <= letters <= longest and " " not in short.text and _abbreviates(short.key, long.text):
        return Kinship("abbreviation", 0.6 if " " in long.text else 0.3, True)
    return None


def _has_spare_word(phrase: Spelled, other: Spelled, edits: int) -> bool:
    """Whether the likeness is all in one of its words, as between "gear of" and "gears"."""
    return " " in phrase.text and any(OSA.distance(word, other.key) <= edits for word in phrase.text.split())


def _abbreviates(short: str, long: str) -> bool:
    """Of several words, their initials, perhaps without the small ones. Of one, some of its letters."""
    words = long.split()
    if words[0] in ENGLISH_STOP_WORDS or words[-1] in ENGLISH_STOP_WORDS:
        return False
    if sum(not word.isdigit() for word in words) == 1:
        letters = iter(long)
        return short[0] == long[0] and all(letter in letters for letter in short)
    return any(
        short == "".join(word if word.isdigit() else word[0] for word in words if word not in skipped)
        for skipped in ((), ENGLISH_STOP_WORDS)
    )
