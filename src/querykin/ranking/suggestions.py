"""Which queries are fit to show to a customer, and the related searches and completions made of them.

1. `_fit_queries` keeps one spelling of each query that a person typed, finished and found something with.
2. `_intents` groups those that restate each other or lead to the same results.
3. `_related_searches` links the groups, and `_completions` indexes the queries by their beginnings.

The work is bounded by the busiest offered queries, whatever the size of the log.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Lists, Longs, Texts, offsets_of, ranges
from querykin.core.grouping import (
    factorize,
    ranks_in_runs,
    sorted_unique,
    top_k,
    top_k_per_group,
    with_earlier_in_run,
)
from querykin.core.sparse import incidence, roots, row_norms
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.click_similarity import overlaps
from querykin.lexicon.corpus import Corpus, cells, links, scrambled
from querykin.lexicon.learn import Learning
from querykin.lexicon.ngrams import END
from querykin.lexicon.structures import (
    KEY_BYTES,
    RESTATES_FROM,
    SPELLING,
    Completions,
    Suggestions,
    completion_key,
    people_needed,
)
from querykin.ranking.candidates import Candidates
from querykin.ranking.features import pair_features
from querykin.ranking.fused import scorer_of, shipped_weights
from querykin.text.words import Words

_MOST_QUERIES = 200_000
"""The busiest offered queries, of which suggestions are made."""
_MOST_LISTS = 10_000
"""The busiest fit queries get a list of their own. The others use the fit entries of their `fused` list."""
_HOLDERS_TRIED = 25
"""Of the queries that share a word or a result, the busiest."""
_NOT_TYPED = "|".join(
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
_SAME_RESULTS = 0.8
"""The cosine from which two queries with one favourite result lead to the same results."""
_GROUPING_ROUNDS = 3
_LEAST_SHARE = 0.2
"""The share of a query's clicks that must be on something in stock, or on titles with its words."""
_FAR_BUSIER = 5
_ESTABLISHED = 50
"""So many people would not keep typing what finds nothing, even if no title has their words."""
_HANDFUL = 5
_BRIDGES_TRIED = 10
_LEAST_WORDS_SHARED = 0.3
_INDIRECT = 0.4
"""What a link through a title or a third query counts, beside one that the two queries have themselves."""
_LEAST_LINK = 0.03
_SPELLINGS_INDEXED = 5
_ALPHABET = 64
"""The commonest letters, with which a typo is mended."""


class Catalog(NamedTuple):
    """What the catalogue says of each resource of the click graph."""

    rows: Ids
    """Its title, or -1."""
    out_of_stock: Bools


@dataclass(frozen=True)
class _Queries:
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

    def take(self, rows: Longs) -> "_Queries":
        return _Queries(self.canonical[rows], self.shown[rows], self.corpus.take(rows), self.people[rows])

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
        return _cosines(self.corpus.clicks, one, other)


def suggestions(
    learning: Learning, graph: ClickGraph, fused: Lists, catalog: Catalog | None, top: int
) -> Suggestions:
    """Return the related searches, at most `top` for a query, and the completions."""
    offered = top_k(
        graph.queries.users * (graph.queries.offered & (graph.clicks.degrees() > 0)), _MOST_QUERIES
    )
    candidates = _best_spellings(learning, graph, offered)
    stand_in = _fit_queries(learning, graph, candidates, catalog)
    is_fit = stand_in == np.arange(len(candidates))
    queries = candidates.take(np.flatnonzero(is_fit))
    row_of = np.full(len(learning.canonical.corpus), -1, np.int32)
    row_of[candidates.canonical] = np.r_[np.where(is_fit, np.cumsum(is_fit) - 1, -1), -1][stand_in]
    row_of = row_of[learning.canonical.of_query]
    leader = _intents(learning, queries, fused, row_of)

    # A query that is not fit to show, such as a typo, counts towards the fit one that it restates.
    unfit = offered[row_of[offered] < 0]
    which, restated = _restatements(fused, unfit)
    which, restated = which[row_of[restated] >= 0], restated[row_of[restated] >= 0]
    first = factorize(which)[1]
    row_of[unfit[which[first]]] = row_of[restated[first]]

    presentable = np.zeros(len(row_of), np.bool_)
    presentable[queries.shown[leader]] = True
    listed = np.sort(top_k(queries.people, _MOST_LISTS))
    list_of = np.full(len(queries) + 1, -1, np.int32)
    list_of[listed] = np.arange(len(listed))
    return Suggestions(
        presentable,
        None,
        _related_searches(
            learning, queries, leader, listed, _links(learning, graph, offered, queries, catalog), top
        ),
        list_of[row_of],
        _completions(graph, queries, leader, row_of, offered),
    )


