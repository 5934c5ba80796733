"""What WordNet says about many pairs of words at once. A pair is two positions in the list of words."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Doubles, Longs, offsets_of
from querykin.text.wordnet.database import PARTS, ROOTS, VERB, WordNet, shipped_wordnet

Integers = NDArray[np.integer[Any]]

NONE = -1
_NODE_BITS = 32
_PAIRS_AT_ONCE = 20_000


def members(offsets: Longs, groups: Integers) -> tuple[Longs, Longs]:
    """For every member of each of `groups`: the group's place in `groups`, and the member's own place."""
    starts = offsets[groups]
    sizes = offsets[groups + 1] - starts
    group = np.repeat(np.arange(len(groups)), sizes)
    return group, np.arange(len(group)) + (starts - offsets_of(sizes)[:-1])[group]


def cheapest(keys: Longs, costs: Doubles) -> Longs:
    """Where each run of equal keys first has its least cost."""
    if not len(keys):
        return keys
    fresh = np.diff(keys, prepend=NONE) != 0
    least = np.minimum.reduceat(costs, np.flatnonzero(fresh))
    best = np.flatnonzero(costs == least[np.cumsum(fresh) - 1])
    return best[np.flatnonzero(np.diff(keys[best], prepend=NONE))]


class Routes(NamedTuple):
    """Each owner's cheapest route to each node that it reaches."""

    keys: Longs
    """Owner and node as one number, ascending."""
    costs: Doubles
    rows: Longs
    """Which of the candidate routes it was."""

    @classmethod
    def of(cls, owners: Integers, nodes: Integers, costs: Doubles) -> "Routes":
        keys = owners.astype(np.int64) << _NODE_BITS | nodes
        order = np.argsort(keys, kind="stable")
        rows = order[cheapest(keys[order], costs[order])]
        return cls(keys[rows], costs[rows], rows)


class Meeting(NamedTuple):
    """The pairs that share a node, with the two routes to the cheapest such node."""

    pairs: Longs
    left: Longs
    right: Longs
    costs: Doubles

    def spread(self, values: NDArray[Any], count: int, missing: Any) -> NDArray[Any]:
        """From one value per meeting to one per pair."""
        result = np.full(count, missing, values.dtype)
        result[self.pairs] = values
        return result


def meet(left: Routes, right: Routes, first: Integers, second: Integers) -> Meeting:
    """Join the owners `first[i]` of `left` and `second[i]` of `right`."""
    blocks = [(np.empty(0, np.int64),) * 3]
    if len(first) and len(right.keys):
        offsets = np.searchsorted(left.keys, np.arange(int(first.max()) + 2) << _NODE_BITS)
        # In this order the searches run through `right` once, and so stay in the processor's cache.
        order = np.argsort(second, kind="stable")
        for start in range(0, len(order), _PAIRS_AT_ONCE):
            block = order[start : start + _PAIRS_AT_ONCE]
            pair, here = members(offsets, first[block])
            owners = second[block].astype(np.int64) << _NODE_BITS
            wanted = owners[pair] | left.keys[here] & (1 << _NODE_BITS) - 1
            there = np.minimum(np.searchsorted(right.keys, wanted), len(right.keys) - 1)
            shared = np.flatnonzero(right.keys[there] == wanted)
            best = shared[cheapest(pair[shared], left.costs[here[shared]] + right.costs[there[shared]])]
            blocks.append((block[pair[best]], here[best], there[best]))
    pairs, here, there = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return Meeting(pairs, left.rows[here], right.rows[there], left.costs[here] + right.costs[there])


# A path's cost settles its ties too, with one digit in this base for each rule, the weightiest first.
_LENGTH, _PART, _BOTH_SENSES, _FIRST_SENSE, _UP = 1024.0 ** np.arange(4, -1, -1)


class Paths(NamedTuple):
    """The shortest way up from the first word and down to the second. Without one, -1 or NaN."""

    up: Longs
    down: Longs
    distance: Doubles
    """Jiang and Conrath's, between the two senses that the path joins."""
    likelihood: Doubles
    """The smaller of those senses' shares of their words' use; 0 without a path."""

    @property
    def found(self) -> Bools:
        return self.up > NONE

    @property
    def length(self) -> Longs:
        return np.where(self.found, self.up + self.down, NONE)


class _Ancestors(NamedTuple):
    """Every way up from each noun and verb sense, that of no steps included."""

    sense: Longs
    synset: Integers
    steps: Longs


