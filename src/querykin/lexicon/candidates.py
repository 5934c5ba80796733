"""Pairs of entries that may mean the same. Each source is generous, and the classifier then decides."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Csr, Doubles, Longs, Texts, offsets_of, ranges
from querykin.core.grouping import join_sorted, sorted_unique, top_k, top_k_per_group, with_earlier_in_run
from querykin.lexicon.corpus import scrambled
from querykin.lexicon.evidence import Embeddings, Evidence
from querykin.lexicon.ngrams import keys_of, padded
from querykin.lexicon.proposals import Proposals, pair_keys, proposals_of
from querykin.text.symspell import near_spellings
from querykin.text.variants import ONE_EDIT_FROM, TWO_EDITS_FROM, Spellings, Variant, in_digits
from querykin.text.wordnet.database import shipped_wordnet
from querykin.text.words import bare_letters

Pairs = tuple[Longs, Longs]

_PER_ENTRY = 3
"""How many partners an entry gets from a source that can rank them."""
_MOST_WORDS = 40_000
"""Of the whole entries, the most used. These limits keep a large log's learning to seconds."""
_MOST_STANDARDS = 30_000
_MOST_PAIRS = 60_000
_CONTEXTS_PER_PAIR = 10
_SHORTEST_PREFIX = 3
_TITLES_READ = 8
_SENSES_READ = 2


@dataclass(frozen=True)
class Candidates:
    """Each pair once, the less used entry first."""

    one: Longs
    other: Longs
    beside: Doubles
    """In how many contexts of one neighbouring word the two lead to the same resource."""
    embeddings: Embeddings | None


def find_candidates(evidence: Evidence) -> Candidates:
    """Return the pairs of entries that any source puts forward, each once."""
    entries, sources = evidence.entries, _Sources(evidence)
    found = evidence.workers.side_by_side(
        sources.substitutions,
        sources.by_writing,
        sources.near_spellings,
        sources.prefixes,
        sources.shortened_phrases,
        sources.in_wordnet,
        sources.in_clicked_titles,
    )
    found.append(sources.in_context(*np.concatenate(found, axis=1)))
    embeddings = evidence.embeddings(np.concatenate(found, axis=None))
    nearest = [*evidence.measure_ranks.values(), *([embeddings.nearest] if embeddings else [])]
    found += [
        (np.repeat(np.arange(len(entries), dtype=np.int64), each.degrees()), each.indices.astype(np.int64))
        for each in nearest
    ]
    one, other = np.concatenate(found, axis=1)
    typed = (entries.users[one] > 0) | (entries.users[other] > 0)
    if evidence.tagging:
        typed = entries.whole[one] & entries.whole[other]
    pairs = sorted_unique(pair_keys(one, other)[typed & (one != other)])
    one, other = pairs >> 32, pairs & 0xFFFFFFFF
    one, other = np.where(entries.users[one] > entries.users[other], [other, one], [one, other])
    beside = sources.proposals[1].support(entries.phrase[one], entries.phrase[other])
    return Candidates(one, other, beside.astype(np.float64), embeddings)


