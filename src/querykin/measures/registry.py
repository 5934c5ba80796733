"""Every method, by name. A new measure is one function and one line here."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from querykin.core.arrays import Lists
from querykin.core.errors import QuerykinError
from querykin.core.settings import Level


@dataclass(frozen=True)
class Method:
    level: Level
    function: str
    """`module:name` within this package, imported on first use so that naming a method loads no numba."""
    bytes_each: tuple[int, int] = (200, 100)
    """Its peak memory for each query and edge, or for each click and triple, on the benchmark's logs."""
    needs: Literal["users", "reformulations", "entities"] | None = None
    rests_on: tuple[str, ...] = ()
    """The methods whose lists it reads, which a model keeps too."""

    @property
    def reads_text(self) -> bool:
        """Such a method is not a pure measure: the `ranking` package computes it."""
        return not self.function

    def load(self) -> Callable[[Any, Any], Lists]:
        rank: Callable[[Any, Any], Lists] = resolve_name(f"{__package__}.{self.function}")
        return rank


_FIVE_MEASURES = ("tag-context", "cooccurrence", "resource-context", "user-context", "folkrank")

METHODS = {
    "fused": Method("queries", "", (450, 30)),
    "simrank": Method("queries", "simrank.methods:simrank", (100, 130)),
    "e-simrank": Method("queries", "simrank.methods:e_simrank", (130, 210), needs="entities"),
    "w-simrank": Method("queries", "simrank.methods:w_simrank", (100, 190)),
    "simrank++": Method("queries", "simrank.methods:simrank_plus_plus", (100, 130)),
    "walk": Method("queries", "simrank.methods:walk", (150, 270)),
    "cosine": Method("queries", "onehop.methods:cosine", (35, 30)),
    "jaccard": Method("queries", "onehop.methods:jaccard", (35, 30)),
    "common-neighbors": Method("queries", "onehop.methods:common_neighbors", (35, 30)),
    "session": Method("queries", "onehop.methods:session", (20, 0), needs="reformulations"),
    "vote": Method("terms", "", (0, 45), rests_on=_FIVE_MEASURES),
    "tag-context": Method("terms", "terms.context:tag_context", (20, 65)),
    "cooccurrence": Method("terms", "terms.context:cooccurrence", (0, 45)),
    "resource-context": Method("terms", "terms.context:resource_context", (20, 65)),
    "user-context": Method("terms", "terms.context:user_context", (20, 65), needs="users"),
    "folkrank": Method("terms", "terms.folkrank.rank:folkrank", (60, 70)),
}
"""Within a level, look-ups use the first one that the model has."""

DEFAULTS: dict[Level, str] = {"queries": "fused", "terms": "vote"}


def method_named(name: str) -> Method:
    if name not in METHODS:
        choices = {level: ", ".join(names_at(level)) for level in DEFAULTS}
        raise QuerykinError(
            f"There is no method {name!r}. For queries: {choices['queries']}. For terms: {choices['terms']}."
        )
    return METHODS[name]


def names_at(level: Level) -> list[str]:
    return [name for name, method in METHODS.items() if method.level == level]
