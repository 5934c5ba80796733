"""A model's entities, for `explain` and `export --to entities`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from querykin.core.arrays import Bools, offsets_of
from querykin.core.results import EntityEvidence, EntityLink
from querykin.entities.ontology import CHOICES, LIST_FIELDS, MATCHES, SEPARATOR, LinkedEntities
from querykin.measures.simrank.evidence import entity_evidence
from querykin.model.store import Store

if TYPE_CHECKING:
    import pyarrow as pa


def explain_entities(store: Store, a: int, b: int) -> EntityEvidence | None:
    """Return the entities that two queries name and share, or None if the model has no entities."""
    if (entities := store.part("entities", LinkedEntities)) is None:
        return None
    links_a, links_b = links_of(entities, a), links_of(entities, b)
    shared = sorted({link.id for link in links_a} & {link.id for link in links_b})
    evidence = entity_evidence(len(shared), max(len(links_a), len(links_b)))
    return EntityEvidence(links_a, links_b, shared, round(evidence, 6))


def links_of(entities: LinkedEntities, query: int) -> list[EntityLink]:
    """Return the entities that a query names, and how each was matched."""
    ontology, links = entities.ontology, entities.links
    return [
        EntityLink(
            ontology.ids[links.indices[link]],
            ontology.name(links.indices[link]),
            ontology.aliases.texts[entities.aliases[link]],
            MATCHES[entities.matches[link]],
            CHOICES[entities.choices[link]],
        )
        for link in range(links.indptr[query], links.indptr[query + 1])
    ]


def entity_table(store: Store, blocked: Callable[[list[str]], list[bool]]) -> "pa.Table":
    """Return the ontology as a table that `--entities` reads back, those that most queries name first.

    `queries` counts the offered ones alone, so that it tells nothing about the rare ones. An entity whose
    id or name is `blocked` is left out, and so is each such entry of the others' lists.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    if (entities := store.part("entities", LinkedEntities)) is None:
        raise store.lacks("e-simrank")
    store.verify()
    ontology, links = entities.ontology, entities.links

    def allowed(texts: pa.Array) -> Bools:
        return ~np.array(blocked(texts.to_pylist()), np.bool_)

    names, lists = ontology.aliases.texts.arrow().take(ontology.aliases.offsets[:-1]), {}
    for field in LIST_FIELDS:
        values = getattr(ontology, field)
        kept = allowed(values.texts.arrow())
        if field == "aliases":
            kept[values.offsets[:-1]] = False  # the first is the name
        offsets = offsets_of(kept.view(np.uint8))[values.offsets]
        lists[field] = pa.LargeListArray.from_arrays(offsets, values.texts.arrow().filter(kept))
    offered = np.repeat(store.vocabulary("queries").offered, links.degrees())
    counts = np.bincount(links.indices[offered], minlength=links.width)
    separator = pa.scalar(SEPARATOR, pa.large_string())
    columns = {
        "id": ontology.ids.arrow(),
        "name": names,
        **{field: pc.binary_join(values, separator) for field, values in lists.items()},
        "prior": pa.array(ontology.priors, mask=ontology.priors == 0),
        "queries": counts,
    }
    order = np.argsort(-counts, kind="stable")
    return pa.table(columns).take(order[(allowed(columns["id"]) & allowed(names))[order]])
