"""How many sweeps each of FolkRank's lists gets.

As a rule a panel is swept until its last changes show that little error is left, which takes three sweeps
at least. On a large, well-mixed graph two are enough for most terms. So a pilot sample is settled first. It
shows how much error was left after the second sweep for each unit of change in that sweep, and any other
term whose second change is small by that measure stops there.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Longs
from querykin.core.workers import spans
from querykin.measures.job import Job
from querykin.measures.terms.drafts import Draft, Terms, drafts
from querykin.measures.terms.entries import keys_for
from querykin.measures.terms.machine import LANES
from querykin.measures.terms.sweeps import Sweeper

_TOLERANCE = 0.015
"""The error that may be left in any listed score, as a share of the list's largest."""
_MISSES = 0.012
"""The share of the places that may be left with the wrong term."""
_FASTEST_RATE = 0.3
"""Without a pilot, a sweep is never trusted to have shrunk the error to less than this share."""
_HEAD_TERMS = LANES
_PILOT_TERMS = 4 * LANES
_PILOT_TOLERANCE = 0.02
"""Looser than `_TOLERANCE`, as it goes by the worst case in the whole pilot."""
_LARGEST_SECOND_CHANGE = 0.135
"""Guards terms unlike any in the pilot: if steps shrink at a steady rate, this leaves an error under 3%."""


class _Outcome(NamedTuple):
    """Arrays are by term."""

    keys: Longs
    second_changes: Doubles
    errors_then: Doubles
    """How far the scores were from settled after the second sweep."""
    misses_then: Doubles


def settled_keys(sweeper: Callable[[], Sweeper], terms: Terms, job: Job) -> Longs:
    """Each term node's list."""
    keys = keys_for(job.cut)

    def run(sources: Longs, finish: Callable[[Iterator[Draft], float], _Outcome]) -> _Outcome:
        def block(start: int, stop: int) -> _Outcome:
            panel = sources[start:stop]
            return finish(drafts(sweeper().settle(panel), terms, panel), terms.damping)

        blocks = job.workers.spread(block, spans(len(sources), LANES))
        outcome = _Outcome(*map(np.concatenate, zip(*blocks, strict=True)))
        keys[sources] = outcome.keys
        return outcome

    unsettled = np.arange(len(keys))
    # The most frequent terms have the smallest scores beside their errors, and are no guide to the others.
    head, tail = unsettled[:_HEAD_TERMS], unsettled[_HEAD_TERMS:]
    if len(tail) > _PILOT_TERMS:
        sample = tail[np.linspace(0, len(tail) - 1, _PILOT_TERMS).astype(np.int64)]
        pilot, rest = run(sample, _settle), np.setdiff1d(tail, sample)
        if limit := _safe_second_change(pilot):
            rest = rest[run(rest, _stop_at_two).second_changes > limit]
        unsettled = np.r_[head, rest]
    run(unsettled, _settle)
    return keys


def _safe_second_change(pilot: _Outcome) -> float | None:
    """The largest that lets a term stop early, unless that is unsafe or would not pay."""
    usual = np.median(pilot.second_changes)
    limit = _PILOT_TOLERANCE / (pilot.errors_then / np.maximum(pilot.second_changes, usual)).max()
    limit = min(limit, _LARGEST_SECOND_CHANGE)
    # A term above the limit has to start again.
    pays = np.mean(pilot.second_changes > limit) < 1 / 3
    return float(limit) if pays and pilot.misses_then.mean() <= _MISSES else None


def _stop_at_two(drafts: Iterator[Draft], _damping: float) -> _Outcome:
    _, second = islice(drafts, 2)
    return _Outcome(second.keys, second.changes, *np.zeros((2, len(second.keys))))


def _settle(drafts: Iterator[Draft], damping: float) -> _Outcome:
    keys, second_changes, errors_then, misses_then = _stop_at_two(drafts, damping)
    before = second_changes
    for draft in drafts:
        keys, changes, newcomers = draft
        rates = np.clip(changes / before, _FASTEST_RATE, max(damping**2, _FASTEST_RATE))
        to_come, before = rates / (1 - rates), changes
        errors_then += changes
        misses_then += newcomers
        if (changes * to_come).max() <= _TOLERANCE and (newcomers * to_come).mean() <= _MISSES:
            break
    return _Outcome(keys, second_changes, errors_then, misses_then)
