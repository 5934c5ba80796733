"""Plain array containers. They need numpy alone, so a model opens fast, and numba accepts the tuples."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]


def offsets_of(lengths: NDArray[np.integer[Any]]) -> Longs:
    """Where each of a run of pieces starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Longs, lengths: Longs | Ids) -> tuple[Longs, Longs]:
    """Each `range(start, start + length)`, end to end: where each begins, and their members."""
    offsets = offsets_of(lengths)
    members = np.repeat(starts - offsets[:-1], lengths)
    members += np.arange(offsets[-1])
    return offsets, members


class Csr(NamedTuple):
    """A sparse matrix by rows, with each row's columns in ascending order."""

    indptr: Longs
    indices: Ids
    values: Floats
    width: int

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    def row(self, index: int) -> tuple[Ids, Floats]:
        span = slice(self.indptr[index], self.indptr[index + 1])
        return self.indices[span], self.values[span]

    def degrees(self) -> Longs:
        return np.diff(self.indptr)

    def transposed(self) -> "Csr":
        return Csr.of(self.scipy().T)

    def scipy(self) -> Any:
        from scipy.sparse import csr_array

        # With one 64-bit index array scipy would widen, and so copy, the other.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(self.height, self.width))

    @classmethod
    def of(cls, matrix: Any) -> "Csr":
        """From a dense array or any scipy sparse matrix."""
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
    """Each item's neighbours, best first."""

    offsets: Longs
    targets: Ids
    scores: Floats
    relations: Bytes = np.empty(0, np.uint8)
    """Positions in `core.results.RELATIONS`, one per target; empty for a method that names none."""

    def span(self, item: int) -> slice:
        return slice(int(self.offsets[item]), int(self.offsets[item + 1]))

    def sources(self) -> Ids:
        """The item whose list holds each target."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))


@dataclass(frozen=True)
class Texts:
    """Strings as one UTF-8 buffer, laid out as Arrow does. `find` needs them in code-point order."""

    offsets: Longs
    utf8: Bytes

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        offsets, utf8 = self._views
        return str(utf8[offsets[index] : offsets[index + 1]], "utf-8")

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        """Indexing these costs a third of indexing the arrays."""
        return self.offsets.data, self.utf8.data

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.offsets, self.utf8)  # the views cannot be copied or sent to a process

    def find(self, text: str) -> int | None:
        index = bisect_left(self, text)
        return index if index < len(self) and self[index] == text else None

    def arrow(self) -> Any:
        """The same memory as an Arrow array."""
        import pyarrow as pa

        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.utf8)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    @classmethod
    def of(cls, strings: Any) -> Self:
        """From a list of strings, or an Arrow array or column without nulls."""
        import pyarrow as pa

        if not isinstance(strings, pa.Array | pa.ChunkedArray):
            strings = pa.array(strings, pa.large_string())
        strings = strings.cast(pa.large_string())
        if isinstance(strings, pa.ChunkedArray):
            strings = strings.combine_chunks()
        if not len(strings):
            return cls(np.zeros(1, np.int64), np.empty(0, np.uint8))
        _, starts, data = strings.buffers()
        offsets = np.frombuffer(starts, np.int64, len(strings) + 1, strings.offset * 8)
        return cls(offsets - offsets[0], np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]])
