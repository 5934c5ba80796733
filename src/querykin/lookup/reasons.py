"""Why a pair has its relation, in sentences."""

import re
from collections.abc import Iterator

import numpy as np

from querykin.core.results import Change, Overlap, Placing
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.structures import Lexicon
from querykin.lookup.neighbors import TELLING_CLICKS
from querykin.lookup.rewrite import MOST_WORDS, is_filler, swaps_of, terms_at
from querykin.model.store import Store
from querykin.text.wordnet.similarity import Grounding

ALIKE, PARTLY_ALIKE = 0.95, 0.4
"""The cosines of clicks from which results are called the same, and partly the same."""
NUMBER = re.compile(r"\d+(?:[.,/]\d+)*")
PHRASES = {
    "same": "means the same as",
    "broader": "is broader than",
    "narrower": "is narrower than",
    "sibling": "is another choice of the same sort as",
    "related": "is related to, but not the same as,",
}
_KINDS = {
    "spelling": "is another spelling of",
    "spacing": "differs only in spaces or punctuation from",
    "inflection": "is another form of the word",
    "abbreviation": "stands for",
    "synonym": "is used in place of",
}


def query_reasons(store: Store, a: int, b: int, placings: list[Placing], clicks: Overlap) -> list[str]:
    """Return sentences on two queries: their relation, words, clicks and reformulations."""
    graph, lexicon = store.graph, store.lexicon
    if not (graph and lexicon):
        return []
    first, second = graph.queries.texts[a], graph.queries.texts[b]
    return [
        *_verdict(first, second, placings, "fused"),
        *_of_words(lexicon, first, second, store.facts["tagging"]),
        _of_clicks(first, second, clicks),
        *_of_reformulations(graph, a, b, store.facts["privacy_floor"]),
    ]


def term_reasons(store: Store, a: str, b: str, placings: list[Placing]) -> list[str]:
    """Return sentences on two terms: their relation, the measures that list them, and WordNet's view."""
    if not (store.lexicon and "vote" in store.methods("terms")):
        return []
    measures = [placing for placing in placings if placing.method != "vote"]
    voters = [placing.method for placing in measures if placing.rank]
    reasons = [*_verdict(a, b, placings, "vote"), *_of_words(store.lexicon, a, b, True)]
    if voters:
        reasons.append(f"{len(voters)} of the {len(measures)} measures list it: {', '.join(voters)}.")
    return [*reasons, *_of_dictionary(a, b)]


def _verdict(a: str, b: str, placings: list[Placing], method: str) -> Iterator[str]:
    for placing in placings:
        if placing.method == method and placing.relation:
            how = f" ({placing.kind}, confidence {min(placing.score or 0, 0.99):.0%})" if placing.kind else ""
            yield f'"{b}" {PHRASES[placing.relation]} "{a}"{how}.'
        elif placing.method == method:
            yield f'"{b}" is not among the nearest to "{a}" that may be shown.'


def _of_words(lexicon: Lexicon, a: str, b: str, whole: bool) -> Iterator[str]:
    """Yield a sentence on each learnt swap that brings two texts closer, and on the words that are left."""
    sides = [a.split()[:MOST_WORDS], b.split()[:MOST_WORDS]]
    while steps := _closer(lexicon, sides):
        for change in steps:
            yield _of_swap(change)
    if whole:
        return
    own, other = ([word for word in sides[n] if word not in sides[1 - n]] for n in (0, 1))
    own, other = ([word for word in words if not is_filler(lexicon, word)] for words in (own, other))
    numbers = [NUMBER.findall(" ".join(words)) for words in (own, other)]
    if filler := [word for word in sorted({*sides[0]} ^ {*sides[1]}) if is_filler(lexicon, word)]:
        yield f"Filler in this log, which does not change what people click: {_quoted(filler)}."
    if all(numbers) and numbers[0] != numbers[1]:
        yield f"The numbers differ: {', '.join(numbers[0])} against {', '.join(numbers[1])}."
    elif own and other:
        yield f'One has "{" ".join(own)}" where the other has "{" ".join(other)}".'
        yield from _of_dictionary(" ".join(own), " ".join(other))
    else:
        yield from (_of_extra_word(lexicon, word) for word in own + other)


