"""The entities of a log: supplied, or else derived, and then linked."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Ids, Longs, Texts, offsets_of
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.core.sparse import best_of_each, incidence
from querykin.core.workers import Workers, spans
from querykin.entities.derive import derive_ontology
from querykin.entities.mentions import (
    LONGEST_PART,
    Mentions,
    Senses,
    folded_words_of,
    keys_of,
    longest_mentions,
    part_names,
    read_typos,
    whole_names,
    words_of,
)
from querykin.entities.ontology import (
    BY_CLICKS,
    BY_CONTEXT,
    BY_ID,
    BY_POPULARITY,
    BY_PRIOR,
    EXACT,
    PART,
    SPACING,
    TYPO,
    LinkedEntities,
    Ontology,
)
from querykin.entities.readers import escaped, read_ontology
from querykin.graphs.structures import ClickGraph
from querykin.logs.catalog import Catalog
from querykin.measures.entries import first_from, value_at
from querykin.text.hashing import AHEAD, KeyIndex, Keys, places_of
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


class _Tally(NamedTuple):
    """The senses of one group for which a mention has any clue."""

    merits: Doubles
    """By place in the group: the context words, and the weight of the clicks. Zero between uses."""
    places: Longs


def choose(
    mentions: Mentions, groups: Longs, senses: Senses, words: Words, clicks: Csr, clues: Clues
) -> tuple[Longs, Bytes]:
    """Each mention's sense, or -1 if it is dropped, and what decided."""
    chosen, choices = np.empty(len(groups), np.int64), np.zeros(len(groups), np.uint8)
    largest = (senses.offsets[groups + 1] - senses.offsets[groups]).max(initial=0)
    tally = _Tally(np.zeros((largest, 2)), np.empty(largest + 1, np.int64))
    _choose(mentions, groups, senses, words.offsets, words.ids, clicks, clues, tally, chosen, choices)
    return chosen, choices


@kernel
def _choose(
    mentions: Mentions,
    groups: Longs,
    senses: Senses,
    offsets: Longs,
    ids: Ids,
    clicks: Csr,
    clues: Clues,
    tally: _Tally,
    chosen: Longs,
    choices: Bytes,
) -> None:
    for mention in range(len(groups)):
        ahead = min(mention + AHEAD, len(groups) - 1)
        prefetch(senses.offsets, groups[ahead])
        prefetch(clues.favorites, groups[ahead])
        for place in range(offsets[mentions.texts[ahead]], offsets[mentions.texts[ahead] + 1]):
            prefetch(clues.context.indptr, ids[place])
        for edge in range(clicks.indptr[mentions.texts[ahead]], clicks.indptr[mentions.texts[ahead] + 1]):
            prefetch(clues.clicks.indptr, clicks.indices[edge])

        query, group, match = mentions.texts[mention], groups[mention], mentions.matches[mention]
        best = first = senses.offsets[group]
        end = senses.offsets[group + 1]
        if end - first > 1:
            count: Any = np.int64(0)  # a plain 0 would compile each helper a second time
            for place in range(offsets[query], offsets[query + 1]):
                if not 0 <= place - mentions.starts[mention] < mentions.lengths[mention]:
                    count = _add_row(clues.context, ids[place], first, end, 0.0, tally, count)
            for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
                weight = np.float64(clicks.values[edge])
                count = _add_row(clues.clicks, clicks.indices[edge], first, end, weight, tally, count)
            if count:
                best, choices[mention] = _best_sense(senses, clues, tally, first, count)
            else:
                best, choices[mention] = clues.favorites[group, 0], clues.favorites[group, 1]

        # A word that is typed right vouches for the typo beside it.
        if match != EXACT and not (match == TYPO and mentions.lengths[mention] > 1):
            agreeing, telling = _weigh_clicks(clicks, query, clues, best)
            if telling and (2 * agreeing < telling if match == PART else not agreeing):
                best = -1
        chosen[mention] = best


@helper
def _add_row(matrix: Csr, row: int, first: int, end: int, weight: float, tally: _Tally, count: int) -> int:
    """Credit the senses from `first` to `end` with a resource's clicks or, without a weight, with a word."""
    for entry in range(first_from(matrix, row, first), matrix.indptr[row + 1]):
        if matrix.indices[entry] >= end:
            break
        place = matrix.indices[entry] - first
        tally.places[count] = place
        count += not (tally.merits[place, 0] or tally.merits[place, 1])
        tally.merits[place, 0] += weight == 0
        tally.merits[place, 1] += weight * matrix.values[entry]
    return count


@helper
def _best_sense(senses: Senses, clues: Clues, tally: _Tally, first: int, count: int) -> tuple[int, int]:
    """The best of the tallied senses, and the criterion on which it beat its closest rival."""
    best, choice = tally.places[0], 0
    for rival in tally.places[1:count]:
        criterion, lead = BY_CONTEXT, tally.merits[rival, 0] - tally.merits[best, 0]
        if not lead:
            criterion, lead = BY_CLICKS, tally.merits[rival, 1] - tally.merits[best, 1]
        one, other = senses.entities[first + rival], senses.entities[first + best]
        if not lead:
            criterion, lead = BY_PRIOR, clues.priors[one] - clues.priors[other]
        if not lead:
            criterion, lead = BY_POPULARITY, clues.popularity[one] - clues.popularity[other]
        if not lead:
            criterion, lead = BY_ID, other - one
        best, choice = (rival, criterion) if lead > 0 else (best, max(choice, criterion))
    choice = max(choice, BY_CONTEXT if tally.merits[best, 0] else BY_CLICKS)  # against those without a clue
    for place in tally.places[:count]:
        tally.merits[place, 0] = tally.merits[place, 1] = 0
    return first + best, choice


@helper
def _weigh_clicks(clicks: Csr, query: int, clues: Clues, sense: int) -> tuple[float, float]:
    """A query's clicks on the resources of this entity, and on those of any."""
    agreeing = telling = 0.0
    for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
        if clues.claimed[clicks.indices[edge]]:
            telling += clicks.values[edge]
            agreeing += clicks.values[edge] * (value_at(clues.clicks, clicks.indices[edge], sense) > 0)
    return agreeing, telling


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


def find_entities(
    graph: ClickGraph,
    catalog: Catalog | None,
    settings: Settings,
    workers: Workers,
    progress: Progress,
    supplied: Ontology | None = None,
) -> LinkedEntities:
    """A file given as `--entities` is the whole ontology, so that a corrected export stays corrected.

    `supplied` is that file, if the caller has read it already.
    """
    if settings.entities and not supplied:
        supplied = read_ontology(settings.entities, settings)
    linked = workers.run(lambda: _derive_and_link(supplied, graph, catalog, workers))
    if supplied and not len(linked.links.indices):
        progress.note(f"No query names any of the {len(supplied.ids):,} entities in {settings.entities}.")
    return linked


def _derive_and_link(
    supplied: Ontology | None, graph: ClickGraph, catalog: Catalog | None, workers: Workers
) -> LinkedEntities:
    words = folded_words_of(graph.queries.texts)
    return link(supplied or derive_ontology(graph, words, catalog, workers), graph, words, workers)
