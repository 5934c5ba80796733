"""The vocabulary of `vote`: words and phrases as they were typed, each with its reading."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Ids, Longs, Texts
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.canonical import Changes, respelled
from querykin.lexicon.corpus import chosen
from querykin.lexicon.learn import Learning
from querykin.lexicon.ngrams import Phrases, padded
from querykin.lexicon.plain import has_accents, plain_of
from querykin.lexicon.structures import LONGEST_PHRASE
from querykin.text.words import Words, positions_in, split_words


@dataclass(frozen=True)
class Terms:
    vocabulary: Vocabulary
    whole: Bools
    """A single word or a whole tag. Other phrases are of use only as one side of a swap."""
    typed: Longs
    """Its number among the typed phrases, or -1."""
    readings: Words
    """Empty for a term with a word that no query has."""
    changes: Changes

    def at(self, rows: Longs) -> Self:
        items = self.vocabulary
        texts = Texts.of(items.texts.arrow().take(rows))
        counts, flags = (
            (items.frequency[rows], items.users[rows]),
            (items.personal[rows], items.offered[rows]),
        )
        changes = self.changes
        return type(self)(
            Vocabulary(texts, *counts, *flags),
            self.whole[rows],
            self.typed[rows],
            chosen(self.readings, rows),
            Changes(changes.marks[rows], changes.trust[rows], changes.misspelt[rows]),
        )

    def rows(self) -> Ids:
        """The readings as padded rows; empty if too long."""
        sizes = np.diff(self.readings.offsets)
        return padded(self.readings.ids, self.readings.offsets[:-1], sizes * (sizes <= LONGEST_PHRASE))


@dataclass(frozen=True)
class Audience:
    """What decides whether a phrase may be shown."""

    floor: int
    has_users: bool
    tagging: bool


def collect_terms(
    learning: Learning, typed: Phrases, queries: Vocabulary, measured: Vocabulary | None, audience: Audience
) -> Terms:
    """The `measured` terms, and every word, phrase or tag of the teaching queries that passes the floor."""
    frequency, users = _counts(typed, queries, learning.typed_rows, audience.has_users)
    phrases = np.flatnonzero((typed.lengths == 1) | ((typed.lengths > 1) & (users >= audience.floor)))
    spelled = typed.spelled(phrases)
    if audience.tagging:
        rows = learning.typed_rows[queries.offered[learning.typed_rows]]
        found = [queries.texts.arrow().take(rows), queries.frequency[rows], queries.users[rows]]
    else:
        shown = users[phrases] >= audience.floor
        found = [spelled.arrow().filter(shown), frequency[phrases[shown]], users[phrases[shown]]]
    table = pa.table([*found, np.zeros(len(found[0]), np.bool_)], ["text", "frequency", "users", "personal"])
    if measured:
        # These come first, as their counts are exact.
        exact = pa.table(
            [measured.texts.arrow(), measured.frequency, measured.users, measured.personal],
            table.schema.names,
        )
        table = pa.concat_tables([exact, table.filter(pc.invert(pc.is_in(table["text"], exact["text"])))])
    table = table.sort_by("text")
    frequency, users, personal = (np.array(table[name]) for name in table.schema.names[1:])
    texts = Texts.of(table["text"])
    words = split_words(texts)
    return Terms(
        Vocabulary(texts, frequency, users, personal, (users >= audience.floor) & ~personal),
        (np.diff(words.offsets) == 1) | audience.tagging,
        np.r_[phrases, -1][positions_in(texts, spelled)],
        *respelled(
            _in_words_of(learning, learning.accents.applied(plain_of(words))),
            has_accents(words),
            learning.respellings,
            learning.alphabet.digits,
        ),
    )


def _counts(typed: Phrases, queries: Vocabulary, rows: Longs, has_users: bool) -> tuple[Longs, Longs]:
    """One person may have typed all the queries that hold a phrase, so only the busiest one's users count."""
    holders = typed.holders(np.arange(len(typed)))
    owners, holder = np.repeat(np.arange(len(typed)), holders.degrees()), rows[holders.indices]
    users = np.zeros(len(typed), np.int64)
    (np.maximum if has_users else np.add).at(users, owners, queries.users[holder] * ~queries.personal[holder])
    return np.bincount(owners, queries.frequency[holder], len(typed)).astype(np.int64), users


def _in_words_of(learning: Learning, words: Words) -> Words:
    vocabulary = learning.readings.words.vocabulary
    ids = positions_in(words.vocabulary, vocabulary)[words.ids]
    strange = np.bincount(words.owners()[ids < 0], minlength=len(words.offsets) - 1) > 0
    offsets = np.r_[0, np.cumsum(np.diff(words.offsets) * ~strange)]
    return Words(vocabulary, offsets, ids[~strange[words.owners()]])
