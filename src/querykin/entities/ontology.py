"""Gathering scattered facts about entities into an ontology."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Texts, offsets_of
from querykin.entities.linked import ESCAPED_SEPARATOR, LIST_FIELDS, SEPARATOR, Ontology, Values

_SCHEMA = pa.schema({"id": pa.large_string(), "value": pa.large_string()})


def escaped(texts: Any) -> Any:
    """Ids and resources in a form that can stand in a list."""
    return pc.replace_substring(texts, SEPARATOR, ESCAPED_SEPARATOR)


class Facts:
    """Facts in any order; repeats and blanks are dropped. A field is `name`, `prior` or in `LIST_FIELDS`."""

    def __init__(self) -> None:
        self._tables: dict[str, list[Any]] = defaultdict(lambda: [_SCHEMA.empty_table()])

    def add(self, field: str, ids: Any, values: Any) -> None:
        table = pa.table([ids, values], _SCHEMA.names).cast(_SCHEMA)
        values = table["value"]
        if field in ("parents", "resources"):
            values = escaped(values)
        else:  # so that an export is split where it was joined
            values = pc.replace_substring(pc.replace_substring(values, SEPARATOR, " "), ";", " ")
        values = pc.utf8_trim_whitespace(values)
        table = pa.table([escaped(table["id"]), values], _SCHEMA.names)
        self._tables[field].append(table.filter(pc.not_equal(values, "")))

    def ontology(self) -> Ontology:
        """The entities that have a name or an alias. Each is called by the first that it was given."""
        self._tables["aliases"] = self._tables.pop("name", []) + self._tables["aliases"]
        ids = pc.unique(pa.concat_tables(self._tables["aliases"])["id"]).sort()
        values = {field: self._values(field, ids) for field in (*LIST_FIELDS, "prior")}
        given, priors = values.pop("prior"), np.full(len(ids), -np.inf)
        np.maximum.at(priors, given.owners(), given.texts.arrow().cast(pa.float64()).to_numpy())
        return Ontology(Texts.of(ids), priors=np.where(np.isfinite(priors), priors, 0.0), **values)

    def _values(self, field: str, ids: Any) -> Values:
        table = pa.concat_tables(self._tables[field])
        if not len(table):
            return Values(np.zeros(len(ids) + 1, np.int64), Texts.of([]))
        entities = pc.index_in(table["id"], value_set=ids).fill_null(-1).to_numpy().astype(np.int64)
        texts = table["value"].combine_chunks()
        _, rows = np.unique(entities << 32 | texts.dictionary_encode().indices.to_numpy(), return_index=True)
        rows = rows[entities[rows] >= 0]
        rows = np.sort(entities[rows] << 32 | rows) & 0xFFFFFFFF
        return Values(offsets_of(np.bincount(entities[rows], minlength=len(ids))), Texts.of(texts.take(rows)))
