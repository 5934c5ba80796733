"""Linking every query to the entities that it names. The queries go through each step in the same blocks."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Ids, Longs, offsets_of
from querykin.core.workers import Workers
from querykin.entities.choosing import choose
from querykin.entities.clues import gather_clues
from querykin.entities.linked import EXACT, PART, SPACING, LinkedEntities, Ontology
from querykin.entities.names import LONGEST_PART, Senses, part_names, whole_names, words_of
from querykin.entities.spans import Mentions, keys_of, longest_mentions
from querykin.entities.typos import read_typos
from querykin.graphs.structures import ClickGraph
from querykin.text.hashing import KeyIndex, Keys, places_of
from querykin.text.words import Words


class _Links(NamedTuple):
    counts: Longs
    """By query; the others are by link."""
    entities: Ids
    aliases: Ids
    matches: Bytes
    choices: Bytes


def link(ontology: Ontology, graph: ClickGraph, words: Words, workers: Workers) -> LinkedEntities:
    """`words` are the plain words of the graph's queries."""
    aliases, owners = words_of(ontology.aliases.texts), ontology.aliases.owners()
    names, whole_senses = whole_names(aliases, owners)
    readings = read_typos(words, aliases.vocabulary, workers)
    blocks = longest_mentions(words, readings, names, workers)

    unlinked = {span: _unlinked(words, mentions.texts, *span) for span, mentions in blocks.items()}
    keys = {span: _whole_keys(words, readings.hashes, queries) for span, queries in unlinked.items()}
    parts, part_senses = part_names(
        aliases, owners, KeyIndex.of(np.sort(np.concatenate(list(keys.values()))))
    )
    senses = whole_senses.followed_by(part_senses)
    groups, doubted = {}, np.zeros(len(senses.lengths), np.bool_)

    def sort_out(start: int, stop: int) -> tuple[Ids, Ids]:
        span = start, stop
        more = _part_mentions(words, unlinked[span], places_of(parts, keys[span]), len(names.keys))
        mentions = blocks[span] = Mentions.joined([blocks[span], more])
        groups[span] = senses.groups_of(mentions.names, mentions.lengths)
        return _sure_links(mentions, groups[span], senses, doubted)

    entities, queries = map(np.concatenate, zip(*workers.map(sort_out, list(blocks)), strict=True))
    clues = gather_clues(
        ontology, aliases, graph, words.vocabulary, senses, (entities, queries), doubted, workers
    )

    def link_block(start: int, stop: int) -> _Links:
        mentions = blocks.pop((start, stop))
        chosen, choices = choose(mentions, groups.pop((start, stop)), senses, words, graph.clicks, clues)
        kept = _first_mentions(mentions.texts, chosen, senses)
        counts, chosen = np.bincount(mentions.texts[kept] - start, minlength=stop - start), chosen[kept]
        return _Links(
            counts, senses.entities[chosen], senses.aliases[chosen], mentions.matches[kept], choices[kept]
        )

    links = _Links(*map(np.concatenate, zip(*workers.map(link_block, list(blocks)), strict=True)))
    matrix = Csr(
        offsets_of(links.counts), links.entities, np.ones(len(links.entities), np.float32), len(ontology.ids)
    )
    return LinkedEntities(ontology, matrix, links.aliases, links.matches, links.choices)


def _unlinked(words: Words, linked: Ids, start: int, stop: int) -> Ids:
    """The queries that hold no alias and are short enough to be, as a whole, a part of one."""
    lengths = np.diff(words.offsets[start : stop + 1])
    lengths[linked - start] = 0
    return (start + np.flatnonzero((lengths > 0) & (lengths <= LONGEST_PART))).astype(np.int32)


def _whole_keys(words: Words, hashes: Keys, queries: Ids) -> Keys:
    starts = words.offsets[queries]
    return keys_of(words, hashes, starts, words.offsets[queries + 1] - starts)


def _part_mentions(words: Words, queries: Ids, parts: Longs, first_name: int) -> Mentions:
    queries, names = queries[parts >= 0], (first_name + parts[parts >= 0]).astype(np.int32)
    lengths = (words.offsets[queries + 1] - words.offsets[queries]).astype(np.int32)
    return Mentions(queries, words.offsets[queries], lengths, names, np.full(len(queries), PART, np.uint8))


def _sure_links(mentions: Mentions, groups: Longs, senses: Senses, doubted: Bools) -> tuple[Ids, Ids]:
    """The entities and queries of the exact, unambiguous mentions. Marks the others' groups as doubted."""
    mentions.matches[(mentions.matches == EXACT) & (senses.lengths[groups] != mentions.lengths)] = SPACING
    firsts = senses.offsets[groups]
    sure = (mentions.matches == EXACT) & (senses.offsets[groups + 1] - firsts == 1)
    doubted[groups[~sure]] = True
    return senses.entities[firsts[sure]], mentions.texts[sure]


def _first_mentions(queries: Ids, chosen: Longs, senses: Senses) -> Longs:
    """One for each query and entity, in that order."""
    kept = np.flatnonzero(chosen >= 0)
    pairs = queries[kept].astype(np.int64) << 32 | senses.entities[chosen[kept]]
    order = np.argsort(pairs, kind="stable")
    return np.asarray(kept[order[np.diff(pairs[order], prepend=-1) != 0]])
