"""Building the model of the site's own words by which `rewrite` corrects unseen text."""

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Csr, Texts
from querykin.core.grouping import top_k
from querykin.core.sparse import incidence
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.corpus import scrambled
from querykin.lexicon.learn import Learning
from querykin.lexicon.structures import SpellingIndex
from querykin.text.words import Words, normalized_words

_MOST_TITLES = 200_000
"""Every title's words are known, but an even sample shows well enough which words go together."""
_MOST_WORDS = 150_000


def build_spelling_index(learning: Learning, queries: Vocabulary) -> SpellingIndex:
    """Index the words of the titles and of the offered queries, without those that may be typos."""
    evidence, teaching = learning.evidence, learning.teaching
    offered = np.flatnonzero(queries.offered[teaching.rows])
    typed = normalized_words(teaching.typed.corpus.words.take(offered)).under(
        evidence.entries.words.vocabulary
    )
    titles = Words(typed.vocabulary, np.zeros(1, np.int64), np.zeros(0, np.int32))
    if evidence.titles:
        titles = evidence.titles.words.under(typed.vocabulary)
    vocabulary, size = titles.vocabulary.arrow(), len(titles.vocabulary)

    in_titles = np.bincount(titles.ids, minlength=size)
    in_queries = np.bincount(typed.ids, queries.users[teaching.rows[offered]][typed.owners()], size)
    entry = evidence.entries.find_keys(scrambled(np.arange(size)))
    trusted = (in_titles + in_queries > 0) & np.r_[learning.forms.is_real, True][entry]
    kept = top_k((in_titles + in_queries) * trusted, _MOST_WORDS)
    kept = kept[pc.sort_indices(vocabulary.take(kept)).to_numpy()]
    number = np.full(size, -1)
    number[kept] = np.arange(len(kept))

    count = len(titles.offsets) - 1
    sample = titles.take(np.arange(0, count, count // _MOST_TITLES + 1))
    words = number[np.r_[sample.ids, typed.ids]]
    texts = np.r_[sample.owners(), typed.owners() + len(sample.offsets) - 1]
    adjacent = (texts[1:] == texts[:-1]) & (words[1:] >= 0) & (words[:-1] >= 0)
    bigrams, bigram_counts = np.unique((words[:-1] << 32 | words[1:])[adjacent], return_counts=True)
    holders = Csr.of(incidence(words, texts, len(kept), len(sample.offsets) + len(typed.offsets)))
    return SpellingIndex(
        Texts.of(vocabulary.take(kept)),
        in_titles[kept].astype(np.int32),
        in_queries[kept].astype(np.int64),
        bigrams,
        bigram_counts.astype(np.int32),
        holders.indptr,
        holders.indices,
    )
