"""Which word of an alias each other word of the queries may be a typo of."""

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Texts
from querykin.core.workers import Workers
from querykin.meaning.entities.spans import Readings, are_numbers, hashes_of
from querykin.meaning.spelling import near_spellings
from querykin.meaning.words import Words, positions_in

_SHORTEST_TYPO = 4
_SHORTEST_LONE_TYPO = 5
_RARE_USES = 3


def read_typos(queries: Words, alias_words: Texts, workers: Workers) -> Readings:
    """The nearest word, and among equals the most used. Numbers are never corrected."""
    vocabulary = queries.vocabulary
    uses = np.bincount(queries.ids, minlength=len(vocabulary))
    in_aliases = positions_in(vocabulary, alias_words)
    alias_uses = np.zeros(len(alias_words), np.int64)
    alias_uses[in_aliases[in_aliases >= 0]] = uses[in_aliases >= 0]

    unknown = np.flatnonzero((in_aliases < 0) & ~are_numbers(vocabulary))
    spelled = np.flatnonzero(~are_numbers(alias_words))
    near = near_spellings(
        Texts.of(vocabulary.arrow().take(unknown)),
        Texts.of(alias_words.arrow().take(spelled)),
        workers,
        one_from=_SHORTEST_TYPO,
    )
    typed, meant = np.repeat(unknown, near.degrees()), spelled[near.indices]
    alias_hashes = hashes_of(alias_words)
    order = np.lexsort((alias_hashes[meant, 0], -alias_uses[meant], near.values, typed))
    best = order[near.indptr[:-1][near.degrees() > 0]]
    typed, meant = typed[best], meant[best]

    # On its own, "fable" is no typo of "table", nor is a word that is used more than its correction.
    words, corrections = vocabulary.arrow().take(typed), alias_words.arrow().take(meant)
    same_start = pc.equal(*(pc.utf8_slice_codeunits(side, 0, 1) for side in (words, corrections)))
    plausible = np.array(same_start, np.bool_) & (uses[typed] <= np.maximum(alias_uses[meant], _RARE_USES))
    plausible &= np.array(pc.utf8_length(words)) >= _SHORTEST_LONE_TYPO

    readings = Readings.as_typed(np.concatenate([hashes_of(vocabulary), alias_hashes[meant]]))
    readings.meant[typed] = len(vocabulary) + np.arange(len(typed))
    readings.plausible[typed] = plausible
    return readings
