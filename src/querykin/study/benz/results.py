"""The results of the study. The field names are the keys of its JSON."""

from dataclasses import dataclass

from querykin.study.intervals import Estimate

MEASURES = ("cooccurrence", "folkrank", "tag-context", "resource-context", "user-context")
RANDOM = "random"


@dataclass(frozen=True)
class Example:
    """A row of Table 2. Rank 1 is the most frequent term."""

    term: str
    rank: int
    related: dict[str, list[str]]


@dataclass(frozen=True)
class RankBand:
    """The mean frequency rank of the top ten, over the terms from `first` to `last` that have a list."""

    first: int
    last: int
    terms: int
    mean_rank: float | None


@dataclass(frozen=True)
class RankProfile:
    """Figure 2 for one measure, with its means for the most frequent fifth of the terms and the rest."""

    pairs: int
    bands: list[RankBand]
    top_fifth: RankBand
    rest: RankBand


@dataclass(frozen=True)
class Coverage:
    """A column of Table 4: the share of the `top` most frequent terms that WordNet knows."""

    top: int
    share: float


@dataclass(frozen=True)
class Shape:
    """The number of pairs whose path has this many edges up and then down."""

    up: int
    down: int
    pairs: int


@dataclass(frozen=True)
class Grounded:
    """Figures 3 to 6: each term and its first neighbour, where WordNet has a path between them."""

    pairs: int
    path_length: Estimate
    jiang_conrath: Estimate
    displacement: Estimate
    lengths: dict[int, float]
    displacements: dict[int, float]
    shapes: list[Shape]
    relations: dict[str, int]
    same_base: int
    """The synonyms that are only two forms of one word."""

    def with_shape(self, up: int, down: int) -> int:
        return sum(shape.pairs for shape in self.shapes if (shape.up, shape.down) == (up, down))


@dataclass(frozen=True)
class Leader:
    """The measure that found a relation most often."""

    measure: str
    pairs: int
    rivals: list[str]
    """The measures that it is not clearly ahead of. If "random" is one, chance does about as well."""


@dataclass(frozen=True)
class DataSet:
    """The results for one model. Most dictionaries have an entry for each measure."""

    name: str
    sizes: dict[str, int | None]
    """Table 1; `offered` counts the terms above the privacy floor, whose lists are the ones studied."""
    skipped: dict[str, str]
    examples: list[Example]
    overlap: dict[str, dict[str, float]]
    """Table 3."""
    ranks: dict[str, RankProfile]
    coverage: list[Coverage]
    grounded: dict[str, Grounded]
    """Empty if WordNet covers too little of the data."""
    leaders: dict[str, Leader]
    ungrounded_because: str | None


@dataclass(frozen=True)
class Comparison:
    """Figure 1, and the overlap between two data sets."""

    shared_terms: int
    in_wordnet: float | None
    rank_pairs: list[list[int]]
    rank_correlation: float | None
    overlap: dict[str, float]
    overlap_by_chance: dict[str, float]
    """What random lists of the same lengths would give."""


@dataclass(frozen=True)
class StudyResults:
    """The results for one or two models, and the name of the WordNet that was used."""

    data_sets: list[DataSet]
    comparison: Comparison | None
    wordnet: str
