"""The few readings that are worth judging against a reading."""

from typing import Any, NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Floats, Ids, Longs, offsets_of, ranges
from querykin.core.jit import helper, kernel
from querykin.lexicon.click_similarity import Profiles
from querykin.lexicon.corpus import ordered
from querykin.lexicon.forms import bit_count
from querykin.lexicon.structures import widened
from querykin.measures.topk import EMPTY, empty_keys, keep_best, key_of, tie_rank_of
from querykin.text.hashing import Keys

HASTY, BRISK, THOROUGH = range(3)
"""How hard to look. In haste, a candidate must share most of its clicks or of its letters."""
_COLUMN_READ = (16, 32, 128)
_RESOURCES_READ = 16
_LINKS_READ = 32
ALIKE_FROM = 0.45
_CLOSE_CLICKS = 0.6


class Index(NamedTuple):
    """Offered readings have a second, denser numbering: their seat."""

    seated: Ids
    """The reading in each seat."""
    columns: Csr
    """Resources by the seats that click them, with the most clicks first if there are many."""
    column_sketches: Keys
    links: Csr
    """Readings by the seats that they are retyped or reworded as."""
    sketches: Keys
    """By reading."""
    seat_scales: Floats
    """One over the length of the row of clicks."""

    @classmethod
    def of(cls, profiles: Profiles, offered: Bools, links: Csr, sketches: Keys) -> "Index":
        seated = np.flatnonzero(offered).astype(np.int32)
        scales = (1 / np.sqrt(np.maximum(profiles.sizes[seated, 1], 1))).astype(np.float32)
        # One entry more than is read tells that a column was not read to its end.
        columns = _trimmed(Csr.of(profiles.clicks.scipy()[seated].T), _COLUMN_READ[THOROUGH] + 1, scales)
        links = _trimmed(Csr.of(links.scipy()[:, seated]), _LINKS_READ, scales)
        return cls(seated, columns, sketches[seated][columns.indices], links, sketches, scales)


def _trimmed(matrix: Csr, most: int, scales: Floats) -> Csr:
    """Keep each row's greatest values and, among equal ones, the readings that do least else."""
    degrees = matrix.degrees()
    rows = np.flatnonzero(degrees > _COLUMN_READ[HASTY])
    long = ranges(matrix.indptr[rows], degrees[rows])[1]
    order = np.arange(len(matrix.indices))
    merits = matrix.values[long] + scales[matrix.indices[long]]
    order[long] = long[ordered(np.repeat(rows, degrees[rows]), merits)]
    kept = order[ranges(matrix.indptr[:-1], np.minimum(degrees, most))[1]]
    return Csr(offsets_of(np.minimum(degrees, most)), matrix.indices[kept], matrix.values[kept], matrix.width)


class Tray(NamedTuple):
    """Scratch space."""

    places: Ids
    """By seat: its place among those seen, from 1; zero between uses."""
    seen: Ids
    dots: Doubles
    sketches: Keys
    resources: Longs
    narrow: Longs
    wide: Longs

    @classmethod
    def of(cls, index: Index, top: int) -> "Tray":
        most = _RESOURCES_READ * _COLUMN_READ[THOROUGH] + _LINKS_READ + 1
        seen = np.zeros(most, np.int32), np.zeros(most), np.zeros(most, np.uint64)
        keys = (empty_keys(1, size) for size in (_RESOURCES_READ, top + 2, 2 * top + 20))
        return cls(np.zeros(len(index.seated), np.int32), *seen, *keys)


class Candidates(NamedTuple):
    offsets: Longs
    """Where each source's pairs start."""
    sides: Longs
    """Pairs by source and target."""
    dots: Doubles
    """Of their clicks, or -1 if not all were read."""
    likeness: Doubles
    """The share of pairs of letters in common."""
    thorough: Bools


