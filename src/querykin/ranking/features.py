"""Pairs of readings: their signals, the confidence that both want the same, and their relation."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querykin.core.arrays import Bytes, Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel
from querykin.lexicon.click_similarity import Profiles, agree, overlaps, proven_apart
from querykin.lexicon.forms import form_scratch
from querykin.lexicon.structures import BROADER, NARROWER, RELATED, SIBLING, SYNONYM, widened
from querykin.ranking.alignment import (
    MOST_WORDS,
    Pairing,
    Pairs,
    WordFacts,
    pair_known,
    pair_lookalikes,
    rests_of,
    span_of,
)
from querykin.ranking.candidates import ALIKE_FROM, Candidates
from querykin.text.hashing import Keys

_HARMLESS_COST = 0.5
SAME_FROM = 0.75
_UNACCOUNTED = 0.65
_RELATED_AT_MOST = 0.2
"""Among pairs that are hardly the same, those with more in common come first."""

SIGNALS = {
    "bias": 0,
    "words left over": -0.1,
    "cost of the words left over": -0.1,
    "words left on both sides": -0.1,
    "cost of the cheaper side": 0,
    "number on one side": -0.1,
    "numbers that differ": -0.1,
    "filler left over": -0.5,
    "share of words paired": 0.1,
    "no word paired": -0.1,
    "doubt in look-alikes": -1,
    "doubt in synonyms": -1,
    "order differs": -0.1,
    "letters in common": 0.1,
    "agreement of clicks": 0.1,
    "clicks proven alike": 0.1,
    "clicks proven apart": -0.1,
    "extra words belong to these results": 0.1,
    "retyped": 0.1,
}
"""Each with the least weight that it may be given, so that a quirk of one log cannot turn it round."""


class Judge(NamedTuple):
    offsets: Longs
    words: Ids
    users: Doubles
    sketches: Keys
    """The pairs of letters in each reading, filler apart."""
    profiles: Profiles
    reformulations: Csr
    facts: WordFacts


class Findings(NamedTuple):
    signals: Doubles
    """`SIGNALS` by pairs."""
    kinship: Doubles
    ceiling: Doubles
    """1 if the log accounts for every difference; else too low for the pair to be the same."""
    kind: Bytes
    otherwise: Bytes
    """The relation of a pair that is not the same."""

    def verdicts(self, weights: Doubles) -> tuple[Doubles, Bytes]:
        """Each pair's score and relation."""
        log_odds = sum(weight * signal for weight, signal in zip(weights, self.signals, strict=True))
        sameness = expit(log_odds) * self.ceiling
        scores = sameness + (1 - sameness) * _RELATED_AT_MOST * self.kinship
        return scores, np.where(sameness >= SAME_FROM, self.kind, self.otherwise)


