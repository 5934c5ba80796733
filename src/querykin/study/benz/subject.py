"""One model under study."""

from collections.abc import Sequence

import numpy as np

from querykin.core.arrays import Longs
from querykin.core.errors import QuerykinError
from querykin.study.benz import semantics
from querykin.study.benz.lists import frequency_ranks, mean_overlap, rank_profile
from querykin.study.benz.results import MEASURES, RANDOM, DataSet, Example
from querykin.study.rankings import ABSENT, Rankings, leading
from querykin.text.wordnet.database import WordNet
from querykin.text.wordnet.similarity import Grounding

_EXAMPLES = 5
_EXAMPLE_LENGTH = 5
_RAREST_EXAMPLE = 1000


class Subject:
    def __init__(self, name: str, rankings: Rankings, wordnet: WordNet) -> None:
        self.name, self.rankings = name, rankings
        self.vocabulary = rankings.store.vocabulary("terms")
        self.terms = np.flatnonzero(self.vocabulary.offered)
        if len(self.terms) < 2:
            raise QuerykinError(
                f"The study needs two terms that pass the privacy floor, and {name} has {len(self.terms)}. "
                "Mine a longer log, or lower the floor with --min-users."
            )
        self.words: list[str] = self.vocabulary.texts.arrow().to_pylist()
        self.ranks = frequency_ranks(self.vocabulary.frequency)
        self.grounding = Grounding(self.words, wordnet)
        self.skipped = {measure: why for measure in MEASURES if (why := rankings.obstacle(measure))}
        self.measures = [measure for measure in MEASURES if measure not in self.skipped]

    def examine(self, chosen: Sequence[str]) -> DataSet:
        """`chosen` are the folded terms for Table 2."""
        lists = {measure: self.rankings.lists(measure) for measure in self.measures}
        rows = {measure: leading(lists[measure], self.terms) for measure in self.measures}
        found = [term for text in chosen if (term := self.vocabulary.texts.find(text)) is not None]
        shown = np.array(found, np.int64) if chosen else self._spread_of_terms()
        examples = {measure: leading(lists[measure], shown, _EXAMPLE_LENGTH) for measure in self.measures}

        partners = {measure: row[:, 0] for measure, row in rows.items()}
        partners[RANDOM] = semantics.random_partners(self.terms)
        grounded, leaders = semantics.ground(self.grounding, self.terms, partners)
        coverage = semantics.coverage(self.grounding.covered, self.ranks)
        thin = semantics.too_thin(coverage, grounded)
        return DataSet(
            name=self.name,
            sizes=self._sizes(),
            skipped=self.skipped,
            examples=[
                Example(
                    self.words[term], int(self.ranks[term]), {m: self._texts(examples[m][at]) for m in rows}
                )
                for at, term in enumerate(shown)
            ],
            overlap={a: {b: mean_overlap(rows[a], rows[b]) for b in rows if b != a} for a in rows},
            ranks={measure: rank_profile(self.terms, row, self.ranks) for measure, row in rows.items()},
            coverage=coverage,
            grounded={} if thin else grounded,
            leaders={} if thin else leaders,
            ungrounded_because=thin,
        )

    def _texts(self, row: Longs) -> list[str]:
        return [self.words[term] for term in row if term != ABSENT]

    def _spread_of_terms(self) -> Longs:
        """From frequent to rare, passing over numbers and short words where there are others."""
        ranked = self.terms[np.argsort(self.ranks[self.terms])][:_RAREST_EXAMPLE]
        wordy = [term for term in ranked if len(self.words[term]) > 3 and self.words[term][0].isalpha()]
        ranked = np.array(wordy) if len(wordy) >= _EXAMPLES else ranked
        return ranked[np.unique((len(ranked) ** np.linspace(0.3, 0.95, _EXAMPLES)).astype(np.int64) - 1)]

    def _sizes(self) -> dict[str, int | None]:
        logsonomy = self.rankings.store.logsonomy
        assert logsonomy
        posts = logsonomy.posts
        return {
            "terms": posts.term_count,
            "users": posts.user_count if logsonomy.has_users else None,
            "resources": posts.resource_count,
            "triples": len(posts.terms),
            "offered": len(self.terms),
        }
