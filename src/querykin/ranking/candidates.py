"""Candidates for `fused`: the canonical queries that share a query's clicks, or that people retype it as.

An inverted index from resources to queries gives partial dot products, and the best few go on to be scored.
"""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Floats, Ids, Longs, offsets_of, ranges
from querykin.core.grouping import order_by_group
from querykin.core.jit import helper, kernel
from querykin.lexicon.click_similarity import Profiles
from querykin.lexicon.structures import widened
from querykin.measures.topk import EMPTY, clear_keys, empty_keys, keep_best, key_of, tie_rank_of
from querykin.text.hashing import Keys

SHALLOW, MEDIUM, DEEP = range(3)
"""How far to read the index. In a shallow search, a candidate must share most of its clicks or letters."""
_COLUMN_READ = (16, 32, 128)
_RESOURCES_READ = 16
_LINKS_READ = 32
ALIKE_FROM = 0.45
_CLOSE_CLICKS = 0.6


class Index(NamedTuple):
    """Only offered queries can be listed, so they have a second, denser numbering as targets."""

    offered_queries: Ids
    """The canonical query of each target."""
    columns: Csr
    """Resources by the targets that click them, with the most clicks first if there are many."""
    column_sketches: Keys
    links: Csr
    """Canonical queries by the targets that they are retyped or reworded as."""
    sketches: Keys
    """By canonical query."""
    target_scales: Floats
    """One over the length of the row of clicks."""

    @classmethod
    def of(cls, profiles: Profiles, offered: Bools, links: Csr, sketches: Keys) -> "Index":
        offered_queries = np.flatnonzero(offered).astype(np.int32)
        scales = (1 / np.sqrt(np.maximum(profiles.sizes[offered_queries, 1], 1))).astype(np.float32)
        # One entry more than is read tells that a column was not read to its end.
        columns = _trimmed(Csr.of(profiles.clicks.scipy()[offered_queries].T), _COLUMN_READ[DEEP] + 1, scales)
        links = _trimmed(Csr.of(links.scipy()[:, offered_queries]), _LINKS_READ, scales)
        return cls(
            offered_queries, columns, sketches[offered_queries][columns.indices], links, sketches, scales
        )


def _trimmed(matrix: Csr, most: int, scales: Floats) -> Csr:
    """Keep each row's greatest values and, among equal ones, the canonical queries that do least else."""
    degrees = matrix.degrees()
    rows = np.flatnonzero(degrees > _COLUMN_READ[SHALLOW])
    long = ranges(matrix.indptr[rows], degrees[rows])[1]
    order = np.arange(len(matrix.indices))
    merits = matrix.values[long] + scales[matrix.indices[long]]
    order[long] = long[order_by_group(np.repeat(rows, degrees[rows]), merits)]
    kept = order[ranges(matrix.indptr[:-1], np.minimum(degrees, most))[1]]
    return Csr(offsets_of(np.minimum(degrees, most)), matrix.indices[kept], matrix.values[kept], matrix.width)


class Accumulators(NamedTuple):
    """One thread's scratch space for adding up a query's dot products."""

    places: Ids
    """By target: its place among those seen, from 1; zero between uses."""
    seen: Ids
    dots: Doubles
    sketches: Keys
    resources: Longs
    narrow: Longs
    wide: Longs

    @classmethod
    def of(cls, index: Index, top: int) -> "Accumulators":
        most = _RESOURCES_READ * _COLUMN_READ[DEEP] + _LINKS_READ + 1
        seen = np.zeros(most, np.int32), np.zeros(most), np.zeros(most, np.uint64)
        keys = (empty_keys(1, size) for size in (_RESOURCES_READ, top + 2, 2 * top + 20))
        return cls(np.zeros(len(index.offered_queries), np.int32), *seen, *keys)


class Candidates(NamedTuple):
    offsets: Longs
    """Where each source's pairs start."""
    sides: Longs
    """Pairs by source and target."""
    dots: Doubles
    """Of their clicks, or -1 if not all were read."""
    likeness: Doubles
    """The share of pairs of letters in common."""


