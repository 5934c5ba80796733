"""The words on which a finished text does not start or end."""

import numpy as np

from querykin.core.arrays import Bools
from querykin.lexicon.corpus import leading
from querykin.lexicon.ngrams import Phrases

START, END = 1, 0
"""Where in a pair of words the one in question stands."""


def dangling(phrases: Phrases, edge: int, optional: Bools) -> Bools:
    """Words that are hardly ever at this edge of a text, or that nearly always have one word beyond them.

    A word that is `optional`, such as a number, completes nothing.
    """
    single, double = (np.flatnonzero(phrases.lengths == length) for length in (1, 2))
    word, beyond, size = phrases.words[:, edge], phrases.words[:, 1 - edge], len(optional)
    users = np.bincount(phrases.words[single, 0], phrases.users[single], size)
    double = double[~optional[beyond[double]]]
    continued = np.bincount(word[double], phrases.users[double], size)
    usual = double[leading(word[double], phrases.users[double])]
    completed = np.bincount(word[usual], phrases.users[usual], size)
    return ((continued > 0.97 * users) | (completed > 0.8 * users)) & ~optional
