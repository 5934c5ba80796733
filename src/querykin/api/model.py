"""The public `Model`."""

import copy
import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from querykin.api import binding
from querykin.api.decisions_watch import Decisions, DecisionsWatch
from querykin.core.errors import QuerykinError, UnknownItemError
from querykin.core.files import Destination, with_home
from querykin.core.results import Completion, Explanation, Further, Neighbor, Result, Rewrite
from querykin.core.settings import Level, Settings, require_count
from querykin.lookup.complete import complete
from querykin.lookup.neighbors import Answer, item_with_list, linked_tags, look_up
from querykin.lookup.rewrite import allow_all
from querykin.model.store import Store
from querykin.model.suggestions import completions_of
from querykin.rules.blocklist import Refusals
from querykin.rules.location import find_decisions, remember, remembered

if TYPE_CHECKING:
    import pyarrow as pa

    from querykin.api.evaluation import Evaluation
    from querykin.api.review import Review
    from querykin.api.study import Study
    from querykin.lookup.neighborhood import Neighborhood
    from querykin.lookup.results import ResultFinder
    from querykin.rules.export.formats import Export

_COMPLETIONS = 10


def load(
    path: str | os.PathLike[str], *, hide_rare: bool = False, decisions: str | os.PathLike[str] | None = None
) -> "Model":
    """Open a model folder. It is mapped into memory, not read.

    With `hide_rare`, look-ups treat what is under the privacy floor as unseen. Use it to answer strangers.
    `decisions` names a decisions file to obey in place of the one that the model knows or finds.
    """
    return Model(Store.open(Path(path), hide_rare), decisions)


