"""Texts as runs of word ids."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Csr, Ids, Longs, Texts, ranges
from querykin.text.normalize import strip_accents

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_SPACED_LETTER = rf"[^\PL{_UNSPACED_SCRIPTS}]"
_PLAIN_WORD = rf"\pN+(?:[.,/]\pN+)*|[{_UNSPACED_SCRIPTS}]\pM*|{_SPACED_LETTER}(?:{_SPACED_LETTER}|\pM)*"


class Words(NamedTuple):
    """The words of text `i` are `ids[offsets[i]:offsets[i + 1]]`, in the order typed."""

    vocabulary: Texts
    """In order of first use, so `find` does not apply: use `positions_in`."""
    offsets: Longs
    ids: Ids

    def owners(self) -> Ids:
        """The text that holds each of `ids`."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    def counts(self) -> Csr:
        """Texts by words."""
        matrix = Csr(self.offsets, self.ids.copy(), np.ones(len(self.ids), np.float32), len(self.vocabulary))
        return Csr.of(matrix.scipy())

    def runs(self, starts: Longs, lengths: Longs | Ids) -> "Words":
        """Stretches of `ids` as texts of their own."""
        offsets, places = ranges(starts, lengths)
        return Words(self.vocabulary, offsets, self.ids[places])

    def joined(self, glue: str) -> Any:
        """Each text's words as one string, in an Arrow array."""
        lists = pa.LargeListArray.from_arrays(self.offsets, self.vocabulary.arrow().take(self.ids))
        return pc.binary_join(lists, pa.scalar(glue, pa.large_string()))

    def respelled(self, vocabulary: Any) -> "Words":
        """With an Arrow array in place of the vocabulary; words that have become equal get one id."""
        numbered = vocabulary.dictionary_encode()
        return Words(Texts.of(numbered.dictionary), self.offsets, np.array(numbered.indices)[self.ids])


def split_words(texts: Texts) -> Words:
    """Split folded texts at their spaces."""
    from querykin.text.splitting import number_words  # numba, which readers of a model do without

    return number_words(texts)


def plain_words(words: Words) -> Words:
    """`parted_words` without accents: "pokémon x-2" and "pokemon x2" both become pokemon, x, 2."""
    words = parted_words(words)
    spelled = words.vocabulary.arrow()
    return words.respelled(bare_letters(spelled)) if pc.string_is_ascii(spelled).false_count else words


def parted_words(words: Words) -> Words:
    """The same texts without punctuation, and with letters parted from numbers.

    Numbers such as 3.5 and 1/2 stay whole, as do c++ and c#. In scripts written without spaces, each
    character is a word.
    """
    spelled = words.vocabulary.arrow()
    unusual = pc.invert(pc.and_(pc.string_is_ascii(spelled), pc.ascii_is_alpha(spelled)))
    if not unusual.true_count:
        return words
    parts = split_words(Texts.of(pc.replace_with_mask(spelled, unusual, _parted(spelled.filter(unusual)))))
    parted = parts.runs(parts.offsets[words.ids], np.diff(parts.offsets)[words.ids])
    return parted._replace(offsets=parted.offsets[words.offsets])


def joined_texts(first: Words, second: Words) -> Words:
    """The texts of both, under one vocabulary."""
    offsets = np.concatenate([first.offsets, second.offsets[1:] + first.offsets[-1]])
    both = Words(first.vocabulary, offsets, np.concatenate([first.ids, second.ids + len(first.vocabulary)]))
    return both.respelled(pa.concat_arrays([first.vocabulary.arrow(), second.vocabulary.arrow()]))


def positions_in(texts: Texts, known: Texts) -> Ids:
    """Where each text first stands among `known`, or -1."""
    return np.array(pc.index_in(texts.arrow(), value_set=known.arrow()).fill_null(-1))


def bare_letters(spelled: Any) -> Any:
    """An Arrow array of words, without their accents."""
    foreign = pc.invert(pc.string_is_ascii(spelled))
    if not foreign.true_count:
        return spelled
    bare = pa.array(map(strip_accents, spelled.filter(foreign).to_pylist()), spelled.type)
    return pc.replace_with_mask(spelled, foreign, bare)


def _parted(words: Any) -> Any:
    words = pc.utf8_normalize(pc.replace_substring_regex(words, "['’`ºª]", ""), "NFC")
    return pc.replace_substring_regex(words, rf"({_PLAIN_WORD}(?:\+\+|#$)?)|.", r"\1 ").cast(
        pa.large_string()
    )
