"""Texts as plain words, with the few signs that carry meaning spelt out."""

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Texts
from querykin.meaning.words import Words, plain_words

# Without these 4" would read as 4', and $50 as 50%.
_SIGNS = {
    r"""(\d)("|'')""": r"\1 inch ",
    r"(\d)'([^s]|$)": r"\1 foot \2",
    r"^\.(\d)": r"0.\1",
    r"^-(\d)": r"minus \1",
    r"(\w)\+$": r"\1 plus",
    "%": " percent ",
    r"\$": " dollar ",
    "€": " euro ",
    "£": " pound ",
    "¥": " yen ",
    "¢": " cent ",
    r"\p{Sc}": " money ",
    "<": " less ",
    ">": " more ",
    "&": " and ",
}
_ACCENT = r"[\x{300}-\x{36f}ßæœøłđı]"


def plain_of(words: Words) -> Words:
    spelled = words.vocabulary.arrow()
    signed = pc.match_substring_regex(spelled, "|".join(_SIGNS))
    if signed.true_count:
        spelt_out = spelled.filter(signed)
        for sign, word in _SIGNS.items():
            spelt_out = pc.replace_substring_regex(spelt_out, sign, word)
        words = words._replace(vocabulary=Texts.of(pc.replace_with_mask(spelled, signed, spelt_out)))
    return plain_words(words)


def has_accents(words: Words) -> Bools:
    """By text."""
    spelled = words.vocabulary.arrow()
    foreign = np.flatnonzero(pc.invert(pc.string_is_ascii(spelled)))
    accented = np.zeros(len(spelled), np.bool_)
    accented[foreign] = pc.match_substring_regex(pc.utf8_normalize(spelled.take(foreign), "NFD"), _ACCENT)
    texts = np.zeros(len(words.offsets) - 1, np.bool_)
    texts[np.searchsorted(words.offsets, np.flatnonzero(accented[words.ids]), side="right") - 1] = True
    return texts
