"""What is known about each entity that can tell it from another of the same name."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Texts
from querykin.graphs.structures import ClickGraph
from querykin.meaning.entities.linked import Ontology
from querykin.meaning.entities.names import words_of
from querykin.meaning.entities.ontology import escaped
from querykin.meaning.entities.sparse import incidence
from querykin.meaning.words import Words, positions_in


class Clues(NamedTuple):
    context: Csr
    """Entities by the words of the queries."""
    clicks: Csr
    """Entities by resources: the summed click shares of the queries that name it beyond doubt."""
    claimed: Bools
    """Whether a resource is in any row of `clicks`."""
    priors: Doubles
    popularity: Doubles


def gather_clues(
    ontology: Ontology,
    aliases: Words,
    graph: ClickGraph,
    vocabulary: Texts,
    sure: tuple[Ids, Ids],
    doubted: Bools,
) -> Clues:
    """`sure` holds the entities and queries of the links that need no clue; `doubted` those that do."""
    clicks = graph.clicks.scipy()
    totals = clicks.sum(axis=1, dtype=np.float64)
    named = incidence(*sure, len(ontology.ids), graph.clicks.height)
    own = _own_resources(ontology, graph.resources)
    popularity = named @ totals + own @ clicks.sum(axis=0, dtype=np.float64)
    claimed = (named.sum(axis=0) @ clicks + own.sum(axis=0)) > 0

    wanted = sp.diags_array(doubted.astype(np.float32), format="csr")
    named = wanted @ named
    named.data /= np.maximum(totals[named.indices], 1)
    context = _context(ontology, aliases, vocabulary, wanted)
    return Clues(Csr.of(context), Csr.of(named @ clicks + wanted @ own), claimed, ontology.priors, popularity)


def _own_resources(ontology: Ontology, resources: Texts) -> Any:
    listed = ontology.resources.texts.arrow().dictionary_encode()
    shape = (len(ontology.ids), len(listed.dictionary))
    if not len(listed):
        return sp.csr_array((shape[0], len(resources)), dtype=np.float32)
    places = np.array(pc.index_in(escaped(resources.arrow()), value_set=listed.dictionary).fill_null(-1))
    by_listed = incidence(ontology.resources.owners(), np.array(listed.indices), *shape)
    return by_listed @ incidence(places, np.arange(len(resources)), shape[1], len(resources))


def _context(ontology: Ontology, aliases: Words, vocabulary: Texts, wanted: Any) -> Any:
    """An entity's context words, its types and its parents' aliases; a parent without a row is a name."""
    count = len(ontology.ids)

    def by_word(words: Words, owners: Ids) -> Any:
        if not len(words.ids):
            return sp.csr_array((count, len(vocabulary)), dtype=np.float32)
        columns = positions_in(words.vocabulary, vocabulary)[words.ids]
        return incidence(owners[words.owners()], columns, count, len(vocabulary))

    context = by_word(words_of(ontology.context.texts), ontology.context.owners())
    context += by_word(words_of(ontology.types.texts), ontology.types.owners())
    if len(ontology.parents.texts):
        children, parents = ontology.parents.owners(), positions_in(ontology.parents.texts, ontology.ids)
        rowless = Texts.of(ontology.parents.texts.arrow().filter(parents < 0))
        context += by_word(words_of(rowless), children[parents < 0])
        context += (
            wanted @ incidence(children, parents, count, count) @ by_word(aliases, ontology.aliases.owners())
        )
    return wanted @ context
