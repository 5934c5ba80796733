"""Products of a sparse row with a *panel*: a tall dense matrix with one column for each term of a batch.

Kernels hold a row of a panel as one value, a `Row`, which LLVM keeps in SIMD registers on any processor. That
runs faster than a loop over the columns, and compiles faster too.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from querykin.core.arrays import Csr, Floats
from querykin.core.jit import helper

PANEL_WIDTH = 128
Panel = NDArray[Any]
"""Contiguous, with `PANEL_WIDTH` columns: of float32 for FolkRank, and of uint16 for the cosines."""
Row = Any
"""`PANEL_WIDTH` float32 values. Rows can be added, subtracted and multiplied, and scaled from the left."""
_LINE_BYTES = 64
_ROWS_AHEAD = 12
_VECTOR = ir.VectorType(ir.FloatType(), PANEL_WIDTH)


class _RowType(types.Type):  # type: ignore[misc]
    """Numba's type for a `Row`."""


_ROW = _RowType("PanelRow")
register_model(_RowType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def empty_panel(rows: int, dtype: DTypeLike = np.float32) -> Panel:
    """A panel of zeros that starts on a cache line."""
    memory = np.zeros(rows * PANEL_WIDTH + _LINE_BYTES, dtype)
    skip = -memory.ctypes.data % _LINE_BYTES // memory.itemsize
    return memory[skip : skip + rows * PANEL_WIDTH].reshape(rows, PANEL_WIDTH)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """The LLVM vector of a row, or of a number repeated in every column."""
    if kind == _ROW:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), single, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, PANEL_WIDTH)(None))


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    """Let kernels apply `function` to a row or a number on the left and a row on the right."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = _as_vector(context, builder, arguments[0], signature.args[0])
        return getattr(builder, instruction)(left, arguments[1], flags=["contract"])

    type_callable(function)(lambda _: lambda left, right: _ROW if right == _ROW else None)
    for left in (_RowType, types.Number):
        lower_builtin(function, left, _RowType)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the row that the first two arguments name: a panel and an index."""
    panel, index = signature.args[:2]
    data = context.make_array(panel)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, ir.VectorType(context.get_data_type(panel.dtype), PANEL_WIDTH).as_pointer())
    return builder.gep(rows, [context.cast(builder, arguments[1], index, types.intp)])


@intrinsic  # type: ignore[untyped-decorator]
def zero_row(_typing: Any) -> Any:
    return _ROW(), lambda *_: _VECTOR(None)


@intrinsic  # type: ignore[untyped-decorator]
def load(_typing: Any, panel: Any, index: Any) -> Any:
    """The row `panel[index]`. A vector counts as a panel whose rows lie end to end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_address(context, builder, signature, arguments), align=1)
        return row if panel.dtype == types.float32 else builder.uitofp(row, _VECTOR)

    return _ROW(panel, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_typing: Any, panel: Any, index: Any, row: Any) -> Any:
    """Write a row to `panel[index]`, in a panel of float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(panel, index, row), generate


@intrinsic  # type: ignore[untyped-decorator]
def fetch(_typing: Any, panel: Any, index: Any) -> Any:
    """Start loading `panel[index]` into the cache. The index may be out of range."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        for offset in range(0, PANEL_WIDTH * panel.dtype.bitwidth // 8, _LINE_BYTES):
            line = builder.gep(start, [cgutils.intp_t(offset)])
            shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
            call = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
            builder.call(call, [line, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(panel, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def sum_of(_typing: Any, row: Any) -> Any:
    """The sum of a row's values."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{PANEL_WIDTH}f32"
        call = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(call, [ir.FloatType()(0), arguments[0]], fastmath=["reassoc"])

    return types.float32(row), generate


@helper
def gather(total: Row, panel: Panel, matrix: Csr, start: int, stop: int) -> Row:
    """`total` plus `value * panel[column]`, for each entry of `matrix` from `start` to `stop`."""
    _, columns, values, _ = matrix
    for at in range(np.uint64(start), np.uint64(stop)):
        fetch(panel, columns[np.uint64(min(int(np.int64(at)) + _ROWS_AHEAD, len(columns) - 1))])
        total = total + values[at] * load(panel, columns[at])
    return total


@helper
def scatter(row: Row, panel: Floats, matrix: Csr, start: int, stop: int) -> None:
    """Add `value * row` to `panel[column]`, for each entry of `matrix` from `start` to `stop`."""
    _, columns, values, _ = matrix
    for at in range(np.uint64(start), np.uint64(stop)):
        fetch(panel, columns[np.uint64(min(int(np.int64(at)) + _ROWS_AHEAD, len(columns) - 1))])
        store(panel, columns[at], load(panel, columns[at]) + values[at] * row)
