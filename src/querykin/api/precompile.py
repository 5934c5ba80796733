"""Compiling a first run's kernels on several cores.

numba compiles one function at a time in a process. So when a default run meets a kernel that is not in the
cache, other processes compile those that it will need later, the last first, and it finds them cached.
`scripts/record_kernels.py` lists them in kernels.json. A kernel that is missing there is only compiled later.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from numba import types
from numba.core import event

KERNELS_FILE = Path(__file__).with_name("kernels.json")
_MOST_PROCESSES = 3
"""With more, the slowest single kernel sets the time. Each takes about 250 MB."""


@contextmanager
def compiling_ahead(threads: int) -> Iterator[None]:
    """Let the spare threads' cores compile ahead, if that turns out to be needed within the block."""
    launcher = _Launcher(min(threads - 1, _MOST_PROCESSES))
    try:
        with event.install_listener("numba:compile", launcher):
            yield
    finally:
        for process in launcher.processes:
            process.kill()
            process.wait()


class _Launcher(event.Listener):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self._count = count
        self.processes: list[subprocess.Popen[bytes]] = []

    def on_start(self, compiling: event.Event) -> None:
        if self.processes or compiled_as(compiling) not in json.loads(KERNELS_FILE.read_text()):
            return
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for share in range(self._count):
            command = [sys.executable, "-P", "-m", __name__, str(share), str(self._count)]
            self.processes.append(subprocess.Popen(command, **quiet))

    def on_end(self, compiling: event.Event) -> None:
        pass


def compiled_as(compiling: event.Event) -> list[Any]:
    """Return the name of the function that is being compiled and its argument types, as JSON values."""
    return [_name_of(compiling.data["dispatcher"].py_func), *map(_described, compiling.data["args"])]


def _name_of(defined: Any) -> str:
    return f"{defined.__module__}:{defined.__name__}"


def _named(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)


def _described(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return {
            "array": str(kind.dtype),
            "ndim": kind.ndim,
            "layout": kind.layout,
            "readonly": not kind.mutable,
        }
    if isinstance(kind, types.BaseTuple):
        named = _name_of(kind.instance_class) if isinstance(kind, types.BaseNamedTuple) else "builtins:tuple"
        return [named, *map(_described, kind)]
    return str(kind)


def _numba_type(described: Any) -> Any:
    if isinstance(described, dict):
        options = dict(described)
        return types.Array(_numba_type(options.pop("array")), **options)
    if isinstance(described, list):
        return types.BaseTuple.from_types(list(map(_numba_type, described[1:])), _named(described[0]))
    return types.boolean if described == "bool" else getattr(types, described)


def compile_kernel(listed: list[Any]) -> None:
    """Compile one entry of kernels.json into numba's cache."""
    _named(listed[0]).compile(tuple(map(_numba_type, listed[1:])))


def _compile_share(share: int, shares: int) -> None:
    """Compile every `shares`-th module's kernels. Those of one module share the functions that they call."""
    by_module: dict[str, list[list[Any]]] = {}
    for listed in json.loads(KERNELS_FILE.read_text()):
        by_module.setdefault(listed[0].partition(":")[0], []).append(listed)
    for kernels in list(by_module.values())[::-1][share::shares]:
        for listed in kernels:
            compile_kernel(listed)


if __name__ == "__main__":
    import gc

    gc.disable()  # The compiler's objects last, and this process is short.
    _compile_share(*map(int, sys.argv[1:]))
