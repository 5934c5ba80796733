"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def jit(function: Kernel, **options: Any) -> Kernel:
    """Compile on first use, without the GIL, and cache on disk where a folder can be written."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no folder for its cache
        return cast(Kernel, numba.njit(**options)(function))


def jit_inline(function: Kernel) -> Kernel:
    """For a small helper in a hot loop."""
    return jit(function, forceinline=True)


def jit_vector(function: Kernel) -> Kernel:
    """For sums that may be reordered, so that they can use SIMD."""
    return jit(function, fastmath={"reassoc", "contract"})
