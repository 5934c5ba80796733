"""Entity linking: tying each query to the entities that it names.

1. `mentions` finds the aliases in each query.
2. The exact mentions of unambiguous aliases are *certain*. Their clicks tie resources to entities.
3. Every other mention is disambiguated by context words, then clicks, prior, popularity and id. An inexact
   match is dropped if the query's clicks go to other entities.

`find_entities`, at the end of the file, is the entry point.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Ids, Longs, Texts, offsets_of
from querykin.core.grouping import top_k_per_group
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.core.sparse import incidence
from querykin.core.workers import Workers
from querykin.entities.derive import derive_ontology
from querykin.entities.mentions import (
    LONGEST_PART,
    Mentions,
    Senses,
    correct_typos,
    index_alias_parts,
    index_aliases,
    longest_mentions,
    phrase_keys,
    tokenize,
    tokenize_folded,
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
from querykin.entities.readers import escape_separators, read_ontology
from querykin.graphs.structures import ClickGraph
from querykin.logs.catalog import Catalog
from querykin.measures.entries import first_from, value_at
from querykin.text.hashing import AHEAD, KeyIndex, Keys, places_of
from querykin.text.language import Language, language_named
from querykin.text.words import Words, positions_in


class SenseFeatures(NamedTuple):
    """What is known about each entity that can tell it from others of the same name."""

    context: Csr
    """A words × senses matrix, with an entry where a word of the queries is in the entity's context."""
    clicks: Csr
    """A resources × senses matrix: the summed click shares of the queries that certainly name the entity,
    plus 1 for each resource that the ontology lists for it."""
    has_entity: Bools
    """For each resource, whether it is tied to any entity in one of those two ways."""
    priors: Doubles
    popularity: Doubles
    """For each entity, the clicks on its resources plus those of the queries that certainly name it."""
    defaults: Longs
    """For each group, the sense that wins without context or clicks, and why, as a position in `CHOICES`."""


def _sense_features(
    ontology: Ontology,
    aliases: Words,
    graph: ClickGraph,
    vocabulary: Texts,
    senses: Senses,
    certain: tuple[Ids, Ids],
    uncertain: Bools,
    workers: Workers,
) -> SenseFeatures:
    """Compute the features of the senses in the groups that `uncertain` marks.

    `certain` holds the entities and queries of the certain links, and `vocabulary` the words of the queries.
    """
    clicks, count = graph.clicks.scipy(), len(ontology.ids)
    totals = clicks @ np.ones(clicks.shape[1], np.float32)
    named, own = incidence(*certain, count, graph.clicks.height), _own_resources(ontology, graph.resources)
    places = np.flatnonzero(np.repeat(uncertain, np.diff(senses.offsets)))
    wanted = incidence(places, senses.entities[places], len(senses.entities), count)

    def by_clicks() -> Csr:
        shares = wanted @ named
        shares.data /= np.maximum(totals[shares.indices], 1)
        return Csr.of((shares @ clicks + wanted @ own).T)

    def by_popularity() -> tuple[Bools, Doubles, Doubles, Longs]:
        popularity = named @ totals.astype(np.float64)
        has_entity = named.sum(axis=0) @ clicks > 0
        if own.nnz:
            popularity += own @ clicks.sum(axis=0).astype(np.float64)
            has_entity[own.indices] = True
        return has_entity, ontology.priors, popularity, _default_senses(senses, ontology.priors, popularity)

    tasks = (
        lambda: Csr.of(_context_words(ontology, aliases, vocabulary, wanted).T),
        by_clicks,
        by_popularity,
    )
    results: list[Any] = workers.side_by_side(*tasks)
    return SenseFeatures(results[0], results[1], *results[2])


def _default_senses(senses: Senses, priors: Doubles, popularity: Doubles) -> Longs:
    """Return each group's best sense by prior, popularity and id, and which of the three decided."""
    priority, count = np.empty(len(priors)), len(senses.lengths)
    priority[np.lexsort((-np.arange(len(priors)), popularity, priors))] = np.arange(len(priors))
    groups, scores = np.repeat(np.arange(count), np.diff(senses.offsets)), priority[senses.entities]
    best = top_k_per_group(groups, scores)
    scores[best] = -1
    first, second = senses.entities[best], senses.entities[top_k_per_group(groups, scores)]
    differences = [priors[first] != priors[second], popularity[first] != popularity[second]]
    return np.stack([best, np.select(differences, [BY_PRIOR, BY_POPULARITY], BY_ID)], axis=1)


