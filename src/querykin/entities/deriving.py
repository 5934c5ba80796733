"""An ontology from the log itself, and from the catalogue if there is one."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Texts
from querykin.core.workers import Workers
from querykin.entities.corpus import Corpus
from querykin.entities.forms import find_forms
from querykin.entities.linked import Ontology
from querykin.entities.merging import merge_forms
from querykin.entities.names import whole_names, words_of
from querykin.entities.ontology import Facts
from querykin.graphs.structures import ClickGraph
from querykin.logs.catalog import Catalog
from querykin.text.normalize import fold_all
from querykin.text.words import Words, positions_in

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