def examine(judge: Judge, found: Candidates) -> Findings:
    facts, profiles, (source, target) = judge.facts, judge.profiles, found.sides.T
    pairs, pairing = Pairs(found.sides, judge.offsets, judge.words), Pairing.empty(len(source))
    pair_known(facts, pairs, pairing)
    tried = np.flatnonzero(pairing.unpaired.all(axis=1) & (found.thorough | (found.likeness >= ALIKE_FROM)))
    pair_lookalikes(facts, pairs, tried, pairing, form_scratch())
    rests = rests_of(facts, pairs, pairing.unpaired)
    words, numbers, cost, _, filler, paired, rarity = (rest[:, 0] + rest[:, 1] for rest in rests)
    (own, far), strangers = rests.words.T > 0, paired == 0

    dots = found.dots.copy()
    dots[dots < 0] = overlaps(profiles.clicks, source[dots < 0], target[dots < 0])[0]
    agreement, weight, keeps = agree(profiles, source, target, dots)
    belonging, retyped = np.zeros((2, len(source)))
    _fill_belonging(
        facts, pairs, profiles, pairing.unpaired, np.flatnonzero((dots > 0) & (words > 0)), belonging
    )
    _fill_reformulations(judge.reformulations, found.sides, retyped)
    retyped /= np.minimum(judge.users[source], judge.users[target]) + 1
    shared, numbered = paired / np.maximum(rarity, 1e-9), rests.numbers.T > 0
    signals = {
        "bias": np.ones(len(source)),
        "words left over": words > 0,
        "cost of the words left over": np.log1p(cost),
        "words left on both sides": own & far,
        "cost of the cheaper side": np.log1p(np.minimum(*rests.cost.T)),
        "number on one side": numbered[0] != numbered[1],
        "numbers that differ": numbered[0] & numbered[1],
        "filler left over": filler > 0,
        "share of words paired": shared,
        "no word paired": strangers,
        "doubt in look-alikes": pairing.guessed,
        "doubt in synonyms": pairing.swapped,
        "order differs": pairing.reordered,
        "letters in common": np.maximum(found.likeness, shared * (pairing.swapped > 0)),
        "agreement of clicks": np.where(weight > 0, agreement, 0.5),
        "clicks proven alike": weight * keeps,
        "clicks proven apart": weight * np.sqrt(1 - agreement**2),
        "extra words belong to these results": belonging,
        "retyped": retyped,
    }
    lengths = judge.offsets[found.sides + 1] - judge.offsets[found.sides]
    accounted = (
        ~(strangers | (own & far) | pairing.risky | (numbers > 0) | (np.maximum(*lengths.T) > MOST_WORDS))
        & ((keeps > 0.5) | (retyped > 0.2) | ~((pairing.guessed > 0) | pairing.reordered))
        & ((np.maximum(*rests.worst.T) < _HARMLESS_COST) | (weight * keeps > 0.5))
        & ~proven_apart(agreement, weight)
        & ((words == 0) | (weight < 0.7) | (keeps > 0.9))  # enough clicks overrule what a word usually does
    )
    reworded = (words + filler > 0) | pairing.reordered | (pairing.kind == 0)
    relation = np.select(
        [strangers, own & far & (np.maximum(*rests.words.T) <= 2), own & far, own, far],
        [_by_reach(profiles, source, target, dots, weight), SIBLING, RELATED, BROADER, NARROWER],
        RELATED,
    )
    return Findings(
        np.array([signals[name] for name in SIGNALS], np.float64),
        np.minimum(1, 0.6 * agreement**2 * (0.3 + 0.7 * weight) + 0.4 * shared + 2 * retyped),
        np.where(accounted, 1, _UNACCOUNTED * np.where(words > 0, 0.4 + 0.6 * weight, 1)),
        np.where(reworded, np.uint8(SYNONYM), pairing.kind),
        relation.astype(np.uint8),
    )


def _by_reach(profiles: Profiles, source: Longs, target: Longs, dots: Doubles, weight: Doubles) -> Longs:
    """One reading is narrower if the other's clicks often go to its results, and to many more."""
    relations, proven = np.full(len(dots), RELATED), np.flatnonzero(weight >= 0.85)
    (total, squares), (other_total, other_squares) = (
        profiles.sizes[side[proven]].T for side in (source, target)
    )
    collision = dots[proven] / (total * other_total)
    focus, other_focus = squares / total**2, other_squares / other_total**2
    relations[proven[(focus > 2 * other_focus) & (collision > 0.8 * other_focus)]] = BROADER
    relations[proven[(other_focus > 2 * focus) & (collision > 0.8 * focus)]] = NARROWER
    return relations


@kernel
def _fill_belonging(
    facts: WordFacts, pairs: Pairs, profiles: Profiles, unpaired: Longs, tried: Longs, belonging: Doubles
) -> None:
    """How surely every unpaired word leads where the other reading does, as the rest of a title would."""
    homes = facts.homes
    for pair in tried:
        least = 1.0
        for side in range(2):
            text, other = pairs.words[span_of(pairs, pair, side)], pairs.sides[pair, 1 - side]
            for place in range(len(text)):
                if least > 0 and unpaired[pair, side] >> place & 1 and not facts.filler[text[place]]:
                    share, typical = 0.0, profiles.sizes[other, 1] / profiles.sizes[other, 0]
                    for entry in range(homes.indptr[text[place]], homes.indptr[text[place] + 1]):
                        clicks = _entry(profiles.clicks, other, widened(homes.indices[entry]))
                        share += homes.values[entry] * min(1.0, clicks / typical)
                    least = min(least, share)
        belonging[pair] = least


@kernel
def _fill_reformulations(reformulations: Csr, sides: Longs, counts: Doubles) -> None:
    for pair in range(len(sides)):
        for side in range(2):
            counts[pair] += _entry(reformulations, sides[pair, side], sides[pair, 1 - side])


@helper
def _entry(matrix: Csr, row: int, column: int) -> float:
    low, high = matrix.indptr[row], matrix.indptr[row + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if matrix.indices[middle] <= column else (low, middle)
    return np.float64(matrix.values[low]) if low < high and matrix.indices[low] == column else 0.0