def _closer(lexicon: Lexicon, sides: list[list[str]]) -> list[Change]:
    """Apply the one or two swaps that add to the shared words and leave the fewest others."""

    def swapped(words: list[str]) -> list[tuple[list[str], list[Change]]]:
        spans = [span for start in range(len(words)) for span in terms_at(lexicon, words, start)]
        return [(words, [])] + [
            ([*words[:start], *change.written.split(), *words[end:]], [change])
            for start, end, term in spans
            for change in swaps_of(lexicon, term)
        ]

    shared, unshared = len({*sides[0]} & {*sides[1]}), len({*sides[0]} ^ {*sides[1]})
    others = swapped(sides[1])
    options = [
        (first + second, one, other)
        for one, first in swapped(sides[0])
        for other, second in others
        if len({*one} & {*other}) > shared and len({*one} ^ {*other}) < unshared
    ]
    if not options:
        return []
    steps, sides[0], sides[1] = min(options, key=lambda o: (len({*o[1]} ^ {*o[2]}), len(o[0])))
    return steps


def _of_swap(change: Change) -> str:
    typed, written = change.typed, change.written
    if change.kind == "abbreviation" and len(typed) > len(written):
        typed, written = written, typed
    sentence = f'"{typed}" {_KINDS[change.kind]} "{written}"'
    if tried := change.kept + change.changed:
        return f"{sentence}: swapping them keeps the clicks in {change.kept} of {_searches(tried)}."
    return f"{sentence}."


def _of_extra_word(lexicon: Lexicon, word: str) -> str:
    term = lexicon.find(word)
    kept, changed = (0, 0) if term is None else (lexicon.kept_without[term], lexicon.changed_without[term])
    if not kept + changed:
        return f'Only one has "{word}", and the log does not show that it makes no difference.'
    tried = _searches(kept + changed)
    return f'Only one has "{word}". Leaving it out changes the clicks in {changed} of {tried}.'


def _of_dictionary(a: str, b: str) -> Iterator[str]:
    wordnet, pair = Grounding([a, b]), (np.array([0]), np.array([1]))
    if wordnet.opposition(*pair)[0]:
        yield f'WordNet lists "{a}" and "{b}" as opposites.'
    elif wordnet.synonymy(*pair)[0] and not wordnet.share_base(*pair)[0]:
        yield f'WordNet gives "{a}" and "{b}" a sense in common.'


def _of_clicks(a: str, b: str, clicks: Overlap) -> str:
    fewest, name = min((clicks.total_a, a), (clicks.total_b, b))
    if not fewest:
        return f'Nobody clicked a result for "{name}".'
    if not clicks.count:
        finding = "People click no result for both"
    elif clicks.cosine >= ALIKE:
        finding = "People click the same results for the two"
    elif clicks.cosine >= PARTLY_ALIKE:
        finding = "People click partly the same results for the two"
    else:
        finding = "People click mostly other results for the two"
    thin = f', but "{name}" has only {fewest} {"click" if fewest == 1 else "clicks"}, which proves little'
    return f"{finding}{thin if fewest < TELLING_CLICKS else ''}."


def _of_reformulations(graph: ClickGraph, a: int, b: int, floor: int) -> Iterator[str]:
    """Yield how many people typed one query after the other, if they pass the privacy floor."""
    if not graph.reformulations:
        return
    texts = graph.queries.texts
    for first, then in ((a, b), (b, a)):
        following, users = graph.reformulations.row(first)
        if (count := int(users[following == then].sum())) >= max(floor, 2):
            yield f'{count:,} people typed "{texts[then]}" right after "{texts[first]}".'


def _quoted(words: list[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


def _searches(count: int) -> str:
    return f"{count:,} {'search' if count == 1 else 'searches'} tried"
