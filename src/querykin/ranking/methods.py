"""A measurer that also knows `fused` and `vote`, which need the text as well as the graphs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from querykin.core.arrays import Bools, Lists
from querykin.lexicon.structures import Suggestions
from querykin.measures.job import TopKSpec
from querykin.measures.measurer import Measurer
from querykin.measures.registry import METHODS

if TYPE_CHECKING:
    from querykin.lexicon.learn import Learning
    from querykin.lexicon.terminology import Terminology


@dataclass
class FusingMeasurer(Measurer):
    """Imports the kernels only when they are needed."""

    tagging: bool = False
    has_users: bool = True
    suggestions: Suggestions | None = None
    """Left here by `fused`."""
    _ballots: dict[str, Lists] = field(default_factory=dict)

    def obstacle(self, name: str) -> str | None:
        if name == "vote" and self.graph is None:
            return "the model was mined without queries"
        return super().obstacle(name)

    def lists(self, name: str, top: int | None = None, offered: Bools | None = None) -> Lists:
        """Those of `vote` are over the lexicon's terms, and always keep to the privacy floor."""
        if name == "fused":
            return self.workers.run(lambda: self._fused(top or self.settings.top, offered))
        if name == "vote":
            return self._vote(top)
        if name in METHODS["vote"].rests_on and top is None and offered is None:
            if name not in self._ballots:
                self._ballots[name] = super().lists(name)
            return self._ballots[name]
        return super().lists(name, top, offered)

    @cached_property
    def learning(self) -> "Learning":
        from querykin.lexicon.learn import learn

        graph = self.graph
        assert graph
        return self.workers.run(lambda: learn(graph, self.workers))

    @cached_property
    def terminology(self) -> "Terminology":
        from querykin.lexicon.terminology import terminology_of
        from querykin.lexicon.terms import Audience

        assert self.graph
        audience = Audience(self.settings.privacy_floor(self.tagging), self.has_users, self.tagging)
        given = self.learning, self.graph.queries, self.logsonomy.terms if self.logsonomy else None, audience
        return self.workers.run(lambda: terminology_of(*given))

    def _fused(self, top: int, offered: Bools | None) -> Lists:
        from querykin.ranking.fused import fused

        assert self.graph
        queries = self.graph.queries
        cut = TopKSpec.of(top, queries.offered if offered is None else offered, queries.frequency)
        lists, self.suggestions = fused(self.learning, cut, self.workers)
        return lists

    def _vote(self, top: int | None) -> Lists:
        from querykin.ranking.vote import vote

        assert self.logsonomy
        measures = {
            name: self.lists(name, top)
            for name in METHODS["vote"].rests_on
            if not (self.obstacle(name) or self.is_unasked_and_slow(name))
        }
        given = (
            self.learning,
            self.terminology,
            self.logsonomy,
            measures,
            top or self.settings.top,
            self.tagging,
        )
        return self.workers.run(lambda: vote(*given))
