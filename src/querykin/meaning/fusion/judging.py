"""One pair of readings: its signals, the confidence that both want the same, and its relation."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Ids, Longs
from querykin.meaning.fusion.agreement import Profiles, agree, overlap
from querykin.meaning.fusion.comparison import MOST_WORDS, WordFacts, pair_off, rest_of
from querykin.meaning.fusion.forms import form_scratch
from querykin.meaning.fusion.kernels import kernel
from querykin.meaning.fusion.structures import BROADER, NARROWER, RELATED, SIBLING, SYNONYM

SAME_FROM = 0.8

SIGNALS = (
    "bias",
    "words left over",
    "cost of the words left over",
    "words left on both sides",
    "cost of the cheaper side",
    "number on one side",
    "numbers that differ",
    "filler left over",
    "share of words paired",
    "no word paired",
    "paired by look",
    "paired as synonyms",
    "order differs",
    "longer form is the usual one",
    "agreement of clicks",
    "clicks proven alike",
    "clicks proven apart",
    "alike with no word paired",
    "retyped",
)


class Judge(NamedTuple):
    offsets: Longs
    words: Ids
    users: Doubles
    profiles: Profiles
    retypes: Csr
    facts: WordFacts
    weights: Doubles


class Desk(NamedTuple):
    """Scratch space."""

    signals: Doubles
    marks: Ids
    table: Longs

    @classmethod
    def empty(cls) -> "Desk":
        return cls(np.zeros(len(SIGNALS)), np.zeros((2, MOST_WORDS), np.int32), form_scratch())


@kernel
def judge_pair(judge: Judge, desk: Desk, source: int, target: int, dot: float) -> tuple[float, int]:
    """`dot` is that of their clicks, or negative if it is not yet known. Leaves the signals on the desk."""
    facts, offsets, signals = judge.facts, judge.offsets, desk.signals
    one = judge.words[offsets[source] : min(offsets[source + 1], offsets[source] + MOST_WORDS)]
    other = judge.words[offsets[target] : min(offsets[target + 1], offsets[target] + MOST_WORDS)]
    pairing = pair_off(facts, one, other, desk.marks, desk.table)
    own, far = rest_of(facts, one, desk.marks[0]), rest_of(facts, other, desk.marks[1])
    if dot < 0:
        dot = overlap(judge.profiles.clicks, source, target)[0]
    agreement, weight, keeps = agree(judge.profiles, source, target, dot)

    paired = own.paired_rarity + far.paired_rarity
    strangers, both = paired == 0, own.words > 0 and far.words > 0
    usual = 0.0
    if not (both or strangers) and own.words + far.words:
        longer, shorter = (source, target) if own.words else (target, source)
        usual = judge.users[longer] / (judge.users[longer] + judge.users[shorter])
    retyped = _retypes(judge.retypes, source, target) + _retypes(judge.retypes, target, source)
    signals[0] = 1
    signals[1] = own.words + far.words > 0
    signals[2] = np.log1p(own.cost + far.cost)
    signals[3] = both
    signals[4] = np.log1p(min(own.cost, far.cost))
    signals[5] = (own.numbers > 0) != (far.numbers > 0)
    signals[6] = own.numbers > 0 and far.numbers > 0
    signals[7] = own.filler + far.filler > 0
    signals[8] = 0 if strangers else paired / (own.rarity + far.rarity)
    signals[9] = strangers
    signals[10] = pairing.guessed
    signals[11] = pairing.swapped
    signals[12] = pairing.reordered
    signals[13] = usual
    signals[14] = agreement if weight else 0.5
    signals[15] = weight * keeps
    signals[16] = weight * np.sqrt(1 - agreement * agreement)
    signals[17] = strangers * weight * keeps
    signals[18] = retyped / (min(judge.users[source], judge.users[target]) + 1)
    log_odds = 0.0
    for signal in range(len(signals)):
        log_odds += judge.weights[signal] * signals[signal]
    score = 1 / (1 + np.exp(-log_odds))

    # Each difference must be accounted for by the log, whatever the score.
    shown = weight * keeps
    accounted = (
        max(len(one), len(other)) < MOST_WORDS
        and own.numbers + far.numbers == 0
        and not strangers
        and not pairing.risky
        and (shown > 0 or not (pairing.guessed or pairing.reordered))
        and (max(own.worst, far.worst) < 0.5 or shown > 0.5)
        and not both
    )
    if accounted and score >= SAME_FROM:
        plain = own.words + far.words + own.filler + far.filler == 0 and not pairing.reordered
        return score, pairing.kind if plain and pairing.kind else SYNONYM
    if strangers:
        return score, RELATED
    if both:
        return score, SIBLING if own.words <= 2 and far.words <= 2 else RELATED
    return score, BROADER if own.words else NARROWER if far.words else RELATED


@kernel
def _retypes(retypes: Csr, first: int, then: int) -> float:
    low, high = retypes.indptr[first], retypes.indptr[first + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if retypes.indices[middle] <= then else (low, middle)
    return float(retypes.values[low]) if low < high and retypes.indices[low] == then else 0.0
