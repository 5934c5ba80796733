"""An ontology from the log itself, and from the catalogue if there is one."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from querykin.core.arrays import Bools, Csr, Ids, Longs, Texts
from querykin.core.sparse import best_of_each, incidence, roots
from querykin.core.workers import Workers
from querykin.entities.corpus import Corpus, row_cosines, row_dots
from querykin.entities.extract import Forms, find_forms
from querykin.entities.mentions import are_numbers, hashes_of, whole_names, words_of
from querykin.entities.ontology import Ontology
from querykin.entities.readers import Facts
from querykin.graphs.structures import ClickGraph
from querykin.logs.catalog import Catalog
from querykin.measures.job import Job, QueryLinks, TopKSpec
from querykin.measures.onehop.methods import cosine
from querykin.text.normalize import fold_all
from querykin.text.words import Words, positions_in

_FAIR_COSINE = 0.5
_CLOSE_COSINE = 0.9
_LEAST_LONE_WEIGHT = 4
"""What a form needs to be merged on clicks alone: one query of 15 users, say, or two of 3."""
_AKIN_SPELLING = 0.8
_NEIGHBORS = 30


def merge_forms(forms: Forms, corpus: Corpus, workers: Workers) -> Longs:
    """For each form, the one that leads its group. Given forms always lead; else the most used does."""
    count, (used, texts) = len(forms.given), forms.uses
    members = corpus.members(used, texts, count)
    lone = np.bincount(texts)[texts] == 1
    lone_members = corpus.members(used[lone], texts[lone], count)
    lone_weights = lone_members.sum(axis=1)
    standing = np.empty(count, np.int64)
    standing[np.lexsort((members.sum(axis=1), lone_weights, forms.given >= 0))] = np.arange(count)

    lesser, greater, cosines = _alike_in_clicks(corpus.profiles(members), forms.words, standing, workers)
    kept = (forms.given[lesser] < 0) & (standing[lesser] < standing[greater]) & (cosines >= _FAIR_COSINE)
    lesser, greater, cosines = lesser[kept], greater[kept], cosines[kept]

    akin = _akin(forms, lesser, greater)
    close = row_cosines(corpus.profiles(lone_members), lesser, greater, workers) >= _CLOSE_COSINE
    close &= lone_weights[lesser] >= _LEAST_LONE_WEIGHT
    close &= row_dots(incidence(used, texts, count, len(corpus.weights)), lesser, greater, workers) == 0
    close &= ~_nested(forms.words, lesser, greater, workers)

    def leaders_by(same: Bools) -> Longs:
        best, leaders = best_of_each(lesser[same], (cosines + akin)[same], count), np.arange(count)
        leaders[best >= 0] = greater[same][best[best >= 0]]
        return roots(leaders)

    # "Folding stroller" must not reach "stroller" by way of "buggy" either.
    return leaders_by(
        akin | (close & ~_nested(forms.words, lesser, leaders_by(akin | close)[greater], workers))
    )


def _numbers_of(words: Words) -> Longs:
    """An id for each distinct set of numbers. A year counts as its last two digits."""
    short = Texts.of(pc.replace_substring_regex(words.vocabulary.arrow(), r"^(19|20)(\d\d)$", r"\2"))
    hashed = hashes_of(short)[:, 0] ** 3 * are_numbers(short)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashed[words.ids])])
    return np.unique(np.diff(sums[words.offsets]), return_inverse=True)[1]


def _alike_in_clicks(profiles: Any, words: Words, standing: Longs, workers: Workers) -> tuple[Ids, Ids, Any]:
    """Each form's nearest by clicks among those with its numbers, which get columns of their own."""
    clicks = Csr.of(profiles)
    places = np.repeat(_numbers_of(words), clicks.degrees()) << 32 | clicks.indices
    distinct, columns = np.unique(places, return_inverse=True)
    clicks = clicks._replace(indices=columns.astype(np.int32), width=len(distinct))
    cut = TopKSpec.of(_NEIGHBORS, np.ones(len(standing), np.bool_), standing)
    lists = cosine(QueryLinks(clicks), Job(cut, workers))
    return lists.sources(), lists.targets, lists.scores