class Grounding:
    """Folded words and phrases, each with the senses of itself and of its base forms."""

    def __init__(self, words: Iterable[str], wordnet: WordNet | None = None) -> None:
        self._wordnet = wordnet = wordnet or shipped_wordnet()
        found = [wordnet.entries(word) for word in words]
        entries = np.fromiter(chain.from_iterable(found), np.int64)
        entry, sense = members(offsets_of(wordnet.sense_totals.ravel()), entries)
        word = np.repeat(np.arange(len(found)), [len(places) for places in found])[entry]
        group = word * len(PARTS) + entries[entry] % len(PARTS)
        order = np.argsort(group, kind="stable")
        group, sense = group[order], sense[order]

        self._word, self._part = np.divmod(group, len(PARTS))
        self._lemma = entries[entry[order]] // len(PARTS)
        self._synset = wordnet.sense_synset[sense]
        self._position = np.arange(len(group)) - np.searchsorted(group, group)
        # Most senses were never seen in tagged text; their order in the index is all that ranks them.
        use = wordnet.sense_count[sense] + 1 / (1 + self._position)
        self._share = use / np.bincount(self._word, use)[self._word]
        self.covered: Bools = np.bincount(self._word, minlength=len(found)) > 0
        """Whether WordNet has the word in any part of speech."""

    @cached_property
    def _ancestors(self) -> _Ancestors:
        offsets = offsets_of(self._wordnet.parent_totals)
        sense = np.flatnonzero(self._part <= VERB)
        levels = [(sense, self._synset[sense])]
        while len(levels[-1][0]):
            sense, synset = levels[-1]
            child, link = members(offsets, synset)
            levels.append((sense[child], self._wordnet.parents[link]))
        senses, synsets = zip(*levels, strict=True)
        steps = np.repeat(np.arange(len(levels)), [len(level) for level in senses])
        return _Ancestors(np.concatenate(senses), np.concatenate(synsets), steps)

    @cached_property
    def _path_routes(self) -> tuple[Routes, Routes]:
        sense, synset, steps = self._ancestors
        position = self._position[sense]
        down = steps * _LENGTH + position * _BOTH_SENSES
        up = down + self._part[sense] * _PART + position * _FIRST_SENSE + steps * _UP
        downward = Routes.of(self._word[sense], synset, down)
        # The same route is the cheapest in both directions.
        return downward._replace(costs=up[downward.rows]), downward

    @cached_property
    def _information_gaps(self) -> Doubles:
        information, (sense, synset, _) = self._wordnet.information, self._ancestors
        return information[self._synset[sense]] - information[synset]

    @cached_property
    def _sense_routes(self) -> Routes:
        return Routes.of(self._ancestors.sense, self._ancestors.synset, self._information_gaps)

    def paths(self, first: Integers, second: Integers) -> Paths:
        """Over all noun and verb senses. Ties go to nouns, then commoner senses, then fewer steps up."""
        sense, _, steps = self._ancestors
        path, count = meet(*self._path_routes, first, second), len(first)
        start, end = sense[path.left], sense[path.right]
        gap = meet(self._sense_routes, self._sense_routes, start, end)
        return Paths(
            path.spread(steps[path.left], count, NONE),
            path.spread(steps[path.right], count, NONE),
            path.spread(gap.spread(gap.costs, len(start), np.nan), count, np.nan),
            path.spread(np.minimum(self._share[start], self._share[end]), count, 0),
        )

    def distances(self, first: Integers, second: Integers, nouns_only: bool = False) -> Doubles:
        """The least Jiang-Conrath distance over all pairs of senses; NaN where there is none."""
        sense, synset, _ = self._ancestors
        kept = self._part[sense] < VERB if nouns_only else slice(None)
        routes = Routes.of(self._word[sense][kept], synset[kept], self._information_gaps[kept])
        nearest = meet(routes, routes, first, second)
        return nearest.spread(nearest.costs, len(first), np.nan)

    def depths(self) -> Longs:
        """The fewest steps from each word's first noun sense, else verb sense, to a top; else -1."""
        sense, synset, steps = self._ancestors
        top = (synset < ROOTS) & (self._position[sense] == 0)
        sense, steps = sense[top], steps[top]
        rows = Routes.of(self._word[sense], np.zeros_like(sense), self._part[sense] * _PART + steps).rows
        depths = np.full(len(self.covered), NONE)
        depths[self._word[sense[rows]]] = steps[rows] - 1
        return depths

    def synonymy(self, first: Integers, second: Integers) -> Doubles:
        """From 0 to 1, for any part of speech: the geometric mean of a shared synset's two shares of use."""
        return self._likeliest(self._word, self._synset, self._share, first, second)

    def opposition(self, first: Integers, second: Integers) -> Doubles:
        """As `synonymy`, but for two synsets that WordNet marks as antonyms."""
        sense, link = members(offsets_of(self._wordnet.antonym_totals), self._synset)
        return self._likeliest(
            self._word[sense], self._wordnet.antonyms[link], self._share[sense], first, second
        )

    def share_base(self, first: Integers, second: Integers) -> Bools:
        """Whether the two can be forms of one word, as "gun" and "guns" are."""
        routes = Routes.of(self._word, self._lemma, np.zeros(len(self._word)))
        shared = meet(routes, routes, first, second)
        return shared.spread(np.ones(len(shared.pairs), np.bool_), len(first), False)

    def _likeliest(
        self, words: Integers, synsets: Integers, shares: Doubles, first: Integers, second: Integers
    ) -> Doubles:
        own = Routes.of(self._word, self._synset, -np.log(self._share))
        best = meet(Routes.of(words, synsets, -np.log(shares)), own, first, second)
        return best.spread(np.exp(-best.costs / 2), len(first), 0)
