"""Texts as plain words, with the few signs that carry meaning spelt out."""

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Texts
from querykin.text.words import Words, bare_letters, parted_words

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


def plain_of(words: Words) -> Words:
    """Accents stay: see `Accents`."""
    spelled = words.vocabulary.arrow()
    signed = pc.match_substring_regex(spelled, "|".join(_SIGNS))
    if signed.true_count:
        spelt_out = spelled.filter(signed)
        for sign, word in _SIGNS.items():
            spelt_out = pc.replace_substring_regex(spelt_out, sign, word)
        words = words._replace(vocabulary=Texts.of(pc.replace_with_mask(spelled, signed, spelt_out)))
    return parted_words(words)


def has_accents(words: Words) -> Bools:
    """By text."""
    spelled = words.vocabulary.arrow()
    accented = np.array(pc.not_equal(spelled, bare_letters(spelled)), np.bool_)
    texts = np.zeros(len(words.offsets) - 1, np.bool_)
    texts[np.searchsorted(words.offsets, np.flatnonzero(accented[words.ids]), side="right") - 1] = True
    return texts
