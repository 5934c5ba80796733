"""Completing what someone has begun to type."""

from collections.abc import Callable, Iterator

import numpy as np

from querykin.core.results import Completion
from querykin.lexicon.structures import KEY_BYTES, Completions, completion_key
from querykin.text.normalize import fold

_FIRST_RANKS = 128
"""So many matches nearly always fill a list. Finding them among more is slow, so they are remembered."""
_TYPO_FROM = 4
"""With fewer letters, one edit leads to almost anything."""


def complete(
    completions: Completions, prefix: str, top: int, refuses: Callable[[str], bool] | None = None
) -> list[Completion]:
    """Return the heaviest queries that start with a prefix, one for each intent.

    After them come those with another spelling, and then a later word, that starts so. If there is none of
    these, the prefix is tried with one typo mended. An empty prefix gives the heaviest of all.
    """
    key = completion_key(fold(prefix))
    if key and prefix[-1].isspace():
        key += " "
    found: list[Completion] = []
    intents: set[int] = set()
    texts, count = completions.texts, len(completions.weights)
    weight_of, intent_of = completions.weights.data, completions.intents.data
    is_cut = len(key.encode()) >= KEY_BYTES
    for rank in _ranks(completions, key):
        place = rank % count
        if intent_of[place] in intents:
            continue
        text = texts[place]
        if (refuses and refuses(text)) or (is_cut and key not in f"{completion_key(text)} "):
            continue
        intents.add(intent_of[place])
        found.append(Completion(text, weight_of[place]))
        if len(found) == top:
            break
    return found


def _ranks(completions: Completions, key: str) -> Iterator[int]:
    """Yield the ranks of the keys that start with a text, the best first."""
    start, stop = completions.index.searchsorted(np.array(_bounds(key), completions.index.dtype)).tolist()
    if start == stop:
        yield from _ranks_despite_typo(completions, key)
        return
    ranks = completions.ranks[start:stop]
    if len(ranks) <= _FIRST_RANKS:
        yield from sorted(ranks.tolist())
        return
    if not (first := completions.best_ranks.get((start, stop))):
        first = np.sort(np.partition(ranks, _FIRST_RANKS)[:_FIRST_RANKS]).tolist()
        completions.best_ranks[start, stop] = first
    yield from first
    yield from np.sort(ranks)[_FIRST_RANKS:].tolist()


def _bounds(key: str) -> tuple[bytes, bytes]:
    """Return two keys between which all those sort that start with a text. UTF-8 never has the byte 255."""
    start = key.encode()[: KEY_BYTES - 1]
    return start.removesuffix(b" "), start + b"\xff"


def _ranks_despite_typo(completions: Completions, key: str) -> list[int]:
    if not _TYPO_FROM <= len(key) < KEY_BYTES:
        return []
    index = completions.index
    bounds = np.array([_bounds(mended) for mended in _one_edit_from(key, completions.letters)], index.dtype)
    spans = index.searchsorted(bounds.reshape(-1, 2))
    matches = [completions.ranks[start:stop] for start, stop in spans[spans[:, 0] < spans[:, 1]].tolist()]
    return np.unique(np.concatenate(matches)).tolist() if matches else []


def _one_edit_from(key: str, letters: str) -> Iterator[str]:
    """Yield the texts with a letter left out, swapped, changed or added. Another digit is no typo."""
    for place, typed in enumerate(key):
        before, after = key[:place], key[place + 1 :]
        yield from (before + letter + typed + after for letter in f"{letters} ")
        if not typed.isdigit():
            yield before + after
            yield before + after[:1] + typed + after[1:]
            yield from (before + letter + after for letter in letters)
