"""Building an ontology, and reading one from `--entities`: a table, a Wikidata query's result, or SKOS."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Texts, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.files import without_formula_guard
from querykin.core.settings import Settings
from querykin.entities.ontology import ESCAPED_SEPARATOR, LIST_FIELDS, SEPARATOR, Ontology, TextLists
from querykin.logs.side_tables import clean_resources, find_column, read_table

_SCHEMA = pa.schema({"id": pa.large_string(), "value": pa.large_string()})


def escape_separators(texts: pa.Array) -> pa.Array:
    """Escape the list separator in ids or resources, so that they can be written in a list."""
    return pc.replace_substring(texts, SEPARATOR, ESCAPED_SEPARATOR)


class OntologyBuilder:
    """Collects facts about entities in any order, and drops those that are blank or repeated."""

    def __init__(self) -> None:
        self._tables: dict[str, list[pa.Table]] = defaultdict(lambda: [_SCHEMA.empty_table()])

    def add(self, field: str, ids: pa.Array, values: pa.Array) -> None:
        """Give each of `ids` the value beside it. `field` is "name", "prior" or one of `LIST_FIELDS`."""
        table = pa.table([ids, values], _SCHEMA.names).cast(_SCHEMA)
        values = table["value"]
        if field in ("parents", "resources"):
            values = escape_separators(values)
        else:  # A separator inside a value would split it when an export is read back.
            values = pc.replace_substring(pc.replace_substring(values, SEPARATOR, " "), ";", " ")
        values = pc.utf8_trim_whitespace(values)
        table = pa.table([escape_separators(table["id"]), values], _SCHEMA.names)
        self._tables[field].append(table.filter(pc.not_equal(values, "")))

    def build(self) -> Ontology:
        """Return the entities that have a name or an alias. The first one added becomes the name."""
        self._tables["aliases"] = self._tables.pop("name", []) + self._tables["aliases"]
        ids = pc.unique(pa.concat_tables(self._tables["aliases"])["id"]).sort()
        values = {field: self._lists_of(field, ids) for field in (*LIST_FIELDS, "prior")}
        given, priors = values.pop("prior"), np.full(len(ids), -np.inf)
        np.maximum.at(priors, given.owners(), given.texts.arrow().cast(pa.float64()).to_numpy())
        return Ontology(Texts.of(ids), priors=np.where(np.isfinite(priors), priors, 0.0), **values)

    def _lists_of(self, field: str, ids: pa.Array) -> TextLists:
        """Return each entity's distinct values of a field, in the order in which they were added."""
        table = pa.concat_tables(self._tables[field])
        if not len(table):
            return TextLists(np.zeros(len(ids) + 1, np.int64), Texts.of([]))
        # Two ids are packed into one number, so that one sort drops repeats and the next restores the order.
        entities = pc.index_in(table["id"], value_set=ids).fill_null(-1).to_numpy().astype(np.int64)
        texts = table["value"].combine_chunks()
        _, rows = np.unique(entities << 32 | texts.dictionary_encode().indices.to_numpy(), return_index=True)
        rows = rows[entities[rows] >= 0]
        rows = np.sort(entities[rows] << 32 | rows) & 0xFFFFFFFF
        return TextLists(
            offsets_of(np.bincount(entities[rows], minlength=len(ids))), Texts.of(texts.take(rows))
        )


# JSON-LD is left out: its parser fetches contexts from the web.
RDF_FORMATS = {".ttl": "turtle", ".nt": "turtle", ".rdf": "xml", ".xml": "xml", ".owl": "xml"}


def read_skos(path: str) -> OntologyBuilder:
    """Read the labels, hierarchy and definitions of the concepts in a SKOS file."""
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
    builder = OntologyBuilder()
    for field, route in routes.items():
        pairs = [
            pair
            for pair in sorted(graph.subject_objects(route), key=_english_first)
            if isinstance(pair[0], URIRef) and pair[0] not in not_concepts
        ]
        builder.add(field, *(pa.array([str(pair[side]) for pair in pairs], pa.string()) for side in (0, 1)))
    return builder


def _english_first(pair: tuple[object, object]) -> tuple[bool, str]:
    """Sort English and untagged labels first, so that one of them becomes the concept's name."""
    language = getattr(pair[1], "language", None) or "en"
    return not language.startswith("en"), str(pair[1])


