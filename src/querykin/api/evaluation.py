"""`evaluate`: a model's methods and any baselines against judgments."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from querykin.api.inputs import one_or_many
from querykin.api.report import Report
from querykin.core.arrays import Bools, Lists, Longs
from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Level, Settings, require_count
from querykin.measures.registry import DEFAULTS, method_named, names_at
from querykin.model.store import Store
from querykin.model.tables import write_table
from querykin.rules.blocklist import Refusals
from querykin.study.evaluation.judgments import BAD, Judgments, read_judgments, refuse_unknown_header
from querykin.study.evaluation.page import evaluation_page
from querykin.study.evaluation.results import (
    ALL,
    DIFFICULTY,
    HEAD,
    TAIL,
    WITH_PARTNER,
    EvaluationResults,
    Judged,
    Mistake,
)
from querykin.study.evaluation.scoring import draw_sample, in_head, scores
from querykin.study.evaluation.sheets import TextIds, baseline_lists, read_baseline
from querykin.study.rankings import Rankings, leading, name_of, renumbered
from querykin.study.report.page import Page

_MISTAKES = 5


class Evaluation(EvaluationResults, Report):
    """What `Model.evaluate` returns: the numbers, and the means to write them as a report."""

    def page(self) -> Page:
        return evaluation_page(self)


class Evaluator:
    """Compares a model's methods and any baselines with judgments.

    Judgments and baselines may be paths or tables. A *system* is a method or a baseline.
    """

    def __init__(
        self,
        store: Store,
        judgments: Any,
        baselines: Mapping[str, Any] | None = None,
        methods: str | Sequence[str] = (),
        level: Level | None = None,
        quiet: bool = False,
        encoding: str | None = None,
    ) -> None:
        progress = Progress(quiet)
        self._store, self._rankings, baselines = store, Rankings(store, progress), baselines or {}
        self._level, self._methods = self._choose(Settings.from_options(methods=methods).methods, level)
        for name in baselines.keys() & self._methods:
            raise QuerykinError(
                f"The baseline {name!r} has the name of one of the model's methods. Rename it."
            )
        judged = [read_judgments(each, encoding, progress.note) for each in one_or_many(judgments)]
        others = {name: read_baseline(source, encoding, progress.note) for name, source in baselines.items()}
        vocabulary = (
            self._rankings.vocabulary("vote") if "vote" in self._methods else store.vocabulary(self._level)
        )
        self._texts = vocabulary.texts
        self._text_ids = text_ids = TextIds(vocabulary.texts, [*judged, *others.values()])
        for sheet in judged:
            refuse_unknown_header(sheet, text_ids)
        self._judgments = Judgments(judged, text_ids)
        self._baselines = {name: baseline_lists(sheet, text_ids) for name, sheet in others.items()}
        unclicked = store.graph.unclicked if store.graph and self._level == "queries" else 0
        frequency = vocabulary.frequency + unclicked
        self._frequency, self._head = text_ids.padded(frequency), text_ids.padded(in_head(frequency))
        self._offered = text_ids.padded(vocabulary.offered)

    def _choose(self, names: Sequence[str], level: Level | None) -> tuple[Level, list[str]]:
        """Return the level and the methods to evaluate, and refuse a method that cannot be computed."""
        named = [name for name in names if name != "all"]
        level = self._store.choose_level(level, next(iter(named), None))
        for name in named:
            if method_named(name).level != level:
                raise QuerykinError(
                    f"{name} is no method for {level}. Choose from: {', '.join(names_at(level))}."
                )
            if reason := self._rankings.obstacle(name):
                if method_named(name).needs in ("entities", "reformulations"):  # only mining finds these
                    raise self._store.lacks(name)
                raise QuerykinError(f"Cannot compute {name}: {reason}.")
        if "all" in names:
            named = [name for name in names_at(level) if not self._rankings.obstacle(name)]
        if not (chosen := list(dict.fromkeys(named)) or self._store.methods(level)):
            raise self._store.lacks(DEFAULTS[level])
        return level, chosen

    @cached_property
    def _systems(self) -> dict[str, Lists]:
        return {name: self._lists(name) for name in self._methods} | self._baselines

    def _lists(self, method: str) -> Lists:
        """Return a method's lists, in the ids of the evaluation's vocabulary."""
        lists, own = self._rankings.lists(method), self._rankings.vocabulary(method).texts
        return lists if own is self._texts else renumbered(lists, own, self._texts)

    def evaluate(self) -> Evaluation:
        """Score every system on all test queries, and on each group of them."""
        judgments, queries = self._judgments, self._judgments.queries
        wanted, offered = judgments.good_counts(), judgments.good_counts(self._offered)
        self._require_overlap(wanted)
        rows = {name: leading(lists, queries) for name, lists in self._systems.items()}
        groups: dict[str, Bools] = {
            ALL: np.ones(len(queries), np.bool_),
            WITH_PARTNER: offered > 0,
            HEAD: self._head[queries],
            TAIL: ~self._head[queries],
        }
        for at, name in enumerate(judgments.difficulties):
            if (members := judgments.difficulty == at).any():
                groups[DIFFICULTY + name] = members
        listable = offered[wanted > 0] / wanted[wanted > 0]
        return Evaluation(
            model=name_of(self._store),
            level=self._level,
            judged=Judged(
                queries=len(queries),
                in_model=int((queries < self._text_ids.known).sum()),
                judged_pairs=judgments.pair_count,
                intents=judgments.intent_count,
                blank_rows=judgments.blank_rows,
                listable=float(listable.mean()) if len(listable) else None,
            ),
            systems=list(rows),
            groups={name: int(members.sum()) for name, members in groups.items()},
            scores=list(scores(judgments, rows, groups)),
            mistakes={name: self._mistakes(row[:, 0]) for name, row in rows.items()},
        )

    def sample(self, queries: int, refusals: Refusals) -> pa.Table:
        """Return the unjudged pairs of up to this many queries to label, less those that are refused."""
        require_count("sample_size", queries)
        systems, marks = self._systems.values(), (self._head, self._offered)
        return draw_sample(queries, systems, self._judgments, self._text_ids, *marks, refusals.refuses)

    def write_sample(self, queries: int, refusals: Refusals, path: Path) -> pa.Table:
        """Write a sample to `path`, unless it is empty, and return it."""
        if len(pairs := self.sample(queries, refusals)):
            write_table(pairs, path, bom=True)
        return pairs

    def _require_overlap(self, wanted: Longs) -> None:
        """Refuse judgments on which every figure would be zero, as the file must be the wrong one."""
        judgments, known = self._judgments, self._text_ids.known
        if not len(judgments.queries):
            raise QuerykinError(
                f"{judgments.source or 'The list of files'} holds no judgments. Fill in some labels, 1 or 0."
            )
        if not judgments.pair_count and not wanted.any():
            raise QuerykinError(
                f"{judgments.source} was read as query and intent, but no two queries share an intent. "
                "If these are pairs, add a third column with 1 or 0."
            )
        for kind, items in ("queries", judgments.queries), ("candidates", judgments.candidates):
            if items[0] >= known and not self._baselines:
                raise QuerykinError(
                    f"{judgments.source}: none of its {kind}, such as {self._text_ids.text(items[0])!r}, "
                    f"is among this model's {self._level}. Check the columns, the model and --level."
                )

    def _mistakes(self, first_results: Longs) -> list[Mistake]:
        """Return the most frequent test queries whose first result is judged bad.

        Both texts come from the user's own judgments, so the privacy floor does not apply.
        """
        queries, text = self._judgments.queries, self._text_ids.text
        wrong = np.flatnonzero(self._judgments.verdicts(queries, first_results) == BAD)
        worst = wrong[np.argsort(-self._frequency[queries[wrong]], kind="stable")[:_MISTAKES]]
        return [Mistake(text(queries[at]), text(first_results[at])) for at in worst]