class Model:
    """What `mine` learnt from a log. Scores must be above `min_score` to be listed.

    No answer offers a word that is blocked or a pair that is rejected at the time of the call.
    """

    def __init__(self, store: Store, decisions: Decisions = None) -> None:
        self.store, self._decisions = store, DecisionsWatch(store, decisions)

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
        """Return the queries most like `query`, best first.

        `fused` also answers for text that is not in the log. `showable` leaves out restatements of the query
        or each other, misspellings and half-typed queries.
        """
        return self.answer("queries", query, method, top, min_score, showable).neighbors

    def complete(self, prefix: str, top: int | None = None) -> list[Completion]:
        """Return up to `top` queries, 10 by default, to offer to someone who has typed `prefix`."""
        if top is not None:
            require_count("top", top)
        refusals = self.refusals()
        refuses = partial(refusals.refuses, prefix) if refusals else None
        return complete(completions_of(self.store), prefix, top or _COMPLETIONS, refuses)

    def answered_as(self, query: str, method: str | None = None) -> str | None:
        """Return the logged query through which `similar` answers, or None if `query` has its own list."""
        return self.answer("queries", query, method).answered_as

    def rewrite(self, text: str) -> Rewrite:
        """Return the corrected and expanded forms of any text."""
        return binding.bound_rewrite(self.store, text, self.refusals())

    def results(self, query: str, top: int | None = None) -> list[Result]:
        """Return the products that people want for any text, the most wanted first: 10, or `top`."""
        return binding.bound_results(self._result_finder, self.refusals(), query, top)

    @cached_property
    def _result_finder(self) -> "ResultFinder":
        from querykin.lookup.results import ResultFinder

        return ResultFinder(self.store)

    def related(
        self, term: str, method: str | None = None, top: int | None = None, min_score: float | None = None
    ) -> list[Neighbor]:
        """Return the terms most related to `term`, best first."""
        return self.answer("terms", term, method, top, min_score).neighbors

    def broader(self, tag: str, top: int | None = None, min_score: float | None = None) -> list[Neighbor]:
        """Return the tags right above `tag`.

        A score is the share of the narrower tag's items that have both.
        """
        return _trimmed(self._linked_tags(tag, "broader"), top, min_score)

    def narrower(self, tag: str, top: int | None = None, min_score: float | None = None) -> list[Neighbor]:
        """Return the tags right under `tag`: those whose `broader` has it."""
        return _trimmed(self._linked_tags(tag, "narrower"), top, min_score)

    def _linked_tags(self, tag: str, relation: str) -> list[Neighbor]:
        refusals = self.refusals()
        try:
            return binding.bound_neighbors(tag, linked_tags(self.store, tag, relation), refusals)
        except UnknownItemError as error:
            raise binding.bound_error(error, refusals) from None

    def explain(self, a: str, b: str) -> Explanation:
        """Return a verdict on any two texts, with the clicks and words that link them."""
        from querykin.lookup.explain import explain

        refusals = self.refusals()
        allowed = refusals.allows if refusals else allow_all
        return binding.bound_explanation(explain(self.store, a, b, allowed), refusals)

    def answer(
        self,
        level: Level,
        text: str,
        method: str | None = None,
        top: int | None = None,
        min_score: float | None = None,
        showable: bool = False,
        *,
        hints: bool = True,
    ) -> Answer:
        """Return the neighbours of a query or term together with its stand-in, if it needed one.

        `hints` adds the nearest spellings to the error for an unknown text, which takes a search.
        """
        refusals = self.refusals()
        allowed = refusals.allows if refusals else allow_all
        try:
            neighbors, stand_in = look_up(self.store, level, text, method, showable, hints, allowed)
        except UnknownItemError as error:
            raise binding.bound_error(error, refusals) from None
        return Answer(_trimmed(binding.bound_neighbors(text, neighbors, refusals), top, min_score), stand_in)

    def has_list(self, level: Level, text: str, method: str | None = None) -> bool:
        """Return whether `answer` only has to read a stored list, which takes microseconds."""
        return item_with_list(self.store, level, text, method) is not None

    def knows(self, level: Level, text: str) -> bool:
        """Return whether the log has this query or term."""
        return self.store.find(level, text) is not None

    def methods(self, level: Level) -> list[str]:
        """Return the methods that were mined for queries or for terms, the default first."""
        return self.store.methods(level)

    @property
    def level(self) -> Level:
        """The level to show first: terms for tagging data, and else queries."""
        return self.store.choose_level()

    @property
    def settings(self) -> Settings:
        """The options with which the model was mined."""
        return self.store.settings

    def neighborhood(self, query: str, top: int) -> "Neighborhood":
        """Return a query, its `top` neighbours and the results that they click most."""
        from querykin.lookup.neighborhood import neighborhood

        queries = [query, *(neighbor.target for neighbor in self.similar(query, top=top))]
        return neighborhood(self.store, queries, self.refusals().blocklist.blocks)

    def further(self, level: Level, text: str) -> list[Further]:
        """Return the neighbours of a text's neighbours that its own list lacks, the nearest first."""
        from querykin.lookup.neighborhood import further

        found = further(text, lambda each: self.answer(level, each).neighbors)
        refusals = self.refusals()
        return [each for each in found if not refusals.refuses(text, each.target)]

    def overview(self) -> dict[str, Any]:
        """Return the sizes and the busiest searches, with nothing that is under the privacy floor."""
        return binding.bound_overview(self._overview, self.refusals())

    @cached_property
    def _overview(self) -> dict[str, Any]:
        from querykin.lookup.overview import overview

        return overview(self.store)

    def refusals(self) -> Refusals:
        """Return what the decisions keep out of answers. Raises `QuerykinError` if they cannot be read."""
        return self._decisions.refusals()

    def info(self) -> dict[str, Any]:
        """Return the sizes, dropped rows, degrees, settings and timings."""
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
    ) -> "pa.Table":
        """Return every list as one Arrow table of source, target, score, rank and relation.

        `include_rare` adds the items under the privacy floor as sources; they are never targets.
        """
        from querykin.model.tables import pair_stream
        from querykin.rules.export.pairs import without_refused

        stream = pair_stream(self.store, method, level, top, min_score, include_rare, showable)
        return without_refused(stream, self.refusals()).read_all()

    @overload
    def export(self, to: str, output: None = None, **options: Any) -> str: ...

    @overload
    def export(self, to: str, output: Destination, **options: Any) -> "Export | None": ...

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
    ) -> "str | Export | None":
        """Write to a path or a binary file. With neither, return the text.

        The formats for rules take the options of `Review.export`, and once written return what was left out.
        """
        from querykin.api.exporting import export
        from querykin.model.tables import pair_stream

        if showable and to != "pairs":
            raise QuerykinError("--showable goes with --to pairs.")
        text = io.BytesIO()
        written = export(
            self.store,
            to,
            text if output is None else output,
            lambda: pair_stream(self.store, method, level, top, min_score, include_rare, showable),
            method=method,
            include_rare=include_rare,
            decisions=decisions or (self._decisions.given.path if self._decisions.given else None),
            **{"level": level, "top": top, "min_score": min_score} | rule_options,
        )
        return text.getvalue().decode("utf-8-sig") if output is None else written

    def review(self, decisions: str | os.PathLike[str] | None = None) -> "Review":
        """Return the proposed rules under a decisions file, to list, decide, export, compare and replay."""
        from querykin.api.review import Review

        folder, given = self.store.folder, self._decisions.given
        if given and not decisions and given.after_write:
            return Review(self.store, given)
        file = find_decisions(decisions or (given.path if given else None), folder)
        if not folder:  # a model in memory has no folder in which to remember its decisions
            file = replace(file, after_write=lambda: self._decisions.adopt(file.path))
        return Review(self.store, file)

    def study(
        self,
        other: "Model | None" = None,
        *,
        terms: str | Sequence[str] = (),
        wordnet: str | os.PathLike[str] | None = None,
        quiet: bool = False,
    ) -> "Study":
        """Return what kind of relatedness each term measure finds, by WordNet, here and in `other`."""
        from querykin.api.study import study

        return study(self.store, other.store if other else None, terms, wordnet, quiet)

    def evaluate(
        self,
        judgments: Any,
        *,
        baselines: Mapping[str, Any] | None = None,
        methods: str | Sequence[str] = (),
        level: Level | None = None,
        encoding: str | None = None,
        quiet: bool = False,
    ) -> "Evaluation":
        """Return precision and recall against judged pairs or intents, given as files or tables."""
        from querykin.api.evaluation import Evaluator

        return Evaluator(self.store, judgments, baselines, methods, level, quiet, encoding).evaluate()

    def sample(
        self,
        judgments: Any = (),
        *,
        queries: int = 100,
        baselines: Mapping[str, Any] | None = None,
        methods: str | Sequence[str] = (),
        level: Level | None = None,
        encoding: str | None = None,
        quiet: bool = False,
    ) -> "pa.Table":
        """Return an Arrow table of unjudged pairs to label, pooled from every method and baseline."""
        from querykin.api.evaluation import Evaluator

        evaluator = Evaluator(self.store, judgments, baselines, methods, level, quiet, encoding)
        return evaluator.sample(queries, self.refusals())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this model to a folder, which must be new, empty or a model."""
        from querykin.model.writer import writing_model

        self.verify()
        with writing_model(path, self.store.likeliest_origin()) as writer:
            for name, leaf in self.store.leaves.items():
                writer.add(name, leaf)
            writer.finish(self.store.facts)
        given, folder = self._decisions.given, self.store.folder
        if reviewed_in := (folder and remembered(folder)) or (given and given.path):
            remember(reviewed_in, with_home(path))


def _trimmed(found: list[Neighbor], top: int | None, min_score: float | None) -> list[Neighbor]:
    if top is not None:
        require_count("top", top)
    return [neighbor for neighbor in found if min_score is None or neighbor.score > min_score][:top]
