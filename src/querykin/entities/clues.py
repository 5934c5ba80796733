"""What is known about each entity that can tell it from another of the same name."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs, Texts
from querykin.core.workers import Workers, spans
from querykin.entities.linked import BY_ID, BY_POPULARITY, BY_PRIOR, Ontology
from querykin.entities.names import Senses, words_of
from querykin.entities.ontology import escaped
from querykin.entities.sparse import best_of_each, incidence
from querykin.graphs.structures import ClickGraph
from querykin.text.words import Words, positions_in


class Clues(NamedTuple):
    context: Csr
    """The words of the queries by senses."""
    clicks: Csr
    """Resources by senses: the summed click shares of the queries that name the entity beyond doubt."""
    claimed: Bools
    """Whether a resource is known for any entity."""
    priors: Doubles
    popularity: Doubles
    """By entity: the clicks on its resources, and those of the queries that name it beyond doubt."""
    favorites: Longs
    """For each group, the sense that wins without any clue, and the place in `CHOICES` of why."""


def gather_clues(
    ontology: Ontology,
    aliases: Words,
    graph: ClickGraph,
    vocabulary: Texts,
    senses: Senses,
    sure: tuple[Ids, Ids],
    doubted: Bools,
    workers: Workers,
) -> Clues:
    """`sure` holds the entities and queries of the links that need no clue; `doubted` the groups that do."""
    clicks, count = graph.clicks.scipy(), len(ontology.ids)
    totals = clicks @ np.ones(clicks.shape[1], np.float32)
    named, own = incidence(*sure, count, graph.clicks.height), _own_resources(ontology, graph.resources)
    places = np.flatnonzero(np.repeat(doubted, np.diff(senses.offsets)))
    wanted = incidence(places, senses.entities[places], len(senses.entities), count)

    def by_clicks() -> Csr:
        shares = wanted @ named
        shares.data /= np.maximum(totals[shares.indices], 1)
        return Csr.of((shares @ clicks + wanted @ own).T)

    def by_fame() -> tuple[Bools, Doubles, Doubles, Longs]:
        popularity = named @ totals.astype(np.float64)
        claimed = named.sum(axis=0) @ clicks > 0
        if own.nnz:
            popularity += own @ clicks.sum(axis=0).astype(np.float64)
            claimed[own.indices] = True
        return claimed, ontology.priors, popularity, _favorites(senses, ontology.priors, popularity)

    tasks = (lambda: Csr.of(_context(ontology, aliases, vocabulary, wanted).T), by_clicks, by_fame)
    results: list[Any] = workers.map(lambda task, _: tasks[task](), spans(len(tasks), 1))
    return Clues(results[0], results[1], *results[2])


def _favorites(senses: Senses, priors: Doubles, popularity: Doubles) -> Longs:
    standing, count = np.empty(len(priors)), len(senses.lengths)
    standing[np.lexsort((-np.arange(len(priors)), popularity, priors))] = np.arange(len(priors))
    groups, merits = np.repeat(np.arange(count), np.diff(senses.offsets)), standing[senses.entities]
    best = best_of_each(groups, merits, count)
    merits[best] = -1
    first, second = senses.entities[best], senses.entities[best_of_each(groups, merits, count)]
    differences = [priors[first] != priors[second], popularity[first] != popularity[second]]
    return np.stack([best, np.select(differences, [BY_PRIOR, BY_POPULARITY], BY_ID)], axis=1)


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
        size = len(words.vocabulary)
        known = positions_in(vocabulary, words.vocabulary) if size else np.full(len(vocabulary), -1)
        own_words = incidence(owners[words.owners()], words.ids, count, size)
        return own_words @ incidence(known, np.arange(len(known)), size, len(known))

    children, parents = ontology.parents.owners(), positions_in(ontology.parents.texts, ontology.ids)
    rowless = ontology.parents.texts.arrow().filter(parents < 0)
    texts = pa.concat_arrays([ontology.context.texts.arrow(), ontology.types.texts.arrow(), rowless])
    owners = np.concatenate([ontology.context.owners(), ontology.types.owners(), children[parents < 0]])
    context = wanted @ by_word(words_of(Texts.of(texts)), owners)
    inherited = wanted @ incidence(children, parents, count, count)
    return context + inherited @ by_word(aliases, ontology.aliases.owners()) if inherited.nnz else context
