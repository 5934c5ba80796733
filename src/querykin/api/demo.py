"""The bundled demo: a generated log of a shop that does not exist."""

import os
from pathlib import Path
from typing import Any

from querykin.api.mining import mine
from querykin.api.model import Model

DEMO_FOLDER = Path(__file__).parent / "demo_data"
DEMO_LOG = DEMO_FOLDER / "generated-clicks.csv.gz"
DEMO_CATALOG = DEMO_FOLDER / "generated-catalog.csv"


def demo(output: str | os.PathLike[str] | None = None, **options: Any) -> Model:
    """Mine the bundled, generated shop log. Takes the options of `mine`."""
    options.setdefault("catalog", DEMO_CATALOG)
    return mine(DEMO_LOG, output, **options)
