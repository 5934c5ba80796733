"""Suggestions that are fit to show to a customer: related searches and completions.

1. `fit_queries` keeps one spelling of each query that a person typed, finished and found something with, and
   groups those that restate each other or lead to the same results.
2. `related_searches` links the groups.
3. `completions` indexes the queries by their beginnings.

The work is bounded by the busiest offered queries, whatever the size of the log.
"""

import numpy as np

from querykin.core.arrays import Lists
from querykin.core.grouping import (
    factorize,
    top_k,
)
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.learn import Learning
from querykin.lexicon.structures import (
    Suggestions,
)
from querykin.ranking.completions import completions
from querykin.ranking.fit_queries import Catalog, best_spellings, intent_leaders, restatements, shown_for
from querykin.ranking.related_searches import links_between, related_searches

_MOST_QUERIES = 200_000
"""The busiest offered queries, of which suggestions are made."""
_MOST_LISTS = 10_000
"""The busiest fit queries get a list of their own. The others use the fit entries of their `fused` list."""


def suggestions(
    learning: Learning, graph: ClickGraph, fused: Lists, catalog: Catalog | None, top: int
) -> Suggestions:
    """Return the related searches, at most `top` for a query, and the completions."""
    offered = top_k(
        graph.queries.users * (graph.queries.offered & (graph.clicks.degrees() > 0)), _MOST_QUERIES
    )
    candidates = best_spellings(learning, graph, offered)
    stand_in = shown_for(learning, graph, candidates, catalog)
    is_fit = stand_in == np.arange(len(candidates))
    queries = candidates.take(np.flatnonzero(is_fit))
    row_of = np.full(len(learning.canonical.corpus), -1, np.int32)
    row_of[candidates.canonical] = np.r_[np.where(is_fit, np.cumsum(is_fit) - 1, -1), -1][stand_in]
    row_of = row_of[learning.canonical.of_query]
    leader = intent_leaders(learning, queries, fused, row_of)

    # A query that is not fit to show, such as a typo, counts towards the fit one that it restates.
    unfit = offered[row_of[offered] < 0]
    which, restated = restatements(fused, unfit)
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
        related_searches(
            learning, queries, leader, listed, links_between(learning, graph, offered, queries, catalog), top
        ),
        list_of[row_of],
        completions(graph, queries, leader, row_of, offered),
    )
