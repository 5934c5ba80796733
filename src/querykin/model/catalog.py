"""The catalogue as a model holds it: every product, clicked or not, and which resource is which product."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from querykin.core.arrays import Bools, Doubles, Ids, Texts
from querykin.core.errors import QuerykinError
from querykin.core.settings import FIELD_WEIGHTS, Settings

if TYPE_CHECKING:
    from querykin.logs.catalog import Catalog
    from querykin.logs.catalog_ids import Match

_LONGEST_SHORT_TEXT = 100
"""In characters. Tags and colours name a product as searches do; a description is prose about much else."""


@dataclass(frozen=True)
class CatalogTitles:
    """One entry for each product. A field is None where the catalogue, or an older model, lacks it."""

    titles: Texts
    rows: Ids
    """The product of each resource of the click graph, or -1."""
    ids: Texts | None = None
    """Each product's id as the catalogue writes it, from the column that matches the log. Not sorted."""
    available: Bools | None = None
    brands: Texts | None = None
    categories: Texts | None = None
    texts: Texts | None = None
    """The further text fields, such as tags and a description, one on each line."""
    weights: Doubles | None = None
    """How much a search counts each field, in the order of `FIELD_WEIGHTS`."""
    analysis: str | None = None
    """How the engine analyses the fields, as --analysis describes it."""

    @classmethod
    def of(cls, catalog: "Catalog", match: "Match", settings: Settings) -> Self:
        """Return a catalogue's products.

        Of several rows for one id, such as a product's sizes, the first gives the texts, and the product is
        in stock if any row is.
        """
        import pyarrow.compute as pc

        ids, titles = catalog.id_columns[match.column].arrow(), catalog.titles.arrow()
        # A row without an id, as Shopify writes for each further picture, joins the first with its title.
        with_id, by_id = np.array(pc.not_equal(ids, "")), np.array(pc.index_in(ids, value_set=ids))
        order = np.argsort(~with_id, kind="stable")
        by_title = order[np.array(pc.index_in(titles, value_set=titles.take(order)))]
        first, products = np.unique(
            np.where(with_id, by_id, np.where(with_id[by_title], by_id[by_title], by_title)),
            return_inverse=True,
        )

        def kept(texts: Texts | None) -> Texts | None:
            return Texts.of(texts.arrow().take(first)) if texts and len(texts.utf8) else None

        return cls(
            Texts.of(titles.take(first)),
            np.where(match.rows >= 0, products[match.rows], -1).astype(np.int32),
            Texts.of(ids.take(first)),
            None if catalog.available is None else np.bincount(products, catalog.available) > 0,
            brands=kept(catalog.brands),
            categories=kept(catalog.categories),
            texts=kept(catalog.texts),
            weights=np.array(list({**FIELD_WEIGHTS, **settings.field_weights}.values()), np.float64),
            analysis=settings.analysis,
        )

    def out_of_stock(self) -> Bools:
        """Return for each resource whether the catalogue calls it unavailable. One that it lacks is not."""
        if self.available is None:
            return np.zeros(len(self.rows), np.bool_)
        return np.asarray((self.rows >= 0) & ~self.available[self.rows])

    def searched_fields(self) -> list[tuple[Texts, float]]:
        """Return the fields that searches look in, each with its weight."""
        fields = (self.titles, self.brands, self.categories, self.texts)
        weights = FIELD_WEIGHTS.values() if self.weights is None else self.weights.tolist()
        searched = [
            (texts, weight) for texts, weight in zip(fields, weights, strict=True) if texts and weight
        ]
        if not searched:
            raise QuerykinError("--field-weight leaves no field to search. Give one a weight above 0.")
        return searched

    def naming_texts(self) -> Texts:
        """Return each product's title, brand, category and short further texts as one, for the lexicon."""
        import pyarrow as pa
        import pyarrow.compute as pc

        titles, more = self.titles.arrow(), []
        for texts in filter(None, (self.brands, self.categories, self.texts)):
            lines = pc.split_pattern(texts.arrow(), "\n")
            is_short = pc.less_equal(pc.utf8_length(lines.values), _LONGEST_SHORT_TEXT)
            short = pa.ListArray.from_arrays(lines.offsets, pc.if_else(is_short, lines.values, ""))
            more.append(pc.binary_join(short, pa.scalar(" ", titles.type)))
        # The steps of "Tools > Drills" are words, and the sign between them is not.
        more = [pc.replace_substring(texts, ">", " ") for texts in more]
        return Texts.of(pc.binary_join_element_wise(titles, *more, pa.scalar(" ", titles.type)))
