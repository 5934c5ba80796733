"""What a model keeps beside the lists of `fused` and `vote`. Reading it needs numpy alone."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Floats, Ids, Lists, Longs, Texts, ranges
from querykin.graphs.structures import Vocabulary
from querykin.text.normalize import strip_accents

RELATED, SIBLING, BROADER, NARROWER, SPELLING, SPACING, INFLECTION, ABBREVIATION, SYNONYM = range(9)
"""Positions in `core.results.RELATIONS`. Those from `SPELLING` on are the kinds of `same`."""

widened = cast(Callable[[Any], int], np.int64)
"""In a kernel, spares compiling a helper once more for a narrower integer."""

LONGEST_PHRASE = 4
SAME_ENTRY = 0.99
"""The confidence in two terms that differ only in punctuation. No learnt pair is given more."""
SAME_FROM = 0.7
"""The probability from which a pair is called `same`.

On logs left out of the fit, 24 in 25 such pairs are.
"""
LIKELY_FROM = 0.3
"""The probability from which a pair is worth a reviewer's time."""
RESTATES_FROM = 0.6
"""A query with this `fused` score is no fresh suggestion, even if it is not called the same."""
RELATED_KEPT = 3
"""How many related tags a vocabulary names for each."""
KEY_BYTES = 32
"""How much of a completion is indexed."""
_BETWEEN_WORDS = re.compile(r"""[ _/.,:;!?()"-]+""")


class Swaps(NamedTuple):
    """Every pair of offered terms that mean the same, once each, in order of variant and then confidence."""

    variant: Longs
    """The misspelling or the abbreviation; for the other kinds, the less used of the two."""
    standard: Longs
    relation: Bytes
    confidence: Floats
    kept: Ids
    """The query contexts in which one stands in for the other and the clicks stay the same."""
    changed: Ids
    """Those in which the clicks change."""

    @classmethod
    def joined(cls, parts: Iterable["Swaps"]) -> "Swaps":
        return cls._make(np.concatenate(columns) for columns in zip(*parts, strict=True))

    def at(self, places: Any) -> "Swaps":
        return Swaps(*(column[places] for column in self))


@dataclass(frozen=True)
class SpellingIndex:
    """The site's correctly spelt words, and which go together in its titles and offered queries."""

    words: Texts
    """In code-point order."""
    in_titles: Ids
    """How often titles have each word."""
    in_queries: Longs
    """How many people typed it."""
    bigrams: Longs
    """Ascending: a word's id above that of the next word."""
    bigram_counts: Ids
    offsets: Longs
    """Where each word's texts start in `texts`."""
    texts: Ids
    """An inverted index: the ascending numbers of the titles and queries that hold each word."""

    @cached_property
    def has_titles(self) -> bool:
        return bool(self.in_titles.any())

    @cached_property
    def alphabetic(self) -> list[str]:
        """The words that a misspelling may be corrected to."""
        return [word for number in range(len(self.words)) if (word := self.words[number]).isalpha()]


@dataclass(frozen=True)
class Lexicon:
    """The words and phrases of a log as they were typed. The lists of `vote` are over these terms."""

    terms: Vocabulary
    swaps: Swaps
    filler: Bools
    """Whether the term is offered and can be left out of queries of many sorts with no change in clicks."""
    kept_without: Ids
    """The queries whose clicks stay the same without the term."""
    changed_without: Ids
    queries: Csr
    """Terms by the busiest offered queries that hold them."""
    likely: Swaps | None = None
    """The pairs that are likely, but not likely enough to be `same`. Format 1 lacks this and what follows."""
    misspelt: Bools | None = None
    in_titles: Bools | None = None
    """Whether the catalogue spells the term so."""
    spelling: SpellingIndex | None = None
    language: str | None = None

    @property
    def language_code(self) -> str:
        return self.language or "en"

    @cached_property
    def spelling_index(self) -> SpellingIndex:
        """For format 1, it is made of the offered words, and knows no context."""
        if self.spelling:
            return self.spelling
        usable = self.terms.offered.copy()
        usable[self.swaps.variant[self.swaps.relation == SPELLING]] = False
        words = [term for term in np.flatnonzero(usable).tolist() if self.terms.texts[term].isalpha()]
        offsets, places = ranges(self.terms.texts.offsets[words], np.diff(self.terms.texts.offsets)[words])
        texts, none = Texts(offsets, self.terms.texts.utf8[places]), np.zeros(0, np.int32)
        counts = np.zeros(len(words), np.int32), np.maximum(self.terms.frequency[words], 1)
        return SpellingIndex(
            texts, *counts, none.astype(np.int64), none, np.zeros(len(words) + 1, np.int64), none
        )

    def find(self, text: str) -> int | None:
        """Return the id of a folded term that passes the privacy floor."""
        term = self.terms.texts.find(text)
        return term if term is not None and self.terms.offered[term] else None


def people_needed(people: Longs) -> Doubles:
    """Return how many people must type a search for it to stand under one that so many typed: 4 under 100."""
    return np.sqrt(people) / 3


def completion_key(folded: str) -> str:
    """Return a text as completions are matched: no accents or apostrophes, and punctuation as spaces."""
    return _BETWEEN_WORDS.sub(" ", strip_accents(folded).replace("'", "")).strip()


@dataclass(frozen=True)
class Completions:
    """The queries that are fit to show, the heaviest first, and an index of their beginnings."""

    texts: Texts
    weights: Ids
    intents: Ids
    """Equal for queries that restate each other or lead to the same results."""
    keys: Bytes
    """Sorted strings of `KEY_BYTES` bytes each, padded with zeros."""
    ranks: Ids
    """Each key's completion, plus their number for another spelling, or twice that for a later word."""
    letters: str

    @cached_property
    def index(self) -> np.ndarray:
        return self.keys.view(f"S{KEY_BYTES}")

    @cached_property
    def best_ranks(self) -> dict[tuple[int, int], list[int]]:
        """Look-ups keep here the first ranks of each long stretch of keys."""
        return {}


@dataclass(frozen=True)
class Suggestions:
    """Related searches and completions that are fit to show."""

    presentable: Bools
    """Whether a query is offered, well spelt, fully typed and the usual way to say what it says."""
    replaced: Bools | None
    """Format 1 only: whether `lists` has a query's suggestions, under its own id."""
    lists: Lists
    list_of: Ids | None = None
    """Each query's place in `lists`, or -1. Format 1 lacks this and what follows."""
    completions: Completions | None = None


@dataclass(frozen=True)
class Hierarchy:
    """Which tags are sorts of which, over the lexicon's terms. It has no cycles."""

    canonical: Ids
    """The spelling of each term under which its links are kept."""
    broader: Lists
    narrower: Lists
    """The same links, from their other end."""
    related: Lists
    """The few other tags that share most items with each."""
