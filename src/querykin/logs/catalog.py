"""Reads a catalogue as a shop exports it: each product's ids, title, brand, category, text and stock."""

import html
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Texts
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.catalog_ids import Match, is_named_like_an_id, match_ids
from querykin.logs.column_names import find_column, find_nested
from querykin.logs.side_tables import clean_resources, read_table
from querykin.logs.xml_feed import feed_as_table
from querykin.text.normalize import fold_all

TABLE = "TABLE"
"""Stands for the path of a catalogue that was given as a table."""

# Within a role the first name wins, except that every column of text and of availability counts.
_USUAL_NAMES = {
    "id": """resource sku variant_sku product_id product_uid item_id doc_id document_id object_id asin id
        handle url_handle url link page address item_group_id""",
    "title": "title name product_title product_name item_name item_title page_title post_title label",
    "brand": "brand brands brand_name manufacturer vendor make",
    "category": """category category_name product_type product_category categories category_path
        google_product_category""",
    "text": """tags keywords genres genre author artist model color colour material short_description summary
        description product_description long_description body_html body""",
    "available": "available availability is_available in_stock is_in_stock stock_status",
    "listed": "published published_on_online_store active is_active visibility_in_catalog",
    "quantity": """variant_inventory_qty inventory_quantity stock_quantity stock_level stock inventory
        quantity_in_stock""",
    "tracker": "variant_inventory_tracker inventory_tracker",
    "oversold": "variant_inventory_policy inventory_policy continue_selling_when_out_of_stock",
    "product": "handle url_handle item_group_id product_id",
}
_SHOPIFY_NAMES = {"category": ["type"], "listed": ["status"]}
"""These mean other things elsewhere: WooCommerce's `Type` is `simple` or `variable`."""
_STOCK_ROLES = ("available", "listed", "quantity", "tracker", "oversold")

_UNAVAILABLE = (
    r"(?i)^(https?://schema.org/)?(0([.,]0+)?|-[\d.,]+|f|false|n|no|out.?of.?stock|sold.?out|unavailable|"
    r"not.?available|not.?in.?stock|discontinued|draft|archived|inactive|disabled|hidden)$"
)
_LONGEST_ID = 300
"""In bytes, on average over a column. Longer texts are prose."""
_DISTINCT_SHARE = 0.9
"""A column of ids has about as many different values as its rows have titles. Prices and sizes have fewer."""

_REFERENCE = re.compile(r"&(?:amp;)*(#?\w{1,32};)")
_INLINE_TAGS = r"(?i)</?(?:b|i|u|em|strong|su[bp])>"
# A title may hold other angle brackets, as in "Cable <USB>" or "a < b > c".
_MARKUP = (
    r"(?is)<(?:script|style)\b.*?</(?:script|style)>|<!--.*?-->|</[a-z][\w:]*>|<[a-z][\w:]*\s[^<>]*=[^<>]*>|"
    r"<(?:p|br|hr|div|span|[uod]l|li|d[dt]|h\d|t[rdh]|table|thead|tbody|font|small|center|section|blockquote)\s*/?>"
)


@dataclass(frozen=True)
class Catalog:
    """One entry for each row that has a title, in the order of the titles. A text is empty if its cell is."""

    path: str
    id_columns: Mapping[str, Texts]
    """By name, every column that may hold the log's resources, such as both a SKU and a URL."""
    titles: Texts
    brands: Texts
    categories: Texts
    texts: Texts | None = None
    """The further text fields, one on each line."""
    available: Bools | None = None

    def match(self, resources: Texts) -> Match:
        """Return the column that names the most of these resources, and each resource's row."""
        return match_ids(self.id_columns, resources)

    def ids_for(self, resources: Texts) -> Texts:
        """Return each row's id, written as the first of these resources that matches it, if any does."""
        if not len(self.titles):
            return self.titles
        column, rows = self.match(resources)
        ids = self.id_columns[column].arrow()
        matched = pc.index_in(ids, value_set=ids.take(pa.array(rows, mask=rows < 0)))
        return Texts.of(pc.coalesce(resources.arrow().take(matched), ids))

    def titles_of(self, match: Match) -> Texts:
        """Return a title for each resource, which is empty if the catalogue lacks it."""
        return Texts.of(self.titles.arrow().take(pa.array(match.rows, mask=match.rows < 0)).fill_null(""))


def is_table(source: object) -> bool:
    return not (source is None or isinstance(source, str | os.PathLike))


