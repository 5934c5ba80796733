"""The phrases of a log that may name something.

A seed is a shortest phrase whose queries agree in their clicks, such as "gears". Its full name is the
longest phrase that most of its uses stand in, "gears of war", less any number at the end.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Bools, Doubles, Longs
from querykin.meaning.entities.corpus import Corpus
from querykin.meaning.entities.spans import are_numbers, keys_of
from querykin.meaning.hashing import Keys

_LONGEST_PHRASE = 7
_SHORTEST_WORD_BYTES = 2
_SHORTEST_NUMBER_BYTES = 3


class _Phrases(NamedTuple):
    """The phrases that occur twice or more, once at least in an offered query; the shorter first."""

    starts: Longs
    """The position of one use."""
    lengths: Longs
    weights: Doubles
    heads: Longs
    """The phrase without its last word, or -1."""
    tails: Longs
    """The phrase without its first word, or -1."""
    seeds: Bools
    holds_seed: Bools
    alone: Bools
    """Whether it is a whole query."""


def name_phrases(corpus: Corpus, hashes: Keys) -> tuple[Keys, Keys]:
    """The keys of the full names and of the parts that may stand for them, and each one's full name's key."""
    phrases = _frequent_phrases(corpus)
    words = corpus.words
    ends_in_number = are_numbers(words.vocabulary)[words.ids[phrases.starts + phrases.lengths - 1]]
    full = _full_names(phrases, ends_in_number)
    is_name = np.zeros(len(full), np.bool_)
    is_name[full[phrases.seeds]] = True
    parts = phrases.seeds | (phrases.holds_seed & phrases.alone & ~ends_in_number & is_name[full])
    chosen = np.flatnonzero(is_name | parts)
    full = np.where(is_name[chosen], chosen, full[chosen])
    keys, full_keys = (
        keys_of(words, hashes, phrases.starts[p], phrases.lengths[p])[0] for p in (chosen, full)
    )
    return keys, full_keys


def _frequent_phrases(corpus: Corpus) -> _Phrases:
    """Level by level: a phrase can be frequent only if its head and its tail are."""
    words = corpus.words
    numbers, text_lengths = are_numbers(words.vocabulary), np.diff(words.offsets)
    substantial = np.diff(words.vocabulary.offsets) >= np.where(
        numbers, _SHORTEST_NUMBER_BYTES, _SHORTEST_WORD_BYTES
    )
    positions, texts = np.arange(len(words.ids)), words.owners()
    ids: Any = words.ids
    heads = tails = np.full(len(words.vocabulary), -1)
    inherited = np.zeros(len(heads), np.bool_)
    levels: list[_Phrases] = []
    before = 0
    for length in range(1, _LONGEST_PHRASE + 1):
        frequent = np.zeros(len(heads), np.bool_)
        frequent[ids[corpus.offered[texts]]] = True
        frequent &= np.bincount(ids, minlength=len(heads)) > 1
        kept, count = frequent[ids], int(frequent.sum())
        positions, texts, ids = (
            positions[kept],
            texts[kept],
            (np.cumsum(frequent, dtype=np.int32) - 1)[ids[kept]],
        )
        inherited = inherited[frequent]

        starts, alone = np.empty(count, np.int64), np.zeros(count, np.bool_)
        starts[ids] = positions
        alone[ids[text_lengths[texts] == length]] = True
        last_words = words.ids[starts + length - 1]
        may_seed = ~inherited & (substantial[last_words] if length == 1 else ~numbers[last_words])
        tested = may_seed[ids]
        seeds = corpus.agreement(ids[tested], texts[tested], count) >= corpus.least_agreement
        weights = np.bincount(ids, corpus.weights[texts], count).astype(np.float64)
        holds_seed = seeds | inherited
        lengths = np.full(count, length)
        levels.append(
            _Phrases(starts, lengths, weights, heads[frequent], tails[frequent], seeds, holds_seed, alone)
        )

        joined = np.flatnonzero((positions[1:] == positions[:-1] + 1) & (texts[1:] == texts[:-1]))
        numbered = pa.array(ids[joined].astype(np.int64) << 32 | ids[joined + 1]).dictionary_encode()
        positions, texts, ids = positions[joined], texts[joined], numbered.indices.to_numpy()
        heads, tails = np.divmod(numbered.dictionary.to_numpy(), 1 << 32)
        inherited = holds_seed[heads] | holds_seed[tails]
        heads, tails, before = heads + before, tails + before, before + count
    return _Phrases(*map(np.concatenate, zip(*levels, strict=True)))


def _full_names(phrases: _Phrases, ends_in_number: Bools) -> Longs:
    own = np.arange(len(phrases.starts))
    longer = own[phrases.lengths > 1]
    children = np.concatenate([phrases.heads[longer], phrases.tails[longer]])
    longer = np.tile(longer, 2)
    majority = phrases.weights[longer] > phrases.weights[children] / 2
    order = np.flatnonzero(majority)[np.argsort(phrases.weights[longer[majority]], kind="stable")]
    heaviest = own.copy()
    heaviest[children[order]] = longer[order]  # the last one written stays

    full = own
    for _ in range(_LONGEST_PHRASE):
        full = np.where(phrases.weights[heaviest[full]] > phrases.weights / 2, heaviest[full], full)
    # A number that ends a name is its version, unless the phrase in question is that number.
    for _ in range(_LONGEST_PHRASE):
        full = np.where(ends_in_number[full] & ~ends_in_number, phrases.heads[full], full)
    return full
