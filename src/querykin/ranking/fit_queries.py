"""Which queries are fit to show to a customer, and which of those share an intent."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Lists, Longs, ranges
from querykin.core.grouping import (
    factorize,
    sorted_unique,
    top_k_per_group,
)
from querykin.core.sparse import roots, row_norms
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.click_similarity import overlaps
from querykin.lexicon.corpus import Corpus, cells, links, scrambled
from querykin.lexicon.learn import Learning
from querykin.lexicon.ngrams import END
from querykin.lexicon.structures import (
    RESTATES_FROM,
    SPELLING,
)
from querykin.text.words import Words

NOT_TYPED = "|".join(
    [
        r"^\PL*$",  # no letter: a wildcard, an id or a list of ids
        r"^.{61}",
        r"\w_\w|://|www\.|[=*|<>{}\[\]\\^~;\x{fffd}]|%[0-9a-f]{2}|&#?\w+;|\pL:\pL",  # codes and markup
        r"\d{6}.*\d{6}",
        r"^[^\pL\pN.#$£€]|[,/(&]$",
    ]
)
_TITLE_IN_DIGITS = r"^\d{1,4}$"
"""Such as 1984, 2012 or 300. It passes if a clicked title has it."""
_CODE = r"\pL\d{5}|\d{5}\pL|[a-z]{20}"
_MOSTLY = 0.5
SAME_RESULTS = 0.8
"""The cosine from which two queries with one favourite result lead to the same results."""
_GROUPING_ROUNDS = 3
LEAST_SHARE = 0.2
"""The share of a query's clicks that must be on something in stock, or on titles with its words."""
_FAR_BUSIER = 5
_ESTABLISHED = 50
"""So many people would not keep typing what finds nothing, even if no title has their words."""


class Catalog(NamedTuple):
    """What the catalogue says of each resource of the click graph."""

    rows: Ids
    """Its title, or -1."""
    out_of_stock: Bools


@dataclass(frozen=True)
class Queries:
    """Canonical queries, each shown as its best spelling."""

    canonical: Longs
    """Ascending."""
    shown: Longs
    """The query of the click graph that stands for each."""
    corpus: Corpus
    people: Longs
    """Who typed the shown spelling. Adding up spellings would let a few people count many times."""

    def __len__(self) -> int:
        return len(self.shown)

    def take(self, rows: Longs) -> "Queries":
        return Queries(self.canonical[rows], self.shown[rows], self.corpus.take(rows), self.people[rows])

    @cached_property
    def totals(self) -> Doubles:
        return np.asarray(self.corpus.clicks.scipy().sum(axis=1), np.float64)

    @cached_property
    def favourite(self) -> Ids:
        """The most clicked result. Every query here has a click."""
        return self.corpus.favourites.indices[self.corpus.favourites.indptr[:-1]]

    @cached_property
    def focus(self) -> Doubles:
        """The share of the clicks that the favourite has."""
        return self.corpus.favourites.values[self.corpus.favourites.indptr[:-1]] / self.totals

    def cosines(self, one: Longs, other: Longs) -> Doubles:
        return row_cosines(self.corpus.clicks, one, other)


def best_spellings(learning: Learning, graph: ClickGraph, offered: Longs) -> Queries:
    """Return each canonical query in its most typed spelling that is no typo and no code."""
    texts = graph.queries.texts.arrow().take(offered)
    typed = ~matching(texts, NOT_TYPED) | matching(texts, _TITLE_IN_DIGITS)
    typed |= learning.evidence.tagging  # people do write tags such as long_hair
    offered = offered[typed & ~learning.canonical.changes.misspelt[offered]]
    shown = offered[top_k_per_group(learning.canonical.of_query[offered], graph.queries.users[offered])]
    canonical = learning.canonical.of_query[shown].astype(np.int64)
    return Queries(canonical, shown, learning.canonical.corpus.take(canonical), graph.queries.users[shown])


