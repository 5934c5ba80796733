"""Learning which phrases stand in for each other although they do not look alike."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querykin.core.arrays import Bools, Bytes, Doubles, Ids, Longs
from querykin.core.workers import Workers
from querykin.lexicon.boundaries import END, START, dangling
from querykin.lexicon.corpus import ascending_distinct, scrambled
from querykin.lexicon.dictionary import listed_phrases
from querykin.lexicon.forms import KIND_OF_FORM, UNLIKE, Alphabet, forms_of
from querykin.lexicon.ngrams import Phrases
from querykin.lexicon.proposals import proposals_of
from querykin.lexicon.respelling import ACCEPTED
from querykin.lexicon.structures import ABBREVIATION, SYNONYM
from querykin.lexicon.substitutions import Outcomes, SubstitutionStats, combined
from querykin.text.wordnet.similarity import Grounding

USUAL_SENSE = 0.15


class Synonyms(NamedTuple):
    """Each pair once, as padded rows of words, the less used side first."""

    one: Ids
    other: Ids
    kind: Bytes
    confidence: Doubles
    kept_count: Ids
    changed_count: Ids


def learn_synonyms(
    trials: SubstitutionStats, alphabet: Alphabet, in_dictionary: Bools, workers: Workers
) -> Synonyms:
    phrases, numbers = trials.phrases, alphabet.digits
    exact, beside = proposals_of(phrases, workers)
    listed = listed_phrases(phrases, in_dictionary)
    pairs = np.r_[exact.pairs, beside.pairs]
    pairs = pairs[listed[pairs >> 32] & listed[pairs & 0xFFFFFFFF]]
    pairs = ascending_distinct(np.r_[pairs, exact.pairs[exact.contexts > 1]])
    one, other = pairs >> 32, pairs & 0xFFFFFFFF
    number_keys = (scrambled(phrases.words) * np.r_[numbers, False][phrases.words]).sum(axis=1)
    lasts = phrases.words[np.arange(len(phrases)), phrases.lengths - 1]
    whole = ~np.r_[dangling(phrases, START, numbers), True][phrases.words[:, 0]]
    whole &= ~np.r_[dangling(phrases, END, numbers), True][lasts]
    whole &= ~np.r_[numbers, True][phrases.words].all(axis=1)
    worth_trying = (number_keys[one] == number_keys[other]) & whole[one] & whole[other]
    one, other = one[worth_trying], other[worth_trying]
    one, other = np.where(phrases.users[one] > phrases.users[other], [other, one], [one, other])
    synonymy, opposed = _in_wordnet(phrases, one, other)
    nested = _holds(phrases, one, other) | _holds(phrases, other, one)
    # WordNet lists "screen" for "screen door", which is no use. "mower" keeps the head of "lawn mower".
    synonymy *= (synonymy >= USUAL_SENSE) & ~(nested & (lasts[one] != lasts[other]))
    letters = np.r_[np.diff(alphabet.offsets), 0][phrases.words].sum(axis=1)
    worth_trying = (
        (exact.support(one, other) > 1) & (np.minimum(letters[one], letters[other]) > 1) | (synonymy > 0)
    ) & ~opposed
    one, other, synonymy, nested = (column[worth_trying] for column in (one, other, synonymy, nested))

    outcomes, (landing, landing_back, _) = trials.outcomes(one, other), trials.landings(one, other)
    in_company = 1.2 * np.log1p(np.minimum(beside.support(one, other), 6)) + 6 * np.minimum(
        trials.company(one, other), 0.4
    )
    log_odds = (
        np.where(nested, -7, -6.5)
        + (synonymy > 0) * (4 * np.sqrt(synonymy) + 5 * synonymy + in_company)
        + 1.8 * np.minimum(outcomes.variety, 3)
        + combined(outcomes.log_odds(), np.minimum(landing, landing_back))
        + 4 * outcomes.retyped / (phrases.users[one] + 5)
        - 30 * trials.together(one, other) * ~nested
    )
    accepted = np.flatnonzero(expit(log_odds) >= ACCEPTED)
    kept = accepted[_of_right_length(phrases, one[accepted], other[accepted], outcomes.at(accepted))]
    confidence = np.minimum(expit(log_odds[kept]), 0.98)
    return Synonyms(
        phrases.words[one[kept]],
        phrases.words[other[kept]],
        _kinds(alphabet, phrases.words[one[kept]], phrases.words[other[kept]]),
        confidence,
        outcomes.kept_count[kept],
        outcomes.changed_count[kept],
    )


def _in_wordnet(phrases: Phrases, one: Longs, other: Longs) -> tuple[Doubles, Bools]:
    """The synonymy of each pair, and whether it is one of opposites. Two forms of one word are neither."""
    involved, places = np.unique(np.r_[one, other], return_inverse=True)
    wordnet = Grounding(phrases.spelled(involved).arrow().to_pylist())
    first, second = places[: len(one)], places[len(one) :]
    listed = wordnet.covered[first] & wordnet.covered[second]
    first, second = first[listed], second[listed]
    synonymy, opposed = np.zeros(len(one)), np.zeros(len(one), np.bool_)
    synonymy[listed] = wordnet.synonymy(first, second) * ~wordnet.share_base(first, second)
    opposed[listed] = wordnet.opposition(first, second) > 0
    return synonymy, opposed


def _kinds(alphabet: Alphabet, one: Ids, other: Ids) -> Bytes:
    """A respelling that holds only in some contexts turns up here, as do units such as "in" and "v"."""
    lengths = np.diff(alphabet.offsets)
    initials = [alphabet.letters[alphabet.offsets[rows[:, 0]]] for rows in (one, other)]
    tiny = np.minimum(lengths[one[:, 0]], lengths[other[:, 0]]) <= 2
    unit = (one[:, 1] < 0) & (other[:, 1] < 0) & tiny & (initials[0] == initials[1])
    form, edits = forms_of(alphabet, one, other)
    return np.select(
        [unit, (form != UNLIKE) & (edits < 2)], [ABBREVIATION, KIND_OF_FORM[form].astype(int)], SYNONYM
    ).astype(np.uint8)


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
    kept &= (sides[0] != 0) | (sides[1] != 0)  # the order of words alone makes no synonym
    return kept
