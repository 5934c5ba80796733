"""A query's result as numpy arrays and `Texts`, gathered a batch at a time so that it is never held twice."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from querykin.core.arrays import Texts
from querykin.logs.engine import Engine

BATCH_ROWS = 2**16
_GROWTH = 4  # Room costs nothing until it is written to.


class _Growing:
    def __init__(self) -> None:
        self._room: NDArray[Any] = np.empty(0)
        self.size = 0

    def extend(self, values: NDArray[Any]) -> None:
        size = self.size + len(values)
        if size >= len(self._room):
            room = np.empty(_GROWTH * size, values.dtype)
            room[: self.size] = self.values()
            self._room = room
        self._room[self.size : size] = values
        self.size = size

    def values(self) -> NDArray[Any]:
        return self._room[: self.size]


def fetch_columns(engine: Engine, sql: str) -> dict[str, Any]:
    """A NULL is left out of a column of text, and is NaN in a column of floats."""
    columns: dict[str, _Growing] = defaultdict(_Growing)
    offsets: dict[str, _Growing] = defaultdict(_Growing)
    for batch in engine.batches(sql, BATCH_ROWS):
        for name, column in zip(batch.column_names, batch.columns, strict=True):
            if pa.types.is_large_string(column.type):
                texts = Texts.of(column.drop_null() if column.null_count else column)
                offsets[name].extend(texts.offsets[min(offsets[name].size, 1) :] + columns[name].size)
                columns[name].extend(texts.utf8)
            else:
                columns[name].extend(column.to_numpy(zero_copy_only=False))
    return {
        name: Texts(offsets[name].values(), column.values()) if name in offsets else column.values()
        for name, column in columns.items()
    }
