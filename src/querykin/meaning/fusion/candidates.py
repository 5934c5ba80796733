"""The few readings that are worth judging against a reading."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Csr, Doubles, Floats, Ids, Longs, offsets_of
from querykin.meaning.fusion.agreement import Profiles
from querykin.meaning.fusion.comparison import bit_count
from querykin.meaning.fusion.corpus import leading
from querykin.meaning.fusion.kernels import kernel
from querykin.meaning.hashing import Keys
from querykin.measures.selection import EMPTY, empty_keys, keep_best, key_of, tie_rank_of

COLUMN_READ = 128
RESOURCES_READ = 16
_LINKS_READ = 32


class Index(NamedTuple):
    """Offered readings have a second, denser numbering: their seat."""

    seated: Ids
    """The reading in each seat."""
    columns: Csr
    """Resources by the seats that click them most, in no order."""
    cut_short: Bools
    """Whether a resource has more."""
    links: Csr
    """Readings by the seats that they are retyped or reworded as."""
    sketches: Keys
    """By reading: the pairs of letters in its words."""
    seat_sketches: Keys
    seat_scales: Floats
    """One over the length of the row of clicks."""

    @classmethod
    def of(cls, profiles: Profiles, offered: Bools, links: Csr, sketches: Keys) -> "Index":
        seated = np.flatnonzero(offered).astype(np.int32)
        columns = Csr.of(profiles.clicks.scipy()[seated].T)
        scales = (1 / np.sqrt(np.maximum(profiles.sizes[seated, 1], 1))).astype(np.float32)
        cut_short = columns.degrees() > COLUMN_READ
        links = _trimmed(Csr.of(links.scipy()[:, seated]), _LINKS_READ, scales)
        return cls(
            seated,
            _trimmed(columns, COLUMN_READ, scales),
            cut_short,
            links,
            sketches,
            sketches[seated],
            scales,
        )


def _trimmed(matrix: Csr, most: int, scales: Floats) -> Csr:
    """Keep each row's greatest values and, among equal ones, the readings that do least else."""
    degrees = matrix.degrees()
    long = np.flatnonzero(np.repeat(degrees > most, degrees))
    rows = np.repeat(np.flatnonzero(degrees > most), degrees[degrees > most])
    kept = np.ones(len(matrix.indices), np.bool_)
    kept[long] = False
    kept[long[leading(rows, matrix.values[long] + scales[matrix.indices[long]], most)]] = True
    return Csr(offsets_of(np.minimum(degrees, most)), matrix.indices[kept], matrix.values[kept], matrix.width)


class Tray(NamedTuple):
    """Scratch space."""

    dots: Doubles
    """By seat; zero between uses."""
    seen: Ids
    resources: Longs
    shortlist: Longs
    found: Ids
    found_dots: Doubles

    @classmethod
    def of(cls, index: Index, size: int) -> "Tray":
        seen = np.zeros(RESOURCES_READ * COLUMN_READ + _LINKS_READ + 1, np.int32)
        size = min(size, len(seen))
        keys = empty_keys(1, RESOURCES_READ), empty_keys(1, size)
        return cls(np.zeros(len(index.seated)), seen, *keys, np.zeros(size, np.int32), np.zeros(size))


@kernel
def gather(index: Index, profiles: Profiles, tray: Tray, source: int) -> int:
    """Fill the tray's `found`, with dot products where the reading was complete and else -1."""
    clicks, columns, dots = profiles.clicks, index.columns, tray.dots
    first, degree = clicks.indptr[source], clicks.indptr[source + 1] - clicks.indptr[source]
    if degree > RESOURCES_READ:
        clear(tray.resources, 0)
        for place in range(degree):
            keep_best(tray.resources, 0, key_of(np.float64(clicks.values[first + place]), place))
    seen, complete = 0, degree <= RESOURCES_READ
    for place in range(min(degree, RESOURCES_READ)):
        entry = first + (tie_rank_of(tray.resources[0, place]) if degree > RESOURCES_READ else place)
        resource, value = clicks.indices[entry], np.float64(clicks.values[entry])
        complete &= degree == 1 or not index.cut_short[resource]
        for other in range(columns.indptr[resource], columns.indptr[resource + 1]):
            tray.seen[seen] = seat = columns.indices[other]
            seen += dots[seat] == 0
            dots[seat] += value * columns.values[other]
    # A link is marked by the sign, and is worth as much as full agreement.
    for entry in range(index.links.indptr[source], index.links.indptr[source + 1]):
        tray.seen[seen] = seat = index.links.indices[entry]
        seen += dots[seat] == 0
        dots[seat] = -1

    clear(tray.shortlist, 0)
    sketch, scale = index.sketches[source], 1 / np.sqrt(max(profiles.sizes[source, 1], 1))
    for place in range(seen):
        seat = tray.seen[place]
        cosine = dots[seat] * scale * index.seat_scales[seat] if dots[seat] > 0 else 0.5
        other_sketch = index.seat_sketches[seat]
        likeness = bit_count(sketch & other_sketch) / (bit_count(sketch | other_sketch) + 1)
        keep_best(tray.shortlist, 0, key_of(cosine + likeness, np.int64(seat)))
    count = 0
    for key in tray.shortlist[0]:
        if key != EMPTY and index.seated[tie_rank_of(key)] != source:
            tray.found[count] = index.seated[tie_rank_of(key)]
            tray.found_dots[count] = dots[tie_rank_of(key)] if complete else -1
            count += 1
    for place in range(seen):
        dots[tray.seen[place]] = 0
    return count


@kernel
def clear(keys: Longs, row: int) -> None:
    for place in range(keys.shape[1]):
        keys[row, place] = EMPTY
