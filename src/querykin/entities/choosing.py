"""Choosing one entity for each mention, and dropping the inexact matches that clicks speak against."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Bytes, Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.entities.clues import Clues
from querykin.entities.linked import (
    BY_CLICKS,
    BY_CONTEXT,
    BY_ID,
    BY_POPULARITY,
    BY_PRIOR,
    EXACT,
    PART,
    TYPO,
)
from querykin.entities.names import Senses
from querykin.entities.spans import Mentions
from querykin.measures.entries import first_from, value_at
from querykin.text.hashing import AHEAD
from querykin.text.words import Words


class _Tally(NamedTuple):
    """The senses of one group for which a mention has any clue."""

    merits: Doubles
    """By place in the group: the context words, and the weight of the clicks. Zero between uses."""
    places: Longs


def choose(
    mentions: Mentions, groups: Longs, senses: Senses, words: Words, clicks: Csr, clues: Clues
) -> tuple[Longs, Bytes]:
    """Each mention's sense, or -1 if it is dropped, and what decided."""
    chosen, choices = np.empty(len(groups), np.int64), np.zeros(len(groups), np.uint8)
    largest = (senses.offsets[groups + 1] - senses.offsets[groups]).max(initial=0)
    tally = _Tally(np.zeros((largest, 2)), np.empty(largest + 1, np.int64))
    _choose(mentions, groups, senses, words.offsets, words.ids, clicks, clues, tally, chosen, choices)
    return chosen, choices


@kernel
def _choose(
    mentions: Mentions,
    groups: Longs,
    senses: Senses,
    offsets: Longs,
    ids: Ids,
    clicks: Csr,
    clues: Clues,
    tally: _Tally,
    chosen: Longs,
    choices: Bytes,
) -> None:
    for mention in range(len(groups)):
        ahead = min(mention + AHEAD, len(groups) - 1)
        prefetch(senses.offsets, groups[ahead])
        prefetch(clues.favorites, groups[ahead])
        for place in range(offsets[mentions.texts[ahead]], offsets[mentions.texts[ahead] + 1]):
            prefetch(clues.context.indptr, ids[place])
        for edge in range(clicks.indptr[mentions.texts[ahead]], clicks.indptr[mentions.texts[ahead] + 1]):
            prefetch(clues.clicks.indptr, clicks.indices[edge])

        query, group, match = mentions.texts[mention], groups[mention], mentions.matches[mention]
        best = first = senses.offsets[group]
        end = senses.offsets[group + 1]
        if end - first > 1:
            count: Any = np.int64(0)  # a plain 0 would compile each helper a second time
            for place in range(offsets[query], offsets[query + 1]):
                if not 0 <= place - mentions.starts[mention] < mentions.lengths[mention]:
                    count = _add_row(clues.context, ids[place], first, end, 0.0, tally, count)
            for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
                weight = np.float64(clicks.values[edge])
                count = _add_row(clues.clicks, clicks.indices[edge], first, end, weight, tally, count)
            if count:
                best, choices[mention] = _best_sense(senses, clues, tally, first, count)
            else:
                best, choices[mention] = clues.favorites[group, 0], clues.favorites[group, 1]

        # A word that is typed right vouches for the typo beside it.
        if match != EXACT and not (match == TYPO and mentions.lengths[mention] > 1):
            agreeing, telling = _weigh_clicks(clicks, query, clues, best)
            if telling and (2 * agreeing < telling if match == PART else not agreeing):
                best = -1
        chosen[mention] = best


@helper
def _add_row(matrix: Csr, row: int, first: int, end: int, weight: float, tally: _Tally, count: int) -> int:
    """Credit the senses from `first` to `end` with a resource's clicks or, without a weight, with a word."""
    for entry in range(first_from(matrix, row, first), matrix.indptr[row + 1]):
        if matrix.indices[entry] >= end:
            break
        place = matrix.indices[entry] - first
        tally.places[count] = place
        count += not (tally.merits[place, 0] or tally.merits[place, 1])
        tally.merits[place, 0] += weight == 0
        tally.merits[place, 1] += weight * matrix.values[entry]
    return count


@helper
def _best_sense(senses: Senses, clues: Clues, tally: _Tally, first: int, count: int) -> tuple[int, int]:
    """The best of the tallied senses, and the criterion on which it beat its closest rival."""
    best, choice = tally.places[0], 0
    for rival in tally.places[1:count]:
        criterion, lead = BY_CONTEXT, tally.merits[rival, 0] - tally.merits[best, 0]
        if not lead:
            criterion, lead = BY_CLICKS, tally.merits[rival, 1] - tally.merits[best, 1]
        one, other = senses.entities[first + rival], senses.entities[first + best]
        if not lead:
            criterion, lead = BY_PRIOR, clues.priors[one] - clues.priors[other]
        if not lead:
            criterion, lead = BY_POPULARITY, clues.popularity[one] - clues.popularity[other]
        if not lead:
            criterion, lead = BY_ID, other - one
        best, choice = (rival, criterion) if lead > 0 else (best, max(choice, criterion))
    choice = max(choice, BY_CONTEXT if tally.merits[best, 0] else BY_CLICKS)  # against those without a clue
    for place in tally.places[:count]:
        tally.merits[place, 0] = tally.merits[place, 1] = 0
    return first + best, choice


@helper
def _weigh_clicks(clicks: Csr, query: int, clues: Clues, sense: int) -> tuple[float, float]:
    """A query's clicks on the resources of this entity, and on those of any."""
    agreeing = telling = 0.0
    for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
        if clues.claimed[clicks.indices[edge]]:
            telling += clicks.values[edge]
            agreeing += clicks.values[edge] * (value_at(clues.clicks, clicks.indices[edge], sense) > 0)
    return agreeing, telling
