"""Which words and phrases of a corpus WordNet has, found without asking it about each one."""

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Texts
from querykin.lexicon.ngrams import Phrases
from querykin.text.wordnet.database import shipped_wordnet
from querykin.text.wordnet.similarity import Grounding
from querykin.text.words import positions_in

_STEM = 4


def listed_words(phrases: Phrases) -> Bools:
    """By word of the vocabulary, inflections included. Only those that start as an entry does are tried."""
    wordnet, words = shipped_wordnet(), np.flatnonzero(phrases.lengths == 1)
    spelled = phrases.spelled(words).arrow()
    entries = Texts.of(wordnet.lemmas + wordnet.exception_text.tobytes().decode().split()).arrow()
    stems = [pc.utf8_slice_codeunits(texts, 0, _STEM) for texts in (spelled, entries)]
    short = pc.less_equal(pc.utf8_length(spelled), _STEM + 1)
    hopeful = np.flatnonzero(pc.or_(pc.is_in(*stems), short))
    listed = np.zeros(len(phrases.corpus.words.vocabulary), np.bool_)
    listed[phrases.words[words[hopeful], 0]] = Grounding(spelled.take(hopeful).to_pylist()).covered
    return listed


def listed_phrases(phrases: Phrases, words: Bools) -> Bools:
    """Given the listed words."""
    listed = (phrases.lengths == 1) & np.r_[words, False][phrases.words[:, 0]]
    longer = np.flatnonzero((phrases.lengths > 1) & np.r_[words, False][phrases.words].any(axis=1))
    listed[longer] = positions_in(phrases.spelled(longer), Texts.of(shipped_wordnet().lemmas)) >= 0
    return listed  # type: ignore[no-any-return]