def shown_for(learning: Learning, graph: ClickGraph, queries: Queries, catalog: Catalog | None) -> Longs:
    """Return what is shown for each query.

    That is the query itself if it is fit, else the one that it is a poor form of, or else -1.
    """
    words, evidence = queries.corpus.words, learning.evidence
    texts = graph.queries.texts.arrow().take(queries.shown)

    def having(marked: Bools) -> Bools:
        return np.bincount(words.owners(), marked[words.ids], len(queries)) > 0

    entry = evidence.entries.find_keys(scrambled(np.arange(len(words.vocabulary))))
    in_titles = np.r_[evidence.entries.titles > 0, False][entry]
    known = in_titles | learning.is_number
    for word in sorted_unique(words.ids[~known[words.ids]]).tolist():
        known[word] = evidence.language.is_word(words.vocabulary[word])
    doubtful = np.r_[learning.forms.doubtful | learning.forms.misspelt, False][entry]

    rows, spelt = np.arange(len(queries)), texts.to_pylist()
    busiest = _busiest_with_favourite(queries, rows)
    # Where far more people reach the same results by another query, an unknown word is a slip, and a part
    # of that query is a fragment.
    outdone = queries.people[busiest] >= _FAR_BUSIER * queries.people
    outdone &= queries.cosines(rows, busiest) >= SAME_RESULTS
    counts = words.counts()
    is_part = overlaps(counts, rows, busiest)[1] == np.diff(words.offsets)
    poor = outdone & (having(~known) | is_part) & (not evidence.tagging)
    unfit = having(doubtful) | (np.diff(words.offsets) == 0)
    if not evidence.tagging:
        poor |= np.array([_breaks_off(spelt[row], spelt[n]) for row, n in enumerate(busiest.tolist())], bool)
        unfit |= _dangles(learning, queries, spelt)

    # A model number leads to its product, and a campaign's code to many.
    scattered, in_digits = queries.focus < _MOSTLY, matching(texts, _TITLE_IN_DIGITS)
    unfit |= having(~known) & matching(texts, _CODE) & scattered
    if catalog:
        # People who seek what the shop lacks click here and there, on titles without their words.
        unnamed = _named_by_titles(learning, queries, catalog) < LEAST_SHARE
        unfit |= unnamed & (in_digits | (scattered & (queries.people < _ESTABLISHED)))
        unfit |= queries.corpus.clicks.scipy() @ _in_stock(graph, catalog) < LEAST_SHARE * queries.totals
    else:
        unfit |= in_digits & scattered
    return np.where(poor, busiest, np.where(unfit, -1, rows))


def _in_stock(graph: ClickGraph, catalog: Catalog) -> Doubles:
    """Return 1 for each resource that can be bought. What a nearly whole catalogue lacks counts as gone."""
    listed, clicks = catalog.rows >= 0, graph.clicks
    is_whole = clicks.values[listed[clicks.indices]].sum() >= _MOSTLY * clicks.values.sum()
    return np.asarray(~catalog.out_of_stock & (listed | ~is_whole), np.float64)


def _named_by_titles(learning: Learning, queries: Queries, catalog: Catalog) -> Doubles:
    """Return the share of each query's clicks that are on titles with at least one of its telling words."""
    titles, clicks = learning.evidence.titles, queries.corpus.favourites
    assert titles
    words = telling_words(learning, queries.corpus.words, lone_numbers=True)
    owners, title = np.repeat(np.arange(len(queries)), clicks.degrees()), catalog.rows[clicks.indices]
    in_titles = titles.words.take(title[title >= 0]).under(queries.corpus.words.vocabulary)
    owners, values = owners[title >= 0], clicks.values[title >= 0]
    click, word = in_titles.owners(), in_titles.ids
    click, word = click[word < words.width], word[word < words.width]
    named = np.bincount(click, cells(words, owners[click], word), len(owners)) > 0
    return np.bincount(owners, values * named, len(queries)) / np.maximum(
        np.bincount(owners, values, len(queries)), 1
    )


def _breaks_off(text: str, longer: str) -> bool:
    """Return whether a text is a piece of another that ends inside a word."""
    end = longer.find(text) + len(text)
    return end >= len(text) and longer[end : end + 1].isalpha()


def _dangles(learning: Learning, queries: Queries, texts: list[str]) -> Bools:
    """Return whether a query is the start of another, and ends in a word with which hardly any does."""
    _, offsets, ids = queries.corpus.words
    numbers, filler, phrases = learning.is_number, learning.deletions.filler, learning.phrases
    # Filler such as "of" is no end to a query, and so no optional part of one.
    seldom_last = phrases.dangling(END, numbers | (filler & ~phrases.dangling(END, numbers)))
    dangles, order = np.r_[False, seldom_last[ids]][offsets[1:]], np.argsort(queries.shown)
    continued = np.zeros(len(queries), np.bool_)
    continued[order[:-1]] = [texts[b].startswith(f"{texts[a]} ") for a, b in pairwise(order.tolist())]
    return np.asarray(dangles & continued)


