"""Extracting names from a log and a catalogue, without any word list.

First, frequent phrases are searched for *seeds*. A seed is a shortest phrase whose queries agree in their
clicks, such as "gears", or click the few titles that contain it. Its *full name* is the longest phrase that
most of its uses stand in: "gears of war".

Then the texts are scanned for those names. A *surface form* is a name as the texts use it, with its version
if it has one, so "halo", "halo 3" and "halo 4" are three forms. `derive` merges forms into entities.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Doubles, Ids, Longs
from querykin.core.grouping import top_k_per_group
from querykin.core.sparse import roots
from querykin.core.workers import Workers
from querykin.entities.corpus import Corpus
from querykin.entities.mentions import (
    Mentions,
    WordTable,
    are_numbers,
    longest_mentions,
    phrase_keys,
    word_hashes,
)
from querykin.text.hashing import BASE, KeyIndex, Keys, Numbering, places_of
from querykin.text.words import Words

_LONGEST_PHRASE = 7
_SHORTEST_WORD_BYTES = 2
_SHORTEST_NUMBER_BYTES = 3
_LEAST_EDGE_SHARE = 0.1


class NamePhrases(NamedTuple):
    """The phrases that may name an entity."""

    keys: Keys
    """The keys of the full names, and of the parts that may stand for them."""
    families: Keys
    """For each of those, the key of its full name."""
    versions: Bools
    """For each word, whether it is a version after a name. Numbers are, unless they mostly follow one
    generic word, as 360 follows "xbox"."""


class _Phrases(NamedTuple):
    """The phrases that occur twice or more, at least once above the privacy floor, shortest first."""

    starts: Longs
    """Where one of the phrase's uses starts in `Words.ids`."""
    lengths: Longs
    weights: Doubles
    """The summed weight of the texts that use it."""
    heads: Longs
    """The phrase without its last word, or -1."""
    tails: Longs
    """The phrase without its first word, or -1."""
    seeds: Bools
    holds_seed: Bools
    """Whether it is a seed or contains one."""
    alone: Bools
    """Whether it is a whole query."""


def name_phrases(corpus: Corpus, hashes: Keys) -> NamePhrases:
    """Find the seeds, grow each to its full name, and return both. `hashes` are the corpus's word hashes."""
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
    keys = [phrase_keys(words, hashes, phrases.starts[of], phrases.lengths[of]) for of in (chosen, families)]
    after_generic_word = (phrases.lengths == 2) & holds_last & ~phrases.holds_seed[full[phrases.heads]]
    numbers[last_words[after_generic_word]] = False
    return NamePhrases(keys[0], keys[1], numbers)


def _frequent_phrases(corpus: Corpus) -> _Phrases:
    """Find the frequent phrases and mark the seeds among them.

    Like Apriori, it goes one length at a time: a phrase can be frequent only if its head and its tail are.
    """
    words = corpus.words
    numbers, text_lengths = are_numbers(words.vocabulary), np.diff(words.offsets).astype(np.int32)
    shortest = np.where(numbers, _SHORTEST_NUMBER_BYTES, _SHORTEST_WORD_BYTES)
    substantial, is_function = np.diff(words.vocabulary.offsets) >= shortest, _function_words(words)
    positions, texts = np.arange(len(words.ids), dtype=np.min_scalar_type(len(words.ids))), words.owners()
    ids = words.ids
    heads = tails = np.full(len(words.vocabulary), -1)
    inherited = np.zeros(len(heads), np.bool_)
    levels: list[_Phrases] = []
    before = 0
    for length in range(1, _LONGEST_PHRASE + 1):
        uses, weights, offered = corpus.count_uses(ids, texts, len(heads))
        frequent = offered & (uses > 1)
        kept, count, renumbered = frequent[ids], int(frequent.sum()), np.cumsum(frequent, dtype=np.int32) - 1
        positions, texts, ids = positions[kept], texts[kept], renumbered[ids[kept]]
        heads, tails, inherited = heads[frequent], tails[frequent], inherited[frequent]

        starts, alone = np.empty(count, np.int64), np.zeros(count, np.bool_)
        starts[ids] = positions
        alone[ids[text_lengths[texts] == length]] = True
        first, last = words.ids[starts], words.ids[starts + length - 1]
        cut_off = numbers[last] | is_function[last] | is_function[first]
        well_formed = substantial[last] if length == 1 else ~cut_off
        tested = (well_formed & ~inherited)[ids]
        seeds = _are_specific(corpus, ids[tested], texts[tested], count)
        holds_seed = seeds | inherited
        levels.append(
            _Phrases(
                starts, np.full(count, length), weights[frequent], heads, tails, seeds, holds_seed, alone
            )
        )

        # The next level's phrases are the pairs of this level's that start one word apart.
        joined, longer, firsts = _repeated_pairs(ids, (np.diff(positions) == 1) & (texts[1:] == texts[:-1]))
        heads, tails = ids[joined[firsts]].astype(np.int64), ids[joined[firsts] + 1].astype(np.int64)
        positions, texts, ids = positions[joined], texts[joined], longer
        inherited = holds_seed[heads] | holds_seed[tails]
        heads, tails, before = heads + before, tails + before, before + count
    return _Phrases(*map(np.concatenate, zip(*levels, strict=True)))


