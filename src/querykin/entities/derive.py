"""Deriving an ontology from the log, and from the catalogue if there is one.

The surface forms from `extract` are merged into entities. Two forms can be merged only if they have the same
numbers and similar clicks. If their texts are alike ("gow", "gears", "gears of war"), a fair cosine is
enough. Other forms need a close cosine, in the queries that name nothing else. Even then they stay apart if
one text uses both, or if one only adds words to the other, as with a series and one of its titles.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Floats, Ids, Integers, Longs, Texts
from querykin.core.grouping import top_k_per_group
from querykin.core.sparse import incidence, roots
from querykin.core.workers import Workers
from querykin.entities.corpus import Corpus, row_cosines, row_dots
from querykin.entities.extract import SurfaceForms, find_surface_forms
from querykin.entities.mentions import are_numbers, index_aliases, tokenize, word_hashes
from querykin.entities.ontology import Ontology
from querykin.entities.readers import OntologyBuilder
from querykin.graphs.structures import ClickGraph
from querykin.logs.catalog import Catalog
from querykin.measures.job import Job, QueryLinks, TopKSpec
from querykin.measures.onehop.methods import cosine
from querykin.text.language import Language
from querykin.text.normalize import fold_all
from querykin.text.variants import Spellings, Variant
from querykin.text.words import Words, positions_in

_FAIR_COSINE = 0.5
_CLOSE_COSINE = 0.9
_LEAST_LONE_WEIGHT = 4
"""The weight of queries that a form needs to be merged on clicks alone: one of 15 users, or two of 3."""
_NEIGHBORS = 30
_SAME_NAME = (Variant.SPACING, Variant.NUMBER, Variant.INFLECTION, Variant.TYPO, Variant.INITIALS)
"""Clippings and contractions are left out, as they often name something else: "rock" and "rocksmith"."""
_LEAST_SHARE_KEPT = 2 / 3
"""A name may drop the rest of its letters and still be alike: "madden 12" for "madden nfl 12"."""


def merge_forms(forms: SurfaceForms, corpus: Corpus, language: Language, workers: Workers) -> Longs:
    """Return, for each form, the canonical form of its entity.

    A given name is always canonical. Among other forms, the one that is most used on its own is.
    """
    count, (used, texts) = len(forms.given), forms.uses
    members = corpus.membership(used, texts, count)
    lone = np.bincount(texts)[texts] == 1
    lone_members = corpus.membership(used[lone], texts[lone], count)
    lone_weights = lone_members.sum(axis=1)
    # A form is only ever merged into one of higher priority.
    priority = np.empty(count, np.int64)
    priority[np.lexsort((members.sum(axis=1), lone_weights, forms.given >= 0))] = np.arange(count)

    profiles = corpus.click_profiles(members)
    variant, target, cosines = _nearest_by_clicks(profiles, forms.words, priority, workers)
    kept = (forms.given[variant] < 0) & (priority[variant] < priority[target]) & (cosines >= _FAIR_COSINE)
    variant, target, cosines = variant[kept], target[kept], cosines[kept]

    alike = _alike_in_text(forms, variant, target, language)
    close = row_cosines(corpus.click_profiles(lone_members), variant, target, workers) >= _CLOSE_COSINE
    close &= lone_weights[variant] >= _LEAST_LONE_WEIGHT
    close &= row_dots(incidence(used, texts, count, len(corpus.weights)), variant, target, workers) == 0
    close &= ~_nested(forms.words, variant, target, workers)

    def canonical_by(same: Bools) -> Longs:
        best = np.flatnonzero(same)[top_k_per_group(variant[same], (cosines + alike)[same])]
        canonical = np.arange(count)
        canonical[variant[best]] = target[best]
        return roots(canonical)

    # "Folding stroller" must not reach "stroller" by way of "buggy" either.
    close &= ~_nested(forms.words, variant, canonical_by(alike | close)[target], workers)
    return canonical_by(alike | close)


def _number_set_ids(words: Words) -> Longs:
    """Return an id for the numbers in each text. A year counts as its last two digits."""
    short = Texts.of(pc.replace_substring_regex(words.vocabulary.arrow(), r"^(19|20)(\d\d)$", r"\2"))
    hashed = word_hashes(short)[:, 0] ** 3 * are_numbers(short)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashed[words.ids])])
    return np.unique(np.diff(sums[words.offsets]), return_inverse=True)[1]


def _nearest_by_clicks(
    profiles: sp.csr_array, words: Words, priority: Longs, workers: Workers
) -> tuple[Ids, Ids, Floats]:
    """Return each form's nearest forms by click cosine, as arrays of form, neighbour and cosine.

    Each set of numbers gets its own copy of the columns, so forms with different numbers never meet.
    """
    clicks = Csr.of(profiles)
    places = np.repeat(_number_set_ids(words), clicks.degrees()) << 32 | clicks.indices
    distinct, columns = np.unique(places, return_inverse=True)
    clicks = clicks._replace(indices=columns.astype(np.int32), width=len(distinct))
    cut = TopKSpec.of(_NEIGHBORS, np.ones(len(priority), np.bool_), priority)
    lists = cosine(QueryLinks(clicks), Job(cut, workers))
    return lists.sources(), lists.targets, lists.scores


def _alike_in_text(forms: SurfaceForms, one: Ids, other: Ids, language: Language) -> Bools:
    """Return whether each pair of forms are parts of one name, variants, or the same but for a small word."""
    involved, pairs = np.unique([one, other], return_inverse=True)
    spellings = Spellings(forms.words.joined(" ").take(involved).to_pylist(), language)
    found = spellings.compare(*pairs.reshape(2, -1))
    shorter, longer = np.sort(spellings.lengths[pairs.reshape(2, -1)], axis=0)
    alike: Bools = (found.common_letters == shorter) & (shorter >= _LEAST_SHARE_KEPT * longer)
    alike |= (forms.families[one] == forms.families[other]) | np.isin(found.variant, _SAME_NAME)
    return alike


def _nested(words: Words, one: Ids, other: Integers, workers: Workers) -> Bools:
    """Return whether one form of each pair has all the words of the other. Forms with numbers never count."""
    held = incidence(words.owners(), words.ids, len(words.offsets) - 1, len(words.vocabulary))
    sizes = np.diff(held.indptr)
    unnumbered = held @ are_numbers(words.vocabulary) == 0
    return np.asarray(
        unnumbered[one] & (row_dots(held, one, other, workers) == np.minimum(sizes[one], sizes[other]))
    )


_NOTHING = Texts.of([])
_NO_CATALOG = Catalog("", {}, _NOTHING, _NOTHING, _NOTHING)


def derive_ontology(
    graph: ClickGraph, words: Words, catalog: Catalog | None, language: Language, workers: Workers
) -> Ontology:
    """Return an entity for each group of merged forms, each brand and each category.

    `words` are the tokenised queries. A title is searched for names as a query is, and a title that has none
    becomes an entity of its own.
    """
    builder, catalog = OntologyBuilder(), catalog or _NO_CATALOG
    products = catalog.ids_for(graph.resources)
    given_ids, given_names = _add_brands_and_categories(builder, catalog, products)
    given, senses = index_aliases(tokenize(Texts.of(given_names)), np.arange(len(given_ids), dtype=np.int32))
    clicked = positions_in(products, graph.resources) if len(products) else np.empty(0, np.int32)
    corpus = Corpus.of(graph, words, tokenize(catalog.titles), clicked, workers)
    forms = find_surface_forms(corpus, given, workers)
    canonical = merge_forms(forms, corpus, language, workers)

    spelled, spellings = forms.spellings
    names = spellings.take(pc.index_in(np.arange(len(canonical)), value_set=pa.array(spelled)))
    is_given = forms.given >= 0
    listed = given_ids.take(senses.entities[senses.offsets[senses.first_groups[forms.given[is_given]]]])
    ids = pc.replace_with_mask(names, pa.array(is_given), listed).take(canonical)
    builder.add("name", ids.filter(~is_given[canonical]), ids.filter(~is_given[canonical]))
    builder.add("aliases", ids.take(spelled), spellings)

    used, texts = forms.uses
    in_title = texts >= len(graph.queries.texts)
    rows = texts[in_title] - len(graph.queries.texts)
    by_name = canonical[used[in_title]] == used[in_title]  # A short alias in a title proves little.
    builder.add("resources", ids.take(used[in_title][by_name]), products.arrow().take(rows[by_name]))
    unnamed = np.ones(len(products), np.bool_)
    unnamed[rows[~is_given[used[in_title]]]] = False
    _add_entities(builder, "item", catalog.titles.arrow().filter(unnamed), products.arrow().filter(unnamed))
    return builder.build()


def _add_brands_and_categories(
    builder: OntologyBuilder, catalog: Catalog, products: Texts
) -> tuple[pa.Array, pa.Array]:
    """Add an entity for each distinct brand and category. Returns their ids and names."""
    # Of a path such as "Tools > Drills", the last step is the category's name.
    categories = pc.replace_substring_regex(catalog.categories.arrow(), r"^.*>\s*", "")
    groups = {"brand": catalog.brands.arrow(), "category": categories}
    ids = pa.concat_arrays(
        [_add_entities(builder, kind, names, products.arrow()) for kind, names in groups.items()]
    )
    distinct = pc.unique(ids).drop_null()
    return distinct, pa.concat_arrays(list(groups.values())).take(pc.index_in(distinct, value_set=ids))


def _add_entities(builder: OntologyBuilder, kind: str, names: pa.Array, products: pa.Array) -> pa.Array:
    """Add an entity for each product's name. Returns its id, such as "brand:acme", or null for a blank."""
    folded = Texts.of(fold_all(names)).arrow()
    ids = pc.if_else(pc.equal(folded, ""), None, pc.binary_replace_slice(folded, 0, 0, f"{kind}:"))
    for field, values in (("name", names), ("types", pa.repeat(kind, len(names))), ("resources", products)):
        builder.add(field, ids.filter(ids.is_valid()), values.filter(ids.is_valid()))
    return ids
