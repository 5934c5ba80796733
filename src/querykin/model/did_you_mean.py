"""The nearest spellings of an item that is not there."""

from bisect import bisect_left
from typing import NamedTuple, Self

import numpy as np

from querykin.core.arrays import Longs
from querykin.graphs.structures import Vocabulary

HINTS = 5
_BUSIEST_CANDIDATES = 100_000
_ADJACENT_CANDIDATES = 5_000
_LEAST_LIKENESS = 60


class _Candidates(NamedTuple):
    items: Longs
    """The busiest first, which breaks ties."""
    spellings: list[str]

    @classmethod
    def of(cls, vocabulary: Vocabulary, items: Longs) -> Self:
        items = items[np.argsort(-vocabulary.frequency[items], kind="stable")]
        offsets, utf8 = vocabulary.texts.offsets, vocabulary.texts.utf8.data
        spans = zip(offsets[items].tolist(), offsets[items + 1].tolist(), strict=True)
        return cls(items, [str(utf8[start:stop], "utf-8") for start, stop in spans])


class DidYouMean:
    """Finds near spellings. A large model has only its busiest items tried, and those that start alike."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._offered = busiest = np.flatnonzero(vocabulary.offered)
        if len(busiest) > _BUSIEST_CANDIDATES:
            places = np.argpartition(-vocabulary.frequency[busiest], _BUSIEST_CANDIDATES)
            busiest = np.sort(busiest[places[:_BUSIEST_CANDIDATES]])
        self._busiest = _Candidates.of(vocabulary, busiest)

    def nearest(self, text: str) -> list[str]:
        """Return up to `HINTS` items above the privacy floor, the most similar in spelling first."""
        from rapidfuzz import fuzz, process

        vocabulary, groups = self._vocabulary, [self._busiest]
        if len(self._offered) > _BUSIEST_CANDIDATES:
            place = int(np.searchsorted(self._offered, bisect_left(vocabulary.texts, text)))
            adjacent = self._offered[max(place - _ADJACENT_CANDIDATES, 0) : place + _ADJACENT_CANDIDATES]
            groups.append(_Candidates.of(vocabulary, adjacent))
        found = {
            (-likeness, -vocabulary.frequency[items[at]], spelling)
            for items, spellings in groups
            for spelling, likeness, at in process.extract(
                text, spellings, scorer=fuzz.ratio, limit=HINTS, score_cutoff=_LEAST_LIKENESS
            )
        }
        return [spelling for _, _, spelling in sorted(found)[:HINTS]]
