"""Arrays that spill to a scratch folder, so that results need not fit in memory."""

import mmap
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

ON_DISK_FROM_BYTES = 2**24
_ZEROS = bytes(2**22)
_MAPS: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Spool:
    """An array that grows at its end, and moves to a file in `folder` once it is large."""

    def __init__(self, dtype: DTypeLike, folder: Path | None) -> None:
        self._dtype, self._folder = np.dtype(dtype), folder
        self._parts: list[NDArray[Any]] = [np.empty(0, dtype)]
        self._file: IO[bytes] | None = None
        self.size = 0

    def extend(self, values: NDArray[Any]) -> None:
        self._parts.append(np.ascontiguousarray(values, self._dtype))
        self.size += len(values)
        if self._folder and self.size * self._dtype.itemsize >= ON_DISK_FROM_BYTES:
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file.writelines(part.data for part in self._parts)
            self._parts.clear()

    def finish(self) -> NDArray[Any]:
        """Return the whole array, memory-mapped if it went to disk."""
        return _mapped(self._file, self._dtype) if self._file else np.concatenate(self._parts)


def disk_backed_array(size: int, dtype: DTypeLike, folder: Path | None) -> NDArray[Any]:
    """Return an uninitialised array. A large one is memory-mapped from a file in `folder`, if given."""
    total = int(size) * np.dtype(dtype).itemsize
    if not folder or total < ON_DISK_FROM_BYTES:
        return np.empty(size, dtype)
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    # Written out now, as a full disk under a memory map would kill the process.
    file.writelines(_ZEROS[: total - start] for start in range(0, total, len(_ZEROS)))
    return _mapped(file, np.dtype(dtype))


def _mapped(file: IO[bytes], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Map a temporary file as an array. The file has no name, so it is freed with the array."""
    with file:
        file.flush()
        pages = mmap.mmap(file.fileno(), 0)
    evictable(pages)
    return np.frombuffer(pages, dtype)


def evictable(pages: mmap.mmap) -> None:
    """Register a memory map, so that `evict` releases its pages."""
    _MAPS.add(pages)


def evict() -> None:
    """Release the pages of all registered memory maps. The system reads them back when they are used."""
    with suppress(RuntimeError):  # another thread has just mapped one; the next call will do
        for pages in list(_MAPS) if hasattr(mmap, "MADV_DONTNEED") else ():
            pages.madvise(mmap.MADV_DONTNEED)
