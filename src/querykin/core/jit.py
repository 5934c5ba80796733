"""The decorators that compile functions with numba, and a prefetch instruction for them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def jit(function: Kernel, **options: Any) -> Kernel:
    """Compile on first use, without the GIL, and cache on disk where a folder can be written."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no folder for its cache
        return cast(Kernel, numba.njit(**options)(function))


def jit_inline(function: Kernel) -> Kernel:
    """Compile like `jit`, and inline into callers. It is meant for small functions in hot loops."""
    return jit(function, forceinline=True)


def kernel(function: Kernel) -> Kernel:
    """Compile a function that allocates no arrays.

    That lets numba skip reference counting, which costs two atomic operations for each array in each call.
    """
    return jit(function, _nrt=False, fastmath={"contract"})


def helper(function: Kernel) -> Kernel:
    """Compile and inline a function that only kernels call. It has no wrapper, so Python cannot call it."""
    return jit(function, _nrt=False, fastmath={"contract"}, forceinline=True, no_cpython_wrapper=True)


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
        builder.call(call, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, high locality, data

    return types.void(array, index), generate
