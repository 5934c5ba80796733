"""Finding many phrases in many texts at once."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Longs
from querykin.core.grouping import find_sorted
from querykin.text.words import Words, positions_in


class Hits(NamedTuple):
    """Of phrases with the same tokens, only the first is reported; `first` names it for each phrase."""

    places: Longs
    """Where in `Words.ids` each hit starts."""
    phrases: Longs
    first: Longs


def find_phrases(phrases: Words, texts: Words) -> Hits:
    """Return where each phrase stands in the texts.

    It walks down a tree of the phrases' prefixes, one token a round, from every place that may start one.
    """
    texts = texts.compacted()
    width, lengths = len(phrases.vocabulary), np.diff(phrases.offsets)
    tokens = positions_in(texts.vocabulary, phrases.vocabulary)[texts.ids]
    first, going = np.arange(len(lengths)), np.flatnonzero(lengths)
    opens = np.zeros(width + 1, np.bool_)  # the last entry is for -1, a token of no phrase
    opens[phrases.ids[phrases.offsets[going]]] = True
    starts = np.flatnonzero(opens[tokens])
    room = texts.offsets[owners_of(texts, starts) + 1] - starts
    phrase_nodes, nodes = np.zeros(len(going), np.int64), np.zeros(len(starts), np.int64)
    places, found = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for depth in range(lengths.max(initial=0)):
        steps = phrase_nodes * width + phrases.ids[phrases.offsets[going] + depth]
        branches, phrase_nodes = np.unique(steps, return_inverse=True)
        ends = lengths[going] == depth + 1
        ending_at = np.full(len(branches), len(lengths))
        np.minimum.at(ending_at, phrase_nodes[ends], going[ends])
        first[going[ends]] = ending_at[phrase_nodes[ends]]
        going, phrase_nodes = going[~ends], phrase_nodes[~ends]

        following = tokens.take(starts + depth, mode="clip")
        alive = np.flatnonzero((room > depth) & (following >= 0))
        nodes = find_sorted(branches, nodes[alive] * width + following[alive])
        known = nodes >= 0
        starts, room, nodes = starts[alive[known]], room[alive[known]], nodes[known]
        complete = ending_at[nodes] < len(lengths)
        places.append(starts[complete])
        found.append(ending_at[nodes[complete]])
    return Hits(np.concatenate(places), np.concatenate(found), first)


def count_phrases(phrases: Words, texts: Words) -> Any:
    """Return a sparse matrix of phrases by texts, with how often each text holds each phrase."""
    hits = find_phrases(phrases, texts)
    cells = (np.ones(len(hits.places), np.float32), (hits.phrases, owners_of(texts, hits.places)))
    return csr_array(cells, shape=(len(hits.first), len(texts.offsets) - 1))[hits.first]


def owners_of(texts: Words, places: Longs) -> Longs:
    return np.searchsorted(texts.offsets, places, side="right") - 1


def tokens_of(texts: Words, text: int) -> list[str]:
    ids = texts.ids[texts.offsets[text] : texts.offsets[text + 1]]
    return [texts.vocabulary[token] for token in ids.tolist()]
