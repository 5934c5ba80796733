"""Choosing one entity for each mention, and dropping the inexact matches that clicks speak against."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bytes, Csr, Doubles, Ids, Longs
from querykin.core.jit import jit, jit_inline
from querykin.core.workers import Workers, spans_by_cost
from querykin.meaning.entities.clues import Clues
from querykin.meaning.entities.linked import CHOICES, EXACT, PART, SPACING, TYPO
from querykin.meaning.entities.names import Senses
from querykin.meaning.entities.spans import Mentions
from querykin.meaning.entities.sparse import value_at
from querykin.meaning.words import Words

_CRITERIA = len(CHOICES) - 2
_BLOCK_SENSES = 100_000


class Chosen(NamedTuple):
    """For each mention."""

    senses: Longs
    """-1 if it was dropped."""
    matches: Bytes
    choices: Bytes


def choose(
    mentions: Mentions, senses: Senses, words: Words, clicks: Csr, clues: Clues, workers: Workers
) -> Chosen:
    count = len(mentions.names)
    chosen = Chosen(np.empty(count, np.int64), mentions.matches.copy(), np.zeros(count, np.uint8))
    offsets = np.array(words.offsets)

    def choose_block(start: int, stop: int) -> None:
        merits = np.empty((2, _CRITERIA))
        _choose(mentions, senses, offsets, words.ids, clicks, clues, merits, start, stop, chosen)

    workers.map(choose_block, spans_by_cost(np.diff(senses.offsets)[mentions.names], _BLOCK_SENSES))
    return chosen


@jit
def _choose(
    mentions: Mentions,
    senses: Senses,
    offsets: Longs,
    ids: Ids,
    clicks: Csr,
    clues: Clues,
    merits: Doubles,
    start: int,
    stop: int,
    chosen: Chosen,
) -> None:
    for mention in range(start, stop):
        query, name, length = mentions.texts[mention], mentions.names[mention], mentions.lengths[mention]
        best, end = senses.offsets[name], senses.offsets[name + 1]
        first, choice = best, 0
        for sense in range(first, end if end - first > 1 else first):
            entity, row = senses.entities[sense], int(sense > first)
            context, affinity = 0, 0.0
            for place in range(offsets[query], offsets[query + 1]):
                if not 0 <= place - mentions.starts[mention] < length:
                    context += value_at(clues.context, entity, ids[place]) > 0
            for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
                affinity += clicks.values[edge] * value_at(clues.clicks, entity, clicks.indices[edge])
            merits[row, 0], merits[row, 1], merits[row, 2] = (
                senses.lengths[sense] == length,
                context,
                affinity,
            )
            merits[row, 3], merits[row, 4] = clues.priors[entity], clues.popularity[entity]
            if row:
                criterion = 0
                while criterion < _CRITERIA and merits[0, criterion] == merits[1, criterion]:
                    criterion += 1
                rival = entity != senses.entities[best]
                if criterion < _CRITERIA and merits[1, criterion] > merits[0, criterion]:
                    best, choice = sense, criterion + 1 if rival else choice
                    for column in range(_CRITERIA):
                        merits[0, column] = merits[1, column]
                elif rival:
                    choice = max(choice, criterion + 1)

        match = mentions.matches[mention]
        if match == EXACT and senses.lengths[best] != length:
            match = SPACING
        if match != EXACT and not (match == TYPO and length > 1):
            agreeing, telling = _weigh_clicks(clicks, query, clues, senses.entities[best])
            if telling and (2 * agreeing < telling if match == PART else not agreeing):
                best = -1
        chosen.senses[mention], chosen.matches[mention], chosen.choices[mention] = best, match, choice


@jit_inline
def _weigh_clicks(clicks: Csr, query: int, clues: Clues, entity: int) -> tuple[float, float]:
    """A query's clicks on the resources of this entity, and on those of any."""
    agreeing = telling = 0.0
    for edge in range(clicks.indptr[query], clicks.indptr[query + 1]):
        if clues.claimed[clicks.indices[edge]]:
            telling += clicks.values[edge]
            agreeing += clicks.values[edge] * (value_at(clues.clicks, entity, clicks.indices[edge]) > 0)
    return agreeing, telling