def _repeated_pairs(ids: Ids, adjacent: Bools) -> tuple[Longs, Ids, Longs]:
    """Find the pairs of neighbouring ids that occur more than once, among those that `adjacent` marks.

    Returns where each use starts, the number of its pair, and each pair's first use. Most pairs occur once,
    and sorting finds the others in a fraction of the memory that numbering all of them would take.
    """

    def keys_at(places: Bools) -> Keys:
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


def _function_words(words: Words) -> Bools:
    """Mark words such as "of" and "for", in any language, by how rarely they begin or end a text."""
    count, filled = len(words.vocabulary), np.diff(words.offsets) > 0
    outer = words.ids[np.concatenate([words.offsets[:-1][filled], words.offsets[1:][filled] - 1])]
    return np.bincount(outer, minlength=count) + 1 < _LEAST_EDGE_SHARE * np.bincount(
        words.ids, minlength=count
    )


def _are_specific(corpus: Corpus, phrases: Ids, texts: Ids, count: int) -> Bools:
    """Return whether each phrase's queries agree in their clicks, or click the few titles that have it."""
    members = corpus.membership(phrases, texts, count)
    specific = corpus.click_agreement(members) >= corpus.min_agreement
    return specific | corpus.found_in_titles(members) if len(corpus.title_resources) else specific


def _full_names(phrases: _Phrases, holds_its_ends: Bools, ends_in_number: Bools) -> Longs:
    """Return each phrase's full name, as a position in `phrases`.

    A full name must be typed as a whole query, or account for most uses of its first and last words, which
    `holds_its_ends` marks. A number at its end is a version and is cut off.
    """
    own = np.arange(len(phrases.starts))
    longer = own[phrases.lengths > 1]
    inner = np.concatenate([phrases.heads[longer], phrases.tails[longer]])
    longer = np.tile(longer, 2)
    best, heaviest = top_k_per_group(inner, phrases.weights[longer]), own.copy()
    heaviest[inner[best]] = longer[best]

    unversioned = roots(np.where(ends_in_number & (phrases.lengths > 1), phrases.heads, own))
    is_whole = holds_its_ends.copy()
    is_whole[unversioned[phrases.alone]] = True
    # Grow each phrase into its heaviest extension, for as long as that has most of the phrase's weight.
    full = reached = own
    for _ in range(_LONGEST_PHRASE - 1):
        reached = np.where(
            2 * phrases.weights[heaviest[reached]] > phrases.weights, heaviest[reached], reached
        )
        name = unversioned[reached]
        full = np.where(is_whole[name] & ~ends_in_number, name, full)
    return full


_LONGEST_INFIX_BYTES = 2
_WHOLE_QUERY_BONUS = 64
"""Above any query's weight, so that a spelling that is a whole query beats any that is only a part."""


