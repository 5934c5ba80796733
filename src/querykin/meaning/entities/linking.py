"""Linking every query to the entities that it names."""

import numpy as np

from querykin.core.arrays import Bools, Csr, Ids, offsets_of
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph
from querykin.meaning.entities.choosing import Chosen, choose
from querykin.meaning.entities.clues import gather_clues
from querykin.meaning.entities.linked import EXACT, PART, LinkedEntities, Ontology
from querykin.meaning.entities.names import LONGEST_PART, Senses, part_names, whole_names, words_of
from querykin.meaning.entities.spans import Mentions, keys_of, longest_mentions
from querykin.meaning.entities.typos import read_typos
from querykin.meaning.hashing import KeyIndex, Keys, places_of
from querykin.meaning.words import Words


def link(ontology: Ontology, graph: ClickGraph, words: Words, workers: Workers) -> LinkedEntities:
    """`words` are the plain words of the graph's queries."""
    aliases, owners = words_of(ontology.aliases.texts), ontology.aliases.owners()
    names, senses = whole_names(aliases, owners)
    readings = read_typos(words, aliases.vocabulary, workers)
    mentions = longest_mentions(words, readings, names, workers)

    parts, part_senses = part_names(aliases, owners)
    more = _part_mentions(words, readings.hashes, mentions.texts, parts, first_name=len(names.keys))
    mentions = Mentions.joined([mentions, more])
    senses = senses.followed_by(part_senses)

    first, last = senses.offsets[mentions.names], senses.offsets[mentions.names + 1] - 1
    sure = (mentions.matches == EXACT) & (senses.entities[first] == senses.entities[last])
    sure &= (senses.lengths[first] == mentions.lengths) | (senses.lengths[last] == mentions.lengths)
    doubted = _entities_of(senses, mentions.names[~sure], len(ontology.ids))
    sure_links = senses.entities[first[sure]], mentions.texts[sure]
    clues = gather_clues(ontology, aliases, graph, words.vocabulary, sure_links, doubted)
    chosen = choose(mentions, senses, words, graph.clicks, clues, workers)
    return _linked(ontology, graph.clicks.height, mentions.texts, senses, chosen)


def _part_mentions(words: Words, hashes: Keys, linked: Ids, parts: KeyIndex, first_name: int) -> Mentions:
    """The queries that hold no alias and are, as a whole, a part of one."""
    lengths = np.diff(words.offsets)
    lengths[linked] = 0
    queries = np.flatnonzero((lengths > 0) & (lengths <= LONGEST_PART))
    places = places_of(parts, keys_of(words, hashes, words.offsets[queries], lengths[queries])[0])
    queries, places = queries[places >= 0], places[places >= 0]
    return Mentions(
        queries.astype(np.int32),
        words.offsets[queries],
        lengths[queries].astype(np.int32),
        (first_name + places).astype(np.int32),
        np.full(len(queries), PART, np.uint8),
    )


def _entities_of(senses: Senses, names: Ids, entity_count: int) -> Bools:
    wanted, entities = np.zeros(len(senses.offsets) - 1, np.bool_), np.zeros(entity_count, np.bool_)
    wanted[names] = True
    entities[senses.entities[np.repeat(wanted, np.diff(senses.offsets))]] = True
    return entities


def _linked(
    ontology: Ontology, query_count: int, queries: Ids, senses: Senses, chosen: Chosen
) -> LinkedEntities:
    """One link for each query and entity, from its first mention."""
    kept = np.flatnonzero(chosen.senses >= 0)
    pairs = queries[kept].astype(np.int64) << 32 | senses.entities[chosen.senses[kept]]
    order = np.argsort(pairs, kind="stable")
    kept = kept[order[np.diff(pairs[order], prepend=-1) != 0]]
    indptr, sense = offsets_of(np.bincount(queries[kept], minlength=query_count)), chosen.senses[kept]
    links = Csr(indptr, senses.entities[sense], np.ones(len(kept), np.float32), len(ontology.ids))
    return LinkedEntities(ontology, links, senses.aliases[sense], chosen.matches[kept], chosen.choices[kept])
