"""A rule that would mend a failing search."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from querykin.core.arrays import Texts
from querykin.rules.log_stats import largest
from querykin.rules.mining.kinship import Spelled, kinship
from querykin.rules.mining.repairs import kin_in_titles
from querykin.rules.rule import Link
from querykin.rules.simulator.effects import SearchSimulator
from querykin.rules.simulator.synonym_graph import Rewriter
from querykin.text.phrase_match import count_phrases, select, tokens_of
from querykin.text.standard_analyzer import runs_in, tokenize

_TITLES_READ = 3
_LONGEST_SOURCE = 3
_MOST_TRIED = 20
_LEAST_QUERIES = 5


class Fixer:
    def __init__(
        self, simulator: SearchSimulator, applied: list[Link], held_back: list[Link], barred: set[str]
    ) -> None:
        """`held_back` are rules that are not exported; `barred` the ids of those never to propose."""
        self.simulator, self.applied, self.barred = simulator, applied, barred | {link.id for link in applied}
        self.held_back = Rewriter(held_back)
        self.title_words: list[str] = simulator.index.words.vocabulary.arrow().to_pylist()

    def fix(self, query: int) -> Link | None:
        """The first candidate that finds what most people clicked or, with no click, anything new."""
        one = SearchSimulator(
            self.simulator.index,
            select(self.simulator.queries, np.array([query])),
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
        runs = list(dict.fromkeys(runs_in(words, _LONGEST_SOURCE)))
        kin = kin_in_titles(one.index.words, runs, largest(one.clicks, _TITLES_READ) * len(runs))
        for source, target, _ in sorted(kin, key=lambda entry: -entry[2].prior):
            yield Link(source, target, "one-way")
        unknown = [word for word in words if word not in self.title_words]
        for word in unknown:
            for near, _, _ in process.extract(word, self.title_words, scorer=OSA.distance, score_cutoff=2):
                if (found := kinship(Spelled.of(word), Spelled.of(near))) and found.kind != "abbreviation":
                    yield Link(word, near, "one-way")
        if one.clicks.nnz and len(words) > 1:  # only a click shows that the rest says what is wanted
            yield from (Link(word, "", "drop") for word in unknown if self._is_widespread(word))

    def _is_widespread(self, word: str) -> bool:
        """Filler turns up in searches for many things."""
        holding = count_phrases(tokenize(Texts.of([word])), self.simulator.queries)
        return bool(holding.nnz >= _LEAST_QUERIES and (holding @ self.simulator.clicks).nnz >= _LEAST_QUERIES)
