"""An ontology and the queries' links to it, as a model holds them."""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Bytes, Csr, Doubles, Ids, Longs, Texts

LIST_FIELDS = ("aliases", "types", "parents", "context", "resources")
SEPARATOR = "|"
ESCAPED_SEPARATOR = "%7C"

MATCHES = ("exact", "spacing", "typo", "part")
"""How a query's words matched an alias."""
EXACT, SPACING, TYPO, PART = range(len(MATCHES))

CHOICES = (None, "context", "clicks", "prior", "popularity", "id")
"""What decided between the entities of an ambiguous alias."""
BY_CONTEXT, BY_CLICKS, BY_PRIOR, BY_POPULARITY, BY_ID = range(1, len(CHOICES))


@dataclass(frozen=True)
class Values:
    """Any number of texts for each entity."""

    offsets: Longs
    texts: Texts

    def of(self, entity: int) -> list[str]:
        return [self.texts[place] for place in range(self.offsets[entity], self.offsets[entity + 1])]

    def owners(self) -> Ids:
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))


@dataclass(frozen=True)
class Ontology:
    ids: Texts
    """In code-point order."""
    aliases: Values
    """The entity's name comes first."""
    types: Values
    parents: Values
    context: Values
    resources: Values
    priors: Doubles

    def name(self, entity: int) -> str:
        return self.aliases.texts[self.aliases.offsets[entity]]


@dataclass(frozen=True)
class LinkedEntities:
    ontology: Ontology
    links: Csr
    """Queries by the entities that they name. The other arrays have one entry for each link."""
    aliases: Ids
    """Positions in `ontology.aliases.texts`."""
    matches: Bytes
    choices: Bytes