class SurfaceForms(NamedTuple):
    """The names as the texts use them, with each version a form of its own."""

    words: Words
    """Each form as a text of its own, with typos corrected."""
    families: Keys
    """For each form, the key of the full name that it is, or is a part or a version of."""
    given: Longs
    """For each form, its position among the names given beforehand, or -1."""
    uses: tuple[Longs, Ids]
    """For each occurrence, the form and the text of the corpus that it occurs in."""
    spellings: tuple[Longs, pa.Array]
    """For each way in which a form is written, the form and that spelling. The best spellings come first."""


def find_surface_forms(typed: Corpus, given: KeyIndex, workers: Workers) -> SurfaceForms:
    """Return the forms that occur in a title or in a query above the privacy floor.

    `given` holds the names that are known beforehand, such as brands.
    """
    corpus, hashes = typed.with_typos_corrected(), word_hashes(typed.words.vocabulary)
    words, phrases = corpus.words, name_phrases(corpus, hashes)
    keys, firsts = np.unique(np.concatenate([given.keys, phrases.keys]), return_index=True)
    families = np.concatenate([given.keys, phrases.families])[firsts]
    blocks = longest_mentions(words, WordTable.without_corrections(hashes), KeyIndex.of(keys), workers)
    mentions = _with_versions(words, Mentions.joined(list(blocks.values())), phrases.versions)
    starts, lengths, texts = mentions.starts, mentions.lengths, mentions.texts
    forms, form_keys = _numbered(phrase_keys(words, hashes, starts, lengths))

    # Keep the given names, and the forms that may be shown and whose queries do not disagree in their clicks.
    public = corpus.offered[texts] | (texts >= len(corpus.queries))
    is_query = corpus.offered[texts] & (lengths == np.diff(words.offsets)[texts])
    scores = np.where(public, corpus.weights[texts] + _WHOLE_QUERY_BONUS * is_query, -1)
    examples, places = top_k_per_group(forms, scores), places_of(given, form_keys)
    members = corpus.membership(forms, texts, len(form_keys))
    scattered = corpus.click_agreement(members) < corpus.min_agreement
    if len(corpus.title_resources):
        scattered &= ~corpus.found_in_titles(members)
    kept = (places >= 0) | (public[examples] & ~scattered)
    examples, used, renumbered = examples[kept], np.flatnonzero(kept[forms]), np.cumsum(kept) - 1

    # Order each form's spellings: those without a typo first, then whole queries, then by weight.
    shown = used[public[used]]
    spellings, spelling_keys = _numbered(phrase_keys(typed.words, hashes, starts[shown], lengths[shown]))
    scores[shown] += 2 * _WHOLE_QUERY_BONUS * (spelling_keys[spellings] == form_keys[forms[shown]])
    shown = shown[top_k_per_group(spellings, scores[shown])]
    shown = shown[np.argsort(-scores[shown], kind="stable")]
    as_query = corpus.queries.arrow().take(pa.array(texts[shown], mask=~is_query[shown]))
    written = pc.coalesce(as_query, typed.words.runs(starts[shown], lengths[shown]).joined(" "))
    return SurfaceForms(
        words.runs(starts[examples], lengths[examples]),
        families[mentions.names[examples]],
        places[kept],
        (renumbered[forms[used]], texts[used]),
        (renumbered[forms[shown]], written),
    )


def _numbered(keys: Keys) -> tuple[Ids, Keys]:
    """Number the distinct keys. Returns each key's number, and each number's key."""
    ids, firsts = Numbering().add(keys)
    return ids, keys[firsts]


def _with_versions(words: Words, mentions: Mentions, versions: Bools) -> Mentions:
    """Extend each mention over the version that follows it: a number, or a code such as 2k12."""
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

    # Take in a version ("halo 3"), and then a short infix with a second number ("nba 2 k 12").
    ends += (ends < limits) & versions[word_at(ends)] & ~numbers[word_at(ends - 1)]
    infix = (sizes[word_at(ends)] <= _LONGEST_INFIX_BYTES) & ~numbers[word_at(ends)]
    ends += 2 * ((ends + 1 < limits) & numbers[word_at(ends - 1)] & infix & versions[word_at(ends + 1)])
    return mentions._replace(lengths=(ends - mentions.starts).astype(np.int32))
