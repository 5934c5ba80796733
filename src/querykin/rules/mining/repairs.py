"""Words that searchers type, but that the titles they then click write in another way."""

from functools import cache
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from querykin.rules.log_stats import Searches, busiest, largest
from querykin.rules.mining.candidate import DOUBTFUL, LEAST_CONFIDENCE, MOST_CANDIDATES, Candidate
from querykin.rules.mining.kinship import LONGEST_CLIPPING, Kinship, Spelled, kinship
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.phrase_match import tokens_of
from querykin.text.standard_analyzer import differing, runs_in
from querykin.text.words import Words

_LONGEST_SOURCE, _LONGEST_TARGET = 3, 4
_TITLES_READ = 3
_TITLES_READ_FOR_A_NUMBER = 30  # which turns up in titles of every sort
_PRIOR_CLICKS = 3
_LEAST_LIFT = 5

Kin = tuple[str, str, Kinship]


def typed_phrases(searches: Searches, terms: list[str]) -> list[str]:
    """Short runs of words that pass the privacy floor: the given ones, and those of offered queries."""
    offered = np.flatnonzero(searches.graph.queries.offered[searches.head])[:MOST_CANDIDATES]
    runs = (run for query in offered for run in runs_in(tokens_of(searches.words, query), _LONGEST_SOURCE))
    return sorted({*runs, *terms})


def title_repairs(searches: Searches, simulator: SearchSimulator, phrases: list[str]) -> list[Candidate]:
    clicks = searches.holding(phrases) @ simulator.clicks
    missed = clicks - clicks.multiply(simulator.index.holding(phrases))
    chosen = busiest(missed.sum(axis=1), MOST_CANDIDATES)
    phrases, clicks, missed = [phrases[n] for n in chosen], clicks[chosen], missed[chosen]
    clicked = largest(missed, _TITLES_READ_FOR_A_NUMBER)
    clicked = [
        row if phrase.isdigit() else row[:_TITLES_READ] for phrase, row in zip(phrases, clicked, strict=True)
    ]
    kin = kin_in_titles(simulator.index.words, phrases, clicked)
    number = {phrase: n for n, phrase in enumerate(phrases)}
    rows = np.array([number[source] for source, _, _ in kin], np.int64)
    holders = simulator.index.holding([target for _, target, _ in kin])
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
    if kind == "abbreviation" and " " not in source and source.startswith(target):
        confidence = min(confidence, DOUBTFUL)  # "gal" stands for "gallon", but "air" not for "aircon"
    reason = (
        f"Of {clicks:,.0f} clicks after a search with “{source}”, "
        f"{explained:,.0f} went to titles that say “{target}” instead."
    )
    return Candidate(source, target, kind, confidence, reason)


def kin_in_titles(titles: Words, phrases: list[str], clicked: list[list[int]]) -> list[Kin]:
    """Each phrase with the runs of words like it in its `clicked` titles."""
    spelled = cache(Spelled.of)

    @cache
    def read(title: int) -> tuple[list[str], list[str], list[str]]:
        tokens = tokens_of(titles, title)
        keys = runs_in([spelled(token).key for token in tokens], _LONGEST_TARGET, "")
        return tokens, runs_in(tokens, _LONGEST_TARGET), keys

    found = {}
    for phrase, numbers in zip(phrases, clicked, strict=True):
        typed, words = spelled(phrase), phrase.split()
        for tokens, runs, keys in map(read, numbers):
            if set(words).issubset(tokens):
                continue
            near = process.extract(typed.key, keys, scorer=OSA.distance, score_cutoff=2, limit=None)
            likely = [runs[place] for _, _, place in near]
            likely += [
                token for token in tokens if token[0] == phrase[0] or (typed.value and spelled(token).value)
            ]
            if len(words) == 1 and typed.letters <= LONGEST_CLIPPING:
                likely += [run for run in runs if run[0] == phrase[0]]
            for run in likely:
                if (kin := kinship(typed, spelled(run))) and differing(phrase, run) == (phrase, run):
                    found[phrase, run] = kin
    return [(source, target, kin) for (source, target), kin in found.items()]
