"""Words that make searches fail, although the rest of the search says what is wanted."""

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Longs
from querykin.core.grouping import top_k
from querykin.rules.log_stats import Searches, largest
from querykin.rules.mining.from_lexicon import Candidate
from querykin.rules.rule import Link
from querykin.rules.simulator.effects import SearchSimulator
from querykin.rules.simulator.synonym_graph import Rewriter

_MOST_WORDS = 200
_LEAST_MISSED_SHARE = 0.8
_LEAST_TOPICS = 3
_LEARNT_CONFIDENCE = 0.9
_PRIOR_TOPICS = 4
_WORTH_REVIEW, _SAFE_FROM = 0.4, 0.7
"""A filler word's confidence is how high the rescued searches rank their product, and no probability."""


def filler_words(
    searches: Searches, simulator: SearchSimulator, words: list[str], links: list[Link], learnt: set[str]
) -> list[Candidate]:
    """Return rules to ignore those of `words` without which failed searches find what was clicked.

    `links` are the other rules, and `learnt` the words that never change what is clicked.
    """
    clicks = searches.holding(words) @ simulator.clicks
    total = clicks.sum(axis=1)
    missed = total - clicks.multiply(simulator.index.holding(words)).sum(axis=1)
    varied = np.diff(clicks.indptr) >= _LEAST_TOPICS
    chosen = top_k(missed * (varied & (missed >= _LEAST_MISSED_SHARE * total)), _MOST_WORDS)
    stops = [Link(words[n], "", "drop") for n in chosen]
    rewriter, simulator = Rewriter([*stops, *links], keep_one=False), simulator.affordable()
    rules, queries = Rewriter(stops).touched(simulator.queries)
    dropped, kept = simulator.rerun(rewriter, queries, None), simulator.rerun(rewriter, queries, rules)
    rescued = (kept.results == 0) & (dropped.results > 0)
    fits = _fit_of_the_rest(
        rules[rescued], simulator.clicks[queries[rescued]], dropped.ranks[rescued], len(stops)
    )
    candidates = []
    for n, fit in zip(chosen, fits, strict=True):
        confidence = max(sum(fit) / (len(fit) + _PRIOR_TOPICS), _LEARNT_CONFIDENCE * (words[n] in learnt))
        if (reached := np.count_nonzero(fit)) >= _LEAST_TOPICS and confidence >= _WORTH_REVIEW:
            reason = (
                f"Of {total[n]:,.0f} clicks after a search with “{words[n]}”, {missed[n]:,.0f} went to "
                f"titles without it. Ignoring it lets failed searches find {reached:,} different products."
            )
            candidates.append(Candidate(words[n], "", "filler", confidence, reason, confidence >= _SAFE_FROM))
    return candidates


def _fit_of_the_rest(rules: Longs, clicks: csr_array, ranks: csr_array, count: int) -> list[list[float]]:
    """Return, for each word, how high the products of its rescued searches rank: 1 for first place."""
    topics: list[dict[int, float]] = [{} for _ in range(count)]
    for n, (rule, favourites) in enumerate(zip(rules, largest(clicks, 1), strict=True)):
        row = slice(ranks.indptr[n], ranks.indptr[n + 1])
        for title in favourites:
            rank = ranks.data[row][ranks.indices[row] == title][0]
            topics[rule][title] = max(topics[rule].get(title, 0), rank**-0.5 if rank else 0)
    return [list(found.values()) for found in topics]


def other_spellings(stops: list[Candidate], same: list[Candidate]) -> list[Candidate]:
    """Return rules to ignore the misspellings and other spacings of filler words too."""
    filler = {stop.source: stop for stop in stops}
    return [
        Candidate(
            c.source,
            "",
            "filler",
            min(c.confidence, stop.confidence),
            f"A way to type “{stop.source}”.",
            c.safe and stop.safe,
        )
        for c in same
        if (stop := filler.get(c.target)) and c.kind in ("spacing", "spelling")
    ]
