"""Related searches: the queries of other intents that share words, titles, clicks or people with a query."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Csr, Doubles, Lists, Longs, offsets_of
from querykin.core.grouping import (
    ranks_in_runs,
    top_k_per_group,
    with_earlier_in_run,
)
from querykin.core.sparse import incidence
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.click_similarity import overlaps
from querykin.lexicon.corpus import cells, links
from querykin.lexicon.learn import Learning
from querykin.lexicon.structures import (
    RESTATES_FROM,
    SPELLING,
    people_needed,
)
from querykin.ranking.candidates import Candidates
from querykin.ranking.features import pair_features
from querykin.ranking.fit_queries import (
    LEAST_SHARE,
    NOT_TYPED,
    SAME_RESULTS,
    Catalog,
    Queries,
    matching,
    row_cosines,
    telling_words,
)
from querykin.ranking.fused import scorer_of, shipped_weights

_HOLDERS_TRIED = 25
"""Of the queries that share a word or a result, the busiest."""
_HANDFUL = 5
_BRIDGES_TRIED = 10
_LEAST_WORDS_SHARED = 0.3
_INDIRECT = 0.4
"""What a link through a title or a third query counts, beside one that the two queries have themselves."""
_LEAST_LINK = 0.03


class Links(NamedTuple):
    """Matrices with a row for each query. Two queries are linked by the columns that they share."""

    words: Csr
    titles: Csr
    """The words in the title of its favourite result."""
    bridges: Csr
    """The queries that lead to its favourite result among others."""


def links_between(
    learning: Learning, graph: ClickGraph, offered: Longs, queries: Queries, catalog: Catalog | None
) -> Links:
    """Return the words, titles and third queries by which queries may be linked."""
    words, size = telling_words(learning, queries.corpus.words), len(queries)
    focused = np.flatnonzero(queries.focus >= LEAST_SHARE)
    titles = links([], [], (size, 1))
    if catalog and learning.evidence.titles:
        titled = focused[catalog.rows[queries.favourite[focused]] >= 0]
        named = learning.evidence.titles.words.take(catalog.rows[queries.favourite[titled]])
        weighted = telling_words(learning, named.under(queries.corpus.words.vocabulary))
        titles = Csr.of(incidence(titled, np.arange(len(titled)), size, len(titled)) @ weighted.scipy())
    typed = offered[~matching(graph.queries.texts.arrow().take(offered), NOT_TYPED)]
    clicks = graph.clicks.scipy()[typed].tocoo()
    many = clicks.data >= _HANDFUL
    many &= np.bincount(clicks.row, many, len(offered))[clicks.row] > 1
    bridge, resource, values = clicks.row[many], clicks.col[many], np.log1p(clicks.data[many])
    best = top_k_per_group(resource, values, _BRIDGES_TRIED)
    bridges = links(resource[best], bridge[best], (graph.clicks.width, len(offered)), values[best])
    favourites = incidence(focused, queries.favourite[focused], size, graph.clicks.width)
    return Links(words, titles, Csr.of(favourites @ bridges.scipy()))


def related_searches(
    learning: Learning, queries: Queries, leader: Longs, listed: Longs, shared: Links, top: int
) -> Lists:
    """Return a list for each `listed` query, of the leaders of other intents that enough people typed."""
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
    found = Candidates(np.zeros(1, np.int64), sides, unread, row_cosines(shared.words, *sides.T))
    sameness, relations = pair_features(scorer_of(learning, corpus), found).verdicts(shipped_weights())
    fresh = (relations < SPELLING) & (sameness < RESTATES_FROM)
    later, earlier = with_earlier_in_run(place[best], top)
    repeats = fresh[earlier] & (queries.cosines(target[best[later]], target[best[earlier]]) >= SAME_RESULTS)
    fresh[later[repeats]] = False
    shown = np.flatnonzero(fresh)[ranks_in_runs(place[best[fresh]]) < top]
    return Lists(
        offsets_of(np.bincount(place[best[shown]], minlength=len(listed))),
        queries.shown[target[best[shown]]].astype(np.int32),
        scores[best[shown]].astype(np.float32),
        relations[shown].astype(np.uint8),
    )


def _strengths(queries: Queries, shared: Links, retyped: Csr, source: Longs, target: Longs) -> Doubles:
    """Return how closely each pair is linked, from 0 to 1, and less for a rarer target.

    A link that a handful of people could have made counts for nothing under a busy query.
    """
    people = queries.people
    needed = np.clip(people_needed(people[source]), 1, _HANDFUL + 1)
    clickers = np.maximum(
        *(_clicks_on_favourite(queries, *ends) for ends in ((source, target), (target, source)))
    )
    retypers = cells(retyped, source, target)
    by_words, by_titles, by_bridges = (row_cosines(matrix, source, target) for matrix in shared)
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


def _clicks_on_favourite(queries: Queries, one: Longs, other: Longs) -> Doubles:
    """Return how many of the people who typed one query clicked the other's favourite."""
    return cells(queries.corpus.clicks, one, queries.favourite[other]).astype(np.float64)


def _busiest_holders(matrix: Csr, people: Longs) -> csr_array:
    """Return a matrix that gives each column the few rows with most people that have it."""
    rows = np.repeat(np.arange(matrix.height), matrix.degrees())
    best = top_k_per_group(matrix.indices, people[rows], _HOLDERS_TRIED)
    return links(matrix.indices[best], rows[best], (matrix.width, matrix.height)).scipy()
