"""A measurer that also knows `fused` and `vote`, which need the text as well as the graphs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from querykin.core.arrays import Bools, Ids, Lists, Texts
from querykin.lexicon.structures import Hierarchy, Suggestions
from querykin.measures.job import TopKSpec
from querykin.measures.measurer import Measurer
from querykin.measures.registry import METHODS
from querykin.text.language import Language, language_named

if TYPE_CHECKING:
    from querykin.lexicon.assembly import Assembled
    from querykin.lexicon.learn import Inputs, Learning
    from querykin.text.encoder import Encoder


@dataclass
class FusingMeasurer(Measurer):
    """Imports the kernels only when they are needed."""

    tagging: bool = False
    language: Language = field(default_factory=lambda: language_named("en"))
    titles: tuple[Texts, Ids] | None = None
    """The catalogue's titles, and the title of each resource of the click graph or -1."""
    encoder: "Encoder | str | None" = None
    """Or its name, to load it only if it is needed."""
    _term_lists: dict[str, Lists] = field(default_factory=dict)

    def obstacle(self, name: str) -> str | None:
        if name == "vote" and self.graph is None:
            return "the model was mined without queries"
        return super().obstacle(name)

    def lists(self, name: str, top: int | None = None, offered: Bools | None = None) -> Lists:
        """Those of `vote` are over the lexicon's terms, and always keep to the privacy floor."""
        if name == "fused":
            return self._fused(top or self.settings.top, offered)
        if name == "vote":
            return self._vote(top or self.settings.top)
        if name in METHODS["vote"].rests_on and top is None and offered is None:
            if name not in self._term_lists:
                self._term_lists[name] = super().lists(name)
            return self._term_lists[name]
        return super().lists(name, top, offered)

    @cached_property
    def inputs(self) -> "Inputs":
        """All that the lexicon is learnt from."""
        from querykin.lexicon.evidence import TermMeasures
        from querykin.lexicon.learn import Inputs
        from querykin.text.encoder import Encoder

        assert self.graph
        measures = None
        if self.logsonomy:
            feasible = (
                name
                for name in METHODS["vote"].rests_on
                if not (self.obstacle(name) or self.is_unasked_and_slow(name))
            )
            measures = TermMeasures(self.logsonomy.terms, {name: self.lists(name) for name in feasible})
        encoder = Encoder(self.encoder) if isinstance(self.encoder, str) else self.encoder
        return Inputs(self.graph, self.language, self.tagging, measures, self.titles, encoder)

    @cached_property
    def learning(self) -> "Learning":
        from querykin.lexicon.learn import learn

        inputs = self.inputs
        return self.workers.run(lambda: learn(inputs, self.workers))

    @cached_property
    def assembled(self) -> "Assembled":
        from querykin.lexicon.assembly import assemble_lexicon

        learning, queries = self.learning, self.inputs.graph.queries
        return self.workers.run(lambda: assemble_lexicon(learning, queries))

    def _fused(self, top: int, offered: Bools | None) -> Lists:
        from querykin.ranking.fused import fused

        queries = self.inputs.graph.queries
        spec = TopKSpec.of(top, queries.offered if offered is None else offered, queries.frequency)
        learning = self.learning
        return self.workers.run(lambda: fused(learning, spec, self.workers))

    def suggestions(self, fused: Lists, out_of_stock: Bools | None) -> Suggestions:
        """`out_of_stock` is by resource, and None without a catalogue."""
        from querykin.ranking.fit_queries import Catalog
        from querykin.ranking.suggestions import suggestions

        learning, graph = self.learning, self.inputs.graph
        catalog = Catalog(self.titles[1], out_of_stock) if self.titles and out_of_stock is not None else None
        return self.workers.run(lambda: suggestions(learning, graph, fused, catalog, self.settings.top))

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        """None unless the log is of tags."""
        from querykin.ranking.hierarchy import hierarchy

        if not self.tagging:
            return None
        learning, assembled, graph = self.learning, self.assembled, self.inputs.graph
        return self.workers.run(lambda: hierarchy(learning, assembled, graph))

    def _vote(self, top: int) -> Lists:
        from querykin.ranking.hierarchy import with_hierarchy
        from querykin.ranking.vote import vote

        learning, assembled = self.learning, self.assembled
        lists = self.workers.run(lambda: vote(learning, assembled, top))
        return with_hierarchy(lists, self.hierarchy) if self.hierarchy else lists
