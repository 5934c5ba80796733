"""Which queries and terms may be shown to someone who did not ask for them."""

from typing import Any

import numpy as np

from querykin.core.arrays import Bools, Longs, Texts
from querykin.graphs.structures import Vocabulary

_EMAIL = r"[^ @]@[^ @]+\.\pL\pL|[^ @]@(gmail|hotmail|yahoo|outlook|icloud|aol)|\w ?@ ?\w+\.(com|net|org)"
_GAP = r"[ .()/-]{0,3}"
_PHONE_OR_CARD = "|".join(
    [
        r"\d{10}",
        rf"\+ ?(\d{_GAP}){{7}}\d",
        rf"\b0(\d{_GAP}){{7}}\d",  # a national number with its leading zero
        rf"\b\d{{3}}{_GAP}\d{{3}}{_GAP}\d{{3,4}}\b",
        r"\b\d{3}-(\d\d-)?\d{4}\b",
        r"\b\d{2,5}[ .-]\d{4,6}[ .-]\d{4,6}\b",  # also the start of any card number in groups
        r"\b\d{5}[ .-]\d{5}\b",
    ]
)
_PERSONAL = f"{_EMAIL}|{_PHONE_OR_CARD}"


def looks_personal(column: str) -> str:
    """SQL for whether a text holds an e-mail address, or a phone or card number."""
    return f"regexp_matches({column}, '{_PERSONAL}')"


def personal_among(texts: Texts) -> Bools:
    import pyarrow.compute as pc

    return np.array(pc.match_substring_regex(texts.arrow(), _PERSONAL))


def vocabulary_of(table: Any, floor: int) -> Vocabulary:
    """From an Arrow table of `text`, `frequency`, `users` and `personal`, in text order."""
    frequency, users = (np.array(table[name], np.int64) for name in ("frequency", "users"))
    personal = np.array(table["personal"], np.bool_)
    return vocabulary_from(Texts.of(table["text"]), frequency, users, personal, floor)


def vocabulary_from(texts: Texts, frequency: Longs, users: Longs, personal: Bools, floor: int) -> Vocabulary:
    return Vocabulary(texts, frequency, users, personal, (users >= floor) & ~personal)