def gather(index: Index, profiles: Profiles, sums: Accumulators, sources: Longs, depths: Bytes) -> Candidates:
    """Return the pairs of each source with its candidates. `depths` says how far to read the index."""
    room = int(np.where(depths == DEEP, sums.wide.size, sums.narrow.size).sum())
    arrays: Any = np.empty((room, 2), np.int64), np.empty(room), np.empty(room)
    found = Candidates(np.zeros(len(sources) + 1, np.int64), *arrays)
    _gather(index, profiles, sums, sources, depths, found)
    return Candidates(found.offsets, *(column[: found.offsets[-1]] for column in arrays))


@kernel
def _gather(
    index: Index, profiles: Profiles, sums: Accumulators, sources: Longs, depths: Bytes, found: Candidates
) -> None:
    clicks, columns, count = profiles.clicks, index.columns, 0
    for row in range(len(sources)):
        source, depth = sources[row], depths[row]
        first, degree = clicks.indptr[source], clicks.indptr[source + 1] - clicks.indptr[source]
        if degree > _RESOURCES_READ:
            clear_keys(sums.resources, 0)
            for place in range(degree):
                keep_best(sums.resources, 0, key_of(np.float64(clicks.values[first + place]), place))
        seen, complete = widened(0), degree <= _RESOURCES_READ
        for place in range(min(degree, _RESOURCES_READ)):
            entry = first + (tie_rank_of(sums.resources[0, place]) if degree > _RESOURCES_READ else place)
            start, end = columns.indptr[clicks.indices[entry]], columns.indptr[clicks.indices[entry] + 1]
            complete &= degree == 1 or end - start <= _COLUMN_READ[depth]
            for other in range(start, min(end, start + _COLUMN_READ[depth])):
                target = columns.indices[other]
                seen = _see(sums, seen, target, index.column_sketches[other])
                sums.dots[sums.places[target]] += np.float64(clicks.values[entry]) * columns.values[other]
        for entry in range(index.links.indptr[source], index.links.indptr[source + 1]):
            target = index.links.indices[entry]
            seen = _see(sums, seen, target, index.sketches[index.offered_queries[target]])
            sums.dots[sums.places[target]] = -1

        shortlist = sums.wide if depth == DEEP else sums.narrow
        sketch, scale = index.sketches[source], 1 / np.sqrt(max(profiles.sizes[source, 1], 1.0))
        clear_keys(shortlist, 0)
        for place in range(1, seen + 1):
            target, dot, likeness = (
                sums.seen[place],
                sums.dots[place],
                _likeness(sketch, sums.sketches[place]),
            )
            cosine = dot * scale * index.target_scales[target] if dot > 0 else _CLOSE_CLICKS
            if depth != SHALLOW or cosine >= _CLOSE_CLICKS or likeness >= ALIKE_FROM:
                keep_best(shortlist, 0, key_of(cosine + likeness, widened(target)))
        for key in shortlist[0]:
            if key != EMPTY and index.offered_queries[tie_rank_of(key)] != source:
                place = sums.places[tie_rank_of(key)]
                found.sides[count, 0], found.sides[count, 1] = source, index.offered_queries[tie_rank_of(key)]
                found.dots[count] = sums.dots[place] if complete else -1
                found.likeness[count] = _likeness(sketch, sums.sketches[place])
                count += 1
        found.offsets[row + 1] = count
        for place in range(1, seen + 1):
            sums.places[sums.seen[place]] = 0


@helper
def bit_count(bits: np.uint64) -> int:
    """Count the set bits. LLVM turns this loop into one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@helper
def _likeness(sketch: np.uint64, other: np.uint64) -> float:
    return bit_count(sketch & other) / (bit_count(sketch | other) + 1)


@helper
def _see(sums: Accumulators, seen: int, target: int, sketch: np.uint64) -> int:
    if sums.places[target]:
        return seen
    sums.places[target], sums.seen[seen + 1] = seen + 1, target
    sums.dots[seen + 1], sums.sketches[seen + 1] = 0, sketch
    return seen + 1