def _best_spellings(learning: Learning, graph: ClickGraph, offered: Longs) -> _Queries:
    """Of the spellings of each canonical query, the most typed one that is no typo and no code."""
    texts = graph.queries.texts.arrow().take(offered)
    typed = ~_matching(texts, _NOT_TYPED) | _matching(texts, _TITLE_IN_DIGITS)
    typed |= learning.evidence.tagging  # people do write tags such as long_hair
    offered = offered[typed & ~learning.canonical.changes.misspelt[offered]]
    shown = offered[top_k_per_group(learning.canonical.of_query[offered], graph.queries.users[offered])]
    canonical = learning.canonical.of_query[shown].astype(np.int64)
    return _Queries(canonical, shown, learning.canonical.corpus.take(canonical), graph.queries.users[shown])


def _fit_queries(learning: Learning, graph: ClickGraph, queries: _Queries, catalog: Catalog | None) -> Longs:
    """What is shown for each query: itself if it is fit, else the query that it is a poor form of, or -1."""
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
    outdone &= queries.cosines(rows, busiest) >= _SAME_RESULTS
    counts = words.counts()
    is_part = overlaps(counts, rows, busiest)[1] == np.diff(words.offsets)
    poor = outdone & (having(~known) | is_part) & (not evidence.tagging)
    unfit = having(doubtful) | (np.diff(words.offsets) == 0)
    if not evidence.tagging:
        poor |= np.array([_breaks_off(spelt[row], spelt[n]) for row, n in enumerate(busiest.tolist())], bool)
        unfit |= _dangles(learning, queries, spelt)

    # A model number leads to its product, and a campaign's code to many.
    scattered, in_digits = queries.focus < _MOSTLY, _matching(texts, _TITLE_IN_DIGITS)
    unfit |= having(~known) & _matching(texts, _CODE) & scattered
    if catalog:
        # People who seek what the shop lacks click here and there, on titles without their words.
        unnamed = _named_by_titles(learning, queries, catalog) < _LEAST_SHARE
        unfit |= unnamed & (in_digits | (scattered & (queries.people < _ESTABLISHED)))
        unfit |= queries.corpus.clicks.scipy() @ _in_stock(graph, catalog) < _LEAST_SHARE * queries.totals
    else:
        unfit |= in_digits & scattered
    return np.where(poor, busiest, np.where(unfit, -1, rows))


def _in_stock(graph: ClickGraph, catalog: Catalog) -> Doubles:
    """1 for each resource that can be bought. What a nearly whole catalogue lacks is taken to be gone."""
    listed, clicks = catalog.rows >= 0, graph.clicks
    is_whole = clicks.values[listed[clicks.indices]].sum() >= _MOSTLY * clicks.values.sum()
    return np.asarray(~catalog.out_of_stock & (listed | ~is_whole), np.float64)


def _named_by_titles(learning: Learning, queries: _Queries, catalog: Catalog) -> Doubles:
    """The share of each query's clicks that are on titles with at least one of its telling words."""
    titles, clicks = learning.evidence.titles, queries.corpus.favourites
    assert titles
    words = _telling_words(learning, queries.corpus.words, lone_numbers=True)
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
    """Whether a text is a piece of another that ends inside a word."""
    end = longer.find(text) + len(text)
    return end >= len(text) and longer[end : end + 1].isalpha()