def _busiest_with_favourite(queries: Queries, rows: Longs) -> Longs:
    """Return, for each of some queries, the busiest of them with the same favourite result."""
    groups = factorize(queries.favourite[rows])[0]
    return rows[top_k_per_group(groups, queries.people[rows])][groups]


def restatements(fused: Lists, sources: Longs) -> tuple[Longs, Ids]:
    """Return the entries of some `fused` lists that restate their query, as owners and targets."""
    lengths = fused.offsets[sources + 1] - fused.offsets[sources]
    places = ranges(fused.offsets[sources], lengths)[1]
    restates = (fused.relations[places] >= SPELLING) | (fused.scores[places] >= RESTATES_FROM)
    return np.repeat(np.arange(len(sources)), lengths)[restates], fused.targets[places[restates]]


def intent_leaders(learning: Learning, queries: Queries, fused: Lists, row_of: Ids) -> Longs:
    """Return each query's leader: the busiest of those that restate it or lead to the same results."""
    leader, rest = np.arange(len(queries)), np.arange(len(queries))
    for _ in range(_GROUPING_ROUNDS):
        busiest = _busiest_with_favourite(queries, rest)
        joins = queries.cosines(rest, busiest) >= SAME_RESULTS
        leader[rest[joins]], rest = busiest[joins], rest[~joins]

    one, target = restatements(fused, queries.shown)
    one, other = one[row_of[target] >= 0], row_of[target[row_of[target] >= 0]].astype(np.int64)
    # The name of an edition scores as a restatement of the product's, but has a favourite of its own.
    agree = queries.favourite[one] == queries.favourite[other]
    agree |= np.maximum(queries.focus[one], queries.focus[other]) < _MOSTLY
    one, other = one[agree], other[agree]
    # The same words in another order, or with an article, restate each other if they share any click.
    words = queries.corpus.words
    sums = np.r_[np.uint64(0), np.cumsum(scrambled(words.ids) * ~_stop_words(learning, words)[words.ids])]
    keys = np.diff(sums[words.offsets])
    groups, firsts = factorize(np.where(keys == 0, scrambled(-2 - np.arange(len(keys))), keys))
    alike = np.flatnonzero(firsts[groups] != np.arange(len(groups)))
    alike = alike[queries.cosines(alike, firsts[groups[alike]]) > 0]
    one, other = leader[np.r_[one, alike]], leader[np.r_[other, firsts[groups[alike]]]]
    standing = np.argsort(np.argsort(queries.people, kind="stable"))
    low, high = np.where(standing[one] < standing[other], [one, other], [other, one])
    best = top_k_per_group(low, standing[high])
    parent = np.arange(len(queries))
    parent[low[best]] = high[best]
    return roots(parent)[leader]


def telling_words(learning: Learning, words: Words, lone_numbers: bool = False) -> Csr:
    """Return a matrix of texts by words, weighted by rarity, without filler, stop words and numbers.

    With `lone_numbers`, a text that is nothing but a number keeps it.
    """
    size, owners = len(words.offsets) - 1, words.owners()
    uses = np.bincount(words.ids, minlength=len(words.vocabulary))
    telling = ~_stop_words(learning, words) & ~learning.evidence.language.numbers_among(words.vocabulary)
    telling[: len(learning.deletions.filler)] &= ~learning.deletions.filler
    kept = telling[words.ids] | (lone_numbers & (np.diff(words.offsets) == 1)[owners])
    rarity = np.log1p(size / uses[words.ids[kept]])
    return links(owners[kept], words.ids[kept], (size, len(uses)), rarity)


def _stop_words(learning: Learning, words: Words) -> Bools:
    """Mark the vocabulary's stop words. A letter or a digit is none, as it tells products apart."""
    language, marked = learning.evidence.language, np.zeros(len(words.vocabulary), np.bool_)
    for word in sorted_unique(words.ids).tolist():
        marked[word] = len(text := words.vocabulary[word]) > 1 and language.is_stop_word(text)
    return marked


def row_cosines(matrix: Csr, one: Longs, other: Longs) -> Doubles:
    """Return the cosine of rows `one[i]` and `other[i]`."""
    lengths = row_norms(matrix.scipy()).astype(np.float64)
    return np.asarray(overlaps(matrix, one, other)[0] / np.maximum(lengths[one] * lengths[other], 1e-9))


def matching(texts: object, pattern: str) -> Bools:
    return np.array(pc.match_substring_regex(texts, pattern), np.bool_)
