"""Learning which phrases stand in for each other although they do not look alike."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querykin.core.arrays import Bools, Doubles, Ids, Longs
from querykin.meaning.fusion.corpus import scrambled
from querykin.meaning.fusion.phrases import Phrases
from querykin.meaning.fusion.respelling import ACCEPTED
from querykin.meaning.fusion.trials import Outcomes, Trials, combined
from querykin.meaning.wordnet.grounding import Grounding


class Synonyms(NamedTuple):
    """Each pair once, as padded rows of words, the less used side first."""

    one: Ids
    other: Ids
    confidence: Doubles
    kept_count: Ids
    changed_count: Ids


def learn_synonyms(trials: Trials, numbers: Bools) -> Synonyms:
    phrases = trials.phrases
    one, other, contexts = trials.proposals()
    number_keys = (scrambled(phrases.words) * np.r_[numbers, False][phrases.words]).sum(axis=1)
    worth_trying = (number_keys[one] == number_keys[other]) & (contexts > 1)
    one, other = one[worth_trying], other[worth_trying]
    one, other = np.where(phrases.users[one] > phrases.users[other], [other, one], [one, other])

    involved, places = np.unique(np.r_[one, other], return_inverse=True)
    wordnet = Grounding(phrases.spelled(involved).arrow().to_pylist())
    first, second = places[: len(one)], places[len(one) :]
    outcomes, (landing, landing_back) = trials.outcomes(one, other), trials.landings(one, other)
    nested = _holds(phrases, one, other) | _holds(phrases, other, one)
    log_odds = (
        -6.5
        + 6 * np.sqrt(wordnet.synonymy(first, second))
        + 1.5 * np.minimum(outcomes.variety, 3)
        + combined(outcomes.log_odds(), np.minimum(landing, landing_back))
        + 4 * outcomes.retyped / (phrases.users[one] + 5)
        - 30 * trials.together(one, other) * ~nested
        - 20 * (wordnet.opposition(first, second) > 0)
    )
    accepted = np.flatnonzero((expit(log_odds) >= ACCEPTED) & (outcomes.variety > 0))
    kept = accepted[_of_right_length(phrases, one[accepted], other[accepted], outcomes.at(accepted))]
    confidence = np.minimum(expit(log_odds[kept]), 0.98)
    return Synonyms(
        phrases.words[one[kept]],
        phrases.words[other[kept]],
        confidence,
        outcomes.kept_count[kept],
        outcomes.changed_count[kept],
    )


def _holds(phrases: Phrases, one: Longs, other: Longs) -> Bools:
    outer, inner = phrases.words[one], phrases.words[other]
    return ((inner[:, :, None] == outer[:, None, :]).any(axis=2) | (inner < 0)).all(axis=1)  # type: ignore[no-any-return]


def _of_right_length(phrases: Phrases, one: Longs, other: Longs, outcomes: Outcomes) -> Bools:
    """Of the pairs with one difference, keep the longest that has all the support of the shortest.

    If "stand" gives way to "unit" only after "tv", the pair is "tv stand" and "tv unit".
    """
    rows, other_rows = phrases.words[one], phrases.words[other]
    own = ~(rows[:, :, None] == other_rows[:, None, :]).any(axis=2)
    other_own = ~(other_rows[:, :, None] == rows[:, None, :]).any(axis=2)
    sides = (scrambled(rows) * own).sum(axis=1), (scrambled(other_rows) * other_own).sum(axis=1)
    _, difference = np.unique(sides[0] * sides[0] + sides[1] * sides[1], return_inverse=True)
    lengths = phrases.lengths[one] + phrases.lengths[other]
    order = np.lexsort((-lengths, -outcomes.kept_count, difference))
    kept = np.zeros(len(one), np.bool_)
    kept[order[np.unique(difference[order], return_index=True)[1]]] = True
    return kept & ((sides[0] != 0) | (sides[1] != 0))
