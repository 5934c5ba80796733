"""Ways to type popular titles that are bound to come, whether or not the log has them yet.

They follow from the catalogue and from offered queries alone, so they tell nothing of a rare search.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from querykin.rules.log_stats import Searches, largest
from querykin.rules.mining.candidate import Candidate
from querykin.rules.mining.kinship import Spelled
from querykin.rules.rule import CONFIDENT
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.phrase_match import tokens_of
from querykin.text.standard_analyzer import ENGLISH_STOP_WORDS
from querykin.text.wordnet.database import shipped_wordnet

_QUERIES_READ = 1000
_LEAST_SEARCHES = 20
_MOST_RULES = 300
_LONGEST_SPAN = 3

Form = tuple[str, str, str]
"""What may be typed, the title's words for it, and the kind of difference."""


def foreseen_forms(
    searches: Searches, simulator: SearchSimulator, seen: set[str], same: list[Candidate]
) -> list[Candidate]:
    """For a `seen` phrase the log has the say: it counts only if `same` knows it as a matter of spacing."""
    settled = seen - {term for c in same if c.kind == "spacing" for term in (c.source, c.target)}
    offered = np.flatnonzero(searches.graph.queries.offered[searches.head])[:_QUERIES_READ]
    demand: Counter[Form] = Counter()
    for query, titles in zip(offered, largest(simulator.clicks[offered], 1), strict=True):
        for title in titles:
            ways = _forms(tokens_of(simulator.queries, query), tokens_of(simulator.index.words, title))
            demand.update(dict.fromkeys(ways, int(searches.volumes[searches.head[query]])))
    forms = [
        form for form, count in demand.most_common() if count >= _LEAST_SEARCHES and form[0] not in settled
    ]
    in_titles = searches.products([source for source, _, _ in forms]) or []
    found: dict[str, Candidate] = {}
    for (source, target, kind), products in zip(forms, in_titles, strict=True):
        if not products and len(found) < _MOST_RULES:
            reason = (
                f"{demand[source, target, kind]:,} searches went to titles with “{target}”. "
                f"Typed as “{source}”, they would have found nothing."
            )
            found.setdefault(
                source, Candidate(source, target, kind, CONFIDENT, reason, foreseen=source not in seen)
            )
    return list(found.values())


def _forms(typed: list[str], title: list[str]) -> Iterator[Form]:
    for word in title:
        if (bare := Spelled.of(word).key) != word and bare.isalpha():
            yield bare, word, "spacing" if word.isascii() else "spelling"
        if word in typed and word.endswith("s") and word[:-1] in shipped_wordnet().base_forms(word):
            yield word[:-1], word, "inflection"
    # People run together a name and its number.
    if len(typed) == 2 and typed[0][-1].isalpha() and typed[1][0].isdigit() and set(typed) <= set(title):
        span = title[title.index(typed[0]) : title.index(typed[1]) + 1]
        if 2 <= len(span) <= _LONGEST_SPAN and ENGLISH_STOP_WORDS.isdisjoint(span):
            yield "".join(typed), " ".join(span), "spacing"