def _own_resources(ontology: Ontology, resources: Texts) -> sp.csr_array:
    """Return an entities × resources matrix of the resources that the ontology lists for each entity."""
    listed = ontology.resources.texts.arrow().dictionary_encode()
    shape = (len(ontology.ids), len(listed.dictionary))
    if not len(listed):
        return sp.csr_array((shape[0], len(resources)), dtype=np.float32)
    places = np.array(
        pc.index_in(escape_separators(resources.arrow()), value_set=listed.dictionary).fill_null(-1)
    )
    by_listed = incidence(ontology.resources.owners(), np.array(listed.indices), *shape)
    return by_listed @ incidence(places, np.arange(len(resources)), shape[1], len(resources))


def _context_words(
    ontology: Ontology, aliases: Words, vocabulary: Texts, wanted: sp.csr_array
) -> sp.csr_array:
    """Return a senses × words matrix of each entity's context, types and parents' aliases.

    `wanted` maps senses to entities. A parent that is not in the ontology is read as context words.
    """
    count = len(ontology.ids)

    def by_word(words: Words, owners: Ids) -> sp.csr_array:
        size = len(words.vocabulary)
        known = positions_in(vocabulary, words.vocabulary) if size else np.full(len(vocabulary), -1)
        own_words = incidence(owners[words.owners()], words.ids, count, size)
        return own_words @ incidence(known, np.arange(len(known)), size, len(known))

    children, parents = ontology.parents.owners(), positions_in(ontology.parents.texts, ontology.ids)
    rowless = ontology.parents.texts.arrow().filter(parents < 0)
    texts = pa.concat_arrays([ontology.context.texts.arrow(), ontology.types.texts.arrow(), rowless])
    owners = np.concatenate([ontology.context.owners(), ontology.types.owners(), children[parents < 0]])
    context = wanted @ by_word(tokenize(Texts.of(texts)), owners)
    inherited = wanted @ incidence(children, parents, count, count)
    return context + inherited @ by_word(aliases, ontology.aliases.owners()) if inherited.nnz else context


class _SenseScores(NamedTuple):
    """Scratch space for scoring the senses of one mention."""

    scores: Doubles
    """A row for each sense of the group: its context words and its click weight. Zero between mentions."""
    places: Longs
    """The rows that are not zero."""


def _disambiguate(
    mentions: Mentions, groups: Longs, senses: Senses, words: Words, clicks: Csr, features: SenseFeatures
) -> tuple[Longs, Bytes]:
    """Return each mention's sense, or -1 if it is dropped, and the reason as a position in `CHOICES`."""
    chosen, choices = np.empty(len(groups), np.int64), np.zeros(len(groups), np.uint8)
    largest = (senses.offsets[groups + 1] - senses.offsets[groups]).max(initial=0)
    scratch = _SenseScores(np.zeros((largest, 2)), np.empty(largest + 1, np.int64))
    _choose_senses(
        mentions, groups, senses, words.offsets, words.ids, clicks, features, scratch, chosen, choices
    )
    return chosen, choices


@kernel
def _choose_senses(
    mentions: Mentions,
    groups: Longs,
    senses: Senses,
    offsets: Longs,
    ids: Ids,
    clicks: Csr,
    features: SenseFeatures,
    scratch: _SenseScores,
    chosen: Longs,
    choices: Bytes,
) -> None:
    for mention in range(len(groups)):
        ahead = min(mention + AHEAD, len(groups) - 1)
        prefetch(senses.offsets, groups[ahead])
        prefetch(features.defaults, groups[ahead])
        for place in range(offsets[mentions.texts[ahead]], offsets[mentions.texts[ahead] + 1]):
            prefetch(features.context.indptr, ids[place])
        for edge in range(clicks.indptr[mentions.texts[ahead]], clicks.indptr[mentions.texts[ahead] + 1]):
            prefetch(features.clicks.indptr, clicks.indices[edge])

        query, group, match = mentions.texts[mention], groups[mention], mentions.matches[mention]
        best = first = senses.offsets[group]
        end = senses.offsets[group + 1]
        if end - first > 1:
            count: Any = np.int64(0)  # a plain 0 would compile each helper a second time
            for place in range(offsets[query], offsets[query + 1]):
                if not 0 <= place - mentions.starts[mention] < mentions.lengths[mention]:
                    count = _add_row(features.context, ids[place], first, end, 0.0, scratch, count)
            for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
                weight = np.float64(clicks.values[edge])
                count = _add_row(features.clicks, clicks.indices[edge], first, end, weight, scratch, count)
            if count:
                best, choices[mention] = _best_sense(senses, features, scratch, first, count)
            else:
                best, choices[mention] = features.defaults[group, 0], features.defaults[group, 1]

        # Check inexact matches against the clicks. A typo in a longer alias is confirmed by its other words.
        if match != EXACT and not (match == TYPO and mentions.lengths[mention] > 1):
            on_this, on_any = _weigh_clicks(clicks, query, features, best)
            if on_any and (2 * on_this < on_any if match == PART else not on_this):
                best = -1
        chosen[mention] = best


