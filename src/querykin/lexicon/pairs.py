"""The candidate pairs, with each kind of evidence about them computed once for the features to share."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs
from querykin.core.grouping import ranks_in_groups
from querykin.lexicon.candidates import Candidates
from querykin.lexicon.click_similarity import Agreements, Noise, Profiles, agreements, overlaps
from querykin.lexicon.corpus import cells, links, truncated
from querykin.lexicon.evidence import Evidence
from querykin.lexicon.ngrams import padded
from querykin.lexicon.substitutions import Outcomes, SubstitutionStats, measured_noise
from querykin.text.variants import Resemblance, Spellings, Variant
from querykin.text.wordnet.similarity import Grounding

_USES_READ = 300
"""Of a phrase's uses, an even sample, for the words beside it."""
_BLOCK_PAIRS = 20_000


class Pairs:
    """The candidates with all that is known of them. `one` and `other` are places in `entries`."""

    def __init__(self, evidence: Evidence, candidates: Candidates) -> None:
        self.evidence, self.candidates, self.language = evidence, candidates, evidence.language
        self.entries, places = np.unique(np.r_[candidates.one, candidates.other], return_inverse=True)
        self.one, self.other = places[: len(candidates.one)], places[len(candidates.one) :]
        self.texts = evidence.entries.texts(self.entries)
        self.users = evidence.entries.users[self.entries]
        self.words = evidence.entries.words.take(self.entries)
        self.spellings = Spellings(self.words.joined(" ").to_pylist(), self.language)

    def __len__(self) -> int:
        return len(self.one)

    @cached_property
    def writing(self) -> Resemblance:
        return self.spellings.compare(self.one, self.other)

    @cached_property
    def longer(self) -> Longs:
        return np.maximum(np.maximum(self.spellings.lengths[self.one], self.spellings.lengths[self.other]), 1)

    @cached_property
    def shorter(self) -> Longs:
        return np.maximum(np.minimum(self.spellings.lengths[self.one], self.spellings.lengths[self.other]), 1)

    @cached_property
    def _distinct_words(self) -> tuple[list[str], Longs]:
        """The words that the entries use, and the place among them of each of `words.ids`."""
        used, places = np.unique(self.words.ids, return_inverse=True)
        return self.words.vocabulary.arrow().take(used).to_pylist(), places

    def by_word(self, of_word: Callable[[str], float]) -> Doubles:
        """Return the value of a function for each of `words.ids`."""
        spelled, places = self._distinct_words
        return np.fromiter(map(of_word, spelled), np.float64, len(spelled))[places]

    def least_by_entry(self, values: Doubles) -> Doubles:
        """Return the least of the values of each entry's words, or 0 for an entry without any."""
        least = np.full(len(self.entries), np.inf)
        np.minimum.at(least, self.words.owners(), values)
        return np.where(np.isinf(least), 0, least)

    @cached_property
    def zipf(self) -> Doubles:
        """By entry: that of its rarest word in general text. A number counts as common."""
        return self.least_by_entry(
            self.by_word(lambda word: 5 if word[0].isdigit() else self.language.zipf(word))
        )

    @cached_property
    def in_dictionary(self) -> Bools:
        """By entry: whether all its words are words of the language."""
        return (
            self.least_by_entry(self.by_word(lambda word: word[0].isdigit() or self.language.is_word(word)))
            > 0
        )

    @cached_property
    def unshared(self) -> "_Unshared":
        numbers: dict[str, int] = {}
        stems = self.by_word(lambda word: numbers.setdefault(self.language.stem(word), len(numbers))).astype(
            np.int32
        )
        rows = padded(stems, self.words.offsets[:-1], np.diff(self.words.offsets))
        corpus = self.evidence.phrases.corpus.words
        uses = np.bincount(corpus.ids, minlength=len(self.words.vocabulary))[self.words.ids]
        spread = np.r_[
            np.bincount(stems, uses) / np.maximum(np.bincount(stems), 1) / max(len(corpus.ids), 1), 1
        ]
        one, other = rows[self.one], rows[self.other]
        equal = one[:, :, None] == other[:, None, :]
        own, far = (one >= 0) & ~equal.any(axis=2), (other >= 0) & ~equal.any(axis=1)
        lengths = np.diff(self.words.offsets)
        beyond = np.maximum(lengths - rows.shape[1], 0)
        stems_of_both = np.c_[np.where(own, one, -1), np.where(far, other, -1)]
        rarest = stems_of_both[np.arange(len(self)), spread[stems_of_both].argmin(axis=1)]
        words = padded(self._distinct_words[1], self.words.offsets[:-1], np.diff(self.words.offsets))
        swapped = [words[side, left.argmax(axis=1)] for side, left in ((self.one, own), (self.other, far))]
        lasts = np.r_[stems, -1][self.words.offsets[1:] - 1]
        return _Unshared(
            own.sum(axis=1) + beyond[self.one],
            far.sum(axis=1) + beyond[self.other],
            ((one >= 0) & ~own).sum(axis=1),
            rarest,
            spread[rarest],
            np.array(swapped, np.int64),
            lasts[self.one] == lasts[self.other],
        )

    def of_swapped_word(self, compare: Callable[[list[str], Longs, Longs], ArrayLike]) -> Doubles:
        """Compare the one word in which phrases differ, as in "fav songs" and "best songs"; else NaN."""
        unshared, values = self.unshared, np.full(len(self), np.nan)
        single = (unshared.shared > 0) & (unshared.own == 1) & (unshared.far == 1)
        involved, places = np.unique(unshared.first_words[:, single], return_inverse=True)
        values[single] = compare([self._distinct_words[0][word] for word in involved], *places.reshape(2, -1))
        return values

    @cached_property
    def wordnet(self) -> Grounding | None:
        if self.language.code != "en":
            return None
        return Grounding(
            text if listed else "" for text, listed in zip(self.texts, self.in_dictionary, strict=True)
        )

    def in_wordnet(self, compare: Callable[[Grounding, Longs, Longs], ArrayLike]) -> Doubles:
        """Compare each pair in WordNet. The value is NaN unless WordNet has both sides."""
        values = np.full(len(self), np.nan)
        if self.wordnet:
            listed = self.wordnet.covered[self.one] & self.wordnet.covered[self.other]
            values[listed] = compare(self.wordnet, self.one[listed], self.other[listed])
        return values

    @cached_property
    def share_base(self) -> Doubles:
        return self.in_wordnet(Grounding.share_base)

    @cached_property
    def _phrases(self) -> tuple[Bools, Longs, Longs]:
        """The pairs of which the teaching queries have both sides, and those sides as phrases."""
        one, other = (self.evidence.entries.phrase[self.entries[side]] for side in (self.one, self.other))
        typed = (one >= 0) & (other >= 0)
        return typed, one[typed], other[typed]

    @cached_property
    def noise(self) -> Noise:
        typed, one, other = self._phrases
        trivial = np.isin(self.writing.variant[typed], (Variant.SPACING, Variant.INFLECTION))
        return measured_noise(self.evidence.phrases, one[trivial], other[trivial])

    @cached_property
    def swapped(self) -> Outcomes:
        """What happens to the clicks in the queries that differ in just this pair."""
        (typed, one, other), stats = self._phrases, SubstitutionStats(self.evidence.phrases, self.noise)
        blocks = [(start, start + _BLOCK_PAIRS) for start in range(0, len(one) + 1, _BLOCK_PAIRS)]
        stats.outcomes(one[:0], other[:0])  # builds the index that the threads share
        found = self.evidence.workers.map(lambda a, b: stats.outcomes(one[a:b], other[a:b]), blocks)
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        spread = [np.zeros(len(self), column.dtype) for column in columns]
        for whole, column in zip(spread, columns, strict=True):
            whole[typed] = column
        return Outcomes(*spread)

    @cached_property
    def holders(self) -> Csr:
        return self.evidence.holders(self.entries)

    @cached_property
    def clicks(self) -> Profiles:
        """By entry: the clicks of all the queries that hold it."""
        pooled = Csr.of(self.holders.scipy() @ self.evidence.phrases.corpus.clicks.scipy())
        return Profiles.of(truncated(pooled), self.noise)

    @cached_property
    def pooled(self) -> Agreements:
        return agreements(self.clicks, self.one, self.other)

    def if_clicked(self, values: Doubles) -> Doubles:
        """Return the values, with NaN for each pair of which one side has no click."""
        return np.where(self.pooled.weight > 0, values, np.nan)

    def together(self, holders: Csr, weights: Doubles) -> Doubles:
        """Return the weighted share of the rarer side's texts that hold the other side too."""
        rows = holders.scipy()
        totals = rows @ weights
        both = cells(Csr.of(rows.multiply(weights) @ rows.T), self.one, self.other)
        least = np.minimum(totals[self.one], totals[self.other])
        return np.where(least > 0, both / np.maximum(least, 1), np.nan)

    @cached_property
    def neighbors(self) -> Csr:
        """Entries by the words beside them, a column for each word and side."""
        phrases, phrase = self.evidence.phrases, self.evidence.entries.phrase[self.entries]
        typed = np.flatnonzero(phrase >= 0)
        uses, which = phrases.uses(phrase[typed], _USES_READ)
        use, side = np.nonzero(phrases.neighbors[uses] >= 0)
        shape = len(self.entries), 2 * len(self.words.vocabulary)
        return links(typed[which[use]], phrases.neighbors[uses[use], side] * 2 + side, shape)

    @cached_property
    def attachment(self) -> Doubles:
        """By entry: the share of its uses that have its commonest neighbour."""
        uses = np.diff(self.evidence.phrases.offsets)[self.evidence.entries.phrase[self.entries]]
        most = np.zeros(len(self.entries))
        np.maximum.at(most, np.repeat(np.arange(len(most)), self.neighbors.degrees()), self.neighbors.values)
        return most / (np.minimum(uses, _USES_READ) + 1)

    @cached_property
    def title_evidence(self) -> "_TitleEvidence":
        holders, clicks = self.evidence.title_holders(self.entries), self.evidence.title_clicks(self.holders)
        count, everyone = len(self.entries), np.arange(len(self.entries))
        stacked = Csr(
            np.r_[clicks.indptr, holders.indptr[1:] + clicks.indptr[-1]],
            np.r_[clicks.indices, holders.indices],
            np.r_[clicks.values, holders.values],
            clicks.width,
        )
        totals = clicks.scipy().sum(axis=1)

        def share(typed: Longs, written: Longs) -> Doubles:
            found = overlaps(stacked, typed, written + count)[0]
            return np.where(totals[typed] > 0, found / np.maximum(totals[typed], 1), np.nan)

        return _TitleEvidence(
            holders, share(everyone, everyone), share(self.one, self.other), share(self.other, self.one)
        )

    @cached_property
    def in_titles(self) -> Longs:
        """By entry: how many titles hold it."""
        return (
            self.title_evidence.holders.degrees()
            if self.evidence.titles
            else np.zeros(len(self.entries), np.int64)
        )

    @cached_property
    def cosine(self) -> Doubles:
        """The encoder's, scaled so that unrelated words have 0."""
        cosines, embeddings = np.full(len(self), np.nan), self.candidates.embeddings
        if embeddings:
            one, other = embeddings.rows[self.candidates.one], embeddings.rows[self.candidates.other]
            encoded = np.flatnonzero((one >= 0) & (other >= 0))
            for block in np.array_split(encoded, len(encoded) // 1000 + 1):
                cosines[block] = np.einsum(
                    "ij,ij->i", embeddings.vectors[one[block]], embeddings.vectors[other[block]]
                )
            cosines = (cosines - embeddings.baseline) / (1 - embeddings.baseline)
        return cosines

    def ranks(self, values: Doubles) -> Doubles:
        """Return two rows: each pair's rank by a value among its first entry's pairs, and its second's."""
        known = ~np.isnan(values)
        ranks = np.full((2, len(self)), np.nan)
        both_ways = ranks_in_groups(np.r_[self.one[known], self.other[known]], np.tile(values[known], 2))
        ranks[:, known] = both_ways.reshape(2, -1)
        return ranks

    def gaps(self, values: Doubles) -> Doubles:
        """Return two rows: how far each pair's value is below its first entry's best, and its second's."""
        best = np.full(len(self.entries), -np.inf)
        np.fmax.at(best, np.r_[self.one, self.other], np.tile(values, 2))
        return best[[self.one, self.other]] - values

    @cached_property
    def cosine_ranks(self) -> Doubles:
        """Without typos and inflections, which would take the first places."""
        unlike = np.isin(
            self.writing.variant, (Variant.NONE, Variant.INITIALS, Variant.CLIPPING, Variant.CONTRACTION)
        )
        return self.ranks(np.where(unlike, self.cosine, np.nan))


class _Unshared(NamedTuple):
    """The stems that only one side of a pair has."""

    own: Longs
    far: Longs
    shared: Longs
    rarest: Ids
    """The unshared stem that the log uses least, or -1."""
    commonness: Doubles
    """That stem's share of the log's words."""
    first_words: Longs
    """Two rows: the first unshared word of each side."""
    same_last: Bools


class _TitleEvidence(NamedTuple):
    holders: Csr
    """Entries by titles."""
    own: Doubles
    """By entry: the share of its clicks that go to titles that hold it."""
    forward: Doubles
    """By pair: the share of the first's clicks that go to titles that hold the second."""
    backward: Doubles
