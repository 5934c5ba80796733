"""Learning which phrases are other ways to write a phrase: typos, spacing, plurals and abbreviations."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from querykin.core.arrays import Bools, Bytes, Doubles, Ids, Longs
from querykin.core.workers import Workers
from querykin.lexicon import forms
from querykin.lexicon.click_similarity import Noise
from querykin.lexicon.corpus import ascending_distinct, leading, places_among
from querykin.lexicon.forms import KIND_OF_FORM, Alphabet, forms_of
from querykin.lexicon.ngrams import Phrases, joined
from querykin.lexicon.proposals import Proposals, pair_keys, proposals_of
from querykin.lexicon.structures import ABBREVIATION, INFLECTION
from querykin.lexicon.substitutions import SubstitutionStats, combined, measured_noise
from querykin.text.symspell import near_spellings
from querykin.text.wordnet.database import shipped_wordnet
from querykin.text.wordnet.similarity import Grounding
from querykin.text.words import positions_in

ESTABLISHED_USERS = 30
"""A word that so many type is no slip, whether or not a dictionary has it."""
ACCEPTED = 0.85
_STANDARD_WORDS = 30_000

_LOG_ODDS_OF_FORM = np.array([-np.inf, 3, 4, -np.inf, 3, -0.7, -1.5, -4, -3.5])
"""Before any evidence, by form."""


class Respellings(NamedTuple):
    """At most one for each variant. Both sides are padded rows of words."""

    variant: Ids
    standard: Ids
    kind: Bytes
    confidence: Doubles


def learn_respellings(phrases: Phrases, alphabet: Alphabet, workers: Workers) -> tuple[Respellings, Noise]:
    exact, beside = proposals_of(phrases, workers)
    one, other, form, edits = _lookalikes(phrases, [exact, beside], alphabet, workers)
    trivial = np.isin(form, (forms.JOINED, forms.PLURAL))
    trials = SubstitutionStats(phrases, measured_noise(phrases, one[trivial], other[trivial]))
    involved, places = np.unique(np.r_[one, other], return_inverse=True)
    texts = phrases.spelled(involved).arrow().to_pylist()
    wordnet = Grounding(texts)
    first, second = places[: len(one)], places[len(one) :]
    letters = np.r_[np.diff(alphabet.offsets), 0][phrases.words[involved]].sum(axis=1)

    # The standard side is the long form, the digits, or else the more used, a listed word counting more.
    users = phrases.users[involved]
    standing = users + wordnet.covered * np.minimum(2 * users, ESTABLISHED_USERS)
    flipped = np.select(
        [KIND_OF_FORM[form] == ABBREVIATION, form == forms.NUMERAL],
        [letters[first] > letters[second], alphabet.digits[phrases.words[one, 0]]],
        standing[first] > standing[second],
    )
    first, second = np.where(flipped, [second, first], [first, second])
    variant, standard = involved[first], involved[second]

    outcomes = trials.outcomes(variant, standard)
    landing, landing_back, apart = trials.landings(variant, standard)
    rarity = np.log(phrases.users[standard] / phrases.users[variant])
    is_word, typo = wordnet.covered[first], form == forms.TYPO
    shortened = KIND_OF_FORM[form] == ABBREVIATION
    kindred = wordnet.share_base(first, second)
    synonymy = np.where(kindred, 0, wordnet.synonymy(first, second))
    longer = np.where(letters[first] > letters[second], first, second)
    other_start = _initials(alphabet, phrases, variant) != _initials(alphabet, phrases, standard)
    typo_odds = (
        0.7 * (np.minimum(letters[longer] / np.maximum(edits, 1), 8) - 5.5)
        + np.clip(0.6 * (rarity - 2), -1.5, 1)
        - other_start * edits
        - 1.2 * (edits - 1)
        - 5 * is_word
        - 2 * (letters[first] <= 3)
    )
    landing = np.where(shortened, (landing + np.minimum(landing, landing_back)) / 2, landing)
    log_odds = (
        _LOG_ODDS_OF_FORM[form]
        + typo * typo_odds
        - 2.5 * (is_word & np.isin(form, (forms.CONTRACTION, forms.CUT)))
        - 4.0 * (np.isin(form, (forms.CONTRACTION, forms.CUT)) & (rarity < -1) & ~wordnet.covered[second])
        - 2.0 * ((form == forms.PLURAL) & (_has_own_entry(texts)[longer] | (letters[longer] <= 3)))
        - 3.0 * ((form == forms.JOINED) & (letters[longer] <= 3))
        + 5 * np.sqrt(synonymy) * (typo | shortened)
        + 0.7 * np.minimum(outcomes.contexts, 2)
        + 1.5 * np.log1p(np.minimum(beside.support(variant, standard), 6))
        + 6 * np.minimum(trials.company(variant, standard), 0.4)
        + combined(outcomes.log_odds(), landing)
        + 1.5 * np.log1p(np.minimum(outcomes.retyped, 5))
        - 8 * apart * (is_word & (typo | shortened))
        - 10 * trials.together(variant, standard)
        - 20 * (wordnet.opposition(first, second) > 0)
    )
    # Of a word's likely corrections, the nearest and most used one wins.
    likely = np.flatnonzero(expit(log_odds) >= ACCEPTED)
    merit = np.minimum(log_odds, 8) + rarity - 3 * edits - 3 * shortened
    best = likely[leading(variant[likely], merit[likely])]
    kind = np.where(typo & kindred, INFLECTION, KIND_OF_FORM[form]).astype(np.uint8)
    rows = phrases.words[variant[best]], phrases.words[standard[best]]
    return Respellings(*rows, kind[best], np.minimum(expit(log_odds[best]), 0.995)), trials.noise


def _lookalikes(
    phrases: Phrases, proposed: list[Proposals], alphabet: Alphabet, workers: Workers
) -> tuple[Longs, Longs, Longs, Longs]:
    """Pairs that resemble each other and share neither their first nor their last word."""
    sources = *(proposals.sides for proposals in proposed), *_by_writing(phrases, alphabet, workers)
    pairs = ascending_distinct(pair_keys(*np.concatenate(sources, axis=1)))
    one, other = pairs >> 32, pairs & 0xFFFFFFFF
    firsts, lasts = phrases.words[:, 0], phrases.words[np.arange(len(phrases)), phrases.lengths - 1]
    minimal = (firsts[one] != firsts[other]) & (lasts[one] != lasts[other])
    one, other = one[minimal], other[minimal]
    form, edits = forms_of(alphabet, phrases.words[one], phrases.words[other])
    # Longer pairs of typos are learnt word by word.
    words = phrases.lengths[one] + phrases.lengths[other]
    lone_letter = np.r_[np.diff(alphabet.offsets) == 1, False][
        np.c_[phrases.words[one], phrases.words[other]]
    ]
    simple = (form != forms.TYPO) | ((words + edits * (words > 2) <= 4) & ~lone_letter.any(axis=1))
    kept = (form != forms.UNLIKE) & simple & ~_is_piece(phrases, one, other, form)
    return one[kept], other[kept], form[kept], edits[kept]


def _is_piece(phrases: Phrases, one: Longs, other: Longs, form: Longs) -> Bools:
    """Where "book case" stands for "bookcase", "book" is neither its typo nor its abbreviation."""
    pieces = []
    for run, whole in ((one, other), (other, one)):
        together = (form == forms.JOINED) & (phrases.lengths[whole] == 1)
        words = phrases.words[run[together]].astype(np.int64)
        whole_words = np.broadcast_to(phrases.words[whole[together], :1].astype(np.int64), words.shape)
        pieces.append(pair_keys(words[words >= 0], whole_words[words >= 0]))
    single = phrases.lengths[one] + phrases.lengths[other] == 2
    pairs = pair_keys(phrases.words[one, 0].astype(np.int64), phrases.words[other, 0].astype(np.int64))
    return single & (form != forms.PLURAL) & (places_among(np.sort(np.concatenate(pieces)), pairs) >= 0)  # type: ignore[no-any-return]


def _by_writing(phrases: Phrases, alphabet: Alphabet, workers: Workers) -> list[tuple[Any, Any]]:
    """Pairs that need share no click: near spellings, words written apart or as initials, and numerals."""
    vocabulary = phrases.corpus.words.vocabulary
    words = np.flatnonzero(phrases.lengths == 1)
    spelled = phrases.spelled(words)
    usual = words[np.argsort(-phrases.users[words], kind="stable")[:_STANDARD_WORDS]]
    near = near_spellings(spelled, phrases.spelled(usual), workers, one_from=4, two_from=8)
    typed = np.repeat(words, near.degrees())
    nearest = leading(typed, phrases.users[usual[near.indices]] / 20**near.values, 3)

    runs = np.flatnonzero(phrases.lengths > 1)
    whole = positions_in(joined(vocabulary, phrases.words[runs], ""), spelled)
    numerals = words[alphabet.values[phrases.words[words, 0]] >= 0]
    values, digits = (column[phrases.words[numerals, 0]] for column in (alphabet.values, alphabet.digits))
    named, number = np.nonzero(values[~digits, None] == values[digits])
    return [
        (typed[nearest], usual[near.indices[nearest]]),
        (runs[whole >= 0], words[whole[whole >= 0]]),
        (numerals[~digits][named], numerals[digits][number]),
    ]


def _initials(alphabet: Alphabet, phrases: Phrases, chosen: Longs) -> Any:
    return alphabet.letters[alphabet.offsets[phrases.words[chosen, 0]]]


def _has_own_entry(texts: list[str]) -> Any:
    """A plural that WordNet lists as it stands may mean something else, as "glasses" and "news" do."""
    base_forms = shipped_wordnet().base_forms
    return np.array([text.endswith("s") and text in base_forms(text) for text in texts], np.bool_)
