"""Which word of an alias each other word of the queries may be a typo of."""

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Floats, Longs, Texts
from querykin.core.workers import Workers
from querykin.entities.spans import Readings, are_numbers, hashes_of
from querykin.entities.sparse import best_of_each
from querykin.text.symspell import near_spellings
from querykin.text.words import Words, positions_in

_SHORTEST_TYPO = 4
_SHORTEST_LONE_TYPO = 5
_RARE_USES = 3


def near_words(
    typed: Texts, typed_mask: Bools, known: Texts, known_mask: Bools, workers: Workers
) -> tuple[Longs, Longs, Floats]:
    """The pairs of chosen words that are spelt nearly alike, and their edits. Numbers have no typos."""
    rows, columns = (
        np.flatnonzero(typed_mask & ~are_numbers(typed)),
        np.flatnonzero(known_mask & ~are_numbers(known)),
    )
    chosen = Texts.of(typed.arrow().take(rows)), Texts.of(known.arrow().take(columns))
    near = near_spellings(*chosen, workers, one_from=_SHORTEST_TYPO)
    return np.repeat(rows, near.degrees()), columns[near.indices], near.values


def start_alike(typed: Texts, rows: Longs, known: Texts, columns: Longs) -> Bools:
    """Few typos are in the first letter, where many real words differ: "cable", "fable", "table"."""
    one, other = (pc.utf8_slice_codeunits(words.arrow(), 0, 1) for words in (typed, known))
    return np.array(pc.equal(one.take(rows), other.take(columns)), np.bool_)


def read_typos(queries: Words, alias_words: Texts, workers: Workers) -> Readings:
    """The nearest word, and among equals the most used."""
    vocabulary, alias_hashes = queries.vocabulary, hashes_of(alias_words)
    uses = np.bincount(queries.ids, minlength=len(vocabulary))
    in_aliases = positions_in(vocabulary, alias_words)
    alias_uses = np.zeros(len(alias_words), np.int64)
    alias_uses[in_aliases[in_aliases >= 0]] = uses[in_aliases >= 0]

    everything = np.ones(len(alias_words), np.bool_)
    typed, meant, edits = near_words(vocabulary, in_aliases < 0, alias_words, everything, workers)
    # The fraction breaks ties whatever the order of the aliases.
    merits = alias_uses[meant] - 2.0**32 * edits.astype(np.float64) + alias_hashes[meant, 0] % 999_983 / 1e6
    best = best_of_each(typed, merits, len(vocabulary))
    typed, meant = typed[best[best >= 0]], meant[best[best >= 0]]

    plausible = start_alike(vocabulary, typed, alias_words, meant)
    plausible &= uses[typed] <= np.maximum(alias_uses[meant], _RARE_USES)
    plausible &= np.array(pc.utf8_length(vocabulary.arrow()))[typed] >= _SHORTEST_LONE_TYPO
    readings = Readings.as_typed(np.concatenate([hashes_of(vocabulary), alias_hashes[meant]]))
    readings.meant[typed] = len(vocabulary) + np.arange(len(typed))
    readings.plausible[typed] = plausible
    return readings
