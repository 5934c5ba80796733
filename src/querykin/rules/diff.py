"""How the rules of two models differ."""

from dataclasses import dataclass

from querykin.rules.rule import Rule


@dataclass(frozen=True)
class Changed:
    """A rule that two models both have, and in words what differs."""

    old: Rule
    new: Rule
    what: str


@dataclass(frozen=True)
class RuleDiff:
    """Each list is in the order of the review queue.

    A rule with a decision is listed only if it needs a new one.
    """

    gained: list[Rule]
    lost: list[Rule]
    changed: list[Changed]

    def __repr__(self) -> str:
        return (
            f"<RuleDiff: {len(self.gained):,} gained, {len(self.lost):,} lost, {len(self.changed):,} changed>"
        )

    def as_dict(self) -> dict[str, object]:
        return {
            "gained": [rule.as_dict() for rule in self.gained],
            "lost": [rule.as_dict() for rule in self.lost],
            "changed": [
                {"what": c.what, "old": c.old.as_dict(), "new": c.new.as_dict()} for c in self.changed
            ],
        }


def diff_rules(old: list[Rule], new: list[Rule]) -> RuleDiff:
    """Return how two models' rules differ. Both must be under the same decisions."""
    before, after = {rule.id: rule for rule in old}, {rule.id: rule for rule in new}
    both = [(before[rule.id], rule) for rule in new if rule.id in before]
    return RuleDiff(
        [rule for rule in new if rule.id not in before and rule.status == "undecided"],
        [rule for rule in old if rule.id not in after and rule.status == "undecided"],
        [Changed(*pair, what) for pair in both if (what := _change(*pair))],
    )


def _change(old: Rule, new: Rule) -> str:
    if new.status not in ("accepted", "undecided"):
        return ""
    changes = [f"accepted, but now: {flag}" for flag in new.flags if flag not in old.flags]
    if old.link != new.link:
        changes.append(f"was {old.link}")
    if old.ships() != new.ships():
        changes.append("now confident" if new.ships() else "no longer confident")
    return "; ".join(changes)
