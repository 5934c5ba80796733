"""One item's neighbours, or the error for an item that is not there."""

from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Lists, Texts
from querykin.core.errors import UnknownItemError
from querykin.core.results import RELATIONS, Neighbor
from querykin.core.settings import Level
from querykin.lookup.rewrite import Allowed, allow_all
from querykin.lookup.unseen import stand_ins
from querykin.model.did_you_mean import HINTS
from querykin.model.store import Store
from querykin.model.suggestions import hierarchy_of, showable_lists, suggestions_of
from querykin.text.normalize import fold

TELLING_CLICKS = 5
"""Fewer clicks than this say too little about a query."""


class Answer(NamedTuple):
    neighbors: list[Neighbor]
    answered_as: str | None = None
    """The logged query that stood in for the text, if one had to."""


def item_with_list(store: Store, level: Level, text: str, method: str | None) -> int | None:
    """Return the id of a text whose stored list is the answer, or None if one has to be searched for."""
    method = store.choose_method(level, method)
    lists, item = store.lists(method), store.find(level, text, method)
    if item is None:
        return None
    # With a few clicks of its own, an empty list is the answer. With fewer, the query's words know more.
    is_empty = lists.offsets[item] == lists.offsets[item + 1]
    if method == "fused" and is_empty and store.vocabulary(level).frequency[item] < TELLING_CLICKS:
        return None
    return item


def look_up(
    store: Store,
    level: Level,
    text: str,
    method: str | None,
    showable: bool = False,
    hints: bool = True,
    allowed: Allowed = allow_all,
) -> Answer:
    """Return a text's own list or else, for `fused`, that of a stand-in that `allowed` lets through.

    `hints` adds the nearest spellings to the error for an unknown text, which takes a search.
    """
    try:
        return _answer(store, level, text, method, showable, hints, allowed)
    except (IndexError, ValueError):
        store.verify()  # names the cause, if it is an altered file
        raise


def _answer(
    store: Store, level: Level, text: str, method: str | None, showable: bool, hints: bool, allowed: Allowed
) -> Answer:
    method = store.choose_method(level, method)
    if (item := item_with_list(store, level, text, method)) is not None:
        return Answer(_list_of(store, level, method, item, showable))
    suggestions = suggestions_of(store, method) if showable else None
    nearest = stand_ins(store, text, allowed) if method == "fused" else []
    if not nearest:
        if store.find(level, text, method) is None:
            raise unknown_item(store, [level], text) if hints else UnknownItemError(text)
        return Answer([])
    query, best = nearest[0]
    if best.relation == "same":
        own = _list_of(store, level, method, query, showable)
        own = [each for each in own if allowed(best.target, each.target, each.relation)]
        lent = [replace(each, score=round(each.score * best.score, 6)) for each in own]
        found = [best] * (not showable) + [each for each in lent if each.target != fold(text)]
    else:
        found = [each for query, each in nearest if not suggestions or suggestions.presentable[query]]
    ranked = [replace(each, rank=rank) for rank, each in enumerate(found[: store.settings.top], 1)]
    return Answer(ranked, best.target)


def _list_of(store: Store, level: Level, method: str, item: int, showable: bool) -> list[Neighbor]:
    texts = store.vocabulary(level, method).texts
    if not showable:
        return listed(store.lists(method), texts, item)
    stored = suggestions_of(store, method)
    if stored.list_of is not None and (row := int(stored.list_of[item])) >= 0:
        return listed(stored.lists, texts, row)
    return listed(showable_lists(store, method, np.array([item])), texts, 0)


def linked_tags(store: Store, tag: str, relation: str) -> list[Neighbor]:
    """Return all of a tag's `broader` or `narrower` tags, which are the same for any spelling of it."""
    hierarchy = hierarchy_of(store)
    if (term := store.find("terms", tag, "vote")) is None:
        raise unknown_item(store, ["terms"], tag)
    lists = hierarchy.broader if relation == "broader" else hierarchy.narrower
    return listed(lists, store.vocabulary("terms", "vote").texts, int(hierarchy.canonical[term]))


def listed(lists: Lists, texts: Texts, item: int) -> list[Neighbor]:
    """Return an item's stored list as neighbours, best first."""
    span = lists.span(item)
    relations = [RELATIONS[code] for code in lists.relations[span].tolist()] or repeat((None, None))
    entries = zip(lists.targets[span].tolist(), lists.scores[span], relations, strict=False)
    # Going through text gives the digits that float32 holds, and no more.
    return [
        Neighbor(texts[target], float(str(score)), rank, *relation)
        for rank, (target, score, relation) in enumerate(entries, 1)
    ]


def unknown_item(store: Store, levels: list[Level], text: str) -> UnknownItemError:
    """Return the error for a text that none of the levels has, with the nearest spellings that they do."""
    found = [hint for level in levels for hint in store.did_you_mean(level).nearest(fold(text))]
    error = UnknownItemError(f"{text!r} is not among this model's {' or '.join(levels)}.", text=text)
    return error.with_hints(list(dict.fromkeys(found))[:HINTS])
