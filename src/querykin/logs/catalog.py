"""The catalogue: each resource's title, and its brand and category where the file has them."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Texts
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.column_names import find_column
from querykin.logs.side_tables import clean_resources, read_table

_IDS = (
    *("resource", "sku", "product_id", "product_uid", "item_id", "doc_id", "document_id", "object_id"),
    *("asin", "id", "url", "link", "page", "address"),
)
_FIELDS = {
    "titles": ("title", "name", "product_title", "product_name", "item_name", "page_title", "label"),
    "brands": ("brand", "brand_name", "manufacturer", "vendor", "make"),
    "categories": ("category", "category_name", "product_type", "product_category", "categories"),
}


@dataclass(frozen=True)
class Catalog:
    """One entry for each row that has a title. A text is empty where its cell is."""

    path: str
    id_columns: list[Texts]
    """Every column that may hold the log's resource ids, such as both a SKU and a URL."""
    titles: Texts
    brands: Texts
    categories: Texts

    def ids_for(self, resources: Texts) -> Texts:
        """The column that names the most of these resources."""
        if len(self.id_columns) == 1:
            return self.id_columns[0]
        return max(self.id_columns, key=lambda ids: pc.is_in(resources.arrow(), ids.arrow()).true_count)


def read_catalog(path: str, settings: Settings, note: Callable[[str], None] | None = None) -> Catalog:
    """Reads the file given as --catalog. `note` is as for `read_table`."""
    candidates = list(filter(None, (settings.columns.get("resource"), *_IDS)))
    table = read_table(
        path,
        settings.catalog_encoding,
        accepts=lambda names: all(find_column(names, sought) for sought in (candidates, _FIELDS["titles"])),
        note=note,
    )
    names = table.column_names
    id_names = list(dict.fromkeys(filter(None, (find_column(names, [name]) for name in candidates))))
    found = {field: find_column(names, sought) for field, sought in _FIELDS.items()}
    if not id_names or not found["titles"]:
        lack, name = ("titles", "title") if id_names else ("resource ids", "id")
        raise QuerykinError(
            f"The catalogue {path} has no column of {lack}. Its columns are {', '.join(names)}; "
            f"call the right one {name}."
        )
    table = table.filter(table[found["titles"]].is_valid())
    if not len(table):
        raise QuerykinError(f"The catalogue {path} has no row with a title. Fill it, or leave out --catalog.")
    # In a fixed order, so that of two rows for one resource the same one always counts.
    table = table.sort_by([(name, "ascending") for name in filter(None, (*found.values(), *id_names))])
    blank = pa.repeat("", len(table))
    ids = [clean_resources(table[name], hosts=settings.hosts).fill_null("") for name in id_names]
    return Catalog(
        str(path),
        [Texts.of(column) for column in (*ids, *_as_whole_numbers(ids))],
        **{field: Texts.of(table[name].fill_null("") if name else blank) for field, name in found.items()},
    )


def _as_whole_numbers(columns: list[pa.Array]) -> list[pa.Array]:
    """Second readings of the id columns that a spreadsheet may have formatted as 1,001."""
    return [
        pc.replace_substring_regex(column, r"\D", "")
        for column in columns
        if pc.any(pc.match_substring_regex(column, r"^\d{1,3}([\pZ,.']\d{3})+$")).as_py()
    ]


def titles_of(catalog: Catalog, resources: Texts) -> Texts:
    """One title for each resource; empty if the catalogue lacks it."""
    rows = pc.index_in(resources.arrow(), value_set=catalog.ids_for(resources).arrow())
    return Texts.of(catalog.titles.arrow().take(rows).fill_null(""))
