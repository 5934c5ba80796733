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


def kernel(function: Kernel) -> Kernel:
    """For code that allocates nothing. It skips reference counts: two atomic operations an array a call."""
    return jit(function, _nrt=False, fastmath={"contract"})


def helper(function: Kernel) -> Kernel:
    """A part of a `kernel`. Python never calls it, so it needs no wrapper, which is slow to compile."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return jit(function, _nrt=False, fastmath={"contract"}, **options)
