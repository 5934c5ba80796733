"""Vectors multiplied by a sparse matrix on each side."""

from typing import Any

import numpy as np

from querykin.core.arrays import Csr, Floats
from querykin.core.jit import kernel, prefetch
from querykin.core.workers import Workers, spans_by_cost
from querykin.measures.simrank.piles import blocks_of, in_blocks
from querykin.measures.simrank.vectors import (
    Tally,
    Vectors,
    add,
    add_product,
    clear,
    square,
    tallies,
    write_row,
)

_BLOCK = 1_000_000


def products(
    matrix: Csr, vectors: Vectors, onward: Csr, least: Floats, workers: Workers, finish: Any = np.copy
) -> Vectors:
    """`matrix @ vectors @ onward`, with only the entries longer than their row's `least`. Sorts `onward`."""
    inner, outer = tallies(onward.height), tallies(onward.width)
    workers.map(lambda *span: _heaviest_first(onward, *span), spans_by_cost(onward.degrees(), _BLOCK))

    def fill(start: int, rows: Vectors) -> None:
        _products(matrix, vectors, onward, least, inner(), outer(), start, rows)

    return in_blocks(fill, blocks_of(matrix), workers, finish)


@kernel
def _heaviest_first(matrix: Csr, start: int, stop: int) -> None:
    """Shell's sort on each row."""
    indices, values = matrix.indices, matrix.values
    for row in range(start, stop):
        first, end = matrix.indptr[row], matrix.indptr[row + 1]
        gap = end - first
        while gap > 1:
            gap = 1 if gap < 16 else gap // 3 | 1
            for at in range(first + gap, end):
                index, value, place = indices[at], values[at], at
                while place - gap >= first and values[place - gap] < value:
                    indices[place], values[place] = indices[place - gap], values[place - gap]
                    place -= gap
                indices[place], values[place] = index, value


@kernel
def _products(
    matrix: Csr,
    vectors: Vectors,
    onward: Csr,
    least: Floats,
    inner: Tally,
    outer: Tally,
    start: int,
    rows: Vectors,
) -> None:
    for row in range(len(rows.indptr) - 1):
        found, count = add_product(inner, 0, matrix, start + row, vectors), 0
        for at in range(found):
            prefetch(onward.indices, onward.indptr[inner.features[at]])
            prefetch(onward.values, onward.indptr[inner.features[at]])
        for at in range(found):
            feature = inner.features[at]
            lightest = 0.25 * least[start + row] / np.sqrt(square(inner.lanes, at))
            for edge in range(onward.indptr[feature], onward.indptr[feature + 1]):
                if onward.values[edge] <= lightest:
                    break
                count = add(outer, count, onward.indices[edge], onward.values[edge], inner.lanes, at)
        clear(inner, found)
        write_row(outer, count, least[start + row], rows, row)
