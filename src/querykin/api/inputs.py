"""Arguments that take one input or several."""

from typing import Any


def one_or_many(given: Any) -> list[Any]:
    """Return the inputs as a list. A path or a table is one input, though both can be iterated."""
    return list(given) if isinstance(given, list | tuple) else [given]
