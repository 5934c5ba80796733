"""Which column of a catalogue holds the log's resources, and which row each resource is."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Ids, Texts
from querykin.logs.column_names import name_key
from querykin.text.normalize import fold_all

_ID_ENDING = re.compile(r"(id|sku|asin|upc|ean|gtin|isbn|code|handle|slug|url|link|resource|page|address)$")
_LEAD_OF_OTHER_NAMES = 2
"""A column that is not named like an id must match this many times as much: row numbers match by chance."""
_HOST = r"[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::\d+)?"
_LAST_STEP = r"/0*(?P<part>[^/?#]+?)(?:\.(?:s?html?|php|aspx?|jsp|p))?(?:\?.*)?$"
_ID_PARAMETER = r"[?&](?:\w*(?:id|sku)|variant|product|item)=0*(?P<part>[^&]+)"
_NUMBER_AFTER_NAME = r"[-_]0*(?P<part>[a-z]*\d{5,})$"
"""As in red-kettle-104233. A shorter number is more often a part of the name, as in iphone-15."""


class Match(NamedTuple):
    column: str
    rows: Ids
    """For each resource the first row with its id, or -1."""


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_ENDING.search(name_key(name)))


def match_ids(columns: Mapping[str, Texts], resources: Texts) -> Match:
    """Return the column that matches the most resources; of equal ones, the first."""
    sought = resources.arrow()

    def merit(match: Match) -> float:
        found = int(np.count_nonzero(match.rows >= 0))
        return found if is_named_like_an_id(match.column) else found / _LEAD_OF_OTHER_NAMES

    exact = [Match(name, _positions(sought, ids.arrow())) for name, ids in columns.items()]
    best = max(exact, key=merit)
    # Loose matching takes far longer, so the other columns get it only if this one leaves most unmatched.
    rivals = [best] if merit(best) > len(sought) / 2 else exact
    forms = _forms(_normalized(sought))
    return max((_with_loose_matches(one, columns[one.column], forms) for one in rivals), key=merit)


def _with_loose_matches(exact: Match, ids: Texts, forms: list[pa.Array]) -> Match:
    """Add the resources that are written otherwise than their id, if they fit just one id."""
    rows = exact.rows.copy()
    if (rows >= 0).all():
        return exact
    distinct = pc.unique(ids.arrow())
    first_rows = _positions(distinct, ids.arrow())
    for keys, tried in _comparisons(_normalized(distinct), forms):
        missing = np.flatnonzero(rows < 0)
        found = _positions(tried.take(missing), keys)
        last = len(keys) - 1 - _positions(tried.take(missing), keys[::-1])
        unique = (found >= 0) & (found == last)
        rows[missing[unique]] = first_rows[found[unique]]
    return Match(exact.column, rows)


def _comparisons(ids: pa.Array, forms: list[pa.Array]) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Yield forms of the ids with the forms of the resources that may equal them, the surest first.

    Only one side is ever shortened, so that two URLs never match by their endings alone.
    """
    yield from ((ids, form) for form in forms if form.null_count < len(form))
    if pc.any(pc.match_substring(ids, "/")).as_py():
        whole, without_query = forms[:2]
        paths = _path(ids)
        yield from ((paths, whole), (paths, without_query), (_part(ids, _LAST_STEP), whole))


def _normalized(ids: pa.Array) -> pa.Array:
    """Without case, leading zeros, a spreadsheet's apostrophe or digit groups, and a URL's scheme."""
    ids = fold_all(ids)
    grouped = pc.match_substring_regex(ids, r"^\d{1,3}([\pZ,.']\d{3})+$")
    if grouped.true_count:
        ids = pc.if_else(grouped, pc.replace_substring_regex(ids, r"\D", ""), ids)
    ids = pc.replace_substring_regex(ids, r"^(?:(?:https?:)?//|'?0*)(?:www\.)?([^/])", r"\1")
    return pc.replace_substring_regex(ids, r"/(\?|$)", r"\1")


def _forms(resources: pa.Array) -> list[pa.Array]:
    """The resources, and ever shorter parts of those that are URLs. A form is null where there is none."""
    without_query, last_step = _part(resources, r"^(?P<part>[^?]*/[^?]*)\?"), _part(resources, _LAST_STEP)
    return [
        *(resources, without_query, _path(resources), _path(without_query)),
        *(_part(resources, _ID_PARAMETER), last_step, _part(last_step, _NUMBER_AFTER_NAME)),
    ]


def _path(urls: pa.Array) -> pa.Array:
    return _part(urls, rf"^{_HOST}(?P<part>/.+)")


def _part(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, pattern), "part")


def _positions(texts: pa.Array, known: pa.Array) -> Ids:
    """Where each text first stands among `known`, or -1. An empty text matches nothing."""
    # Only the texts that are sought are hashed, as a catalogue has many more ids than a log has clicked.
    held = np.flatnonzero(np.array(pc.is_in(known, value_set=texts, skip_nulls=True)))
    found = pc.index_in(pc.if_else(pc.equal(texts, ""), None, texts), value_set=known.take(held))
    return np.asarray(np.append(held, -1)[np.array(found.fill_null(-1))], np.int32)
