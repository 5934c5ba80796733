"""Linking every query to the entities that it names."""

import numpy as np

from querykin.core.arrays import Csr, Ids, offsets_of
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph
from querykin.meaning.entities.choosing import Chosen, choose
from querykin.meaning.entities.clues import gather_clues
from querykin.meaning.entities.linked import EXACT, PART, SPACING, LinkedEntities, Ontology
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

    part_mentions, part_senses = _find_parts(words, readings.hashes, mentions.texts, aliases, owners)
    part_mentions.names[:] += len(names.keys)
    mentions, senses = Mentions.joined([mentions, part_mentions]), senses.followed_by(part_senses)

    groups = senses.groups_of(mentions.names, mentions.lengths)
    mentions.matches[(mentions.matches == EXACT) & (senses.lengths[groups] != mentions.lengths)] = SPACING
    sure = (mentions.matches == EXACT) & (np.diff(senses.offsets) == 1)[groups]
    doubted = np.zeros(len(senses.lengths), np.bool_)
    doubted[groups[~sure]] = True
    sure_links = senses.entities[senses.offsets[groups[sure]]], mentions.texts[sure]
    clues = gather_clues(ontology, aliases, graph, words.vocabulary, senses, sure_links, doubted)
    chosen = choose(mentions, groups, senses, words, graph.clicks, clues, workers)
    return _linked(ontology, graph.clicks.height, mentions, senses, chosen)


def _find_parts(
    words: Words, hashes: Keys, linked: Ids, aliases: Words, owners: Ids
) -> tuple[Mentions, Senses]:
    """The queries that hold no alias and are, as a whole, a part of one."""
    lengths = np.diff(words.offsets).astype(np.int32)
    lengths[linked] = 0
    queries = np.flatnonzero((lengths > 0) & (lengths <= LONGEST_PART)).astype(np.int32)
    keys, _ = keys_of(words, hashes, words.offsets[queries], lengths[queries])
    parts, senses = part_names(aliases, owners, KeyIndex.of(np.sort(keys)))
    places = places_of(parts, keys).astype(np.int32)
    queries, places = queries[places >= 0], places[places >= 0]
    matches = np.full(len(queries), PART, np.uint8)
    return Mentions(queries, words.offsets[queries], lengths[queries], places, matches), senses


def _linked(
    ontology: Ontology, query_count: int, mentions: Mentions, senses: Senses, chosen: Chosen
) -> LinkedEntities:
    """One link for each query and entity, from its first mention."""
    queries, kept = mentions.texts, np.flatnonzero(chosen.senses >= 0)
    pairs = queries[kept].astype(np.int64) << 32 | senses.entities[chosen.senses[kept]]
    order = np.argsort(pairs, kind="stable")
    kept = kept[order[np.diff(pairs[order], prepend=-1) != 0]]
    indptr, sense = offsets_of(np.bincount(queries[kept], minlength=query_count)), chosen.senses[kept]
    links = Csr(indptr, senses.entities[sense], np.ones(len(kept), np.float32), len(ontology.ids))
    return LinkedEntities(
        ontology, links, senses.aliases[sense], mentions.matches[kept], chosen.choices[kept]
    )
