"""Texts as runs of word ids."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Csr, Ids, Longs, Texts, ranges
from querykin.core.grouping import factorize
from querykin.text.language import Language
from querykin.text.normalize import strip_accents

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_SPACED_LETTER = rf"[^\PL{_UNSPACED_SCRIPTS}]"
_SPACED_WORD = rf"\pN+(?:[.,/]\pN+)*|{_SPACED_LETTER}(?:{_SPACED_LETTER}|\pM)*"
_UNSPACED_CHARACTER = rf"[{_UNSPACED_SCRIPTS}]\pM*"
_UNSPACED_RUN = rf"[{_UNSPACED_SCRIPTS}][{_UNSPACED_SCRIPTS}\pMー]*"
# Without these 4" would read as 4', and $50 as 50%.
_SIGNS = {
    r"""(\d)("|'')""": r"\1 inch ",
    r"(\d)'([^s]|$)": r"\1 foot \2",
    r"^\.(\d)": r"0.\1",
    r"^-(\d)": r"minus \1",
    r"(\w)\+$": r"\1 plus",
    "%": " percent ",
    r"\$": " dollar ",
    "€": " euro ",
    "£": " pound ",
    "¥": " yen ",
    "¢": " cent ",
    r"\p{Sc}": " money ",
    "<": " less ",
    ">": " more ",
    "&": " and ",
}


class Words(NamedTuple):
    """The words of text `i` are `ids[offsets[i]:offsets[i + 1]]`, in the order typed."""

    vocabulary: Texts
    """In order of first use, so `find` does not apply: use `positions_in`."""
    offsets: Longs
    ids: Ids

    def owners(self) -> Ids:
        """Return the text that holds each of `ids`."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    def counts(self) -> Csr:
        """Return a matrix of texts by words, with how often each text has each word."""
        matrix = Csr(self.offsets, self.ids.copy(), np.ones(len(self.ids), np.float32), len(self.vocabulary))
        return Csr.of(matrix.scipy())

    def runs(self, starts: Longs, lengths: Longs | Ids) -> "Words":
        """Return stretches of `ids` as texts of their own."""
        offsets, places = ranges(starts, lengths)
        return Words(self.vocabulary, offsets, self.ids[places])

    def take(self, texts: Longs | Ids) -> "Words":
        """Return some of the texts, in any order and any number of times."""
        return self.runs(self.offsets[texts], self.offsets[texts + 1] - self.offsets[texts])

    def compacted(self) -> "Words":
        """Return the same texts without the unused words, if those are most of the vocabulary."""
        if 2 * len(self.ids) >= len(self.vocabulary):
            return self
        ids, first = factorize(self.ids)
        return Words(Texts.of(self.vocabulary.arrow().take(self.ids[first])), self.offsets, ids)

    def under(self, vocabulary: Texts) -> "Words":
        """Return the same texts numbered by another vocabulary, which gets the words that it lacks added."""
        ids = positions_in(self.vocabulary, vocabulary)
        new = np.flatnonzero(ids < 0)
        ids[new] = len(vocabulary) + np.arange(len(new))
        grown = pa.concat_arrays([vocabulary.arrow(), self.vocabulary.arrow().take(new)])
        return Words(Texts.of(grown), self.offsets, ids[self.ids])

    def resplit(self, spelled: pa.Array) -> "Words":
        """Put `spelled` in place of the vocabulary, where a word may become several words, or none."""
        parts = split_words(Texts.of(spelled))
        parted = parts.take(self.ids)
        return parted._replace(offsets=parted.offsets[self.offsets])

    def joined(self, glue: str) -> Any:
        """Return each text's words as one string, in an Arrow array."""
        lists = pa.LargeListArray.from_arrays(self.offsets, self.vocabulary.arrow().take(self.ids))
        return pc.binary_join(lists, pa.scalar(glue, pa.large_string()))

    def respelled(self, vocabulary: Any) -> "Words":
        """Put an Arrow array in place of the vocabulary. Words that become equal get one id."""
        numbered = vocabulary.dictionary_encode()
        return Words(Texts.of(numbered.dictionary), self.offsets, np.array(numbered.indices)[self.ids])


