"""What `explain` says about entities."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EntityLink:
    id: str
    name: str
    alias: str
    """The entity's alias that the query matched."""
    match: str
    """`exact`, `spacing`, `typo`, or `part` if the whole query is a part of the alias."""
    chosen_by: str | None
    """What decided for this entity; None unless the alias has several."""


@dataclass(frozen=True)
class EntityEvidence:
    a: list[EntityLink]
    b: list[EntityLink]
    shared: list[str]
    """The ids of the entities that both name."""
    evidence: float
    """The factor, from 0 to 1, that turns `w-simrank` into `e-simrank`."""
