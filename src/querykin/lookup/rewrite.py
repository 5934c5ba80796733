"""Correcting and expanding any text with a model's lexicon. Only terms over the privacy floor take part."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from querykin.core.errors import QuerykinError
from querykin.core.results import RELATIONS, Change, Expansion, Rewrite
from querykin.lexicon.structures import LONGEST_PHRASE, SPACING, SPELLING, Lexicon
from querykin.lookup.guessing import guess
from querykin.model.store import Store
from querykin.text.normalize import fold

MOST_WORDS = 32
_EXPANSIONS = 10
_DIGITS = re.compile(r"\d")

Span = tuple[int, int, int]
"""A term's first word, the word after its last, and its id."""


Allowed = Callable[[str, str], bool]
"""Whether a typed term may give way to a written one. The written one is empty for dropping a word."""


def allow_all(typed: str, written: str) -> bool:
    return True


def rewrite(store: Store, text: str, allowed: Allowed = allow_all) -> Rewrite:
    if not (lexicon := store.lexicon):
        raise store.lacks("fused")
    query = fold(text)
    if len(query.split()) > MOST_WORDS:
        raise QuerykinError(
            f"That text has {len(query.split()):,} words. At most {MOST_WORDS} are rewritten."
        )
    words = [query] if store.facts["tagging"] else query.split()
    corrected, corrections = correct(lexicon, words, allowed)
    words = corrected if store.facts["tagging"] else " ".join(corrected).split()
    meaningful = [word for word in words if not (is_filler(lexicon, word) and allowed(word, ""))] or words
    found = sorted(_expansions(lexicon, words), key=lambda expansion: -expansion.change.confidence)
    found = [each for each in found if allowed(each.change.typed, each.change.written)]
    distinct = {expansion.text: expansion for expansion in reversed(found) if expansion.text != query}
    expansions = [expansion for expansion in found if distinct.get(expansion.text) is expansion]
    return Rewrite(query, " ".join(words), corrections, " ".join(meaningful), expansions[:_EXPANSIONS])


def correct(lexicon: Lexicon, words: list[str], allowed: Allowed) -> tuple[list[str], list[Change]]:
    """What the log has taught comes first. Words that it does not have are then guessed at."""
    written: list[str] = []
    changes, start = [], 0
    while start < len(words):
        change = _learnt_correction(lexicon, words, start) or guess(lexicon, words[start : start + 2])
        if change and (further := _learnt_correction(lexicon, [change.written], 0)):
            change = replace(change, written=further.written)
        change = change if change and allowed(change.typed, change.written) else None
        written.append(change.written if change else words[start])
        changes += [change] if change else []
        start += len(change.typed.split()) if change else 1
    return written, changes


def is_filler(lexicon: Lexicon, word: str) -> bool:
    term = lexicon.find(word)
    return term is not None and bool(lexicon.filler[term])


def terms_at(lexicon: Lexicon, words: list[str], start: int) -> Iterator[Span]:
    """The longest first."""
    for end in range(min(start + LONGEST_PHRASE, len(words)), start, -1):
        if (term := lexicon.find(" ".join(words[start:end]))) is not None:
            yield start, end, term


def swaps_of(lexicon: Lexicon, term: int) -> list[Change]:
    """Every other way to write a term, other than a misspelling or another spacing of it."""
    swaps = lexicon.swaps
    as_variant = range(*np.searchsorted(swaps.variant, [term, term + 1]))
    back = [_change(lexicon, place, True) for place in np.flatnonzero(swaps.standard == term).tolist()]
    wanted = [change for change in back if not _corrects(change)]
    return [_change(lexicon, place, False) for place in as_variant] + wanted


def _change(lexicon: Lexicon, place: int, backwards: bool) -> Change:
    swaps, texts = lexicon.swaps, lexicon.terms.texts
    sides = texts[swaps.variant[place]], texts[swaps.standard[place]]
    return Change(
        sides[backwards],
        sides[not backwards],
        str(RELATIONS[swaps.relation[place]][1]),
        round(float(swaps.confidence[place]), 3),
        int(swaps.kept[place]),
        int(swaps.changed[place]),
    )


def _corrects(change: Change) -> bool:
    """A number in letters is no mistake."""
    same_digits = _DIGITS.findall(change.typed) == _DIGITS.findall(change.written)
    return same_digits and change.kind in (RELATIONS[SPELLING][1], RELATIONS[SPACING][1])


def _learnt_correction(lexicon: Lexicon, words: list[str], start: int) -> Change | None:
    spans = terms_at(lexicon, words, start)
    return next((c for _, _, term in spans for c in swaps_of(lexicon, term) if _corrects(c)), None)


def _expansions(lexicon: Lexicon, words: list[str]) -> Iterator[Expansion]:
    """One change each, so that no two synonyms are chained."""
    start = 0
    while start < len(words):
        found = ((end, swaps_of(lexicon, term)) for _, end, term in terms_at(lexicon, words, start))
        end, changes = next(((end, changes) for end, changes in found if changes), (start + 1, []))
        counted = start > 0 and words[start - 1][-1:].isdigit()
        for change in changes:
            # "in" is an inch only after a number.
            if len(change.typed) <= 2 and change.written.startswith(change.typed) and not counted:
                continue
            if not set(change.written.split()) & {*words[:start], *words[end:]}:
                yield Expansion(" ".join([*words[:start], change.written, *words[end:]]), change)
        start = end