def split_words(texts: Texts) -> Words:
    """Split folded texts at their spaces."""
    from querykin.text.splitting import number_words  # numba, which readers of a model do without

    return Words(*number_words(texts))


def plain_words(words: Words) -> Words:
    """Return `parted_words` without accents: "pokémon x-2" and "pokemon x2" both become pokemon, x, 2."""
    words = parted_words(words)
    spelled = words.vocabulary.arrow()
    return words.respelled(bare_letters(spelled)) if pc.string_is_ascii(spelled).false_count else words


def words_in(texts: Texts, language: Language) -> Words:
    """Split folded texts at their spaces, and Chinese or Japanese into its words."""
    words = split_words(texts)
    spelled = words.vocabulary.arrow()
    unspaced = pc.match_substring_regex(spelled, _UNSPACED_CHARACTER)
    if not unspaced.true_count:
        return words
    segmented = pa.array(map(language.segment, spelled.filter(unspaced).to_pylist()), spelled.type)
    return words.resplit(pc.replace_with_mask(spelled, unspaced, segmented))


def normalized_words(words: Words) -> Words:
    """Return `parted_words` with the few signs that carry meaning spelt out. Accents stay."""
    spelled = words.vocabulary.arrow()
    signed = pc.match_substring_regex(spelled, "|".join(_SIGNS))
    if signed.true_count:
        spelt_out = spelled.filter(signed)
        for sign, word in _SIGNS.items():
            spelt_out = pc.replace_substring_regex(spelt_out, sign, word)
        words = words._replace(vocabulary=Texts.of(pc.replace_with_mask(spelled, signed, spelt_out)))
    return parted_words(words, by_character=False)


def parted_words(words: Words, by_character: bool = True) -> Words:
    """Return the same texts without punctuation, and with letters parted from numbers.

    Numbers such as 3.5 and 1/2 stay whole, as do c++ and c#. With `by_character`, each character of a script
    written without spaces is a word.
    """
    spelled = words.vocabulary.arrow()
    unusual = pc.invert(pc.and_(pc.string_is_ascii(spelled), pc.ascii_is_alpha(spelled)))
    if not unusual.true_count:
        return words
    pattern = f"{_UNSPACED_CHARACTER if by_character else _UNSPACED_RUN}|{_SPACED_WORD}"
    return words.resplit(pc.replace_with_mask(spelled, unusual, _parted(spelled.filter(unusual), pattern)))


def joined_texts(first: Words, second: Words) -> Words:
    """Return the texts of both, under one vocabulary."""
    offsets = np.concatenate([first.offsets, second.offsets[1:] + first.offsets[-1]])
    both = Words(first.vocabulary, offsets, np.concatenate([first.ids, second.ids + len(first.vocabulary)]))
    return both.respelled(pa.concat_arrays([first.vocabulary.arrow(), second.vocabulary.arrow()]))


def positions_in(texts: Texts, known: Texts) -> Ids:
    """Return where each text first stands among `known`, or -1."""
    sought, among = texts.arrow(), known.arrow()
    if 4 * len(sought) >= len(among):
        return np.array(pc.index_in(sought, value_set=among).fill_null(-1))
    # Building a hash table costs far more than probing one, so it is built of the few.
    places = np.flatnonzero(pc.is_in(among, value_set=sought))
    found = np.array(pc.index_in(sought, value_set=among.take(places)).fill_null(-1))
    return np.take(np.append(places, -1).astype(np.int32), found)


def bare_letters(spelled: Any) -> Any:
    """Return an Arrow array of words without their accents."""
    foreign = pc.invert(pc.string_is_ascii(spelled))
    if not foreign.true_count:
        return spelled
    bare = pa.array(map(strip_accents, spelled.filter(foreign).to_pylist()), spelled.type)
    return pc.replace_with_mask(spelled, foreign, bare)


def _parted(words: Any, pattern: str) -> Any:
    words = pc.utf8_normalize(pc.replace_substring_regex(words, "['’`ºª]", ""), "NFC")
    return pc.replace_substring_regex(words, rf"((?:{pattern})(?:\+\+|#$)?)|.", r"\1 ").cast(
        pa.large_string()
    )
