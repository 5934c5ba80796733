"""Learn from click logs and tags which queries and words mean the same."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from querykin.api.mine import demo, mine
    from querykin.api.model import Model, load
    from querykin.api.review import Review
    from querykin.core.errors import QuerykinError, UnknownItemError
    from querykin.core.results import Explanation, Neighbor
    from querykin.core.settings import Settings
    from querykin.rules.rule import Decision, Link, Rule

__version__ = "0.2.0"

__all__ = [
    "Decision",
    "Explanation",
    "Link",
    "Model",
    "Neighbor",
    "QuerykinError",
    "Review",
    "Rule",
    "Settings",
    "UnknownItemError",
    "demo",
    "load",
    "mine",
]

# A name is imported on first use, so that a look-up starts without DuckDB or numba.
_MODULE_OF = {
    **dict.fromkeys(("QuerykinError", "UnknownItemError"), "core.errors"),
    **dict.fromkeys(("Explanation", "Neighbor"), "core.results"),
    **dict.fromkeys(("Decision", "Link", "Rule"), "rules.rule"),
    **dict.fromkeys(("Model", "load"), "api.model"),
    **dict.fromkeys(("demo", "mine"), "api.mine"),
    "Review": "api.review",
    "Settings": "core.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
