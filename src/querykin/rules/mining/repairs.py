"""Words that searchers type, but that the titles they then click write in another way."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from querykin.meaning.words import Words
from querykin.rules.mining.candidate import LEAST_CONFIDENCE, MOST_CANDIDATES, Candidate
from querykin.rules.mining.kinship import Kinship, Spelled, kinship
from querykin.rules.phrases import tokens_of
from querykin.rules.replay.effects import Trial
from querykin.rules.searches import Searches, busiest, largest
from querykin.rules.tokens import differing

_LONGEST_SOURCE, _LONGEST_TARGET = 3, 4
_TITLES_READ = 3
_PRIOR_CLICKS = 3
_LEAST_LIFT = 5

Kin = tuple[str, str, Kinship]


def typed_phrases(searches: Searches, terms: list[str]) -> list[str]:
    """Short runs of words that pass the privacy floor: the given ones, and those of offered queries."""
    offered = np.flatnonzero(searches.graph.queries.offered[searches.head])[:MOST_CANDIDATES]
    runs = (run for query in offered for run in runs_in(tokens_of(searches.words, query), _LONGEST_SOURCE))
    return sorted({*runs, *terms})


def title_repairs(searches: Searches, trial: Trial, phrases: list[str]) -> list[Candidate]:
    clicks = searches.holding(phrases) @ trial.clicks
    missed = clicks - clicks.multiply(trial.index.holding(phrases))
    chosen = busiest(missed.sum(axis=1), MOST_CANDIDATES)
    phrases, clicks, missed = [phrases[n] for n in chosen], clicks[chosen], missed[chosen]
    kin = kin_in_titles(trial.index.words, phrases, largest(missed, _TITLES_READ))
    number = {phrase: n for n, phrase in enumerate(phrases)}
    rows = np.array([number[source] for source, _, _ in kin], np.int64)
    holders = trial.index.holding([target for _, target, _ in kin])
    figures = zip(
        missed[rows].multiply(holders).sum(axis=1),
        missed.sum(axis=1)[rows],
        clicks.sum(axis=1)[rows],
        np.diff(holders.indptr) / holders.shape[1],
        strict=True,
    )
    candidates = [_weighed(pair, *counts) for pair, counts in zip(kin, figures, strict=True)]
    best: dict[Any, Candidate] = {}
    for candidate in sorted(candidates, key=lambda c: (-c.confidence, c.target)):
        if candidate.confidence >= LEAST_CONFIDENCE:
            # A word may be written in several ways, but it is the misspelling or abbreviation of only one.
            several = candidate.kind in ("number", "spacing", "inflection")
            best.setdefault((candidate.source, candidate.target if several else None), candidate)
            best.setdefault((candidate.source, None), candidate)
    return list(dict.fromkeys(best.values()))


def _weighed(kin: Kin, explained: float, missed: float, clicks: float, usual_share: float) -> Candidate:
    source, target, (kind, prior, by_chance) = kin
    trials = clicks if by_chance else missed if kind == "inflection" else explained
    confidence = (prior * _PRIOR_CLICKS + explained) / (_PRIOR_CLICKS + trials)
    if kind == "abbreviation" and explained / clicks < min(_LEAST_LIFT * usual_share, 0.9):
        confidence = 0  # any search would click titles with so common a word
    reason = (
        f"Of {clicks:,.0f} clicks after a search with “{source}”, "
        f"{explained:,.0f} went to titles that say “{target}” instead."
    )
    return Candidate(source, target, kind, confidence, reason)


def kin_in_titles(titles: Words, phrases: list[str], clicked: list[list[int]]) -> list[Kin]:
    spelled = cache(Spelled.of)

    @cache
    def runs_of(title: int) -> tuple[set[str], list[Spelled], list[str]]:
        tokens = tokens_of(titles, title)
        runs = [spelled(run) for run in runs_in(tokens, _LONGEST_TARGET)]
        return set(tokens), runs, [run.key for run in runs]

    found = {}
    for phrase, numbers in zip(phrases, clicked, strict=True):
        typed, words = spelled(phrase), phrase.split()
        for tokens, runs, keys in map(runs_of, numbers):
            if tokens.issuperset(words):
                continue
            near = process.extract(typed.key, keys, scorer=OSA.distance, score_cutoff=3, limit=None)
            likely = [runs[place] for _, _, place in near]
            likely += [
                run
                for run in runs
                if (run.key[0] == typed.key[0] and (len(words) == 1 or " " not in run.text))
                or (typed.value and run.value)
            ]
            for run in likely:
                if (kin := kinship(typed, run)) and differing(phrase, run.text) == (phrase, run.text):
                    found[phrase, run.text] = kin
    return [(source, target, kin) for (source, target), kin in found.items()]


def runs_in(tokens: list[str], longest: int) -> Iterator[str]:
    for start in range(len(tokens)):
        for stop in range(start + 1, min(start + longest, len(tokens)) + 1):
            yield " ".join(tokens[start:stop])
