"""What look-ups return, in the library and, as JSON, on the command line."""

from dataclasses import dataclass, field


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


RELATIONS: tuple[tuple[str, str | None], ...] = (
    ("related", None),
    ("sibling", None),
    ("broader", None),
    ("narrower", None),
    ("same", "spelling"),
    ("same", "spacing"),
    ("same", "inflection"),
    ("same", "abbreviation"),
    ("same", "synonym"),
)
"""Each relation and its kind. Models store positions in this table, so it only ever grows at the end."""


@dataclass(frozen=True)
class Neighbor:
    target: str
    score: float
    rank: int
    relation: str | None = None
    """Said of the target; None for a method that names no relations."""
    kind: str | None = field(default=None, compare=False)
    """Of `same`: spelling, spacing, inflection, abbreviation or synonym."""

    def as_dict(self) -> dict[str, object]:
        """A row of the JSON lists, which have the columns of the table of pairs."""
        return {"target": self.target, "score": self.score, "rank": self.rank, "relation": self.relation}


@dataclass(frozen=True)
class Completion:
    text: str
    weight: int
    """The clicks of all its spellings, of which older ones count for less."""


@dataclass(frozen=True)
class Further:
    """A text past the end of a list, and the entry of that list whose own list has it."""

    target: str
    through: str


@dataclass(frozen=True)
class Result:
    """A product that people want for a text."""

    resource: str
    """Its id, as the catalogue writes it if there is one."""
    weight: float
    """From 0 to 1: about the share of the text's next clicks that it will get."""
    reason: str
    title: str | None = None


@dataclass(frozen=True)
class Change:
    """One word or phrase in place of another."""

    typed: str
    written: str
    kind: str
    confidence: float
    kept: int = 0
    """In how many query contexts of the log this swap keeps the clicks."""
    changed: int = 0


@dataclass(frozen=True)
class Expansion:
    text: str
    change: Change


@dataclass(frozen=True)
class Rewrite:
    query: str
    corrected: str
    """The query itself if there is nothing to correct."""
    corrections: list[Change]
    without_filler: str
    expansions: list[Expansion]
    """Other ways to say the corrected query, the surest first."""


@dataclass(frozen=True)
class Placing:
    """Where one method's list for the first item has the second."""

    method: str
    score: float | None
    rank: int | None
    """None if the second item is not in that list."""
    relation: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Shared:
    """A resource or term that both items lead to, with the count for each."""

    name: str
    a: int
    b: int
    title: str | None = None


@dataclass(frozen=True)
class Overlap:
    """How far two items lead to the same things."""

    total_a: int
    total_b: int
    count: int
    """How many things they share; `strongest` has the first few."""
    cosine: float
    strongest: list[Shared]


@dataclass(frozen=True)
class QueryEvidence:
    scores: list[Placing]
    clicks: Overlap
    shared_words: list[str]
    only_a: list[str]
    only_b: list[str]
    through: list[str]
    """Queries that share clicks with both, where the two share none themselves."""
    entities: EntityEvidence | None = None
    reasons: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TermEvidence:
    scores: list[Placing]
    together: int
    """Posts that hold both terms."""
    resources: Overlap
    companions: Overlap
    """The terms that each one occurs with."""
    reasons: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    """How the second of two texts relates to the first."""

    relation: str
    """One of `RELATIONS`, or `unrelated`, `unknown` for too little evidence, or `refused` by a reviewer."""
    summary: str
    reasons: list[str]
    read_as: list[str]
    """The two texts that the evidence is about. One that is not in the log is read as one that is."""


@dataclass(frozen=True)
class Explanation:
    """A verdict on two texts, and the evidence at each level that knows both."""

    a: str
    b: str
    queries: QueryEvidence | None = None
    terms: TermEvidence | None = None
    verdict: Verdict = field(kw_only=True)
