"""What a model keeps beside the lists of `fused` and `vote`. Reading it needs numpy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Floats, Ids, Lists, Longs
from querykin.graphs.structures import Vocabulary

RELATED, SIBLING, BROADER, NARROWER, SPELLING, SPACING, INFLECTION, ABBREVIATION, SYNONYM = range(9)
"""Positions in `core.results.RELATIONS`. Those from `SPELLING` on are the kinds of `same`."""

widened = cast(Callable[[Any], int], np.int64)
"""In a kernel, spares compiling a helper once more for a narrower integer."""

LONGEST_PHRASE = 4
_USUAL_TERMS = 100_000


class Swaps(NamedTuple):
    """Every pair of offered terms that mean the same, once each, in order of variant and then confidence."""

    variant: Longs
    """The misspelling or the abbreviation; for the other kinds, the less used of the two."""
    standard: Longs
    relation: Bytes
    confidence: Floats
    kept: Ids
    """The query contexts in which one stands in for the other and the clicks stay the same."""
    changed: Ids
    """Those in which the clicks change."""

    def at(self, places: Any) -> "Swaps":
        return Swaps(*(column[places] for column in self))


@dataclass(frozen=True)
class Lexicon:
    """The words and phrases of a log as they were typed. The lists of `vote` are over these terms."""

    terms: Vocabulary
    swaps: Swaps
    filler: Bools
    """Whether the term is offered and can be left out of queries of many sorts with no change in clicks."""
    kept_without: Ids
    """The queries whose clicks stay the same without the term."""
    changed_without: Ids
    queries: Csr
    """Terms by the busiest offered queries that hold them."""

    def find(self, text: str) -> int | None:
        """The id of a folded term that passes the privacy floor."""
        term = self.terms.texts.find(text)
        return term if term is not None and self.terms.offered[term] else None

    @cached_property
    def usual_terms(self) -> list[str]:
        """Those that a misspelling may be corrected to, the most used first."""
        offered = np.flatnonzero(self.terms.offered)
        usual = offered[np.argsort(-self.terms.frequency[offered], kind="stable")[:_USUAL_TERMS]]
        return [self.terms.texts[term] for term in usual.tolist()]


@dataclass(frozen=True)
class Suggestions:
    """Related searches that are fit to show."""

    presentable: Bools
    """Whether a query is offered, well spelt, fully typed and the usual way to say what it says."""
    replaced: Bools
    """Whether a query's suggestions are in `lists`. If not, they are its `fused` list as it stands."""
    lists: Lists
