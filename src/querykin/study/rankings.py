"""A model's lists at the length that a report needs, computed from its matrices where it stored none."""

from functools import cached_property

import numpy as np

from querykin.core.arrays import Bools, Lists, Longs
from querykin.core.progress import Progress
from querykin.core.workers import Workers
from querykin.measures.measurer import Measurer
from querykin.measures.registry import method_named
from querykin.model.remeasuring import measurer_of
from querykin.model.store import Store

TOP = 10
ABSENT = -1


class Rankings:
    def __init__(self, store: Store, progress: Progress) -> None:
        self.store, self._progress = store, progress

    @cached_property
    def _measurer(self) -> Measurer:
        return measurer_of(self.store, Workers(progress=self._progress))

    def obstacle(self, method: str) -> str | None:
        """Why the model's data does not allow the method; None if it does."""
        if method in self.store.facts["methods"]:
            return None
        return self.store.facts["skipped"].get(method) or self._measurer.obstacle(method)

    def lists(self, method: str, candidates: Bools | None = None) -> Lists:
        """At least the top ten of `candidates`, by default the items that pass the privacy floor."""
        store, level = self.store, method_named(method).level
        usual = candidates is None or np.array_equal(candidates, store.vocabulary(level).offered)
        if usual and store.settings.top >= TOP and method in store.methods(level):
            return store.lists(method)
        with self._progress.stage(method):
            return self._measurer.lists(method, TOP, candidates)


def leading(lists: Lists, items: Longs, top: int = TOP) -> Longs:
    """A row for each item with the start of its list, padded with ABSENT. Unknown items have no list."""
    starts, ends = (lists.offsets[np.minimum(at, len(lists.offsets) - 1)] for at in (items, items + 1))
    places = starts[:, None] + np.arange(top)
    filled = places < ends[:, None]
    rows = np.full(places.shape, ABSENT, np.int64)
    rows[filled] = lists.targets[places[filled]]
    return rows


def name_of(store: Store) -> str:
    """What a report calls the model: its folder's name, without the path to it."""
    return store.folder.resolve().name if store.folder else "the model"
