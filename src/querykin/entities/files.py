"""Reading the file given as `--entities`: a table, the result of a Wikidata query, or SKOS."""

from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from querykin.core.errors import QuerykinError
from querykin.core.files import without_formula_guard
from querykin.core.settings import Settings
from querykin.entities.linked import SEPARATOR, Ontology
from querykin.entities.ontology import Facts
from querykin.entities.skos import RDF_FORMATS, read_skos
from querykin.logs.side_tables import clean_resources, find_column, read_table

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
_KEY_COLUMNS = _COLUMNS["id"] + _COLUMNS["name"]
_WIKIDATA_PREFIX = "http://www.wikidata.org/entity/"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_ontology(path: str, settings: Settings) -> Ontology:
    if Path(path).suffix.lower() in RDF_FORMATS:
        ontology = read_skos(path).ontology()
    else:
        table = read_table(path, accepts=lambda names: bool(find_column(_plain(names), _KEY_COLUMNS)))
        ontology = _facts_of(table, path, settings).ontology()
    if not len(ontology.ids):
        raise QuerykinError(
            f"{path} holds no entity with a name or an alias. "
            "Add some, or leave out --entities to derive them from the log."
        )
    return ontology


def _plain(names: list[str]) -> dict[str, str]:
    """A SPARQL endpoint's JSON has the column `item.value` for the variable `item`."""
    return {name.removesuffix(".value"): name for name in names}


def _headers(names: list[str]) -> dict[str, str]:
    plain = _plain(names)
    found = {field: find_column(plain, candidates) for field, candidates in _COLUMNS.items()}
    return {field: plain[name] for field, name in found.items() if name}


def _facts_of(table: Any, path: str, settings: Settings) -> Facts:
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

    facts = Facts()
    if "name" not in cells:
        # An id without digits, such as "aspirin", is a name too; one such as Q18216 is not.
        is_name = pc.invert(pc.match_substring_regex(ids, r"\d")) if "aliases" in cells else ids.is_valid()
        facts.add("name", ids.filter(is_name), ids.filter(is_name))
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
            facts.add(field, owners, pc.replace_substring_regex(values, r"^(\d+)\.00?$", r"\1"))
        facts.add(field, owners, values)
    return facts


def _separator(field: str, header: str, column: Any) -> str:
    """Lists are parted by bars. In a column without any, people use semicolons, and Wikidata commas."""
    if field == "resources" or pc.any(pc.match_substring(column, SEPARATOR)).as_py():
        return SEPARATOR
    return ", " if header.startswith("itemAltLabel") else ";"


def _require_numbers(column: Any, header: str, path: str) -> None:
    if len(faults := column.filter(pc.invert(pc.match_substring_regex(column, _NUMBER)))):
        raise QuerykinError(
            f"{path}: the column {header} holds {faults[0].as_py()!r}, which is not a plain number. "
            "Write numbers as 1200 or 0.5, or leave the cell empty."
        )
