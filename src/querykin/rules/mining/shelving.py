"""What a catalogue does to the candidates."""

from collections import defaultdict
from dataclasses import replace

from querykin.rules.log_stats import Searches
from querykin.rules.mining.candidate import Candidate


def towards_products(searches: Searches, candidates: list[Candidate]) -> list[Candidate]:
    """Only the directions whose target is in a title. A pair is turned round if its source alone is."""
    found, pointed = _products(searches, candidates), []
    for c in candidates:
        if found[c.target]:
            pointed.append(replace(c, mutual=c.mutual and bool(found[c.source])))
        elif found[c.source] and c.kind != "narrower":
            pointed.append(replace(c, source=c.target, target=c.source, mutual=False))
    return pointed


def fragments(searches: Searches, candidates: list[Candidate]) -> set[str]:
    """Words that are mostly typed as one half of a title's word, and so say nothing by themselves."""
    found = _products(searches, spacing := [c for c in candidates if c.kind == "spacing"])
    pairs = (sorted((c.source, c.target), key=lambda term: term.count(" ")) for c in spacing)
    splits = sorted({split for whole, split in pairs if " " in split and found[whole] > found[split]})
    volumes = searches.volumes[searches.head]
    within: dict[str, float] = defaultdict(float)
    for split, volume in zip(splits, searches.holding(splits) @ volumes, strict=True):
        for word in split.split():
            within[word] += volume
    totals = searches.holding(list(within)) @ volumes
    return {word for word, total in zip(within, totals, strict=True) if within[word] > total / 2}


def _products(searches: Searches, candidates: list[Candidate]) -> dict[str, int]:
    terms = sorted({term for c in candidates for term in (c.source, c.target)})
    return dict(zip(terms, searches.products(terms) or [], strict=True))