class _Sources:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.entries, self.language = evidence, evidence.entries, evidence.language
        self.vocabulary = self.entries.words.vocabulary
        self.weight = self.entries.users + np.sqrt(self.entries.titles)
        """Which of several partners to prefer. A title's word counts, but for less than a typed one."""
        self.words = np.sort(top_k(self.entries.users * self.entries.whole, _MOST_WORDS))
        """The entries for which partners are sought."""
        self.letters = bare_letters(self.entries.words.joined(""))
        """Each entry without spaces or accents."""

    @cached_property
    def proposals(self) -> list[Proposals]:
        return proposals_of(self.evidence.phrases, self.evidence.workers)

    def by_writing(self) -> Pairs:
        """Pair entries with equal letters, numbers or stems in any order, and words with initials."""
        words, everyone = self.entries.words, np.arange(len(self.entries))
        used = sorted_unique(words.ids)
        spelled = self.vocabulary.arrow().take(used).to_pylist()
        numerals, stems = self.language.numerals, np.zeros(len(self.vocabulary), np.int64)
        stemmed = [self.language.stem(in_digits(word, numerals)) for word in spelled]
        stems[used] = _numbers_of(pa.array(stemmed, pa.large_string()))
        bag_of_stems = np.diff(np.r_[np.uint64(0), np.cumsum(scrambled(stems)[words.ids])][words.offsets])
        initial = pc.if_else(
            pc.utf8_is_digit(self.vocabulary.arrow()),
            self.vocabulary.arrow(),
            pc.utf8_slice_codeunits(self.vocabulary.arrow(), 0, 1),
        )
        phrases = np.flatnonzero((self.entries.lengths > 1) & self.evidence.is_finished)
        initials = words._replace(vocabulary=Texts.of(initial)).take(phrases).joined("")
        one, other = self._with_equal_keys(everyone, bag_of_stems)
        # A phrase with an inflected word would only repeat the pair of words.
        minimal = self.entries.whole[one] & self.entries.whole[other]
        found = [
            self._minimal(*self._with_equal_keys(everyone, _numbers_of(self.letters))),
            (one[minimal], other[minimal]),
            self._matching(self.words, self.letters.take(self.words), phrases, initials),
        ]
        return _joined(found)

    def near_spellings(self) -> Pairs:
        """Pair near spellings by SymSpell, over words and over phrases without their spaces."""
        standards = top_k(
            self.weight * np.where(self.entries.whole, 4, self.evidence.is_finished), _MOST_STANDARDS
        )
        typed, known = (Texts.of(self.letters.take(chosen)) for chosen in (self.words, standards))
        near = near_spellings(typed, known, self.evidence.workers, ONE_EDIT_FROM, TWO_EDITS_FROM)
        one, other = np.repeat(self.words, near.degrees()), standards[near.indices]
        fewest_edits_first = np.log(self.weight[other]) - 20 * near.values
        best = np.r_[
            top_k_per_group(one, fewest_edits_first, _PER_ENTRY), top_k_per_group(one, self.weight[other])
        ]
        return one[best], other[best]

    def prefixes(self) -> Pairs:
        """Pair a word with the most used words that start with it: clippings and half-typed words."""
        letters, found = self.letters.take(self.words), []
        lengths = pc.utf8_length(letters).to_numpy()
        for length in sorted_unique(
            lengths[(lengths >= _SHORTEST_PREFIX) & (lengths < 3 * ONE_EDIT_FROM)]
        ).tolist():
            short, long = lengths == length, lengths > length
            starts = pc.utf8_slice_codeunits(letters.filter(long), 0, length)
            found.append(self._matching(self.words[short], letters.filter(short), self.words[long], starts))
        return _joined(found)

    def substitutions(self) -> Pairs:
        """Pair phrases that lead from one context to one resource, or that people swap."""
        entries, finished = self.entries, self.evidence.is_finished
        entry = np.full(len(self.evidence.phrases) + 1, -1)
        entry[entries.phrase] = np.arange(len(entries))
        initial = _numbers_of(pc.utf8_slice_codeunits(self.letters, 0, 1))
        found = []
        for proposals in self.proposals:
            one, other = (entry[side] for side in proposals.sides)
            known = (one >= 0) & (other >= 0)
            one, other, contexts = one[known], other[known], proposals.contexts[known]
            words = entries.whole[one].astype(np.int64) + entries.whole[other]
            may_abbreviate = (initial[one] == initial[other]) & (words > 0) & self._is_minimal(one, other)
            repeated = (
                (contexts > 1)
                & finished[one]
                & finished[other]
                & ((words > 0) | (proposals is self.proposals[0]))
            )
            hopeful = (words == 2) | may_abbreviate | repeated
            best = top_k(
                hopeful
                * (contexts + may_abbreviate + np.minimum(entries.users[one], entries.users[other]) / 1e9),
                _MOST_PAIRS,
            )
            found.append((one[best], other[best]))
        return _joined(found)

    def shortened_phrases(self) -> Pairs:
        """Pair a word or tag with the most used phrases that have one word more, as "lawn mower" has."""
        entries = self.entries
        longer = np.flatnonzero(
            (entries.lengths > 1) & self.evidence.is_finished & entries.public & (entries.users > 0)
        )
        starts, lengths = entries.words.offsets[longer], entries.lengths[longer] - 1
        short = np.concatenate([entries.find(entries.words.runs(starts + skip, lengths)) for skip in (0, 1)])
        longer = np.tile(longer, 2)
        kept = (
            (short >= 0)
            & entries.whole[short]
            & (entries.whole[longer] | (4 * entries.users[longer] > entries.users[short]))
        )
        best = top_k_per_group(short[kept], entries.users[longer[kept]], 3 * _PER_ENTRY)
        return short[kept][best], longer[kept][best]

    def in_wordnet(self) -> Pairs:
        """Pair words that share one of their commonest senses."""
        if self.language.code != "en":
            return _joined([])
        public = top_k(
            self.weight * self.entries.public * (self.entries.whole | (self.entries.lengths == 1)),
            _MOST_STANDARDS,
        )
        wordnet = shipped_wordnet()
        listed = [
            wordnet.entries(text) if " " in text or self.language.zipf(text) else []
            for text in self.entries.texts(public)
        ]
        places = np.fromiter(chain.from_iterable(listed), np.int64)
        totals = wordnet.sense_totals.ravel()
        counts = np.minimum(totals[places], _SENSES_READ).astype(np.int64)
        senses = ranges(offsets_of(totals)[places], counts)[1]
        owners = np.repeat(np.repeat(public, [len(each) for each in listed]), counts)
        return self._with_equal_keys(owners, wordnet.sense_synset[senses])

    def in_clicked_titles(self) -> Pairs:
        """Pair a word that its clicked titles lack with the words that they have unusually often."""
        titles, entries = self.evidence.titles, self.entries
        if not titles or self.evidence.tagging:
            return _joined([])
        clicks = self.evidence.title_clicks(self.evidence.holders(self.words)).scipy()
        missed = Csr.of(clicks - clicks.multiply(self.evidence.title_holders(self.words).scipy()))
        row = np.repeat(np.arange(missed.height), missed.degrees())
        read = top_k_per_group(row, missed.values, _TITLES_READ)
        shares = missed.values[read] / clicks.sum(axis=1)[row[read]]
        read, shares = read[shares > 0], shares[shares > 0]
        words = titles.words.under(self.vocabulary)
        in_read = words.take(missed.indices[read])
        found = entries.find_keys(scrambled(in_read.ids))
        which, found = in_read.owners()[found >= 0], found[found >= 0]
        pairs, place = np.unique(self.words[row[read[which]]] << 32 | found, return_inverse=True)
        one, other = pairs >> 32, pairs & 0xFFFFFFFF
        tf_idf = np.bincount(place, shares[which]) * np.log(
            2 + len(words.offsets) / (1 + entries.titles[other])
        )
        # A typo or an abbreviation nearly always keeps its first letter.
        initial = _numbers_of(pc.utf8_slice_codeunits(self.letters, 0, 1))
        best = top_k_per_group(2 * one + (initial[one] == initial[other]), tf_idf, _PER_ENTRY - 1)
        return one[best], other[best]

    def in_context(self, one: Longs, other: Longs) -> Pairs:
        """Pair look-alikes beside a neighbouring word. They may be the same only there: "mortal combat"."""
        entries, words = self.entries, self.entries.words
        single = (entries.lengths[one] == 1) & (entries.lengths[other] == 1)
        pairs = sorted_unique(pair_keys(one[single], other[single]))
        involved, places = np.unique(np.r_[pairs >> 32, pairs & 0xFFFFFFFF], return_inverse=True)
        texts = entries.texts(involved)
        is_word = np.array(
            [self.language.is_word(text) or not (text.isascii() and text.isalpha()) for text in texts],
            np.bool_,
        )
        first, second = places[: len(pairs)], places[len(pairs) :]
        # A typo is one in any context, so only pairs with a real word on each side are worth trying.
        is_word |= np.array(pc.is_in(self.letters.take(involved), self.letters.take(involved[is_word]))) | (
            entries.titles[involved] > 0
        )
        first, second = (side[is_word[first] & is_word[second]] for side in (first, second))
        tried, sides = np.unique(np.r_[first, second], return_inverse=True)
        variant = Spellings([texts[n] for n in tried], self.language).compare(*sides.reshape(2, -1)).variant
        alike = (variant != Variant.NONE) & (variant != Variant.INFLECTION)
        word, swapped = (words.ids[words.offsets[involved[side[alike]]]] for side in (first, second))
        word, swapped = np.r_[word, swapped], np.r_[swapped, word]
        bigrams = np.flatnonzero((entries.lengths == 2) & (entries.users > 0))
        rows, found = padded(words.ids, words.offsets[bigrams], entries.lengths[bigrams]), []
        for place in (0, 1):
            busiest = top_k_per_group(rows[:, place], entries.users[bigrams], _CONTEXTS_PER_PAIR)
            pair, match = join_sorted(word, rows[busiest, place])
            changed = rows[busiest[match]]
            changed[:, place] = swapped[pair]
            partner = entries.find_keys(keys_of(changed))
            found.append((bigrams[busiest[match]][partner >= 0], partner[partner >= 0]))
        return _joined(found)

    def _with_equal_keys(self, chosen: Longs, keys: np.ndarray) -> Pairs:
        """Pair each entry with the most used others that have its key."""
        order = np.lexsort((-self.weight[chosen], keys))
        later, earlier = with_earlier_in_run(keys[order], _PER_ENTRY)
        return chosen[order[later]], chosen[order[earlier]]

    def _matching(self, left: Longs, left_keys: pa.Array, right: Longs, right_keys: pa.Array) -> Pairs:
        """Pair each entry on the left with the most used entries on the right that have its key."""
        numbers = _numbers_of(pa.concat_arrays([left_keys, right_keys]))
        best = top_k_per_group(numbers[len(left) :], self.weight[right], _PER_ENTRY)
        one, other = join_sorted(numbers[: len(left)], numbers[len(left) :][best])
        return left[one], right[best[other]]

    def _is_minimal(self, one: Longs, other: Longs) -> np.ndarray:
        """Return whether two entries share neither their first word nor their last, or are both whole."""
        offsets, ids = self.entries.words.offsets, np.r_[self.entries.words.ids, -1]
        differ = (ids[offsets[one]] != ids[offsets[other]]) & (
            ids[offsets[one + 1] - 1] != ids[offsets[other + 1] - 1]
        )
        return differ | (self.entries.whole[one] & self.entries.whole[other])

    def _minimal(self, one: Longs, other: Longs) -> Pairs:
        kept = self._is_minimal(one, other)
        return one[kept], other[kept]


def _joined(found: list[Pairs]) -> Pairs:
    one, other = np.concatenate([np.empty((2, 0), np.int64), *found], axis=1)
    return one, other


def _numbers_of(texts: pa.Array) -> Longs:
    return np.array(texts.dictionary_encode().indices, np.int64)
