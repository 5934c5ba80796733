"""The entities of a log: supplied, or else derived, and then linked."""

from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.entities.deriving import derive_ontology
from querykin.entities.files import read_ontology
from querykin.entities.linked import LinkedEntities, Ontology
from querykin.entities.linking import link
from querykin.entities.names import folded_words_of
from querykin.graphs.structures import ClickGraph
from querykin.logs.catalog import Catalog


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
