"""Arithmetic on short rows of float32 values as SIMD instructions, which numba does not find itself."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from querykin.core.arrays import Floats

RANK = 4
"""The number of polynomials f_j in the low-rank approximation. Their values fill one 128-bit register."""
PANEL = 32
"""The columns of a dense panel, in the solver for diffuse graphs."""
_FAST = ("contract",)


def empty_panel(rows: int) -> Floats:
    """Zeros in `PANEL` columns, starting on a cache line so that no register's load is split."""
    memory = np.zeros((rows + 1) * PANEL, np.float32)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + rows * PANEL].reshape(rows, PANEL)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, place: int, lanes: int) -> Any:
    """A pointer to the row that two arguments name: a contiguous array or `new_panel_row`, and an index."""
    data = arguments[place]
    if isinstance(signature.args[place], types.Array):
        data = context.make_array(signature.args[place])(context, builder, data).data
    row = context.cast(builder, arguments[place + 1], signature.args[place + 1], types.intp)
    return builder.gep(builder.bitcast(data, ir.VectorType(ir.FloatType(), lanes).as_pointer()), [row])


def _shuffle(builder: Any, row: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(row, row, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _scaling(adds: bool, lanes: int) -> Any:
    """Make the intrinsic that scales a row, and stores it or, if `adds`, adds it."""

    def typed(_typing: Any, into: Any, row: Any, given: Any, at: Any, weight: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            target, source = (_address(context, builder, signature, arguments, at, lanes) for at in (0, 2))
            factor = context.cast(builder, arguments[4], signature.args[4], types.float32)
            factors = builder.insert_element(
                ir.VectorType(ir.FloatType(), lanes)(None), factor, ir.IntType(32)(0)
            )
            result = builder.fmul(
                _shuffle(builder, factors, [0] * lanes), builder.load(source, align=4), flags=_FAST
            )
            if adds:
                result = builder.fadd(result, builder.load(target, align=4), flags=_FAST)
            builder.store(result, target, align=4)

        return types.void(into, row, given, at, weight), generate

    return intrinsic(typed)


set_scaled = _scaling(adds=False, lanes=RANK)
"""`into[row] = given[at] * weight`"""
add_scaled = _scaling(adds=True, lanes=RANK)
"""`into[row] += given[at] * weight`"""
set_panel_row, add_panel_row = (_scaling(adds, lanes=PANEL) for adds in (False, True))
"""The same two, for rows of `PANEL` values."""


@intrinsic  # type: ignore[untyped-decorator]
def new_panel_row(_typing: Any) -> Any:
    """A panel of one row of zeros. It is on the stack, so LLVM keeps it in registers."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        row = cgutils.alloca_once_value(builder, ir.VectorType(ir.FloatType(), PANEL)(None))
        return builder.bitcast(row, ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_panel_product(_typing: Any, into: Any, row: Any, one: Any, at: Any, other: Any, other_at: Any) -> Any:
    """`into[row] += one[at] * other[other_at]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        places = [_address(context, builder, signature, arguments, place, PANEL) for place in (0, 2, 4)]
        total, *factors = (builder.load(place, align=4) for place in places)
        builder.store(
            builder.fadd(total, builder.fmul(*factors, flags=_FAST), flags=_FAST), places[0], align=4
        )

    return types.void(into, row, one, at, other, other_at), generate


@intrinsic  # type: ignore[untyped-decorator]
def dot(_typing: Any, one: Any, row: Any, other: Any, at: Any) -> Any:
    """`one[row] @ other[at]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = (_address(context, builder, signature, arguments, place, RANK) for place in (0, 2))
        terms = builder.fmul(*(builder.load(address, align=4) for address in rows))
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            terms = builder.fadd(terms, _shuffle(builder, terms, order))
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float32(one, row, other, at), generate
