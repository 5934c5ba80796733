"""Choosing among rules by their status, confidence and level."""

from dataclasses import dataclass

from querykin.core.settings import Level, require_count
from querykin.rules.rule import Rule


@dataclass(frozen=True)
class Choice:
    """Which rules go out. Accepted ones always do, unless the engine's analyser would harm them."""

    accepted_only: bool = False
    narrower: bool = False
    """Let a broader term also find its narrower ones."""
    stop_filter: bool = True
    """Allow for a filter of English stop words before the synonyms."""
    min_score: float | None = None
    """The confidence that an undecided rule needs."""
    top: int | None = None
    """At most this many undecided rules, the busiest."""
    level: Level | None = None

    def narrow(self, rules: list[Rule], least: float) -> list[Rule]:
        if self.top is not None:
            require_count("top", self.top)
        least = least if self.min_score is None else self.min_score
        undecided = [r for r in rules if r.status == "undecided" and r.ships(self.accepted_only, least)]
        chosen = {rule.id for rule in [r for r in undecided if self.level in (None, r.level)][: self.top]}
        return [rule for rule in rules if rule.status == "accepted" or rule.id in chosen]
