"""The public `Model`."""

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from querykin.core.errors import QuerykinError
from querykin.core.files import Destination
from querykin.core.results import Explanation, Neighbor, Rewrite
from querykin.core.settings import Level, require_count
from querykin.lookup.neighbors import look_up
from querykin.lookup.rewrite import rewrite
from querykin.model.store import Store

if TYPE_CHECKING:
    from querykin.api.evaluation import Evaluation
    from querykin.api.review import Review
    from querykin.api.study import Study
    from querykin.rules.export.formats import Export


def load(path: str | os.PathLike[str], *, hide_rare: bool = False) -> "Model":
    """Open a model folder. It is mapped into memory, not read.

    With `hide_rare`, look-ups treat what is under the privacy floor as unseen. Use it to answer strangers.
    """
    return Model(Store.open(Path(path), hide_rare))


class Model:
    """What `mine` learnt from a log. Scores must be above `min_score` to be listed."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def __repr__(self) -> str:
        return (
            f"<querykin.Model {self.store.folder or 'in memory'}: {', '.join(self.store.facts['methods'])}>"
        )

    def similar(
        self,
        query: str,
        method: str | None = None,
        top: int | None = None,
        min_score: float | None = None,
        *,
        showable: bool = False,
    ) -> list[Neighbor]:
        """The queries most like `query`, best first. `fused` also answers for text that is not in the log.

        `showable` leaves out restatements of the query or each other, misspellings and half-typed queries.
        """
        return trimmed(look_up(self.store, "queries", query, method, showable).neighbors, top, min_score)

    def answered_as(self, query: str, method: str | None = None) -> str | None:
        """The logged query through which `similar` answers; None if `query` has a list of its own."""
        return look_up(self.store, "queries", query, method).answered_as

    def rewrite(self, text: str) -> Rewrite:
        """The corrected and expanded forms of any text."""
        return rewrite(self.store, text)

    def related(
        self, term: str, method: str | None = None, top: int | None = None, min_score: float | None = None
    ) -> list[Neighbor]:
        """The terms most related to `term`, best first."""
        return trimmed(look_up(self.store, "terms", term, method).neighbors, top, min_score)

    def explain(self, a: str, b: str) -> Explanation:
        """The clicks and words that link two queries or two terms."""
        from querykin.lookup.explain import explain

        return explain(self.store, a, b)

    def info(self) -> dict[str, Any]:
        """Sizes, dropped rows, degrees, settings and timings."""
        return copy.deepcopy(self.store.facts)

    def verify(self) -> None:
        """Raise `QuerykinError` if a file has been altered. A look-up in a large model checks only some."""
        self.store.verify()

    def pairs(
        self,
        method: str | None = None,
        level: Level | None = None,
        *,
        top: int | None = None,
        min_score: float | None = None,
        include_rare: bool = False,
        showable: bool = False,
    ) -> Any:
        """Every list as one Arrow table of source, target, score, rank and relation.

        `include_rare` adds the items under the privacy floor as sources; they are never targets.
        """
        from querykin.model.tables import pair_stream

        return pair_stream(self.store, method, level, top, min_score, include_rare, showable).read_all()

    def export(
        self,
        to: str,
        output: Destination | None = None,
        *,
        method: str | None = None,
        level: Level | None = None,
        top: int | None = None,
        min_score: float | None = None,
        include_rare: bool = False,
        showable: bool = False,
        decisions: str | os.PathLike[str] | None = None,
        **rule_options: Any,
    ) -> "Export | None":
        """Write to a path, a binary file or, by default, standard output.

        The formats for rules take the options of `Review.export`, and return what was left out and why.
        """
        from querykin.api.exporting import export
        from querykin.model.tables import pair_stream

        if showable and to != "pairs":
            raise QuerykinError("--showable goes with --to pairs.")
        return export(
            self.store,
            to,
            output,
            lambda: pair_stream(self.store, method, level, top, min_score, include_rare, showable),
            method=method,
            include_rare=include_rare,
            decisions=decisions,
            **{"level": level, "top": top, "min_score": min_score} | rule_options,
        )

    def review(self, decisions: str | os.PathLike[str] | None = None) -> "Review":
        """The proposed rules under a decisions file: to list, decide, export, compare and replay."""
        from querykin.api.review import Review

        return Review(self.store, decisions)

    def study(
        self,
        other: "Model | None" = None,
        *,
        terms: str | Sequence[str] = (),
        wordnet: str | os.PathLike[str] | None = None,
        quiet: bool = False,
    ) -> "Study":
        """What kind of relatedness each term measure finds, by WordNet, here and in an `other` model."""
        from querykin.api.study import study

        return study(self.store, other.store if other else None, terms, wordnet, quiet)

    def evaluate(
        self,
        judgments: Any,
        *,
        baselines: Mapping[str, Any] | None = None,
        methods: str | Sequence[str] = (),
        level: Level | None = None,
        quiet: bool = False,
    ) -> "Evaluation":
        """Precision and recall against judged pairs or intents: files or tables, as are the baselines."""
        from querykin.api.evaluation import Evaluator

        return Evaluator(self.store, judgments, baselines, methods, level, quiet).evaluate()

    def sample(
        self,
        judgments: Any = (),
        *,
        queries: int = 100,
        baselines: Mapping[str, Any] | None = None,
        methods: str | Sequence[str] = (),
        level: Level | None = None,
        quiet: bool = False,
    ) -> Any:
        """An Arrow table of unjudged pairs to label, pooled from every method and baseline."""
        from querykin.api.evaluation import Evaluator

        return Evaluator(self.store, judgments, baselines, methods, level, quiet).sample(queries)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this model to a folder, which must be new, empty or a model."""
        from querykin.model.writer import writing_model

        self.verify()
        with writing_model(path, self.store.likeliest_origin()) as writer:
            for name, leaf in self.store.leaves.items():
                writer.add(name, leaf)
            writer.finish(self.store.facts)


def trimmed(found: list[Neighbor], top: int | None, min_score: float | None) -> list[Neighbor]:
    if top is not None:
        require_count("top", top)
    return [neighbor for neighbor in found if min_score is None or neighbor.score > min_score][:top]
