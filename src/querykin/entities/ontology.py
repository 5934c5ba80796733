"""An ontology and the queries' links to it, as a model stores them.

Look-ups import this module, so it needs only numpy. The field names are the names of the stored arrays.
"""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Bytes, Csr, Doubles, Ids, Longs, Texts

LIST_FIELDS = ("aliases", "types", "parents", "context", "resources")
SEPARATOR = "|"
ESCAPED_SEPARATOR = "%7C"

MATCHES = ("exact", "spacing", "typo", "part")
"""The ways in which a query's words can match an alias. A model stores the position in this tuple."""
EXACT, SPACING, TYPO, PART = range(len(MATCHES))

CHOICES = (None, "context", "clicks", "prior", "popularity", "id")
"""What can decide between the entities of an ambiguous alias, strongest first; None if it has only one."""
BY_CONTEXT, BY_CLICKS, BY_PRIOR, BY_POPULARITY, BY_ID = range(1, len(CHOICES))


@dataclass(frozen=True)
class TextLists:
    """A list of texts for each entity, stored end to end."""

    offsets: Longs
    texts: Texts

    def owners(self) -> Ids:
        """Return the entity that each text belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))


@dataclass(frozen=True)
class Ontology:
    """The entities that queries can name, with what is known about each."""

    ids: Texts
    """Sorted by code point. An entity is known everywhere else by its position here."""
    aliases: TextLists
    """The entity's name comes first."""
    types: TextLists
    parents: TextLists
    context: TextLists
    resources: TextLists
    """The ids of the log's resources that are about the entity."""
    priors: Doubles
    """The higher prior wins an ambiguous alias when neither context nor clicks decide."""

    def name(self, entity: int) -> str:
        return self.aliases.texts[self.aliases.offsets[entity]]


@dataclass(frozen=True)
class LinkedEntities:
    """An ontology, and which query names which of its entities."""

    ontology: Ontology
    links: Csr
    """A queries × entities matrix with a 1 for each link. The arrays below have one entry per link."""
    aliases: Ids
    """The alias that matched, as a position in `ontology.aliases.texts`."""
    matches: Bytes
    """How it matched, as a position in `MATCHES`."""
    choices: Bytes
    """Why this entity was chosen, as a position in `CHOICES`."""
