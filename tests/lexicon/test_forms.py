import numpy as np
import pytest

from querykin.core.arrays import Texts
from querykin.lexicon import forms
from querykin.lexicon.ngrams import padded
from querykin.lexicon.plain import plain_of
from querykin.text.words import split_words


def plain(*texts):
    return plain_of(split_words(Texts.of(list(texts))))


@pytest.mark.parametrize(
    ("one", "other", "form"),
    [
        ("night stand", "nightstand", forms.JOINED),
        ("1 2", "12", forms.UNLIKE),
        ("3", "iii", forms.NUMERAL),
        ("three", "3", forms.NUMERAL),
        ("ii", "iii", forms.UNLIKE),
        ("v", "5", forms.SHORT_NUMERAL),
        ("2012", "12", forms.SHORT_NUMERAL),
        ("2012", "2013", forms.UNLIKE),
        ("x200", "x300", forms.UNLIKE),
        ("battery", "batteries", forms.PLURAL),
        ("knife", "knives", forms.PLURAL),
        ("sofa", "soffa", forms.TYPO),
        ("холодильник", "халодильник", forms.TYPO),
        ("mens", "womens", forms.UNLIKE),
        ("wired", "wireless", forms.UNLIKE),
        ("ac", "air conditioner", forms.INITIALS),
        ("l4d", "left 4 dead", forms.INITIALS),
        ("qt", "quart", forms.CONTRACTION),
        ("vac", "vacuum", forms.CUT),
        ("vacuum", "vacuum cleaner", forms.UNLIKE),
        ("a" * 40, "a" * 41, forms.UNLIKE),
    ],
)
def test_forms_are_the_same_either_way_round(one, other, form):
    words = plain(one, other)
    rows = padded(words.ids, words.offsets[:-1], np.diff(words.offsets))
    assert (
        forms.forms_of(forms.Alphabet.of(words.vocabulary), rows, rows[::-1].copy())[0].tolist() == [form] * 2
    )


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ('4" pipe', "4' pipe", False),
        ("$50", "50%", False),
        (".5 mm", "5 mm", False),
        ("s9+", "s9", False),
        ("c++", "c", False),
        ('4" pipe', "4 inch pipe", True),
        ("80's", "80s", True),
        ("r&b", "r and b", True),
    ],
)
def test_signs_that_carry_meaning_are_kept(one, other, equal):
    _, offsets, ids = plain(one, other)
    assert (ids[: offsets[1]].tolist() == ids[offsets[1] :].tolist()) == equal
