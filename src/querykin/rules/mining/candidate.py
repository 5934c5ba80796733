"""A pair of terms that may become a rule."""

from dataclasses import dataclass

from querykin.core.settings import Level

MOST_CANDIDATES = 20_000
"""From each source of candidates, the busiest. Engines take no more, and nobody reviews more."""
LEAST_CONFIDENCE = 0.4
DOUBTFUL = 0.5
"""The confidence of a rule whose words are right, but which does harm in the mined log."""


@dataclass(frozen=True)
class Candidate:
    source: str
    target: str
    kind: str
    confidence: float
    reason: str
    mutual: bool = False
    level: Level = "terms"
    foreseen: bool = False
    """The source was made up rather than read in the log, so how often it was typed is not told."""
