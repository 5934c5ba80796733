"""What a replay found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    no_result: float
    """The share of searches that find nothing."""
    mean_reciprocal_rank: float
    """Of the clicked product; 0 where it is not found."""
    in_top_10: float
    better: float
    """The share of clicks whose product ranks higher than without rules."""
    worse: float


@dataclass(frozen=True)
class RuleEffect:
    """Clicks, with all the rules against all but this one."""

    id: str
    rule: str
    touched: int
    gained: int
    broke: int


@dataclass(frozen=True)
class Failure:
    query: str
    searches: int
    problem: str
    """`no result`, `no click`, or `clicked product not found`."""
    fix: str | None
    """A rule that would mend it."""


@dataclass(frozen=True)
class Replay:
    searches: int
    """Each click on a product of the catalogue, and each search with no click."""
    clicks: int
    clicks_outside_catalog: int
    without_rules: Score
    with_rules: Score
    """As the `opensearch` export applies them."""
    with_stop_filter: Score | None
    """As the `solr` and `stopwords` exports do, if there are stop words."""
    rules: list[RuleEffect]
    failing: list[Failure]
