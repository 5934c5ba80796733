"""Two things that a processor does well and numba has no spelling for. LLVM fits both to any machine."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from querykin.core.arrays import Floats

LANES = 64
"""The width of a panel: the terms that are worked on side by side."""

_CACHE_LINE = 64


def empty_panel(rows: int) -> Floats:
    """Zeros, with rows that start on a cache line."""
    memory = np.zeros(rows * LANES + _CACHE_LINE, np.float32)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + rows * LANES].reshape(rows, LANES)


def _sum_rows(_typing: Any, total: Any, panel: Any, rows: Any, weights: Any, start: Any, stop: Any) -> Any:
    """`total[:] = weights[start:stop] @ panel[rows[start:stop]]` in float32, summed in vector registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        total, panel, rows, weights = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], arguments[:4], strict=True)
        )
        panel = builder.bitcast(panel, vector.as_pointer())
        running = cgutils.alloca_once_value(builder, vector(None))
        first_lane = ir.VectorType(ir.IntType(32), LANES)(None)
        with cgutils.for_range(builder, arguments[5], arguments[4]) as loop:
            row, weight = (builder.load(builder.gep(array, [loop.index])) for array in (rows, weights))
            weight = builder.insert_element(vector(None), weight, ir.IntType(32)(0))
            weight = builder.shuffle_vector(weight, weight, first_lane)
            product = builder.fmul(
                weight, builder.load(builder.gep(panel, [row]), align=4), flags=["contract"]
            )
            builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
        builder.store(builder.load(running), builder.bitcast(total, vector.as_pointer()), align=4)

    floats = (total, panel, weights)
    if all(array.layout == "C" for array in (*floats, rows)) and {a.dtype for a in floats} == {types.float32}:
        return types.void(total, panel, rows, weights, types.int64, types.int64), generate
    return None


def _prefetch(_typing: Any, array: Any, row: Any) -> Any:
    """Start to load `array[row]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, keep close, data

    return types.void(array, types.intp), generate


sum_rows = intrinsic(_sum_rows)
prefetch = intrinsic(_prefetch)