def read_catalog(source: object, settings: Settings, note: Callable[[str], None] | None = None) -> Catalog:
    """Read a file, or a pandas, polars or Arrow table. `note` is as for `read_table`."""
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else TABLE
    table = read_table(
        source,
        settings.catalog_encoding,
        accepts=partial(_is_header, settings=settings),
        note=note,
        convert=partial(feed_as_table, encoding=settings.catalog_encoding),
    )
    roles = _roles(table.column_names, settings, path)
    table = _with_inherited_cells(table, roles)
    titles = _without_html(_first_filled(table, roles["title"]))
    if not (titled := pc.not_equal(titles, "")).true_count:
        raise QuerykinError(f"The catalogue {path} has no row with a title. Fill it, or leave out --catalog.")
    if titled.false_count:
        table, titles = table.filter(titled), titles.filter(titled)
    id_names = roles["id"] if settings.catalog_columns.get("id") else _possible_ids(table, titles, roles)
    texts = [_listed(_without_html(_first_filled(table, [name]))) for name in roles["text"]]
    line_break = pa.scalar("\n", pa.large_string())
    fields = {
        "titles": titles,
        "brands": _listed(_without_html(_first_filled(table, roles["brand"]))),
        # Google's categories may be given as numbers, which nobody searches for.
        "categories": pc.replace_substring_regex(
            _listed(_without_html(_first_filled(table, roles["category"]))), r"^\d+$", ""
        ),
    } | ({"texts": pc.binary_join_element_wise(*texts, line_break)} if texts else {})
    ids = {name: clean_resources(table[name], hosts=settings.hosts).fill_null("") for name in id_names}
    available = _availability(table, roles)
    if available is not None and not available.any():
        available = None
        if note:
            note(f"Every product of the catalogue {path} is out of stock, so its stock is ignored.")
    # In a fixed order, so that of two rows for one resource the same one always counts.
    keys = {str(n): column for n, column in enumerate([*fields.values(), *ids.values()])}
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys])
    return Catalog(
        path,
        {name: Texts.of(column.take(order)) for name, column in ids.items()},
        **{field: Texts.of(column.take(order)) for field, column in fields.items()},
        available=None if available is None else available[order.to_numpy()],
    )


def _is_header(names: list[str], settings: Settings) -> bool:
    named = settings.catalog_columns
    has_id = any(map(is_named_like_an_id, names)) or find_column(names, _usual_names("id", settings))
    return bool(
        _find(names, [named["title"]] if named.get("title") else _usual_names("title", settings))
        and (_find(names, [named["id"]]) if named.get("id") else has_id)
    )


def _usual_names(role: str, settings: Settings) -> list[str]:
    as_in_log = [settings.columns["resource"]] if role == "id" and settings.columns.get("resource") else []
    return as_in_log + _USUAL_NAMES[role].split()


def _find(names: list[str], sought: list[str]) -> list[str]:
    """Return the columns with these names, in their order. Google's feeds may write `g:title`."""
    found = [find_column(names, [name, f"g:{name}"]) for name in sought]
    return list(dict.fromkeys(filter(None, found if any(found) else [find_nested(names, sought)])))


def _roles(names: list[str], settings: Settings, path: str) -> dict[str, list[str]]:
    """Return the columns of each role. What --catalog-column says of a role replaces its usual names."""
    shopify = _SHOPIFY_NAMES if find_column(names, ["handle", "url_handle"]) else {}
    roles = {
        role: _find(names, _usual_names(role, settings) + shopify.get(role, [])) for role in _USUAL_NAMES
    }
    roles["title"] = roles["title"][:1]
    columns = f"Its columns are {', '.join(names)}"
    for role, given in settings.catalog_columns.items():
        wanted = [given] if given in names else list(filter(None, map(str.strip, given.split(","))))
        if absent := [name for name in wanted if not _find(names, [name])]:
            raise QuerykinError(f"The catalogue {path} has no column {absent[0]!r}. {columns}.")
        if role == "available":
            roles |= {other: [] for other in _STOCK_ROLES}
        roles[role] = [_find(names, [name])[0] for name in wanted]
    if not roles["title"]:
        raise QuerykinError(
            f"The catalogue {path} has no column of titles. {columns}. "
            "Name one with --catalog-column title=NAME."
        )
    return roles


