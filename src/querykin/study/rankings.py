"""A model's top-ten lists for a report, computed from its matrices where it has not stored them."""

from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Lists, Longs, Texts, offsets_of
from querykin.core.progress import Progress
from querykin.core.workers import Workers
from querykin.graphs.structures import Vocabulary
from querykin.measures.registry import method_named
from querykin.model.remeasuring import measurer_of
from querykin.model.store import Store
from querykin.ranking.methods import FusingMeasurer

TOP = 10
ABSENT = -1


class Rankings:
    """Gives the lists of any method that a model's data allows, whether or not it was mined."""

    def __init__(self, store: Store, progress: Progress) -> None:
        store.verify()
        self.store, self._progress = store, progress

    @cached_property
    def _measurer(self) -> FusingMeasurer:
        return measurer_of(self.store, Workers(progress=self._progress))

    def obstacle(self, method: str) -> str | None:
        """Return why the model's data does not allow the method, or None if it does."""
        if method in self.store.facts["methods"]:
            return None
        return self.store.facts["skipped"].get(method) or self._measurer.obstacle(method)

    def vocabulary(self, method: str) -> Vocabulary:
        """Return the vocabulary that a method's lists are numbered by. `vote` knows more terms."""
        if method == "vote" and not self._stored(method):
            return self._measurer.assembled.lexicon.terms
        return self.store.vocabulary(method_named(method).level, method)

    def _stored(self, method: str) -> bool:
        return self.store.settings.top >= TOP and method in self.store.facts["methods"]

    def lists(self, method: str, candidates: Bools | None = None) -> Lists:
        """Return at least the top ten among `candidates`, by default the items above the privacy floor."""
        usual = candidates is None or np.array_equal(candidates, self.vocabulary(method).offered)
        if usual and self._stored(method):
            return self.store.lists(method)
        with self._progress.stage(method):
            return self._measurer.lists(method, TOP, candidates)


def leading(lists: Lists, items: Longs, top: int = TOP) -> Longs:
    """Return a matrix with the first `top` entries of each item's list, padded with ABSENT.

    An id beyond the end of the lists gets an empty row.
    """
    starts, ends = (lists.offsets[np.minimum(at, len(lists.offsets) - 1)] for at in (items, items + 1))
    places = starts[:, None] + np.arange(top)
    filled = places < ends[:, None]
    rows = np.full(places.shape, ABSENT, np.int64)
    rows[filled] = lists.targets[places[filled]]
    return rows


def renumbered(lists: Lists, own: Texts, wanted: Texts) -> Lists:
    """Translate lists from the ids of `own` to those of `wanted`, dropping the pairs that it lacks."""
    places = np.asarray(pc.index_in(own.arrow(), wanted.arrow()).fill_null(ABSENT))
    sources, targets = places[lists.sources()], places[lists.targets]
    kept = (sources != ABSENT) & (targets != ABSENT)
    return Lists(
        offsets_of(np.bincount(sources[kept], minlength=len(wanted))), targets[kept], lists.scores[kept]
    )


def name_of(store: Store) -> str:
    """Return what a report calls the model: its folder's name, without the path to it."""
    return store.folder.resolve().name if store.folder else "the model"
