"""What a model's log and catalogue say about any term."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from querykin.core.arrays import Bools, Doubles, Longs, Texts
from querykin.core.grouping import top_k, top_k_per_group
from querykin.core.workers import Workers, spans
from querykin.graphs.privacy import may_show_resource
from querykin.graphs.structures import ClickGraph
from querykin.model.catalog import CatalogTitles
from querykin.rules.rule import Evidence, Link
from querykin.rules.simulator.bm25 import TitleIndex
from querykin.rules.simulator.effects import SearchSimulator, by_title
from querykin.text.phrase_match import count_phrases
from querykin.text.standard_analyzer import loses_meaning, split_at_spaces, tokenize
from querykin.text.words import Words

_HEAD_QUERIES = 100_000
ENOUGH_CHANCES = 10
_UNLIKE, _COVERED = 0.2, 0.5
_SHOWN = 3
_FEW_TERMS = 200
_BLOCK_QUERIES = 400_000


class Agreement(NamedTuple):
    """How far the searches for the two terms of each pair end on the same results."""

    likeness: Doubles
    """The cosine of their clicks, corrected so that few clicks do not lower it."""
    chances: Doubles
    """How many pairs of clicks would meet if the two meant the same."""
    forward: Doubles
    """The share of the first term's clicks on results that the second leads to as well."""
    backward: Doubles

    @property
    def apart(self) -> Bools:
        """Whether enough clicks are hardly alike, and neither side's cover half of the other's."""
        is_unlike = (self.chances >= ENOUGH_CHANCES) & (self.likeness < _UNLIKE)
        return is_unlike & (self.forward < _COVERED) & (self.backward < _COVERED)


