"""How this package's kernels are compiled."""

from querykin.core.jit import Kernel, jit


def kernel(function: Kernel) -> Kernel:
    """For code that allocates nothing. Counting references to each array passed would double its time."""
    return jit(function, _nrt=False)