@helper
def _add_row(
    matrix: Csr, row: int, first: int, end: int, weight: float, scratch: _SenseScores, count: int
) -> int:
    """Add a row's entries for the senses from `first` to `end` to their scores.

    The row is a resource with `weight` clicks or, if `weight` is 0, a context word. `count` is the number of
    senses that have a score, and its new value is returned.
    """
    for entry in range(first_from(matrix, row, first), matrix.indptr[row + 1]):
        if matrix.indices[entry] >= end:
            break
        place = matrix.indices[entry] - first
        scratch.places[count] = place
        count += not (scratch.scores[place, 0] or scratch.scores[place, 1])
        scratch.scores[place, 0] += weight == 0
        scratch.scores[place, 1] += weight * matrix.values[entry]
    return count


@helper
def _best_sense(
    senses: Senses, features: SenseFeatures, scratch: _SenseScores, first: int, count: int
) -> tuple[int, int]:
    """Return the best sense and the criterion on which it beat its closest rival. Clears the scores."""
    best, choice = scratch.places[0], 0
    for rival in scratch.places[1:count]:
        criterion, lead = BY_CONTEXT, scratch.scores[rival, 0] - scratch.scores[best, 0]
        if not lead:
            criterion, lead = BY_CLICKS, scratch.scores[rival, 1] - scratch.scores[best, 1]
        one, other = senses.entities[first + rival], senses.entities[first + best]
        if not lead:
            criterion, lead = BY_PRIOR, features.priors[one] - features.priors[other]
        if not lead:
            criterion, lead = BY_POPULARITY, features.popularity[one] - features.popularity[other]
        if not lead:
            criterion, lead = BY_ID, other - one
        best, choice = (rival, criterion) if lead > 0 else (best, max(choice, criterion))
    # It has also beaten the senses that scored nothing.
    choice = max(choice, BY_CONTEXT if scratch.scores[best, 0] else BY_CLICKS)
    for place in scratch.places[:count]:
        scratch.scores[place, 0] = scratch.scores[place, 1] = 0
    return first + best, choice


@helper
def _weigh_clicks(clicks: Csr, query: int, features: SenseFeatures, sense: int) -> tuple[float, float]:
    """Return a query's clicks on the resources of this sense's entity, and on those of any entity."""
    on_this = on_any = 0.0
    for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
        if features.has_entity[clicks.indices[edge]]:
            on_any += clicks.values[edge]
            on_this += clicks.values[edge] * (value_at(features.clicks, clicks.indices[edge], sense) > 0)
    return on_this, on_any


class _Links(NamedTuple):
    """The links of a block of queries."""

    counts: Longs
    """The number of links of each query. The other arrays have one entry per link."""
    entities: Ids
    aliases: Ids
    matches: Bytes
    choices: Bytes


