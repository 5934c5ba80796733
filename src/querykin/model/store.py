"""An open model: its facts, its graphs and its lists."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from querykin.core.arrays import Lists, Texts
from querykin.core.errors import QuerykinError
from querykin.core.settings import Level, Settings
from querykin.graphs.structures import ClickGraph, Logsonomy, Vocabulary
from querykin.lexicon.structures import Lexicon, Suggestions
from querykin.measures.registry import DEFAULTS, method_named, names_at
from querykin.model.did_you_mean import DidYouMean
from querykin.model.format import ArrayFile, read_folder, require_intact
from querykin.model.parts import assemble
from querykin.text.normalize import fold

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Store:
    facts: dict[str, Any]
    """What `info` shows: sizes, settings, dropped rows and timings."""
    leaves: dict[str, Any]
    folder: Path | None = None
    hide_rare: bool = False
    """Treat what is under the privacy floor as unseen, so that a stranger cannot tell that it was typed."""
    unchecked: list[ArrayFile] = field(default_factory=list)
    _did_you_mean: dict[Level, DidYouMean] = field(default_factory=dict, init=False)

    @classmethod
    def open(cls, folder: Path, hide_rare: bool = False) -> Self:
        facts, leaves, unchecked = read_folder(folder)
        return cls(facts, leaves, folder, hide_rare, unchecked)

    def verify(self) -> None:
        """Check the large files, which opening leaves to whoever reads much of them."""
        for file in list(self.unchecked):
            require_intact(self.folder, file)
        self.unchecked.clear()

    def find(self, level: Level, text: str, method: str | None = None) -> int | None:
        """The id of a query or term, however it is written."""
        vocabulary = self.vocabulary(level, method)
        item = vocabulary.texts.find(fold(text))
        return None if item is None or (self.hide_rare and not vocabulary.offered[item]) else item

    def part(self, name: str, kind: type[T]) -> T | None:
        return assemble(name, kind, self.leaves)

    @cached_property
    def graph(self) -> ClickGraph | None:
        return self.part("graph", ClickGraph)

    @cached_property
    def logsonomy(self) -> Logsonomy | None:
        return self.part("logsonomy", Logsonomy)

    @cached_property
    def lexicon(self) -> Lexicon | None:
        return self.part("lexicon", Lexicon)

    @cached_property
    def suggestions(self) -> Suggestions | None:
        return self.part("suggestions", Suggestions)

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_options(**self.facts["settings"])

    @cached_property
    def _lists(self) -> dict[str, Lists]:
        parts = {name: self.part(f"lists.{name}", Lists) for name in self.facts["methods"]}
        return {name: lists for name, lists in parts.items() if lists}

    def titles(self, level: Level) -> Texts | None:
        """The catalogue's title for each resource of the click graph or of the logsonomy."""
        return self.part(f"titles.{level}", Texts)

    def methods(self, level: Level) -> list[str]:
        """Those that were mined, the default first."""
        return [name for name in names_at(level) if name in self._lists]

    def choose_level(self, level: Level | None = None, method: str | None = None) -> Level:
        """By default the method's; else terms for tags and queries for searches, if the model has those."""
        if level is not None:
            if level not in DEFAULTS:
                raise QuerykinError(f"There is no level {level!r}. Choose {' or '.join(DEFAULTS)}.")
            return level
        if method:
            return method_named(method).level
        tags = self.facts["tagging"] and self.methods("terms")
        return "terms" if tags or not self.methods("queries") else "queries"

    def choose_method(self, level: Level, name: str | None) -> str:
        if name is None:
            return next(iter(self.methods(level)), DEFAULTS[level])
        if (own_level := method_named(name).level) != level:
            command = "similar" if own_level == "queries" else "related"
            raise QuerykinError(
                f"{name} is a method for {own_level}, which `{command}` looks up. "
                f"For {level}, choose from: {', '.join(names_at(level))}."
            )
        return name

    def lists(self, method: str) -> Lists:
        if method not in self._lists:
            raise self.lacks(method)
        return self._lists[method]

    def vocabulary(self, level: Level, method: str | None = None) -> Vocabulary:
        """The lists of `vote` are over more terms than the others': phrases, and words past `max_terms`."""
        if method == "vote" and self.lexicon:
            return self.lexicon.terms
        if level == "queries" and self.graph:
            return self.graph.queries
        if level == "terms" and self.logsonomy:
            return self.logsonomy.terms
        raise self.lacks(DEFAULTS[level])

    def did_you_mean(self, level: Level) -> DidYouMean:
        if level not in self._did_you_mean:
            self._did_you_mean[level] = DidYouMean(self.vocabulary(level))
        return self._did_you_mean[level]

    def lacks(self, method: str) -> QuerykinError:
        """The error for a method that was not mined, with the command that adds it."""
        if reason := self.facts["skipped"].get(method):
            return QuerykinError(f"This model has no {method} lists, because {reason}.")
        absent = f"This model has no {method} lists, only {', '.join(self.facts['methods'])}."
        if self.hide_rare:  # the command would show the owner's paths and filters
            return QuerykinError(absent)
        words = ["querykin", "mine", *self.facts["sources"], "-o", str(self.folder or "MODEL")]
        words += [*self.settings.as_flags(), "--methods", ",".join([*self.facts["methods"], method])]
        return QuerykinError(f"{absent} Add them with: {shlex.join(words)}")