def _dangles(learning: Learning, queries: _Queries, texts: list[str]) -> Bools:
    """Whether a query is the start of another, and ends in a word with which hardly any does."""
    _, offsets, ids = queries.corpus.words
    numbers, filler, phrases = learning.is_number, learning.deletions.filler, learning.phrases
    # Filler such as "of" is no end to a query, and so no optional part of one.
    seldom_last = phrases.dangling(END, numbers | (filler & ~phrases.dangling(END, numbers)))
    dangles, order = np.r_[False, seldom_last[ids]][offsets[1:]], np.argsort(queries.shown)
    continued = np.zeros(len(queries), np.bool_)
    continued[order[:-1]] = [texts[b].startswith(f"{texts[a]} ") for a, b in pairwise(order.tolist())]
    return np.asarray(dangles & continued)


def _busiest_with_favourite(queries: _Queries, rows: Longs) -> Longs:
    """For each of some queries, the busiest of them that has the same favourite result."""
    groups = factorize(queries.favourite[rows])[0]
    return rows[top_k_per_group(groups, queries.people[rows])][groups]


def _restatements(fused: Lists, sources: Longs) -> tuple[Longs, Ids]:
    """The entries of some `fused` lists that restate their query: whose each is, and its target."""
    lengths = fused.offsets[sources + 1] - fused.offsets[sources]
    places = ranges(fused.offsets[sources], lengths)[1]
    restates = (fused.relations[places] >= SPELLING) | (fused.scores[places] >= RESTATES_FROM)
    return np.repeat(np.arange(len(sources)), lengths)[restates], fused.targets[places[restates]]


def _intents(learning: Learning, queries: _Queries, fused: Lists, row_of: Ids) -> Longs:
    """Each query's leader: the busiest of those that restate it or lead to the same results."""
    leader = rest = np.arange(len(queries))
    leader = leader.copy()
    for _ in range(_GROUPING_ROUNDS):
        busiest = _busiest_with_favourite(queries, rest)
        joins = queries.cosines(rest, busiest) >= _SAME_RESULTS
        leader[rest[joins]], rest = busiest[joins], rest[~joins]

    one, target = _restatements(fused, queries.shown)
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


class _Links(NamedTuple):
    """Matrices with a row for each query. Two queries are linked by the columns that they share."""

    words: Csr
    titles: Csr
    """The words in the title of its favourite result."""
    bridges: Csr
    """The queries that lead to its favourite result among others."""


def _links(
    learning: Learning, graph: ClickGraph, offered: Longs, queries: _Queries, catalog: Catalog | None
) -> _Links:
    words, size = _telling_words(learning, queries.corpus.words), len(queries)
    focused = np.flatnonzero(queries.focus >= _LEAST_SHARE)
    titles = links([], [], (size, 1))
    if catalog and learning.evidence.titles:
        titled = focused[catalog.rows[queries.favourite[focused]] >= 0]
        named = learning.evidence.titles.words.take(catalog.rows[queries.favourite[titled]])
        weighted = _telling_words(learning, named.under(queries.corpus.words.vocabulary))
        titles = Csr.of(incidence(titled, np.arange(len(titled)), size, len(titled)) @ weighted.scipy())
    typed = offered[~_matching(graph.queries.texts.arrow().take(offered), _NOT_TYPED)]
    clicks = graph.clicks.scipy()[typed].tocoo()
    many = clicks.data >= _HANDFUL
    many &= np.bincount(clicks.row, many, len(offered))[clicks.row] > 1
    bridge, resource, values = clicks.row[many], clicks.col[many], np.log1p(clicks.data[many])
    best = top_k_per_group(resource, values, _BRIDGES_TRIED)
    bridges = links(resource[best], bridge[best], (graph.clicks.width, len(offered)), values[best])
    favourites = incidence(focused, queries.favourite[focused], size, graph.clicks.width)
    return _Links(words, titles, Csr.of(favourites @ bridges.scipy()))