def link(ontology: Ontology, graph: ClickGraph, words: Words, workers: Workers) -> LinkedEntities:
    """Link every query of the graph to the ontology. `words` are the queries from `tokenize_folded`."""
    aliases, owners = tokenize(ontology.aliases.texts), ontology.aliases.owners()
    names, whole_senses = index_aliases(aliases, owners)
    table = correct_typos(words, aliases.vocabulary, workers)
    blocks = longest_mentions(words, table, names, workers)

    # A short query that holds no alias may be a part of one, such as a surname.
    unlinked = {span: _unlinked(words, mentions.texts, *span) for span, mentions in blocks.items()}
    keys = {span: _whole_keys(words, table.hashes, queries) for span, queries in unlinked.items()}
    parts, part_senses = index_alias_parts(
        aliases, owners, KeyIndex.of(np.sort(np.concatenate(list(keys.values()))))
    )
    senses = whole_senses.followed_by(part_senses)
    groups, uncertain = {}, np.zeros(len(senses.lengths), np.bool_)

    def find_certain_links(start: int, stop: int) -> tuple[Ids, Ids]:
        span = start, stop
        more = _part_mentions(words, unlinked[span], places_of(parts, keys[span]), len(names.keys))
        mentions = blocks[span] = Mentions.joined([blocks[span], more])
        groups[span] = senses.groups_of(mentions.names, mentions.lengths)
        return _certain_links(mentions, groups[span], senses, uncertain)

    # The certain links show which resources belong to which entity, and that settles the other mentions.
    entities, queries = map(np.concatenate, zip(*workers.map(find_certain_links, list(blocks)), strict=True))
    features = _sense_features(
        ontology, aliases, graph, words.vocabulary, senses, (entities, queries), uncertain, workers
    )

    def link_block(start: int, stop: int) -> _Links:
        mentions = blocks.pop((start, stop))
        chosen, choices = _disambiguate(
            mentions, groups.pop((start, stop)), senses, words, graph.clicks, features
        )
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
    """Return the queries of a block that have no mention and are short enough to be a part of an alias."""
    lengths = np.diff(words.offsets[start : stop + 1])
    lengths[linked - start] = 0
    return (start + np.flatnonzero((lengths > 0) & (lengths <= LONGEST_PART))).astype(np.int32)


def _whole_keys(words: Words, hashes: Keys, queries: Ids) -> Keys:
    """Return the key of each query as a whole."""
    starts = words.offsets[queries]
    return phrase_keys(words, hashes, starts, words.offsets[queries + 1] - starts)


def _part_mentions(words: Words, queries: Ids, parts: Longs, first_name: int) -> Mentions:
    """Return a mention for each query that is a part of an alias. Parts are numbered from `first_name`."""
    queries, names = queries[parts >= 0], (first_name + parts[parts >= 0]).astype(np.int32)
    lengths = (words.offsets[queries + 1] - words.offsets[queries]).astype(np.int32)
    return Mentions(queries, words.offsets[queries], lengths, names, np.full(len(queries), PART, np.uint8))


def _certain_links(mentions: Mentions, groups: Longs, senses: Senses, uncertain: Bools) -> tuple[Ids, Ids]:
    """Return the entities and queries of the exact, unambiguous mentions.

    It also marks the groups of the other mentions in `uncertain`, and relabels an exact match as SPACING
    where it has another number of words than its alias.
    """
    mentions.matches[(mentions.matches == EXACT) & (senses.lengths[groups] != mentions.lengths)] = SPACING
    firsts = senses.offsets[groups]
    certain = (mentions.matches == EXACT) & (senses.offsets[groups + 1] - firsts == 1)
    uncertain[groups[~certain]] = True
    return senses.entities[firsts[certain]], mentions.texts[certain]


def _first_mentions(queries: Ids, chosen: Longs, senses: Senses) -> Longs:
    """Return the position of the first mention of each entity in each query, by query and entity."""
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
    language: Language | None = None,
) -> LinkedEntities:
    """Link the queries to the ontology in `--entities`, or else to one derived from the log.

    Nothing is added to a supplied ontology, so that a corrected export stays corrected. `supplied` is that
    ontology, if the caller has read it already. `language`, by default English, only serves to recognise the
    inflections of derived names.
    """
    if settings.entities and not supplied:
        supplied = read_ontology(settings.entities, settings, progress.note)

    def derive_and_link() -> LinkedEntities:
        words = tokenize_folded(graph.queries.texts)
        ontology = supplied or derive_ontology(
            graph, words, catalog, language or language_named("en"), workers
        )
        return link(ontology, graph, words, workers)

    linked = workers.run(derive_and_link)
    if supplied and not len(linked.links.indices):
        progress.note(f"No query names any of the {len(supplied.ids):,} entities in {settings.entities}.")
    return linked
