"""The lists of `vote`, which has a vocabulary of its own, in the numbering of the other term methods."""

import numpy as np

from querykin.core.arrays import Lists, Texts, offsets_of
from querykin.meaning.words import positions_in


def renumbered(lists: Lists, own: Texts, wanted: Texts) -> Lists:
    """Pairs with a term that `wanted` lacks are left out."""
    places = positions_in(own, wanted)
    sources, targets = places[lists.sources()], places[lists.targets]
    kept = (sources >= 0) & (targets >= 0)
    offsets = offsets_of(np.bincount(sources[kept], minlength=len(wanted)))
    return Lists(offsets, targets[kept], lists.scores[kept], lists.relations[kept])