def _related_searches(
    learning: Learning, queries: _Queries, leader: Longs, listed: Longs, shared: _Links, top: int
) -> Lists:
    """Lists for the `listed` queries, of the leaders of other intents that enough people typed."""
    corpus, people, is_leader = queries.corpus, queries.people, leader == np.arange(len(queries))
    retyped = Csr.of(corpus.reformulations.scipy().maximum(corpus.reformulations.scipy().T))
    near = retyped.scipy()[listed]
    for matrix in (*shared, corpus.favourites):
        near = near + matrix.scipy()[listed] @ _busiest_holders(matrix, people * is_leader)
    near.sort_indices()
    place, target = (side.astype(np.int64) for side in near.nonzero())
    source = listed[place]
    kept = is_leader[target] & (leader[source] != target) & (people[target] >= people_needed(people[source]))
    place, source, target = place[kept], source[kept], target[kept]

    scores = _strengths(queries, shared, retyped, source, target)
    best = np.flatnonzero(scores)[top_k_per_group(place[scores > 0], scores[scores > 0], 2 * top)]
    sides, unread = np.c_[source[best], target[best]], np.full(len(best), -1.0)
    found = Candidates(np.zeros(1, np.int64), sides, unread, _cosines(shared.words, *sides.T))
    sameness, relations = pair_features(scorer_of(learning, corpus), found).verdicts(shipped_weights())
    fresh = (relations < SPELLING) & (sameness < RESTATES_FROM)
    later, earlier = with_earlier_in_run(place[best], top)
    repeats = fresh[earlier] & (queries.cosines(target[best[later]], target[best[earlier]]) >= _SAME_RESULTS)
    fresh[later[repeats]] = False
    shown = np.flatnonzero(fresh)[ranks_in_runs(place[best[fresh]]) < top]
    return Lists(
        offsets_of(np.bincount(place[best[shown]], minlength=len(listed))),
        queries.shown[target[best[shown]]].astype(np.int32),
        scores[best[shown]].astype(np.float32),
        relations[shown].astype(np.uint8),
    )


def _strengths(queries: _Queries, shared: _Links, retyped: Csr, source: Longs, target: Longs) -> Doubles:
    """From 0 to 1 for each pair: how closely they are linked, and less for a rarer target.

    A link that a handful of people could have made counts for nothing under a busy query.
    """
    people = queries.people
    needed = np.clip(people_needed(people[source]), 1, _HANDFUL + 1)
    clickers = np.maximum(
        *(_clicks_on_favourite(queries, *ends) for ends in ((source, target), (target, source)))
    )
    retypers = cells(retyped, source, target)
    by_words, by_titles, by_bridges = (_cosines(matrix, source, target) for matrix in shared)
    by_clicks = queries.cosines(source, target) * (clickers >= needed)
    # One word in common is often a word with two meanings, as in "macbook air" and "air conditioner".
    words, sizes = queries.corpus.words, shared.words.degrees()
    last = words.ids[words.offsets[1:] - 1]
    in_common = overlaps(shared.words._replace(values=np.sign(shared.words.values)), source, target)[0]
    agreed = (in_common >= np.minimum(np.minimum(sizes[source], sizes[target]), 2)) | (
        last[source] == last[target]
    )
    agreed |= (by_clicks > 0) | (by_bridges > 0)
    kinds = np.array(
        [
            by_words * (by_words >= _LEAST_WORDS_SHARED) * agreed,
            by_titles * (by_titles >= _LEAST_WORDS_SHARED) * _INDIRECT,
            by_bridges * _INDIRECT,
            # A query for a whole department shares clicks with everything in it.
            by_clicks * queries.focus[target],
            retypers / np.minimum(people[source], people[target]) * (retypers >= np.maximum(needed, 2)),
        ]
    )
    popularity = np.minimum(np.log1p(people[target]) / np.log1p(people[source]), 1)
    strengths = (1 - np.prod(1 - np.minimum(kinds, 1), axis=0)) * popularity
    return np.asarray(strengths * (strengths >= _LEAST_LINK))


