"""The products that people want for a text: recent clicks, pooled over the queries that mean the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from querykin.core.arrays import Csr, Ids, Longs, Texts, ranges
from querykin.core.results import Neighbor, Result
from querykin.graphs.privacy import may_show_resource
from querykin.lexicon.structures import SPELLING
from querykin.lookup.rewrite import MOST_WORDS, Allowed, allow_all, is_filler, rewrite
from querykin.lookup.unseen import stand_ins
from querykin.model.catalog import CatalogTitles
from querykin.model.store import Store
from querykin.text.normalize import fold, fold_all

BOOST = 50
"""What a weight of 1 adds to a product's BM25 score, in the recipes and in a replay."""

# These were checked by replaying Best Buy's September, whose figures hardly move with any of them.
_LASTING = 0.1
"""Each click keeps this much for ever, so that a few new clicks cannot outweigh a crowd's old ones."""
_DOUBT = 1.0
"""So many more clicks are taken to have gone elsewhere, which discounts thin evidence."""
_MOST_BORROWED = 30.0
"""All other queries together count for at most so many clicks, so that a busy query's own clicks decide."""
_LEAST_SHARE = 0.02
_CROWD, _CROWD_SHARE = 20, 0.05
"""A product needs so many of the pool's clicks or this share of them, counted without age or action."""
_NEW_SHARE = 0.1
"""The least weight that the matching products without clicks get between them."""
_MOST_BY_TITLE = 10
"""Among more of them than a page holds, nothing tells a new product from one that nobody wants."""
_PARTIAL = 0.05
"""Queries that only share words with a text should fill an empty page, and not outrank a text match."""
_MISTYPED_FROM = 0.75
"""How alike two words are, by `difflib`, if one of four letters is wrong."""
_LONGEST_COMPOUND, _MOST_PIECES, _MOST_TITLES_READ = 24, 3, 200
"""Limits on the work for a word that titles may write as several."""
_WORDS = re.compile(r"[^\W_]+")
_DIGITS = 5
_CACHED = 2**14


@dataclass(frozen=True)
class TitleWords:
    """An inverted index of the catalogue's titles, by which products are found without clicks."""

    words: Texts
    """In code-point order."""
    offsets: Longs
    products: Ids
    """Each word's products, ascending."""
    resources: Ids
    """For each product, a resource of the click graph that is that product, or -1 if it has no clicks."""

    @classmethod
    def of(cls, catalog: CatalogTitles) -> Self:
        """Index the words of a catalogue's titles."""
        import pyarrow.compute as pc

        from querykin.text.standard_analyzer import split_at_spaces

        spaced = split_at_spaces(Texts.of(fold_all(catalog.titles.arrow())))
        parted = pc.replace_substring_regex(spaced.vocabulary.arrow(), r"[^\pL\pN]+", " ")
        pieces = split_at_spaces(Texts.of(parted)).take(spaced.ids)
        words = pieces._replace(offsets=pieces.offsets[spaced.offsets])
        order = np.array(pc.sort_indices(words.vocabulary.arrow()), np.int64)
        holders = Csr.of(words.counts().transposed().scipy()[order])
        products, firsts = np.unique(catalog.rows, return_index=True)
        resources = np.full(len(catalog.titles), -1, np.int32)
        resources[products[products >= 0]] = firsts[products >= 0]
        return cls(Texts.of(words.vocabulary.arrow().take(order)), holders.indptr, holders.indices, resources)

    def holders(self, word: str) -> Ids:
        """Return the products whose titles have a word, in ascending order."""
        place = self.words.find(word)
        return self.products[slice(0) if place is None else slice(*self.offsets[place : place + 2])]

    def holders_of_pieces(self, word: str, most: int) -> Ids:
        """Return the products that have a word, or else up to `most` words that make it up, in any order."""
        found = self.holders(word)
        for cut in range(len(word) - 1, 0, -1) if most > 1 else ():
            if not len(found) and len(start := self.holders(word[:cut])):
                found = _common([start, self.holders_of_pieces(word[cut:], most - 1)])
        return found


def _common(lists: list[Ids]) -> Ids:
    """Return what is in each of some ascending arrays, in a time that depends on the shortest."""
    common, *others = sorted(lists, key=len)
    for other in others:
        common = common[other.take(other.searchsorted(common), mode="clip") == common]
    return common


class Pool(NamedTuple):
    """The logged queries whose clicks count for a text."""

    trusts: dict[int, float]
    own: int | None = None
    """The text itself, if it is among them."""
    is_partial: bool = False
    """Whether none means the same as the text, so that at best they share some of its words."""


