"""Which methods a run computes, and so which stages it needs."""

from dataclasses import dataclass
from typing import Self

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Level, Settings
from querykin.measures.measurer import Measurer
from querykin.measures.registry import DEFAULTS, METHODS, method_named

_DEFAULT_METHODS = (*DEFAULTS.values(), "cosine")
"""The methods without `--methods`. `cosine` is there to show, beside `fused`, what clicks alone say."""


@dataclass(frozen=True)
class Plan:
    """The methods that were asked for and those whose lists they read, in the registry's order."""

    methods: list[str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        named = {name: method_named(name) for name in settings.methods or _DEFAULT_METHODS if name != "all"}
        wanted = {*named, *(name for method in named.values() for name in method.rests_on)}
        return cls([name for name in METHODS if name in wanted or "all" in settings.methods])

    @property
    def reads_text(self) -> bool:
        """Whether any method looks at the text of queries, and so needs the lexicon."""
        return any(METHODS[name].reads_text for name in self.methods)

    @property
    def levels(self) -> set[Level]:
        """The levels whose graphs must be built. The lexicon is learnt from queries, even for terms."""
        return {METHODS[name].level for name in self.methods} | ({"queries"} if self.reads_text else set())

    def needs(self, what: str) -> bool:
        """Return whether the run needs "users", "reformulations" or "entities"."""
        wanted = any(METHODS[name].needs == what for name in self.methods)
        return wanted or (what == "reformulations" and self.reads_text)

    def feasible(self, measurer: Measurer, progress: Progress) -> tuple[list[str], dict[str, str]]:
        """Return the methods to compute, and the reason for each that the log does not allow."""
        skipped = {name: reason for name in self.methods if (reason := measurer.obstacle(name))}
        if len(skipped) == len(self.methods):
            raise QuerykinError(" ".join(f"Cannot compute {name}: {why}." for name, why in skipped.items()))
        for name, reason in skipped.items():
            progress.note(f"Skipped {name}: {reason}.")
        if slow := [name for name in self.methods if measurer.is_unasked_and_slow(name)]:
            progress.note(f"Left out on a log this large, unless --methods names it: {', '.join(slow)}.")
        return [name for name in self.methods if name not in (*skipped, *slow)], skipped
