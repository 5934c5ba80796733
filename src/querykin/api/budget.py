"""How much memory a run will need, worked out from its counts before anything large is built."""

from dataclasses import dataclass
from typing import Self

from querykin.api.plan import Plan
from querykin.core.errors import QuerykinError
from querykin.core.memory import parse_size, resident_bytes, spell_size
from querykin.core.settings import Settings
from querykin.core.workers import usable_cores
from querykin.graphs.statistics import Extent
from querykin.logs.engine import LEAST_BYTES, machine_bytes, usual_bytes
from querykin.measures.registry import METHODS

_OF_MACHINE = 0.9
_LIBRARIES = 400_000_000
"""What is yet to be imported and compiled."""
_THREAD_BYTES = 200_000_000
_IN_HAND = 500_000_000
"""Blocks and samples, which stop growing with the log."""


@dataclass(frozen=True)
class Budget:
    limit: int
    base: int
    """What the process holds whatever the log."""
    plan: Plan
    is_chosen: bool
    """Whether the user gave the limit."""

    @classmethod
    def of(cls, settings: Settings, plan: Plan) -> Self:
        given = settings.memory_limit
        limit = parse_size(given) if given else int(_OF_MACHINE * machine_bytes())
        budget = cls(limit, resident_bytes() + _LIBRARIES, plan, bool(given))
        if limit < (least := budget.base + LEAST_BYTES):
            raise budget.refusal(f"Mining even a small log needs about {spell_size(least)} of memory")
        return budget

    @property
    def for_engine(self) -> int:
        """The engine overruns what it is given, and results pass beside it."""
        half = (self.limit - self.base) // 2
        return half if self.is_chosen else min(half, usual_bytes())

    @property
    def threads(self) -> int:
        """Each has scratch space of its own, so a small limit on a large machine leaves cores idle."""
        return max(1, min(usable_cores(), (self.limit - self.base) // _THREAD_BYTES))

    def is_ample(self, extent: Extent) -> bool:
        return self.base + max(self.for_engine + _building(extent), self._measuring(extent)) <= self.limit

    def admit(self, extent: Extent) -> int:
        """Refuse a job that will not fit. Returns what the engine may keep while the graphs are built."""
        need = self.base + max(LEAST_BYTES + _building(extent), self._measuring(extent))
        if need > self.limit:
            raise self.refusal(f"Mining {extent} needs about {spell_size(need)} of memory")
        return min(self.for_engine, (self.limit - self.base - _building(extent)) // 2)

    def refusal(self, finding: str, kind: type[QuerykinError] = QuerykinError) -> QuerykinError:
        limit = "--memory-limit is" if self.is_chosen else "this machine allows"
        more = "Raise --memory-limit" if self.is_chosen else "Use a larger machine"
        return kind(
            f"{finding}, and {limit} {spell_size(self.limit)}. {more}, or make the job smaller with "
            "--since, --where or fewer --methods."
        )

    def _measuring(self, extent: Extent) -> int:
        methods = [METHODS[name] for name in self.plan.methods]
        sizes = {"queries": (extent.queries, extent.edges), "terms": (extent.clicks, extent.words)}
        work = max(
            sum(size * weight for size, weight in zip(sizes[method.level], method.bytes_each, strict=True))
            for method in methods
        )
        return _click_graph(extent) + _logsonomy(extent) + work + min(work, _IN_HAND)


def _click_graph(extent: Extent) -> int:
    """A query's text is held once, however many edges it has."""
    return 45 * extent.queries + 12 * extent.edges + extent.pair_text * extent.queries // max(extent.pairs, 1)


def _logsonomy(extent: Extent) -> int:
    return 20 * extent.clicks + 4 * extent.words


def _building(extent: Extent) -> int:
    first = 2 * extent.pair_text + 90 * extent.pairs
    second = _click_graph(extent) + extent.click_text + 40 * extent.clicks + 30 * extent.words
    return max(first, second)
