"""Rules and the decisions on them, independent of any search engine."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Literal, Self, get_args

from querykin.core.errors import QuerykinError
from querykin.core.settings import Level
from querykin.text.normalize import fold

Direction = Literal["both", "one-way", "replace", "drop"]
"""`one-way` also searches for the target, `replace` only for the target, `drop` ignores the source."""
Status = Literal["undecided", "accepted", "rejected", "blocked"]
Verdict = Literal["accept", "reject", "add", "block", "note", "clear", "unblock", "clear-note"]
"""The last three take back a verdict, a block and a note. They occur only in a decisions file's history."""
Sides = tuple[tuple[str, ...], tuple[str, ...]]
"""The terms on the left of a rule, and those on its right."""

CONFIDENT = 0.7
"""A rule is exported without a decision if it has this confidence and is not held."""
RULE_ID = re.compile(r"r[0-9a-f]{12}")
"""The form of `Link.id`."""
LONGEST_TERM = 200
LARGEST_GROUP = 1000
"""Querqy and Meilisearch need every pair of a group spelt out, so a group's size must have a bound."""

_ARROWS: dict[str, Direction] = {"<=>": "both", "=>": "one-way", "=>>": "replace"}
_NOTHING = "(nothing)"
_NOTATION = re.compile(r"((?:\\.|(?!=>)[^\\])+?)(<=>|=>>?)((?:\\.|(?!=>)[^\\])+)")
_LIST = re.compile(r"\s*\[((?:\\.|[^\\\[\]])+)\]\s*")
_LINE_BREAKS_AND_SPACES = re.compile("[\x00-\x20\x7f\x85\u2028\u2029\ufeff\ud800-\udfff]+")


