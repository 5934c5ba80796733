"""The phrases of a log that may name something.

A seed is a shortest phrase whose queries agree in their clicks, such as "gears", or click the few titles
that hold it. Its full name is the longest phrase that most of its uses stand in, "gears of war".
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Doubles, Ids, Longs
from querykin.core.sparse import best_of_each, roots
from querykin.core.workers import Workers
from querykin.entities.corpus import Corpus
from querykin.entities.mentions import (
    Mentions,
    Readings,
    are_numbers,
    hashes_of,
    keys_of,
    longest_mentions,
)
from querykin.text.hashing import BASE, KeyIndex, Keys, Numbering, places_of
from querykin.text.words import Words

_LONGEST_PHRASE = 7
_SHORTEST_WORD_BYTES = 2
_SHORTEST_NUMBER_BYTES = 3
_LEAST_OUTER_SHARE = 0.1


class NamePhrases(NamedTuple):
    keys: Keys
    """Of the full names, and of the parts that may stand for them."""
    families: Keys
    """The key of each one's full name."""
    versions: Bools
    """The words that are a version after a name: numbers, unless they belong to a generic word."""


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


def name_phrases(corpus: Corpus, hashes: Keys) -> NamePhrases:
    phrases, words = _frequent_phrases(corpus), corpus.words
    numbers = are_numbers(words.vocabulary)
    first_words, last_words = words.ids[phrases.starts], words.ids[phrases.starts + phrases.lengths - 1]
    word_weights = np.zeros(len(numbers))
    word_weights[first_words[phrases.lengths == 1]] = phrases.weights[phrases.lengths == 1]
    holds_first, holds_last = (2 * phrases.weights > word_weights[ends] for ends in (first_words, last_words))
    full = _full_names(phrases, holds_first & holds_last, numbers[last_words])

    is_name = np.zeros(len(full), np.bool_)
    is_name[full[phrases.seeds]] = True
    parts = phrases.seeds | (phrases.holds_seed & phrases.alone & ~numbers[last_words] & is_name[full])
    chosen = np.flatnonzero(is_name | parts)
    families = np.where(is_name[chosen], chosen, full[chosen])
    keys = [keys_of(words, hashes, phrases.starts[of], phrases.lengths[of]) for of in (chosen, families)]
    numbers[last_words[(phrases.lengths == 2) & holds_last & ~phrases.holds_seed[full[phrases.heads]]]] = (
        False
    )
    return NamePhrases(keys[0], keys[1], numbers)


def _frequent_phrases(corpus: Corpus) -> _Phrases:
    """Level by level: a phrase can be frequent only if its head and its tail are."""
    words = corpus.words
    numbers, text_lengths = are_numbers(words.vocabulary), np.diff(words.offsets).astype(np.int32)
    shortest = np.where(numbers, _SHORTEST_NUMBER_BYTES, _SHORTEST_WORD_BYTES)
    substantial, linking = np.diff(words.vocabulary.offsets) >= shortest, _linking_words(words)
    positions, texts = np.arange(len(words.ids), dtype=np.min_scalar_type(len(words.ids))), words.owners()
    ids: Any = words.ids
    heads = tails = np.full(len(words.vocabulary), -1)
    inherited = np.zeros(len(heads), np.bool_)
    levels: list[_Phrases] = []
    before = 0
    for length in range(1, _LONGEST_PHRASE + 1):
        uses, weights, offered = corpus.tally(ids, texts, len(heads))
        frequent = offered & (uses > 1)
        kept, count, renumbered = frequent[ids], int(frequent.sum()), np.cumsum(frequent, dtype=np.int32) - 1
        positions, texts, ids = positions[kept], texts[kept], renumbered[ids[kept]]
        heads, tails, inherited = heads[frequent], tails[frequent], inherited[frequent]

        starts, alone = np.empty(count, np.int64), np.zeros(count, np.bool_)
        starts[ids] = positions
        alone[ids[text_lengths[texts] == length]] = True
        first, last = words.ids[starts], words.ids[starts + length - 1]
        well_formed = substantial[last] if length == 1 else ~(numbers[last] | linking[last] | linking[first])
        tested = (well_formed & ~inherited)[ids]
        seeds = _are_specific(corpus, ids[tested], texts[tested], count)
        holds_seed = seeds | inherited
        levels.append(
            _Phrases(
                starts, np.full(count, length), weights[frequent], heads, tails, seeds, holds_seed, alone
            )
        )

        joined, longer, firsts = _repeated_pairs(ids, (np.diff(positions) == 1) & (texts[1:] == texts[:-1]))
        heads, tails = ids[joined[firsts]].astype(np.int64), ids[joined[firsts] + 1].astype(np.int64)
        positions, texts, ids = positions[joined], texts[joined], longer
        inherited = holds_seed[heads] | holds_seed[tails]
        heads, tails, before = heads + before, tails + before, before + count
    return _Phrases(*map(np.concatenate, zip(*levels, strict=True)))


