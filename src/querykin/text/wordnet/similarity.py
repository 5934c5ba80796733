"""WordNet's path lengths, Jiang-Conrath distances, synonyms and antonyms, for many pairs of words at once.

Each measure is a join. `Routes` lists the nodes (synsets or lemmas) that each word reaches, with a cost, and
`meet` finds the shared node with the least total cost for each pair.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Doubles, Integers, Longs, offsets_of, ranges
from querykin.core.grouping import find_sorted
from querykin.text.wordnet.database import PARTS, ROOTS, VERB, WordNet, shipped_wordnet

NONE = -1
_NODE_BITS = 32
_PAIRS_AT_ONCE = 20_000


def members(offsets: Longs, groups: Integers) -> tuple[Longs, Longs]:
    """List the members of `groups`. Returns each one's position in `groups`, and its own position."""
    sizes = offsets[groups + 1] - offsets[groups]
    return np.repeat(np.arange(len(groups)), sizes), ranges(offsets[groups], sizes)[1]


def cheapest(keys: Longs, costs: Doubles) -> Longs:
    """Return the position of the least cost in each run of equal keys, the first if several tie."""
    if not len(keys):
        return keys
    fresh = np.diff(keys, prepend=NONE) != 0
    least = np.minimum.reduceat(costs, np.flatnonzero(fresh))
    best = np.flatnonzero(costs == least[np.cumsum(fresh) - 1])
    return best[np.flatnonzero(np.diff(keys[best], prepend=NONE))]


class Routes(NamedTuple):
    """The cheapest route from each owner, a word or a sense, to each node that it reaches."""

    keys: Longs
    """The owner in the high bits and the node in the low bits, in ascending order."""
    costs: Doubles
    rows: Longs
    """The position of each route among those given to `of`."""

    @classmethod
    def of(cls, owners: Integers, nodes: Integers, costs: Doubles) -> "Routes":
        """Keep the cheapest of the given routes for each owner and node."""
        keys = owners.astype(np.int64) << _NODE_BITS | nodes
        order = np.argsort(keys, kind="stable")
        rows = order[cheapest(keys[order], costs[order])]
        return cls(keys[rows], costs[rows], rows)


class Meeting(NamedTuple):
    """The pairs that share a node, with the route from either side to the cheapest such node."""

    pairs: Longs
    left: Longs
    right: Longs
    costs: Doubles

    def spread(self, values: NDArray[Any], count: int, missing: float) -> NDArray[Any]:
        """Turn one value for each meeting into one for each of `count` pairs, with `missing` for the rest."""
        result = np.full(count, missing, values.dtype)
        result[self.pairs] = values
        return result


def meet(left: Routes, right: Routes, first: Integers, second: Integers) -> Meeting:
    """Find the cheapest node that owner `first[i]` of `left` shares with owner `second[i]` of `right`."""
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
            there = find_sorted(right.keys, wanted)
            shared = np.flatnonzero(there >= 0)
            best = shared[cheapest(pair[shared], left.costs[here[shared]] + right.costs[there[shared]])]
            blocks.append((block[pair[best]], here[best], there[best]))
    pairs, here, there = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return Meeting(pairs, left.rows[here], right.rows[there], left.costs[here] + right.costs[there])


# A path's cost also breaks ties: each criterion is one digit in base 1024, the most important first.
_LENGTH, _PART, _BOTH_SENSES, _FIRST_SENSE, _UP = 1024.0 ** np.arange(4, -1, -1)


class Paths(NamedTuple):
    """The shortest path of each pair: `up` edges from the first word, then `down` edges to the second.

    Where there is no path, both are -1 and the distance is NaN.
    """

    up: Longs
    down: Longs
    distance: Doubles
    """The Jiang-Conrath distance between the two senses that the path joins."""
    likelihood: Doubles
    """The share of its word's uses that the less likely of the two senses has; 0 without a path."""

    @property
    def found(self) -> Bools:
        return self.up > NONE

    @property
    def length(self) -> Longs:
        return np.where(self.found, self.up + self.down, NONE)


class _Ancestors(NamedTuple):
    """Every ancestor of each noun and verb sense, its own synset included, once for each path to it."""

    sense: Longs
    synset: Integers
    steps: Longs


