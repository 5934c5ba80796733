"""Runs any method of the registry on a pair of graphs, sharing what the methods have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from querykin.core.arrays import Bools, Csr, Lists
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph, Logsonomy
from querykin.measures.job import Job, QueryLinks, TopKSpec
from querykin.measures.registry import method_named

_LARGE_LOG = 2_000_000
"""Edges or triples. Past this, `cosine` or `folkrank` can take longer than all the rest of a default run."""


@dataclass
class Measurer:
    graph: ClickGraph | None
    logsonomy: Logsonomy | None
    entities: Csr | None
    settings: Settings
    workers: Workers

    def obstacle(self, name: str) -> str | None:
        """Why the method cannot run on this data; None if it can."""
        method = method_named(name)
        if (self.graph if method.level == "queries" else self.logsonomy) is None:
            return f"the model was mined without {method.level}"
        if method.needs == "users" and not (self.logsonomy and self.logsonomy.has_users):
            return "the log has no user or session column (name it with --column user=NAME)"
        if method.needs == "reformulations" and not (self.graph and self.graph.reformulations):
            return "the log lacks a user or session column, or a time column (name them with --column)"
        if method.needs == "entities" and not (self.entities and len(self.entities.indices)):
            return "no query names an entity (supply some with --entities or --catalog)"
        return None

    def is_unasked_and_slow(self, name: str) -> bool:
        """Whether a method that would only come along with the defaults is left out of a large log."""
        if {name, "all"} & {*self.settings.methods}:
            return False
        if name == "cosine" and self.graph:
            return len(self.graph.clicks.indices) > _LARGE_LOG
        return name == "folkrank" and bool(self.logsonomy and len(self.logsonomy.posts.terms) > _LARGE_LOG)

    def lists(self, name: str, top: int | None = None, offered: Bools | None = None) -> Lists:
        """Every item's list. `top` and `offered` overrule the settings and the privacy floor."""
        method = method_named(name)
        return self.workers.run(lambda: method.load()(*self._arguments(method.level, top, offered)))

    def _arguments(self, level: str, top: int | None, offered: Bools | None) -> tuple[Any, Job]:
        if level == "queries":
            assert self.graph
            data: Any = QueryLinks(
                self.graph.clicks, self.graph.rates, self.graph.reformulations, self.entities
            )
            items, tie_clicks = self.graph.queries, self.graph.queries.frequency
        else:
            assert self.logsonomy
            data, items, tie_clicks = self.term_matrices, self.logsonomy.terms, None
        cut = TopKSpec.of(top or self.settings.top, items.offered if offered is None else offered, tie_clicks)
        return data, Job(cut, self.workers, self.settings.decay, self.settings.damping)

    @cached_property
    def term_matrices(self) -> Any:
        from querykin.measures.terms.matrices import TermMatrices

        assert self.logsonomy
        return TermMatrices(self.logsonomy.posts, self.workers)
