"""An ontology from the log itself, and from the catalogue if there is one."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Texts
from querykin.core.text import fold_all
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph
from querykin.meaning.catalog import Catalog, titles_of
from querykin.meaning.entities.corpus import Corpus
from querykin.meaning.entities.forms import find_forms
from querykin.meaning.entities.linked import Ontology
from querykin.meaning.entities.merging import merge_forms
from querykin.meaning.entities.names import whole_names, words_of
from querykin.meaning.entities.ontology import Facts
from querykin.meaning.words import Words


def derive_ontology(graph: ClickGraph, words: Words, catalog: Catalog | None, workers: Workers) -> Ontology:
    facts = Facts()
    ids, names = _add_catalog(facts, catalog, graph.resources) if catalog else [Texts.of([]).arrow()] * 2
    given, senses = whole_names(words_of(Texts.of(names)), np.arange(len(ids), dtype=np.int32))
    corpus = Corpus.of(graph, words, titles_of(catalog, graph.resources) if catalog else None)
    forms = find_forms(corpus, given, workers)
    leaders = merge_forms(forms, corpus, workers)

    derived = forms.given < 0
    listed = senses.entities[senses.offsets[forms.given[~derived]]]
    form_ids = pc.replace_with_mask(forms.typed, pa.array(~derived), ids.take(listed))
    leading = forms.typed.filter(derived & (leaders == np.arange(len(leaders))))
    facts.add("name", leading, leading)
    facts.add("aliases", form_ids.take(leaders).filter(derived), forms.typed.filter(derived))
    return facts.ontology()


def _add_catalog(facts: Facts, catalog: Catalog, resources: Texts) -> tuple[Any, Any]:
    """An entity for each distinct title, brand and category. Returns their ids and names."""
    # Of a path such as "Tools > Drills", the last step is the category's name.
    categories = pc.replace_substring_regex(catalog.categories.arrow(), r"^.*>\s*", "")
    columns = {"brand": catalog.brands.arrow(), "category": categories, "item": catalog.titles.arrow()}
    ids = {kind: _ids_of(kind, names) for kind, names in columns.items()}
    for kind, names in columns.items():
        filled = ids[kind].is_valid()
        facts.add("name", ids[kind], names)
        facts.add("types", ids[kind], pa.repeat(kind, len(names)))
        facts.add("resources", ids[kind].filter(filled), catalog.ids_for(resources).arrow().filter(filled))
        if kind != "item":
            facts.add("parents", ids["item"], ids[kind])
    every_id, every_name = pa.concat_arrays(list(ids.values())), pa.concat_arrays(list(columns.values()))
    distinct = pc.unique(every_id).drop_null()
    return distinct, every_name.take(pc.index_in(distinct, value_set=every_id))


def _ids_of(kind: str, names: Any) -> Any:
    """Such as "brand:acme"; null for a blank."""
    folded = Texts.of(fold_all(names)).arrow()
    return pc.if_else(pc.equal(folded, ""), None, pc.binary_replace_slice(folded, 0, 0, f"{kind}:"))
