"""The proposed rules as a part of the model."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from querykin.core.arrays import Bytes, Lists
from querykin.core.settings import Level
from querykin.graphs.structures import Vocabulary
from querykin.measures.registry import DEFAULTS
from querykin.model.catalog import CatalogTitles
from querykin.model.store import Store
from querykin.rules.log_stats import Searches
from querykin.rules.rule import Evidence, Link, Rule

PART = "rules"


@dataclass(frozen=True)
class Proposals:
    """The proposed rules, with the catalogue that they were tried on."""

    encoded: Bytes
    """A JSON list, as there are few rules and each holds texts of several kinds."""
    catalog_titles: CatalogTitles | None

    @classmethod
    def of(cls, rules: list[Rule], catalog_titles: CatalogTitles | None) -> Self:
        text = json.dumps(
            rules, default=lambda part: {name: getattr(part, name) for name in part.__match_args__}
        )
        return cls(np.frombuffer(text.encode(), np.uint8), catalog_titles)

    def rules(self) -> list[Rule]:
        rules = []
        for fields in json.loads(self.encoded.tobytes()):
            evidence = fields["evidence"]
            evidence["examples"] = list(map(tuple, evidence["examples"]))
            evidence["products"] = evidence["products"] and tuple(evidence["products"])
            parts = {"link": Link(**fields["link"]), "evidence": Evidence(**evidence), "flags": ()}
            rules.append(Rule(**fields | parts))
        return rules


def offered_searches(store: Store) -> Searches | None:
    """Return the statistics of a model's queries above the privacy floor, or None without queries."""
    if not store.graph:
        return None
    return Searches(store.graph, store.facts["tagging"], store.catalog, offered_only=True)


def default_lists(store: Store, level: Level) -> tuple[Vocabulary, Lists]:
    """Return the lists that name relations, and the items that they are over."""
    lists = store.lists(DEFAULTS[level])
    return store.vocabulary(level, DEFAULTS[level]), lists
