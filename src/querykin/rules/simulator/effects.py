"""What a set of rules, and each rule in it, does to a log's searches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Doubles, Ids, Longs, ranges
from querykin.rules.rule import Link
from querykin.rules.simulator.bm25 import Outcome, TitleIndex
from querykin.rules.simulator.synonym_graph import Rewriter
from querykin.text.words import Words

_MOST_CANDIDATES = 20_000_000


class Effects(NamedTuple):
    """For each rule, the difference that it makes beside all the others."""

    touched: Doubles
    gained: Doubles
    """Clicks whose product it brings up or moves higher."""
    broke: Doubles
    """Clicks whose product it loses or moves lower."""
    net: Doubles
    """The sum over clicks of the change in reciprocal rank."""


@dataclass(frozen=True)
class SearchSimulator:
    """Runs a log's queries against a catalogue's titles."""

    index: TitleIndex
    queries: Words
    clicks: csr_array
    """A sparse matrix of queries by titles."""

    def run(self, links: Sequence[Link], keep_one: bool = True) -> Outcome:
        """Return the results of every query under these rules."""
        return self.index.search(Rewriter(links, keep_one).rewrite(self.queries), self.clicks)

    def run_again(self, plain: Outcome, links: Sequence[Link], keep_one: bool = True) -> Outcome:
        """As `run`, given the results without rules. Only the queries that a rule touches are searched."""
        rewriter = Rewriter(links, keep_one)
        queries = np.unique(rewriter.touched(self.queries)[1])
        changed, results, ranks = (
            self.rerun(rewriter, queries, None),
            plain.results.copy(),
            plain.ranks.copy(),
        )
        results[queries] = changed.results
        ranks.data[ranges(ranks.indptr[queries], np.diff(ranks.indptr)[queries])[1]] = changed.ranks.data
        return Outcome(results, ranks)

    def effects(self, links: Sequence[Link], keep_one: bool = True) -> Effects:
        """Return each rule's effect, by running the queries that it touches with and without it."""
        rewriter = Rewriter(links, keep_one)
        rules, queries = rewriter.touched(self.queries)
        distinct, repeats = np.unique(queries, return_inverse=True)
        with_all = self.rerun(rewriter, distinct, None)
        with_all = Outcome(with_all.results[repeats], with_all.ranks[repeats])
        change = with_all.reciprocal_ranks() - self.rerun(rewriter, queries, rules).reciprocal_ranks()
        clicks = self.clicks[queries]
        owners = np.repeat(rules, np.diff(clicks.indptr))
        shares: list[int | Bools | Doubles] = [1, change > 0, change < 0, change]
        return Effects(
            *(np.bincount(owners, clicks.data * share, len(links)).astype(float) for share in shares)
        )

    def affordable(self) -> "SearchSimulator":
        """The first queries, as many as can be tried in a few seconds however large the catalogue."""
        holders = self.index.holders(self.queries.vocabulary).astype(np.float64)[self.queries.ids]
        rarest = np.full(self.clicks.shape[0], np.inf)
        np.minimum.at(rarest, self.queries.owners(), np.where(holders > 0, holders, np.inf))
        first = np.flatnonzero(np.cumsum(np.nan_to_num(rarest, posinf=0)) <= _MOST_CANDIDATES)
        return SearchSimulator(self.index, self.queries.take(first), self.clicks[first])

    def rerun(self, rewriter: Rewriter, queries: Longs, without: Longs | None) -> Outcome:
        """Return the results of some queries, each without the rule that `without` names for it."""
        return self.index.search(rewriter.rewrite(self.queries.take(queries), without), self.clicks[queries])


def by_title(clicks: csr_array, rows: Ids, titles: int) -> csr_array:
    """Clicks on resources as clicks on titles; `rows` has each resource's title, or -1."""
    listed = np.flatnonzero(rows >= 0)
    matrix = clicks @ csr_array((np.ones(len(listed)), (listed, rows[listed])), shape=(len(rows), titles))
    matrix.sum_duplicates()  # now, as scipy would else reorder it later, and ranks are kept in its order
    return matrix