def gather(index: Index, profiles: Profiles, tray: Tray, sources: Longs, efforts: Bytes) -> Candidates:
    room = int(np.where(efforts == THOROUGH, tray.wide.size, tray.narrow.size).sum())
    arrays: Any = np.empty((room, 2), np.int64), np.empty(room), np.empty(room), np.empty(room, np.bool_)
    found = Candidates(np.zeros(len(sources) + 1, np.int64), *arrays)
    _gather(index, profiles, tray, sources, efforts, found)
    return Candidates(found.offsets, *(column[: found.offsets[-1]] for column in arrays))


@kernel
def _gather(
    index: Index, profiles: Profiles, tray: Tray, sources: Longs, efforts: Bytes, found: Candidates
) -> None:
    clicks, columns, count = profiles.clicks, index.columns, 0
    for row in range(len(sources)):
        source, effort = sources[row], efforts[row]
        first, degree = clicks.indptr[source], clicks.indptr[source + 1] - clicks.indptr[source]
        if degree > _RESOURCES_READ:
            _clear(tray.resources)
            for place in range(degree):
                keep_best(tray.resources, 0, key_of(np.float64(clicks.values[first + place]), place))
        seen, complete = widened(0), degree <= _RESOURCES_READ
        for place in range(min(degree, _RESOURCES_READ)):
            entry = first + (tie_rank_of(tray.resources[0, place]) if degree > _RESOURCES_READ else place)
            start, end = columns.indptr[clicks.indices[entry]], columns.indptr[clicks.indices[entry] + 1]
            complete &= degree == 1 or end - start <= _COLUMN_READ[effort]
            for other in range(start, min(end, start + _COLUMN_READ[effort])):
                seat = columns.indices[other]
                seen = _see(tray, seen, seat, index.column_sketches[other])
                tray.dots[tray.places[seat]] += np.float64(clicks.values[entry]) * columns.values[other]
        for entry in range(index.links.indptr[source], index.links.indptr[source + 1]):
            seat = index.links.indices[entry]
            seen = _see(tray, seen, seat, index.sketches[index.seated[seat]])
            tray.dots[tray.places[seat]] = -1

        shortlist = tray.wide if effort == THOROUGH else tray.narrow
        sketch, scale = index.sketches[source], 1 / np.sqrt(max(profiles.sizes[source, 1], 1.0))
        _clear(shortlist)
        for place in range(1, seen + 1):
            seat, dot, likeness = tray.seen[place], tray.dots[place], _likeness(sketch, tray.sketches[place])
            cosine = dot * scale * index.seat_scales[seat] if dot > 0 else _CLOSE_CLICKS
            if effort != HASTY or cosine >= _CLOSE_CLICKS or likeness >= ALIKE_FROM:
                keep_best(shortlist, 0, key_of(cosine + likeness, widened(seat)))
        for key in shortlist[0]:
            if key != EMPTY and index.seated[tie_rank_of(key)] != source:
                place = tray.places[tie_rank_of(key)]
                found.sides[count, 0], found.sides[count, 1] = source, index.seated[tie_rank_of(key)]
                found.dots[count] = tray.dots[place] if complete else -1
                found.likeness[count] = _likeness(sketch, tray.sketches[place])
                found.thorough[count] = effort == THOROUGH
                count += 1
        found.offsets[row + 1] = count
        for place in range(1, seen + 1):
            tray.places[tray.seen[place]] = 0


@helper
def _likeness(sketch: np.uint64, other: np.uint64) -> float:
    return bit_count(sketch & other) / (bit_count(sketch | other) + 1)


@helper
def _see(tray: Tray, seen: int, seat: int, sketch: np.uint64) -> int:
    if tray.places[seat]:
        return seen
    tray.places[seat], tray.seen[seen + 1] = seen + 1, seat
    tray.dots[seen + 1], tray.sketches[seen + 1] = 0, sketch
    return seen + 1


@helper
def _clear(keys: Longs) -> None:
    for place in range(keys.shape[1]):
        keys[0, place] = EMPTY
