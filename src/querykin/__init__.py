"""Learn from click logs and tags which queries and words mean the same."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from querykin.api.demo import demo
    from querykin.api.mining import mine
    from querykin.api.model import Model, load
    from querykin.core.errors import QuerykinError, UnknownItemError
    from querykin.core.results import Explanation, Neighbor
    from querykin.core.settings import Settings

__version__ = "0.1.0"

__all__ = [
    "Explanation",
    "Model",
    "Neighbor",
    "QuerykinError",
    "Settings",
    "UnknownItemError",
    "demo",
    "load",
    "mine",
]

# Lightest first: a name loads nothing heavier than its own module, so a look-up starts without DuckDB.
_HOMES = ("core.errors", "core.results", "core.settings", "api.model", "api.mining", "api.demo")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
