"""One array as a `.npy` file with a checksum."""

import io
import math
import mmap
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from querykin.core.room import evict, evictable

# A memory map holds a file descriptor, so small arrays are simply read.
_MAP_FROM_BYTES = 2**20
_PIECE_BYTES = 2**26


class Description(TypedDict):
    """An array's entry in the manifest."""

    dtype: str
    shape: list[int]
    bytes: int
    crc32: int


def write_array(file: IO[bytes], array: NDArray[Any]) -> Description:
    array, header = np.ascontiguousarray(array), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    checksum = 0
    for piece in (header.getbuffer(), *_pieces(array.reshape(-1).view(np.uint8).data)):
        file.write(piece)
        checksum = zlib.crc32(piece, checksum)
    return Description(dtype=array.dtype.str, shape=list(array.shape), bytes=file.tell(), crc32=checksum)


@dataclass(frozen=True)
class ArrayFile:
    """Open, and so still readable once its folder has been mined again."""

    name: str
    description: Description
    content: bytearray | mmap.mmap
    modified: float

    @classmethod
    def open(cls, path: Path, description: Description) -> Self:
        with path.open("rb") as file:
            found, size = path.stat(), description["bytes"]
            if found.st_size != size:
                raise ValueError(f"{path.name} has {found.st_size:,} bytes instead of {size:,}")
            if size < _MAP_FROM_BYTES:
                return cls(path.name, description, bytearray(file.read()), found.st_mtime)
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        evictable(pages)
        return cls(path.name, description, pages, found.st_mtime)

    def array(self) -> NDArray[Any]:
        """Goes by the manifest, since the file's own header may not have been checked."""
        dtype, shape = np.dtype(self.description["dtype"]), self.description["shape"]
        count = math.prod(shape)
        array = np.frombuffer(self.content, dtype, count, len(self.content) - count * dtype.itemsize)
        return array.reshape(shape)

    def is_intact(self) -> bool:
        checksum = 0
        for piece in _pieces(memoryview(self.content)):
            checksum = zlib.crc32(piece, checksum)
            if len(piece) == _PIECE_BYTES:
                evict()
        return checksum == self.description["crc32"]


def _pieces(content: memoryview) -> Iterator[memoryview]:
    """Short enough for Ctrl-C to be prompt."""
    return (content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES))
