"""The terms and entries of the lexicon.

A *term* is a word, phrase or tag as somebody typed it, or as a title has it. Terms that differ only in
punctuation, or in the space between a word and a number, share an *entry*: "x-men" and "x men", or "ps3"
and "ps 3". Evidence is gathered, and meaning decided, for entries.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Doubles, Ids, Longs, Texts
from querykin.core.grouping import factorize, find_sorted, top_k, top_k_per_group
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.corpus import text_keys
from querykin.lexicon.ngrams import Phrases
from querykin.text.language import Language, unsegment
from querykin.text.words import Words, normalized_words, words_in

_MOST_PHRASES = 200_000
"""Of the log's phrases of several words, the most used. A rarer one has too few clicks to show anything."""


@dataclass(frozen=True)
class Terms:
    """In order of their text."""

    typed: Vocabulary
    """The counts are the log's: zero, and not offered, for a term that only titles have."""
    whole: Bools
    """Whether it is a word of the log or a whole tag.

    Other terms are listed only where they mean the same.
    """
    titles: Longs
    """How often the catalogue's titles spell it so."""

    @cached_property
    def public(self) -> Bools:
        """Whether it may be shown: it passes the privacy floor, or the catalogue has it."""
        return self.typed.offered | (self.titles > 0)


def collect_terms(
    phrases: Phrases,
    queries: Vocabulary,
    normalized: Phrases,
    measured: Vocabulary | None,
    title_terms: pa.Table | None,
    tagging: bool,
) -> Terms:
    """Return the terms of the teaching `queries`, of the term measures and of the titles.

    `phrases` are those of `queries`. `normalized` has the same queries' words with numbers parted from
    letters, which may be typed no other way.
    """
    parts = [_table(queries, whole=True) if tagging else _phrase_table(phrases, queries)]
    if measured:
        parts.insert(0, _table(measured, whole=True))  # first, as its counts are exact
    if not tagging:
        parts.append(pa.table({"text": normalized.spelled(np.flatnonzero(normalized.lengths == 1)).arrow()}))
    if title_terms:
        parts.append(title_terms.select(["text"]))
    table = pa.concat_tables(parts, promote_options="default")
    table = table.take(factorize(np.array(table["text"].combine_chunks().dictionary_encode().indices))[1])
    table = table.sort_by("text")
    frequency, users = (np.array(table[name].fill_null(0)) for name in ("frequency", "users"))
    personal, offered, whole = (
        np.array(table[name].fill_null(False)) for name in ("personal", "offered", "whole")
    )
    titles = np.zeros(len(table), np.int64)
    if title_terms:
        titles = np.array(
            title_terms["count"].take(pc.index_in(table["text"], title_terms["text"])).fill_null(0)
        )
    return Terms(Vocabulary(Texts.of(table["text"]), frequency, users, personal, offered), whole, titles)


def _table(items: Vocabulary, whole: bool | Bools) -> pa.Table:
    counts = {"frequency": items.frequency, "users": items.users}
    flags = {"personal": items.personal, "offered": items.offered, "whole": np.full(len(items.users), whole)}
    return pa.table({"text": items.texts.arrow(), **counts, **flags})


def _phrase_table(phrases: Phrases, queries: Vocabulary) -> pa.Table:
    """One person may have typed every query that holds a phrase, so it is offered only if one of them is."""
    longer = top_k(phrases.users * (phrases.lengths > 1), _MOST_PHRASES)
    chosen = np.r_[np.flatnonzero(phrases.lengths == 1), longer]
    holders = phrases.holders(chosen)
    term, query = np.repeat(np.arange(len(chosen)), holders.degrees()), holders.indices
    users = np.zeros(len(chosen), np.int64)
    np.maximum.at(users, term, queries.users[query] * ~queries.personal[query])
    frequency, offered = (
        np.bincount(term, column[query], len(chosen)) for column in (queries.frequency, queries.offered)
    )
    found = Vocabulary(
        written(phrases, chosen),
        frequency.astype(np.int64),
        users,
        np.zeros(len(chosen), np.bool_),
        offered > 0,
    )
    return _table(found, whole=phrases.lengths[chosen] == 1)


def written(phrases: Phrases, chosen: Longs) -> Texts:
    """Return phrases as people write them, which in Chinese and Japanese is without spaces."""
    texts = phrases.spelled(chosen).arrow()
    foreign = pc.invert(pc.string_is_ascii(texts))
    unspaced = pa.array(map(unsegment, texts.filter(foreign).to_pylist()), texts.type)
    return Texts.of(pc.replace_with_mask(texts, foreign, unspaced))


@dataclass(frozen=True)
class Entries:
    terms: Terms
    of_term: Ids
    """Each term's entry."""
    words: Words
    """Each entry's normalised words."""
    usual: Longs
    """Each entry's usual term: as the catalogue spells it, or else as most people do."""
    phrase: Longs
    """Each entry's number among the normalised phrases of the teaching queries, or -1."""
    users: Doubles
    whole: Bools
    """Whether it is a word of the log or a whole tag."""

    @classmethod
    def of(cls, terms: Terms, phrases: Phrases, language: Language, tagging: bool) -> Self:
        """Group the terms into entries, and choose each entry's usual spelling."""
        typed = words_in(terms.typed.texts, language)
        words = normalized_words(typed).under(phrases.corpus.words.vocabulary)
        keys = text_keys(words, apart=True)
        of_term, firsts = factorize(keys)
        # Being public comes first, then the count in titles, then the count in the log.
        preference = 100 * terms.public + np.where(
            terms.titles, 50 + np.log1p(terms.titles), np.log1p(terms.typed.frequency)
        )
        phrase = find_sorted(phrases.keys, keys[firsts])
        users = np.bincount(of_term, terms.typed.users).astype(np.float64)
        if not tagging:
            users = np.where(phrase >= 0, phrases.users[phrase], users)
        is_word = (np.diff(words.offsets)[firsts] == 1) & (phrase >= 0) & (not tagging)
        # To the term measures, a Chinese query of several words is one term.
        whole = (np.bincount(of_term, terms.whole & (tagging | (np.diff(typed.offsets) == 1))) > 0) | is_word
        return cls(
            terms, of_term, words.take(firsts), top_k_per_group(of_term, preference), phrase, users, whole
        )

    def __len__(self) -> int:
        return len(self.usual)

    @cached_property
    def lengths(self) -> Longs:
        return np.diff(self.words.offsets)

    @cached_property
    def public(self) -> Bools:
        return self.terms.public[self.usual]

    @cached_property
    def people(self) -> Longs:
        """How many different people typed each entry, at least.

        `users` counts a person once for each query.
        """
        people = np.zeros(len(self), np.int64)
        np.maximum.at(people, self.of_term, self.terms.typed.users)
        return people

    @cached_property
    def titles(self) -> Longs:
        return np.bincount(self.of_term, self.terms.titles).astype(np.int64)

    def texts(self, chosen: Longs) -> list[str]:
        """Return the usual spelling of some entries."""
        return list(self.terms.typed.texts.arrow().take(self.usual[chosen]).to_pylist())

    def find(self, words: Words) -> Longs:
        """Return the entry with each of these runs of normalised words, or -1."""
        return self.find_keys(text_keys(words))

    def find_keys(self, keys: np.ndarray) -> Longs:
        ascending, order = self._by_key
        return np.r_[order, -1][find_sorted(ascending, keys)]

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, Longs]:
        keys = text_keys(self.words, apart=True)
        order = np.argsort(keys)
        return keys[order], order
