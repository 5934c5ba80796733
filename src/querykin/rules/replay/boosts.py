"""A log's searches with rules alone, boosts alone and both, for the head, the tail and unseen queries."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Texts
from querykin.graphs.structures import Vocabulary
from querykin.logs.catalog_ids import match_ids
from querykin.lookup.results import BOOST
from querykin.rules.export.boosts import Results
from querykin.rules.replay.run import Replayer, Segment
from querykin.rules.rule import Link
from querykin.rules.simulator.synonym_graph import Rewriter
from querykin.text.words import positions_in

MOST_QUERIES = 10_000
"""Each query's boosts take up to some milliseconds. A sample of this size has an error of about 0.005."""


def replay_boosts(
    replayer: Replayer, links: Sequence[Link], mined: Vocabulary, results: Results
) -> dict[str, Segment]:
    """Return the scores for `all` searches, and for each of `head`, `tail` and `unseen` that has clicks.

    `links` are the rules as the engine applies them, and `mined` are the queries of the model.
    """
    clicks, segments = replayer.simulator.clicks.sum(axis=1), _segments(replayer.queries.texts, mined)
    sample, tried = replayer.sample(MOST_QUERIES)
    simulator, boosts = sample.simulator, _boosts(sample, results)
    outcomes = [
        simulator.index.search(Rewriter(rules, True).rewrite(simulator.queries), simulator.clicks, added)
        for added in (None, boosts)
        for rules in ([], links)
    ]

    def segment(among: Bools) -> Segment:
        neither, rules, boosted, both = (sample.score(each, outcomes[0], among[tried]) for each in outcomes)
        sampled = None if among[tried].sum() == among.sum() else int(among[tried].sum())
        return Segment(int(clicks @ among), neither, rules, boosted, both, sampled)

    return {name: segment(among) for name, among in segments.items() if clicks[tried] @ among[tried]}


def _boosts(replayer: Replayer, results: Results) -> csr_array:
    """Return what the recipe adds to the scores, as a sparse matrix of queries by products."""
    texts = replayer.queries.texts
    found = [(query, result) for query in range(len(texts)) for result in results(texts[query])]
    shape = replayer.simulator.clicks.shape
    if not (found and replayer.product_ids):
        return csr_array(shape)
    names = Texts.of([result.resource for _, result in found])
    products = match_ids({"id": replayer.product_ids}, names).rows
    queries, weights = np.array([query for query, _ in found]), np.array([each.weight for _, each in found])
    listed = products >= 0
    return csr_array((BOOST * weights[listed], (queries[listed], products[listed])), shape=shape)


def _segments(texts: Texts, mined: Vocabulary) -> dict[str, Bools]:
    """The head is the busiest of the mined queries, which between them had half of the mined clicks."""
    descending = np.sort(mined.frequency)[::-1]
    least_in_head = descending[np.searchsorted(np.cumsum(descending), descending.sum() / 2)]
    places = positions_in(texts, mined.texts)
    is_seen = places >= 0
    is_head = is_seen & (mined.frequency[places] >= least_in_head)
    return {"all": np.ones_like(is_seen), "head": is_head, "tail": is_seen & ~is_head, "unseen": ~is_seen}
