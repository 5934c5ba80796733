"""What deploying needs from each search engine."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from querykin.core.remote import Json
from querykin.rules.rule import Link

State = Json
"""The part of an index's settings that is querykin's, as JSON. It is empty before the first deploy."""


@dataclass(frozen=True)
class Shipment:
    """The rules to deploy, busiest first."""

    links: list[Link]
    own: Collection[Link]
    """Those of them that a person wrote."""
    searches: list[str]
    """Busy searches above the privacy floor, which show how the index analyses real text."""


@dataclass
class Plan:
    """The state that would put a shipment to work."""

    state: State = field(default_factory=dict)
    arrows: list[tuple[str, str]] = field(default_factory=list)
    """Each (typed, also found) by which a search could show that the rules work."""
    left_out: dict[Link, str] = field(default_factory=dict)
    """The rules that are left out in whole or in part, each with the reason."""
    notes: list[str] = field(default_factory=list)
    replaces_export: bool = False
    """Whether the index is searched with the rules of an export, which this state takes over from."""


class Step(NamedTuple):
    """One change to an index."""

    description: str
    run: Callable[[], object]
    interrupts_searches: bool = False


class Adapter(Protocol):
    """One index of one engine. The other methods work on what `read` last saw."""

    def read(self, claimed: list[State]) -> State:
        """Return the live state. `claimed` are the states that querykin may have left there."""

    def plan(self, shipment: Shipment) -> Plan:
        """Work out the state for a shipment, and change nothing."""

    def steps(self, live: State, wanted: State) -> list[Step]:
        """Return the steps that lead from the live state to any other; none if the two are equal."""

    def lines(self, state: State) -> list[str]:
        """Return a state for people to read, with a line for each rule."""

    def count(self, text: str, phrase: bool = False) -> int:
        """Return how many documents a search finds, with every word required."""
