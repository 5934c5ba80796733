"""Choosing the rules for an export, a deploy or a reviewer's sheet."""

from collections.abc import Callable
from dataclasses import dataclass

from querykin.core.settings import Level, require_count
from querykin.rules.rule import CONFIDENT, Rule, busiest_first


@dataclass(frozen=True)
class Choice:
    """Which rules go out. Accepted ones always do."""

    accepted_only: bool = False
    narrower: bool = False
    """Let a broader term also find its narrower ones."""
    stop_filter: bool = False
    """Allow for a filter of English stop words before the synonyms."""
    min_score: float | None = None
    """The confidence that an undecided rule needs. Under `CONFIDENT`, it need no longer be safe."""
    top: int | None = None
    """At most this many undecided rules, the busiest."""
    level: Level | None = None

    def __post_init__(self) -> None:
        if self.top is not None:
            require_count("top", self.top)

    def shipped(self, rules: list[Rule]) -> list[Rule]:
        """Return the rules for an engine, the busiest first, as `top` and an engine's limits cut the end."""
        return self._chosen(sorted(rules, key=busiest_first), self._ships)

    def for_review(self, rules: list[Rule]) -> list[Rule]:
        """Return the rules for a reviewer's sheet, safe or not, in the order given."""
        return self._chosen(rules, lambda rule: not self.accepted_only and self._is_confident(rule))

    def waiting(self, rules: list[Rule]) -> list[Rule]:
        """Return the rules that reach `min_score`, but that an engine gets only once they are accepted."""
        return [r for r in rules if r.status == "undecided" and self._is_confident(r) and not self._ships(r)]

    def _is_confident(self, rule: Rule) -> bool:
        return self.min_score is None or rule.confidence >= self.min_score

    def _ships(self, rule: Rule) -> bool:
        return rule.ships(self.accepted_only, CONFIDENT if self.min_score is None else self.min_score)

    def _chosen(self, rules: list[Rule], admits: Callable[[Rule], bool]) -> list[Rule]:
        """Return the accepted rules, and the first `top` undecided ones of the level that `admits` marks."""
        undecided = [r for r in rules if r.status == "undecided" and self.level in (None, r.level)]
        chosen = {rule.id for rule in list(filter(admits, undecided))[: self.top]}
        return [rule for rule in rules if rule.status == "accepted" or rule.id in chosen]
