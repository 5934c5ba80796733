"""The `querykin` program."""

import atexit
import gc


def main() -> None:
    # Imports and numba's compiler make millions of lasting objects. Searching those for cycles, also at
    # exit, takes a quarter of a look-up's time and a tenth of a first run's.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    from querykin.cli import app

    app.main()


if __name__ == "__main__":
    main()