def _akin(forms: Forms, one: Ids, other: Ids) -> Bools:
    """Parts of one name, a name and its initials, or near spellings."""
    words = forms.words
    spelled = words.vocabulary.arrow()
    first_letters = pc.if_else(are_numbers(words.vocabulary), spelled, pc.utf8_slice_codeunits(spelled, 0, 1))
    letters, initials = words.joined(""), words._replace(vocabulary=Texts.of(first_letters)).joined("")
    akin: Bools = forms.families[one] == forms.families[other]
    for short, long in ((one, other), (other, one)):
        akin |= np.array(pc.equal(letters.take(short), initials.take(long)), np.bool_)
    texts = letters.to_numpy(zero_copy_only=False)
    return akin | (cpdist(texts[one], texts[other], scorer=Indel.normalized_similarity) >= _AKIN_SPELLING)


def _nested(words: Words, one: Ids, other: Ids, workers: Workers) -> Bools:
    """Whether all the words of either are in the other, unless a number pins both down."""
    held = incidence(words.owners(), words.ids, len(words.offsets) - 1, len(words.vocabulary))
    sizes = np.diff(held.indptr)
    unnumbered = held @ are_numbers(words.vocabulary) == 0
    return np.asarray(
        unnumbered[one] & (row_dots(held, one, other, workers) == np.minimum(sizes[one], sizes[other]))
    )


_NOTHING = Texts.of([])
_NO_CATALOG = Catalog("", [_NOTHING], _NOTHING, _NOTHING, _NOTHING)


def derive_ontology(graph: ClickGraph, words: Words, catalog: Catalog | None, workers: Workers) -> Ontology:
    """A title is read as the names in it, like a query; one that holds none is an entity of its own."""
    facts, catalog = Facts(), catalog or _NO_CATALOG
    products = catalog.ids_for(graph.resources)
    given_ids, given_names = _add_groups(facts, catalog, products)
    given, senses = whole_names(words_of(Texts.of(given_names)), np.arange(len(given_ids), dtype=np.int32))
    corpus = Corpus.of(graph, words, words_of(catalog.titles), _places(products, graph.resources), workers)
    forms = find_forms(corpus, given, workers)
    leaders = merge_forms(forms, corpus, workers)

    spelled, spellings = forms.spellings
    names = spellings.take(pc.index_in(np.arange(len(leaders)), value_set=pa.array(spelled)))
    is_given = forms.given >= 0
    listed = given_ids.take(senses.entities[senses.offsets[senses.first_groups[forms.given[is_given]]]])
    ids = pc.replace_with_mask(names, pa.array(is_given), listed).take(leaders)
    facts.add("name", ids.filter(~is_given[leaders]), ids.filter(~is_given[leaders]))
    facts.add("aliases", ids.take(spelled), spellings)

    used, texts = forms.uses
    in_title = texts >= len(graph.queries.texts)
    rows = texts[in_title] - len(graph.queries.texts)
    by_name = leaders[used[in_title]] == used[in_title]  # a short alias in a title proves little
    facts.add("resources", ids.take(used[in_title][by_name]), products.arrow().take(rows[by_name]))
    unnamed = np.ones(len(products), np.bool_)
    unnamed[rows[~is_given[used[in_title]]]] = False
    _add_kind(facts, "item", catalog.titles.arrow().filter(unnamed), products.arrow().filter(unnamed))
    return facts.ontology()


def _places(products: Texts, resources: Texts) -> Any:
    return positions_in(products, resources) if len(products) else np.empty(0, np.int32)


def _add_groups(facts: Facts, catalog: Catalog, products: Texts) -> tuple[Any, Any]:
    """An entity for each distinct brand and category. Returns their ids and names."""
    # Of a path such as "Tools > Drills", the last step is the category's name.
    categories = pc.replace_substring_regex(catalog.categories.arrow(), r"^.*>\s*", "")
    groups = {"brand": catalog.brands.arrow(), "category": categories}
    ids = pa.concat_arrays(
        [_add_kind(facts, kind, names, products.arrow()) for kind, names in groups.items()]
    )
    distinct = pc.unique(ids).drop_null()
    return distinct, pa.concat_arrays(list(groups.values())).take(pc.index_in(distinct, value_set=ids))


def _add_kind(facts: Facts, kind: str, names: Any, products: Any) -> Any:
    """Returns each product's entity, such as "brand:acme"; null where its name is blank."""
    folded = Texts.of(fold_all(names)).arrow()
    ids = pc.if_else(pc.equal(folded, ""), None, pc.binary_replace_slice(folded, 0, 0, f"{kind}:"))
    for field, values in (("name", names), ("types", pa.repeat(kind, len(names))), ("resources", products)):
        facts.add(field, ids.filter(ids.is_valid()), values.filter(ids.is_valid()))
    return ids