@dataclass(frozen=True)
class Searches:
    """Statistics of terms. Counts of searches cover the whole log, and the rest its busiest queries."""

    graph: ClickGraph
    tagging: bool
    catalog_titles: CatalogTitles | None
    offered_only: bool = False
    """Leave out the queries under the privacy floor, to answer for terms that anyone may have chosen."""
    workers: Workers = field(default_factory=Workers)

    @cached_property
    def volumes(self) -> Longs:
        """Each query's clicks and searches without a click."""
        volumes = self.graph.queries.frequency + self.graph.unclicked
        return volumes * self.graph.queries.offered if self.offered_only else volumes

    @cached_property
    def head(self) -> Longs:
        """The ids of the busiest queries."""
        return top_k(self.volumes, _HEAD_QUERIES)

    @cached_property
    def texts(self) -> Texts:
        return Texts.of(self.graph.queries.texts.arrow().take(self.head))

    @cached_property
    def words(self) -> Words:
        return self._split(self.texts)

    @cached_property
    def clicks(self) -> csr_array:
        return self.graph.clicks.scipy()[self.head].astype(np.float64)

    @cached_property
    def simulator(self) -> SearchSimulator | None:
        """The head's clicks on the products that are in stock, as only those may lead to a rule."""
        catalog = self.catalog_titles
        if catalog is None or self.tagging:
            return None
        clicks = by_title(
            self.clicks, np.where(catalog.out_of_stock(), -1, catalog.rows), len(catalog.titles)
        )
        return SearchSimulator(TitleIndex.of(catalog, None, self.workers), self.words, clicks)

    def holding(self, terms: list[str]) -> csr_array:
        """Return a sparse matrix of terms by the head's queries, 1 where the query has the term."""
        return count_phrases(self._split(Texts.of(terms)), self.words).sign()

    def touched_by(self, links: list[Link]) -> Longs:
        """Return how many searches hold a term that each rule acts on."""
        touched = self._touched_in_log(links)
        if (lossy := with_symbols(links)).any() and not self.tagging:
            touched[lossy] = (self._touching_head(links) @ self.volumes[self.head].astype(np.float64))[lossy]
        return np.asarray(touched, np.int64)

    def agreement(self, pairs: list[tuple[str, str]]) -> Agreement:
        """Compare the clicks of the searches that hold only the first, and only the second, of each pair."""
        has_a, has_b = (self.holding([pair[side] for pair in pairs]) for side in (0, 1))
        both = has_a.multiply(has_b)
        a, b = ((has - both) @ self.clicks for has in (has_a, has_b))
        total_a, total_b = np.maximum(a.sum(axis=1), 1), np.maximum(b.sum(axis=1), 1)
        repeats = [
            np.maximum(side.multiply(side).sum(axis=1) - total, 0) * total / np.maximum(total - 1, 1)
            for side, total in ((a, total_a), (b, total_b))
        ]
        chances = np.sqrt(repeats[0] * repeats[1])
        return Agreement(
            np.minimum(a.multiply(b).sum(axis=1) / np.maximum(chances, 1), 1),
            chances,
            a.multiply(b.sign()).sum(axis=1) / total_a,
            b.multiply(a.sign()).sum(axis=1) / total_b,
        )

    def products(self, terms: list[str]) -> list[int] | None:
        """Return how many products that are in stock hold each term, in any field that is searched."""
        if not (self.simulator and self.catalog_titles):
            return None
        holding, available = self.simulator.index.holding(terms), self.catalog_titles.available
        counts = np.diff(holding.indptr) if available is None else holding @ available.astype(np.int64)
        return list(map(int, counts))

    def evidence(self, links: list[Link]) -> list[Evidence]:
        """Return each rule's busiest searches and most clicked results that pass the privacy floor."""
        offered = self.graph.queries.offered[self.head]
        shown = csr_array(self._touching_head(links).multiply(offered))
        examples = largest(csr_array(shown.multiply(self.volumes[self.head])), _SHOWN)
        clicked = csr_array(shown @ self.clicks)
        if self.graph.offered_resources is not None:
            clicked.data *= self.graph.offered_resources[clicked.indices]
        sources, targets = (self.products([link.pair[side] for link in links]) for side in (0, 1))
        return [
            Evidence(
                examples=[(self.texts[query], int(self.volumes[self.head[query]])) for query in examples[n]],
                results=[
                    self._name(resource) for resource in results if may_show_resource(self.graph, resource)
                ],
                products=(sources[n], targets[n]) if sources and targets else None,
            )
            for n, results in enumerate(largest(clicked, _SHOWN))
        ]

    def _touched_in_log(self, links: list[Link]) -> Any:
        texts, typed = self.graph.queries.texts.arrow(), self._split(Texts.of(_typed_terms(links)))
        tokens = typed.vocabulary.arrow().take(typed.ids[typed.offsets[:-1][np.diff(typed.offsets) > 0]])
        starts = tokens.unique().to_pylist()
        pattern = "|".join(map(re.escape, starts)) if len(starts) <= _FEW_TERMS else None

        def count(start: int, stop: int) -> Any:
            block, volumes = texts[start:stop], self.volumes[start:stop]
            kept = volumes > 0
            if pattern is not None:  # much quicker than splitting every query
                kept &= np.array(pc.match_substring_regex(block, pattern))
            queries = self._split(Texts.of(block.filter(kept)))
            return _touching(typed, queries) @ volumes[kept].astype(np.float64)

        return sum(self.workers.map(count, spans(len(texts), _BLOCK_QUERIES)))

    def _name(self, resource: int) -> str:
        if self.catalog_titles and self.catalog_titles.rows[resource] >= 0:
            return self.catalog_titles.titles[self.catalog_titles.rows[resource]]
        return self.graph.resources[resource]

    def _touching_head(self, links: list[Link]) -> csr_array:
        """Return a sparse matrix of rules by the head's queries that they act on.

        A term such as c++ is looked for as typed, not as the token that is left of it.
        """
        typed = Texts.of(_typed_terms(links))
        touching = _touching(self._split(typed), self.words)
        if self.tagging or not (lossy := with_symbols(links)[:, None]).any():
            return touching
        as_typed = _touching(split_at_spaces(typed), split_at_spaces(self.texts))
        return csr_array(touching.multiply(~lossy) + as_typed.multiply(lossy))

    def _split(self, texts: Texts) -> Words:
        if not self.tagging:
            return tokenize(texts)
        tags = texts.arrow().dictionary_encode()
        return Words(Texts.of(tags.dictionary), np.arange(len(texts) + 1), np.array(tags.indices))


def _typed_terms(links: list[Link]) -> list[str]:
    """Return two terms for each rule that it acts on. A one-way rule gives its source twice."""
    return [link.arrows[end][0] for link in links for end in (0, -1)]


def _touching(typed: Words, queries: Words) -> csr_array:
    holding = count_phrases(typed, queries)
    return (holding[::2] + holding[1::2]).sign()


def with_symbols(links: list[Link]) -> Bools:
    """Return whether the standard analyser would change each rule's meaning."""
    return np.array(loses_meaning([" ".join(link.pair) for link in links]), np.bool_)


def largest(matrix: csr_array, count: int) -> list[list[int]]:
    """Return the columns of each row's largest entries above 0."""
    cells = matrix.tocoo()
    cells.sum_duplicates()  # puts the columns in order, which settles ties
    order = top_k_per_group(cells.row, cells.data, count)
    order = order[cells.data[order] > 0]
    columns: list[list[int]] = [[] for _ in range(matrix.shape[0])]
    for row, column in zip(cells.row[order].tolist(), cells.col[order].tolist(), strict=True):
        columns[row].append(column)
    return columns