_COLUMNS = {
    "id": ("id", "entity_id", "item", "qid", "wikidata_id", "uri"),
    "name": ("name", "label", "itemLabel", "prefLabel", "entity", "title"),
    "aliases": ("aliases", "alias", "synonyms", "synonym", "altLabel", "altLabels", "itemAltLabel"),
    "types": ("types", "type", "typeLabel", "class", "classLabel"),
    "parents": ("parents", "parent", "parent_ids", "parent_id", "parentLabel", "broader"),
    "context": ("context", "context_words", "description", "itemDescription"),
    "resources": ("resources", "resource", "urls", "url", "skus", "sku"),
    "prior": ("prior", "sitelinks", "popularity"),
}
_WIKIDATA_PREFIX = "http://www.wikidata.org/entity/"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_ontology(path: str, settings: Settings, note: Callable[[str], None] | None = None) -> Ontology:
    """Read an entity file, as RDF if its ending says so, else as a table. `note` is as for `read_table`."""
    if Path(path).suffix.lower() in RDF_FORMATS:
        ontology = read_skos(path).build()
    else:
        table = read_table(
            path,
            settings.entities_encoding,
            accepts=lambda names: bool(_headers(names).keys() & {"id", "name"}),
            note=note,
        )
        ontology = _read_rows(table, path, settings).build()
    if not len(ontology.ids):
        raise QuerykinError(
            f"{path} holds no entity with a name or an alias. "
            "Add some, or leave out --entities to derive them from the log."
        )
    return ontology


def _headers(names: list[str]) -> dict[str, str]:
    """Map each field of the ontology to the column that holds it, where the table has one."""
    # A SPARQL endpoint's JSON has the column `item.value` for the variable `item`.
    plain = {name.removesuffix(".value"): name for name in names}
    found = {field: find_column(plain, candidates) for field, candidates in _COLUMNS.items()}
    return {field: plain[name] for field, name in found.items() if name}


def _read_rows(table: pa.Table, path: str, settings: Settings) -> OntologyBuilder:
    """Collect the facts in a table's rows. `path` is for error messages."""
    headers = _headers(table.column_names)
    if not (key := headers.get("id") or headers.get("name")):
        raise QuerykinError(
            f"{path} has no column that says which entity a row is about. Its columns are "
            f"{', '.join(table.column_names)}; call one of them id or name, and list other names in aliases."
        )
    cells = {
        field: without_formula_guard(table[header].combine_chunks()) for field, header in headers.items()
    }
    ids = pc.replace_substring(cells.pop("id") if "id" in cells else cells["name"], _WIKIDATA_PREFIX, "")
    if "name" in cells:
        ids = pc.coalesce(ids, cells["name"])
    if "aliases" in cells and len(orphans := cells["aliases"].filter(ids.is_null()).drop_null()):
        raise QuerykinError(f"{path}: the row with the alias {orphans[0]} has no {key}. Give every row one.")
    if "prior" in cells:
        _require_numbers(cells["prior"], headers["prior"], path)

    builder = OntologyBuilder()
    if "name" not in cells:
        # An id without digits, such as "aspirin", is a name too; one such as Q18216 is not.
        is_name = pc.invert(pc.match_substring_regex(ids, r"\d")) if "aliases" in cells else ids.is_valid()
        builder.add("name", ids.filter(is_name), ids.filter(is_name))
    for field, column in cells.items():
        owners, values = ids, column
        if field not in ("name", "prior") and column.null_count < len(column):
            pieces = pc.split_pattern(column, _separator(field, headers[field], column))
            owners, values = ids.take(pc.list_parent_indices(pieces)), pieces.flatten()
        if field == "parents":
            values = pc.replace_substring(values, _WIKIDATA_PREFIX, "")
        elif field == "resources" and values.null_count < len(values):
            values = clean_resources(values, hosts=settings.hosts)
            # A spreadsheet may have saved the id 1001 as 1001.0.
            builder.add(field, owners, pc.replace_substring_regex(values, r"^(\d+)\.00?$", r"\1"))
        builder.add(field, owners, values)
    return builder


def _separator(field: str, header: str, column: pa.Array) -> str:
    """Return what separates a column's lists: "|" if it has any, else ";" or Wikidata's ", "."""
    if field == "resources" or pc.any(pc.match_substring(column, SEPARATOR)).as_py():
        return SEPARATOR
    return ", " if header.startswith("itemAltLabel") else ";"


def _require_numbers(column: pa.Array, header: str, path: str) -> None:
    if len(faults := column.filter(pc.invert(pc.match_substring_regex(column, _NUMBER)))):
        raise QuerykinError(
            f"{path}: the column {header} holds {faults[0].as_py()!r}, which is not a plain number. "
            "Write numbers as 1200 or 0.5, or leave the cell empty."
        )
