"""The pairs of standard forms that likely mean the same. Unlike variants, synonyms never chain."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Longs
from querykin.core.grouping import find_sorted, top_k_per_group
from querykin.lexicon.proposals import pair_keys
from querykin.lexicon.standard_forms import ScoredPairs, StandardForms
from querykin.lexicon.structures import ABBREVIATION, LIKELY_FROM, SAME_FROM, SPELLING, SYNONYM
from querykin.lexicon.vocabulary import Entries

_UNLIKELY = LIKELY_FROM / 2


class Synonyms(NamedTuple):
    pairs: ScoredPairs
    """Between roots, each pair once, in order of `keys`."""
    keys: Longs
    overruled: Bools
    """Whether a pair's probability was lowered, which then holds for all its spellings."""
    redundant: Bools
    """Whether a pair only repeats a shorter one beside another word."""

    def find(self, one: Longs, other: Longs) -> Longs:
        """Return the place of each pair of roots, or -1."""
        return find_sorted(self.keys, pair_keys(one, other))


def find_synonyms(forms: StandardForms, entries: Entries, filler: Bools) -> Synonyms:
    """Return the likely pairs of standard forms. `filler` marks the words that can be left out."""
    pairs = _between_roots(forms)
    synonyms = Synonyms(
        pairs, pair_keys(pairs.variant, pairs.standard), *np.zeros((2, len(pairs.kind)), np.bool_)
    )
    words, probability = entries.words, pairs.probability.copy()
    starts, ends = words.offsets[:-1], words.offsets[1:] - 1
    first, last = (np.r_[words.ids, -1][places] for places in (starts, ends))

    # Any filler can take the place of any other, or be added to a phrase, without being a synonym.
    is_filler = np.r_[filler, False]
    padded_out = (is_filler[first] | is_filler[last]) & ((entries.lengths == 1) | ~entries.whole)
    probability[(pairs.kind >= ABBREVIATION) & (padded_out[pairs.variant] | padded_out[pairs.standard])] = (
        _UNLIKELY
    )

    phrases = np.minimum(entries.lengths[pairs.variant], entries.lengths[pairs.standard]) > 1
    for skipped, edge in ((1, first), (0, last)):
        long = np.flatnonzero(phrases & (edge[pairs.variant] == edge[pairs.standard]))
        rests = (
            entries.find(words.runs(starts[side] + skipped, entries.lengths[side] - 1))
            for side in (pairs.variant[long], pairs.standard[long])
        )
        short = synonyms.find(*(np.r_[forms.root, -1][rest] for rest in rests))
        long, short = long[short >= 0], short[short >= 0]
        # If "stand" gives way to "unit" only after "tv", the pair is "tv stand" and "tv unit".
        only_in_phrase = (
            (pairs.kept[short] <= pairs.kept[long]) & (pairs.kept[long] > 1) & (pairs.kind[short] == SYNONYM)
        )
        probability[short[only_in_phrase]] = np.minimum(
            probability[short[only_in_phrase]], (LIKELY_FROM + SAME_FROM) / 2
        )
        # An engine sees "mw3" as one word, so a rule for "mw" would not reach it.
        parted = ~(entries.whole[pairs.variant[long]] | entries.whole[pairs.standard[long]])
        synonyms.redundant[long[parted & ~only_in_phrase & (pairs.probability[short] >= SAME_FROM)]] = True
    return synonyms._replace(
        pairs=pairs._replace(probability=probability), overruled=probability < pairs.probability
    )


def _between_roots(forms: StandardForms) -> ScoredPairs:
    """For each two roots with a likely pair among their variants: their own pair, or else the best."""
    pairs, root = forms.pairs, forms.root
    one, other = root[pairs.variant], root[pairs.standard]
    keys = pair_keys(one, other)
    is_own = (one == pairs.variant) & (other == pairs.standard)
    # A typo may look like two words, as "taope" does like "tape" and "table". That does not join the two.
    is_typo = ~forms.is_real & (root != np.arange(len(root)))
    rival_reading = (pairs.kind == SPELLING) | (
        (pairs.kind >= ABBREVIATION) & (is_typo[pairs.variant] | is_typo[pairs.standard])
    )
    counts = is_own | ~rival_reading
    likely = np.unique(keys[counts & (pairs.probability >= LIKELY_FROM) & (one != other)])
    group = find_sorted(likely, keys)
    members = np.flatnonzero(counts & (group >= 0))
    probability = pairs.probability * forms.trust[pairs.variant] * forms.trust[pairs.standard]
    kind = np.where(is_own, pairs.kind, np.uint8(SYNONYM))
    found = ScoredPairs(one, other, kind, probability, pairs.kept, pairs.changed)
    return found.at(members[top_k_per_group(group[members], (probability + is_own)[members])])
