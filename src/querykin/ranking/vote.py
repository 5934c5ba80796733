"""`vote`: terms ranked by the lexicon's probability that they mean the same, then by how related they are."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Doubles, Lists, Longs, offsets_of
from querykin.core.grouping import (
    join_sorted,
    order_by_group,
    top_k_per_group,
    with_earlier_in_run,
)
from querykin.lexicon.assembly import Assembled
from querykin.lexicon.corpus import cells
from querykin.lexicon.learn import Learning
from querykin.lexicon.proposals import pair_keys
from querykin.lexicon.structures import (
    LIKELY_FROM,
    SAME_ENTRY,
    SAME_FROM,
    SPACING,
    SPELLING,
)
from querykin.ranking.hierarchy import other_relations

_RELATED_AT_MOST = 0.02
"""What the five measures can add to a score. It orders the pairs that are plainly not the same."""
_VARIANTS_LISTED = 5
_SPELLINGS_LISTED = 3


class _Neighbors(NamedTuple):
    """Ordered pairs of entries."""

    source: Longs
    target: Longs
    probability: Doubles
    kind: Bytes
    changes_clicks: Bools

    def at(self, places: Longs | Bools) -> "_Neighbors":
        return _Neighbors._make(column[places] for column in self)


def vote(learning: Learning, assembled: Assembled, top: int) -> Lists:
    """Return the list of every term of the stored lexicon."""
    entries, items = learning.evidence.entries, assembled.lexicon.terms
    entry, typed = (
        entries.of_term[assembled.learnt_terms],
        entries.terms.typed.offered[assembled.learnt_terms],
    )
    whole = entries.terms.whole[assembled.learnt_terms]
    stored, listable = (np.bincount(entry, flags, len(entries)) > 0 for flags in (None, items.offered))

    found = _neighbors(learning)
    is_likely = found.probability >= LIKELY_FROM
    # Phrases and the catalogue's own words are neighbours only of what they may mean.
    ordinary = entries.whole[found.source] & entries.whole[found.target]
    found = found.at(stored[found.source] & listable[found.target] & (is_likely | ordinary))
    scores = found.probability + (1 - found.probability) * _RELATED_AT_MOST * _votes(learning, found)
    best = top_k_per_group(found.source, scores, top + 1)
    found, scores = found.at(best), scores[best]
    otherwise = other_relations(learning, found.source, found.target, found.changes_clicks)
    relations = np.where(found.probability >= SAME_FROM, found.kind, otherwise)

    # Each spelling of an entry gets the entry's list, in which each entry has its commonest spellings.
    spellings = np.flatnonzero(items.offered)
    spellings = spellings[top_k_per_group(entry[spellings], items.frequency[spellings], _SPELLINGS_LISTED)]
    pair, place = join_sorted(found.target, entry[spellings])
    source, row = join_sorted(entry, found.source[pair])
    pair, target = pair[row], spellings[place[row]]
    lent = items.offered & ~typed
    ordinary = whole[source] & whole[target] & ~lent[source] & ~lent[target]
    kept = (source != target) & (ordinary | (found.probability[pair] >= LIKELY_FROM))
    source, target, pair = source[kept], target[kept], pair[kept]
    best = top_k_per_group(source, scores[pair], top)
    offsets = offsets_of(np.bincount(source[best], minlength=len(entry)))
    return Lists(
        offsets, target[best].astype(np.int32), scores[pair[best]].astype(np.float32), relations[pair[best]]
    )


def _neighbors(learning: Learning) -> _Neighbors:
    """Return every scored pair both ways round, each entry with itself, and variants of one standard form.

    A pair is at least as sure as its way through the standard forms: a typo of a word's synonym is its
    synonym.
    """
    forms, entries = learning.forms, learning.evidence.entries
    scored, root = forms.pairs, forms.root
    members = np.flatnonzero(np.bincount(root)[root] > 1)
    members = members[order_by_group(root[members], entries.users[members])]
    later, earlier = (members[places] for places in with_earlier_in_run(root[members], _VARIANTS_LISTED))
    keys, first = np.unique(
        pair_keys(np.r_[scored.variant, later], np.r_[scored.standard, earlier]), return_index=True
    )
    one, other, place = keys >> 32, keys & 0xFFFFFFFF, np.minimum(first, len(scored.kind))
    probability, kind = np.r_[scored.probability, 0][place], np.r_[scored.kind, np.uint8(SPELLING)][place]

    synonyms, link = learning.synonyms.pairs, learning.synonyms.find(root[one], root[other])
    between_roots = np.where(root[one] == root[other], 1, np.r_[synonyms.probability, 0][link])
    indirect = between_roots * forms.trust[one] * forms.trust[other]
    kind = np.where(
        (indirect > probability) & (link >= 0), np.r_[synonyms.kind, np.uint8(SPELLING)][link], kind
    )
    overruled = np.r_[learning.synonyms.overruled, False][link]
    probability = np.minimum(np.where(overruled, indirect, np.maximum(probability, indirect)), SAME_ENTRY)
    changing = np.r_[(scored.changed >= 2) & (scored.changed > scored.kept), False][place]

    own = np.flatnonzero(np.bincount(entries.of_term) > 1)
    return _Neighbors(
        np.r_[one, other, own],
        np.r_[other, one, own],
        np.r_[probability, probability, np.full(len(own), SAME_ENTRY)],
        np.r_[kind, kind, np.full(len(own), SPACING, np.uint8)],
        np.r_[changing, changing, np.zeros(len(own), np.bool_)],
    )


def _votes(learning: Learning, found: _Neighbors) -> Doubles:
    """From 0 to 1: the mean over the five measures of one over the rank that each gives the target."""
    ranks = learning.evidence.measure_ranks.values()
    total = sum((cells(each, found.source, found.target) for each in ranks), np.zeros(len(found.source)))
    return np.minimum(total / max(len(ranks), 1), 1)