@dataclass(frozen=True, order=True)
class Link:
    """What a rule does, between two folded terms or within a group. The target of a stop word is empty.

    A group's `source` and `target` are lists in brackets, such as `[TV]` and `[telly, television]`.
    """

    source: str
    target: str
    direction: Direction
    spelling: Sides | None = field(default=None, compare=False, repr=False, kw_only=True)
    """The terms as a person wrote them, in that person's order."""
    is_group: bool = field(default=False, repr=False, kw_only=True)

    @classmethod
    def of(cls, source: str, target: str = "", direction: str = "both") -> Self:
        """Return the link between two texts as a person typed them. Two lists in brackets make a group."""
        if (left := _LIST.fullmatch(source)) and (right := _LIST.fullmatch(target)):
            return cls.group(split_terms(left[1]), split_terms(right[1]), direction)
        return cls.between(source, target, direction)

    @classmethod
    def between(cls, source: str, target: str, direction: str) -> Self:
        """Return the link between exactly two terms, whatever characters they hold."""
        spelling = (_as_written(source),), (_as_written(target),) if fold(target) else ()
        source, target, known = _folded(source), _folded(target), _direction(direction)
        if not source or (known == "drop") == bool(target):
            raise QuerykinError("A rule takes two terms, and a stop word one.")
        if source == target:
            raise QuerykinError(f"A rule takes two different terms, not {source!r} twice.")
        if known == "both" and target < source:
            source, target = target, source
        return cls(source, target, known, spelling=spelling)

    @classmethod
    def group(cls, sources: Iterable[str], targets: Iterable[str], direction: str = "both") -> Self:
        """Return one rule over any number of terms. With `both`, each of them finds all the others."""
        known = _direction(direction)
        left, right = (_distinct(side) for side in (sources, targets))
        if known == "both":
            members = _distinct(left + right)
            left, right = members[:1], members[1:]
        if known == "drop" or not (left and right):
            raise QuerykinError("A group takes at least two terms.")
        if max(len(left), len(right) + (known == "both")) > LARGEST_GROUP:
            raise QuerykinError(f"A group can have at most {LARGEST_GROUP:,} terms. Split it.")
        return cls(_listed(left), _listed(right), known, spelling=(left, right), is_group=True)

    @classmethod
    def among(cls, sources: Iterable[str], targets: Iterable[str], direction: str = "both") -> Self:
        """Return a plain link if there are just two different terms, and otherwise a group."""
        group = cls.group(sources, targets, direction)
        left, right = group.sides
        if len(left) == len(right) == 1 and fold(left[0]) != fold(right[0]):
            return cls.between(left[0], right[0], direction)
        return group

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the link that `str` writes as `text`."""
        text = _as_written(text)
        if members := _LIST.fullmatch(text):
            return cls.group([], split_terms(members[1]))
        if not (parts := _NOTATION.fullmatch(text) or _NOTATION.fullmatch(fold(text))):
            raise QuerykinError(
                f"{text!r} is not a rule. Write `a <=> b`, `a => b`, `[a, b, c]` or `a => {_NOTHING}`."
            )
        if _LIST.fullmatch(parts[1]) and _LIST.fullmatch(parts[3]):
            return cls.of(parts[1], parts[3], _ARROWS[parts[2]])
        if fold(parts[3]) == _NOTHING:
            return cls.between(_unescaped(parts[1]), "", "drop")
        return cls.between(_unescaped(parts[1]), _unescaped(parts[3]), _ARROWS[parts[2]])

    def __str__(self) -> str:
        arrow = next((arrow for arrow, direction in _ARROWS.items() if direction == self.direction), "=>")
        if self.is_group:
            return _listed(self.terms) if self.direction == "both" else f"{self.source} {arrow} {self.target}"
        source, target = (re.sub(r"\\|(?<==)>|^\[|^\((?=nothing\)$)", r"\\\g<0>", t) for t in self.pair)
        return f"{source} {arrow} {target or _NOTHING}"

    @property
    def pair(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def sides(self) -> Sides:
        """The terms on each side, as a person wrote them if one did."""
        return self.spelling or ((self.source,), (self.target,) if self.target else ())

    @property
    def terms(self) -> tuple[str, ...]:
        """Every term once, as written."""
        return tuple(dict.fromkeys(self.sides[0] + self.sides[1]))

    @cached_property
    def id(self) -> str:
        """A pair's id is the same whichever way it points, and a group's whatever the order of its terms."""
        parts = sorted(self.pair)
        if self.is_group:
            sides = [self.terms] if self.direction == "both" else self.sides
            parts = [self.direction, *(_listed(sorted(side)) for side in sides), ""]
        return "r" + hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]

    @property
    def targets_by_source(self) -> dict[str, tuple[str, ...]]:
        """For each term that the rule acts on, the other terms that it finds, all as written."""
        sources, targets = (self.terms, self.terms) if self.direction == "both" else self.sides
        return {source: tuple(target for target in targets if target != source) for source in sources}

    @property
    def arrows(self) -> list[tuple[str, str]]:
        """Each (typed, searched for) that the rule stands for, folded."""
        if not self.is_group:
            return [self.pair, (self.target, self.source)] if self.direction == "both" else [self.pair]
        sides = (self.terms, self.terms) if self.direction == "both" else self.sides
        arrows = product(*(dict.fromkeys(map(fold, side)) for side in sides))
        return [(typed, found) for typed, found in arrows if typed != found or self.direction == "replace"]

    def folded(self) -> Self:
        """Return the link without a person's spelling. A group always keeps its own."""
        return self if self.is_group else replace(self, spelling=None)

    def without(self, terms: Collection[str]) -> Self | None:
        """Return the link without some of its terms as written, or None if that leaves no rule."""
        left, right = ([term for term in side if term not in terms] for side in self.sides)
        if len({*left, *right}) < 2 or not (self.direction == "both" or (left and right)):
            return None
        return self.group(left, right, self.direction)


def split_terms(text: str) -> list[str]:
    """Return the terms of a list in which commas part them and a backslash protects the next character."""
    return [_unescaped(term) for term in re.findall(r"(?:\\.?|[^\\,])+", text) if fold(term)]


