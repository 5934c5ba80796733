"""Text as Lucene's standard analyser sees it, which is how most search engines are set up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Texts, offsets_of, ranges
from querykin.text.words import Words

_ENGLISH = (
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these "
    "they this to was will with"
)
ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())
"""What a `stop` filter removes unless it is given a list."""

# Unicode's word boundaries (UAX #29), without the rules for emoji and Hebrew quotes.
_LETTERS = r"(?:[^\PL\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]\pM*)+"
_TOKEN = (
    rf"(?:_*(?:{_LETTERS}(?:[.:'·]{_LETTERS})*|\p{{Nd}}+(?:[.,;']\p{{Nd}}+)*)_*)+"
    r"|[\p{Han}\p{Hiragana}]\pM*|[\p{Katakana}ー]+|\p{Thai}+"
)
_MEANINGFUL_MARK = (
    r"[^\pL\pM\p{Nd}\pP ]|[#&*%@\\§]"
    r"|(?:^| )[.-][\pL\pN]"  # .net, -5
    r"|[\pL\pN]-(?: |$)"  # a grade or a blood group
    r"""|\pN(?:"|'(?:$|[^\pL\pN]))"""  # inches and feet
)


def split_at_spaces(texts: Texts) -> Words:
    """Split as `split_words` does, but by Arrow, so that an export need not wait for numba to load."""
    pieces = pc.split_pattern(texts.arrow(), " ")
    words, offsets = pieces.values, pieces.offsets.to_numpy().astype(np.int64)
    if (filled := pc.not_equal(words, "")).false_count:
        words, offsets = words.filter(filled), offsets_of(np.array(filled))[offsets]
    numbered = words.dictionary_encode()
    return Words(Texts.of(numbered.dictionary), offsets, np.array(numbered.indices))


def tokenize(texts: Texts) -> Words:
    """Split folded texts into the analyser's tokens."""
    words = split_at_spaces(texts)
    spelled = words.vocabulary.arrow()
    unusual = pc.invert(pc.ascii_is_alnum(spelled))
    if not unusual.true_count:
        return words
    respelled = pc.replace_with_mask(spelled, unusual, _keep(_TOKEN, spelled.filter(unusual)))
    parts = split_at_spaces(Texts.of(respelled))
    offsets, places = ranges(parts.offsets[words.ids], np.diff(parts.offsets)[words.ids])
    return Words(parts.vocabulary, offsets[words.offsets], parts.ids[places])


def analysed(terms: Sequence[str]) -> list[str]:
    """Return each term's tokens, parted by spaces."""
    return list(tokenize(Texts.of(terms)).joined(" ").to_pylist())


def loses_meaning(terms: Sequence[str]) -> list[bool]:
    """Return whether the analyser drops a symbol that matters, as in c++, or drops everything."""
    texts = pa.array(terms, pa.large_string())
    wordless = pc.invert(pc.match_substring_regex(texts, _TOKEN))
    return list(pc.or_(wordless, pc.match_substring_regex(texts, _MEANINGFUL_MARK)).to_pylist())


def plain(terms: Sequence[str]) -> list[str]:
    """Remove the punctuation that only parts words. A term that would lose meaning stays as it is."""
    bare = _tidy(_keep(f"(?:{_TOKEN})+", pa.array(terms, pa.large_string())))
    return [
        term if lossy else new for term, new, lossy in zip(terms, bare, loses_meaning(terms), strict=True)
    ]


def runs_in(tokens: list[str], longest: int, glue: str = " ") -> list[str]:
    """Return every stretch of up to so many tokens."""
    runs, latest = list(tokens), tokens
    for length in range(1, longest):
        latest = [run + glue + token for run, token in zip(latest, tokens[length:], strict=False)]
        runs += latest
    return runs


def _keep(pattern: str, texts: Any) -> Any:
    return pc.replace_substring_regex(texts, f"({pattern})|.", r"\1 ").cast(pa.large_string())


def _tidy(texts: Any) -> list[str]:
    return list(pc.utf8_trim(pc.replace_substring_regex(texts, " +", " "), " ").to_pylist())
