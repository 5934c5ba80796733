"""Reading a SKOS vocabulary."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from querykin.core.errors import QuerykinError
from querykin.entities.ontology import Facts

# JSON-LD is left out: its parser fetches contexts from the web.
RDF_FORMATS = {".ttl": "turtle", ".nt": "turtle", ".rdf": "xml", ".xml": "xml", ".owl": "xml"}


def read_skos(path: str) -> Facts:
    from rdflib import RDF, SKOS, Graph, Namespace, URIRef

    graph, syntax = Graph(), RDF_FORMATS[Path(path).suffix.lower()]
    try:
        with Path(path).open("rb") as file:
            graph.parse(file, format=syntax, publicID="file:///entities/")
    except OSError as error:
        raise QuerykinError(f"Cannot read {path}: {error.strerror}. Check --entities.") from error
    except Exception as error:  # each of rdflib's parsers has errors of its own
        cause = " ".join(str(error).split())[:300]
        raise QuerykinError(f"{path} is not valid RDF in {syntax} syntax: {cause}. Correct it.") from error

    xl = Namespace("http://www.w3.org/2008/05/skos-xl#")
    preferred = SKOS.prefLabel | xl.prefLabel / xl.literalForm
    routes = {
        "name": preferred,
        "aliases": SKOS.altLabel | SKOS.hiddenLabel | (xl.altLabel | xl.hiddenLabel) / xl.literalForm,
        "parents": SKOS.broader | ~SKOS.narrower,
        "context": SKOS.definition | SKOS.related / preferred,
    }
    containers = (SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection)
    not_concepts = {subject for kind in containers for subject in graph.subjects(RDF.type, kind)}
    facts = Facts()
    for field, route in routes.items():
        pairs = [
            pair
            for pair in sorted(graph.subject_objects(route), key=_english_first)
            if isinstance(pair[0], URIRef) and pair[0] not in not_concepts
        ]
        facts.add(field, *(pa.array([str(pair[side]) for pair in pairs], pa.string()) for side in (0, 1)))
    return facts


def _english_first(pair: tuple[Any, Any]) -> tuple[bool, str]:
    language = getattr(pair[1], "language", None) or "en"
    return not language.startswith("en"), str(pair[1])
