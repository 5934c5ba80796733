"""Related searches that are fit to show."""

import numpy as np

from querykin.core.arrays import Bools, Lists, offsets_of
from querykin.core.errors import QuerykinError
from querykin.lexicon.structures import Suggestions
from querykin.model.store import Store


def suggestions_of(store: Store, method: str) -> Suggestions:
    """Return the model's showable lists, which only `fused` has."""
    if method != "fused":
        raise QuerykinError(f"Only fused can tell which queries are fit to show, and {method} was asked for.")
    if not store.suggestions:
        raise store.lacks("fused")
    return store.suggestions


def showable_lists(store: Store, method: str, sources: Bools) -> Lists:
    """Return the showable lists of the chosen queries. Where none is stored, the plain list is showable."""
    suggestions, plain = suggestions_of(store, method), store.lists(method)
    parts = [(plain, sources & ~suggestions.replaced), (suggestions.lists, sources & suggestions.replaced)]
    sizes = sum(np.diff(lists.offsets) * chosen for lists, chosen in parts)
    offsets = offsets_of(np.asarray(sizes))
    merged = Lists(offsets, *(np.empty(offsets[-1], column.dtype) for column in plain[1:]))
    for lists, chosen in parts:
        taken, filled = np.repeat(chosen, np.diff(lists.offsets)), np.repeat(chosen, sizes)
        for column in ("targets", "scores", "relations"):
            getattr(merged, column)[filled] = getattr(lists, column)[taken]
    return merged
