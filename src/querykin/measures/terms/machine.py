"""Panels, and a loop over them whose sums numba would not keep in registers. LLVM fits it to any CPU.

A panel's row has a 16-bit value for each of the `LANES` terms that are worked on together. Word `i` holds
lane `i` in its low half and lane `WORDS + i` in its high half.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from querykin.core.jit import jit_inline
from querykin.core.prefetch import emit_prefetch

WORDS = 64
LANES = 2 * WORDS
ROW_BYTES = 4 * WORDS
HALF_BITS = 11
"""The significant bits of a half."""

Panel = NDArray[np.uint32]

_CACHE_LINE = 64
_AHEAD = 48
_EXPONENT_SHIFT = 98
_HALF_MASK = 0x8FFFE000
"""Where a half lies in the float32 that is its value over `2**_EXPONENT_SHIFT`."""
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, WORDS)
_FLOATS = ir.VectorType(ir.FloatType(), WORDS)


def empty_panel(rows: int) -> Panel:
    """Zeros, with rows that start on a cache line."""
    memory = np.zeros(rows * WORDS + _CACHE_LINE, np.uint32)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + rows * WORDS].reshape(rows, WORDS)


@jit_inline
def half_of(value: float) -> int:
    """A sign, 5 bits of exponent and 10 of fraction, for sizes from 2⁻²⁸ to 8. Smaller ones become zero.

    Unlike float16, this is decoded by shifts, which every processor has. bfloat16 is too coarse.
    """
    bits = np.float32(value).view(np.int32)
    size = np.int32(((bits & 0x7FFFFFFF) + (1 << 12) >> 13) - (_EXPONENT_SHIFT << 10))
    return 0 if size < 1 << 10 else int(np.int32(min(size, np.int32(0x7FFF)) | bits >> 16 & 0x8000))


@jit_inline
def put(panel: Panel, row: int, lane: int, value: float) -> None:
    """Set a lane that is still zero."""
    panel[row, lane % WORDS] |= half_of(value) << lane // WORDS * 16


@intrinsic  # type: ignore[untyped-decorator]
def gather(_typing: Any, total: Any, panel: Any, rows: Any, weights: Any, start: Any, stop: Any) -> Any:
    """`total += weights[start:stop] @ panel[rows[start:stop]]`, in float32."""
    arrays = total, panel, rows, weights
    kinds = [(array.dtype, array.layout) for array in arrays]
    if kinds == [(kind, "C") for kind in (types.float32, types.uint32, types.int32, types.float32)]:
        return types.void(*arrays, types.int64, types.int64), _generate_gather
    return None


def _generate_gather(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    total, panel, rows, weights = (
        context.make_array(signature.args[place])(context, builder, arguments[place]) for place in range(4)
    )

    def address(array: Any, index: Any, item: Any) -> Any:
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))
        return builder.gep(builder.bitcast(array.data, item.as_pointer()), [index])

    def panel_row(entry: Any) -> Any:
        return address(panel, builder.sext(builder.load(address(rows, entry, _INT)), entry.type), _INTS)

    sums = [cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in range(2)]
    with cgutils.for_range(builder, arguments[5], arguments[4]) as loop:
        ahead = builder.add(loop.index, loop.index.type(_AHEAD))
        ahead = builder.select(builder.icmp_signed("<", ahead, rows.nitems), ahead, loop.index)
        row_ahead = panel_row(ahead)
        for offset in range(0, ROW_BYTES, _CACHE_LINE):
            emit_prefetch(builder, row_ahead, _INT(offset))

        weight = builder.load(address(weights, loop.index, _FLOATS.element))
        weight = builder.fmul(weight, _FLOATS.element(2.0**_EXPONENT_SHIFT))
        weight = builder.insert_element(_FLOATS(None), weight, _INT(0))
        weight = builder.shuffle_vector(weight, weight, _INTS(None))
        words = builder.load(panel_row(loop.index), align=4)
        for running, halves in zip(sums, (builder.shl(words, _INTS(16)), words), strict=True):
            values = builder.bitcast(builder.and_(builder.ashr(halves, _INTS(3)), _INTS(_HALF_MASK)), _FLOATS)
            product = builder.fmul(weight, values, flags=["contract"])
            builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
    for half, running in enumerate(sums):
        place = builder.gep(builder.bitcast(total.data, _FLOATS.as_pointer()), [_INT(half)])
        builder.store(builder.fadd(builder.load(place, align=4), builder.load(running)), place, align=4)
