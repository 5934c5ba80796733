"""A rule that would mend a failing search."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from querykin.core.arrays import Texts
from querykin.rules.log_stats import largest
from querykin.rules.rule import Link
from querykin.rules.simulator.effects import SearchSimulator
from querykin.rules.simulator.synonym_graph import Rewriter
from querykin.text.language import Language
from querykin.text.normalize import differing
from querykin.text.phrase_match import count_phrases, tokens_of
from querykin.text.standard_analyzer import runs_in, tokenize
from querykin.text.variants import Variant, allowed_edits, variants_of

_TITLES_READ = 3
_LONGEST_SOURCE = 3
_MOST_TRIED = 20
_LEAST_QUERIES = 5


class Fixer:
    def __init__(
        self,
        simulator: SearchSimulator,
        applied: list[Link],
        held_back: list[Link],
        barred: set[str],
        language: Language,
    ) -> None:
        """`held_back` are rules that are not exported; `barred` the ids of those never to propose."""
        self.simulator, self.applied, self.barred = simulator, applied, barred | {link.id for link in applied}
        self.language = language
        self.held_back = Rewriter(held_back)
        self.title_words: list[str] = simulator.index.words.vocabulary.arrow().to_pylist()

    def fix(self, query: int) -> Link | None:
        """The first candidate that finds what most people clicked or, with no click, anything new."""
        one = SearchSimulator(
            self.simulator.index,
            self.simulator.queries.take(np.array([query])),
            self.simulator.clicks[[query]],
        )
        words = tokens_of(one.queries, 0)
        applied = [link for link in self.applied if not {*" ".join(link.pair).split()}.isdisjoint(words)]
        before = one.run(applied).results[0]
        candidates = [
            link for link in dict.fromkeys(self._candidates(one, words)) if link.id not in self.barred
        ]
        for link in candidates[:_MOST_TRIED]:
            outcome = one.run([*applied, link])
            found: Any = one.clicks.data[outcome.ranks.data > 0].sum()
            if found > one.clicks.sum() / 2 if one.clicks.nnz else outcome.results[0] > before:
                return link
        return None

    def _candidates(self, one: SearchSimulator, words: list[str]) -> Iterator[Link]:
        yield from (self.held_back.links[rule] for rule in self.held_back.touched(one.queries)[0])
        clicked = (tokens_of(one.index.words, title) for title in largest(one.clicks, _TITLES_READ)[0])
        in_titles = dict.fromkeys(run for title in clicked for run in runs_in(title, _LONGEST_SOURCE + 1))
        pairs = list(product(dict.fromkeys(runs_in(words, _LONGEST_SOURCE)), in_titles))
        unknown = [word for word in words if word not in self.title_words]
        for word in unknown:
            near = process.extract(
                word, self.title_words, scorer=OSA.distance, score_cutoff=allowed_edits(len(word))
            )
            pairs += [(word, title_word) for title_word, _, _ in near]
        pairs = [pair for pair in pairs if pair[0] not in in_titles and differing(*pair) == pair]
        # The kinds of variant are in order, from the surest to the least sure.
        for variant, pair in sorted(
            zip(variants_of(pairs, self.language), pairs, strict=True), key=lambda found: found[0]
        ):
            if variant != Variant.NONE:
                yield Link(*pair, "one-way")
        if one.clicks.nnz and len(words) > 1:  # only a click shows that the rest says what is wanted
            yield from (Link(word, "", "drop") for word in unknown if self._is_widespread(word))

    def _is_widespread(self, word: str) -> bool:
        """Filler turns up in searches for many things."""
        holding = count_phrases(tokenize(Texts.of([word])), self.simulator.queries)
        return bool(holding.nnz >= _LEAST_QUERIES and (holding @ self.simulator.clicks).nnz >= _LEAST_QUERIES)
