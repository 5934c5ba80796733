"""An open model: its facts, its graphs and its lists."""

import json
import os
import shlex
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from querykin.core.arrays import Bytes, Lists, Texts
from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.core.settings import Level, Settings
from querykin.graphs.privacy import estimate_offered_resources, may_show_resource
from querykin.graphs.structures import ClickGraph, Graph, Logsonomy, Vocabulary
from querykin.lexicon.structures import Hierarchy, Lexicon, Suggestions
from querykin.measures.registry import DEFAULTS, method_named, names_at
from querykin.model.catalog import CatalogTitles
from querykin.model.did_you_mean import DidYouMean
from querykin.model.format import ArrayFile, read_folder, require_intact
from querykin.model.parts import assemble
from querykin.text.normalize import fold

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Store:
    """A model's facts and arrays, from which its parts are put together on first use."""

    facts: dict[str, Any]
    """What `info` shows: sizes, settings, dropped rows and timings."""
    leaves: dict[str, Any]
    folder: Path | None = None
    hide_rare: bool = False
    """Treat what is under the privacy floor as unseen, so that a stranger cannot tell that it was typed."""
    unchecked: list[ArrayFile] = field(default_factory=list)
    mined_in: list[Path] = field(default_factory=lambda: [Path.cwd()])
    """Where the folder may be now from which the paths in `facts` start, the likeliest first."""
    _did_you_mean: dict[Level, DidYouMean] = field(default_factory=dict, init=False)

    @classmethod
    def open(cls, folder: Path, hide_rare: bool = False) -> Self:
        facts, leaves, unchecked, mined_in = read_folder(folder)
        folder = with_home(folder).absolute()
        # 0.1.0 did not record that folder. It is most often the current one, or the one that holds the model.
        return cls(facts, leaves, folder, hide_rare, unchecked, mined_in or [Path.cwd(), folder.parent])

    def source_file(self, name: str) -> Path:
        """Return where a file is now that `mine` was given under this name, whatever the current folder."""
        places = [folder / with_home(name) for folder in self.mined_in]
        return next(filter(os.path.exists, places), places[0])

    def source_files(self) -> list[Path]:
        """Return every place at which the mined logs, catalogue and entities may be now."""
        return [path for folder in self.mined_in for path in source_files(self.facts, folder)]

    def likeliest_origin(self) -> Path:
        """Return the one of `mined_in` that holds the most of the mined files."""
        return max(self.mined_in, key=lambda up: sum(map(os.path.exists, source_files(self.facts, up))))

    def settings_from_here(self) -> Settings:
        """Return the settings, with paths for the catalogue and the entities that hold in any folder."""
        catalog, entities = (
            name and str(self.source_file(name)) for name in (self.settings.catalog, self.settings.entities)
        )
        return replace(self.settings, catalog=catalog, entities=entities)

    def verify(self) -> None:
        """Check the large files, which opening leaves to whoever reads much of them."""
        for file in list(self.unchecked):
            require_intact(self.folder, file)
        self.unchecked.clear()

    def find(self, level: Level, text: str, method: str | None = None) -> int | None:
        """Return the id of a query or term, however it is written, or None if it is unknown."""
        vocabulary = self.vocabulary(level, method)
        item = vocabulary.texts.find(fold(text))
        return None if item is None or (self.hide_rare and not vocabulary.offered[item]) else item

    def part(self, name: str, kind: type[T]) -> T | None:
        """Return the record that is stored under a name, or None if the model lacks it."""
        if name == "rules" and self._lacks_resource_floor("graph") and "rules.encoded" in self.leaves:
            return assemble(name, kind, self.leaves | {"rules.encoded": self._rules_without_rare_results})
        return assemble(name, kind, self.leaves)

    def _lacks_resource_floor(self, graph: str) -> bool:
        """Format 1 does not record which results pass the privacy floor."""
        return self.facts.get("privacy_floor", 1) > 1 and f"{graph}.offered_resources" not in self.leaves

    def _graph(self, name: str, kind: type[Graph]) -> Graph | None:
        graph = self.part(name, kind)
        if graph and self._lacks_resource_floor(name):
            return replace(graph, offered_resources=estimate_offered_resources(graph, self.facts))
        return graph

    @cached_property
    def _rules_without_rare_results(self) -> Bytes:
        """The stored rules of format 1, whose evidence may name a result that one person clicked."""
        graph, rules = self.graph, json.loads(self.leaves["rules.encoded"].tobytes())
        assert graph
        for evidence in (rule["evidence"] for rule in rules):
            found = {name: graph.resources.find(name) for name in evidence["results"]}  # None for a title
            evidence["results"] = [
                name for name, item in found.items() if item is None or may_show_resource(graph, item)
            ]
        return np.frombuffer(json.dumps(rules).encode(), np.uint8)

    @cached_property
    def graph(self) -> ClickGraph | None:
        return self._graph("graph", ClickGraph)

    @cached_property
    def logsonomy(self) -> Logsonomy | None:
        return self._graph("logsonomy", Logsonomy)

    @cached_property
    def lexicon(self) -> Lexicon | None:
        return self.part("lexicon", Lexicon)

    @cached_property
    def suggestions(self) -> Suggestions | None:
        return self.part("suggestions", Suggestions)

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        return self.part("hierarchy", Hierarchy)

    @cached_property
    def catalog(self) -> CatalogTitles | None:
        return self.part("rules.shelf", CatalogTitles)

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_options(**self.facts["settings"])

    @cached_property
    def _lists(self) -> dict[str, Lists]:
        parts = {name: self.part(f"lists.{name}", Lists) for name in self.facts["methods"]}
        return {name: lists for name, lists in parts.items() if lists}

    def titles(self, level: Level) -> Texts | None:
        """Return the catalogue's title for each resource of the click graph or of the logsonomy."""
        return self.part(f"titles.{level}", Texts)

    def methods(self, level: Level) -> list[str]:
        """Return the methods that were mined at a level, the default first."""
        return [name for name in names_at(level) if name in self._lists]

    def choose_level(self, level: Level | None = None, method: str | None = None) -> Level:
        """Return the given level, else the method's, else terms for tags and queries for searches."""
        if level is not None:
            if level not in DEFAULTS:
                raise QuerykinError(f"There is no level {level!r}. Choose {' or '.join(DEFAULTS)}.")
            return level
        if method:
            return method_named(method).level
        tags = self.facts["tagging"] and self.methods("terms")
        return "terms" if tags or not self.methods("queries") else "queries"

    def choose_method(self, level: Level, name: str | None) -> str:
        """Return the named method if it is of this level, or else without a name the level's default."""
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
        """Return the items of a method's lists. `vote` also has phrases, and words past `max_terms`."""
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
        """Return the error for a method that was not mined, with the command that adds it."""
        if reason := self.facts["skipped"].get(method):
            return QuerykinError(f"This model has no {method} lists, because {reason}.")
        absent = f"This model has no {method} lists, only {', '.join(self.facts['methods'])}."
        if self.hide_rare:  # the command would show the owner's paths and filters
            return QuerykinError(absent)
        sources, settings = self.facts["sources"], self.settings
        if self.likeliest_origin() != Path.cwd():
            sources = [
                name if name in ("-", "LOG") or "://" in name else str(self.source_file(name))
                for name in sources
            ]
            settings = self.settings_from_here()
        words = ["querykin", "mine", *sources, "-o", str(self.folder or "MODEL")]
        words += [*settings.as_flags(), "--methods", ",".join([*self.facts["methods"], method])]
        return QuerykinError(f"{absent} Add them with: {shlex.join(words)}")


def source_files(facts: dict[str, Any], mined_in: Path) -> list[Path]:
    """Return the real paths of the logs, catalogue and entities of a model that was mined in that folder."""
    side_files = [facts.get("settings", {}).get(name) for name in ("catalog", "entities")]
    names = [*facts.get("inputs", ()), *filter(None, side_files)]
    return [Path(os.path.realpath(mined_in / with_home(name))) for name in names]
