"""The catalogue as evidence: how its titles spell things, and which titles each query's clicks go to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Csr, Ids, Texts
from querykin.core.grouping import top_k
from querykin.core.sparse import incidence
from querykin.lexicon.corpus import Corpus
from querykin.lexicon.ngrams import Phrases
from querykin.lexicon.vocabulary import written
from querykin.text.language import Language
from querykin.text.normalize import fold_all
from querykin.text.words import Words, normalized_words, words_in

_TITLES_FOR_PHRASES = 3000
"""Words come from every title, and phrases from the most clicked, which most searches are about."""
_EDGE_PUNCTUATION = '()[]{},:;!?|*/-–—"“”'


@dataclass(frozen=True)
class Titles:
    words: Words
    """Every title, normalised."""
    clicks: Csr
    """Teaching queries by titles."""
    terms: pa.Table
    """The `text` and `count` of each word and phrase, spelt as in the titles."""

    @classmethod
    def of(cls, texts: Texts, rows: Ids, teaching: Corpus, language: Language) -> Self:
        """Split the titles into words. `rows` has the title of each resource of the click graph, or -1."""
        spelt = words_in(Texts.of(fold_all(texts.arrow())), language)
        clicks = Csr.of(
            teaching.clicks.scipy() @ incidence(np.arange(len(rows)), rows, len(rows), len(texts))
        )
        trimmed = spelt.resplit(pc.utf8_trim(spelt.vocabulary.arrow(), _EDGE_PUNCTUATION))
        popular = top_k(np.bincount(clicks.indices, clicks.values, len(texts)), _TITLES_FOR_PHRASES)
        phrases = Phrases.of(Corpus.without_clicks(trimmed.take(popular)))
        longer = np.flatnonzero(phrases.lengths > 1)
        terms = {
            "text": pa.concat_arrays([trimmed.vocabulary.arrow(), written(phrases, longer).arrow()]),
            "count": np.r_[
                np.bincount(trimmed.ids, minlength=len(trimmed.vocabulary)), np.diff(phrases.offsets)[longer]
            ],
        }
        return cls(normalized_words(spelt), clicks, pa.table(terms))
