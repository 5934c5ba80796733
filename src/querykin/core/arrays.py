"""Plain array containers. They need only numpy, so a model opens fast, and numba accepts the tuples."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa
    from scipy.sparse import csr_array, sparray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

_MOST_REMEMBERED, _LONGEST_REMEMBERED = 2**15, 64
"""Texts and characters, which bound what `Texts.find` keeps to a few megabytes."""


def offsets_of(lengths: Integers) -> Longs:
    """Return where pieces of these lengths start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Longs, lengths: Longs | Ids) -> tuple[Longs, Longs]:
    """Lay each `range(start, start + length)` end to end. Returns their offsets and their members."""
    offsets = offsets_of(lengths)
    members = np.repeat(starts - offsets[:-1], lengths)
    members += np.arange(offsets[-1])
    return offsets, members


class Csr(NamedTuple):
    """A matrix in compressed sparse row (CSR) form, with each row's columns in ascending order."""

    indptr: Longs
    indices: Ids
    values: Floats
    width: int

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    def row(self, index: int) -> tuple[Ids, Floats]:
        """Return the columns and the values of one row."""
        span = slice(self.indptr[index], self.indptr[index + 1])
        return self.indices[span], self.values[span]

    def degrees(self) -> Longs:
        """Return the number of entries in each row."""
        return np.diff(self.indptr)

    def transposed(self) -> "Csr":
        return Csr.of(self.scipy().T)

    def scipy(self) -> "csr_array":
        """Return the matrix as a scipy array that shares its indices and values."""
        from scipy.sparse import csr_array

        # With one 64-bit index array scipy would widen, and so copy, the other.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(self.height, self.width))

    @classmethod
    def of(cls, matrix: "sparray | NDArray[Any]") -> "Csr":
        """Convert a dense array or any scipy sparse matrix."""
        from scipy.sparse import csr_array

        rows = csr_array(matrix)
        rows.sum_duplicates()
        return cls(
            rows.indptr.astype(np.int64, copy=False),
            rows.indices.astype(np.int32, copy=False),
            rows.data.astype(np.float32, copy=False),
            int(rows.shape[1]),
        )


class Lists(NamedTuple):
    """Each item's list of neighbours, best first, with all the lists stored end to end."""

    offsets: Longs
    targets: Ids
    scores: Floats
    relations: Bytes = np.empty(0, np.uint8)
    """Positions in `core.results.RELATIONS`, one per target; empty for a method that names none."""

    def span(self, item: int) -> slice:
        """Return the slice of `targets` and `scores` that holds an item's list."""
        return slice(int(self.offsets[item]), int(self.offsets[item + 1]))

    def sources(self) -> Ids:
        """Return, for each target, the item whose list holds it."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))


@dataclass(frozen=True)
class Texts:
    """Strings in one UTF-8 buffer, laid out as an Arrow array of large strings is."""

    offsets: Longs
    utf8: Bytes

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        offsets, utf8 = self._views
        return str(utf8[offsets[index] : offsets[index + 1]], "utf-8")

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        """Memory views of the two arrays, which can be indexed three times as fast."""
        return self.offsets.data, self.utf8.data

    def __reduce__(self) -> tuple[type[Self], tuple[Longs, Bytes]]:
        return type(self), (self.offsets, self.utf8)  # the views cannot be copied or sent to a process

    def find(self, text: str) -> int | None:
        """Return the position of a text, or None. The texts must be sorted by code point."""
        if (index := self._found.get(text, -1)) == -1:
            place = bisect_left(self, text)
            index = place if place < len(self) and self[place] == text else None
            if len(self._found) >= _MOST_REMEMBERED:
                self._found.clear()
            if len(text) <= _LONGEST_REMEMBERED:
                self._found[text] = index
        return index

    @cached_property
    def _found(self) -> dict[str, int | None]:
        """Recent answers of `find`. Correcting one query asks for the same few words hundreds of times."""
        return {}

    def arrow(self) -> "pa.Array":
        """Return the texts as an Arrow array that shares their memory."""
        import pyarrow as pa

        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.utf8)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    @classmethod
    def of(cls, strings: "Sequence[str] | pa.Array | pa.ChunkedArray") -> Self:
        """Convert a list of strings, or an Arrow array or column without nulls."""
        import pyarrow as pa

        is_arrow = isinstance(strings, pa.Array | pa.ChunkedArray)
        array: pa.Array = strings if is_arrow else pa.array(strings, pa.large_string())
        array = array.cast(pa.large_string())
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        if not len(array):
            return cls(np.zeros(1, np.int64), np.empty(0, np.uint8))
        _, starts, data = array.buffers()
        offsets = np.frombuffer(starts, np.int64, len(array) + 1, array.offset * 8)
        return cls(offsets - offsets[0], np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]])
