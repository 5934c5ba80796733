"""Reading the related searches, completions and hierarchy of tags that a model stores."""

import numpy as np

from querykin.core.arrays import Bools, Lists, Longs, offsets_of, ranges
from querykin.core.errors import QuerykinError
from querykin.lexicon.structures import (
    RESTATES_FROM,
    SPELLING,
    Completions,
    Hierarchy,
    Suggestions,
    people_needed,
)
from querykin.model.store import Store

_LEAST_SCORE = 0.05
"""A `fused` score under this rests on a stray click or a common word."""


def suggestions_of(store: Store, method: str) -> Suggestions:
    """Return the model's showable lists, which only `fused` has."""
    if method != "fused":
        raise QuerykinError(f"Only fused can tell which queries are fit to show, and {method} was asked for.")
    if not store.suggestions:
        raise store.lacks("fused")
    return store.suggestions


def completions_of(store: Store) -> Completions:
    if not (completions := suggestions_of(store, "fused").completions):
        raise QuerykinError("This model was mined by querykin 0.1.0 and has no completions. Mine it again.")
    return completions


def hierarchy_of(store: Store) -> Hierarchy:
    if store.hierarchy:
        return store.hierarchy
    if not store.facts["tagging"]:
        raise QuerykinError("Only a model of tags has a hierarchy, and this one is of searches.")
    if "vote" not in store.facts["methods"]:
        raise store.lacks("vote")
    raise QuerykinError("This model was mined by querykin 0.1.0 and has no hierarchy. Mine it again.")


def showable_lists(store: Store, method: str, queries: Longs) -> Lists:
    """Return a showable list for each of some queries. One that has none stored gets its fit neighbours."""
    suggestions, plain = suggestions_of(store, method), store.lists(method)
    if suggestions.list_of is None:
        assert suggestions.replaced is not None
        rows = np.where(suggestions.replaced[queries], queries, -1)
    else:
        rows = suggestions.list_of[queries].astype(np.int64)
    own, others = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
    stored, neighbors = _taken(suggestions.lists, rows[own]), _taken(plain, queries[others])
    owners = np.concatenate([own[stored.sources()], others[neighbors.sources()]])
    kept = np.ones(len(owners), np.bool_)
    if suggestions.list_of is not None:
        people = store.vocabulary("queries").users
        fit = _is_fit(suggestions, neighbors)
        fit &= people[neighbors.targets] >= people_needed(people[queries[others[neighbors.sources()]]])
        kept[len(stored.targets) :] = fit
    order = np.flatnonzero(kept)[np.argsort(owners[kept], kind="stable")]
    return Lists(
        offsets_of(np.bincount(owners[kept], minlength=len(queries))),
        np.concatenate([stored.targets, neighbors.targets])[order],
        np.concatenate([stored.scores, neighbors.scores])[order],
        np.concatenate([stored.relations, neighbors.relations])[order],
    )


def _is_fit(suggestions: Suggestions, lists: Lists) -> Bools:
    fresh = (lists.relations < SPELLING) & (lists.scores < RESTATES_FROM) & (lists.scores >= _LEAST_SCORE)
    return np.asarray(fresh & suggestions.presentable[lists.targets])


def _taken(lists: Lists, rows: Longs) -> Lists:
    offsets, places = ranges(lists.offsets[rows], lists.offsets[rows + 1] - lists.offsets[rows])
    return Lists(offsets, lists.targets[places], lists.scores[places], lists.relations[places])
