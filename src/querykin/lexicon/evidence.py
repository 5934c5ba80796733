"""What the log, the catalogue, WordNet and the encoder say about each entry, gathered once.

`candidates` pairs entries by this evidence, and `features` compares the two sides of each pair.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Lists, Longs
from querykin.core.grouping import ranks_in_runs, top_k
from querykin.core.sparse import incidence
from querykin.core.workers import Workers, spans
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.corpus import links, text_keys, truncated
from querykin.lexicon.ngrams import END, START, Phrases
from querykin.lexicon.titles import Titles
from querykin.lexicon.vocabulary import Entries
from querykin.text.encoder import Encoder
from querykin.text.language import Language
from querykin.text.phrase_match import count_phrases
from querykin.text.words import positions_in

NEIGHBORS = 10
"""How many of its nearest terms each measure, and the encoder, puts forward for a term."""
_MOST_ENCODED = 10_000
"""The most used entries. Encoding more would take longer than the rest of learning."""
_BLOCK_VECTORS = 512


@dataclass(frozen=True)
class TermMeasures:
    """The lists of Benz et al.'s five measures, as far as they were computed, and their terms."""

    terms: Vocabulary
    lists: Mapping[str, Lists]


@dataclass(frozen=True)
class Embeddings:
    rows: Longs
    """Each entry's row of `vectors`, or -1."""
    vectors: Floats
    baseline: float
    nearest: Csr
    """Entries by their nearest entries, with the cosine."""


@dataclass(frozen=True)
class Evidence:
    entries: Entries
    phrases: Phrases
    """Of the teaching queries, normalised."""
    language: Language
    tagging: bool
    titles: Titles | None
    measures: TermMeasures | None
    encoder: Encoder | None
    workers: Workers

    def holders(self, chosen: Longs) -> Csr:
        """Return a matrix of some entries by the teaching queries that hold them.

        A tag is held only by itself.
        """
        entries, corpus = self.entries, self.phrases.corpus
        if self.tagging:
            tags = entries.find_keys(text_keys(corpus.words))
            return Csr.of(incidence(tags, np.arange(len(corpus)), len(entries), len(corpus))[chosen])
        typed = np.flatnonzero(entries.phrase[chosen] >= 0)
        uses, which = self.phrases.uses(entries.phrase[chosen[typed]])
        return Csr.of(incidence(typed[which], self.phrases.texts[uses], len(chosen), len(corpus)))

    def title_holders(self, chosen: Longs) -> Csr:
        """Return a matrix of some entries by the titles that hold them."""
        assert self.titles
        return Csr.of(count_phrases(self.entries.words.take(chosen), self.titles.words).sign())

    def title_clicks(self, holders: Csr) -> Csr:
        """Return the rows of `holders` by the titles that their queries click most."""
        assert self.titles
        return truncated(Csr.of(holders.scipy() @ self.titles.clicks.scipy()))

    @cached_property
    def measure_ranks(self) -> dict[str, Csr]:
        """For each term measure, entries by entries: one over the rank, summed over spellings."""
        if not self.measures:
            return {}
        entry = self.entries.of_term[positions_in(self.measures.terms.texts, self.entries.terms.typed.texts)]
        ranks = {}
        for name, lists in self.measures.lists.items():
            sources = lists.sources()
            rank = ranks_in_runs(sources)
            near = rank < NEIGHBORS
            shape = len(self.entries), len(self.entries)
            ranks[name] = links(entry[sources[near]], entry[lists.targets[near]], shape, 1 / (1 + rank[near]))
        return ranks

    @cached_property
    def is_finished(self) -> Bools:
        """Whether an entry can stand alone: it is whole, or starts and ends as whole queries do."""
        words, none = self.entries.words, np.zeros(len(self.entries.words.vocabulary), np.bool_)
        ids = np.r_[words.ids, -1]
        dangles = np.r_[self.phrases.dangling(START, none), True][ids[words.offsets[:-1]]]
        dangles |= np.r_[self.phrases.dangling(END, none), True][ids[words.offsets[1:] - 1]]
        return (self.entries.whole | ~dangles) & (self.entries.lengths > 0)

    def embeddings(self, others: Longs) -> Embeddings | None:
        """Return the vectors of the most used public entries: whole ones, and some `others`."""
        entries = self.entries
        wanted = entries.whole.copy()
        wanted[others] = True
        chosen = np.sort(top_k((entries.users + 1) * (wanted & entries.public), _MOST_ENCODED))
        if not (self.encoder and len(chosen)):
            return None
        vectors = self.encoder.encode(entries.texts(chosen), self.workers)
        readable = ~np.isnan(vectors[:, 0])
        chosen, vectors = chosen[readable], vectors[readable]
        rows = np.full(len(entries), -1)
        rows[chosen] = np.arange(len(chosen))
        whole = entries.whole[chosen]
        neighbor, cosine = _nearest(vectors[whole], self.workers)
        sources = np.repeat(chosen[whole], neighbor.shape[1])
        nearest = links(sources, chosen[whole][neighbor.ravel()], (len(entries),) * 2, cosine.ravel())
        return Embeddings(rows, vectors, self.encoder.baseline, nearest)


def _nearest(vectors: Floats, workers: Workers) -> tuple[Longs, Doubles]:
    """Return each unit vector's nearest others, in no order, and their cosines."""
    count = min(NEIGHBORS, len(vectors) - 1)
    if count < 1:
        return np.empty((len(vectors), 0), np.int64), np.empty((len(vectors), 0))

    def search(start: int, stop: int) -> tuple[Longs, Floats]:
        cosines = vectors[start:stop] @ vectors.T
        cosines[np.arange(stop - start), np.arange(start, stop)] = -1
        best = np.argpartition(cosines, -count, axis=1)[:, -count:].copy()
        return best, np.take_along_axis(cosines, best, axis=1)

    neighbors, cosines = zip(*workers.map(search, spans(len(vectors), _BLOCK_VECTORS)), strict=True)
    return np.concatenate(neighbors), np.concatenate(cosines)
