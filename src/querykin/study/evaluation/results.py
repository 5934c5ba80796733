"""The results of an evaluation. The field names are the keys of its JSON."""

from dataclasses import dataclass

from querykin.study.intervals import Estimate

CUTS = (1, 5, 10)
FIGURES = ("judged_precision", "strict_precision", "recall", "query_coverage", "judged_coverage")
ALL, HEAD, TAIL = "all", "head", "tail"
WITH_PARTNER = "with a partner"
"""The test queries that have a good candidate which the model holds and may offer."""
DIFFICULTY = "difficulty: "
"""What the name of a group from the difficulty column starts with."""


@dataclass(frozen=True)
class Score(Estimate):
    """One figure of one system. `count` is its number of queries."""

    group: str
    system: str
    k: int
    figure: str
    gap: Estimate | None
    """This value minus the best system's, on the same queries."""
    near_best: bool
    """Whether it is the best, or not clearly behind it."""


@dataclass(frozen=True)
class Mistake:
    """A test query whose first result is judged bad."""

    query: str
    first: str


@dataclass(frozen=True)
class Judged:
    """What the judgments hold, and how much of it the model knows."""

    queries: int
    in_model: int
    judged_pairs: int
    intents: int
    blank_rows: int
    listable: float | None
    """The mean share of a query's good candidates that the model holds and may offer."""


@dataclass(frozen=True)
class EvaluationResults:
    """The scores of all systems, which are the model's methods and the baselines."""

    model: str
    level: str
    judged: Judged
    systems: list[str]
    groups: dict[str, int]
    """How many test queries each has."""
    scores: list[Score]
    mistakes: dict[str, list[Mistake]]
    """For each system, the most frequent test queries whose first result is judged bad."""

    def score(self, system: str, figure: str, k: int, group: str = ALL) -> Score:
        """Return one of `FIGURES` for a system, at one of `CUTS`."""
        return {(s.system, s.figure, s.k, s.group): s for s in self.scores}[system, figure, k, group]
