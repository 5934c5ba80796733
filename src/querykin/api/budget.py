"""Estimating the memory that a run will need from the log's counts, before anything large is built."""

from dataclasses import dataclass
from typing import Self

from querykin.api.plan import Plan
from querykin.core.errors import QuerykinError
from querykin.core.memory import parse_size, resident_bytes, spell_size
from querykin.core.settings import Settings
from querykin.core.workers import usable_cores
from querykin.graphs.extent import Extent
from querykin.logs.engine import LEAST_BYTES, machine_bytes, usual_bytes
from querykin.measures.registry import METHODS

_MACHINE_SHARE = 0.9
_LIBRARY_BYTES = 400_000_000
"""Bytes for the libraries and kernels that are not loaded yet when the budget is made."""
_THREAD_BYTES = 200_000_000
_BUFFER_BYTES = 500_000_000
"""The most that a method's working blocks and samples take, however large the log."""


@dataclass(frozen=True)
class Budget:
    """A memory limit in bytes, and how it is divided between DuckDB, the graphs and the methods."""

    limit: int
    base: int
    """The bytes that the process needs whatever the log."""
    plan: Plan
    is_chosen: bool
    """Whether the user gave the limit."""

    @classmethod
    def of(cls, settings: Settings, plan: Plan) -> Self:
        """Take the limit from the settings or the machine, and refuse one that no log would fit in."""
        given = settings.memory_limit
        limit = parse_size(given) if given else int(_MACHINE_SHARE * machine_bytes())
        budget = cls(limit, resident_bytes() + _LIBRARY_BYTES, plan, bool(given))
        if limit < (least := budget.base + LEAST_BYTES):
            raise budget.refusal(f"Mining even a small log needs about {spell_size(least)} of memory")
        return budget

    @property
    def for_engine(self) -> int:
        """The memory limit for DuckDB: half of what is free, as it overruns and its results need room too."""
        half = (self.limit - self.base) // 2
        return half if self.is_chosen else min(half, usual_bytes())

    @property
    def threads(self) -> int:
        """The number of threads that fit. Each needs scratch space, so a small limit leaves cores idle."""
        return max(1, min(usable_cores(), (self.limit - self.base) // _THREAD_BYTES))

    def is_ample(self, extent: Extent) -> bool:
        """Return whether a job of this size fits even while DuckDB keeps its whole allowance."""
        need = max(self.for_engine + _building_bytes(extent), self._method_bytes(extent))
        return self.base + need <= self.limit

    def admit(self, extent: Extent) -> int:
        """Refuse a job that will not fit. Returns the bytes that DuckDB may keep while graphs are built."""
        need = self.base + max(LEAST_BYTES + _building_bytes(extent), self._method_bytes(extent))
        if need > self.limit:
            raise self.refusal(f"Mining {extent} needs about {spell_size(need)} of memory")
        return min(self.for_engine, (self.limit - self.base - _building_bytes(extent)) // 2)

    def refusal(self, problem: str, kind: type[QuerykinError] = QuerykinError) -> QuerykinError:
        """Return an error that states the problem, the limit and what the user can do."""
        limit = "--memory-limit is" if self.is_chosen else "this machine allows"
        more = "Raise --memory-limit" if self.is_chosen else "Use a larger machine"
        return kind(
            f"{problem}, and {limit} {spell_size(self.limit)}. {more}, or make the job smaller with "
            "--since, --where or fewer --methods."
        )

    def _method_bytes(self, extent: Extent) -> int:
        """Estimate the peak while methods run: both graphs, and the most demanding method."""
        methods = [METHODS[name] for name in self.plan.methods]
        sizes = {"queries": (extent.queries, extent.edges), "terms": (extent.clicks, extent.words)}
        work = max(
            sum(size * weight for size, weight in zip(sizes[method.level], method.bytes_each, strict=True))
            for method in methods
        )
        return _click_graph_bytes(extent) + _logsonomy_bytes(extent) + work + min(work, _BUFFER_BYTES)


def _click_graph_bytes(extent: Extent) -> int:
    """Estimate the finished click graph. It holds a query's text once, however many edges it has."""
    return 45 * extent.queries + 12 * extent.edges + extent.pair_text * extent.queries // max(extent.pairs, 1)


def _logsonomy_bytes(extent: Extent) -> int:
    return 20 * extent.clicks + 4 * extent.words


def _building_bytes(extent: Extent) -> int:
    """Estimate the peak while building the click graph, and then the logsonomy beside it."""
    first = 2 * extent.pair_text + 90 * extent.pairs
    second = _click_graph_bytes(extent) + extent.click_text + 40 * extent.clicks + 30 * extent.words
    return max(first, second)