def _clicks_on_favourite(queries: _Queries, one: Longs, other: Longs) -> Doubles:
    """How often people who typed one query clicked the other's favourite, which a person does only once."""
    return cells(queries.corpus.clicks, one, queries.favourite[other]).astype(np.float64)


def _telling_words(learning: Learning, words: Words, lone_numbers: bool = False) -> Csr:
    """Texts by their words, weighted by rarity, without filler, stop words and numbers.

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
    """By word. A letter or a digit is common in any text, and yet tells products apart."""
    language, marked = learning.evidence.language, np.zeros(len(words.vocabulary), np.bool_)
    for word in sorted_unique(words.ids).tolist():
        marked[word] = len(text := words.vocabulary[word]) > 1 and language.is_stop_word(text)
    return marked


def _busiest_holders(matrix: Csr, people: Longs) -> csr_array:
    """The columns of a matrix by the few rows with most people that have them."""
    rows = np.repeat(np.arange(matrix.height), matrix.degrees())
    best = top_k_per_group(matrix.indices, people[rows], _HOLDERS_TRIED)
    return links(matrix.indices[best], rows[best], (matrix.width, matrix.height)).scipy()


def _cosines(matrix: Csr, one: Longs, other: Longs) -> Doubles:
    lengths = row_norms(matrix.scipy()).astype(np.float64)
    return np.asarray(overlaps(matrix, one, other)[0] / np.maximum(lengths[one] * lengths[other], 1e-9))


def _matching(texts: object, pattern: str) -> Bools:
    return np.array(pc.match_substring_regex(texts, pattern), np.bool_)


def _completions(
    graph: ClickGraph, queries: _Queries, leader: Longs, row_of: Ids, offered: Longs
) -> Completions:
    """`row_of` has the fit query that each query of the graph counts towards, or -1."""
    clicks = graph.clicks
    recent = clicks if graph.recent_clicks is None else clicks._replace(values=graph.recent_clicks)
    counted = np.flatnonzero(row_of >= 0)
    weights = np.bincount(row_of[counted], recent.scipy()[counted].sum(axis=1), len(queries))
    order = np.lexsort((queries.shown, -weights))
    place = np.argsort(order)

    spellings = offered[row_of[offered] >= 0]
    spellings = spellings[
        top_k_per_group(row_of[spellings], graph.queries.users[spellings], _SPELLINGS_INDEXED)
    ]
    own, others = (
        list(map(completion_key, graph.queries.texts.arrow().take(chosen).to_pylist()))
        for chosen in (queries.shown[order], spellings)
    )
    entries = list(zip(own, range(len(own)), strict=True))
    entries += [
        (key, len(own) + n)
        for key, n in zip(others, place[row_of[spellings]].tolist(), strict=True)
        if key != own[n]
    ]
    entries += [(rest, 2 * len(own) + n) for n, key in enumerate(own) for rest in _later_words(key)]
    keys = np.array([key.encode() for key, _ in entries], f"S{KEY_BYTES}")
    by_key = np.argsort(keys, kind="stable")
    letters = Counter(filter(str.isalpha, "".join(own[:_MOST_LISTS])))
    return Completions(
        Texts.of(graph.queries.texts.arrow().take(queries.shown[order])),
        np.ceil(weights[order]).clip(1, 2**31 - 1).astype(np.int32),
        place[leader[order]].astype(np.int32),
        keys[by_key].view(np.uint8),
        np.array([rank for _, rank in entries], np.int32)[by_key],
        "".join(letter for letter, _ in letters.most_common(_ALPHABET)),
    )


def _later_words(key: str) -> list[str]:
    """A key from each of its later words on."""
    words = key.split()
    return [" ".join(words[start:]) for start in range(1, len(words))]
