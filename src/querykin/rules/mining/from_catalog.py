"""What a catalogue does to the rules: they point at its words, and some follow from its titles alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from querykin.rules.log_stats import Searches, largest
from querykin.rules.mining.from_lexicon import HANDFUL, SAFE_FROM, Candidate
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.language import Language
from querykin.text.normalize import strip_accents
from querykin.text.phrase_match import tokens_of
from querykin.text.variants import in_digits, pieces_of

_QUERIES_READ = 1000
_LEAST_SEARCHES = 20
_MOST_FORESEEN = 300
_LONGEST_SPAN = 3

Form = tuple[str, str, str]
"""What may be typed, the title's words for it, and the kind of difference."""


def towards_products(searches: Searches, candidates: list[Candidate]) -> list[Candidate]:
    """Keep the directions whose target is in a title. A pair is turned round if only its source is."""
    found, pointed = _products(searches, candidates), []
    for c in candidates:
        if found[c.target]:
            pointed.append(replace(c, mutual=c.mutual and bool(found[c.source])))
        elif found[c.source] and c.kind != "narrower":
            pointed.append(replace(c, source=c.target, target=c.source, mutual=False))
    return pointed


def fragments(searches: Searches, candidates: list[Candidate]) -> set[str]:
    """Return the words that are mostly typed as half of a title's word, and say nothing by themselves."""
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


def foreseen_forms(
    searches: Searches, simulator: SearchSimulator, seen: set[str], same: list[Candidate], language: Language
) -> list[Candidate]:
    """Return rules for other ways to type popular titles, which may not be in the log yet.

    They follow from the titles and the offered queries alone, and so tell nothing of a rare search. A term
    that the log has `seen` gets one only if it is in a spacing pair of `same`.
    """
    settled = seen - {term for c in same if c.kind == "spacing" for term in (c.source, c.target)}
    offered = np.flatnonzero(searches.graph.queries.offered[searches.head])[:_QUERIES_READ]
    demand: Counter[Form] = Counter()
    for query, titles in zip(offered, largest(simulator.clicks[offered], 1), strict=True):
        for title in titles:
            ways = _forms(
                tokens_of(simulator.queries, query), tokens_of(simulator.index.words, title), language
            )
            demand.update(dict.fromkeys(ways, int(searches.volumes[searches.head[query]])))
    forms = [
        (source, target, kind)
        for (source, target, kind), count in demand.most_common()
        if (count > HANDFUL if kind == "number" else count >= _LEAST_SEARCHES and source not in settled)
    ]
    in_titles = searches.products([source for source, _, _ in forms]) or []
    found: dict[str, Candidate] = {}
    for (source, target, kind), products in zip(forms, in_titles, strict=True):
        if not products and len(found) < _MOST_FORESEEN:
            reason = (
                f"{demand[source, target, kind]:,} searches went to titles with “{target}”. "
                f"Typed as “{source}”, they would have found nothing."
            )
            foreseen = kind != "number" and source not in seen
            candidate = Candidate(source, target, kind, SAFE_FROM, reason, safe=True, foreseen=foreseen)
            found.setdefault(source, candidate)
    return list(found.values())


def _forms(typed: list[str], title: list[str], language: Language) -> Iterator[Form]:
    """Yield the ways in which someone who typed a query might miss the title that they wanted."""
    for word in title:
        bare = strip_accents("".join(pieces_of(word)))
        if bare != word and bare.isalpha() and not language.is_word(bare):
            yield bare, word, "spacing" if word.isascii() else "spelling"
        singular = word.removesuffix("s")
        if word in typed and language.is_inflection(word, singular) and language.is_word(singular):
            yield singular, word, "inflection"
    for name, number in pairwise(typed):
        value = in_digits(number, language.numerals)
        if not (name in title and name[-1].isalpha() and value[0].isdigit()):
            continue
        # The title may write the number in another way, and put another word before it.
        span = title[title.index(name) :][:_LONGEST_SPAN]
        end = next((n for n in range(1, len(span)) if in_digits(span[n], language.numerals) == value), None)
        if end is None:
            continue
        written = " ".join(span[: end + 1])
        if number not in title:
            yield f"{name} {number}", written, "number"
        # People also run together a name and its number.
        if len(typed) == 2 and number[0].isdigit() and not any(map(language.is_stop_word, span[:end])):
            yield name + number, written, "spacing"
