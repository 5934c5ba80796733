"""The catalogue as a model holds it: every product, clicked or not, and which resource is which product."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from querykin.core.arrays import Bools, Ids, Texts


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

    @classmethod
    def of(cls, titles: Texts, ids: Texts, resources: Texts) -> Self:
        """Of several rows for one id, such as a product's sizes, only the first counts."""
        from querykin.text.words import positions_in

        first = (positions_in(ids, ids) == np.arange(len(ids))) | (np.diff(ids.offsets) == 0)
        titles, ids = (Texts.of(texts.arrow().filter(first)) for texts in (titles, ids))
        return cls(titles, positions_in(resources, ids), ids)

    def out_of_stock(self) -> Bools:
        """Return for each resource whether the catalogue calls it unavailable. One that it lacks is not."""
        if self.available is None:
            return np.zeros(len(self.rows), np.bool_)
        return np.asarray((self.rows >= 0) & ~self.available[self.rows])