class Grounding:
    """A list of folded words and phrases, looked up in WordNet ("semantic grounding" in Benz et al. 2009).

    A word has its own senses and those of its base forms. The methods take pairs as two arrays of positions
    in the list.
    """

    def __init__(self, words: Iterable[str], wordnet: WordNet | None = None) -> None:
        self._wordnet = wordnet = wordnet or shipped_wordnet()
        found = [wordnet.entries(word) if word else [] for word in words]
        entries = np.fromiter(chain.from_iterable(found), np.int64)
        entry, sense = members(offsets_of(wordnet.sense_totals.ravel()), entries)
        word = np.repeat(np.arange(len(found)), [len(places) for places in found])[entry]
        group = word * len(PARTS) + entries[entry] % len(PARTS)
        order = np.argsort(group, kind="stable")
        group, sense = group[order], sense[order]

        # These arrays have one entry for each sense of each word.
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
        """The routes from each word to its ancestors, costed for the first and the second word of a pair."""
        sense, synset, steps = self._ancestors
        position = self._position[sense]
        down = steps * _LENGTH + position * _BOTH_SENSES
        up = down + self._part[sense] * _PART + position * _FIRST_SENSE + steps * _UP
        downward = Routes.of(self._word[sense], synset, down)
        # The same route is the cheapest in both directions.
        return downward._replace(costs=up[downward.rows]), downward

    @cached_property
    def _information_gaps(self) -> Doubles:
        """How much more information content each sense has than each of its ancestors."""
        information, (sense, synset, _) = self._wordnet.information, self._ancestors
        return information[self._synset[sense]] - information[synset]

    @cached_property
    def _sense_routes(self) -> Routes:
        return Routes.of(self._ancestors.sense, self._ancestors.synset, self._information_gaps)

    def paths(self, first: Integers, second: Integers) -> Paths:
        """Return each pair's shortest path, over all their noun and verb senses.

        Ties go to nouns, then to commoner senses, then to fewer steps up.
        """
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
        """Return the least Jiang-Conrath distance over all senses of each pair, or NaN without one.

        It is IC(a) + IC(b) - 2 IC(c), where c is the common ancestor with the most information content IC.
        """
        sense, synset, _ = self._ancestors
        kept = self._part[sense] < VERB if nouns_only else slice(None)
        routes = Routes.of(self._word[sense][kept], synset[kept], self._information_gaps[kept])
        nearest = meet(routes, routes, first, second)
        return nearest.spread(nearest.costs, len(first), np.nan)

    def depths(self) -> Longs:
        """Return the fewest steps to the top from each word's first noun sense, else verb sense, else -1."""
        sense, synset, steps = self._ancestors
        top = (synset < ROOTS) & (self._position[sense] == 0)
        sense, steps = sense[top], steps[top]
        rows = Routes.of(self._word[sense], np.zeros_like(sense), self._part[sense] * _PART + steps).rows
        depths = np.full(len(self.covered), NONE)
        depths[self._word[sense[rows]]] = steps[rows] - 1
        return depths

    def synonymy(self, first: Integers, second: Integers) -> Doubles:
        """Return how likely each pair is to be meant as synonyms, from 0 to 1, in any part of speech.

        Each word has a share of its uses in a synset. The result is the geometric mean of the two shares, for
        the shared synset where that is highest.
        """
        return self._likeliest(self._word, self._synset, self._share, first, second)

    def opposition(self, first: Integers, second: Integers) -> Doubles:
        """Return the same as `synonymy`, but for two synsets that WordNet marks as antonyms."""
        sense, link = members(offsets_of(self._wordnet.antonym_totals), self._synset)
        return self._likeliest(
            self._word[sense], self._wordnet.antonyms[link], self._share[sense], first, second
        )

    def share_base(self, first: Integers, second: Integers) -> Bools:
        """Return whether each pair can be forms of one word, as "gun" and "guns" are."""
        routes = Routes.of(self._word, self._lemma, np.zeros(len(self._word)))
        shared = meet(routes, routes, first, second)
        return shared.spread(np.ones(len(shared.pairs), np.bool_), len(first), False)

    def _likeliest(
        self, words: Integers, synsets: Integers, shares: Doubles, first: Integers, second: Integers
    ) -> Doubles:
        own = Routes.of(self._word, self._synset, -np.log(self._share))
        best = meet(Routes.of(words, synsets, -np.log(shares)), own, first, second)
        return best.spread(np.exp(-best.costs / 2), len(first), 0)