def _with_inherited_cells(table: pa.Table, roles: dict[str, list[str]]) -> pa.Table:
    """Fill the empty cells of a variant, such as a size, from the row of its product."""
    names = table.column_names
    parent, number, sku = (find_column(names, [name]) for name in ("parent", "id", "sku"))
    if parent and number and sku:  # WooCommerce names the parent by its SKU, or as id:12
        by_number = pc.replace_substring_regex(table[number], r"^(.)", r"id:\1")
        found = (
            pc.index_in(table[parent], value_set=ids, skip_nulls=True) for ids in (by_number, table[sku])
        )
        parents = pc.coalesce(*found)
    elif roles["product"] and table[roles["title"][0]].null_count:  # Shopify has the title in one row only
        products = fold_all(table[roles["product"][0]].combine_chunks())
        titled = pc.if_else(table[roles["title"][0]].is_valid(), products, None)
        parents = pc.index_in(products, value_set=titled, skip_nulls=True)
    else:
        return table
    for name in {name for role, found in roles.items() if role not in ("id", "product") for name in found}:
        table = table.set_column(names.index(name), name, pc.coalesce(table[name], table[name].take(parents)))
    return table


def _possible_ids(table: pa.Table, titles: pa.Array, roles: dict[str, list[str]]) -> list[str]:
    """Return the columns with the usual names of ids, and then any other that tells the products apart."""
    described = {name for role, found in roles.items() if role not in ("title", "product") for name in found}
    numbers = np.array(titles.dictionary_encode().indices)

    def tells_apart(column: pa.ChunkedArray) -> bool:
        filled = np.array(column.is_valid())
        if not filled.any() or column.nbytes > _LONGEST_ID * filled.sum():
            return False
        distinct_titles = np.count_nonzero(np.bincount(numbers[filled]))
        return bool(pc.count_distinct(column).as_py() >= _DISTINCT_SHARE * distinct_titles)

    others = [name for name in table.column_names if name not in described and tells_apart(table[name])]
    return roles["id"] + others or roles["title"]


def _first_filled(table: pa.Table, names: list[str]) -> pa.Array:
    columns = [table[name].cast(pa.large_string()).combine_chunks() for name in names]
    return pc.coalesce(*columns, pa.repeat(pa.scalar("", pa.large_string()), len(table)))


def _availability(table: pa.Table, roles: dict[str, list[str]]) -> Bools | None:
    """A product is available unless a column says otherwise. None if there is no such column."""

    def says(names: list[str], pattern: str) -> Bools:
        found = (np.array(pc.match_substring_regex(table[name], pattern).fill_null(False)) for name in names)
        return reduce(np.logical_or, found, np.zeros(len(table), np.bool_))

    flags = roles["available"] + roles["listed"]
    counts = [] if roles["available"] else roles["quantity"][:1]
    if not flags + counts:
        return None
    # Shopify goes on selling at a count of 0 if it does not track the stock, or is told to continue.
    sold_out = says(counts, _UNAVAILABLE) & ~says(roles["oversold"], "(?i)^(continue|true)$")
    if roles["tracker"]:
        sold_out &= says(roles["tracker"], ".")
    return ~(says(flags, _UNAVAILABLE) | sold_out)


def _without_html(texts: pa.Array) -> pa.Array:
    """Return texts on one line each, with their character references decoded and their tags removed."""
    if (escaped := pc.match_substring_regex(texts, _REFERENCE.pattern)).true_count:
        decode = partial(_REFERENCE.sub, lambda reference: html.unescape(f"&{reference[1]}"))
        decoded = pa.array(map(decode, texts.filter(escaped).to_pylist()), texts.type)
        texts = pc.replace_with_mask(texts, escaped, decoded)
    texts = _replaced(_replaced(texts, _INLINE_TAGS, ""), _MARKUP, " ")
    texts = _replaced(texts, r"\\n|[\t\n\r\x{a0}]", " ")  # WooCommerce writes a line break as \n
    return pc.utf8_trim_whitespace(_replaced(texts, "  +", " "))


def _listed(texts: pa.Array) -> pa.Array:
    """Return the lists among the texts, such as ["a", "b"] or a|b, as their items parted by commas."""
    if (is_list := pc.match_substring_regex(texts, r"^\[.*\]$")).true_count:
        # Of an object in a list, as in [{"id": 9, "name": "Hats"}], only the name is text.
        items = _replaced(texts, r"""\{[^{}]*["']name["']: ?("[^"]*"|[^,{}]*)[^{}]*\}""", r"\1")
        items = _replaced(_replaced(items, r"""^\[["']?|["']?\]$""", ""), r"""["']?, ?["']|["'], ?""", ", ")
        texts = pc.if_else(is_list, items, texts)
    return _replaced(texts, r" ?\| ?", ", ")


def _replaced(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """As Arrow's replacement, but several times as fast where few texts match."""
    if not (found := pc.match_substring_regex(texts, pattern)).true_count:
        return texts
    return pc.replace_with_mask(
        texts, found, pc.replace_substring_regex(texts.filter(found), pattern, replacement)
    )
