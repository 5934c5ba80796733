"""The names as the texts really use them, each version apart: "halo", "halo 3", "halo 4"."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Ids, Longs
from querykin.core.workers import Workers
from querykin.entities.corpus import Corpus
from querykin.entities.phrases import name_phrases
from querykin.entities.spans import (
    Mentions,
    Readings,
    are_numbers,
    hashes_of,
    keys_of,
    longest_mentions,
)
from querykin.entities.sparse import best_of_each
from querykin.text.hashing import KeyIndex, Keys, Numbering, places_of
from querykin.text.words import Words

_LONGEST_INFIX_BYTES = 2
_WHOLE_QUERY_MERIT = 64
"""Above any query's weight."""


class Forms(NamedTuple):
    words: Words
    """With typos corrected."""
    families: Keys
    """The key of the full name that it is, or is a part or a version of."""
    given: Longs
    """Its place among the given names, or -1."""
    uses: tuple[Longs, Ids]
    """Each use's form and text."""
    spellings: tuple[Longs, Any]
    """Each way in which a form is written, the best first: the form, and the text in an Arrow array."""


def find_forms(typed: Corpus, given: KeyIndex, workers: Workers) -> Forms:
    """The forms that a title or an offered query uses. `given` are names known beforehand, such as brands."""
    corpus, hashes = typed.respelled(), hashes_of(typed.words.vocabulary)
    words, phrases = corpus.words, name_phrases(corpus, hashes)
    keys, firsts = np.unique(np.concatenate([given.keys, phrases.keys]), return_index=True)
    families = np.concatenate([given.keys, phrases.families])[firsts]
    blocks = longest_mentions(words, Readings.as_typed(hashes), KeyIndex.of(keys), workers)
    mentions = _with_versions(words, Mentions.joined(list(blocks.values())), phrases.versions)
    starts, lengths, texts = mentions.starts, mentions.lengths, mentions.texts
    forms, form_keys = _numbered(keys_of(words, hashes, starts, lengths))

    public = corpus.offered[texts] | (texts >= len(corpus.queries))
    is_query = corpus.offered[texts] & (lengths == np.diff(words.offsets)[texts])
    merits = np.where(public, corpus.weights[texts] + _WHOLE_QUERY_MERIT * is_query, -1)
    examples, places = best_of_each(forms, merits, len(form_keys)), places_of(given, form_keys)
    members = corpus.members(forms, texts, len(form_keys))
    scattered = corpus.agreement(members) < corpus.least_agreement
    if len(corpus.title_resources):
        scattered &= ~corpus.found_in_titles(members)
    kept = (places >= 0) | (public[examples] & ~scattered)
    examples, used, renumbered = examples[kept], np.flatnonzero(kept[forms]), np.cumsum(kept) - 1

    shown = used[public[used]]
    spellings, spelling_keys = _numbered(keys_of(typed.words, hashes, starts[shown], lengths[shown]))
    merits[shown] += 2 * _WHOLE_QUERY_MERIT * (spelling_keys[spellings] == form_keys[forms[shown]])
    shown = shown[best_of_each(spellings, merits[shown], len(spelling_keys))]
    shown = shown[np.argsort(-merits[shown], kind="stable")]
    as_query = corpus.queries.arrow().take(pa.array(texts[shown], mask=~is_query[shown]))
    written = pc.coalesce(as_query, typed.words.runs(starts[shown], lengths[shown]).joined(" "))
    return Forms(
        words.runs(starts[examples], lengths[examples]),
        families[mentions.names[examples]],
        places[kept],
        (renumbered[forms[used]], texts[used]),
        (renumbered[forms[shown]], written),
    )


def _numbered(keys: Keys) -> tuple[Ids, Keys]:
    ids, firsts = Numbering().add(keys)
    return ids, keys[firsts]


def _with_versions(words: Words, mentions: Mentions, versions: Bools) -> Mentions:
    """Each mention with the number that follows it, or a code such as 2k12."""
    numbers, sizes = are_numbers(words.vocabulary), np.diff(words.vocabulary.offsets)
    ends = mentions.starts + mentions.lengths
    # A model number is a version after a name, and else takes the letters before it, as in x200.
    is_model = (mentions.lengths == 1) & versions[words.ids[mentions.starts]]
    is_model &= (mentions.starts > words.offsets[mentions.texts]) & ~numbers[words.ids[mentions.starts - 1]]
    follows = is_model & (mentions.starts == np.roll(ends, 1))
    prefixed = is_model & (sizes[words.ids[mentions.starts - 1]] <= _LONGEST_INFIX_BYTES)
    mentions = mentions._replace(starts=mentions.starts - prefixed)
    mentions, ends = Mentions._make(column[~follows] for column in mentions), ends[~follows]
    limits = np.minimum(words.offsets[mentions.texts + 1], np.append(mentions.starts[1:], len(words.ids)))

    def word_at(places: Longs) -> Ids:
        return words.ids[np.minimum(places, len(words.ids) - 1)]

    ends += (ends < limits) & versions[word_at(ends)] & ~numbers[word_at(ends - 1)]
    infix = (sizes[word_at(ends)] <= _LONGEST_INFIX_BYTES) & ~numbers[word_at(ends)]
    ends += 2 * ((ends + 1 < limits) & numbers[word_at(ends - 1)] & infix & versions[word_at(ends + 1)])
    return mentions._replace(lengths=(ends - mentions.starts).astype(np.int32))
