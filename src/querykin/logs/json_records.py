"""JSON and JSON Lines. Nested fields become columns with dotted names."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from querykin.core.errors import QuerykinError
from querykin.logs.column_names import USUAL_NAMES, distinct_names, find_column, find_nested, name_key
from querykin.logs.engine import Engine, identifier, literal, literals, path_literal
from querykin.logs.table import EXAMPLES, EmptyFileError, Malformed, Table, Wanted
from querykin.logs.textfile import TextFile, line_of_record

MAX_DEPTH = 64
MAX_RECORD_BYTES = 2**28
_USUAL_RECORD_BYTES = 2**24
# An object with more keys than this is a map from data to data, and stays one column of JSON text.
_MAX_FIELDS = 200
_MAX_LISTS_OPENED = 2
_BULK_ACTION = r'\s*\{\s*"(index|create)"\s*:\s*\{[^{}]*\}\s*\}\s*'
_SHOWN = "^(?!.*click).*(results|hits|impressions|shown)"
_CLICKED_IDS = "click(s|ed)(result|product|item|doc|sku|url)?s?(ids)?"

Fields = dict[str, "Fields"]
Keys = tuple[str, ...]


def is_json(file: TextFile) -> bool:
    return bool(re.match(rb'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$', file.head))


def open_json(engine: Engine, file: TextFile, wanted: Wanted) -> Table:
    is_array = file.head.lstrip().startswith(b"[")
    is_lines = not is_array and bool(re.match(rb"\s*\{.*(\}\s*\n\s*\{|\n\{)", file.head))
    whole_file = not (is_array or is_lines) or file.long_line_at is not None
    largest = min(file.path.stat().st_size, MAX_RECORD_BYTES) if whole_file else 0
    form = "array" if is_array else "newline_delimited" if is_lines else "unstructured"
    scan = (
        f"read_json_objects({path_literal(file.path)}, format = '{form}', ignore_errors = {is_lines}, "
        f"maximum_object_size = {max(largest, _USUAL_RECORD_BYTES)}, compression = 'uncompressed', "
        "hive_partitioning = false)"
    )
    shapes = _shapes(engine, scan)
    # The shape of an empty object is "JSON".
    broken = sum(count for shape, count in shapes if not (shape or "").startswith(("{", '"JSON"')))
    malformed = Malformed(broken, _broken_records(engine, file, scan, is_lines) if broken else [])
    is_bulk = any(re.match(r'\{"(index|create)":', shape or "") for shape, _ in shapes)
    sound = ["json_type(json) = 'OBJECT'"] * bool(broken)
    sound += [f"NOT regexp_full_match(json, '{_BULK_ACTION}')"] * is_bulk
    records = f"(SELECT json FROM {scan} WHERE {' AND '.join(sound) or 'true'})"
    tables = _readings(engine, file.name, records, shapes, _MAX_LISTS_OPENED, wanted.is_log)
    flat = next(tables)
    if not flat.types:
        raise EmptyFileError(f"{file.name} holds no JSON records. Export it again.")
    if not (wanted.accepts and wanted.accepts(flat.names)):
        # One lone object is an envelope around the records.
        envelope = sum(count for _, count in shapes) == 1 and not is_array
        inner = list(tables) if wanted.accepts or envelope else []
        fitting = [table for table in inner if wanted.accepts and wanted.accepts(table.names)]
        if chosen := fitting or (inner if envelope else []):
            return replace(chosen[0], malformed=malformed)
    return replace(flat, text_file=file.path if is_lines else None, malformed=malformed)


def _shapes(engine: Engine, records: str) -> list[tuple[Any, ...]]:
    """Of all records, as a field may first appear in the last one."""
    return engine.rows(f"SELECT json_structure(json), count(*) FROM {records} GROUP BY 1 ORDER BY 1")


def _broken_records(engine: Engine, file: TextFile, scan: str, is_lines: bool) -> list[str]:
    numbers = engine.rows(f"""
        SELECT number FROM (SELECT row_number() OVER () AS number, json FROM {scan})
        WHERE json_type(json) IS DISTINCT FROM 'OBJECT' LIMIT {EXAMPLES}""")
    places = (f"line {line_of_record(file.path, 0, n)}" if is_lines else f"record {n}" for (n,) in numbers)
    return [f"{place}: not a JSON object" for place in places]


def _readings(
    engine: Engine, name: str, records: str, shapes: list[tuple[Any, ...]], lists_to_open: int, is_log: bool
) -> Iterator[Table]:
    """The records as they are, then with a row for each item of each of their lists of objects."""
    fields: Fields = {}
    lists: dict[Keys, Fields] = {}
    try:
        for shape, _ in shapes:
            _merge(fields, json.loads(shape or "null"), (), lists)
    except RecursionError:
        raise QuerykinError(
            f"{name} nests deeper than the limit of {MAX_DEPTH} levels. Export flatter records."
        ) from None
    leaves = list(_leaves(fields, ()))
    # Elasticsearch and OpenSearch wrap each record of a dump in `_source`.
    names = distinct_names([".".join(keys).removeprefix("_source.") for keys in leaves])
    columns = [
        f"{_cell(n, fields, keys)} AS {identifier(name)}"
        for n, (name, keys) in enumerate(zip(names, leaves, strict=True), 1)
    ]
    cells = f"json_extract_string(json, [{literals([_path(keys) for keys in leaves])}]) AS cells"
    sql = f"(SELECT {', '.join(columns)} FROM (SELECT {cells} FROM {records}))"
    yield Table(name, sql, dict.fromkeys(names, "VARCHAR"))
    is_search = is_log and bool(find_nested(names, USUAL_NAMES["query"]))
    for keys, inner in lists.items() if lists_to_open else ():
        item = "item" if inner.keys() - {""} else None
        if is_search:
            item = _listed_result(keys[-1], inner, names)
        if not item:
            continue
        without_list = "".join(f"{{{json.dumps(key)}:" for key in keys) + "null" + "}" * len(keys)
        items = f"""(
            SELECT CASE WHEN item IS NULL THEN parent ELSE json_merge_patch(parent, {item}) END AS json FROM (
                SELECT parent, unnest(CASE WHEN len(items) > 0 THEN items ELSE [NULL::JSON] END) AS item,
                    unnest(range(1, len(items) + 1)) AS place
                FROM (SELECT json_merge_patch(json, {literal(without_list)}) AS parent,
                    json_extract(json, {literal(_path(keys) + "[*]")}) AS items FROM {records})))"""
        yield from _readings(engine, name, items, _shapes(engine, items), lists_to_open - 1, is_log)


def _listed_result(key: str, fields: Fields, search: list[str]) -> str | None:
    """SQL for an `item` of a search's list as an object that names its result; None if it can be no click.

    `key` is the list's name, `fields` are its items', and `search` has the names of the search's own fields.
    """
    names = [name for name in fields if name]
    if not names:
        is_clicked = re.fullmatch(_CLICKED_IDS, name_key(key))
        return "json_object('clicked_id', item)" if is_clicked else None
    roles = {role: found for role, usual in USUAL_NAMES.items() if (found := find_column(names, usual))}
    is_shown = re.search(_SHOWN, name_key(key))
    if is_shown and roles.keys().isdisjoint(("clicks", "action", "query")):
        return None
    added = {}
    if is_shown and "position" not in roles and not find_nested(search, USUAL_NAMES["position"]):
        added["position"] = "place"
    if "resource" not in roles:
        ids = [name for name in names if re.fullmatch(r"(?i:_?id|entity_?id)", name)]
        parts = [f"item ->> {literal(_path((name,)))}" for name in ids]
        if label := find_column(names, ["label", "title", "name"]):
            # Two results may have one label, as the teams of one club do.
            others = sorted(set(names) - {label, *ids, *roles.values()})
            texts = [label, *(name for name in others if "VARCHAR" in fields[name].get("", {}))]
            described = ", ".join(f"item ->> {literal(_path((name,)))}" for name in texts)
            parts.append(f"concat_ws(' / ', {described})")
        if parts:
            added["result_id"] = "coalesce(" + ", ".join(f"nullif({part}, '')" for part in parts) + ")"
    pairs = ", ".join(f"'{name}', {value}" for name, value in added.items())
    return f"json_merge_patch(item, json_object({pairs}))" if added else "item"


def _cell(number: int, fields: Fields, keys: Keys) -> str:
    """pandas writes a column of ids with a gap as floats, and the number 7.0 means 7."""
    kinds = reduce(dict.__getitem__, keys, fields).get("", {})
    cell = f"nullif(cells[{number}], '')"
    return rf"regexp_replace({cell}, '\.0$', '')" if "DOUBLE" in kinds and "VARCHAR" not in kinds else cell


def _merge(fields: Fields, shape: Any, keys: Keys, lists: dict[Keys, Fields]) -> None:
    if len(keys) > MAX_DEPTH:
        raise RecursionError
    if isinstance(shape, dict):
        for key, inner in shape.items():
            _merge(fields.setdefault(key, {}), inner, (*keys, key), lists)
        return
    fields.setdefault("", {})[shape if isinstance(shape, str) else "LIST"] = {}
    if isinstance(shape, list) and shape:
        _merge(lists.setdefault(keys, {}) if keys else {}, shape[0], (*keys, ""), {})


def _leaves(fields: Fields, keys: Keys) -> Iterator[Keys]:
    """The empty key marks a field that is a plain value in some record, and holds its types."""
    is_map = bool(keys) and len(fields) > _MAX_FIELDS
    if keys and ("" in fields or is_map):
        yield keys
    for key, inner in fields.items():
        if key and not is_map:
            yield from _leaves(inner, (*keys, key))


def _path(keys: Keys) -> str:
    return "$" + "".join('."' + re.sub(r'["\\]', r"\\\g<0>", key) + '"' for key in keys)
