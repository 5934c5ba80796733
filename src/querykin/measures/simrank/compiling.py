"""How this package's kernels are compiled. They take tuples of arrays and allocate nothing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from querykin.core.jit import Kernel, jit


def kernel(function: Kernel) -> Kernel:
    """Without numba's reference counts, which cost two atomic operations for each array in each call."""
    return jit(function, _nrt=False, fastmath={"contract"})


def helper(function: Kernel) -> Kernel:
    """A part of a kernel. Python never calls it, so it needs no wrapper, which is slow to compile."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return jit(function, _nrt=False, fastmath={"contract"}, **options)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. The index may be out of range."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(signature.args[0])(context, builder, arguments[0])
        place = context.cast(builder, arguments[1], signature.args[1], types.intp)
        offset = builder.mul(place, builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        call = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(call, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, index), generate
