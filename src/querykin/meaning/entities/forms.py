"""The names as queries really use them, each version apart: "halo", "halo 3", "halo 4"."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Ids, Longs
from querykin.core.workers import Workers
from querykin.meaning.entities.corpus import Corpus
from querykin.meaning.entities.phrases import name_phrases
from querykin.meaning.entities.spans import (
    Mentions,
    Readings,
    are_numbers,
    hashes_of,
    keys_of,
    longest_mentions,
)
from querykin.meaning.hashing import KeyIndex, Keys, places_of
from querykin.meaning.words import Words, ranges

_LONGEST_INFIX_BYTES = 2


class Forms(NamedTuple):
    words: Words
    typed: Any
    """Each as people typed it, in an Arrow array."""
    families: Keys
    """The key of the full name that it is, or is a part or a version of."""
    given: Longs
    """Its place among the given names, or -1."""
    uses: tuple[Longs, Ids]
    """Each use's form and text."""


def find_forms(corpus: Corpus, given: KeyIndex, workers: Workers) -> Forms:
    """The forms that an offered query uses or that are `given`, as a catalogue's titles are."""
    words, hashes = corpus.words, hashes_of(corpus.words.vocabulary)
    keys, families = (np.concatenate([given.keys, side]) for side in name_phrases(corpus, hashes))
    keys, firsts = np.unique(keys, return_index=True)
    mentions = longest_mentions(words, Readings.as_typed(hashes), KeyIndex.of(keys), workers)
    lengths, texts = _with_versions(words, mentions), mentions.texts
    numbered = pa.array(keys_of(words, hashes, mentions.starts, lengths)[0]).dictionary_encode()
    forms, places = numbered.indices.to_numpy(), places_of(given, np.array(numbered.dictionary))

    whole = lengths == np.diff(words.offsets)[texts]
    examples = _best_of_each(forms, corpus.offered[texts] * (corpus.weights[texts] + 64 * whole), len(places))
    scattered = corpus.agreement(forms, texts, len(places)) < corpus.least_agreement
    kept = (places >= 0) | (corpus.offered[texts[examples]] & ~scattered)
    examples, used = examples[kept], kept[forms]

    offsets, positions = ranges(mentions.starts[examples], lengths[examples])
    spelled = Words(words.vocabulary, offsets, words.ids[positions])
    is_query = whole[examples] & corpus.offered[texts[examples]]
    as_query = corpus.queries.arrow().take(pa.array(texts[examples], mask=~is_query))
    uses = (np.cumsum(kept) - 1)[forms[used]], texts[used]
    typed = pc.coalesce(as_query, joined(spelled, " "))
    return Forms(spelled, typed, families[firsts][mentions.names[examples]], places[kept], uses)


def joined(words: Words, glue: str) -> Any:
    """Each text's words as one Arrow string."""
    lists = pa.LargeListArray.from_arrays(words.offsets, words.vocabulary.arrow().take(words.ids))
    return pc.binary_join(lists, pa.scalar(glue, pa.large_string()))


def _with_versions(words: Words, mentions: Mentions) -> Longs:
    """The mentions' lengths, with the number that follows each, or a code such as 2k12."""
    numbers, sizes = are_numbers(words.vocabulary), np.diff(words.vocabulary.offsets)
    ends = mentions.starts + mentions.lengths
    limits = np.minimum(words.offsets[mentions.texts + 1], np.append(mentions.starts[1:], len(words.ids)))

    def word_at(places: Longs) -> Ids:
        return words.ids[np.minimum(places, len(words.ids) - 1)]

    ends += (ends < limits) & numbers[word_at(ends)] & ~numbers[word_at(ends - 1)]
    infix = (sizes[word_at(ends)] <= _LONGEST_INFIX_BYTES) & ~numbers[word_at(ends)]
    ends += 2 * ((ends + 1 < limits) & numbers[word_at(ends - 1)] & infix & numbers[word_at(ends + 1)])
    return ends - mentions.starts


def _best_of_each(groups: Ids, merits: Any, count: int) -> Longs:
    """For each group, a member with the highest merit."""
    highest, best = np.zeros(count), np.empty(count, np.int64)
    np.maximum.at(highest, groups, merits)
    leaders = np.flatnonzero(merits == highest[groups])
    best[groups[leaders]] = leaders
    return best