def _listed(terms: Iterable[str]) -> str:
    return "[" + ", ".join(re.sub(r"[\\,\[\]]|(?<==)>", r"\\\g<0>", term) for term in terms) + "]"


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _as_written(term: str) -> str:
    """Tidy only what would break a line of a rule file."""
    return _LINE_BREAKS_AND_SPACES.sub(" ", term).strip()


def _distinct(terms: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_as_written(term) for term in terms if _folded(term)))


def _folded(term: str) -> str:
    if len(folded := fold(term)) > LONGEST_TERM:
        raise QuerykinError(f"A rule's terms can have at most {LONGEST_TERM} characters.")
    return folded


def _direction(name: str) -> Direction:
    directions: tuple[Direction, ...] = get_args(Direction)
    for direction in directions:
        if direction == name:
            return direction
    raise QuerykinError(f"The direction {name!r} is none of: {', '.join(directions)}.")


@dataclass(frozen=True)
class Evidence:
    """Why a rule was proposed. It holds nothing that is under the privacy floor."""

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
    """Whether it was accepted without a direction, and so follows the model's."""
    step: str = field(default="", compare=False)
    """Shared by the decisions that were recorded together, and that are undone together."""
    restored_by: str = field(default="", compare=False)
    restored_at: str = field(default="", compare=False)
    """When an undo made this earlier decision hold again."""

    @property
    def key(self) -> str:
        """What the decision is about. A note has a key of its own, so that it never replaces a verdict."""
        if self.verdict in ("block", "unblock"):
            return f"block:{self.link.source}"
        return f"note:{self.link.id}" if self.verdict in ("note", "clear-note") else self.link.id

    @property
    def holds_since(self) -> str:
        return self.restored_at or self.when

    @property
    def version(self) -> str:
        """A short text by which a writer can say that it has seen this decision."""
        return hashlib.sha256(
            f"{self.verdict, str(self.link), self.who, self.when, self.note}".encode()
        ).hexdigest()[:12]


@dataclass(frozen=True)
class Rule:
    """A link with its evidence, and the state of its review."""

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
    held: bool = False
    """Whether it waits for a reviewer whatever its confidence, as it is not safe to export unread."""
    absent_days: int | None = None
    """For a rule that is carried over from an earlier model, how long the logs have said nothing for it."""

    def __repr__(self) -> str:
        return f"<Rule {self.link}: {self.kind}, {self.status}, {self.searches:,} searches>"

    @property
    def id(self) -> str:
        return self.link.id

    @property
    def is_own(self) -> bool:
        """Whether a person wrote or imported the rule, as opposed to accepting a mined one."""
        return self.decision is not None and self.decision.verdict == "add"

    @property
    def waits(self) -> bool:
        """Whether it stays out of a default export until someone accepts it."""
        return self.status == "undecided" and not self.ships()

    def ships(self, accepted_only: bool = False, min_confidence: float = CONFIDENT) -> bool:
        """Return whether an export should hold the rule.

        Asking for less than `CONFIDENT` admits held ones.
        """
        confident = self.status == "undecided" and self.confidence >= min_confidence
        confident &= not self.held or min_confidence < CONFIDENT
        return self.status == "accepted" or (confident and not accepted_only)

    def as_dict(self) -> dict[str, object]:
        """Return the rule as plain values, for JSON."""
        decision = self.decision
        return {
            "id": self.id,
            "rule": str(self.link),
            "source": self.link.source,
            "target": self.link.target,
            "direction": self.link.direction,
            **{
                name: getattr(self, name)
                for name in ("kind", "confidence", "searches", "level", "new", "held")
            },
            "status": self.status,
            "flags": list(self.flags),
            **{name: getattr(decision, name) if decision else None for name in ("who", "when")},
            "note": (decision and decision.note) or self.note or None,
            "evidence": dict(vars(self.evidence)),
        }


def busiest_first(rule: Rule) -> tuple[int, float, tuple[str, str]]:
    """Return a key that sorts rules by their searches, and then by their confidence."""
    return -rule.searches, -rule.confidence, rule.link.pair
