"""Correcting and expanding any text with a model's lexicon. Only terms over the privacy floor take part."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from querykin.core.errors import QuerykinError
from querykin.core.results import RELATIONS, Change, Expansion, Rewrite
from querykin.lexicon.structures import INFLECTION, LONGEST_PHRASE, SPACING, SPELLING, Lexicon, Swaps
from querykin.model.store import Store
from querykin.text.language import language_named, unsegment
from querykin.text.normalize import LETTER, fold, strip_accents

if TYPE_CHECKING:
    from querykin.lookup.spelling import Corrector

MOST_WORDS = 32
_EXPANSIONS = 10
_CORRECT_FROM = 0.4
"""The least probability of a guess, which must also be likelier than the word as typed."""
_BY_RULE = 0.9
"""The confidence given to a change of punctuation, accents or inflection that the log has not tried."""
_WORDS = re.compile(rf"(?:{LETTER}|\d)+")
_LETTERS = re.compile(f"{LETTER}+")
_PIECES = re.compile(rf"{LETTER}+|\d+(?:[.,/]\d+)*")
_MEANINGFUL_SIGN = re.compile(r"""[+#%$€£<>@]|\d["']|^[.-]\d""")
_LONGEST_CODE = 4
"""So few letters beside a number are part of a model's name, in which one letter makes another model."""

Span = tuple[int, int, int]
"""A term's first word, the word after its last, and its id."""


class Allowed(Protocol):
    """Says whether a text may be offered for a typed one in some relation. An empty one drops a word."""

    def __call__(self, typed: str, offered: str, relation: str | None = "same") -> bool: ...


def allow_all(typed: str, offered: str, relation: str | None = "same") -> bool:
    return True


def rewrite(store: Store, text: str, allowed: Allowed = allow_all) -> Rewrite:
    """Return a text's corrected form, that form without filler, and other ways to say it."""
    if not (lexicon := store.lexicon):
        raise store.lacks("fused")
    query, tagging = fold(text), store.facts["tagging"]
    typed = language_named(lexicon.language_code).segment(query).split()
    if len(typed) > MOST_WORDS:
        raise QuerykinError(f"That text has {len(typed):,} words. At most {MOST_WORDS} are rewritten.")
    corrected, corrections = correct(lexicon, [query] if tagging else typed, allowed)
    words = corrected if tagging else " ".join(corrected).split()
    meaningful = [word for word in words if not is_filler(lexicon, word, allowed)] or words
    found = sorted(_expansions(lexicon, words), key=lambda expansion: -expansion.change.confidence)
    distinct: dict[str, Expansion] = {}
    for expansion in found:
        if expansion.text != query and allowed(expansion.change.typed, expansion.change.written):
            distinct.setdefault(expansion.text, expansion)
    spelt = _joined(words) if corrections else query
    without_filler = _joined(meaningful) if meaningful != words else spelt
    return Rewrite(query, spelt, corrections, without_filler, list(distinct.values())[:_EXPANSIONS])


def correct(
    lexicon: Lexicon,
    words: list[str],
    allowed: Allowed = allow_all,
    weights: Mapping[str, float] | None = None,
) -> tuple[list[str], list[Change]]:
    """Return the words with their corrections made, and those corrections.

    `weights` replace the shipped ones.
    """
    written: list[str] = []
    changes, start = [], 0
    while start < len(words):
        learnt = _learnt_correction(lexicon, words, start)
        change = learnt
        # Where the log has taught a correction of plain words, the rest of the query may still overrule it.
        if not learnt or (learnt.typed + learnt.written).replace(" ", "").isalpha():
            guessed = _repunctuated(lexicon, words[start]) or _guess(
                lexicon, written, words[start:], learnt, weights
            )
            change = guessed or (learnt if learnt and not _is_matter_of_style(lexicon, learnt) else None)
        if change and allowed(change.typed, change.written):
            changes.append(change)
            written.append(change.written)
            start += max(_word_count(words[start:], change.typed), 1)
        else:
            written.append(words[start])
            start += 1
    return written, changes


def is_filler(lexicon: Lexicon, word: str, allowed: Allowed = allow_all) -> bool:
    """Return whether a word makes no difference to a search, and may be left out."""
    term = lexicon.find(word)
    return term is not None and bool(lexicon.filler[term]) and allowed(word, "")


def variants_of(lexicon: Lexicon, terms: set[str]) -> dict[str, str]:
    """Return the misspellings, spacings and inflections of some terms, each with its term."""
    swaps, texts = lexicon.swaps, lexicon.terms.texts
    ids = [term for term in map(lexicon.find, terms) if term is not None]
    found = swaps.at(np.isin(swaps.standard, ids) & np.isin(swaps.relation, (SPELLING, SPACING, INFLECTION)))
    return {texts[variant]: texts[term] for variant, term in zip(found.variant, found.standard, strict=True)}


def terms_at(lexicon: Lexicon, words: list[str], start: int) -> Iterator[Span]:
    """Yield the terms that start at a word, the longest first."""
    for end in range(min(start + LONGEST_PHRASE, len(words)), start, -1):
        if (term := lexicon.find(_joined(words[start:end]))) is not None:
            yield start, end, term


def swaps_of(lexicon: Lexicon, term: int) -> list[Change]:
    """Return every other way to write a term, other than a misspelling or another spacing of it."""
    swaps = lexicon.swaps
    back = [
        place for place in np.flatnonzero(swaps.standard == term).tolist() if not _corrects(lexicon, place)
    ]
    forwards = [_change(lexicon, swaps, place) for place in _places_of(swaps, term)]
    return forwards + [_change(lexicon, swaps, place, backwards=True) for place in back]


def _joined(words: list[str]) -> str:
    return unsegment(" ".join(words))


def _word_count(words: list[str], typed: str) -> int:
    """Return how many of the first words make up a typed term."""
    return next((count for count in range(len(words) + 1) if _joined(words[:count]) == typed), 0)


def _places_of(swaps: Swaps, variant: int) -> range:
    return range(*np.searchsorted(swaps.variant, [variant, variant + 1]))


def _change(lexicon: Lexicon, swaps: Swaps, place: int, backwards: bool = False) -> Change:
    sides = lexicon.terms.texts[swaps.variant[place]], lexicon.terms.texts[swaps.standard[place]]
    return Change(
        sides[backwards],
        sides[not backwards],
        str(RELATIONS[swaps.relation[place]][1]),
        round(float(swaps.confidence[place]), 3),
        int(swaps.kept[place]),
        int(swaps.changed[place]),
    )


def _corrects(lexicon: Lexicon, place: int) -> bool:
    """Return whether a swap's variant is a mistake. What the catalogue spells so is none."""
    swaps, variant = lexicon.swaps, lexicon.swaps.variant[place]
    if swaps.relation[place] == SPACING:
        typed, usual = (
            _WORDS.findall(lexicon.terms.texts[term]) for term in (variant, swaps.standard[place])
        )
        # Other punctuation is no mistake, and nor is a word for a sign, as in "8 foot" and "8'".
        parted_wrongly = typed != usual and "".join(typed) == "".join(usual)
        return parted_wrongly and not (lexicon.in_titles is not None and lexicon.in_titles[variant])
    if lexicon.misspelt is None:  # format 1, where only a number in letters is a spelling and no mistake
        return bool(
            swaps.relation[place] == SPELLING and not lexicon.terms.texts[swaps.standard[place]].isdigit()
        )
    return bool(swaps.relation[place] == SPELLING and lexicon.misspelt[variant])


def _learnt_correction(lexicon: Lexicon, words: list[str], start: int) -> Change | None:
    for _, _, term in terms_at(lexicon, words, start):
        for place in _places_of(lexicon.swaps, term):
            if _corrects(lexicon, place):
                return _change(lexicon, lexicon.swaps, place)
    return None


def _is_matter_of_style(lexicon: Lexicon, change: Change) -> bool:
    """Return whether a spacing is of words that the catalogue has, as in "jack hammer" and "jackhammer"."""
    index = lexicon.spelling_index
    ids = [index.words.find(word) for word in change.typed.split()]
    return change.kind == "spacing" and all(word is not None and index.in_titles[word] for word in ids)


def _repunctuated(lexicon: Lexicon, word: str) -> Change | None:
    """Return the change to a known word that differs from an unknown one in punctuation or accents."""
    if (word.isascii() and word.isalpha()) or lexicon.find(word) is not None or _MEANINGFUL_SIGN.search(word):
        return None
    if word.isalpha() and lexicon.spelling_index.words.find(word) is not None:
        return None
    pieces = _PIECES.findall(strip_accents(word).replace("'", ""))
    for written in ("".join(pieces), " ".join(pieces)):
        intact = _PIECES.findall(written) == pieces or written.isalpha()
        if (
            written not in ("", word)
            and intact
            and all(lexicon.find(each) is not None for each in written.split())
        ):
            return Change(word, written, "spacing" if word.isascii() else "spelling", _BY_RULE)
    return None


def doubtful_pieces(
    before: list[str], rest: list[str]
) -> Iterator[tuple[re.Match[str], list[str], int, bool]]:
    """Yield each run of letters in `rest[0]` that may be corrected, with the arguments of `readings`."""
    token = rest[0]
    if _MEANINGFUL_SIGN.search(token) or "'" in token:
        return
    for run in _LETTERS.finditer(token):
        if run[0] == token or len(run[0]) > _LONGEST_CODE or not any(map(str.isdigit, token)):
            left = _PIECES.findall(" ".join([*before, token[: run.start()]]).replace("'", ""))
            right = _PIECES.findall(" ".join([token[run.end() :], *rest[1:]]).replace("'", ""))
            joinable = run[0] == token and len(rest) > 1 and rest[1].isalpha()
            yield run, [*left, run[0], *right], len(left), joinable


def corrector_of(lexicon: Lexicon, weights: Mapping[str, float] | None = None) -> "Corrector":
    from querykin.lookup.spelling import Corrector

    return Corrector(lexicon.spelling_index, language_named(lexicon.language_code), weights)


def _guess(
    lexicon: Lexicon,
    before: list[str],
    rest: list[str],
    learnt: Change | None,
    weights: Mapping[str, float] | None,
) -> Change | None:
    """Return the likeliest correction of the first of `rest` in its context. `learnt` gives the prior."""
    corrector = corrector_of(lexicon, weights)
    for run, words, place, joinable in doubtful_pieces(before, rest):
        if len(readings := corrector.readings(words, place, joinable)) < 2:
            continue
        taught = math.log(learnt.confidence / (1 - min(learnt.confidence, 0.99))) if learnt else 0
        is_taught = [
            learnt is not None and corrector.are_forms(" ".join(each.words), learnt.written)
            for each in readings
        ]
        probabilities = corrector.probabilities(readings, [taught * each for each in is_taught])
        probability, reading = max(zip(probabilities, readings, strict=True), key=lambda each: each[0])
        if learnt and " ".join(reading.words) == learnt.written:
            return learnt
        if probability > max(probabilities[0], _CORRECT_FROM):
            typed = " ".join(rest[: reading.typed_words])
            written = rest[0][: run.start()] + " ".join(reading.words) + rest[0][run.end() :]
            kind = "spacing" if written.replace(" ", "") == typed.replace(" ", "") else "spelling"
            return Change(typed, written, kind, round(min(probability, 0.99), 3))
    return None


def _expansions(lexicon: Lexicon, words: list[str]) -> Iterator[Expansion]:
    """Yield the other ways to say some words. Each makes one change, so that no synonyms are chained."""
    start = 0
    while start < len(words):
        found = ((end, swaps_of(lexicon, term)) for _, end, term in terms_at(lexicon, words, start))
        end, changes = next(((end, changes) for end, changes in found if changes), (start + 1, []))
        if (word := words[start]).isalpha() and lexicon.find(word) is None:
            changes = [
                Change(word, form, "inflection", _BY_RULE)
                for form in corrector_of(lexicon).inflections(word)[:1]
            ]
        counted = start > 0 and words[start - 1][-1:].isdigit()
        for change in changes:
            # "in" is an inch only after a number.
            unit = change.kind != "inflection" and len(change.typed) <= 2
            if unit and change.written.startswith(change.typed) and not counted:
                continue
            if not set(change.written.split()) & {*words[:start], *words[end:]}:
                yield Expansion(_joined([*words[:start], change.written, *words[end:]]), change)
        start = end
