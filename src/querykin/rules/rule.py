"""A rule, in no engine's terms."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self, get_args

from querykin.core.errors import QuerykinError
from querykin.core.settings import Level
from querykin.text.normalize import fold

Direction = Literal["both", "one-way", "replace", "drop"]
"""`one-way` also searches for the target, `replace` only for the target, `drop` ignores the source."""
Status = Literal["undecided", "accepted", "rejected", "blocked"]
Verdict = Literal["accept", "reject", "add", "block", "note"]

CONFIDENT = 0.7
"""The confidence from which a rule is exported without a decision."""
LONGEST_TERM = 200

_ARROWS: dict[str, Direction] = {"<=>": "both", "=>": "one-way", "=>>": "replace"}
_NOTHING = "(nothing)"
_NOTATION = re.compile(r"((?:\\.|(?!=>)[^\\])+?)(<=>|=>>?)((?:\\.|(?!=>)[^\\])+)")


@dataclass(frozen=True, order=True)
class Link:
    """What a rule does. The target of a stop word is empty."""

    source: str
    target: str
    direction: Direction

    @classmethod
    def of(cls, source: str, target: str = "", direction: str = "both") -> Self:
        """From text as a person typed it."""
        source, target = fold(source), fold(target)
        known: Direction | None = next((name for name in get_args(Direction) if name == direction), None)
        if known is None:
            raise QuerykinError(f"The direction {direction!r} is none of: {', '.join(get_args(Direction))}.")
        if not source or (known == "drop") == bool(target):
            raise QuerykinError("A rule takes two terms, and a stop word one.")
        if source == target:
            raise QuerykinError(f"A rule takes two different terms, not {source!r} twice.")
        if max(len(source), len(target)) > LONGEST_TERM:
            raise QuerykinError(f"A rule's terms can have at most {LONGEST_TERM} characters.")
        return (
            cls(target, source, known) if known == "both" and target < source else cls(source, target, known)
        )

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str`."""
        if not (parts := _NOTATION.fullmatch(fold(text))):
            raise QuerykinError(f"{text!r} is not a rule. Write `a <=> b`, `a => b` or `a => {_NOTHING}`.")
        source, target = (re.sub(r"\\(.)", r"\1", part) for part in (parts[1], parts[3]))
        if parts[3].strip() == _NOTHING:
            return cls.of(source, "", "drop")
        return cls.of(source, target, _ARROWS[parts[2]])

    def __str__(self) -> str:
        source, target = (re.sub(r"\\|(?<==)>|^\((?=nothing\)$)", r"\\\g<0>", t) for t in self.pair)
        arrow = next((arrow for arrow, direction in _ARROWS.items() if direction == self.direction), "=>")
        return f"{source} {arrow} {target or _NOTHING}"

    @property
    def pair(self) -> tuple[str, str]:
        return self.source, self.target

    @cached_property
    def id(self) -> str:
        """The same for the same two terms, whichever way the rule points."""
        return "r" + hashlib.sha256("\n".join(sorted(self.pair)).encode()).hexdigest()[:12]

    @property
    def arrows(self) -> list[tuple[str, str]]:
        """Each (typed, searched for) that the rule stands for."""
        return [self.pair, (self.target, self.source)] if self.direction == "both" else [self.pair]


@dataclass(frozen=True)
class Evidence:
    """Holds nothing that is under the privacy floor."""

    reason: str = ""
    """One sentence for a reviewer."""
    examples: list[tuple[str, int]] = field(default_factory=list)
    """The busiest queries that the rule touches, with their searches."""
    results: list[str] = field(default_factory=list)
    """What those searches clicked most: titles, or else ids."""
    products: tuple[int, int] | None = None
    """How many titles of the catalogue hold the source and the target."""
    gained: int | None = None
    """Clicks in the mined log whose product the rule brings up or moves higher."""
    broke: int | None = None


@dataclass(frozen=True)
class Decision:
    """A verdict or only a note on a rule, or a blocked word, which is the source of a `drop` link."""

    verdict: Verdict
    link: Link
    who: str = ""
    when: str = ""
    note: str = ""
    as_proposed: bool = False
    """Accepted without naming a direction: it follows the model's, and else goes both ways."""

    @property
    def key(self) -> str:
        """A note has a key of its own, so that it never takes a verdict's place."""
        if self.verdict == "block":
            return f"block:{self.link.source}"
        return f"note:{self.link.id}" if self.verdict == "note" else self.link.id


@dataclass(frozen=True)
class Rule:
    link: Link
    kind: str
    """spelling, spacing, inflection, abbreviation, number, synonym, narrower, filler, or manual."""
    confidence: float
    searches: int
    """The searches in the mined log that it would touch."""
    evidence: Evidence = field(default_factory=Evidence)
    level: Level = "terms"
    """Whether it was first found between words or between whole queries."""
    new: bool = False
    """Whether the model that this one replaced lacked it."""
    status: Status = "undecided"
    decision: Decision | None = None
    flags: tuple[str, ...] = ()
    """Of `faded`, `contradicted` and `finds nothing`."""
    note: str = ""
    """What a reviewer wrote without deciding."""

    @property
    def id(self) -> str:
        return self.link.id

    def ships(self, accepted_only: bool = False, min_confidence: float = CONFIDENT) -> bool:
        confident = self.status == "undecided" and self.confidence >= min_confidence
        return self.status == "accepted" or (confident and not accepted_only)

    def as_dict(self) -> dict[str, object]:
        """Flat, for JSON."""
        decision = self.decision
        return {
            "id": self.id,
            "rule": str(self.link),
            "source": self.link.source,
            "target": self.link.target,
            "direction": self.link.direction,
            **{name: getattr(self, name) for name in ("kind", "confidence", "searches", "level", "new")},
            "status": self.status,
            "flags": list(self.flags),
            **{name: getattr(decision, name) if decision else None for name in ("who", "when")},
            "note": (decision and decision.note) or self.note or None,
            "evidence": dict(vars(self.evidence)),
        }
