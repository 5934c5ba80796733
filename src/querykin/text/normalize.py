"""The one way in which text is folded, for logs and look-ups alike."""

import re
import unicodedata
from typing import Any

# Unicode's default-ignorable characters (zero-width, direction marks, variation selectors) and surrogates.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]"
)
_TRADE_MARKS = re.compile(r"[™℠®©]+(?!\w)")
# Controls; a trade mark inside a word; the gap in `1½`, which NFKC alone would turn into eleven halves.
_GAPS = re.compile(r"[\x00-\x1f\x7f-\x9f™℠®©]|(?<=\d)(?=[¼-¾⅐-⅟↉])")
# Phones type curly quotes where keyboards type straight ones.
_MARKS = str.maketrans({"‘": "'", "’": "'", "´": "'", "′": "'", "“": '"', "”": '"', "″": '"', "⁄": "/"})
# NFKC takes the Thai and Lao vowel AM apart, and `lower` gives `İ` a second dot: forms that nobody types.
_REPAIRS = (("\u0e4d\u0e32", "\u0e33"), ("\u0ecd\u0eb2", "\u0eb3"), ("i\u0307", "i"))
_VOWEL_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0ece\u102b-\u103e\u17b6-\u17d3"
LETTER = rf"(?:[^\W\d_]|[{_VOWEL_MARKS}])"
"""A pattern for a letter, or for a vowel or tone mark, which in Hindi or Thai tells words apart."""
_ACCENTS = re.compile("[\u0300-\u036f]")
_LETTERS_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
)


def fold(text: str) -> str:
    """Fold compatibility forms, case and white space, and keep punctuation. Folding twice adds nothing."""
    while (folded := _fold_once(text)) != text:
        text = folded
    return text


def _fold_once(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = _GAPS.sub(" ", _TRADE_MARKS.sub("", _INVISIBLE.sub("", text)))
        text = unicodedata.normalize("NFKC", text.translate(_MARKS)).lower()
        for apart, whole in _REPAIRS:
            text = text.replace(apart, whole)
    return " ".join(text.lower().split())


def strip_accents(text: str) -> str:
    """Remove a folded text's Latin, Greek and Cyrillic accents: "crème" becomes "creme", and "ß" "ss"."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_LETTERS_WITHOUT_DECOMPOSITION)
    return unicodedata.normalize("NFC", bare)


def differing(a: str, b: str) -> tuple[str, str]:
    """Return two texts without the words that both start or end with."""
    one, other = a.split(), b.split()
    start = end = 0
    while start < min(len(one), len(other)) and one[start] == other[start]:
        start += 1
    while start + end < min(len(one), len(other)) and one[-1 - end] == other[-1 - end]:
        end += 1
    return " ".join(one[start : len(one) - end]), " ".join(other[start : len(other) - end])


def fold_all(texts: Any) -> Any:
    """Fold an Arrow array of strings. Python sees only the distinct ones that are not ASCII."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(texts, pa.ChunkedArray):
        return pa.chunked_array([fold_all(chunk) for chunk in texts.chunks], texts.type)
    folded = pc.ascii_lower(texts)
    untidy = pc.match_substring_regex(folded, r"[^ -~]|^ | $|  ")
    if not pc.any(untidy).as_py():
        return folded
    distinct = pc.dictionary_encode(folded.filter(untidy))
    spaced = pc.replace_substring_regex(distinct.dictionary, r"[\x00-\x20\x7f]+", " ")
    tidy = pc.ascii_trim_whitespace(spaced)
    foreign = pc.invert(pc.string_is_ascii(tidy))
    by_python = pa.array(map(fold, tidy.filter(foreign).to_pylist()), texts.type)
    tidy = pc.replace_with_mask(tidy, foreign, by_python)
    return pc.replace_with_mask(folded, untidy, tidy.take(distinct.indices))
