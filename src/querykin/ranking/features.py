"""Scoring pairs of canonical queries for `fused`: their features, a logistic model, and their relation.

scripts/fitting/fused.py fits the weights.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querykin.core.arrays import Bytes, Csr, Doubles, Ids, Longs
from querykin.core.jit import kernel
from querykin.lexicon.click_similarity import Profiles, agree, overlaps, proven_apart
from querykin.lexicon.structures import BROADER, NARROWER, RELATED, SIBLING, SYNONYM, widened
from querykin.measures.entries import value_at
from querykin.ranking.alignment import (
    MOST_WORDS,
    Pairing,
    Pairs,
    WordFacts,
    leftovers_of,
    pair_known,
    span_of,
)
from querykin.ranking.candidates import Candidates
from querykin.text.hashing import Keys

_HARMLESS_COST = 0.5
SAME_FROM = 0.75
_UNACCOUNTED = 0.65
"""What a score is multiplied by, at most, if the log does not account for every difference."""
_RELATED_AT_MOST = 0.2
"""Among pairs that are hardly the same, those with more in common come first."""

FEATURES = {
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


class PairScorer(NamedTuple):
    """The canonical queries as arrays: their words, users, letters, clicks and reformulations."""

    offsets: Longs
    words: Ids
    users: Doubles
    sketches: Keys
    """The pairs of letters in each canonical query, filler apart."""
    profiles: Profiles
    reformulations: Csr
    facts: WordFacts


class PairFeatures(NamedTuple):
    features: Doubles
    """`FEATURES` by pairs."""
    relatedness: Doubles
    ceiling: Doubles
    """1 if the log accounts for every difference; else too low for the pair to be the same."""
    kind: Bytes
    otherwise: Bytes
    """The relation of a pair that is not the same."""

    def verdicts(self, weights: Doubles) -> tuple[Doubles, Bytes]:
        """Return each pair's score and relation."""
        log_odds = sum(weight * feature for weight, feature in zip(weights, self.features, strict=True))
        sameness = expit(log_odds) * self.ceiling
        scores = sameness + (1 - sameness) * _RELATED_AT_MOST * self.relatedness
        return scores, np.where(sameness >= SAME_FROM, self.kind, self.otherwise)


def pair_features(scorer: PairScorer, found: Candidates) -> PairFeatures:
    """Return the features of each candidate pair, and the relation that it has if it is not the same."""
    facts, profiles, (source, target) = scorer.facts, scorer.profiles, found.sides.T
    pairs, pairing = Pairs(found.sides, scorer.offsets, scorer.words), Pairing.empty(len(source))
    pair_known(facts, pairs, pairing)
    leftovers = leftovers_of(facts, pairs, pairing.unpaired)
    words, numbers, cost, _, filler, paired, rarity = (rest[:, 0] + rest[:, 1] for rest in leftovers)
    (own, far), disjoint = leftovers.words.T > 0, paired == 0

    dots = found.dots.copy()
    dots[dots < 0] = overlaps(profiles.clicks, source[dots < 0], target[dots < 0])[0]
    agreement, weight, keeps = agree(profiles, source, target, dots)
    belonging, retyped = np.zeros((2, len(source)))
    _fill_belonging(
        facts, pairs, profiles, pairing.unpaired, np.flatnonzero((dots > 0) & (words > 0)), belonging
    )
    _fill_reformulations(scorer.reformulations, found.sides, retyped)
    retyped /= np.minimum(scorer.users[source], scorer.users[target]) + 1
    shared, numbered = paired / np.maximum(rarity, 1e-9), leftovers.numbers.T > 0
    features = {
        "bias": np.ones(len(source)),
        "words left over": words > 0,
        "cost of the words left over": np.log1p(cost),
        "words left on both sides": own & far,
        "cost of the cheaper side": np.log1p(np.minimum(*leftovers.cost.T)),
        "number on one side": numbered[0] != numbered[1],
        "numbers that differ": numbered[0] & numbered[1],
        "filler left over": filler > 0,
        "share of words paired": shared,
        "no word paired": disjoint,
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
    lengths = scorer.offsets[found.sides + 1] - scorer.offsets[found.sides]
    accounted = (
        ~(disjoint | (own & far) | (numbers > 0) | (np.maximum(*lengths.T) > MOST_WORDS))
        & ((keeps > 0.5) | (retyped > 0.2) | ~((pairing.guessed > 0) | pairing.reordered))
        & ((np.maximum(*leftovers.worst.T) < _HARMLESS_COST) | (weight * keeps > 0.5))
        & ~proven_apart(agreement, weight)
        & ((words == 0) | (weight < 0.7) | (keeps > 0.9))  # enough clicks overrule what a word usually does
    )
    reworded = (words + filler > 0) | pairing.reordered | (pairing.kind == 0)
    relation = np.select(
        [disjoint, own & far & (np.maximum(*leftovers.words.T) <= 2), own & far, own, far],
        [_by_reach(profiles, source, target, dots, weight), SIBLING, RELATED, BROADER, NARROWER],
        RELATED,
    )
    return PairFeatures(
        np.array([features[name] for name in FEATURES], np.float64),
        np.minimum(1, 0.6 * agreement**2 * (0.3 + 0.7 * weight) + 0.4 * shared + 2 * retyped),
        np.where(accounted, 1, _UNACCOUNTED * np.where(words > 0, 0.4 + 0.6 * weight, 1)),
        np.where(reworded, np.uint8(SYNONYM), pairing.kind),
        relation.astype(np.uint8),
    )


def _by_reach(profiles: Profiles, source: Longs, target: Longs, dots: Doubles, weight: Doubles) -> Longs:
    """One canonical query is narrower if the other's clicks often go to its results, and to many more."""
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
    """How surely every unpaired word leads where the other query does, as the rest of a title would."""
    shares = facts.resource_shares
    for pair in tried:
        least = 1.0
        for side in range(2):
            text, other = pairs.words[span_of(pairs, pair, side)], pairs.sides[pair, 1 - side]
            for place in range(len(text)):
                if least > 0 and unpaired[pair, side] >> place & 1 and not facts.filler[text[place]]:
                    share, typical = 0.0, profiles.sizes[other, 1] / profiles.sizes[other, 0]
                    for entry in range(shares.indptr[text[place]], shares.indptr[text[place] + 1]):
                        clicks = value_at(profiles.clicks, other, widened(shares.indices[entry]))
                        share += shares.values[entry] * min(1.0, clicks / typical)
                    least = min(least, share)
        belonging[pair] = least


@kernel
def _fill_reformulations(reformulations: Csr, sides: Longs, counts: Doubles) -> None:
    for pair in range(len(sides)):
        for side in range(2):
            counts[pair] += value_at(reformulations, sides[pair, side], sides[pair, 1 - side])
