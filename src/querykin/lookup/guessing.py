"""What a word that the model has never seen was meant to be."""

import re
import unicodedata

from querykin.core.results import Change
from querykin.lexicon.structures import Lexicon

_PIECES = re.compile(r"[^\W\d_]+|\d+(?:[.,/]\d+)*")
_MEANINGFUL_SIGN = re.compile(r"""[+#%$€£<>]|\d["']|^[.-]\d""")
_ONE_EDIT_FROM, _TWO_EDITS_FROM = 4, 8
_LONGEST_WORD = 40


def guess(lexicon: Lexicon, words: list[str]) -> Change | None:
    """A change to the first word, or to both. Numbers and dictionary words are never respelt."""
    word = words[0]
    unknown = [lexicon.find(each) is None for each in words]
    if len(words) > 1 and any(unknown) and words[1].isalpha() and lexicon.find("".join(words)) is not None:
        return Change(" ".join(words), "".join(words), "spacing", 0.9)
    if not unknown[0] or len(word) > _LONGEST_WORD or _MEANINGFUL_SIGN.search(word):
        return None
    bare = "".join(sign for sign in unicodedata.normalize("NFD", word) if not "\u0300" <= sign <= "\u036f")
    pieces = _PIECES.findall(unicodedata.normalize("NFC", bare))
    for written in ("".join(pieces), " ".join(pieces)) if pieces != [word] else ():
        if _PIECES.findall(written) in (pieces, [written] * written.isalpha()) and _known(lexicon, written):
            return Change(word, written, "spacing" if word.isascii() else "spelling", 0.9)
    for written in _other_number(word):
        if len(written) > 2 and word[-1].isalpha() and _known(lexicon, written):
            return Change(word, written, "inflection", 0.9)
    halves = [(word[:cut], word[cut:]) for cut in range(2, len(word) - 1)]
    split = next((both for both in halves if word.isalpha() and all(_known(lexicon, h) for h in both)), None)
    if _in_dictionary(word):
        return None
    if nearest := _nearest(lexicon, word, 1 if split else 2):
        return nearest
    return Change(word, " ".join(split), "spacing", 0.8) if split else None


def _other_number(word: str) -> list[str]:
    """The plural of a singular, or the reverse. "Brass" is no plural of "bras", nor "planes" of "plan"."""
    if not word.endswith("s"):
        return [f"{word}s"]
    return [] if word.endswith("ss") else [word[:-1], re.sub(r"(?<=[sxzho])es$", "", word)]


def _known(lexicon: Lexicon, text: str) -> bool:
    return bool(text) and all(lexicon.find(word) is not None for word in text.split())


def _in_dictionary(word: str) -> bool:
    from querykin.text.wordnet.database import shipped_wordnet

    return bool(shipped_wordnet().base_forms(word))


def _nearest(lexicon: Lexicon, word: str, most: int) -> Change | None:
    """Of the nearest words, the most used."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    # One sign changes the meaning of a size such as xxl, and of a word in Chinese, Japanese or Korean.
    if len(set(word)) <= 2 or any(unicodedata.east_asian_width(sign) == "W" for sign in word):
        return None
    allowed = min(most, (len(word) >= _ONE_EDIT_FROM) + (len(word) >= _TWO_EDITS_FROM))
    found = process.extract(word, lexicon.usual_terms, scorer=OSA.distance, score_cutoff=allowed, limit=None)
    for written, edits, _ in sorted(found, key=lambda match: match[1:]):
        # A letter beside a number names another model, and "un" or "wo" before a word its opposite.
        prefixed = edits > 1 and (word.endswith(written) or written.endswith(word))
        lettered = sum(sign.isalpha() for sign in word) >= _ONE_EDIT_FROM
        if _codes(written) == _codes(word) and lettered and not prefixed:
            return Change(word, written, "spelling", round(1 - edits / (2 * len(word)), 3))
    return None


def _codes(word: str) -> list[str]:
    """Its numbers, and the short runs of letters beside them."""
    pieces = _PIECES.findall(word)
    return [piece for piece in pieces if not piece.isalpha() or (len(pieces) > 1 and len(piece) < 4)]
