"""Panels, and a loop over them whose sums numba would not keep in registers. LLVM fits it to any CPU."""

from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from querykin.core.jit import jit_inline

LANES = 64
"""The words in a row of a panel, which holds one value for each of the terms that are worked on together."""
PAIRED_LANES = 2 * LANES
"""A uint32 panel holds two `half_of` in a word: lane `i` in the low half, lane `LANES + i` in the high."""

Pairs = NDArray[np.uint32]
Word = TypeVar("Word", np.float32, np.uint32)

_CACHE_LINE = 64
_AHEAD = 48
_EXPONENT_SHIFT = 98
_HALF_BITS = 0x8FFFE000
"""Where a half lies in the float32 that is its value over `2**_EXPONENT_SHIFT`."""
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def empty_panel(rows: int, kind: type[Word]) -> NDArray[Word]:
    """Zeros, with rows that start on a cache line."""
    memory = np.zeros(rows * LANES + _CACHE_LINE, kind)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + rows * LANES].reshape(rows, LANES)


@jit_inline
def half_of(value: float) -> int:
    """A sign, 5 bits of exponent and 10 of fraction, for sizes from 2⁻²⁸ to 8. Smaller ones become zero.

    Unlike float16, this is decoded by shifts, which every processor has. bfloat16 is too coarse.
    """
    bits = np.float32(value).view(np.int32)
    size = np.int32(((bits & 0x7FFFFFFF) + (1 << 12) >> 13) - (_EXPONENT_SHIFT << 10))
    return 0 if size < 1 << 10 else int(np.int32(min(size, np.int32(0x7FFF)) | bits >> 16 & 0x8000))


def _gather(_typing: Any, total: Any, panel: Any, rows: Any, weights: Any, start: Any, stop: Any) -> Any:
    """`total += weights[start:stop] @ panel[rows[start:stop]]`, summed in vector registers."""
    paired = panel.dtype == types.uint32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def check(index: Any, array: Any) -> None:
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))

        arrays = [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(4)]
        total, panel, rows, weights = (array.data for array in arrays)
        total, panel = (
            builder.bitcast(total, _FLOATS.as_pointer()),
            builder.bitcast(panel, _INTS.as_pointer()),
        )
        places = [builder.gep(total, [_INT(half)]) for half in range(1 + paired)]
        sums = [cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in places]
        with cgutils.for_range(builder, arguments[5], arguments[4]) as loop:
            check(loop.index, arrays[2])
            row, weight = (builder.load(builder.gep(array, [loop.index])) for array in (rows, weights))
            check(builder.sext(row, loop.index.type), arrays[1])
            if paired:  # such panels outgrow the cache
                ahead = builder.add(loop.index, loop.index.type(_AHEAD))
                ahead = builder.select(builder.icmp_signed("<", ahead, arrays[2].nitems), ahead, loop.index)
                coming = builder.gep(panel, [builder.load(builder.gep(rows, [ahead]))])
                for offset in range(0, 4 * LANES, _CACHE_LINE):
                    _emit_prefetch(builder, coming, _INT(offset))
            weight = builder.insert_element(_FLOATS(None), weight, _INT(0))
            weight = builder.shuffle_vector(weight, weight, _INTS(None))
            words = builder.load(builder.gep(panel, [row]), align=4)
            halves = [words]
            if paired:
                weight = builder.fmul(weight, _FLOATS(2.0**_EXPONENT_SHIFT))
                halves = [
                    builder.and_(builder.ashr(half, _INTS(3)), _INTS(_HALF_BITS))
                    for half in (builder.shl(words, _INTS(16)), words)
                ]
            for running, half in zip(sums, halves, strict=True):
                product = builder.fmul(weight, builder.bitcast(half, _FLOATS), flags=["contract"])
                builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
        for running, place in zip(sums, places, strict=True):
            builder.store(builder.fadd(builder.load(place, align=4), builder.load(running)), place, align=4)

    contiguous = all(array.layout == "C" for array in (total, panel, rows, weights))
    if (
        contiguous
        and total.dtype == weights.dtype == types.float32
        and (paired or panel.dtype == total.dtype)
    ):
        return types.void(total, panel, rows, weights, types.int64, types.int64), generate
    return None


def _emit_prefetch(builder: Any, base: Any, offset: Any) -> None:
    address = builder.gep(builder.bitcast(base, cgutils.voidptr_t), [offset])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep close, data


gather = intrinsic(_gather)