class ResultFinder:
    """Answers `results` for one model. A query under the privacy floor is always treated as unseen.

    `method` names the lists to pool over, and "none" pools nothing. Only `fused` tells the same intent from
    a sibling. The others are there to be measured, and their whole lists are pooled.
    """

    def __init__(self, store: Store, method: str | None = None) -> None:
        if not store.graph:
            raise store.lacks("fused")
        self._store, self._graph = store, store.graph
        self._catalog = store.catalog or store.part("products", CatalogTitles)
        method = method or ("fused" if "fused" in store.methods("queries") else "none")
        self._lists = None if method == "none" else store.lists(method)
        self._title_words = store.part("title_words", TitleWords)
        self._holders = lru_cache(_CACHED)(self._holders_of)
        lexicon = store.lexicon
        self._is_filler = lru_cache(_CACHED)(lambda word: bool(lexicon and is_filler(lexicon, word)))
        self._offer = lru_cache(_CACHED)(self._offer_of)

    def results(self, text: str, allowed: Allowed = allow_all, *, proven: bool = False) -> list[Result]:
        """Return the products for any text, the most wanted first.

        `allowed` says whether another query's clicks may count for the text.
        `proven` leaves out all that was not clicked for the text or for a query that means the same.
        """
        text = fold(text)
        if len(text.split()) > MOST_WORDS:
            return []
        pool, matching = self._pool(text, allowed), self._matching(text, allowed)
        if pool.is_partial and proven:
            return []
        if pool.is_partial and matching is None and self._title_words:
            matches = (self._matching(form, allowed) for form in self._other_forms(text, allowed))
            matching = next((products for products in matches if products is not None), None)
            matching = self._matching_but_for_typos(text, allowed) if matching is None else matching
        clicked, unexplained = self._clicked(pool, matching)
        found = {result.resource: result for result in clicked}
        for result in () if proven else self._by_title(matching, unexplained, pool.is_partial):
            first = found.setdefault(result.resource, result)
            if first is not result:
                found[result.resource] = replace(first, weight=round(first.weight + result.weight, _DIGITS))
        return sorted(found.values(), key=lambda result: -result.weight)

    def _other_forms(self, text: str, allowed: Allowed) -> Iterator[str]:
        """Yield a text with two of its words joined, as in "rock smith", and then as `rewrite` has it."""
        words = text.split()
        for end in range(2, len(words) + 1):
            pair = words[end - 2 : end]
            if allowed(" ".join(pair), "".join(pair)):
                yield " ".join([*words[: end - 2], "".join(pair), *words[end:]])
        if self._store.lexicon:
            rewritten = rewrite(self._store, text, allowed)
            forms = [rewritten.corrected, *(each.text for each in rewritten.expansions)]
            yield from (form for form in forms if allowed(text, form))

    def _pool(self, text: str, allowed: Allowed) -> Pool:
        queries = self._graph.queries
        own = queries.texts.find(text)
        if own is not None and queries.offered[own]:
            trusts = {own: 1.0} | self._same_as(own, text, allowed)
            if any(queries.frequency[query] for query in trusts):
                return Pool(trusts, own)
        if self._lists is None:
            return Pool({}, is_partial=True)
        near = stand_ins(self._store, text, allowed)
        if near and (best := near[0]).neighbor.relation == "same":
            lent = self._same_as(best.query, text, allowed)
            trusts = {query: trust * best.neighbor.score for query, trust in lent.items()}
            return Pool(trusts | {query: each.score for query, each in near if each.relation == "same"})
        trusts = {query: each.score for query, each in near if not self._may_be_sibling(text, each, allowed)}
        return Pool(trusts, is_partial=True)

    def _may_be_sibling(self, text: str, near: Neighbor, allowed: Allowed) -> bool:
        """Return whether a query that shares words with a text may ask for another thing of the same kind."""
        words = near.target.split()
        dropped = [word for word in self._without_filler(text.split(), allowed) if word not in words]
        if near.relation == "related":  # each has a word that the other lacks, which is fine for a typo
            return not all(self._is_typo(word, words) for word in dropped)
        # Only the titles can tell that "fifa" would not put last year's game ahead of "fifa 13".
        return not self._title_words and any(map(str.isdigit, dropped))

    def _without_filler(self, words: list[str], allowed: Allowed) -> list[str]:
        return [word for word in words if not (self._is_filler(word) and allowed(word, ""))]

    def _is_typo(self, word: str, meant: list[str]) -> bool:
        lexicon = self._store.lexicon
        is_unknown = lexicon and word.isalpha() and lexicon.spelling_index.words.find(word) is None
        return bool(is_unknown and get_close_matches(word, meant, 1, _MISTYPED_FROM))

    def _same_as(self, query: int, text: str, allowed: Allowed) -> dict[int, float]:
        """Return the queries that mean the same as a logged one, each with how far it is trusted."""
        if (lists := self._lists) is None:
            return {}
        span = lists.span(query)
        targets, scores = lists.targets[span].tolist(), lists.scores[span].tolist()
        if len(lists.relations):
            entries = zip(targets, scores, lists.relations[span].tolist(), strict=True)
            trusts = {target: score for target, score, relation in entries if relation >= SPELLING}
        else:
            trusts = {target: score / scores[0] for target, score in zip(targets, scores, strict=True)}
        if allowed is allow_all:
            return trusts
        texts = self._graph.queries.texts
        asking = {text, texts[query]}
        return {q: trust for q, trust in trusts.items() if all(allowed(one, texts[q]) for one in asking)}

    def _clicked(self, pool: Pool, matching: Ids | None) -> tuple[list[Result], float]:
        """Return the pool's products, and the share of the demand that its clicks leave unexplained."""
        graph, catalog = self._graph, self._catalog
        queries = np.fromiter(pool.trusts, np.int64, len(pool.trusts))
        starts = graph.clicks.indptr[queries]
        lengths = graph.clicks.indptr[queries + 1] - starts
        _, edges = ranges(starts, lengths)
        if not len(edges):
            return [], 1.0
        resources, clicks = graph.clicks.indices[edges], graph.clicks.values[edges]
        demand = np.fromiter(pool.trusts.values(), np.float64).repeat(lengths)
        demand *= clicks if graph.recent_clicks is None else graph.recent_clicks[edges] + _LASTING * clicks
        borrowed = demand[0 if pool.own is None else lengths[0] :]
        borrowed *= min(1, _MOST_BORROWED / (borrowed.sum() or 1))
        products = catalog.rows[resources] if catalog else resources
        # Each product's edges become one run, which starts with its strongest.
        order = np.lexsort((-demand, products))
        products = products[order]
        firsts = np.concatenate(([True], products[1:] != products[:-1])).nonzero()[0]
        wanted, people = np.add.reduceat(demand[order], firsts), np.add.reduceat(clicks[order], firsts)
        total = float(wanted.sum())
        is_kept = (wanted >= _LEAST_SHARE * total) & (people >= min(_CROWD, _CROWD_SHARE * people.sum()))
        if pool.is_partial and matching is not None:
            is_kept &= np.isin(products[firsts], matching)
        strongest = order[firsts[is_kept]]
        weights = wanted[is_kept] * ((_PARTIAL if pool.is_partial else 1) / (total + _DOUBT))
        columns = resources[strongest], queries.repeat(lengths)[strongest], weights
        found = []
        for resource, query, weight in zip(*(column.tolist() for column in columns), strict=True):
            if offer := self._offer(resource):
                source = "this search" if query == pool.own else f'"{graph.queries.texts[query]}"'
                found.append(Result(offer[0], round(weight, _DIGITS), f"clicked for {source}", offer[1]))
        return found, 1.0 if pool.is_partial else _DOUBT / (total + _DOUBT)

    def _offer_of(self, resource: int) -> tuple[str, str | None] | None:
        """Return a resource's id and title, or None if it is rare, gone or out of stock."""
        if not may_show_resource(self._graph, resource):
            return None
        name = self._graph.resources[resource]
        if not (catalog := self._catalog):
            return name, None
        product = catalog.rows[resource]
        if product < 0 or (catalog.available is not None and not catalog.available[product]):
            return None
        return (catalog.ids[product] if catalog.ids else name), catalog.titles[product]

    def _matching(self, text: str, allowed: Allowed) -> Ids | None:
        """Return the products whose titles have all of a text's words but filler, or None if none does."""
        holders = list(map(self._holders, self._without_filler(_WORDS.findall(text), allowed)))
        return products if holders and len(products := _common(holders)) else None

    def _matching_but_for_typos(self, text: str, allowed: Allowed) -> Ids | None:
        """Return the few products that match a text's known words, and have a word like each other one."""
        words = self._without_filler(_WORDS.findall(text), allowed)
        unknown = [word for word in words if not len(self._holders(word))]
        products = self._matching(" ".join(word for word in words if word not in unknown), allowed)
        if products is None or len(products) > _MOST_BY_TITLE:
            return None
        titles = map(self._words_of, products.tolist())
        products = products[[all(self._is_typo(word, title) for word in unknown) for title in titles]]
        return products if len(products) else None

    def _words_of(self, product: int) -> list[str]:
        return _WORDS.findall(fold(self._catalog.titles[product])) if self._catalog else []

    def _holders_of(self, word: str) -> Ids:
        """Return the products whose titles have a word, as "X-Men" has "xmen"."""
        if not (index := self._title_words):
            return np.zeros(0, np.int32)
        if len(found := index.holders(word)) or len(word) > _LONGEST_COMPOUND:
            return found
        found = index.holders_of_pieces(word, _MOST_PIECES)[:_MOST_TITLES_READ]
        return found[[word in "".join(self._words_of(product)) for product in found.tolist()]]

    def _by_title(self, matching: Ids | None, unexplained: float, with_clicked: bool) -> list[Result]:
        """Return the matching products that have no clicks yet, or all, unless they are too many."""
        catalog, index = self._catalog, self._title_words
        if matching is None or not (catalog and catalog.ids and index):
            return []
        products = matching if with_clicked else matching[index.resources[matching] < 0]
        if catalog.available is not None:
            products = products[catalog.available[products]]
        if not 0 < len(products) <= _MOST_BY_TITLE:
            return []
        # What the clicks leave unexplained is as likely to be for these as for anything else.
        weight = round(max(unexplained / 2, _NEW_SHARE) / len(products), _DIGITS)
        found = []
        for product, resource in zip(products.tolist(), index.resources[products].tolist(), strict=True):
            if (name := catalog.ids[product]) and (resource < 0 or self._offer(resource)):
                reason = "its title matches" + ", and it has no clicks yet" * (resource < 0)
                found.append(Result(name, weight, reason, catalog.titles[product]))
        return found
