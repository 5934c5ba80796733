"""List the kernels that the demo calls, in order, for a first run to compile ahead.

python scripts/record_kernels.py
"""

import json
import os
import tempfile


def main() -> None:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty  # numba reads this when it is imported
        from numba.core import event

        import querykin
        from querykin.api.precompile import KERNELS_FILE, compiled_as

        with event.install_recorder("numba:compile") as recorder:
            querykin.demo(threads=1, quiet=True)
    kernels, depth = [], 0
    for _, compiling in recorder.buffer:
        if compiling.is_start and not depth:  # what a kernel calls is compiled with it
            kernels.append(json.dumps(compiled_as(compiling)))
        depth += 1 if compiling.is_start else -1
    KERNELS_FILE.write_text("[\n" + ",\n".join(kernels) + "\n]\n")


if __name__ == "__main__":
    main()
