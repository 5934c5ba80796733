"""Which forms name the same thing.

Their numbers must agree, and so must their clicks: fairly well if the texts are akin ("gow", "gears",
"gears of wars"), else closely. Forms that a query uses side by side, or of which one adds words to the other,
are a whole and its part, such as a series and one of its titles, and stay apart.
"""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from querykin.core.arrays import Bools, Csr, Ids, Longs, Texts
from querykin.core.workers import Workers
from querykin.meaning.entities.clues import incidence
from querykin.meaning.entities.corpus import Corpus
from querykin.meaning.entities.forms import Forms, joined
from querykin.meaning.entities.spans import are_numbers, hashes_of
from querykin.meaning.words import Words
from querykin.measures.job import Cut, Job, QueryLinks
from querykin.measures.onehop.methods import cosine

_FAIR_COSINE = 0.5
_CLOSE_COSINE = 0.9
_AKIN_SPELLING = 0.8
_NEIGHBORS = 30


def merge_forms(forms: Forms, corpus: Corpus, workers: Workers) -> Longs:
    """For each form, the one that leads its group. Given forms always lead; else the most used does."""
    count = len(forms.given)
    uses = incidence(*forms.uses, count, len(corpus.weights))
    weighted = uses.multiply(corpus.weights).tocsr()
    standing = np.empty(count, np.int64)
    standing[np.lexsort((weighted.sum(axis=1), forms.given >= 0))] = np.arange(count)

    lesser, greater, cosines = _alike_in_clicks(
        weighted @ corpus.clicks, _numbers_of(forms.words), standing, workers
    )
    kept = (forms.given[lesser] < 0) & (standing[lesser] < standing[greater]) & (cosines >= _FAIR_COSINE)
    lesser, greater, cosines = lesser[kept], greater[kept], cosines[kept]
    leaders = np.arange(count)
    if not len(lesser):
        return leaders

    akin = _akin(forms, lesser, greater)
    side_by_side = (uses @ uses.T).tocsr().sorted_indices()[lesser, greater] > 0
    same = np.flatnonzero(
        akin | ((cosines >= _CLOSE_COSINE) & ~side_by_side & ~_nested(forms.words, lesser, greater))
    )
    same = same[np.argsort(cosines[same] + akin[same], kind="stable")]
    leaders[lesser[same]] = greater[same]  # the last one written stays
    while not np.array_equal(leaders, leaders[leaders]):
        leaders = leaders[leaders]
    return leaders


def _numbers_of(words: Words) -> Longs:
    """An id for each distinct set of numbers."""
    hashed = hashes_of(words.vocabulary)[:, 0] ** 3 * are_numbers(words.vocabulary)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashed[words.ids])])
    return np.unique(np.diff(sums[words.offsets]), return_inverse=True)[1]


def _alike_in_clicks(
    profiles: Any, numbers: Longs, standing: Longs, workers: Workers
) -> tuple[Ids, Ids, Any]:
    """Each form's nearest by clicks among those with its numbers, which get columns of their own."""
    clicks = Csr.of(profiles)
    distinct, columns = np.unique(
        np.repeat(numbers, clicks.degrees()) << 32 | clicks.indices, return_inverse=True
    )
    clicks = clicks._replace(indices=columns.astype(np.int32), width=len(distinct))
    lists = cosine(
        QueryLinks(clicks), Job(Cut.of(_NEIGHBORS, np.ones(len(standing), np.bool_), standing), workers)
    )
    return lists.sources(), lists.targets, lists.scores


def _akin(forms: Forms, one: Ids, other: Ids) -> Bools:
    """Parts of one name, a name and its initials, or near spellings."""
    words = forms.words
    spelled = words.vocabulary.arrow()
    first_letters = pc.if_else(are_numbers(words.vocabulary), spelled, pc.utf8_slice_codeunits(spelled, 0, 1))
    letters, initials = joined(words, ""), joined(words._replace(vocabulary=Texts.of(first_letters)), "")
    akin: Bools = forms.families[one] == forms.families[other]
    for short, long in ((one, other), (other, one)):
        akin |= np.array(pc.equal(letters.take(short), initials.take(long)), np.bool_)
    texts = letters.to_numpy(zero_copy_only=False)
    return akin | (cpdist(texts[one], texts[other], scorer=Indel.normalized_similarity) >= _AKIN_SPELLING)


def _nested(words: Words, one: Ids, other: Ids) -> Bools:
    """Whether all the words of either are in the other."""
    held = incidence(words.owners(), words.ids, len(words.offsets) - 1, len(words.vocabulary))
    sizes = held.sum(axis=1)
    return np.asarray(held[one].multiply(held[other]).sum(axis=1) == np.minimum(sizes[one], sizes[other]))