def _repeated_pairs(ids: Ids, adjacent: Bools) -> tuple[Longs, Ids, Longs]:
    """Where each use of a pair of ids starts, the pair's number, and its first use.

    Most pairs occur once, and sorting finds the others in a fraction of the memory that numbering all takes.
    """

    def keys_at(places: Any) -> Keys:
        keys: Keys = ids[:-1][places].astype(np.uint64)
        keys <<= np.uint64(32)
        keys |= ids[1:][places].view(np.uint32)
        keys *= BASE
        return keys

    keys = keys_at(adjacent)
    keys.sort()
    again = keys[1:] == keys[:-1]
    again[1:] &= ~again[:-1]
    repeated = KeyIndex.of(keys[1:][again])
    del keys
    adjacent[adjacent] = places_of(repeated, keys_at(adjacent)) >= 0
    return np.flatnonzero(adjacent), *Numbering().add(keys_at(adjacent))


def _linking_words(words: Words) -> Bools:
    """Those such as "of" and "for", in any language: they hardly ever begin or end a text."""
    count, filled = len(words.vocabulary), np.diff(words.offsets) > 0
    outer = words.ids[np.concatenate([words.offsets[:-1][filled], words.offsets[1:][filled] - 1])]
    return np.bincount(outer, minlength=count) + 1 < _LEAST_OUTER_SHARE * np.bincount(
        words.ids, minlength=count
    )


def _are_specific(corpus: Corpus, phrases: Ids, texts: Ids, count: int) -> Bools:
    members = corpus.members(phrases, texts, count)
    specific = corpus.agreement(members) >= corpus.least_agreement
    return specific | corpus.found_in_titles(members) if len(corpus.title_resources) else specific


def _full_names(phrases: _Phrases, holds_its_ends: Bools, ends_in_number: Bools) -> Longs:
    """A name is typed on its own, or has most uses of its outer words. A number at its end is a version."""
    own = np.arange(len(phrases.starts))
    longer = own[phrases.lengths > 1]
    inner = np.concatenate([phrases.heads[longer], phrases.tails[longer]])
    longer = np.tile(longer, 2)
    best = best_of_each(inner, phrases.weights[longer], len(own))
    heaviest = own.copy()
    heaviest[best >= 0] = longer[best[best >= 0]]

    unversioned = roots(np.where(ends_in_number & (phrases.lengths > 1), phrases.heads, own))
    is_whole = holds_its_ends.copy()
    is_whole[unversioned[phrases.alone]] = True
    full = reached = own
    for _ in range(_LONGEST_PHRASE - 1):
        reached = np.where(
            2 * phrases.weights[heaviest[reached]] > phrases.weights, heaviest[reached], reached
        )
        name = unversioned[reached]
        full = np.where(is_whole[name] & ~ends_in_number, name, full)
    return full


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
